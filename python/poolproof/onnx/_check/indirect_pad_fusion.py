"""Finds a zero Pad that the optimiser's other passes may bring next to a pool.

They inline functions, take constant branches, fold constants, eliminate common subexpressions and
drop identity nodes. Whether they do so in time is not modelled, so such a fusion is only ever a
possibility.
"""

from dataclasses import dataclass

from onnx import GraphProto, NodeProto

from poolproof.onnx._check.pad_fusion import pads_with_zeros
from poolproof.onnx._io.graph import attribute, input_names, is_op, output_names, reads
from poolproof.onnx._shapes.folding import operand
from poolproof.onnx._shapes.scopes import Scope, Step, origin

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}


@dataclass(frozen=True)
class IndirectPad:
    """A Pad of the pool's spatial axes."""

    step: Step
    # The spatial begins, then the ends. None if they are constant, but were not worked out.
    amounts: tuple[int, ...] | None


def _is_constant(scope: Scope, name: str) -> bool:
    pending, seen = [(scope, name)], set()
    while pending:
        step, names = origin(*pending.pop())
        scope, name = names[-1]
        if step is None:
            if name in input_names(scope.body):
                return False
        elif is_op(step.node, "Shape", "Size"):
            if not step.inputs or step.inputs[0].static_shape is None:
                return False
        elif step not in seen:
            seen.add(step)
            pending += [(step.scope, read) for read in reads(step.node)]
    return True


def _has_lasting_reader(scope: Scope, name: str, reader: NodeProto | None) -> bool:
    """Whether something other than `reader` and its duplicates keeps the value in the graph."""
    if scope.owner is None and name in output_names(scope.body):
        return True
    return reader is not None and any(
        other.op_type not in (reader.op_type, "Shape", "Size")
        and any(scope.uses[output] for output in other.output)
        for other in scope.readers.get(name, ())
    )


def _stays_a_subgraph(scope: Scope) -> bool:
    holder = scope.owner
    if holder is None or not isinstance(scope.body, GraphProto):
        return False
    return not (is_op(holder.node, "If") and holder.inputs and holder.inputs[0].numbers())


def _passed_on(step: Step) -> int | None:
    """Which input a node that the optimiser may drop or move hands on."""
    node, inputs = step.node, step.inputs
    if not inputs or not step.outputs:
        return None
    if is_op(node, "Identity", "Dropout", "Cast", "CastLike", "Transpose"):
        return 0
    if is_op(node, "Expand", "Slice", "Reshape"):
        return 0 if inputs[0].range == step.outputs[0].range else None
    if is_op(node, *_NEUTRAL) and len(inputs) == 2:
        return next(
            (i for i in (0, 1) if inputs[1 - i].numbers() == [_NEUTRAL[node.op_type]]), None
        )
    return None


def _indirect_pad(pad: Step, axes: list[int]) -> IndirectPad | None:
    """`axes` has the Pad's axis for each of the pool's."""
    if not pads_with_zeros(pad) or any(pad.node.input[3:]):
        return None
    pads = operand(pad.node, pad.inputs, 1, "pads")
    if pads is None:
        return IndirectPad(pad, None) if _is_constant(pad.scope, pad.node.input[1]) else None
    if len(pads) != 2 * len(axes) or min(pads) < 0:
        return None
    begins, ends = ([pads[offset + axis] for axis in axes] for offset in (0, len(axes)))
    amounts = (*begins[2:], *ends[2:])
    return IndirectPad(pad, amounts) if any(amounts) and not any(begins[:2] + ends[:2]) else None


def indirect_pad_before(pool: Step) -> IndirectPad | None:
    axes = list(range(len(pool.inputs[0].shape or ())))
    step, position = pool, 0
    while axes and is_op(pool.node, "AveragePool", "MaxPool"):
        source, names = origin(step.scope, step.node.input[position])
        readers = [step.node, *(scope.owner.node if scope.owner else None for scope, _ in names)]
        if source is None or any(_stays_a_subgraph(scope) for scope, _ in names[:-1]):
            return None
        for (scope, name), reader in zip(names, readers, strict=False):
            # Past the end of a function, any reader may be the one that leads to the pool.
            is_known = any(reader == node for node in scope.readers.get(name, ()))
            if _has_lasting_reader(scope, name, reader if is_known else None):
                return None
        if is_op(source.node, "Pad"):
            return _indirect_pad(source, axes)
        passed = _passed_on(source)
        if passed is None:
            return None
        if source.node.op_type == "Transpose":
            order = attribute(source.node, "perm") or list(range(len(axes)))[::-1]
            if not isinstance(order, list) or set(order) != set(axes) or len(order) != len(axes):
                return None
            axes = [order[axis] for axis in axes]
        step, position = source, passed
    return None
