"""What `verify` finds."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from poolproof._diff import Diff
from poolproof._text import printable
from poolproof.onnx._check.report import FORMAT_VERSION, as_json


@dataclass(frozen=True, kw_only=True, eq=False)
class OutputComparison:
    """One output of the model, from both sides.

    Attributes:
        name: The output's name.
        expected: The reference's or PyTorch's array.
        actual: The runtime's array.
        diff: How they differ; None if their shapes or element types do.
    """

    name: str
    expected: Any = field(repr=False)
    actual: Any = field(repr=False)
    diff: Diff | None

    @property
    def ok(self) -> bool:
        """Whether the two agree within the tolerance."""
        return self.diff is not None and self.diff.ok

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """The model at one size.

    Attributes:
        sizes: The size of each dynamic dimension.
        verdict: `identical`; `close`, within the tolerance; `values`; `shape`; `error`;
            `skipped`, where the expected side does not take a size that `verify` chose; or `built`,
            with the right shapes, on a runtime that gives no values.
        message: The verdict in a few words, with its numbers.
        inputs: What both sides were fed.
        outputs: Empty for `error`, `skipped` and `built`.
    """

    sizes: dict[str, int]
    verdict: Literal["identical", "close", "values", "shape", "error", "skipped", "built"]
    message: str
    inputs: dict[str, Any] = field(repr=False)
    outputs: tuple[OutputComparison, ...] = ()

    @property
    def failed(self) -> bool:
        """Whether the verdict is `values`, `shape` or `error`."""
        return self.verdict in ("values", "shape", "error")

    def __str__(self) -> str:
        sizes = " ".join(f"{name}={size}" for name, size in self.sizes.items())
        return printable(f"{sizes or 'fixed sizes'}: {self.verdict}: {self.message}")


@dataclass(frozen=True, kw_only=True, eq=False)
class Verification:
    """The answer of `verify`.

    Attributes:
        runtime: Such as `onnxruntime@1.23.2`.
        optimize: Whether its graph optimiser was on.
        against: `reference` or `torch`.
        atol: The absolute tolerance that was used.
        rtol: The relative tolerance that was used.
        runs: The sizes that were given, then those that `verify` chose.
    """

    runtime: str
    optimize: bool
    against: Literal["reference", "torch"]
    atol: float
    rtol: float
    runs: tuple[Run, ...]

    @property
    def failures(self) -> tuple[Run, ...]:
        """The runs that failed."""
        return tuple(run for run in self.runs if run.failed)

    @property
    def ok(self) -> bool:
        """Whether no run failed, and the values of at least one were compared."""
        return not self.failures and any(run.outputs for run in self.runs)

    def __bool__(self) -> bool:
        return self.ok

    def to_json(self) -> dict[str, Any]:
        """What `poolproof-onnx verify --json` prints: everything but the arrays."""
        return {
            "format_version": FORMAT_VERSION,
            "ok": self.ok,
            "runtime": self.runtime,
            "optimize": self.optimize,
            "against": self.against,
            "atol": self.atol,
            "rtol": self.rtol,
            "runs": [
                {
                    "sizes": run.sizes,
                    "verdict": run.verdict,
                    "message": run.message,
                    "outputs": [_output_json(output) for output in run.outputs],
                }
                for run in self.runs
            ],
        }


def _output_json(output: OutputComparison) -> dict[str, Any]:
    diff = (
        None
        if output.diff is None
        else {
            key: str(value)
            if isinstance(value, float) and not math.isfinite(value)
            else as_json(value)
            for key, value in asdict(output.diff).items()
        }
    )
    return {
        "name": output.name,
        "ok": output.ok,
        "expected_shape": list(output.expected.shape),
        "actual_shape": list(output.actual.shape),
        "diff": diff,
    }


class VerificationError(AssertionError):
    """Raised by `verify` on request. `result` is the whole `Verification`."""

    def __init__(self, result: Verification) -> None:
        runs = result.failures or result.runs
        summary = f"{len(runs)} of {len(result.runs)} runs " + (
            "failed"
            if result.failures
            else "were skipped"
            if runs[0].verdict != "built"
            else "gave no values"
        )
        super().__init__("\n  ".join([f"{summary} on {result.runtime}", *map(str, runs[:5])]))
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)
