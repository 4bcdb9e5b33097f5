"""Finds a zero Pad that an optimiser may fold into the pool behind it."""

from dataclasses import dataclass

from poolproof.onnx._io.graph import attribute, is_op
from poolproof.onnx._shapes.folding import operand
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.signs import starts_at_zero


@dataclass(frozen=True)
class ZeroPad:
    """A Pad of the spatial axes whose only reader is a pool."""

    step: Step
    # The spatial begins, then the ends.
    amounts: tuple[int, ...]
    # A Cast between the two, which the optimiser looks through.
    cast: Step | None


def _only_source(step: Step) -> Step | None:
    """The node whose output only this one reads. The optimiser first drops those that copy."""
    while step.node.input and step.scope.uses[step.node.input[0]] == 1:
        source = step.producer(0)
        if source is None or not is_op(source.node, "Identity", "Dropout"):
            return source
        step = source
    return None


def pads_with_zeros(pad: Step) -> bool:
    has_value = any(pad.node.input[2:3])
    value = pad.inputs[2].numbers() if has_value else [attribute(pad.node, "value", 0)]
    return attribute(pad.node, "mode", "constant") == "constant" and value == [0]


def _clips_at_zero(step: Step | None) -> bool:
    if step is None or not is_op(step.node, "QuantizeLinear") or len(step.inputs) < 2:
        return step is not None and is_op(step.node, "Relu")
    return starts_at_zero(step.node, step.inputs, step.outputs[0].dtype)


def is_rectified(pool: Step) -> bool:
    """Whether all that reads a pool, or maxima of it, puts back a zero that is lost."""
    scope, pending = pool.scope, [pool.node]
    while pending:
        (name, *indices) = pending.pop().output
        readers = scope.readers.get(name, [])
        if any(indices) or len(readers) < scope.uses[name]:
            return False
        others = ("".join(node.output[:1]) for node in readers if not is_op(node, "MaxPool"))
        if not all(_clips_at_zero(scope.producers.get(output)) for output in others):
            return False
        pending += [reader for reader in readers if reader.op_type == "MaxPool" and reader.output]
    return True


def zero_pad_before(pool: Step) -> ZeroPad | None:
    if not is_op(pool.node, "AveragePool", "MaxPool"):
        return None
    pad, cast = _only_source(pool), None
    if pad is not None and is_op(pad.node, "Cast"):
        pad, cast = _only_source(pad), pad
    if pad is None or not is_op(pad.node, "Pad") or not pad.inputs or any(pad.node.input[3:]):
        return None
    if not pads_with_zeros(pad):
        return None
    pads, rank = operand(pad.node, pad.inputs, 1, "pads"), len(pad.inputs[0].shape or ())
    if not pads or len(pads) != 2 * rank or min(pads) < 0 or any(pads[:2] + pads[rank : rank + 2]):
        return None
    amounts = (*pads[2:rank], *pads[rank + 2 :])
    return ZeroPad(pad, amounts, cast) if any(amounts) else None
