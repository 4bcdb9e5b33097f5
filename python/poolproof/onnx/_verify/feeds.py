"""The sizes at which `verify` runs a model, and the arrays that it feeds."""

import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import helper

from poolproof._core import Target
from poolproof._error import Error
from poolproof.onnx._io.file import Model
from poolproof.onnx._shapes import input_sizes
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.input_sizes import Point
from poolproof.onnx._shapes.inputs import Inputs, fed_inputs
from poolproof.onnx._shapes.propagation import true_outputs
from poolproof.onnx._shapes.walk import Walk

MAX_GIVEN_RUNS = 10_000
MAX_INPUT_ELEMENTS = 2**28

# Sizes that `verify` chooses itself stay below this.
_CHOSEN_INPUT_ELEMENTS = 2**24
_MULTIPLES = (2, 4, 8, 16, 32, 64, 128, 256)

# An input of one axis and up to so many numbers is taken for a setting, such as a speed.
_MOST_SETTINGS = 4


def _shapes(inputs: Inputs, point: Point) -> dict[str, list[int]]:
    sizes = {name: low for name, (low, _) in inputs.ranges.items()} | point
    shapes = {}
    for name, axes in inputs.axes.items():
        if axes is None:
            raise Error(f"the rank of input '{name}' is not known; give its shape")
        shapes[name] = [sizes[axis] if isinstance(axis, str) else axis for axis in axes]
    return shapes


def _elements(inputs: Inputs, point: Point) -> int:
    return sum(map(math.prod, _shapes(inputs, point).values()))


def _given_points(
    inputs: Inputs, sizes: Mapping[str, int | Iterable[int]], base: Point
) -> list[Point]:
    """Every combination of the given sizes."""
    lists = {}
    for place, given in sizes.items():
        name = place if place in inputs.ranges else inputs.positions.get(place, place)
        if name not in inputs.ranges:
            known = (
                ", ".join(f"'{inputs.labels.get(each, each)}'" for each in inputs.ranges) or "none"
            )
            raise Error(f"it has no dynamic dimension '{name}'; it has {known}", attribute="sizes")
        each = given if isinstance(given, Iterable) else [given]
        lists[name] = list(map(operator.index, itertools.islice(each, MAX_GIVEN_RUNS + 1)))
        low, high = inputs.ranges[name]
        if not lists[name] or not all(low <= size <= high for size in lists[name]):
            raise Error(f"the sizes of '{place}' must be from {low} to {high}", attribute="sizes")
    if math.prod(map(len, lists.values())) > MAX_GIVEN_RUNS:
        raise Error(f"the sizes make more than {MAX_GIVEN_RUNS} combinations", "unsupported")
    combinations = itertools.product(*lists.values()) if lists else ()
    return [base | dict(zip(lists, values, strict=True)) for values in combinations]


def choose_points(
    model: Model,
    inputs: Inputs,
    hints: Hints,
    target: Target,
    sizes: Mapping[str, int | Iterable[int]],
    *,
    risky: bool,
) -> tuple[list[Point], list[Point]]:
    """The points that the caller asks for, and those that the every-size analysis marks."""
    propagate = partial(true_outputs, hints)
    viable = input_sizes.viable(inputs, Walk(model, inputs, propagate))
    base = {name: viable.ranges[name][0] for name in inputs.dynamic}
    given = _given_points(inputs, sizes, base) if inputs.dynamic or sizes else [{}]
    for point in given:
        if _elements(inputs, point) > MAX_INPUT_ELEMENTS:
            raise Error(
                f"the inputs would have more than {MAX_INPUT_ELEMENTS} elements", "unsupported"
            )
    chosen = [] if given else [base]
    if risky and inputs.dynamic:
        lists, findings = input_sizes.risky_sizes(
            viable, Walk(model, viable, propagate), hints, target
        )
        chosen += [base | point for point in findings] + input_sizes.spread(lists, base)
    limit = max(_CHOSEN_INPUT_ELEMENTS, min(_elements(inputs, base), MAX_INPUT_ELEMENTS))
    chosen = [
        p for p in input_sizes.distinct(chosen) if p not in given and _elements(inputs, p) <= limit
    ]
    if not given and not chosen:
        raise Error(f"the inputs would have more than {MAX_INPUT_ELEMENTS} elements", "unsupported")
    return given, sorted(chosen, key=lambda point: list(point.values()))


def _is_setting(shape: Sequence[int]) -> bool:
    return len(shape) < 2 and math.prod(shape) <= _MOST_SETTINGS


def nearby(inputs: Inputs, point: Point) -> Iterator[Point]:
    """The point, and then those above it that a model with skip connections may take."""
    yield point
    batches = {axes[0] for axes in inputs.axes.values() if axes and len(axes) > 1}
    for offset, multiple in itertools.product((0, 1), _MULTIPLES):
        moved = {
            name: size if name in batches else size + (offset - size) % multiple
            for name, size in point.items()
        }
        fits = all(size <= inputs.ranges[name][1] for name, size in moved.items())
        if fits and _elements(inputs, moved) <= max(
            _CHOSEN_INPUT_ELEMENTS, _elements(inputs, point)
        ):
            yield moved


def make_feeds(
    model: Model, inputs: Inputs, point: Point, arrays: Mapping[str, Any], seed: int
) -> dict[str, Any]:
    """Normal random numbers, whose negative half shows a lost zero; integers from 0 to 1.

    Settings are about 1.
    """
    random, shapes, feeds = np.random.default_rng(seed), _shapes(inputs, point), {}
    for entry in fed_inputs(model.proto.graph):
        try:
            dtype = helper.tensor_dtype_to_np_dtype(entry.type.tensor_type.elem_type)
        except KeyError:
            raise Error(f"input '{entry.name}' is not a tensor of a known type") from None
        shape = shapes[entry.name]
        if entry.name in arrays:
            feeds[entry.name] = np.asarray(arrays[entry.name])
        elif dtype.kind == "f" and _is_setting(shape):
            feeds[entry.name] = np.asarray(random.uniform(0.75, 1.25, shape), dtype)
        elif dtype.kind == "f":
            feeds[entry.name] = np.asarray(random.standard_normal(shape, np.float32), dtype)
        elif dtype.kind == "i" and dtype.itemsize > 1 and _is_setting(shape):
            feeds[entry.name] = np.ones(shape, dtype)
        elif dtype.kind in "biu":
            # Wide integers are often indices, and narrow ones pixels.
            pixels = dtype.itemsize == 1 and dtype.kind != "b"
            feeds[entry.name] = random.integers(0, 256 if pixels else 2, shape, np.uint8).astype(
                dtype
            )
        else:
            raise Error(f"input '{entry.name}' holds {dtype}; give an array for it", "unsupported")
    return feeds


def below_zero(feeds: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The same with every random float negative."""
    return {
        name: array
        if name in given or array.dtype.kind != "f" or _is_setting(array.shape)
        else np.asarray(-np.abs(array))
        for name, array in feeds.items()
    }
