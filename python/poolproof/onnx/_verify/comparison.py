"""Runs a runtime against our reference or against PyTorch."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import TensorProto

from poolproof import _core
from poolproof._core import Layer, Target
from poolproof._diff import diff
from poolproof._error import Error, RunError
from poolproof._shapes import ShapeLike
from poolproof.onnx._check.analysis import Question, analyse
from poolproof.onnx._io.file import Model, ModelLike, load
from poolproof.onnx._io.tensors import check_tensors
from poolproof.onnx._shapes.input_sizes import Point
from poolproof.onnx._verify.feeds import below_zero, choose_points, make_feeds
from poolproof.onnx._verify.live import LiveRuntime, Runner, live_runtime
from poolproof.onnx._verify.reference import Reference
from poolproof.onnx._verify.report import OutputComparison, Run, Verification, VerificationError
from poolproof.onnx._verify.torch_model import TorchModel, as_array

# atol and rtol: for models whose inputs and outputs have 32 bits or more, and for the others.
_TOLERANCE = (1e-5, 1e-4)
_TOLERANCE_16_BITS = (1e-2, 1e-2)

_DIFF_TYPES = ("float16", "float32", "float64", "bfloat16")


def _comparable(array: Any) -> Any:
    """The array in a type and rank that `diff` takes."""
    array = array if array.dtype.name in _DIFF_TYPES else array.astype(np.int64)
    return array if 1 <= array.ndim <= 5 else array.ravel()


def _compare(name: str, expected: Any, actual: Any, atol: float, rtol: float) -> OutputComparison:
    found = None
    if (expected.shape, expected.dtype) == (actual.shape, actual.dtype):
        sides = expected, actual
        if expected.dtype.kind in "OSUc":
            sides = np.ones(expected.shape, bool), np.asarray(expected == actual)
        if expected.dtype.name not in _DIFF_TYPES:
            atol = rtol = 0
        found = diff(_comparable(sides[0]), _comparable(sides[1]), atol=atol, rtol=rtol)
    return OutputComparison(name=name, expected=expected, actual=actual, diff=found)


def _flattened(outputs: list[Any]) -> list[Any]:
    """A sequence counts as its tensors."""
    return [
        np.asarray(item)
        for output in outputs
        for item in (output if isinstance(output, list) else [output])
    ]


def _judged(point: Point, feeds: dict[str, Any], outputs: tuple[OutputComparison, ...]) -> Run:
    def run(verdict: Any, message: str) -> Run:
        return Run(sizes=point, verdict=verdict, message=message, inputs=feeds, outputs=outputs)

    for output in outputs:
        if output.diff is None:
            sides = (f"{a.dtype}{list(a.shape)}" for a in (output.actual, output.expected))
            return run("shape", "'{}' is {}, not {}".format(output.name, *sides))
        if not output.ok:
            found = output.diff
            return run(
                "values",
                f"{found.exceeding} of {found.size} cells of '{output.name}' differ, by up to "
                f"{found.max_absolute:.3g}"
                + (
                    ", or in NaN or infinity"
                    if found.nan_mismatches or found.infinity_mismatches
                    else ""
                )
                + (", all on the border" if found.border_only else ""),
            )
    diffs = [output.diff for output in outputs if output.diff is not None]
    if not any(found.differing for found in diffs):
        return run("identical", "every cell is equal")
    return run("close", f"they differ by up to {max(found.max_absolute for found in diffs):.3g}")


def _built(point: Point, feeds: dict[str, Any], expected: list[Any], actual: list[Any]) -> Run:
    """For a runtime that gives shapes alone."""
    if expected != actual:
        message = f"the outputs have the shapes {actual}, not {expected}"
        return Run(sizes=point, verdict="shape", message=message, inputs=feeds)
    message = "it builds, with the right shapes; it gives no values to compare"
    return Run(sizes=point, verdict="built", message=message, inputs=feeds)


@dataclass(frozen=True)
class _Sides:
    """The two ways of running the model."""

    expected: Runner
    actual: Runner | RunError
    runtime: Target
    names: list[str]
    atol: float
    rtol: float
    # Whether atol shrinks with an output that is small throughout, such as a softmax.
    scales: bool

    def _compared(self, name: str, expected: Any, actual: Any) -> OutputComparison:
        scale = 1.0
        if self.scales and expected.dtype.name in _DIFF_TYPES:
            magnitudes = np.abs(expected.astype(np.float32))
            scale = min(scale, float(magnitudes[np.isfinite(magnitudes)].max(initial=0)))
        return _compare(name, expected, actual, self.atol * scale, self.rtol)

    def run(self, point: Point, feeds: dict[str, Any], *, required: bool) -> Run:
        try:
            expected = _flattened(self.expected(feeds))
        except RunError as error:
            message = f"the expected side does not run: {error}"
            return Run(
                sizes=point,
                verdict="error" if required else "skipped",
                message=message,
                inputs=feeds,
            )
        try:
            if isinstance(self.actual, RunError):
                raise self.actual
            outputs = self.actual(feeds)
        except RunError as error:
            message = f"{_core.title(self.runtime)} fails: {error}"
            return Run(sizes=point, verdict="error", message=message, inputs=feeds)
        if any(isinstance(output, tuple) for output in outputs):
            return _built(point, feeds, [array.shape for array in expected], outputs)
        actual = _flattened(outputs)
        if len(expected) != len(actual):
            message = f"there are {len(actual)} outputs, not {len(expected)}"
            return Run(sizes=point, verdict="shape", message=message, inputs=feeds)
        names = self.names if len(self.names) == len(actual) else map(str, range(len(actual)))
        triples = zip(names, expected, actual, strict=True)
        return _judged(point, feeds, tuple(self._compared(*t) for t in triples))


def _default_tolerance(model: Model) -> tuple[float, float]:
    graph = model.proto.graph
    types = {entry.type.tensor_type.elem_type for entry in (*graph.input, *graph.output)}
    types |= {tensor.data_type for tensor in graph.initializer}
    return _TOLERANCE_16_BITS if types & {TensorProto.FLOAT16, TensorProto.BFLOAT16} else _TOLERANCE


def _beside(fixed: Model, source: Model) -> Model:
    """What `fix` returns in memory refers to the external data of its source."""
    if fixed.path is not None or source.path is None or not fixed.external_files:
        return fixed
    with fixed.blamed():
        check_tensors(fixed.proto, source.path)
        return Model(replace(fixed, path=source.path).with_weights(), None)


def _open(model: Model, runtime: LiveRuntime) -> Runner | RunError:
    for site in analyse(model, Question.of(runtime.target, None, None, None)).sites:
        # A stride of 0, for one, kills the process in some releases.
        if site.is_malformed:
            return RunError(f"node '{site.report.name}' is not run. {site.report.cause}")
    try:
        return runtime.load(model)
    except RunError as error:
        return error


def verify(
    model: ModelLike,
    fixed: ModelLike | None = None,
    *,
    on: str | Target | None = None,
    against: Any = None,
    sizes: Mapping[str, int | Iterable[int]] | None = None,
    risky_sizes: bool = True,
    inputs: Mapping[str, Any] | None = None,
    input_shapes: Mapping[str, ShapeLike] | None = None,
    hints: Mapping[str, str | Layer] | None = None,
    optimize: bool = True,
    atol: float | None = None,
    rtol: float | None = None,
    seed: int = 0,
    raise_on_failure: bool = False,
) -> Verification:
    """Runs a model on an installed runtime, and compares it with what it is meant to give.

    Args:
        model: The model as it was exported. Our reference computes what its layers mean.
        fixed: The model that the runtime runs, if not `model` itself.
        on: The runtime, by default ONNX Runtime. Any other runs in a process of its own. A version
            in the text must be the installed one.
        against: A `torch.nn.Module` or `ExportedProgram`, in place of the reference. It gets the
            model's inputs in their order.
        sizes: For the name of a dynamic dimension, or `INPUT:AXIS`, the sizes to try. Every
            combination is run.
        risky_sizes: Also run the sizes that the every-size analysis marks as risky.
        inputs: Arrays for inputs that should not be random.
        input_shapes: As for `check`; the sizes that `verify` chooses stay within them.
        hints: As for `check`.
        optimize: Whether the runtime's graph optimiser is on.
        atol: A cell agrees if it is within `atol + rtol * |expected|`. By default 1e-5, or for
            a model with 16-bit floats 1e-2, times the output's largest magnitude if below 1.
        rtol: By default 1e-4, or 1e-2 for a model with 16-bit floats.
        seed: For the random inputs.
        raise_on_failure: Raise `VerificationError` unless the result is `ok`.

    Raises:
        poolproof.Error: As for `check`, or the runtime is not installed. The reference needs
            ONNX Runtime as well.
    """
    source = load(model)
    runs_as = source if fixed is None else _beside(load(fixed), source)
    arrays = {name: as_array(given) for name, given in (inputs or {}).items()}
    shapes = {**(input_shapes or {}), **{name: np.shape(a) for name, a in arrays.items()}}
    defaults = _default_tolerance(source)
    scales = atol is None and defaults == _TOLERANCE_16_BITS
    atol, rtol = defaults[0] if atol is None else atol, defaults[1] if rtol is None else rtol
    if not (0 <= atol < np.inf and 0 <= rtol < np.inf) or seed < 0:
        raise Error("atol, rtol and seed must be finite, and 0 or more")
    with ExitStack() as stack:
        runtime = stack.enter_context(live_runtime(on, optimize=optimize))
        question = Question.of(runtime.target, optimize, shapes, hints)
        analysis = analyse(source, question, as_run=True)
        stack.enter_context(source.blamed())
        for site in analysis.sites if against is None else ():
            if site.intended and site.intended.frozen:
                raise Error(
                    f"the reference cannot tell what node '{site.report.name}' should give. "
                    f"{site.report.advice} Or verify against PyTorch."
                )
        given, chosen = choose_points(
            source,
            analysis.inputs,
            question.hints,
            question.targets_for(source)[0],
            sizes or {},
            risky=risky_sizes,
        )
        sides = _Sides(
            Reference(source, question.hints).run if against is None else TorchModel(against).run,
            _open(runs_as, runtime),
            runtime.target,
            [output.name for output in source.proto.graph.output],
            atol,
            rtol,
            scales,
        )
        # A wrong constant stops the reference too, which is then no reason to skip a size.
        is_broken = any(c.cause_id == "folded_constant" for c in analysis.report.contradictions)
        has_pad = any(
            site.neighbours.pad or site.neighbours.indirect_pads for site in analysis.sites
        )
        runs = []
        for i, point in enumerate(given + chosen):
            feeds = make_feeds(source, analysis.inputs, point, arrays, seed)
            run = sides.run(
                point, feeds, required=i < len(given) or (is_broken and against is None)
            )
            if has_pad and run.outputs and not run.failed:
                # A zero that is lost from a maximum shows only where all else is below it.
                negative = sides.run(point, below_zero(feeds, arrays), required=False)
                run = negative if negative.failed else run
            runs.append(run)
    result = Verification(
        runtime=str(runtime.target),
        optimize=optimize,
        against="reference" if against is None else "torch",
        atol=atol,
        rtol=rtol,
        runs=tuple(runs),
    )
    if raise_on_failure and not result.ok:
        raise VerificationError(result)
    return result
