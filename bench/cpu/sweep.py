"""Draws layers of realistic size at random, so that slow kinds are found and not listed."""

import math
import random
from collections.abc import Callable
from typing import Any

from workload import Workload

CHANNELS = (
    1,
    3,
    3,
    8,
    16,
    24,
    32,
    32,
    48,
    64,
    64,
    64,
    96,
    128,
    128,
    192,
    256,
    256,
    512,
    1024,
    2048,
)
SIDES = {
    1: (100, 250, 1000, 2500, 4096, 16000, 48000),
    2: (7, 10, 13, 14, 14, 20, 28, 28, 35, 40, 56, 56, 64, 80, 112, 128, 224, 320, 512, 1024),
    3: (7, 14, 16, 28, 32, 56, 64, 112),
}
# Kernel, stride and padding.
WINDOWS = (
    *[(2, 2, 0), (3, 2, 1), (3, 1, 1)] * 3,
    *[(3, 2, 0), (2, 1, 0), (3, 3, 0), (4, 4, 0), (4, 2, 1), (5, 1, 2), (5, 2, 2), (5, 3, 0)],
    *[(7, 1, 3), (7, 7, 0), (8, 8, 0), (9, 1, 4), (11, 1, 0), (13, 1, 6), (16, 16, 0), (31, 1, 15)],
)
UPSAMPLINGS = (*[(2, 2, 0), (4, 2, 1), (3, 2, 1)] * 3, (3, 1, 1), (4, 4, 0), (8, 4, 2), (16, 8, 4))
FLOATS = (*["float32"] * 7, "float16", "bfloat16", "float64")
SCALES = "x_scale=0.05, x_zero_point=100, y_scale=0.04, y_zero_point=110"
ELEMENTS = (50_000, 8_000_000)  # Of the larger of input and output.
MOST_TAPS, MOST_PRODUCTS = 150e6, 1.5e9

Draw = Callable[[random.Random, list[int]], dict[str, Any] | None]


def sliding(rng: random.Random, shape: list[int]) -> tuple[int, int, int] | None:
    kernel, stride, padding = rng.choice(WINDOWS)
    taps = math.prod(shape) * (kernel / stride) ** (len(shape) - 2)
    fits = 2 * kernel <= min(shape[2:]) + 2 * padding and taps <= MOST_TAPS
    return (kernel, stride, padding) if fits else None


def pool(name: str, types: tuple[str, ...], more: str = "") -> Draw:
    def draw(rng: random.Random, shape: list[int]) -> dict[str, Any] | None:
        if not (window := sliding(rng, shape)):
            return None
        flags = ", ceil_mode=True" * (window[1] > 1 and rng.random() < 0.2)
        flags += ", count_include_pad=False" * (name == "avg" and rng.random() < 0.3)
        layer = f"{name}_pool{len(shape) - 2}d({', '.join(map(str, window))}{flags}{more})"
        dtype = rng.choice(types)
        is_refused = "int8" in dtype and len(shape) == 3  # By PyTorch.
        return None if is_refused else {"layer": layer, "dtype": dtype}

    return draw


def adaptive(sizes: tuple[int, ...]) -> Draw:
    def draw(rng: random.Random, shape: list[int]) -> dict[str, Any] | None:
        size, name = rng.choice(sizes), rng.choice(("avg", "avg", "avg", "max"))
        layer = f"adaptive_{name}_pool{len(shape) - 2}d({size})"
        return {"layer": layer, "dtype": rng.choice(FLOATS)} if size < min(shape[2:]) else None

    return draw


def quantised(rng: random.Random, shape: list[int]) -> dict[str, Any] | None:
    if rng.random() < 0.4:
        return {"layer": f"QLinearGlobalAveragePool({SCALES})", "dtype": "uint8"}
    if not (window := sliding(rng, shape)):
        return None
    kernel, strides, pads = ([size] * (len(shape) - 2) for size in window)
    attributes = f"kernel_shape={kernel}, strides={strides}, pads={pads * 2}, {SCALES}"
    return {"layer": f"QLinearAveragePool({attributes})", "dtype": "uint8"}


def upsampling(is_depthwise: bool) -> Draw:
    def draw(rng: random.Random, shape: list[int]) -> dict[str, Any] | None:
        rank, channels = len(shape) - 2, shape[1]
        kernel, stride, padding = rng.choice(UPSAMPLINGS)
        outputs = rng.choice((1, 3, *[channels // 2, channels] * 3))
        groups = channels if is_depthwise else 1
        weight = [channels, 1 if is_depthwise else outputs, *[kernel] * rank]
        cells = math.prod(shape) // channels
        too_large = cells * stride**rank * weight[1] * groups > ELEMENTS[1]
        if channels < 16 or too_large or cells * math.prod(weight) > MOST_PRODUCTS:
            return None
        extra = stride + 2 * padding - kernel
        arguments = f"{stride=}, {padding=}, output_padding={extra}, {groups=}"
        layer = f"conv_transpose{rank}d({arguments})"
        return {"layer": layer, "weight": weight, "dtype": rng.choice(FLOATS)}

    return draw


# Each kind's share of the layers, and how it is drawn.
KINDS: dict[str, tuple[int, Draw]] = {
    "average": (22, pool("avg", FLOATS)),
    "maximum": (20, pool("max", FLOATS)),
    "maximum with indices": (6, pool("max", FLOATS, ", return_indices=True")),
    "8-bit maximum": (7, pool("max", ("int8", "uint8"))),
    "quantised average": (5, quantised),
    "adaptive": (11, adaptive((2, 3, 4, 6, 7, 14, 32, 224))),
    "global": (11, adaptive((1,))),
    "dense ConvTranspose": (13, upsampling(is_depthwise=False)),
    "depthwise ConvTranspose": (5, upsampling(is_depthwise=True)),
}


def draw_shape(rng: random.Random) -> list[int]:
    rank = rng.choice((1, 2, 2, 2, 2, 2, 2, 3))
    sides = [rng.choice(SIDES[rank])] * rank
    if rank == 3:
        sides[0] = rng.choice((4, 8, 16, 32))
    elif rank == 2 and rng.random() < 0.25:
        sides[0] = sides[0] * 3 // 4
    return [rng.choice((1, 1, 1, 2, 4, 8, 16, 32)), rng.choice(CHANNELS), *sides]


def sweep(seed: int, count: int) -> list[Workload]:
    rng = random.Random(seed)
    workloads: list[Workload] = []
    for kind in rng.choices(list(KINDS), [share for share, _ in KINDS.values()], k=count):
        while True:
            shape = draw_shape(rng)
            fits = ELEMENTS[0] <= math.prod(shape) <= ELEMENTS[1]
            if fits and (drawn := KINDS[kind][1](rng, shape)):
                break
        workloads.append(Workload(f"{seed}-{len(workloads)}", input=shape, kind=kind, **drawn))
    return workloads
