"""A size as a formula of the sizes of a model's inputs."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

# The names are those of the ONNX operators. Division and remainder round down, as Python's do.
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Div": operator.floordiv,
    "Mod": operator.mod,
    "Min": min,
    "Max": max,
}
_SYMPY_NAMES = {"FloorDiv": "Div", "CleanDiv": "Div", "PythonMod": "Mod"}


@dataclass(frozen=True)
class Axis:
    """The size of one axis of an input."""

    input: str
    axis: int

    def __str__(self) -> str:
        return f"{self.input}:{self.axis}"


@dataclass(frozen=True)
class Operation:
    name: str
    left: "Formula"
    right: "Formula"

    def __str__(self) -> str:
        return f"{self.name}({self.left}, {self.right})"


Formula = int | Axis | Operation


def evaluate(formula: Formula, shapes: Mapping[str, Sequence[int]]) -> int:
    if isinstance(formula, Operation):
        sides = evaluate(formula.left, shapes), evaluate(formula.right, shapes)
        return _OPERATIONS[formula.name](*sides)
    return formula if isinstance(formula, int) else shapes[formula.input][formula.axis]


def symbols_of(shapes: Mapping[str, Sequence[Any]]) -> dict[Any, Formula]:
    """A program's symbols, from its inputs' sizes, each a multiple of one plus a number."""
    symbols: dict[Any, Formula] = {}
    for name, shape in shapes.items():
        for axis, size in enumerate(shape):
            if isinstance(size, int) or len(size.node.expr.free_symbols) != 1:
                continue
            offset, multiple = size.node.expr.as_coeff_Add()
            factor, symbol = multiple.as_coeff_Mul()
            formula: Formula = Axis(name, axis)
            formula = Operation("Add", formula, -int(offset)) if offset else formula
            formula = Operation("Div", formula, int(factor)) if factor != 1 else formula
            symbols.setdefault(symbol, formula)
    return symbols


def formula_of(size: Any, symbols: Mapping[Any, Formula]) -> Formula | None:
    """One of PyTorch's sizes. None if it depends on data, or on more than integer arithmetic."""

    def convert(expression: Any) -> Formula:
        if expression.is_Integer:
            return int(expression)
        if expression in symbols:
            return symbols[expression]
        name = _SYMPY_NAMES.get(type(expression).__name__, type(expression).__name__)
        if name not in _OPERATIONS:
            raise LookupError(name)
        return reduce(lambda a, b: Operation(name, a, b), map(convert, expression.args))

    try:
        return size if isinstance(size, int) else convert(size.node.expr)
    except LookupError:
        return None
