"""Finds the DequantizeLinear and QuantizeLinear nodes that an optimiser may fuse a layer with."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto

from poolproof._core import Layer
from poolproof._shapes import SCALES
from poolproof.onnx._check.indirect_pad_fusion import may_pad_with_zeros
from poolproof.onnx._check.operands import given, is_uniform
from poolproof.onnx._check.upstream import passed_on, upstream
from poolproof.onnx._io.graph import attribute, is_op, is_standard, reads
from poolproof.onnx._shapes import layers
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.variants import MICROSOFT

_BYTES: dict[int, str] = {TensorProto.INT8: "int8", TensorProto.UINT8: "uint8"}


# The optimiser fuses no layer on these.
_WIDE = (TensorProto.INT16, TensorProto.UINT16, TensorProto.INT32)


def _is_per_tensor(step: Step) -> bool:
    return step.inputs[1].dtype == TensorProto.FLOAT and step.inputs[1].shape in ((), (1,))


@dataclass(frozen=True)
class QDQ:
    """The two nodes around an average or a Conv."""

    dequantize: Step
    quantize: Step
    # The nodes that lie between those and the pool.
    between: tuple[Step, ...]

    @property
    def dtype(self) -> str:
        return _BYTES.get(self.dequantize.inputs[0].dtype, "uint8")

    @property
    def is_modelled(self) -> bool:
        """Whether the two nodes are of the one kind whose fusion the rules know."""
        first, last = self.dequantize, self.quantize
        names_type = attribute(last.node, "output_dtype") and given(last, 2) is None
        types = {first.inputs[0].dtype, last.outputs[0].dtype} - {TensorProto.UNDEFINED}
        return types <= set(_BYTES) and not names_type and all(map(_is_per_tensor, (first, last)))

    def is_sure_to_fuse(self, pool: Step) -> bool:
        """Whether the three nodes stand in a row in the main graph, and keep one type.

        The optimiser turns int8 into uint8 in each pair of QuantizeLinear and DequantizeLinear
        that shares nothing, so for int8 the pairs on both sides must be such.
        """
        scope, first, last = pool.scope, self.dequantize, self.quantize
        if scope.owner or first.scope is not scope or last.scope is not scope:
            return False
        if self.scales() is None or scope.uses[pool.node.output[0]] != 1:
            return False
        readers = scope.readers.get(last.node.output[0], [])
        after = scope.producers.get(readers[0].output[0]) if readers else None
        return self.dtype == "uint8" or (
            _is_lone_pair(first.producer(0), first) and _is_lone_pair(last, after)
        )

    def scales(self) -> dict[str, Any] | None:
        """The scales and zero points, if they are constants that stand right beside the pool."""
        ends = self.dequantize, self.quantize
        before, after = (layers.scale_and_zero_point(s.node, s.inputs, 1) for s in ends)
        one_type = self.dequantize.inputs[0].dtype == self.quantize.outputs[0].dtype
        if self.between or before is None or after is None or not one_type:
            return None
        if min(before[0], after[0]) <= 0 or not self.is_modelled:
            return None
        return dict(zip(SCALES, before + after, strict=True))

    def layer(self, pool: Layer) -> Layer:
        """The three nodes as one layer. Its windows do not depend on the scales."""
        attributes = {**pool.attributes, **(self.scales() or {})}
        if any(is_op(step.node, "Pad") for step in self.between) and "kernel_shape" in attributes:
            # A Pad is first folded into the pool, which then counts its pads.
            attributes["count_include_pad"] = 1
        return Layer.from_attributes("QDQ" + pool.name, attributes)


@dataclass(frozen=True)
class Dequantized:
    """About a MaxPool that the optimiser moves to a quantised type, where that can fail."""

    # None for a type of under 8 bits, or a float one, beside the pool. Otherwise the type behind a
    # DequantizeLinear, where no QuantizeLinear follows the pool.
    dtype: str | None
    read_by_subgraph: bool = False


def _is(step: Step, op_type: str) -> bool:
    in_domain = is_standard(step.node) or step.node.domain == MICROSOFT
    return (
        in_domain and step.node.op_type == op_type and len(step.inputs) > 1 and bool(step.outputs)
    )


def _is_lone_pair(first: Step | None, last: Step | None) -> bool:
    if not (first and last and _is(first, "QuantizeLinear") and _is(last, "DequantizeLinear")):
        return False
    scales = [layers.scale_and_zero_point(step.node, step.inputs, 1) for step in (first, last)]
    return scales[0] == scales[1] and all(
        step.scope.uses[step.node.output[0]] == 1 and any(step.node.input[2:3])
        for step in (first, last)
    )


def _moved_across(step: Step) -> int | None:
    """The optimiser copies either node to the other side of those that only pick elements."""
    picks = is_op(step.node, "MaxPool", "Reshape", "Slice", "Squeeze", "Unsqueeze")
    return 0 if picks and step.inputs else passed_on(step)


def _toward_pool(step: Step) -> int | None:
    """It also drops a Relu or a Clip that quantising makes needless."""
    return 0 if is_op(step.node, "Relu", "Clip") and step.inputs else _moved_across(step)


def _from_pool(step: Step) -> int | None:
    is_zero_pad = is_op(step.node, "Pad") and step.inputs and may_pad_with_zeros(step)
    return 0 if is_zero_pad else _moved_across(step)


def _dequantized(step: Step, position: int) -> Step | None:
    """The DequantizeLinear that may come to give an input."""
    names = step.node.input[position : position + 1]
    sources = (source for source, _ in upstream(step, _moved_across, unshared=False, names=names))
    return next((source for source in sources if _is(source, "DequantizeLinear")), None)


def reads_dequantized(step: Step) -> bool:
    """Whether a layer's input may come from a DequantizeLinear."""
    return _dequantized(step, 0) is not None


