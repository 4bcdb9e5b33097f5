"""Seeded random layers, each with PyTorch's way of computing it. Nothing here asks poolproof."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn import functional

CHANNELS = (1, 3, 8, 16)


@dataclass
class Case:
    layer: str
    sizes: list[int]  # Spatial sizes at which PyTorch is likely to accept the layer.
    compute: Callable  # From X, and W and B for a convolution, to one tensor or two.
    channels: int
    weight: tuple[int, ...] = ()
    bias: int = 0  # Its length.
    zero_pad: tuple[int, ...] = ()
    dtypes: tuple[str, ...] = ("float32",) * 5 + ("float16", "float64")
    may_be_unbatched: bool = False
    has_torch_bits: bool = True  # False where `compute` only imitates an ONNX node.
    oldest_opset: int = 7
    meaning: str = "torch"  # Whose rules `compute` follows.
    node: tuple = ()  # Behind a zero Pad: the pool's operator and attributes.


def call(name, **arguments):
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def pick_rank(rng):
    return rng.choice((1, 2, 2, 2, 3))


def per_axis(rank, choose):
    return tuple(choose(axis) for axis in range(rank))


def torch_pool(rng, name, rank, sizes, **arguments):
    function = getattr(functional, f"{name}{rank}d")
    layer = call(f"{name}{rank}d", **arguments)
    compute = lambda x: function(x, **arguments)  # noqa: E731
    return Case(layer, sizes, compute, rng.choice(CHANNELS), may_be_unbatched=True)


def sliding_arguments(rng, rank):
    kernel = per_axis(rank, lambda _: rng.randint(1, 5 if rank < 3 else 3))
    return {
        "kernel_size": kernel,
        "stride": per_axis(rank, lambda _: rng.randint(1, 4)),
        "padding": per_axis(rank, lambda axis: rng.randint(0, kernel[axis] // 2)),
        "ceil_mode": rng.random() < 0.8,
    }


def sizes_for(rng, kernel):
    return [rng.randint(k, k + 9) for k in kernel]


def average(rng):
    rank = pick_rank(rng)
    arguments = sliding_arguments(rng, rank) | {"count_include_pad": rng.random() < 0.75}
    return torch_pool(rng, "avg_pool", rank, sizes_for(rng, arguments["kernel_size"]), **arguments)


def divisor_override(rng):
    rank = rng.choice((2, 2, 3))
    arguments = sliding_arguments(rng, rank) | {"divisor_override": rng.choice((1, 3, 4, -7))}
    return torch_pool(rng, "avg_pool", rank, sizes_for(rng, arguments["kernel_size"]), **arguments)


def maximum(rng):
    rank = pick_rank(rng)
    arguments = sliding_arguments(rng, rank) | {
        "dilation": per_axis(rank, lambda _: rng.choice((1, 1, 1, 2))),
        "return_indices": rng.random() < 0.3,
    }
    sizes = sizes_for(rng, [2 * k - 1 for k in arguments["kernel_size"]])
    case = torch_pool(rng, "max_pool", rank, sizes, **arguments)
    case.dtypes += ("uint8",) if rank > 1 else ()
    return case


def adaptive_arguments(rng):
    rank = pick_rank(rng)
    outputs = per_axis(rank, lambda _: rng.choice((1, 2, 3, 5, 6, 7, 12, None if rank > 1 else 4)))
    return rank, [rng.randint(1, (70, 40, 14)[rank - 1]) for _ in outputs], outputs


def adaptive_average(rng):
    rank, sizes, outputs = adaptive_arguments(rng)
    case = torch_pool(rng, "adaptive_avg_pool", rank, sizes, output_size=outputs)
    if rank == 3:  # PyTorch rounds to 16 bits after every addition, far from the true mean.
        case.dtypes = ("float32", "float32", "float64")
    return case


def adaptive_maximum(rng):
    rank, sizes, outputs = adaptive_arguments(rng)
    indices = rng.random() < 0.3
    return torch_pool(
        rng, "adaptive_max_pool", rank, sizes, output_size=outputs, return_indices=indices
    )


def pad_axes(x, pads, value=0.0):
    """`pads` is in ONNX's order: the spatial begins, then the ends."""
    rank = len(pads) // 2
    pairs = [pads[axis + side] for axis in reversed(range(rank)) for side in (0, rank)]
    return functional.pad(x, pairs, value=value)


def as_node(rng, op_type, rank):
    """A node as an exporter writes it for a PyTorch pooling layer."""
    arguments = sliding_arguments(rng, rank)
    attributes = {
        "kernel_shape": list(arguments["kernel_size"]),
        "strides": list(arguments["stride"]),
        "ceil_mode": int(arguments["ceil_mode"]),
    }
    if rng.random() < 0.4:
        arguments["padding"] = (0,) * rank
    if any(arguments["padding"]) or rng.random() < 0.5:
        attributes["pads"] = list(arguments["padding"] * 2)
    if op_type == "AveragePool":
        arguments["count_include_pad"] = rng.random() < 0.5
        attributes["count_include_pad"] = int(arguments["count_include_pad"])
    return attributes, arguments


