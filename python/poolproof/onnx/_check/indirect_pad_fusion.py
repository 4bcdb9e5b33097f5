"""Finds a zero Pad that the optimiser's other passes may bring next to a pool."""

from dataclasses import dataclass

from onnx import GraphProto

from poolproof.onnx._check.pad_fusion import pads_with_zeros
from poolproof.onnx._check.upstream import is_constant, passed_on, upstream
from poolproof.onnx._io.graph import attribute, input_names, is_op, is_standard
from poolproof.onnx._shapes.folding import operand
from poolproof.onnx._shapes.scopes import Step, origin


@dataclass(frozen=True)
class IndirectPad:
    """A Pad of the pool's spatial axes."""

    step: Step
    # The spatial begins, then the ends. None if they are constant, but were not worked out.
    amounts: tuple[int, ...] | None


def may_pad_with_zeros(pad: Step) -> bool:
    """Also if the value is a constant that was not worked out."""
    if not any(pad.node.input[2:3]) or pad.inputs[2].numbers() is not None:
        return pads_with_zeros(pad)
    is_plain = attribute(pad.node, "mode", "constant") == "constant"
    return is_plain and is_constant(pad.scope, pad.node.input[2])


def _indirect_pad(pad: Step, axes: list[int]) -> IndirectPad | None:
    """`axes` has the Pad's axis for each of the pool's."""
    if not may_pad_with_zeros(pad) or any(pad.node.input[3:]):
        return None
    pads = operand(pad.node, pad.inputs, 1, "pads")
    if pads is None:
        return IndirectPad(pad, None) if is_constant(pad.scope, pad.node.input[1]) else None
    if len(pads) != 2 * len(axes) or min(pads) < 0:
        return None
    begins, ends = ([pads[offset + axis] for axis in axes] for offset in (0, len(axes)))
    amounts = (*begins[2:], *ends[2:])
    return IndirectPad(pad, amounts) if not any(begins[:2] + ends[:2]) else None


def _axes_before(between: tuple[Step, ...], rank: int) -> list[int] | None:
    axes = list(range(rank))
    for step in between:
        if step.node.op_type == "Transpose":
            order = attribute(step.node, "perm") or list(range(rank))[::-1]
            if not isinstance(order, list) or sorted(order) != sorted(axes):
                return None
            axes = [order[axis] for axis in axes]
    return axes


def _passed_or_folded(step: Step) -> int | None:
    """Once a Pad is folded into the pool, the one before it is next."""
    is_zero_pad = is_op(step.node, "Pad") and step.inputs and may_pad_with_zeros(step)
    return 0 if is_zero_pad else passed_on(step)


def _may_lack_rank(pad: Step) -> bool:
    """Whether a runtime's shape inference may be left without a rank for the Pad's input."""
    pending, seen = [(pad.scope, pad.node.input[0])], set()
    while pending:
        step, names = origin(*pending.pop())
        scope, name = names[-1]
        inputs = scope.body.input if isinstance(scope.body, GraphProto) else ()
        types = [entry.type for entry in inputs if entry.name == name]
        types += [where.declared[known] for where, known in names if known in where.declared]
        if step in seen or any(kind.tensor_type.HasField("shape") for kind in types):
            continue
        if step is None:
            if name in input_names(scope.body):
                return True
        elif (
            step.branches
            or not is_standard(step.node)
            or any(v.shape is None for v in step.outputs)
        ):
            return True
        else:
            seen.add(step)
            pending += [(step.scope, read) for read in step.node.input if read]
    return False


def rankless_pad_behind_cast(layer: Step) -> Step | None:
    """A zero Pad on an input of unknown rank, which may reach a pool or Conv through a Cast."""
    if not is_op(layer.node, "AveragePool", "Conv", "MaxPool"):
        return None
    for source, between in upstream(layer, _passed_or_folded, unshared=True):
        is_cast = any(is_op(step.node, "Cast", "CastLike") for step in between)
        is_pad = is_cast and is_op(source.node, "Pad") and source.inputs
        if is_pad and may_pad_with_zeros(source) and _may_lack_rank(source):
            return source
    return None


def indirect_pads_before(pool: Step) -> list[IndirectPad]:
    """Each has the amounts of those between it and the pool added to its own."""
    if not is_op(pool.node, "AveragePool", "MaxPool") or not pool.inputs:
        return []
    found: dict[Step, IndirectPad] = {}
    for source, between in upstream(pool, _passed_or_folded, unshared=True):
        if not is_op(source.node, "Pad"):
            continue
        axes = _axes_before(between, len(pool.inputs[0].shape or ()))
        pad = _indirect_pad(source, axes) if axes else None
        nearer = next((found[step] for step in reversed(between) if step in found), None)
        if pad and nearer:
            pairs = zip(pad.amounts or (), nearer.amounts or (), strict=False)
            pad = IndirectPad(source, tuple(map(sum, pairs)) or None)
        if pad:
            found[source] = pad
    return list(found.values())
