"""The nodes that an optimiser's passes may bring next to a given one.

They inline functions, take constant branches, fold constants, eliminate common subexpressions and
drop identity nodes. Whether they do so in time is not modelled, so each is only a possibility.
"""

from collections.abc import Callable, Iterable, Iterator

from onnx import FunctionProto, NodeProto

from poolproof.onnx._io.graph import (
    branch_taken,
    given_names,
    input_names,
    is_op,
    is_standard,
    op_types,
    output_names,
    reads,
)
from poolproof.onnx._shapes.scopes import Scope, Step, origin

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}

_ALWAYS_FOLDED = op_types(
    "And Cast Constant Equal Greater Identity Less Not Or ReduceMax ReduceMin"
)

# A value, and the node that reads it on the way to the start. That is None where a body ends.
_Link = tuple[Scope, str, NodeProto | None]


def is_constant(scope: Scope, name: str, *, certainly: bool = False) -> bool:
    """Whether an optimiser may fold a value; with `certainly`, whether it is sure to."""
    pending, seen = [(scope, name)], set()
    while pending:
        step, names = origin(*pending.pop())
        scope, name = names[-1]
        if step is None:
            if name in input_names(scope.body):
                return False
        elif certainly and not is_op(step.node, *_ALWAYS_FOLDED):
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
    readers = scope.readers.get(name, [])
    # A call or a branch among the others may hold a duplicate, or not use the value at all.
    return (
        reader is not None
        and is_standard(reader)
        and not is_op(reader, "If")
        and any(
            other.op_type not in (reader.op_type, "If", "Shape", "Size")
            and is_standard(other)
            and any(scope.uses[output] for output in other.output)
            for other in readers
        )
    )


def passed_on(step: Step) -> int | None:
    """Which input a node that the optimiser may drop or move hands on."""
    node, inputs = step.node, step.inputs
    if not inputs or not step.outputs:
        return None
    if is_op(node, "Identity", "Dropout", "Cast", "CastLike", "Transpose"):
        return 0
    # Only the pass that merges Transposes drops a Reshape.
    source = origin(step.scope, node.input[0])[0] if is_op(node, "Reshape") else None
    if is_op(node, "Expand", "Slice") or (source and is_op(source.node, "Transpose")):
        is_idle = inputs[0].range == step.outputs[0].range
        return (
            0 if is_idle and all(is_constant(step.scope, n) for n in node.input[1:] if n) else None
        )
    if is_op(node, *_NEUTRAL) and len(inputs) == 2:
        return next(
            (i for i in (0, 1) if inputs[1 - i].numbers() == [_NEUTRAL[node.op_type]]), None
        )
    return None


def inlined_branches(step: Step) -> list[Scope]:
    """The subgraphs that may take the place of an If."""
    if not is_op(step.node, "If") or len(step.branches) != 2 or not step.inputs:
        return []
    if condition := step.inputs[0].numbers():
        return [step.branches[branch_taken(step.node, bool(condition[0]))]]
    return list(step.branches.values()) if is_constant(step.scope, step.node.input[0]) else []


def is_always_inlined(step: Step) -> bool:
    """Whether the node is an If that the optimiser is sure to replace by a branch."""
    is_known = len(inlined_branches(step)) == 1
    return is_known and is_constant(step.scope, step.node.input[0], certainly=True)


def _across_bodies(scope: Scope, name: str) -> list[_Link] | None:
    """The same value in the bodies around or inside this one. None if a plain node gives it."""
    source, owner = scope.producers.get(name), scope.owner
    if source is not None:
        if source.called is None and not source.branches:
            return None
        position = list(source.node.output).index(name)
        bodies = [source.called] if source.called else inlined_branches(source)
        return [(s, inner, None) for s in bodies for inner in output_names(s.body)[position:][:1]]
    if owner is None:
        return []
    if isinstance(scope.body, FunctionProto):
        pairs = zip(scope.body.input, owner.node.input, strict=False)
        return [(owner.scope, outer, owner.node) for inner, outer in pairs if inner == name]
    leaves = name not in given_names(scope.body) and scope in inlined_branches(owner)
    return [(owner.scope, name, owner.node)] if leaves else []


def upstream(
    start: Step,
    passes: Callable[[Step], int | None],
    *,
    unshared: bool,
    names: Iterable[str] | None = None,
) -> Iterator[tuple[Step, tuple[Step, ...]]]:
    """Each node that may come to give `start` its first input, and the nodes between the two.

    `passes` tells which input a node that may go away hands on. With `unshared`, nothing else may
    read a value on the way. `names` are other values that `start` reads, in place of that input.
    """
    pending: list[tuple[_Link, tuple[Step, ...]]] = [
        ((start.scope, name, start.node), ())
        for name in (start.node.input[:1] if names is None else names)
    ]
    seen = set()
    while pending:
        (scope, name, reader), between = pending.pop()
        if (scope, name) in seen or (unshared and _has_lasting_reader(scope, name, reader)):
            continue
        seen.add((scope, name))
        links = _across_bodies(scope, name)
        if links is None:
            source = scope.producers[name]
            yield source, between
            position, between = passes(source), (*between, source)
            links = [] if position is None else [(scope, source.node.input[position], source.node)]
        pending += [(link, between) for link in links]
