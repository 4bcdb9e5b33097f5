"""Checks a model's pooling and convolution nodes against a target, without data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from poolproof import _core
from poolproof._core import Layer, Target
from poolproof._error import Error
from poolproof._runtimes import onnxruntime_cpu
from poolproof._shapes import ShapeLike, as_target
from poolproof.onnx._check.contradictions import Conflict, declared_shapes, folded_constants
from poolproof.onnx._check.findings import fails_at, judge
from poolproof.onnx._check.loading import load_failures
from poolproof.onnx._check.notes import notes
from poolproof.onnx._check.qdq_fusion import quantized_layers
from poolproof.onnx._check.report import NodeReport, Report
from poolproof.onnx._check.site import Site
from poolproof.onnx._io.file import Model, ModelLike, load
from poolproof.onnx._io.metadata import mark_of
from poolproof.onnx._shapes import input_sizes
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.inputs import Inputs
from poolproof.onnx._shapes.intended import is_site
from poolproof.onnx._shapes.layers import parse
from poolproof.onnx._shapes.propagation import changes_shape, true_outputs
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.walk import Walk


@dataclass(frozen=True)
class Question:
    """What a model is checked against."""

    target: Target
    target_source: Literal["given", "installed", "newest"]
    input_shapes: Mapping[str, ShapeLike]
    hints: Hints
    portable: bool

    @staticmethod
    def of(
        on: str | Target | None,
        optimize: bool | None,
        input_shapes: Mapping[str, ShapeLike] | None,
        hints: Mapping[str, str | Layer] | None,
        portable: bool = False,
    ) -> "Question":
        for name, given in (("input_shapes", input_shapes), ("hints", hints)):
            if not isinstance(given, Mapping | None):
                raise TypeError(f"{name} must be a mapping, not {type(given).__name__}")
        source: Literal["given", "installed", "newest"] = "given"
        if on is None:
            try:
                on, source = onnxruntime_cpu.target(), "installed"
            except Error:
                on, source = _core.default_runtime(), "newest"
        return Question(
            as_target(on, optimize=optimize), source, input_shapes or {}, Hints(hints), portable
        )


@dataclass(frozen=True)
class Analysis:
    """A report, with the places in the model that it speaks of."""

    report: Report
    inputs: Inputs
    steps: list[Step]
    sites: list[Site]
    conflicts: list[Conflict]


def check_hints(steps: list[Step], hints: Hints) -> None:
    """Every hint must name a node, or one that `fix` has already replaced by that very layer."""
    names = [step.name for step in steps if is_site(step)]
    for step in steps:
        mark = mark_of(step.node)
        if mark is None:
            continue
        names.append(step.scope.prefix + mark.replaces)
        hint = hints.find(names[-1])
        if hint is not None and not hint.agrees_with(parse(mark.layer)):
            raise Error(
                f"the hint for '{names[-1]}' comes too late: `fix` has replaced that node, as "
                f"{mark.layer}. Give the hint with the original file",
                attribute="hints",
            )
    hints.require_used(names)


def _with_remedy(conflict: Conflict, sites: list[Site]) -> Conflict:
    """`fix` cannot make the file agree with a layer that it cannot fix."""
    stuck = [
        site.report.name
        for site in sites
        if site.step.place in conflict.causes
        and site.report.is_finding
        and site.report.remedy != "fix"
    ]
    if not stuck or conflict.report.remedy != "fix":
        return conflict
    report = replace(conflict.report, remedy=None, advice=f"Node '{stuck[0]}' must be fixed first.")
    return replace(conflict, report=report)


def _node_reports(
    inputs: Inputs, steps: list[Step], sites: list[Site], hints: Hints
) -> Iterator[NodeReport]:
    """Traces each finding on a dynamic axis back to the model's inputs."""
    viable = None
    for site in sites:
        sizes = None
        if site.report.is_finding and site.report.condition:
            viable = viable or input_sizes.viable(inputs, steps)
            sizes = input_sizes.first_point(
                viable, site.step.inputs[0], partial(fails_at, site, hints)
            )
        yield replace(site.report, failing_sizes=sizes)


def analyse(model: Model, question: Question, *, as_run: bool = False) -> Analysis:
    """`as_run` is that of `Inputs.of`."""
    target = question.target.with_opset(model.opset)
    with model.blamed():
        inputs = Inputs.of(model.proto.graph, question.input_shapes, as_run=as_run)
        steps = Walk(model, inputs, partial(true_outputs, question.hints)).steps
        if question.hints:
            check_hints(steps, question.hints)
        quantized = quantized_layers(steps)
        sites = [
            judge(step, quantized.get(step), question.hints, target, portable=question.portable)
            for step in steps
            if is_site(step)
        ]
        reshaped = {
            site.step.place
            for site in sites
            if site.intended and changes_shape(site.intended, site.target.opset)
        }
        conflicts = list(load_failures(model, target, sites, portable=question.portable))
        conflicts += declared_shapes(steps, reshaped)
        if any(value.doubts for step in steps for value in step.outputs):
            conflicts += folded_constants(model, question.hints, target)
    conflicts = [_with_remedy(conflict, sites) for conflict in conflicts]
    report = Report(
        target=str(target),
        target_source=question.target_source,
        opset=target.opset,
        optimize=target.optimize,
        nodes=tuple(_node_reports(inputs, steps, sites, question.hints)),
        contradictions=tuple(conflict.report for conflict in conflicts),
        notes=tuple(notes(model, steps, sites)),
    )
    return Analysis(report, inputs, steps, sites, conflicts)


def check(
    model: ModelLike,
    *,
    on: str | Target | None = None,
    optimize: bool | None = None,
    portable: bool = False,
    input_shapes: Mapping[str, ShapeLike] | None = None,
    hints: Mapping[str, str | Layer] | None = None,
) -> Report:
    """Gives each pooling, unpooling and convolution node its verdict on a target, at every size.

    Args:
        model: A path or a `ModelProto`. External weights are not read.
        on: The target, by default the installed ONNX Runtime. The opset is the model's.
        optimize: Whether the runtime's graph optimiser is on, if not as in the target.
        portable: A node is also a finding if any known ONNX Runtime gets it wrong.
        input_shapes: Shapes or ranges for inputs whose sizes or rank the file leaves open.
        hints: For a node's name, the PyTorch layer that it was exported from.

    Raises:
        poolproof.Error: The file is not a whole ONNX model, or an argument does not fit it.
    """
    question = Question.of(on, optimize, input_shapes, hints, portable)
    return analyse(load(model), question).report
