"""Our own output shapes for pooling and convolution, in place of ONNX's inference."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from onnx import TensorProto

from poolproof import _core
from poolproof._core import Target
from poolproof._error import Error
from poolproof.onnx import _layers
from poolproof.onnx._graph import attribute
from poolproof.onnx._hints import Hints
from poolproof.onnx._layers import UncheckedError
from poolproof.onnx._meaning import (
    TORCH,
    Meaning,
    at_face_value,
    every_size,
    is_site,
    meaning_of,
    output_range,
    smallest_input,
)
from poolproof.onnx._metadata import mark_of
from poolproof.onnx._scopes import Step
from poolproof.onnx._values import Dim, Size, Value


def _size_after(meaning: Meaning, axis: int, size: int) -> int | None:
    shape = list(smallest_input(meaning))
    shape[axis] = size
    try:
        return _core.plan(meaning.layer, shape, meaning.yardstick, meaning.dtype).output_shape[axis]
    except Error:
        return None


def _output(meaning: Meaning, input: Value) -> Value:
    sizes = output_range(meaning.layer, meaning.input, meaning.yardstick, meaning.dtype)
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
            shape.append(parent.followed_by(partial(_size_after, meaning, axis), *size))
    return replace(input.with_shape(shape), after_layer=True)


def inference_differs(meaning: Meaning, opset: int) -> bool:
    """Whether ONNX's shape inference gets the node's output wrong at some size."""
    if meaning.node is None:
        return False
    try:
        face = at_face_value(meaning.node, meaning.input, opset, meaning.dtype)
        sides = face.yardstick, Target("onnx-inference", opset=opset)
        findings = every_size(face.layer, face.input, *sides, face.dtype).findings
    except Error:
        return False
    return any(finding.verdict == "shape" for finding in findings)


def changes_shape(meaning: Meaning, opset: int) -> bool:
    """Whether a hint gives the node another output shape than its attributes do."""
    if meaning.source != "hint" or meaning.node is None:
        return False
    try:
        face = at_face_value(meaning.node, meaning.input, opset, meaning.dtype)
        stated = output_range(face.layer, face.input, face.yardstick, face.dtype)
    except Error:
        return True
    return stated != output_range(meaning.layer, meaning.input, meaning.yardstick, meaning.dtype)


def _after_unchecked(step: Step) -> Value:
    """The kernel still tells the rank, so that the nodes after this one can be checked."""
    input = step.inputs[0] if step.inputs else Value()
    kernel = attribute(step.node, "kernel_shape")
    weight = (
        step.inputs[1].shape
        if step.node.op_type in _layers.CONVOLUTIONS and step.inputs[1:]
        else None
    )
    rank = len(input.shape or weight or ()) or (
        len(kernel[:8]) + 2 if isinstance(kernel, list) else 0
    )
    return replace(input.with_shape([Size() for _ in range(rank)] or None), after_layer=True)


def marked_meaning(step: Step) -> tuple[Meaning, Value] | None:
    """For the last node of a rewrite, the layer that it stands for and that layer's input."""
    mark = mark_of(step.node)
    if mark is None or mark.output not in step.node.output[:1]:
        return None
    input = step.scope.values.get(mark.input, Value())
    try:
        layer, dtype = _layers.parse(mark.layer), _layers.dtype_of(input)
        if layer.framework == "onnx":
            return at_face_value(layer, input.range, step.scope.opsets[""], dtype), input
        output_range(layer, input.range, TORCH, dtype)
    except (Error, UncheckedError):
        return None
    return Meaning(layer, None, "hint", TORCH, input.range, dtype), input


def _meant_output(step: Step, meaning: Meaning, input: Value) -> Value:
    output, opset = _output(meaning, input), step.scope.opsets[""]
    # PyTorch's exporter has a size formula of its own, which goes wrong at every opset for the
    # layers that ONNX's inference gets wrong at old ones.
    opsets = {opset, min(opset, _core.default_opset)}
    if changes_shape(meaning, opset) or any(inference_differs(meaning, o) for o in opsets):
        return replace(output, doubts=frozenset([step.place]))
    return output


def _with_indices(output: Value) -> list[Value]:
    return [output, replace(output, dtype=TensorProto.INT64)]


def true_outputs(hints: Hints, step: Step) -> list[Value] | None:
    """A `Carry` with the shapes that the layers are meant to give."""
    if marked := marked_meaning(step):
        return _with_indices(_meant_output(step, *marked))
    if not is_site(step.node):
        return None
    try:
        meaning = meaning_of(step, hints)
    except UncheckedError:
        return _with_indices(_after_unchecked(step))
    return _with_indices(_meant_output(step, meaning, step.inputs[0]))


def inferred_outputs(step: Step) -> list[Value] | None:
    """A `Carry` that leaves standard nodes to ONNX's inference, as a runtime does."""
    return None if _layers.is_layer(step.node) else true_outputs(Hints(), step)


def exported_outputs(step: Step) -> list[Value] | None:
    """The same as the exporter saw it, before `fix` replaced any node."""
    marked = marked_meaning(step)
    if marked and marked[0].node is not None:
        inference = Target("onnx-inference", opset=step.scope.opsets[""])
        with suppress(Error):
            return _with_indices(_output(replace(marked[0], yardstick=inference), marked[1]))
    return inferred_outputs(step)
