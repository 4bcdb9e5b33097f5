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


Outcome = Literal["identical", "close", "values", "shape", "error", "skipped"]
_FAILURES = ("values", "shape", "error")


@dataclass(frozen=True)
class NodeComparison:
    """One pooling or ConvTranspose node, on the input that it gets in the model.

    Attributes:
        name: As in `check`.
        op_type: The operator, as in the file.
        module: The path of the PyTorch module that it came from, if that is known.
        verdict: `identical`; `close`, within its rounding bound or one quantisation step; `values`;
            `shape`; `error`; or `skipped`, where it could not be compared.
        message: The verdict in a few words, with its numbers.
    """

    name: str
    op_type: str
    module: str | None
    verdict: Outcome
    message: str

    @property
    def failed(self) -> bool:
        """Whether the verdict is `values`, `shape` or `error`."""
        return self.verdict in _FAILURES

    def __str__(self) -> str:
        module = f", module {self.module}" if self.module else ""
        return printable(f"'{self.name}' ({self.op_type}{module}): {self.message}")


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """The model at one size.

    Attributes:
        sizes: The size of each dynamic dimension.
        axes: The same, with `INPUT:AXIS` in place of a name that a tool made up, such as `s53`.
        verdict: `identical`; `close`, within the tolerance; `noise`, past it, but no further than
            rounding alone moves the outputs; `values`; `shape`; `error`;
            `skipped`, where the expected side does not take a size that `verify` chose; or `built`,
            with the right shapes, on a runtime that gives no values.
        message: The verdict in a few words, with its numbers.
        inputs: What both sides were fed.
        outputs: Empty for `error`, `skipped` and `built`.
        nodes: Each pooling and ConvTranspose node by itself, in the order in which they run.
    """

    sizes: dict[str, int]
    verdict: Outcome | Literal["built", "noise"]
    message: str
    inputs: dict[str, Any] = field(repr=False)
    outputs: tuple[OutputComparison, ...] = ()
    axes: dict[str, int] = field(default_factory=dict)
    nodes: tuple[NodeComparison, ...] = ()

    @property
    def failed(self) -> bool:
        """Whether the verdict is `values`, `shape` or `error`."""
        return self.verdict in _FAILURES

    @property
    def first_wrong_node(self) -> NodeComparison | None:
        """The first node that fails by itself."""
        return next((node for node in self.nodes if node.failed), None)

    def __str__(self) -> str:
        sizes = " ".join(f"{name}={size}" for name, size in (self.axes or self.sizes).items())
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
        model: The path of the file that ran; None for a model in memory.
        random_nodes: The random nodes, which gave their mean on both sides.
    """

    runtime: str
    optimize: bool
    against: Literal["reference", "torch"]
    atol: float
    rtol: float
    runs: tuple[Run, ...]
    model: str | None = None
    random_nodes: tuple[str, ...] = ()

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
            "model": self.model,
            "random_nodes": list(self.random_nodes),
            "runs": [
                {
                    "sizes": run.sizes,
                    "axes": run.axes,
                    "verdict": run.verdict,
                    "message": run.message,
                    "outputs": [_output_json(output) for output in run.outputs],
                    "nodes": [asdict(node) for node in run.nodes],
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
