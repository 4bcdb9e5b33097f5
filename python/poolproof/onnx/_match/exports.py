"""Whether a node is what an exporter, and then a simplifier, can make of a call."""

import math
from collections.abc import Hashable

from poolproof._core import Layer
from poolproof._error import Error
from poolproof._programs.calls import Call
from poolproof.onnx._check.pad_fusion import is_rectified
from poolproof.onnx._shapes.scopes import Step


def _sizes(adaptive: Layer) -> tuple[int | None, ...]:
    sizes = tuple(adaptive.attributes["output_size"])
    return sizes * adaptive.spatial_rank if len(sizes) == 1 else sizes


def _windows(node: Layer) -> dict[str, Hashable]:
    """A node's attributes with their defaults, and without those that make no difference."""
    given = node.attributes
    kernel = tuple(given.get("kernel_shape") or node.weight_shape[2:])
    ones, pads = (1,) * len(kernel), tuple(given.get("pads") or (0, 0) * len(kernel))
    return {
        "operation": node.operation,
        "kernel": kernel,
        "weight": node.weight_shape,
        "strides": tuple(given.get("strides") or ones),
        "dilations": tuple(given.get("dilations") or ones),
        "group": given.get("group", 1),
        "ceil_mode": bool(given.get("ceil_mode")),
        "pads": given.get("auto_pad", "NOTSET").startswith("SAME") or pads,
        "counts_pads": any(pads) and bool(given.get("count_include_pad")),
        "output_padding": tuple(given.get("output_padding") or (0,) * len(kernel)),
    }


def meaning(layer: Layer, example: tuple[int, ...]) -> Hashable:
    """Equal for two of PyTorch's layers that compute the same, however they are spelt."""
    if layer.is_adaptive:
        # The exporter runs 1-D adaptive pooling as 2-D pooling of a single row.
        sizes = _sizes(layer)
        return layer.operation, (1, *sizes) if len(sizes) == 1 else sizes
    node = layer.to_onnx(example)
    return *_windows(node).values(), layer.attributes.get("divisor_override")


def _freezes(adaptive: Layer, node: Layer, step: Step) -> bool:
    sizes, input = _sizes(adaptive), step.inputs[0].range
    if node.name.startswith("Global"):
        return set(sizes) == {1} and len(sizes) in (len(input) - 2, len(input) - 1)
    windows, kernel = _windows(node), tuple(node.attributes["kernel_shape"])
    if len(sizes) == 1 and input[2:-1] == (1,):
        sizes = (1, *sizes)
    if len(sizes) != len(kernel) or windows["pads"] != (0, 0) * len(kernel):
        return False
    return windows["strides"] == kernel and all(
        k == 1 if size is None else not isinstance(n, int) or n == k * size
        for n, k, size in zip(input[2:], kernel, sizes, strict=True)
    )


def _differences(call: Call, node: Layer) -> set[str]:
    assert call.layer is not None
    ours, theirs = _windows(node), _windows(call.layer.to_onnx(call.example))
    differences = {key for key in ours if ours[key] != theirs[key]}
    if isinstance(call.layer.attributes.get("padding"), str):
        differences.discard("pads")
    return differences


def can_become(call: Call, layer: Layer, step: Step) -> bool:
    """`layer` is the node at `step`, or the PyTorch layer that the step names."""
    if call.layer is None or call.layer.operation != layer.operation:
        return False
    try:
        if layer.dialect == "torch":
            return meaning(layer, call.example) == meaning(call.layer, call.example)
        if call.layer.is_adaptive:
            return _freezes(call.layer, layer, step)
        # output_size makes the output_padding that of the traced size.
        allowed = {"output_padding"} | ({"pads", "counts_pads"} if call.pad else set())
        return not layer.name.startswith("Global") and _differences(call, layer) <= allowed
    except Error:
        return False


def has_other_output_padding(call: Call, node: Layer) -> bool:
    return node.operation == "conv_transpose" and "output_padding" in _differences(call, node)


def has_lost_pad(call: Call, node: Layer, step: Step) -> bool:
    """Whether a tool has folded the Pad before a pool into it, where that may change the answer."""
    if call.layer is None or call.layer.is_adaptive or node.weight_shape or call.pad is None:
        return False
    if "pads" not in _differences(call, node):
        return False
    windows = _windows(node)
    if windows["ceil_mode"]:
        return True
    if node.operation == "max_pool":
        zeros_lose = call.pad.rectified or step.inputs[0].nonnegative or is_rectified(step)
        return not (call.pad.value == -math.inf or (call.pad.value == 0 and zeros_lose))
    counts = call.layer.attributes["count_include_pad"] or not any(call.layer.attributes["padding"])
    return not (call.pad.value == 0 and windows["counts_pads"] and counts)
