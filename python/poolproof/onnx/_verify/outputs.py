"""Compares the outputs of one run of the whole model."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from poolproof._diff import diff
from poolproof.onnx._verify.report import OutputComparison, Run

_DIFF_TYPES = ("float16", "float32", "float64", "bfloat16")


def _comparable(array: Any) -> Any:
    """The array in a type and rank that `diff` takes."""
    array = array if array.dtype.name in _DIFF_TYPES else array.astype(np.int64)
    return array if 1 <= array.ndim <= 5 else array.ravel()


def flattened(outputs: list[Any]) -> list[Any]:
    """A sequence counts as its tensors."""
    return [
        np.asarray(item)
        for output in outputs
        for item in (output if isinstance(output, list) else [output])
    ]


def _verdict(outputs: tuple[OutputComparison, ...]) -> tuple[Any, str]:
    for output in outputs:
        found = output.diff
        if found is None:
            sides = (f"{a.dtype}{list(a.shape)}" for a in (output.actual, output.expected))
            return "shape", "'{}' is {}, not {}".format(output.name, *sides)
        if not output.ok:
            return "values", (
                f"{found.exceeding} of {found.size} cells of '{output.name}' differ, by up to "
                f"{found.max_absolute:.3g}"
                + ", or in NaN or infinity"
                * bool(found.nan_mismatches or found.infinity_mismatches)
                + ", all on the border" * found.border_only
            )
    diffs = [output.diff for output in outputs if output.diff is not None]
    if not any(found.differing for found in diffs):
        return "identical", "every cell is equal"
    return "close", f"they differ by up to {max(found.max_absolute for found in diffs):.3g}"


@dataclass(frozen=True)
class Outputs:
    """The names of a model's outputs, and how far they may differ."""

    names: list[str]
    atol: float
    rtol: float
    # Whether atol shrinks with an output that is small throughout, such as a softmax.
    scales: bool

    def _compared(self, name: str, expected: Any, actual: Any) -> OutputComparison:
        found, sides, atol, rtol = None, (expected, actual), self.atol, self.rtol
        if expected.dtype.name not in _DIFF_TYPES:
            atol = rtol = 0
        elif self.scales:
            magnitudes = np.abs(expected.astype(np.float32))
            atol *= min(1.0, float(magnitudes[np.isfinite(magnitudes)].max(initial=0)))
        if (expected.shape, expected.dtype) == (actual.shape, actual.dtype):
            if expected.dtype.kind in "OSUc":
                sides = np.ones(expected.shape, bool), np.asarray(expected == actual)
            found = diff(_comparable(sides[0]), _comparable(sides[1]), atol=atol, rtol=rtol)
        return OutputComparison(name=name, expected=expected, actual=actual, diff=found)

    def judge(self, run: partial[Run], expected: list[Any], actual: list[Any]) -> Run:
        """`run` has the sizes and the inputs. A runtime without values gives tuples of sizes."""
        if any(isinstance(output, tuple) for output in actual):
            if (shapes := [array.shape for array in expected]) != actual:
                message = f"the outputs have the shapes {actual}, not {shapes}"
                return run(verdict="shape", message=message)
            message = "it builds, with the right shapes; it gives no values to compare"
            return run(verdict="built", message=message)
        actual = flattened(actual)
        if len(expected) != len(actual):
            message = f"there are {len(actual)} outputs, not {len(expected)}"
            return run(verdict="shape", message=message)
        names = self.names if len(self.names) == len(actual) else map(str, range(len(actual)))
        outputs = tuple(self._compared(*each) for each in zip(names, expected, actual, strict=True))
        verdict, message = _verdict(outputs)
        return run(verdict=verdict, message=message, outputs=outputs)
