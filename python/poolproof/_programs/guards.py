"""The sizes for which a trace does not speak, because the module branched on a size."""

import math
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from poolproof._error import Error
from poolproof._programs.calls import Call, calls_of, example_of, is_fixed, user_inputs, value_of
from poolproof._programs.formulas import evaluate, formula_of, symbols_of

# Each input's shape, by the program's name for it.
Shapes = dict[str, list[int]]
# For an input's name and an axis, the least and the greatest size to look at.
Ranges = Mapping[tuple[str, int], tuple[int, int]]

_SIZE = re.compile(r"L((?:\[[^\[\]]+\])+)\.size\(\)\[(\d+)\]")
_ARITHMETIC = re.compile(
    r"([\d\s(),.+\-/%<>=!]|\*(?!\*)|and|or|not|min|max|math\.(floor|ceil|trunc))*"
)
_LARGEST = 8192
_MOST_WAYS = 6


def _holds(guard: str, shapes: Shapes) -> bool:
    """True of a guard that is not arithmetic on the inputs' sizes."""

    def size(found: re.Match[str]) -> str:
        name = re.sub(r"\W+", "_", found[1]).strip("_").lower()
        return str(shapes[name][int(found[2])]) if name in shapes else "?"

    text = _SIZE.sub(size, guard)
    try:
        return not _ARITHMETIC.fullmatch(text) or bool(eval(text, {"math": math}))
    except (ArithmeticError, SyntaxError):
        return True


def _nearby(example: Shapes, ranges: Ranges, guard: str) -> Iterator[Shapes]:
    numbers = {int(number) + step for number in re.findall(r"\d+", guard) for step in (-1, 0, 1)}
    for moved in (*([axis] for axis in ranges), [axis for axis in ranges if axis[1]]):
        own = example[moved[0][0]][moved[0][1]] if moved else 0
        scaled = (int(own * factor) + 1 for factor in (0.5, 2, 0.25, 4, 16))
        for size in (own + 1, own - 1, own + 2, own + 3, *sorted(numbers), *scaled):
            if all(ranges[axis][0] <= size <= min(ranges[axis][1], _LARGEST) for axis in moved):
                yield {
                    name: [size if (name, i) in moved else n for i, n in enumerate(shape)]
                    for name, shape in example.items()
                }


def untraced_shapes(program: Any, ranges: Ranges) -> list[Shapes]:
    """For each of the program's guards, shapes that fail it.

    The tracer also assumes that no dynamic size is 0 or 1, and tells sizes apart that happen to be
    equal. The exported model does not depend on either, so those do not count.
    """
    inputs = {node.name: value_of(node).shape for node in user_inputs(program)}
    example = {name: example_of(shape) for name, shape in inputs.items()}
    symbols, values = symbols_of(inputs), (value_of(node) for node in program.graph.nodes)
    sizes = {n.node.expr: n for v in values for n in getattr(v, "shape", ()) if not is_fixed(n)}
    found: list[Shapes] = []
    for guard in getattr(program, "_guards_code", ()):
        is_covered = any(not _holds(guard, shapes) for shapes in found)
        if is_covered or len(found) == _MOST_WAYS or ("!=" in guard and "%" not in guard):
            continue
        for shapes in _nearby(example, ranges, guard):
            formulas = (formula_of(size, symbols) for size in sizes.values())
            if not _holds(guard, shapes) and all(evaluate(f, shapes) > 1 for f in formulas if f):
                found.append(shapes)
                break
    return found


def _arguments(call: Call, like: Call) -> Hashable:
    """Without those that follow the input's size in `like`."""
    if call.layer is None or like.layer is None:
        return call.function
    given = call.layer.attributes
    if like.output_size:
        given.pop("output_padding", None)
    if like.layer.is_adaptive and None in (sizes := like.layer.attributes["output_size"]):
        given["output_size"] = [
            a and b for a, b in zip(sizes, given.get("output_size", ()), strict=False)
        ]
    return call.function, str(given), call.layer.weight_shape


def takes_other_layers(calls: Sequence[Call], trace_again: Callable[[], Any]) -> bool:
    """Whether a second trace has other calls. False if the module does not take that size."""
    try:
        others = calls_of(trace_again())
    except Error:
        return False
    return len(others) != len(calls) or any(
        _arguments(other, call) != _arguments(call, call)
        for call, other in zip(calls, others, strict=True)
    )


def shapes_text(shapes: Shapes) -> str:
    return " and ".join("x".join(map(str, shape)) for shape in shapes.values())
