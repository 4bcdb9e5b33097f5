"""The words in which answers are given."""

from typing import Literal, cast

from poolproof import _core

Verdict = Literal["identical", "rounding", "divisor", "windows", "shape", "refused", "unknown"]


def is_finding(verdict: Verdict) -> bool:
    """Whether a verdict calls for action."""
    return verdict not in ("identical", "rounding")


def verdict_of(comparison: _core.Comparison) -> Verdict:
    return cast(Verdict, comparison.verdict)


def cause_of(comparison: _core.Comparison, expected: _core.Target, actual: _core.Target) -> str:
    """The comparison in a sentence that names both sides."""
    here = "in PyTorch" if expected.dialect == "torch" else "in the specification"
    return comparison.explain(here, f"on {actual}")
