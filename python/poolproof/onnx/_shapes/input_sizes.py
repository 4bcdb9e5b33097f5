"""Sizes of the model's inputs at which its layers are most likely to go wrong."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from poolproof._core import Target
from poolproof._error import Error
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.inputs import Inputs
from poolproof.onnx._shapes.intended import IntendedLayer, every_size, intended_layer, is_site
from poolproof.onnx._shapes.layers import UncheckedError
from poolproof.onnx._shapes.propagation import marked_layer
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.values import Dim, Size, Value

# A size for each dynamic dimension of the model's inputs.
Point = dict[str, int]

# Larger sizes are tried only on request.
_LARGEST = 4096
_MOST_PER_DIMENSION = 16


def _root_size(dim: Size, wanted: int, inputs: Inputs) -> int | None:
    """The smallest size of the dimension's root at which it is at least `wanted`."""
    if dim.root is None:
        return None
    low, high = inputs.ranges[dim.root]
    sizes = range(low, min(high, max(_LARGEST, low + 64)) + 1)
    found = bisect_left(sizes, True, key=lambda size: (dim.at(size) or 0) >= wanted)
    return sizes[found] if found < len(sizes) else None


def viable(inputs: Inputs, steps: Iterable[Step]) -> Inputs:
    """The inputs without the sizes that are too small for some layer."""
    outputs = (value for step in steps if is_site(step) for value in step.outputs[:1])
    dims = {dim for value in outputs for dim in value.shape or () if isinstance(dim, Size)}
    ranges = dict(inputs.ranges)
    # A size that is defined has all those that it follows from defined.
    for dim in dims - {dim.parent for dim in dims}:
        if dim.root and (least := _root_size(dim, 1, inputs)):
            ranges[dim.root] = (max(least, ranges[dim.root][0]), ranges[dim.root][1])
    return inputs.narrowed(ranges)


def _layers(steps: Iterable[Step], hints: Hints) -> Iterator[tuple[Step, IntendedLayer, Value]]:
    for step in steps:
        if marked := marked_layer(step):
            yield step, *marked
        elif is_site(step):
            with suppress(UncheckedError):
                yield step, intended_layer(step, hints), step.inputs[0]


def risky_sizes(
    inputs: Inputs, steps: Iterable[Step], hints: Hints, target: Target
) -> tuple[dict[str, list[int]], list[Point]]:
    """For each dynamic dimension the sizes to try, and points that show each finding."""
    first: dict[str, list[int]] = {name: [] for name in inputs.dynamic}
    others: dict[str, list[int]] = {name: [] for name in inputs.dynamic}
    points: list[Point] = []
    for step, intended, input in _layers(steps, hints):
        dims = {a: d for a, d in enumerate(input.shape or ()) if isinstance(d, Size) and d.root}
        sides = intended.baseline, target.with_opset(step.scope.opsets[""])
        try:
            answer = every_size(intended.layer, intended.input, *sides, intended.dtype)
        except Error:
            continue
        for finding in answer.findings:
            shape = finding.expected.input_shape
            found = {d.root: _root_size(d, shape[axis], inputs) for axis, d in dims.items()}
            points.append({name: size for name, size in found.items() if name and size})
        sizes = first if answer.findings or intended.layer.operation != "conv" else others
        for axis, dim in dims.items():
            assert dim.root is not None
            roots = (_root_size(dim, size, inputs) for size in answer.risky_sizes(axis))
            sizes[dim.root].extend(size for size in roots if size)
    chosen = {}
    for name in inputs.dynamic:
        low = inputs.ranges[name][0]
        ranked = dict.fromkeys([low, low + 1, *first[name], *others[name]])
        chosen[name] = sorted(list(ranked)[:_MOST_PER_DIMENSION])
    return chosen, points


def spread(sizes: dict[str, list[int]], base: Point) -> list[Point]:
    """Each size with the other dimensions at `base`, and all dimensions growing together."""
    alone = [base | {name: size} for name, each in sizes.items() for size in each]
    count = max(map(len, sizes.values()), default=0)
    together = [
        base | {name: each[min(i, len(each) - 1)] for name, each in sizes.items()}
        for i in range(count)
    ]
    return distinct([base, *alone, *together])


def distinct(points: Iterable[Point]) -> list[Point]:
    return list({tuple(sorted(point.items())): point for point in points}.values())


def _smallest(inputs: Inputs) -> Point:
    return {name: inputs.ranges[name][0] for name in inputs.dynamic}


def _rising(inputs: Inputs, dims: Iterable[Dim], count: int) -> Iterator[Point]:
    """Points at which these dimensions take consecutive sizes, from their smallest on."""
    base = _smallest(inputs)
    rooted = [(dim.root, dim) for dim in dims if isinstance(dim, Size) and dim.root]
    for more in range(count):
        found = {
            root: _root_size(dim, (dim.at(base[root]) or 1) + more, inputs) for root, dim in rooted
        }
        yield base | {name: size for name, size in found.items() if size}


def probes(inputs: Inputs, steps: list[Step], doubtful: Iterable[Step]) -> list[Point]:
    """A few points at which each doubtful node's input has consecutive sizes."""
    inputs = viable(inputs, steps)
    dims = ((step.inputs[0].shape or ())[2:] for step in doubtful)
    return distinct(point for each in dims for point in _rising(inputs, each, 7))[:14]


def first_point(
    inputs: Inputs, value: Value, holds: Callable[[Sequence[int]], bool]
) -> Point | None:
    """A small point at which something holds of a value's shape, if one of the first few does."""
    dims = value.shape or ()
    if any(isinstance(dim, Size) and not dim.root for dim in dims):
        return None
    for point in _rising(inputs, dims[2:], _MOST_PER_DIMENSION):
        shape = [d if isinstance(d, int) else d.at(point[d.root or ""]) or 0 for d in dims]
        if all(shape) and holds(shape):
            return point
    return None
