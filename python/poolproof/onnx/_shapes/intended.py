"""What a pooling or convolution node is meant to compute."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from onnx import NodeProto

from poolproof import _core
from poolproof._core import Layer, Target
from poolproof._error import Error
from poolproof._programs.formulas import Formula
from poolproof.onnx._io import metadata
from poolproof.onnx._io.graph import attribute, is_op
from poolproof.onnx._shapes import aten, layers
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.layers import UncheckedError
from poolproof.onnx._shapes.scopes import Step, origin
from poolproof.onnx._shapes.values import ShapeRange

TORCH = Target("torch")

# An EPContext node holds a part of a model that a provider has compiled.
_RELEVANT = re.compile(r"pool|conv(?!er|ex)|roi_?align|^EPContext$", re.IGNORECASE)

Source = Literal["node", "aten", "metadata", "hint"]


@dataclass(frozen=True)
class IntendedLayer:
    """A layer under a baseline, on the inputs that reach it."""

    layer: Layer
    # The node in the file, or None for an ATen node. At face value it is `layer`.
    node: Layer | None
    source: Source
    # PyTorch, or where it has no such layer the specification.
    baseline: Target
    input: ShapeRange
    dtype: str
    # An argument that the export fixed at its traced value, although it follows the input.
    frozen: Literal["adaptive_pool", "output_size"] | None = None
    # For a frozen output_size, what it should be, if that is known.
    output_size: tuple[Formula, ...] | None = None

    @property
    def varies(self) -> bool:
        return any(not isinstance(size, int) for size in self.input)


def pools_or_convolves(node: NodeProto) -> bool:
    """Whether the node's name or kernel says so, whatever its domain, or it may hide such nodes."""
    name = str(attribute(node, "operator", "")) if node.op_type == "ATen" else node.op_type
    return bool(_RELEVANT.search(name)) or any(a.name == "kernel_shape" for a in node.attribute)


def is_site(step: Step) -> bool:
    """Whether `check` lists the node. Of a function, it lists the nodes inside."""
    return step.called is None and pools_or_convolves(step.node)


@lru_cache(maxsize=4096)
def output_range(layer: Layer, input: ShapeRange, target: Target, dtype: str) -> ShapeRange:
    return _core.output_range(layer, input, target, dtype)


@lru_cache(maxsize=4096)
def every_size(
    layer: Layer, input: ShapeRange, expected: Target, actual: Target, dtype: str
) -> _core.RangeComparison:
    return _core.compare_every_size(layer, input, expected, actual, dtype)


@lru_cache(maxsize=4096)
def smallest_input(intended: IntendedLayer) -> tuple[int, ...]:
    """The smallest input shape that the baseline takes."""
    return _core.smallest_input(intended.layer, intended.input, intended.baseline, intended.dtype)


@lru_cache(maxsize=4096)
def at_face_value(node: Layer, input: ShapeRange, opset: int, dtype: str) -> IntendedLayer:
    """The node as it stands, under the baseline that the library picks for it."""
    return IntendedLayer(node, node, "node", *_core.baseline_for(node, input, opset, dtype), dtype)


def torch_layer(intended: IntendedLayer) -> Layer:
    """The layer in PyTorch's words. Requires that PyTorch is the baseline."""
    return intended.layer.to_torch(smallest_input(intended))


def varies_in_file(step: Step) -> bool:
    """Whether the node's input has a dynamic spatial axis, even if the caller has fixed it."""
    name = step.node.input[0]
    entries = [v.type for v in step.scope.body.input if not isinstance(v, str) and v.name == name]
    declared = step.scope.declared.get(name) or next(iter(entries), None)
    if declared is not None and declared.tensor_type.HasField("shape"):
        return any(dim.dim_value <= 0 for dim in declared.tensor_type.shape.dim[2:])
    return any(not isinstance(size, int) for size in step.inputs[0].range[2:])


def _from_metadata(step: Step, face: IntendedLayer) -> IntendedLayer:
    node = step.node
    if not is_op(node, "AveragePool", "MaxPool") or face.baseline != TORCH:
        return face
    if metadata.mark_of(node):
        # The exporter's record is of the whole layer, of which this node is now only a part.
        return face
    if metadata.adaptive_module(node) and varies_in_file(step):
        return IntendedLayer(
            face.layer, face.node, "metadata", TORCH, face.input, face.dtype, "adaptive_pool"
        )
    divisor = metadata.divisor_override(node)
    if divisor is None or node.op_type != "AveragePool":
        return face
    layer = torch_layer(face).with_attributes({"divisor_override": divisor})
    return IntendedLayer(layer, face.node, "metadata", TORCH, face.input, face.dtype)


