"""Seeded random float32 nodes that the specification accepts and gives an output."""

import math
from typing import Any

from cases import Case
from generators import Generator

OPSETS = [11, 13, 17, 18, 18, 19, 19, 20, 21, 22, 22]


class ValidNodes(Generator):
    """One in six is a layer as networks have them, at the sizes where runtimes change kernels."""

    def case(self) -> Case:
        self.opset = self.randint(7, 24) if self.chance(0.08) else self.choice(OPSETS)
        self.is_plain = self.chance(1 / 6)
        makers = {self.pool: 54, self.global_pool: 5, self.conv: 12, self.conv_transpose: 27}
        make = self.weighted(makers | {self.unpool: 2 * (self.opset >= 9)})
        while (case := make()) is None:
            pass
        case.opset, case.seed = self.opset, self.randint(1, 99_999)
        case.dynamic, case.dynamic_batch = self.chance(0.2), self.chance(0.2)
        case.dynamic_channels = "weight" not in case.attributes and self.chance(0.04)
        case.producer = "pytorch" if self.chance(0.4) else ""
        return case

    def axes(self, rank: int, *choices: int) -> list[int]:
        if self.is_plain or self.chance(0.15):
            return [self.choice(choices)] * rank
        return self.choices(choices, k=rank)

    def input(self, rank: int, channels: int, longest: int) -> list[int]:
        if self.is_plain:
            sizes = self.sizes(rank, 4, {1: 150, 2: 40, 3: 9}[rank])
        else:
            sizes = [max(self.sizes(2, 1, longest if rank < 3 else 6)) for _ in range(rank)]
        return [self.weighted({1: 7, 2: 2, 3: 1}), channels, *sizes]

    def channels(self) -> int:
        if self.is_plain or self.chance(0.25):
            return self.choice([3, 4, 8, 8, 12, 16, 16, 17, 32])
        return self.randint(1, 3)

    def windows(self, kernel: list[int], *, may_dilate: bool, transposed: bool) -> dict[str, Any]:
        rank = len(kernel)
        attributes: dict[str, Any] = {}
        if self.chance(0.92):
            attributes["strides"] = self.axes(rank, *((1, 2, 2) if self.is_plain else (1, 2, 3, 4)))
        if may_dilate and self.chance(0.45):
            attributes["dilations"] = (
                self.axes(rank, 1, 2, 2, 3) if self.chance(0.5) else [1] * rank
            )
        if self.chance(0.2):
            attributes["auto_pad"] = self.choice(["SAME_UPPER", "SAME_LOWER"] * 2 + ["VALID"])
            return attributes
        if self.chance(0.2):
            attributes["auto_pad"] = "NOTSET"
        if self.is_plain:
            attributes["pads"] = [self.choice([0, (kernel[0] - 1) // 2])] * 2 * rank
        elif self.chance(0.9):
            most = [2 if transposed or self.chance(0.03) else min(k - 1, 3) for k in kernel]
            begins = [self.randint(0, limit) for limit in most]
            ends = begins if self.chance(0.6) else [self.randint(0, limit) for limit in most]
            attributes["pads"] = begins + ends
        return attributes

    def slides(self, shape: list[int], kernel: list[int], attributes: dict[str, Any]) -> bool:
        """Whether there is a window on every axis."""
        if attributes.get("auto_pad", "").startswith("SAME"):
            return True
        rounds_up = attributes.get("ceil_mode") and attributes.get("auto_pad") != "VALID"
        return all(
            n + pads - extent + (stride - 1 if rounds_up else 0) >= 0
            for n, extent, stride, pads in along_axes(shape, kernel, attributes)
        )

    def pool(self) -> Case | None:
        rank = self.rank()
        name = self.weighted({"AveragePool": 25, "MaxPool": 21, "LpPool": 3})
        shape = self.input(rank, self.channels(), 12)
        kernel = self.axes(rank, *((2, 2, 3, 3, 5, 7) if self.is_plain else (1, 2, 2, 3, 3, 4, 5)))
        since = {"AveragePool": (10, 19), "MaxPool": (10, 10), "LpPool": (18, 18)}[name]
        attributes = {"kernel_shape": kernel} | self.windows(
            kernel, may_dilate=self.opset >= since[1], transposed=False
        )
        if self.opset >= since[0] and self.chance(0.7):
            attributes["ceil_mode"] = int(self.chance(0.65))
        palette = "w"
        if name == "AveragePool" and self.chance(0.8):
            attributes["count_include_pad"] = int(self.chance(0.6))
        if name == "LpPool":
            attributes |= {"p": self.randint(1, 3)} if self.chance(0.8) else {}
        elif name == "MaxPool" and self.opset >= 8 and self.chance(0.06):
            attributes["indices"], palette = True, "r"
        elif self.chance(0.1):
            # ONNX does not say what a maximum makes of NaN.
            palette = "w" * 40 + ("Iii" if name == "MaxPool" else "NIi")
        fits = self.slides(shape, kernel, attributes)
        return Case(name, attributes, shape, palette=palette) if fits else None

    def global_pool(self) -> Case:
        name = self.weighted({"GlobalAveragePool": 5, "GlobalMaxPool": 4, "GlobalLpPool": 1})
        attributes = {"p": self.randint(1, 3)} if name == "GlobalLpPool" else {}
        return Case(name, attributes, self.input(self.rank(), self.channels(), 12), palette="r")

    def convolution(self, name: str) -> Case:
        rank, transposed = self.rank(), name == "ConvTranspose"
        groups, inputs, outputs = self.weighted({1: 7, 2: 2, 3: 1}), *self.sizes(2, 1, 3)
        if self.is_plain or self.chance(0.1):
            groups, inputs, outputs = self.choice([(1, 8, 8), (1, 16, 4), (1, 3, 16), (16, 1, 1)])
        shape = self.input(rank, groups * inputs, 6 if transposed else 12)
        if self.is_plain:
            shape[2:] = [size // 2 + 2 for size in shape[2:]]
        kernel = self.axes(rank, 1, 2, 3, 3, 4) if rank < 3 else self.axes(rank, 1, 2, 3)
        channels = [groups * inputs, outputs] if transposed else [groups * outputs, inputs]
        attributes: dict[str, Any] = {"weight": channels + kernel}
        attributes |= {"kernel_shape": kernel} if self.chance(0.75) else {}
        attributes |= {"group": groups} if groups > 1 or self.chance(0.5) else {}
        attributes |= self.windows(kernel, may_dilate=True, transposed=transposed)
        return Case(name, attributes, shape, palette="w", bias=self.chance(0.6))

    def conv(self) -> Case | None:
        case = self.convolution("Conv")
        fits = self.slides(case.shape, case.attributes["weight"][2:], case.attributes)
        return case if fits else None

    def conv_transpose(self) -> Case | None:
        case = self.convolution("ConvTranspose")
        attributes = case.attributes
        axes = along_axes(case.shape, attributes["weight"][2:], attributes)
        extra = [0] * len(axes)
        if self.chance(0.45):
            dilations = attributes.get("dilations", extra) if self.chance(0.2) else extra
            limits = [max(axis[2], d) for axis, d in zip(axes, dilations, strict=True)]
            extra = attributes["output_padding"] = [self.randrange(limit) for limit in limits]
        full = [(n - 1) * s + extent + o for (n, extent, s, _), o in zip(axes, extra, strict=True)]
        sizes = [size - axis[3] for size, axis in zip(full, axes, strict=True)]
        if self.chance(0.15):
            attributes.pop("pads", None)
            sizes = attributes["output_shape"] = [size - self.randint(0, 3) for size in full]
        return case if min(sizes) > 0 else None

    def unpool(self) -> Case:
        rank = self.rank()
        self.is_plain = False
        shape, kernel = self.input(rank, self.randint(1, 3), 4), self.axes(rank, 2, 2, 3)
        strides = kernel if self.chance(0.5) else self.axes(rank, 1, 2, 3)
        attributes = {"kernel_shape": kernel, "strides": strides}
        if self.chance(0.3):
            attributes["pads"] = [self.randint(0, (k - 1) // 2) for k in kernel] * 2
        sizes = [(n - 1) * s + k - pads for n, k, s, pads in along_axes(shape, kernel, attributes)]
        if self.chance(0.5):
            sizes = [size + self.choice([0, 0, 1]) for size in sizes]
            attributes["output_shape"] = shape[:2] + sizes
        limit = math.prod(shape[:2] + sizes)
        return Case("MaxUnpool", attributes, shape, palette="w", index_limit=limit)


def along_axes(
    shape: list[int], kernel: list[int], attributes: dict[str, Any]
) -> list[tuple[int, int, int, int]]:
    """Each axis's input, dilated kernel, stride and total padding."""
    rank = len(kernel)
    strides, dilations = (attributes.get(key, [1] * rank) for key in ("strides", "dilations"))
    pads = attributes.get("pads", [0] * 2 * rank)
    return [
        (shape[i + 2], (kernel[i] - 1) * dilations[i] + 1, strides[i], sum(pads[i::rank]))
        for i in range(rank)
    ]
