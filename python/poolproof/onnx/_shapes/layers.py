"""Pooling and convolution nodes as the library's layers."""

from functools import cache, lru_cache
from typing import Any, Literal

from onnx import NodeProto, TensorProto, defs

from poolproof import _core
from poolproof._core import Layer
from poolproof._error import Error
from poolproof._shapes import encodable
from poolproof.onnx._io.graph import attribute, is_op
from poolproof.onnx._shapes.values import Value

OPERATORS = tuple(_core.operator_names())
CONVOLUTIONS = tuple(name for name in OPERATORS if "weight" in _core.attribute_names(name))

# Pooling that poolproof has no rules for, so it cannot vouch for it. The first three are so only
# outside the standard domain.
OTHER_POOLS = ("LpPool", "GlobalLpPool", "MaxUnpool", "QLinearAveragePool", "NhwcMaxPool")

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


def is_plain_conv(node: NodeProto) -> bool:
    """Whether the node is a Conv whose padding is spelled out."""
    return is_op(node, "Conv") and attribute(node, "auto_pad", "NOTSET") == "NOTSET"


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


def weight_of(node: NodeProto, inputs: list[Value]) -> tuple[int, ...]:
    """The shape of a convolution's weight; empty for pooling."""
    if not is_op(node, *CONVOLUTIONS):
        return ()
    shape = inputs[1].static_shape if len(inputs) > 1 else None
    if shape is None:
        raise UncheckedError("The shape of its weight is not known.")
    return shape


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
    types = _attribute_types(node.op_type)
    for entry in node.attribute:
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
    return Layer.from_attributes(node.op_type, arguments)
