"""Which values are certain to hold no negative number."""

from typing import Any

from onnx import NodeProto, TensorProto

from poolproof.onnx._io.graph import attribute, is_standard, op_types
from poolproof.onnx._shapes.values import Value
from poolproof.onnx._shapes.variants import BLOCKED, variant_of

_NEVER_NEGATIVE = op_types("Abs Exp HardSigmoid Relu Sigmoid Softmax Softplus Sqrt")
# Those whose output is not negative if no input is, and if the first is not.
_LIKE_ALL_INPUTS = op_types("Add Concat Mean Min Mul Sum")
_LIKE_FIRST_INPUT = op_types(
    """AveragePool Cast DepthToSpace Dropout Expand Flatten Gather GlobalAveragePool GlobalMaxPool
    HardSwish Identity LeakyRelu ReduceMean ReduceSum Reshape Slice SpaceToDepth Split Squeeze Tanh
    Tile Transpose Unsqueeze"""
)
# Integers can wrap around.
_REALS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE)
_LOWEST: dict[int, int] = {TensorProto.UINT8: 0, TensorProto.INT8: -128}


def _is_not_below_zero(
    node: NodeProto, inputs: list[Value], position: int, name: str, *, by_default: bool
) -> bool:
    """For a number that old opsets give as an attribute and later ones as an input."""
    if any(node.input[position : position + 1]):
        return inputs[position].nonnegative
    number: Any = attribute(node, name)
    return by_default if number is None else isinstance(number, float) and number >= 0


def starts_at_zero(node: NodeProto, inputs: list[Value], dtype: int) -> bool:
    """For QuantizeLinear or DequantizeLinear, whether the lowest `dtype` stands for 0."""
    zero_points = inputs[2].numbers() if any(node.input[2:3]) else [0]
    return inputs[1].nonnegative and set(zero_points or ()) == {_LOWEST.get(dtype)}


def _by_operator(node: NodeProto, inputs: list[Value]) -> bool:
    op_type, first = node.op_type, inputs[0].nonnegative
    if op_type in _LIKE_ALL_INPUTS:
        return all(value.nonnegative for value in inputs)
    if op_type == "Max":
        return any(value.nonnegative for value in inputs)
    if op_type == "Clip":
        floor = first or _is_not_below_zero(node, inputs, 1, "min", by_default=False)
        return floor and _is_not_below_zero(node, inputs, 2, "max", by_default=True)
    if op_type == "Pad":
        return first and _is_not_below_zero(node, inputs, 2, "value", by_default=True)
    if op_type == "MaxPool":
        # A dilated window can miss the input, and then gives the lowest value.
        dilations = attribute(node, "dilations", [])
        return first and isinstance(dilations, list) and set(dilations) <= {1}
    if op_type in ("Resize", "Upsample"):
        crops = attribute(node, "coordinate_transformation_mode") == "tf_crop_and_resize"
        return first and not crops and attribute(node, "mode") != "cubic"
    if op_type == "DequantizeLinear" and inputs[1:]:
        return starts_at_zero(node, inputs, inputs[0].dtype)
    return op_type in _NEVER_NEGATIVE or (first and op_type in _LIKE_FIRST_INPUT)


def is_nonnegative(node: NodeProto, inputs: list[Value], output: Value) -> bool:
    """For the output of a node that has no subgraph and calls no function."""
    if output.dtype in (TensorProto.UINT8, TensorProto.BOOL):
        return True
    if (numbers := output.numbers()) is not None:
        return all(number >= 0 for number in numbers)
    if output.dtype not in _REALS or not inputs:
        return False
    if variant_of(node) and (activation := attribute(node, "activation")):
        bounds = attribute(node, "activation_params") if activation == "Clip" else None
        return str(activation) in _NEVER_NEGATIVE or bool(bounds and min(bounds) >= 0)
    if node.domain == BLOCKED and node.op_type.startswith("Reorder"):
        return inputs[0].nonnegative
    return (is_standard(node) or node.domain == BLOCKED) and _by_operator(node, inputs)
