"""Shapes through the operators of ONNX Runtime's own domains that stand between layers."""

from dataclasses import dataclass, replace

from onnx import NodeProto, TensorProto, helper

from poolproof.onnx._io.graph import attribute
from poolproof.onnx._shapes.inference import infer
from poolproof.onnx._shapes.values import Size, Value, derived
from poolproof.onnx._shapes.variants import BLOCKED, MICROSOFT

_OPSETS = {"": 13}


@dataclass(frozen=True)
class _StandIn:
    """The standard operator that gives the same shape."""

    op_type: str
    # The inputs that it takes.
    inputs: slice | tuple[int, ...] = (0,)
    # The input whose element type the output has. Where there is none, the type is `otherwise`.
    typed_by: int | None = 0
    otherwise: int = TensorProto.FLOAT


_UNARY = "BiasGelu FastGelu Gelu QLinearLeakyRelu QLinearSigmoid QLinearSoftmax QuickGelu"
_STAND_INS = {
    **dict.fromkeys(_UNARY.split(), _StandIn("Identity")),
    "DequantizeLinear": _StandIn("Identity", typed_by=1),
    "DynamicQuantizeMatMul": _StandIn("MatMul", (0, 1)),
    "FusedGemm": _StandIn("Gemm", (0, 1)),
    "MatMulIntegerToFloat": _StandIn("MatMul", (0, 1), typed_by=2),
    "QGemm": _StandIn("Gemm", (0, 3), typed_by=8),
    "QLinearAdd": _StandIn("Add", (0, 3)),
    "QLinearConcat": _StandIn("Concat", slice(2, None, 3), typed_by=2),
    "QLinearMul": _StandIn("Mul", (0, 3)),
    "QLinearWhere": _StandIn("Where", (0, 1, 4), typed_by=1),
    "QuantizeLinear": _StandIn("Identity", typed_by=2, otherwise=TensorProto.UINT8),
}
_SHAPING = {"Concat": ("axis",), "Gemm": ("transA", "transB")}


def _by_stand_in(node: NodeProto, inputs: list[Value], stand_in: _StandIn) -> Value:
    if isinstance(stand_in.inputs, slice):
        taken = inputs[stand_in.inputs]
    else:
        taken = [inputs[i] for i in stand_in.inputs]
    standard = helper.make_node(stand_in.op_type, [f"x{i}" for i in range(len(taken))], ["y"])
    standard.attribute.extend(
        entry for entry in node.attribute if entry.name in _SHAPING.get(stand_in.op_type, ())
    )
    (output,) = infer(standard, [Value(TensorProto.FLOAT, v.shape) for v in taken], _OPSETS)
    position = stand_in.typed_by
    given = position is not None and any(node.input[position : position + 1])
    return replace(output, dtype=inputs[position or 0].dtype if given else stand_in.otherwise)


def _between_blocks(node: NodeProto, input: Value) -> Value:
    shape, last = list(input.shape or [Size() for _ in range(4)]), attribute(node, "channels_last")
    if node.op_type == "ReorderInput":
        # The channels are filled up to a block, whose size depends on the CPU.
        return input.with_shape([shape[0], Size(), *(shape[1:-1] if last else shape[2:])])
    if node.op_type == "ReorderOutput":
        channels = [attribute(node, "channels") or Size()]
        rest = shape[2:] + channels if last else channels + shape[2:]
        return input.with_shape([shape[0], *rest])
    pairs = zip(shape, attribute(node, "scales"), strict=True)
    return input.with_shape([derived(dim, scale.__mul__) for dim, scale in pairs])


def infer_contrib(node: NodeProto, inputs: list[Value]) -> list[Value] | None:
    """The node's outputs, or None for an operator that is not known here."""
    try:
        if node.domain == MICROSOFT and node.op_type in _STAND_INS:
            return [_by_stand_in(node, inputs, _STAND_INS[node.op_type])]
        if node.domain == BLOCKED and node.op_type in ("ReorderInput", "ReorderOutput", "Upsample"):
            return [_between_blocks(node, inputs[0])]
    except (AttributeError, LookupError, TypeError, ValueError):
        # The node is malformed, which is the runtime's to report.
        pass
    return None
