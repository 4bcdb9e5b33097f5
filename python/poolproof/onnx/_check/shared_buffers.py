"""Tensors that a runtime may give one buffer, because it infers one shape for them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product

from onnx import GraphProto

from poolproof.onnx._check.upstream import inlined_branches
from poolproof.onnx._io.graph import is_op, output_names, reads
from poolproof.onnx._shapes.scopes import Scope, Step, origin
from poolproof.onnx._shapes.values import Place, Size, Value

# The sizes of the model's inputs at which two dynamic sizes are told apart.
_PROBES = range(1, 65)
# The optimiser fills up the channels of 2-D tensors to a block of 8, or of this many.
_LARGEST_BLOCK = 16


@dataclass(frozen=True, eq=False)
class Tensor:
    step: Step
    name: str
    real: Value
    # Each size as the runtime knows it: a number, a name, or nothing.
    believed: tuple[int | str | None, ...]

    @cached_property
    def scale(self) -> tuple[float | None, ...]:
        """Its real elements as a multiple of the believed, where names stand for 1.

        That is one number, or one for each probe if its shape follows the model's inputs.
        """
        pairs = [*zip(self.real.shape or (), self.believed, strict=True)]
        pairs = [(ours, theirs) for ours, theirs in pairs[2 if len(pairs) > 2 else 0 :] if theirs]
        known = [(ours, theirs) for ours, theirs in pairs if isinstance(ours, int) or ours.root]
        varies = any(isinstance(ours, Size) for ours, _ in known)
        believed = math.prod(theirs for _, theirs in known if isinstance(theirs, int))
        counts = (
            math.prod(ours if isinstance(ours, int) else ours.at(size) or 0 for ours, _ in known)
            for size in (_PROBES if varies else [1])
        )
        return tuple(count / believed or None for count in counts)


def _tensors(steps: list[Step], loaded: Mapping[Place, Step]) -> Iterator[Tensor]:
    for step in steps:
        if is_op(step.node, "Constant") or step.called:
            continue
        outputs = zip(step.node.output, step.outputs, loaded[step.place].outputs, strict=True)
        for name, real, theirs in outputs:
            if not name or not real.shape or len(real.shape) != len(theirs.shape or ()):
                continue
            declared = step.scope.declared.get(name)
            names = [dim.dim_param for dim in declared.tensor_type.shape.dim] if declared else []
            believed = (
                dim if isinstance(dim, int) else "".join(names[axis : axis + 1]) or None
                for axis, dim in enumerate(theirs.shape or ())
            )
            yield Tensor(step, name, real, tuple(believed))


def _keys(tensor: Tensor) -> Iterator[tuple[object, ...]]:
    """Tensors of one believed shape share a key, also after the optimiser moves their channels."""
    believed = tensor.believed
    if len(believed) > 2 and None not in believed[2:]:
        yield "plane", *believed[2:]
    if None not in believed[1:]:
        yield "any order", *sorted(map(str, believed))


def _is_smaller(small: Tensor, large: Tensor) -> bool:
    count = max(len(small.scale), len(large.scale))
    scales = (tensor.scale * (count // len(tensor.scale)) for tensor in (small, large))
    return any(a and b and a < b for a, b in zip(*scales, strict=True))


class _Order:
    """What every order of running the nodes has in common."""

    def __init__(self, steps: list[Step], *, optimize: bool) -> None:
        self._optimize = optimize
        self._bits = {step: 1 << number for number, step in enumerate(steps)}
        self._before: dict[Step | None, int] = defaultdict(int)
        for step in steps:
            for name in reads(step.node):
                if source := origin(step.scope, name)[0]:
                    self._before[step] |= self._before[source] | self._bits.get(source, 0)

    def _frame(self, scope: Scope) -> Scope:
        """A subgraph that is not inlined has buffers of its own."""
        while (owner := scope.owner) and (
            not isinstance(scope.body, GraphProto) or (self._optimize and inlined_branches(owner))
        ):
            scope = owner.scope
        return scope

    def may_share(self, small: Tensor, large: Tensor) -> bool:
        """Whether `large` can be made once `small` is no longer needed."""
        # A tensor in blocks has a twin of its own, which is no output and feeds no node of ours.
        may_be_blocked = self._optimize and len(small.believed) == 4
        channels = [t.believed[1] for t in (small, large) if len(t.believed) > 2]
        if sorted(map(str, small.believed)) != sorted(map(str, large.believed)):
            block = _LARGEST_BLOCK if may_be_blocked else 1
            if len({-(-count // block) for count in channels if isinstance(count, int)}) > 1:
                return False
        if self._frame(small.step.scope) is not self._frame(large.step.scope):
            return False
        if self._before[small.step] & self._bits[large.step]:
            return False
        reads_it = large.step.scope is small.step.scope and small.name in large.step.node.input
        leaves = any(
            t.step.scope.owner is None and t.name in output_names(t.step.scope.body)
            for t in (small, large)
        )
        return may_be_blocked or not (reads_it or leaves)


def shared_buffers(
    steps: list[Step], loaded: Mapping[Place, Step], *, optimize: bool
) -> Iterator[tuple[Tensor, Tensor]]:
    """Pairs of which the second may get the buffer of the first, which is too small for it."""
    alike: dict[tuple[object, ...], dict[object, list[Tensor]]] = defaultdict(dict)
    for tensor in _tensors(steps, loaded):
        for key in _keys(tensor):
            alike[key].setdefault(tensor.scale, []).append(tensor)
    order = None
    for kinds in alike.values():
        for smaller, larger in permutations(kinds.values(), 2):
            if not _is_smaller(smaller[0], larger[0]):
                continue
            order = order or _Order(steps, optimize=optimize)
            for small, large in product(smaller, larger):
                if (small.real.doubts or large.real.doubts) and order.may_share(small, large):
                    yield small, large
