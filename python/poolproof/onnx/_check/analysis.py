"""Checks a model's pooling and convolution nodes against a target, without data."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Literal

from poolproof import _core
from poolproof._core import Layer, Target
from poolproof._error import Error
from poolproof._runtimes import onnxruntime_cpu
from poolproof._shapes import ShapeLike, TargetsLike, as_targets, listed
from poolproof.onnx._check.cells import cells_of
from poolproof.onnx._check.contradictions import Conflict, declared_shapes, folded_constants
from poolproof.onnx._check.findings import fails_at, judge
from poolproof.onnx._check.loading import load_failures
from poolproof.onnx._check.module_calls import other_findings, require_agreement
from poolproof.onnx._check.notes import notes
from poolproof.onnx._check.qdq_fusion import quantized_layers
from poolproof.onnx._check.report import NodeReport, Report
from poolproof.onnx._check.site import Site
from poolproof.onnx._check.unrolled import with_stand_ins
from poolproof.onnx._io.file import Model, ModelLike, load
from poolproof.onnx._io.metadata import mark_of
from poolproof.onnx._match.matching import match
from poolproof.onnx._shapes import input_sizes
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.inputs import Inputs
from poolproof.onnx._shapes.intended import is_site
from poolproof.onnx._shapes.layers import parse
from poolproof.onnx._shapes.propagation import changes_shape, true_outputs
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.walk import Walk


def _model_targets(on: TargetsLike, optimize: bool | None, producer: str | None) -> list[Target]:
    """For a model, `all` is the newest release of each runtime that reads one."""
    targets: list[Target] = []
    for each in listed(on):
        named = as_targets(each, optimize=optimize, producer=producer)
        if len(named) > 1:
            newest = {t.framework: t for t in named if _core.is_runtime(t) and t.dialect == "onnx"}
            named = [*newest.values()]
        targets += named
    if not targets:
        raise Error("on names no target", attribute="on")
    return [*dict.fromkeys(targets)]


@dataclass(frozen=True)
class Question:
    """What a model is checked against."""

    targets: tuple[Target, ...]
    target_source: Literal["given", "installed", "newest"]
    input_shapes: Mapping[str, ShapeLike]
    hints: Hints
    portable: bool
    # Called with the number of nodes that are judged, and the total.
    progress: Callable[[int, int], None] | None = None

    @staticmethod
    def of(
        on: TargetsLike | None,
        optimize: bool | None,
        input_shapes: Mapping[str, ShapeLike] | None,
        hints: Mapping[str, str | Layer] | None,
        portable: bool = False,
        producer: str | None = None,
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
        targets = _model_targets(on, optimize, producer)
        return Question(tuple(targets), source, input_shapes or {}, Hints(hints), portable)

    def against(self, module: Any, model: Model) -> "Question":
        """With what a PyTorch module or exported program, if one is given, says of each node."""
        if module is None:
            return self
        with model.blamed():
            inputs = Inputs.of(model.proto.graph, self.input_shapes)
            steps = with_stand_ins(Walk(model, inputs, partial(true_outputs, Hints())).steps)
            hints = self.hints.with_module(*match(module, model, inputs, steps))
            for step in filter(is_site, steps) if hints else ():
                require_agreement(step, hints)
        return replace(self, hints=hints)

    def targets_for(self, model: Model) -> list[Target]:
        """The targets as they meet this model."""
        producer = "pytorch" if model.proto.producer_name == "pytorch" else ""
        return [
            target.with_opset(model.opset).with_producer(
                producer if target.producer is None else target.producer
            )
            for target in self.targets
        ]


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
        hint = hints.given(names[-1])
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


def _as_declared(target: Target, inputs: Inputs) -> Target:
    """A size that only `input_shapes` fixes is still open in the file that the runtime reads."""
    for axes in inputs.axes.values():
        for axis, name in enumerate(axes or ()):
            if isinstance(name, str) and name not in inputs.dynamic:
                target = (
                    _core.with_dynamic_axis(target, 0) if axis else _core.with_dynamic_batch(target)
                )
    return target


def _entries(site: Site) -> list[Site]:
    """One for each different finding, which names its targets. A clean node has one."""
    if not site.others:
        return [site]
    everywhere = [site, *site.others]
    groups: dict[object, list[Site]] = {}
    for each in everywhere:
        report = each.report
        if report.is_finding:
            key = report.cause.replace(str(each.target), ""), report.condition, report.evidence
            groups.setdefault(key, []).append(each)
    # Of clean verdicts, `rounding` holds for all if it does for one.
    clean = sorted(everywhere, key=lambda each: each.report.verdict == "identical")
    return [
        replace(
            group[0],
            report=replace(group[0].report, targets=tuple(str(each.target) for each in group)),
        )
        for group in groups.values() or [clean]
    ]


def _node_reports(
    inputs: Inputs, steps: list[Step], sites: list[Site], hints: Hints
) -> Iterator[NodeReport]:
    """Traces each finding on a dynamic axis back to the model's inputs."""
    viable = None
    for site in chain.from_iterable(map(_entries, sites)):
        sizes = None
        if site.report.is_finding and site.report.condition:
            viable = viable or input_sizes.viable(inputs, steps)
            sizes = input_sizes.first_point(
                viable, site.step.inputs[0], partial(fails_at, site, hints)
            )
        yield replace(site.report, failing_sizes=sizes, cells=cells_of(site))
    yield from other_findings(steps, hints)


