"""Pooling and convolution nodes as the library's layers."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np
from onnx import NodeProto, TensorProto, defs

from poolproof import _core
from poolproof._core import Layer
from poolproof._error import Error
from poolproof._shapes import SCALES, encodable
from poolproof.onnx._io.graph import attribute, is_op
from poolproof.onnx._shapes.values import Size, Value
from poolproof.onnx._shapes.variants import OWN_ATTRIBUTES, variant_of, with_channels_first

OPERATORS = tuple(name for name in _core.operator_names() if defs.has(name))
CONVOLUTIONS = tuple(name for name in OPERATORS if "weight" in _core.attribute_names(name))

# What fixes a finding: `fix` alone, `fix` with a hint, an input shape, or a new export.
Remedy = Literal["fix", "hint", "input_shape", "re_export"]

_DTYPES: dict[int, str] = {
    TensorProto.FLOAT: "float32",
    TensorProto.DOUBLE: "float64",
    TensorProto.FLOAT16: "float16",
    TensorProto.BFLOAT16: "bfloat16",
    TensorProto.INT64: "int64",
    TensorProto.INT8: "int8",
    TensorProto.UINT8: "uint8",
}
# More values than any attribute may have, so that the library refuses a longer list by name.
_MOST_VALUES = 8


class UncheckedError(Exception):
    """A node's meaning cannot be worked out. The message is a sentence that says why."""

    def __init__(self, reason: str, remedy: Remedy | None = None, advice: str = "") -> None:
        super().__init__(reason)
        self.remedy = remedy
        self.advice = advice


def is_layer(node: NodeProto) -> bool:
    """Whether the node is a standard operator that the library has rules for."""
    return is_op(node, *OPERATORS)


def layer_name(node: NodeProto) -> str | None:
    """The library's name for a standard operator or a variant that it has rules for."""
    if is_layer(node):
        return node.op_type
    variant = variant_of(node)
    return variant.layer if variant else None


def is_plain_conv(node: NodeProto) -> bool:
    """Whether the node is a Conv whose padding is spelled out."""
    return layer_name(node) == "Conv" and attribute(node, "auto_pad", "NOTSET") == "NOTSET"


def weight_input(node: NodeProto, inputs: list[Value]) -> Value:
    variant = variant_of(node)
    position = variant.weight if variant else 1
    return inputs[position] if layer_name(node) in CONVOLUTIONS and inputs[position:] else Value()


def as_layer_sees(node: NodeProto, inputs: list[Value]) -> list[Value]:
    """A layer's inputs, the first as N, C, ... and with the rank that the kernel gives away."""
    if layer_name(node) is None or not inputs:
        return inputs
    input, weight, kernel = inputs[0], weight_input(node, inputs), attribute(node, "kernel_shape")
    rank = len(kernel[:_MOST_VALUES]) + 2 if isinstance(kernel, list) else len(weight.shape or ())
    if input.shape is None and rank > 2:
        input = replace(input, shape=tuple(Size() for _ in range(rank)))
    if not input.dtype and is_layer(node):
        input = replace(input, dtype=weight.dtype)
    return [with_channels_first(node, input), *inputs[1:]]


@lru_cache(maxsize=4096)
def parse(text: str, weight: tuple[int, ...] = ()) -> Layer:
    return Layer(encodable(text), weight)


def dtype_of(value: Value) -> str:
    """The library's name for the element type of a layer's input."""
    if value.shape is None or value.dtype == TensorProto.UNDEFINED:
        raise UncheckedError(
            f"The {'rank' if value.shape is None else 'element type'} of its input is not known.",
            "input_shape",
            "Give --input-shape, or declare the input's type in the file.",
        )
    if value.dtype not in _DTYPES:
        raise UncheckedError(f"poolproof has no rules for element type {value.dtype}.")
    return _DTYPES[value.dtype]


def element_type(dtype: str) -> int:
    """ONNX's number for one of the library's names."""
    return next(number for number, name in _DTYPES.items() if name == dtype)


