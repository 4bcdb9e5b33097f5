"""Shape propagation: our own output shapes for the layers, in place of ONNX's inference."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from onnx import TensorProto, defs

from poolproof import _core
from poolproof._error import Error
from poolproof.onnx._io.graph import is_op
from poolproof.onnx._io.metadata import mark_of
from poolproof.onnx._shapes import layers
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.intended import (
    TORCH,
    IntendedLayer,
    at_face_value,
    intended_layer,
    is_site,
    output_range,
    smallest_input,
)
from poolproof.onnx._shapes.layers import UncheckedError
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.values import Dim, Size, Value
from poolproof.onnx._shapes.variants import as_written, variant_of

# The variants have one version each, whose inference drops a last window as this opset does.
_VARIANTS_INFER_AS = 22


def _size_after(intended: IntendedLayer, axis: int, size: int) -> int | None:
    shape = list(smallest_input(intended))
    shape[axis] = size
    try:
        return _core.plan(intended.layer, shape, intended.baseline, intended.dtype).output_shape[
            axis
        ]
    except Error:
        return None


def _output(intended: IntendedLayer, input: Value) -> Value:
    sizes = output_range(intended.layer, intended.input, intended.baseline, intended.dtype)
    shape: list[Dim] = []
    for axis, (dim, before, size) in enumerate(
        zip(input.shape or (), input.range, sizes, strict=True)
    ):
        if isinstance(size, int):
            shape.append(size)
        elif isinstance(dim, Size) and size == before:
            shape.append(dim)
        else:
            parent = dim if isinstance(dim, Size) else Size()
            shape.append(parent.followed_by(partial(_size_after, intended, axis), *size))
    return replace(input.with_shape(shape), after_layer=True)


_is_misinferred = lru_cache(maxsize=4096)(_core.is_misinferred)
_may_be_misexported = lru_cache(maxsize=4096)(_core.may_be_misexported)


def inference_differs(intended: IntendedLayer, opset: int) -> bool:
    """Whether ONNX's shape inference gets the node's output wrong at some size."""
    node = intended.node
    return node is not None and _is_misinferred(node, intended.input, opset, intended.dtype)


def changes_shape(intended: IntendedLayer, opset: int) -> bool:
    """Whether a hint gives the node another output shape than its attributes do."""
    if intended.source != "hint" or intended.node is None:
        return False
    try:
        face = at_face_value(intended.node, intended.input, opset, intended.dtype)
        stated = output_range(face.layer, face.input, face.baseline, face.dtype)
    except Error:
        return True
    return stated != output_range(intended.layer, intended.input, intended.baseline, intended.dtype)


def _after_unchecked(step: Step) -> Value:
    """The rank stays, so that the nodes after this one can be checked."""
    input = step.inputs[0] if step.inputs else Value()
    if is_op(step.node, "MaxUnpool") and step.inputs[2:] and (given := step.inputs[2].dims()):
        return replace(input.with_shape(given), after_layer=True)
    return replace(input.with_shape([Size() for _ in input.shape or ()] or None), after_layer=True)


def marked_layer(step: Step) -> tuple[IntendedLayer, Value] | None:
    """For the last node of a rewrite, the layer that it stands for and that layer's input."""
    mark = mark_of(step.node)
    if mark is None or mark.output not in step.node.output[:1]:
        return None
    input = step.scope.values.get(mark.input, Value())
    try:
        layer, dtype = layers.parse(mark.layer), layers.dtype_of(input)
        if layer.dialect == "onnx":
            intended = at_face_value(layer, input.range, step.scope.opsets[""], dtype)
        else:
            intended = IntendedLayer(layer, None, "hint", TORCH, input.range, dtype)
        # A probe can be too small for the layer.
        output_range(layer, intended.input, intended.baseline, dtype)
    except (Error, UncheckedError):
        return None
    return intended, input


def _meant_output(step: Step, intended: IntendedLayer, input: Value) -> Value:
    output, opset = _output(intended, input), step.scope.opsets[""]
    if changes_shape(intended, opset) or (
        intended.node and _may_be_misexported(intended.node, intended.input, opset, intended.dtype)
    ):
        return replace(output, doubts=frozenset([step.place]))
    return output


def _with_indices(output: Value) -> list[Value]:
    return [output, replace(output, dtype=TensorProto.INT64)]


def true_outputs(hints: Hints, step: Step) -> list[Value] | None:
    """A `Propagator` with the shapes that the layers are meant to give."""
    if marked := marked_layer(step):
        return _with_indices(_meant_output(step, *marked))
    # ONNX's inference knows the standard operators that the library does not.
    if not is_site(step) or (
        defs.has(step.node.op_type, step.node.domain) and not layers.layer_name(step.node)
    ):
        return None
    try:
        output = _meant_output(step, intended_layer(step, hints), step.inputs[0])
    except UncheckedError:
        output = _after_unchecked(step)
    return _with_indices(as_written(step.node, step.inputs, output))


def _inferred(intended: IntendedLayer, input: Value, opset: int) -> Value:
    assert intended.node is not None
    dtype = "float32" if intended.node.is_quantized else intended.dtype
    inference = _core.default_inference().with_opset(opset)
    return _output(
        replace(
            intended, layer=layers.unquantized(intended.layer), baseline=inference, dtype=dtype
        ),
        input,
    )


def inferred_outputs(step: Step) -> list[Value] | None:
    """A `Propagator` that leaves standard nodes to ONNX's inference, as a runtime does."""
    if layers.is_layer(step.node):
        return None
    if variant_of(step.node):
        with suppress(Error, UncheckedError):
            output = _inferred(intended_layer(step, Hints()), step.inputs[0], _VARIANTS_INFER_AS)
            return [as_written(step.node, step.inputs, output)]
    return true_outputs(Hints(), step)


def exported_outputs(step: Step) -> list[Value] | None:
    """The same as the exporter saw it, before `fix` replaced any node."""
    marked = marked_layer(step)
    if marked and marked[0].node is not None:
        with suppress(Error):
            return _with_indices(_inferred(*marked, step.scope.opsets[""]))
    return inferred_outputs(step)
