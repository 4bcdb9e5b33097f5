"""Seeded random cases of Lp pooling and unpooling."""

import math
from typing import Any

from cases import Case
from generators import Generator, OnnxGenerator, TorchGenerator

NORM_TYPES = {1: 5, 2: 8, 3: 4, 4: 2, 7: 1, 1.5: 2, 0.5: 1, -1: 1, -2: 1, math.inf: 1, -math.inf: 1}


class Unpooling(Generator):
    def unpooling(self) -> tuple[list[int], list[int], list[int]]:
        """An input shape, a kernel and strides."""
        rank = self.rank()
        shape = [self.weighted({1: 3, 2: 2}), self.weighted({1: 3, 2: 2, 3: 2, 9: 1})]
        shape += self.sizes(rank, 1, {1: 12, 2: 6, 3: 3}[rank])
        if self.chance(0.03):
            shape[self.randrange(len(shape))] = 0
        kernel = self.sizes(rank, 1, 4)
        return shape, kernel, kernel if self.chance(0.4) else self.sizes(rank, 1, 3)

    def index_limit(self, cells: int) -> int:
        """Now and then some indices are out of range."""
        return max(cells, 1) + (self.randint(1, 9) if self.chance(0.03) else 0)

    def near(self, sizes: list[int], strides: list[int]) -> list[int]:
        """Sizes that the same input could have been pooled from, and a few others."""
        reach = [stride - self.chance(0.95) for stride in strides]
        return [max(n + self.randint(-r, r), 0) for n, r in zip(sizes, reach, strict=True)]


class TorchLpUnpool(Unpooling, TorchGenerator):
    def case(self) -> Case:
        case = self.lp_pool() if self.chance(0.55) else self.max_unpool()
        if self.chance(0.1) and case.shape[0] > 0:
            del case.shape[0]
        else:
            case.channels_last = self.chance(0.3)
        return self.finish(case)

    def lp_pool(self) -> Case:
        rank = self.rank()
        shape = self.pool_input(rank)
        attributes = {"norm_type": 0 if self.chance(0.01) else self.weighted(NORM_TYPES)}
        attributes |= {k: v for k, v in self.sliding(shape).items() if k != "padding"}
        if rank == 1 and isinstance(attributes["kernel_size"], list):
            # The 1-D function multiplies by its kernel_size, which therefore is no list.
            attributes["kernel_size"] = attributes["kernel_size"][0]
        return Case(f"lp_pool{rank}d", attributes, shape, self.dtype())

    def max_unpool(self) -> Case:
        shape, kernel, stride = self.unpooling()
        padding = [self.randint(0, k // 2 + self.chance(0.05)) * self.chance(0.5) for k in kernel]
        attributes: dict[str, Any] = {"kernel_size": kernel, "padding": padding}
        if stride != kernel:
            attributes["stride"] = stride
        axes = zip(shape[2:], kernel, stride, padding, strict=True)
        sizes = [(n - 1) * s + k - 2 * p for n, k, s, p in axes]
        if self.chance(0.4):
            sizes = self.near(sizes, stride)
            attributes["output_size"] = shape[:2] + sizes if self.chance(0.3) else sizes
        dtype = self.dtype(integers=self.chance(0.3))
        limit = self.index_limit(math.prod(sizes))
        return Case(f"max_unpool{len(kernel)}d", attributes, shape, dtype, index_limit=limit)


class OnnxLpUnpool(Unpooling, OnnxGenerator):
    def case(self) -> Case:
        opset = self.randint(2, 30) if self.chance(0.15) else self.choice([11, 17, 18, 18, 21, 22])
        case = self.weighted({self.lp_pool: 9, self.global_lp_pool: 2, self.max_unpool: 9})(opset)
        case.opset = opset
        case.unoptimized = self.chance(0.4)
        return self.finish(case)

    def order(self) -> dict[str, Any]:
        return {"p": self.choice([1, 1, 2, 3, 3, 4, 7])} if self.chance(0.8) else {}

    def lp_pool(self, opset: int) -> Case:
        case = self.pool(opset if opset < 18 else 19)
        unknown = ["count_include_pad", "indices", "storage_order"]
        if opset < 18 and self.chance(0.95):
            unknown += ["ceil_mode", "dilations"]
        attributes = {k: v for k, v in case.attributes.items() if k not in unknown}
        return Case("LpPool", attributes | self.order(), case.shape, case.dtype)

    def global_lp_pool(self, _opset: int) -> Case:
        shape = self.global_input(self.rank())
        return Case("GlobalLpPool", self.order(), shape, self.dtype(common=60))

    def max_unpool(self, _opset: int) -> Case:
        shape, kernel, strides = self.unpooling()
        rank = len(kernel)
        attributes: dict[str, Any] = {"kernel_shape": kernel}
        if max(strides) > 1:
            attributes["strides"] = strides
        pads = [0] * 2 * rank
        if self.chance(0.5):
            pads = attributes["pads"] = [self.randint(0, k - 1) for k in kernel * 2]
            if self.chance(0.06):
                pads[self.randrange(2 * rank)] = self.choice([-1, max(kernel)])
        sizes = [
            (n - 1) * strides[i] + kernel[i] - sum(pads[i::rank]) for i, n in enumerate(shape[2:])
        ]
        if self.chance(0.4):
            sizes = self.near(sizes, [stride + 1 for stride in strides])
            attributes["output_shape"] = shape[:2] + sizes
        limit = self.index_limit(math.prod(shape[:2] + sizes))
        dtype = self.dtype(integers=self.chance(0.2), common=80)
        return Case("MaxUnpool", attributes, shape, dtype, index_limit=limit)
