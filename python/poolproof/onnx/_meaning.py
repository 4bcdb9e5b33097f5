"""What a pooling or convolution node is meant to compute."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from onnx import NodeProto

from poolproof import _core
from poolproof._core import Layer, Target
from poolproof._error import Error
from poolproof.onnx import _aten, _layers, _metadata
from poolproof.onnx._graph import is_op
from poolproof.onnx._hints import Hints
from poolproof.onnx._layers import UncheckedError
from poolproof.onnx._scopes import Step
from poolproof.onnx._values import ShapeRange

TORCH = Target("torch")

Source = Literal["node", "aten", "metadata", "hint"]


@dataclass(frozen=True)
class Meaning:
    """A layer under a yardstick, on the inputs that reach it."""

    layer: Layer
    # The node in the file, or None for an ATen node. At face value it is `layer`.
    node: Layer | None
    source: Source
    # PyTorch, or where it has no such layer the specification.
    yardstick: Target
    input: ShapeRange
    dtype: str
    # An argument that the export fixed at its traced value, although it follows the input.
    frozen: Literal["adaptive_pool", "output_size"] | None = None


def is_site(node: NodeProto) -> bool:
    """Whether `check` lists the node."""
    if _layers.is_layer(node) or node.op_type in _layers.OTHER_POOLS:
        return True
    return _aten.function_name(node) is not None


@lru_cache(maxsize=4096)
def output_range(layer: Layer, input: ShapeRange, target: Target, dtype: str) -> ShapeRange:
    return _core.output_range(layer, input, target, dtype)


@lru_cache(maxsize=4096)
def every_size(
    layer: Layer, input: ShapeRange, expected: Target, actual: Target, dtype: str
) -> _core.RangeComparison:
    return _core.compare_every_size(layer, input, expected, actual, dtype)


def smallest_input(meaning: Meaning) -> tuple[int, ...]:
    """The smallest input shape that the yardstick takes."""
    sides = meaning.yardstick, meaning.yardstick
    comparison = every_size(meaning.layer, meaning.input, *sides, meaning.dtype)
    return comparison.representative.expected.input_shape


def _ends(size: int | tuple[int, int]) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else size


def _without_empty_outputs(
    layer: Layer, input: ShapeRange, target: Target, dtype: str
) -> ShapeRange:
    """The specification's formulas also apply to inputs too small for one window. PyTorch refuses
    those, and nobody means them, so a dynamic axis starts past them."""
    shape = list(input)
    for axis in range(2, len(shape)):
        low, high = _ends(shape[axis])
        while low < high and _ends(output_range(layer, tuple(shape), target, dtype)[axis])[0] < 1:
            # Find the last size with an empty output by halving.
            first, last = low, high
            while first < last:
                middle = (first + last + 1) // 2
                rest = (*shape[:axis], (middle, high), *shape[axis + 1 :])
                empty = _ends(output_range(layer, rest, target, dtype)[axis])[0] < 1
                first, last = (middle, last) if empty else (first, middle - 1)
            low = min(first + 1, high)
            shape[axis] = (low, high) if low < high else high
    return tuple(shape)


@lru_cache(maxsize=4096)
def at_face_value(node: Layer, input: ShapeRange, opset: int, dtype: str) -> Meaning:
    """PyTorch's meaning where the node has one, else the specification's."""
    varies = any(not isinstance(size, int) for size in input[2:])
    # SAME is one of PyTorch's layers only at the sizes where its padding comes out even.
    if not (varies and node.attributes.get("auto_pad", "").startswith("SAME")):
        try:
            output_range(node, input, TORCH, dtype)
        except Error:
            pass
        else:
            return Meaning(node, node, "node", TORCH, input, dtype)
    specification = Target("onnx", opset=opset)
    input = _without_empty_outputs(node, input, specification, dtype)
    return Meaning(node, node, "node", specification, input, dtype)


def torch_layer(meaning: Meaning) -> Layer:
    """The layer in PyTorch's words. Requires that PyTorch is the yardstick."""
    return meaning.layer.to_torch(smallest_input(meaning))