def analyse(model: Model, question: Question, *, as_run: bool = False) -> Analysis:
    """`as_run` is that of `Inputs.of`."""
    with model.blamed():
        inputs = Inputs.of(model.proto.graph, question.input_shapes, as_run=as_run)
        targets = [_as_declared(target, inputs) for target in question.targets_for(model)]
        steps = with_stand_ins(Walk(model, inputs, partial(true_outputs, question.hints)).steps)
        if question.hints:
            check_hints(steps, question.hints)
        quantized = quantized_layers(steps)
        sites, layers = [], [*filter(is_site, steps)]
        for step in layers:
            around = quantized.get(step)
            sites.append(judge(step, around, question.hints, targets, portable=question.portable))
            if question.progress:
                question.progress(len(sites), len(layers))
        reshaped = {
            site.step.place
            for site in sites
            if site.intended and changes_shape(site.intended, site.target.opset)
        }
        conflicts = list(load_failures(model, targets, sites, portable=question.portable))
        conflicts += declared_shapes(steps, reshaped)
        if any(value.doubts for step in steps for value in step.outputs):
            found = (folded_constants(model, question.hints, target) for target in targets)
            conflicts += {
                (c.report.cause_id, c.report.name): c for each in found for c in each
            }.values()
    conflicts = [_with_remedy(conflict, sites) for conflict in conflicts]
    report = Report(
        target=", ".join(map(str, targets)),
        target_source=question.target_source,
        opset=model.opset,
        optimize=targets[0].optimize,
        nodes=tuple(_node_reports(inputs, steps, sites, question.hints)),
        contradictions=tuple(conflict.report for conflict in conflicts),
        notes=tuple(notes(model, steps, sites, question.hints)),
        scopes={str(target): target.scope for target in targets if target.scope},
        model=str(model.path) if model.path else None,
        dimensions=inputs.labels,
    )
    return Analysis(report, inputs, steps, sites, conflicts)


def check(
    model: ModelLike,
    *,
    on: TargetsLike | None = None,
    optimize: bool | None = None,
    portable: bool = False,
    input_shapes: Mapping[str, ShapeLike] | None = None,
    hints: Mapping[str, str | Layer] | None = None,
    producer: str | None = None,
    against: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Gives each pooling, unpooling and convolution node its verdict on a target, at every size.

    Args:
        model: A path or a `ModelProto`. External weights are read only for `against`.
        on: A target, several, or `"all"` for the newest release of each runtime. By default it
            is the installed ONNX Runtime. The opset is the model's.
        optimize: Whether the runtime's graph optimiser is on, if not as in the target.
        portable: A node is also a finding if any known ONNX Runtime gets it wrong.
        input_shapes: Shapes or ranges for inputs whose sizes or rank the file leaves open.
        hints: For a node's name, the PyTorch layer that it was exported from.
        producer: The `producer_name` that a runtime will see, if not the file's.
        against: The `torch.nn.Module` or `ExportedProgram` that it was exported from, which knows
            what the file has lost. It takes the model's inputs in their order. Without it, each
            node is taken at face value.
        progress: Called with the number of nodes done and the total, after each node.

    Raises:
        poolproof.Error: The file is not a whole ONNX model, an argument does not fit it, or
            torch.export cannot trace the module.
    """
    question = Question.of(on, optimize, input_shapes, hints, portable, producer)
    loaded = load(model)
    return analyse(loaded, replace(question.against(against, loaded), progress=progress)).report