def keeps_meaning(conv: Step, qdq: QDQ) -> bool:
    """Whether the quantised kernel reads a Conv's weight and bias as the float nodes do.

    It takes one scale or one for each output channel, one zero point, and a bias whose scale is
    that of the input times the weight's.
    """
    weight, bias = _dequantized(conv, 1), _dequantized(conv, 2)
    if weight is None or weight.inputs[0].dtype not in _BYTES:
        return True
    rank = len(weight.inputs[0].shape or ()) or 1
    by_output = len(weight.inputs[1].shape or ()) == 1 and attribute(weight.node, "axis", 1) in (
        0,
        -rank,
    )
    if not (_is_per_tensor(weight) or by_output) or attribute(weight.node, "block_size"):
        return False
    if bias is None or bias.inputs[0].dtype != TensorProto.INT32:
        return is_uniform(given(weight, 2))
    x, w, b = (step.inputs[1].stored() for step in (qdq.dequantize, weight, bias))
    if x is None or w is None or b is None or len({w.size, b.size} - {1}) > 1:
        return False
    return is_uniform(given(weight, 2)) and np.allclose(b, x * w, rtol=1e-3, atol=0)


def _before_quantizing(steps: list[Step]) -> Iterator[tuple[Step, QDQ | Dequantized]]:
    for last in steps:
        if not _is(last, "QuantizeLinear") or last.outputs[0].dtype in _WIDE:
            continue
        for layer, after in upstream(last, _toward_pool, unshared=True):
            if is_op(layer.node, "MaxPool") and last.outputs[0].dtype not in (
                *_BYTES,
                TensorProto.UNDEFINED,
            ):
                yield layer, Dequantized(None)
            if not is_op(layer.node, "AveragePool", "Conv", "GlobalAveragePool"):
                continue
            for first, before in upstream(layer, _from_pool, unshared=False):
                if _is(first, "DequantizeLinear") and first.inputs[0].dtype not in _WIDE:
                    yield layer, QDQ(first, last, before + after)


def _maxima(steps: list[Step]) -> Iterator[tuple[Step, Dequantized]]:
    read_by_subgraphs = {
        source
        for holder in steps
        if holder.branches
        for source, _ in upstream(holder, passed_on, unshared=False, names=reads(holder.node))
    }
    for pool in steps:
        if not is_op(pool.node, "MaxPool") or not pool.node.output:
            continue
        first = _dequantized(pool, 0)
        dtype = first.inputs[0].dtype if first else TensorProto.UNDEFINED
        readers = pool.scope.readers.get(pool.node.output[0], ())
        if dtype not in (*_BYTES, *_WIDE, TensorProto.UNDEFINED):
            yield pool, Dequantized(None)
        elif dtype in _BYTES and not any(node.op_type == "QuantizeLinear" for node in readers):
            yield pool, Dequantized(_BYTES[dtype], pool in read_by_subgraphs)


def quantized_layers(steps: list[Step]) -> dict[Step, QDQ | Dequantized]:
    """The float layers that the optimiser may run on a quantised type, where that can do harm."""
    if not any(_is(step, "DequantizeLinear") or _is(step, "QuantizeLinear") for step in steps):
        return {}
    return dict((*_maxima(steps), *_before_quantizing(steps)))
