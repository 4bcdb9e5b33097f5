"""Runs a runtime against our reference or against PyTorch."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from poolproof._core import Layer, Target
from poolproof._error import Error, RunError
from poolproof._shapes import ShapeLike
from poolproof.onnx._check.analysis import Analysis, Question, analyse
from poolproof.onnx._io.file import Model, ModelLike, load
from poolproof.onnx._io.tensors import check_tensors
from poolproof.onnx._shapes.input_sizes import Point
from poolproof.onnx._shapes.inputs import Inputs
from poolproof.onnx._verify.feeds import below_zero, choose_points, make_feeds, nearby
from poolproof.onnx._verify.live import LiveRuntime, Runner, live_runtime
from poolproof.onnx._verify.nodes import Nodes
from poolproof.onnx._verify.noise import has_16_bits, without_randomness
from poolproof.onnx._verify.outputs import Outputs
from poolproof.onnx._verify.parts import parts_of
from poolproof.onnx._verify.reference import Reference
from poolproof.onnx._verify.report import Run, Verification, VerificationError
from poolproof.onnx._verify.torch_model import TorchModel, as_array
from poolproof.onnx._verify.trial import Trial

# atol and rtol: for models whose inputs and outputs have 32 bits or more, and for the others.
_TOLERANCE = (1e-5, 1e-4)
_TOLERANCE_16_BITS = (1e-2, 1e-2)


def _outputs(model: Model, atol: float | None, rtol: float | None) -> Outputs:
    defaults = _TOLERANCE_16_BITS if has_16_bits(model) else _TOLERANCE
    return Outputs(
        [output.name for output in model.proto.graph.output],
        defaults[0] if atol is None else atol,
        defaults[1] if rtol is None else rtol,
        scales=atol is None and defaults == _TOLERANCE_16_BITS,
    )


def _beside(fixed: Model, source: Model) -> Model:
    """What `fix` returns in memory refers to the external data of its source."""
    if fixed.path is not None or source.path is None or not fixed.external_files:
        return fixed
    with fixed.blamed():
        check_tensors(fixed.proto, source.path)
        return Model(replace(fixed, path=source.path).with_weights(), None)


def _open(model: Model, analysis: Analysis, runtime: LiveRuntime) -> Runner | RunError:
    for site in analysis.sites:
        # A stride of 0, for one, kills the process in some releases.
        if site.is_malformed:
            return RunError(f"node '{site.report.name}' is not run. {site.report.cause}")
    try:
        return runtime.load(model)
    except RunError as error:
        return error


def _require_expected_values(analysis: Analysis) -> None:
    for site in analysis.sites:
        if site.intended and site.intended.frozen:
            raise Error(
                f"the reference cannot tell what node '{site.report.name}' should give. "
                f"{site.report.advice} Or verify against PyTorch."
            )


def _runs(
    run: Callable[[Point, bool], Run], inputs: Inputs, given: list[Point], chosen: list[Point]
) -> Iterator[Run | None]:
    """One for each point. A chosen one moves up to a size that the model takes, or is None if that
    has been run."""
    done: dict[tuple[int, ...], Run] = {}
    for point in given:
        done[tuple(point.values())] = run(point, True)
        yield done[tuple(point.values())]
    for point in chosen:
        for moved in nearby(inputs, point):
            is_new = (key := tuple(moved.values())) not in done
            result = done[key] = run(moved, False) if is_new else done[key]
            if result.verdict != "skipped":
                yield result if is_new else None
                break
        else:
            yield done[tuple(point.values())]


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
    progress: Callable[[int, int], None] | None = None,
) -> Verification:
    """Runs a model on an installed runtime, and compares it with what it is meant to give.

    Besides the outputs, each pooling and ConvTranspose node is compared by itself, on the input
    that it gets, and held to its rounding bound or to one quantisation step.

    Args:
        model: The model as it was exported. Our reference computes what its layers mean.
        fixed: The model that the runtime runs, if not `model` itself.
        on: The runtime, by default ONNX Runtime. Any other runs in a process of its own. A version
            in the text must be the installed one.
        against: A `torch.nn.Module` or `ExportedProgram`, in place of the reference. It gets the
            model's inputs in their order, and says what each node means, as for `check`.
        sizes: For the name of a dynamic dimension, or `INPUT:AXIS`, the sizes to try. Every
            combination is run.
        risky_sizes: Also run the sizes that the every-size analysis marks as risky.
        inputs: Arrays for inputs that should not be random.
        input_shapes: As for `check`; the sizes that `verify` chooses stay within them.
        hints: As for `check`.
        optimize: Whether the runtime's graph optimiser is on.
        atol: A cell agrees if it is within `atol + rtol * |expected|`. By default 1e-5, or for
            a model with 16-bit floats 1e-2, times the output's largest magnitude if below 1.
            With neither atol nor rtol, outputs may also differ as far as rounding moves them.
        rtol: By default 1e-4, or 1e-2 for a model with 16-bit floats.
        seed: For the random inputs.
        raise_on_failure: Raise `VerificationError` unless the result is `ok`.
        progress: Called with the number of sizes done and the total, after each size.

    Raises:
        poolproof.Error: As for `check`, or the runtime is not installed. The reference needs
            ONNX Runtime as well.
    """
    source = load(model)
    runs_as = source if fixed is None else _beside(load(fixed), source)
    path = str(runs_as.path) if runs_as.path else None
    arrays = {name: as_array(given) for name, given in (inputs or {}).items()}
    shapes = {**(input_shapes or {}), **{name: np.shape(a) for name, a in arrays.items()}}
    outputs = _outputs(source, atol, rtol)
    if not (0 <= outputs.atol < np.inf and 0 <= outputs.rtol < np.inf) or seed < 0:
        raise Error("atol, rtol and seed must be finite, and 0 or more")
    with ExitStack() as stack:
        runtime = stack.enter_context(live_runtime(on, optimize=optimize))
        question = Question.of(runtime.target, optimize, shapes, hints)
        torch = None if against is None else TorchModel(against).run
        # A function, or a module that cannot be traced, still gives the outputs.
        with suppress(Error):
            question = question.against(against, source)
        analysis = analyse(source, question, as_run=True)
        running = analysis
        if fixed is not None:
            running = analyse(runs_as, Question.of(runtime.target, None, None, None))
        stack.enter_context(source.blamed())
        if against is None:
            _require_expected_values(analysis)
        target = question.targets_for(source)[0]
        given, chosen = choose_points(
            source, analysis.inputs, question.hints, target, sizes or {}, risky=risky_sizes
        )
        branches = (each.sizes for each in question.hints.unmatched or () if risky_sizes)
        given += [{name: at[name] for name in analysis.inputs.dynamic} for at in branches if at]
        # PyTorch's random numbers cannot be replaced.
        runs_as, random_nodes = (runs_as, ()) if torch else without_randomness(runs_as)
        meant = runs_as if fixed is None else source if torch else without_randomness(source)[0]
        parts = parts_of(analysis.sites, running.steps)
        kept = (
            name
            for part in parts
            for step in part.steps
            for name in (*step.node.input, *step.node.output)
        )
        reference = Reference(meant, question.hints, analysis.steps, kept)
        tolerance = None if atol is None and rtol is None else (outputs.atol, outputs.rtol)
        trial = Trial(
            torch,
            _open(runs_as, running, runtime),
            Nodes(parts, reference, runtime, runs_as, tolerance),
            outputs,
            analysis.inputs.labels,
            running.report.findings,
        )
        # A wrong constant stops the reference too, which is then no reason to skip a size.
        is_broken = any(c.cause_id == "folded_constant" for c in analysis.report.contradictions)
        has_pad = any(
            site.neighbours.pad or site.neighbours.indirect_pads for site in analysis.sites
        )

        def run_at(point: Point, is_given: bool) -> Run:
            feeds = make_feeds(source, analysis.inputs, point, arrays, seed)
            run = trial.run(point, feeds, seed, required=is_given or (is_broken and not torch))
            if not has_pad or not run.outputs or run.failed:
                return run
            # A zero that is lost from a maximum shows only where all else is below it.
            negative = trial.run(point, below_zero(feeds, arrays), seed, required=False)
            return negative if negative.failed else run

        runs = []
        for done, run in enumerate(_runs(run_at, analysis.inputs, given, chosen), 1):
            runs += [run] if run else []
            if progress:
                progress(done, len(given) + len(chosen))
    result = Verification(
        runtime=str(runtime.target),
        optimize=optimize,
        against="reference" if against is None else "torch",
        atol=outputs.atol,
        rtol=outputs.rtol,
        runs=tuple(runs),
        model=path,
        random_nodes=random_nodes,
    )
    if raise_on_failure and not result.ok:
        raise VerificationError(result)
    return result