def input_dtype(node: NodeProto, input: Value) -> str:
    """The same for a node. A quantised convolution has the windows of a float one."""
    is_conv_variant = layer_name(node) == "Conv" and not is_layer(node)
    return dtype_of(replace(input, dtype=TensorProto.FLOAT) if is_conv_variant else input)


def weight_of(node: NodeProto, inputs: list[Value]) -> tuple[int, ...]:
    """The shape of a convolution's weight; empty for pooling."""
    if layer_name(node) not in CONVOLUTIONS:
        return ()
    shape = weight_input(node, inputs).static_shape
    if shape is None:
        raise UncheckedError("The shape of its weight is not known.")
    return shape


def scale_and_zero_point(node: NodeProto, inputs: list[Value], position: int) -> list[Any] | None:
    """The two inputs from `position` on, if each is one constant. The second may be left out."""
    scale = inputs[position].numbers() if inputs[position:] else None
    has_zero_point = any(node.input[position + 1 : position + 2])
    zero_point = inputs[position + 1].integers() if has_zero_point else [0]
    if scale is None or zero_point is None or (len(scale), len(zero_point)) != (1, 1):
        return None
    # The shortest decimal that is the same in float32.
    return [float(str(np.float32(scale[0]))), zero_point[0]]


def unquantized(layer: Layer) -> Layer:
    """The float node that a quantised one stands for."""
    attributes = {key: value for key, value in layer.attributes.items() if key not in SCALES}
    name = layer.name.removeprefix("QLinear").removeprefix("QDQ")
    return Layer.from_attributes(name, attributes) if layer.is_quantized else layer


@cache
def _attribute_types(op_type: str) -> dict[str, Any]:
    return {name: entry.type for name, entry in defs.get_schema(op_type).attributes.items()}


def _output_shape(value: Value, input: Value) -> list[int]:
    sizes = value.integers()
    if not sizes:
        raise UncheckedError(
            "Its output_shape is computed at run time.",
            "input_shape",
            "Give --input-shape, if that fixes it.",
        )
    if any(not isinstance(size, int) for size in input.range[:2]):
        raise UncheckedError(
            f"Its output_shape is {sizes[:_MOST_VALUES]}, so it fails on any other batch or "
            "channel count, which its input may have.",
            "input_shape",
            "Give --input-shape, or export the model with a fixed batch.",
        )
    return sizes


def node_layer(node: NodeProto, inputs: list[Value], *, indices: bool) -> Layer:
    """The node as it stands. `indices` says whether a MaxPool's second output counts."""
    arguments: dict[str, object] = {"indices": True} if indices else {}
    name = layer_name(node) or node.op_type
    types = _attribute_types(name.removeprefix("QLinear"))
    for entry in node.attribute:
        if entry.name in OWN_ATTRIBUTES and not is_layer(node):
            continue
        if entry.name not in types:
            raise Error(f"the attribute '{entry.name}' is not one of {node.op_type}'s")
        if entry.type != types[entry.name].value:
            raise Error(f"the attribute '{entry.name}' must have type {types[entry.name].name}")
        value = entry.ints[:_MOST_VALUES] if entry.ints else attribute(node, entry.name)
        if value != []:
            arguments[entry.name] = value
    if weight := weight_of(node, inputs):
        arguments["weight"] = weight
    if is_op(node, "MaxUnpool") and any(node.input[2:3]):
        arguments["output_shape"] = _output_shape(inputs[2], inputs[0])
    if name.startswith("QLinear"):
        before, after = (scale_and_zero_point(node, inputs, position) for position in (1, 3))
        if before is None or after is None:
            raise UncheckedError("Its scales and zero points are not single constants.")
        arguments.update(zip(SCALES, before + after, strict=True))
        if "dilations" in arguments:
            # A quantiser copies them from the float node, as an optimiser that fuses does.
            name = name.replace("QLinear", "QDQ")
    return Layer.from_attributes(name, arguments)