def pool_of_indices(step: Step) -> Step | None:
    """The MaxPool node whose indices an unpooling node takes as they are."""
    source = origin(step.scope, step.node.input[1])[0] if step.node.input[1:] else None
    while source is not None and is_op(source.node, "Identity", "Cast") and source.node.input:
        source = origin(source.scope, source.node.input[0])[0]
    return source if source is not None and is_op(source.node, "MaxPool") else None


def _from_hint(
    step: Step, hints: Hints, node: Layer | None, dtype: str, indices: bool
) -> IntendedLayer | None:
    hint = hints.find(step.name)
    if hint is None:
        return None
    input = step.inputs[0].range
    try:
        layer = hint.layer(layers.weight_of(step.node, step.inputs), input)
        if node is not None and not layers.is_layer(step.node):
            raise Error(f"{step.node.op_type} takes none; give it with the float model")
        if node is not None and layer.operation != node.operation:
            raise Error(f"it is {layer.name}, but the node is {node.name}")
        if node is not None:
            hint.require_flags(layer, node)
        if layer.operation == "max_pool":
            layer = layer.with_attributes({"return_indices": indices})
        if layer.operation == "max_unpool" and pool_of_indices(step):
            raise Error(
                "its indices come straight from MaxPool, which does not count as PyTorch does"
            )
        if node is not None and layer.operation == "max_unpool":
            # A printed module does not show the output_size that it is called with.
            sizes = layer.attributes.get("output_size") or node.attributes.get("output_shape")
            layer = layer.with_attributes({"output_size": sizes})
        if node is not None and layer.operation == "conv_transpose":
            has_size = hint.computes_output_size or "output_size" in layer.attributes
            if hint.output_size or (has_size and varies_in_file(step)):
                return IntendedLayer(
                    node, node, "hint", TORCH, input, dtype, "output_size", hint.output_size
                )
            if hint.computes_output_size:
                return None
        output_range(layer, input, TORCH, dtype)
    except Error as error:
        if hint is not hints.given(step.name):
            raise Error(f"The module's {hint.text} does not fit it: {error}") from None
        raise Error(f"the hint for '{step.name}': {error}", attribute="hints") from None
    return IntendedLayer(layer, node, "hint", TORCH, input, dtype)


def intended_layer(step: Step, hints: Hints) -> IntendedLayer:
    """Raises `UncheckedError` where the file does not tell, and `Error` for a bad hint."""
    proto = step.node
    if layers.layer_name(proto) is None and aten.function_name(proto) is None:
        domain = f" of the domain {proto.domain}" if proto.domain else ""
        raise UncheckedError(f"poolproof has no rules for {proto.op_type}{domain}.")
    if not proto.input or not proto.input[0] or not proto.output:
        raise UncheckedError("It lacks its input or its output.")
    if step.stands_for and hints.find(step.name) is None:
        raise UncheckedError(
            "It ends what looks like adaptive pooling that the exporter unrolled for the traced "
            "size. That is wrong at other sizes.",
            "hint",
            f"Give the module with --against, or --hint '{step.name}=AdaptiveAvgPool2d(SIZE)'",
        )
    dtype, input = layers.input_dtype(proto, step.inputs[0]), step.inputs[0].range
    has_indices = len(proto.output) > 1 and bool(proto.output[1])
    try:
        if layers.layer_name(proto):
            node = layers.node_layer(proto, step.inputs, indices=has_indices)
            hinted = _from_hint(step, hints, node, dtype, has_indices)
            intended = hinted or _from_metadata(
                step, at_face_value(node, input, step.scope.opsets[""], dtype)
            )
        else:
            # ATen's max pools always have a second output, which is mostly unused.
            indices = has_indices and step.scope.uses[proto.output[1]] > 0
            intended = _from_hint(step, hints, None, dtype, indices) or IntendedLayer(
                aten.aten_layer(proto, step.inputs, indices=indices),
                None,
                "aten",
                TORCH,
                input,
                dtype,
            )
        output_range(intended.layer, intended.input, intended.baseline, dtype)
    except Error as error:
        if error.attribute == "hints":
            raise
        raise UncheckedError(f"{error}.") from error
    return intended