def zero_pad(rng):
    rank = pick_rank(rng)
    op_type, name = rng.choice((("AveragePool", "avg_pool"), ("MaxPool", "max_pool")))
    attributes, arguments = as_node(rng, op_type, rank)
    pads = (*(rng.choice((0, 0, 1, 1, 2)) for _ in range(2 * rank - 1)), rng.choice((1, 1, 2)))
    function = getattr(functional, f"{name}{rank}d")
    return Case(
        call(op_type, **attributes),
        sizes_for(rng, arguments["kernel_size"]),
        lambda x: function(pad_axes(x, pads), **arguments),
        rng.choice(CHANNELS),
        zero_pad=pads,
        dtypes=("float32",),
        node=(op_type, attributes),
    )


def node_with_indices(rng):
    rank = pick_rank(rng)
    attributes, arguments = as_node(rng, "MaxPool", rank)

    def compute(x):
        y, indices = getattr(functional, f"max_pool{rank}d")(x, return_indices=True, **arguments)
        planes = torch.arange(x.shape[0] * x.shape[1]).reshape(*x.shape[:2], *[1] * rank)
        return y, indices + planes * math.prod(x.shape[2:])

    layer = call("MaxPool", **attributes, indices=True)
    return Case(layer, sizes_for(rng, arguments["kernel_size"]), compute, rng.choice(CHANNELS))


def same_pads(auto_pad, sizes, extents, strides):
    totals = [
        max((-(-size // stride) - 1) * stride + extent - size, 0) if auto_pad != "VALID" else 0
        for size, extent, stride in zip(sizes, extents, strides, strict=True)
    ]
    begins = [(total + (auto_pad == "SAME_LOWER")) // 2 for total in totals]
    return begins + [total - begin for total, begin in zip(totals, begins, strict=True)]


def onnx_only_pool(rng):
    """Uneven pads, dilated averages and auto_pad, imitated with PyTorch's pad and unfold."""
    rank = pick_rank(rng)
    op_type = rng.choice(("AveragePool", "AveragePool", "MaxPool"))
    kernel = [rng.randint(2, 4) for _ in range(rank)]
    strides = [rng.choice((1, 1, 2)) for _ in kernel]
    dilations = [rng.choice((1, 1, 2)) for _ in kernel]
    extents = [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)]
    attributes = {"kernel_shape": kernel, "strides": strides}
    if max(dilations) > 1:
        attributes["dilations"] = dilations
    auto_pad = rng.choice(("NOTSET", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"))
    if auto_pad == "NOTSET":
        attributes["pads"] = [rng.randint(0, k - 1) for k in kernel * 2]
    else:
        attributes |= {"auto_pad": auto_pad, "ceil_mode": 1}
    counts_pads = op_type == "AveragePool" and rng.random() < 0.7
    if counts_pads:
        attributes["count_include_pad"] = 1

    def taps(x, value):
        pads = attributes.get("pads") or same_pads(auto_pad, x.shape[2:], extents, strides)
        x = pad_axes(x, pads, value)
        for axis in range(rank):
            x = x.unfold(2 + axis, extents[axis], strides[axis])[..., :: dilations[axis]]
        return x.flatten(2 + rank)

    def compute(x):
        if op_type == "MaxPool":
            return taps(x, -math.inf).amax(-1)
        return taps(x, 0.0).sum(-1) / taps(torch.ones_like(x), float(counts_pads)).sum(-1)

    layer = call(op_type, **attributes)
    return Case(
        layer,
        sizes_for(rng, extents),
        compute,
        rng.choice(CHANNELS),
        dtypes=("float32",),
        meaning="onnx",
        has_torch_bits=op_type == "MaxPool",
        oldest_opset=19 if op_type == "AveragePool" and "dilations" in attributes else 10,
    )


def convolution_arguments(rng):
    rank = pick_rank(rng)
    return (
        rank,
        rng.choice((1, 1, 2)),
        per_axis(rank, lambda _: rng.randint(1, 4)),
        per_axis(rank, lambda _: rng.randint(1, 3)),
        per_axis(rank, lambda _: rng.choice((1, 1, 2, 3))),
    )


def conv_transpose(rng):
    rank, groups, kernel, stride, dilation = convolution_arguments(rng)
    arguments = {
        "stride": stride,
        "padding": per_axis(rank, lambda _: rng.randint(0, 2)),
        "output_padding": per_axis(rank, lambda a: rng.randrange(max(stride[a], dilation[a]))),
        "groups": groups,
        "dilation": dilation,
    }
    function = getattr(functional, f"conv_transpose{rank}d")
    channels, outputs = rng.choice((2, 8, 16)), rng.choice((2, 8, 16))
    return Case(
        call(f"conv_transpose{rank}d", **arguments),
        [rng.randint(5, 7) for _ in kernel],
        lambda *inputs: function(*inputs, **arguments),
        channels,
        weight=(channels, outputs // groups, *kernel),
        bias=rng.choice((0, outputs)),
        dtypes=("float32",),
        may_be_unbatched=True,
    )


def same_conv(rng):
    rank, groups, kernel, _, dilation = convolution_arguments(rng)
    arguments = {"padding": "same", "groups": groups, "dilation": dilation}
    function = getattr(functional, f"conv{rank}d")
    channels, outputs = rng.choice((2, 8, 16)), rng.choice((2, 8, 16))
    return Case(
        call(f"conv{rank}d", **arguments),
        [rng.randint(1, 9) for _ in kernel],
        lambda *inputs: function(*inputs, **arguments),
        channels,
        weight=(outputs, channels // groups, *kernel),
        bias=rng.choice((0, outputs)),
        dtypes=("float32",),
    )
