"""How two arrays differ."""

from dataclasses import dataclass
from typing import Any

from poolproof import _core


@dataclass(frozen=True, kw_only=True)
class Diff:
    """The answer of `diff`. The three maxima are over pairs of finite cells.

    Attributes:
        size: The number of cells in each array.
        differing: The cells that differ at all.
        exceeding: The cells past the tolerance, mismatches of NaN and infinity included.
        nan_mismatches: The cells that are NaN on one side only.
        infinity_mismatches: The other cells that differ and are infinite on some side.
        max_absolute: The largest `|actual - expected|`.
        max_relative: The largest `|actual - expected| / |expected|`.
        max_ulp: The most steps between two cells, in values of the element type.
        first: The position of the first cell past the tolerance.
        worst: The position of `max_absolute`.
        border_only: Whether cells are past the tolerance, all at the end of a spatial axis.
    """

    size: int
    differing: int
    exceeding: int
    nan_mismatches: int
    infinity_mismatches: int
    max_absolute: float
    max_relative: float
    max_ulp: int
    first: tuple[int, ...] | None
    worst: tuple[int, ...] | None
    border_only: bool

    @property
    def ok(self) -> bool:
        """Whether every cell is within the tolerance."""
        return self.exceeding == 0

    def __bool__(self) -> bool:
        return self.ok


def diff(expected: Any, actual: Any, *, atol: float = 0, rtol: float = 0, ulp: int = 0) -> Diff:
    """Compares two arrays of one shape and element type, by default exactly.

    Finite cells agree if they are at most `ulp` steps apart, or if `|actual - expected|` is at most
    `atol + rtol * |expected|`. Every NaN agrees with every NaN, and -0 with +0.
    """
    return Diff(**_core.diff(expected, actual, atol, rtol, ulp))
