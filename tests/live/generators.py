"""Seeded random cases of pooling and convolution. Some framework refuses a share of them."""

import math
import random
from typing import Any, TypeVar

from cases import Case

T = TypeVar("T")

# Around the vector widths and channel blocks at which kernels change their arithmetic.
BLOCK_CHANNELS = [4, 5, 7, 8, 8, 9, 15, 16, 16, 16, 17, 24, 31, 32, 32, 33, 48, 67]
FLOAT_PALETTES = {
    "r": 10,
    "w": 2,
    "rrrrrrrrrrrrNIiM": 2,
    "rrNi": 1,
    "iiiiiimN": 1,
    "ZZZZZZZz": 1,
    "zzzt": 1,
    "s": 1,
    "MMr": 1,
}
OPSETS = [7, 8, 9, 10, 11, 12, 13, 17, 18, 18, 18, 18, 19, 19, 19, 20, 21, 22, 22, 22]


class Generator(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def weighted(self, weights: dict[T, int]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def sizes(self, count: int, low: int, high: int) -> list[int]:
        return [self.randint(low, high) for _ in range(count)]

    def rank(self) -> int:
        return self.weighted({1: 2, 2: 5, 3: 2})

    def dtype(self, *, integers: int = 0, common: int = 30) -> str:
        floats = {"float32": common, "float64": 4, "float16": 5, "bfloat16": 3}
        return self.weighted(floats | dict.fromkeys(["int64", "int8", "uint8"], integers))

    def pool_input(self, rank: int) -> list[int]:
        channels = self.choice(BLOCK_CHANNELS) if self.chance(0.4) else self.randint(1, 3)
        longest = {1: 24, 2: 11, 3: 6}[rank] if channels < 4 else {1: 14, 2: 8, 3: 4}[rank]
        shape = [2 if self.chance(0.15) else 1, channels]
        shape += [max(self.sizes(2, 1, longest)) for _ in range(rank)]
        if channels < 4 and self.chance(0.1):
            shape[-1] = self.randint(16, 80)
        if self.chance(0.02):
            shape[self.randrange(len(shape))] = 0
        elif self.chance(0.01):
            # An empty batch shows the size formula on an axis too long to fill.
            shape[0], shape[-1] = 0, 2 ** self.randint(22, 30) + self.randint(-9, 9)
        return shape

    def global_input(self, rank: int) -> list[int]:
        """Planes that are long enough for every level of a cascaded sum."""
        shape = self.pool_input(rank)
        if self.chance(0.3):
            most = 140_000 if self.chance(0.03) else 6_000
            others = max(math.prod(shape[:-1]), 1)
            shape[-1] = self.randint(1, max(most // others, 1))
        return shape

    def finish(self, case: Case) -> Case:
        if "weight" in case.attributes:
            case.palette = "r" if case.is_transposed and self.chance(0.15) else "w"
            case.bias = self.chance(0.5)
        elif "int" in case.dtype:
            case.palette = self.choice(["r", "w", "r" if case.dtype == "int64" else "mmmr"])
        else:
            case.palette = self.weighted(FLOAT_PALETTES)
        case.seed = self.randint(1, 99_999)
        return case

    def convolution(self, *, transposed: bool, most_channels: int = 3) -> tuple[Any, ...]:
        """An input shape, a weight shape and a group count."""
        rank = self.rank()
        groups = self.weighted({1: 6, 2: 2, 3: 1})
        inputs, outputs = self.sizes(2, 1, most_channels)
        if self.chance(0.1):
            inputs, outputs, groups = self.choice([(8, 8, 1), (16, 16, 1), (17, 2, 1), (1, 1, 16)])
        small = rank == 3 or inputs * groups > 9
        longest = (4 if small else 6) if transposed else (7 if small else 11)
        shape = [2 if self.chance(0.3) else 1, inputs * groups]
        shape += [max(self.sizes(1 if transposed else 3, 1, longest)) for _ in range(rank)]
        channels = [inputs * groups, outputs] if transposed else [outputs * groups, inputs]
        if self.chance(0.01):
            shape[1] += 1
        if self.chance(0.02):
            shape[self.choice([0, 0, -1])] = 0
        return shape, channels + self.sizes(rank, 1, 3 if small else 4), groups


class TorchGenerator(Generator):
    def case(self) -> Case:
        case = self.weighted({self.avg_pool: 7, self.max_pool: 4, self.adaptive: 6, self.conv: 3})()
        if self.chance(0.1) and case.shape[0] > 0:
            del case.shape[0]
        else:
            case.channels_last = self.chance(0.35)
        return self.finish(case)

    def sliding(self, shape: list[int]) -> dict[str, Any]:
        kernel = [self.randint(1, min(size + 1, 5 if size < 16 else 20)) for size in shape[2:]]
        attributes: dict[str, Any] = {"kernel_size": kernel}
        if self.chance(0.85):
            attributes["stride"] = self.sizes(len(kernel), 0 if self.chance(0.01) else 1, 4)
        if self.chance(0.7):
            excess = self.chance(0.05)
            attributes["padding"] = [self.randint(-excess, k // 2 + excess) for k in kernel]
        if self.chance(0.1):
            attributes = {key: values[0] for key, values in attributes.items()}
        if self.chance(0.5):
            attributes["ceil_mode"] = True
        return attributes

    def avg_pool(self) -> Case:
        rank = self.rank()
        shape = self.pool_input(rank)
        attributes = self.sliding(shape)
        if self.chance(0.4):
            attributes["count_include_pad"] = False
        if rank > 1 and self.chance(0.15):
            attributes["divisor_override"] = self.choice([-3, -1, 0, 1, 2, 3, 7, 10, 4099])
        dtype = "int64" if self.chance(0.05) else self.dtype(integers=self.chance(0.2))
        return Case(f"avg_pool{rank}d", attributes, shape, dtype)

    def max_pool(self) -> Case:
        rank = self.rank()
        shape = self.pool_input(rank)
        attributes = self.sliding(shape)
        if self.chance(0.3):
            attributes["dilation"] = self.sizes(rank, 1, self.choice([2, 2, 3]))
        if self.chance(0.5):
            attributes["return_indices"] = True
        return Case(f"max_pool{rank}d", attributes, shape, self.dtype(integers=3))

    def adaptive(self) -> Case:
        rank = self.rank()
        kind = "avg" if self.chance(0.7) else "max"
        sizes: list[int | None] = [1] * rank
        if self.chance(0.3):
            shape = self.global_input(rank)
        else:
            shape = self.pool_input(rank)
            least = self.weighted({1: 60, 0: 3, -1: 1})
            sizes = [self.randint(least, min(size + 2, 9)) for size in shape[2:]]
            if rank > 1 and self.chance(0.15):
                sizes[self.randrange(rank)] = None
        attributes: dict[str, Any] = {"output_size": sizes}
        if kind == "max" and self.chance(0.6):
            attributes["return_indices"] = True
        dtype = self.dtype(integers=self.chance(0.3), common=20)
        return Case(f"adaptive_{kind}_pool{rank}d", attributes, shape, dtype)

    def conv(self) -> Case:
        transposed = self.chance(0.7)
        shape, weight, groups = self.convolution(transposed=transposed)
        rank = len(shape) - 2
        stride = self.sizes(rank, 1, 3)
        dilation = self.sizes(rank, 1, 3) if self.chance(0.3) else [1] * rank
        padding = [min(self.sizes(2, 0, 3)) for _ in range(rank)]
        attributes: dict[str, Any] = {"weight": weight, "stride": stride, "padding": padding}
        attributes |= {"dilation": dilation, "groups": groups}
        if not transposed and self.chance(0.4):
            attributes["padding"] = self.choice(["same", "same", "valid"])
            attributes["stride"] = 1 if self.chance(0.8) else stride
        elif transposed and self.chance(0.15):
            attributes["output_size"] = shape[self.weighted({2: 6, 1: 1, 0: 1}) : 2] + [
                (n - 1) * s + (k - 1) * d + 1 - 2 * p + self.randint(0, s - self.chance(0.9))
                for n, k, s, d, p in zip(
                    shape[2:], weight[2:], stride, dilation, padding, strict=True
                )
            ]
        elif transposed:
            limits = [max(pair) - self.chance(0.95) for pair in zip(stride, dilation, strict=True)]
            attributes["output_padding"] = [self.randint(0, limit) for limit in limits]
        name = "conv_transpose" if transposed else "conv"
        return Case(f"{name}{rank}d", attributes, shape, self.dtype())


class OnnxGenerator(Generator):
    def case(self) -> Case:
        opset = self.randint(1, 30) if self.chance(0.08) else self.choice(OPSETS)
        case = self.weighted({self.pool: 13, self.global_pool: 2, self.conv: 5})(opset)
        case.opset = opset
        case.unoptimized = self.chance(0.4)
        return self.finish(case)

    def padding(self, largest: list[int]) -> dict[str, Any]:
        attributes: dict[str, Any] = {}
        if self.chance(0.25):
            attributes["auto_pad"] = self.choice(["SAME_UPPER", "SAME_LOWER"] * 2 + ["VALID"])
        if self.chance(0.04 if attributes else 0.85):
            pads = [self.randint(0, most) for most in largest * 2]
            if self.chance(0.5):
                pads = pads[: len(largest)] * 2
            if self.chance(0.03):
                pads[self.randrange(len(pads))] = self.choice([-1, max(largest) + 1])
            attributes["pads"] = pads
        return attributes

    def pool(self, opset: int) -> Case:
        rank = self.rank()
        average = self.chance(0.6)
        shape = self.pool_input(rank)
        kernel = [self.randint(1, min(size + 1, 5 if size < 16 else 36)) for size in shape[2:]]
        if self.chance(0.01):
            shape[1:] = [1, *self.sizes(rank - 1, 2, 3), self.randint(2038, 2050)]
        attributes: dict[str, Any] = {"kernel_shape": kernel}
        if self.chance(0.05) and 0 < min(shape) <= max(shape) < 100:
            attributes["kernel_shape"] = shape[2:]
        else:
            if self.chance(0.85):
                attributes["strides"] = self.sizes(rank, 1, self.choice([2, 3, 4]))
            attributes |= self.padding([min(k - 1, 3) for k in kernel])

        def wanted(since: int, probability: float) -> bool:
            return self.chance(probability if opset >= since else 0.01)

        if wanted(10, 0.5):
            attributes["ceil_mode"] = self.weighted({1: 100, 2: 1, -1: 1})
        if wanted(19 if average else 10, 0.25):
            attributes["dilations"] = self.sizes(rank, 1, self.choice([2, 2, 3]))
        if average and wanted(7, 0.55):
            attributes["count_include_pad"] = 2 if self.chance(0.02) else 1
        if not average and wanted(8, 0.3):
            attributes["indices"] = True
        if not average and wanted(8, 0.4 if "indices" in attributes else 0.05):
            attributes["storage_order"] = 1
        dtype = self.dtype(integers=0 if average else 3, common=60)
        return Case("AveragePool" if average else "MaxPool", attributes, shape, dtype)

    def global_pool(self, _opset: int) -> Case:
        name = "GlobalAveragePool" if self.chance(0.6) else "GlobalMaxPool"
        return Case(name, {}, self.global_input(self.rank()), self.dtype(common=60))

    def conv(self, _opset: int) -> Case:
        transposed = self.chance(0.7)
        shape, weight, group = self.convolution(transposed=transposed)
        rank = len(shape) - 2
        strides = self.sizes(rank, 1, 3 if transposed else 5)
        dilations = self.sizes(rank, 1, 3) if self.chance(0.25) else [1] * rank
        attributes: dict[str, Any] = {"weight": weight, "strides": strides}
        attributes |= {"dilations": dilations} if max(dilations) > 1 else {}
        attributes |= {"group": group} if group > 1 else {}
        attributes |= self.padding(self.sizes(rank, 1, 2))
        if transposed and self.chance(0.5):
            least = -1 if self.chance(0.03) else 0
            limits = [stride - 1 if self.chance(0.92) else stride + 1 for stride in strides]
            attributes["output_padding"] = [self.randint(least, limit) for limit in limits]
        if transposed and self.chance(0.25):
            attributes["output_shape"] = (shape[:2] if self.chance(0.05) else []) + [
                max((n - 1) * s + (k - 1) * d + 1 + self.randint(-3, s), 1)
                for n, k, s, d in zip(shape[2:], weight[2:], strides, dilations, strict=True)
            ]
        name = "ConvTranspose" if transposed else "Conv"
        return Case(name, attributes, shape, self.dtype(common=80))