def _varies_in_file(step: Step) -> bool:
    """Whether the node's input has a dynamic spatial axis, even if the caller has fixed it."""
    name = step.node.input[0]
    entries = [v.type for v in step.scope.body.input if not isinstance(v, str) and v.name == name]
    declared = step.scope.declared.get(name) or next(iter(entries), None)
    if declared is not None and declared.tensor_type.HasField("shape"):
        return any(dim.dim_value <= 0 for dim in declared.tensor_type.shape.dim[2:])
    return any(not isinstance(size, int) for size in step.inputs[0].range[2:])


def _from_metadata(step: Step, face: Meaning) -> Meaning:
    node = step.node
    if not is_op(node, "AveragePool", "MaxPool") or face.yardstick != TORCH:
        return face
    if _metadata.mark_of(node):
        # The exporter's record is of the whole layer, of which this node is now only a part.
        return face
    if _metadata.adaptive_module(node) and _varies_in_file(step):
        return Meaning(
            face.layer, face.node, "metadata", TORCH, face.input, face.dtype, "adaptive_pool"
        )
    divisor = _metadata.divisor_override(node)
    if divisor is None or node.op_type != "AveragePool":
        return face
    plain = torch_layer(face)
    layer = _layers.parse(
        _layers.call_text(plain.name, {**plain.attributes, "divisor_override": divisor})
    )
    return Meaning(layer, face.node, "metadata", TORCH, face.input, face.dtype)


def _from_hint(
    step: Step, hints: Hints, node: Layer | None, dtype: str, indices: bool
) -> Meaning | None:
    hint = hints.find(step.name)
    if hint is None:
        return None
    input = step.inputs[0].range
    try:
        layer = hint.layer(_layers.weight_of(step.node, step.inputs), input)
        if node is not None and layer.operation != node.operation:
            raise Error(f"it is {layer.name}, but the node is {node.name}")
        if node is not None:
            hint.require_flags(layer, node)
        if layer.operation == "max_pool":
            arguments = {**layer.attributes, "return_indices": indices}
            layer = _layers.parse(_layers.call_text(layer.name, arguments))
        if node is not None and layer.operation == "conv_transpose":
            has_size = hint.computes_output_size or "output_size" in layer.attributes
            if has_size and _varies_in_file(step):
                return Meaning(node, node, "hint", TORCH, input, dtype, "output_size")
            if hint.computes_output_size:
                return None
        output_range(layer, input, TORCH, dtype)
    except Error as error:
        raise Error(f"the hint for '{step.name}': {error}", attribute="hints") from None
    return Meaning(layer, node, "hint", TORCH, input, dtype)


def meaning_of(step: Step, hints: Hints) -> Meaning:
    """Raises `UncheckedError` where the file does not tell, and `Error` for a bad hint."""
    proto = step.node
    if proto.op_type in _layers.OTHER_POOLS:
        raise UncheckedError(f"poolproof has no rules for {proto.op_type}.")
    if not proto.input or not proto.input[0] or not proto.output:
        raise UncheckedError("It lacks its input or its output.")
    dtype, input = _layers.dtype_of(step.inputs[0]), step.inputs[0].range
    has_indices = len(proto.output) > 1 and bool(proto.output[1])
    try:
        if _layers.is_layer(proto):
            node = _layers.node_layer(proto, step.inputs, indices=has_indices)
            hinted = _from_hint(step, hints, node, dtype, has_indices)
            meaning = hinted or _from_metadata(
                step, at_face_value(node, input, step.scope.opsets[""], dtype)
            )
        else:
            # ATen's max pools always have a second output, which is mostly unused.
            indices = has_indices and step.scope.uses[proto.output[1]] > 0
            meaning = _from_hint(step, hints, None, dtype, indices) or Meaning(
                _aten.aten_layer(proto, step.inputs, indices=indices),
                None,
                "aten",
                TORCH,
                input,
                dtype,
            )
        output_range(meaning.layer, meaning.input, meaning.yardstick, dtype)
    except Error as error:
        if error.attribute == "hints":
            raise
        raise UncheckedError(f"{error}.") from error
    return meaning
