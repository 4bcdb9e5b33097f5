"""The verdict on one node, and what would fix it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import cast

from poolproof import _core, rewrite
from poolproof._core import Target
from poolproof._error import Error
from poolproof._shapes import known_sizes
from poolproof._verdicts import Verdict, cause_of, verdict_of
from poolproof.onnx._check.indirect_pad_fusion import IndirectPad, indirect_pad_before
from poolproof.onnx._check.pad_fusion import ZeroPad, zero_pad_before
from poolproof.onnx._check.report import NodeReport
from poolproof.onnx._check.unpooling import with_index_source
from poolproof.onnx._io import metadata
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.intended import (
    TORCH,
    IntendedLayer,
    at_face_value,
    every_size,
    intended_layer,
    smallest_input,
)
from poolproof.onnx._shapes.layers import UncheckedError
from poolproof.onnx._shapes.scopes import Step


@dataclass(frozen=True)
class Site:
    """A pooling or convolution node, judged."""

    step: Step
    target: Target
    report: NodeReport
    intended: IntendedLayer | None = None
    pad: ZeroPad | None = None
    # A Pad that may be folded into it, and is not `pad`.
    indirect_pad: IndirectPad | None = None
    # Whether its attributes make no sense under any convention.
    is_malformed: bool = False
    # For a node that is right on the target, the other releases that get it wrong.
    wrong_on: tuple[Target, ...] = ()
    # Whether its finding is on one of those.
    portable: bool = False

    def rewritten(
        self, *, exact: bool = False, finite_inputs: bool = False, portable: bool = False
    ) -> rewrite.Rewrite:
        """Raises `Error` where the catalogue has nothing for it."""
        assert self.intended is not None
        # A later check holds these nodes against the specification, whatever the hint said.
        read_otherwise = self.intended.source == "hint" and (
            self.intended.layer.operation in ("lp_pool", "max_unpool")
        )
        return rewrite.rewrite(
            self.intended.layer,
            self.pad.step.inputs[0].range if self.pad else self.intended.input,
            self.target,
            exact=exact,
            dtype=self.intended.dtype,
            bias=bool(self.intended.layer.weight_shape) and any(self.step.node.input[2:3]),
            zero_pad=self.pad.amounts if self.pad else (),
            finite_inputs=finite_inputs,
            portable=portable or self.portable or read_otherwise,
            expected=self.intended.baseline,
        )


def described(found: rewrite.Rewrite) -> str:
    """How a rewrite works. The catalogue's plain node is news only in place of another node."""
    return found.description if found.needed else "One standard node has the same windows."


def barrier(target: Target) -> rewrite.Rewrite:
    """What goes in front of a pool to keep a Pad out of it."""
    return rewrite.Rewrite(_core.pad_barrier(target))


def _advice(found: rewrite.Rewrite) -> str:
    return f"`fix` rewrites it ({found.label}). {described(found)}"


def _varies(intended: IntendedLayer) -> bool:
    return any(not isinstance(size, int) for size in intended.input)


def _over_every_size(report: NodeReport, intended: IntendedLayer, target: Target) -> NodeReport:
    answer = every_size(intended.layer, intended.input, intended.baseline, target, intended.dtype)
    return replace(
        report,
        verdict=verdict_of(answer.representative),
        cause=cause_of(answer.representative, intended.baseline, target),
        cause_id=answer.representative.cause,
        evidence=answer.evidence,
        condition=answer.condition if _varies(intended) else None,
        smallest_counterexample=answer.smallest_counterexample,
    )


def _against_node(
    report: NodeReport, intended: IntendedLayer, face: IntendedLayer
) -> NodeReport | None:
    """Where the layer that is meant differs from what the node's attributes say, at any size."""
    found = _core.find_counterexample(
        intended.layer, intended.baseline, face.layer, face.baseline, intended.input, intended.dtype
    )
    if found is None:
        return None
    return replace(
        report,
        verdict=verdict_of(found),
        cause=found.explain("in PyTorch", "in the file"),
        cause_id="frozen_adaptive_pool" if intended.layer.is_adaptive else "other_layer",
        evidence="documented",
        condition="differs at this size, among others" if _varies(intended) else None,
        smallest_counterexample=found.expected.input_shape,
    )


def _frozen(report: NodeReport, step: Step, intended: IntendedLayer) -> NodeReport:
    if intended.frozen == "output_size":
        return replace(
            report,
            verdict="shape",
            cause="The exporter turned output_size into one output_padding, which is right only "
            "for inputs like the traced one.",
            cause_id="frozen_output_size",
            remedy="re_export",
            advice="Re-export the model with a fixed input size, or with the layer's largest "
            "output_padding and a slice to the wanted size after it.",
        )
    module = metadata.adaptive_module(step.node)
    return replace(
        report,
        shape=None,
        verdict="windows",
        cause=f"The exporter turned {module} into the kernel and stride of the traced size, which "
        "are wrong at other sizes.",
        cause_id="frozen_adaptive_pool",
        remedy="hint",
        advice=f"The file lacks the output size. Give it: --hint '{step.name}={module}(SIZE)'",
    )


def _verdict(report: NodeReport, step: Step, intended: IntendedLayer, target: Target) -> NodeReport:
    if intended.frozen:
        return _frozen(report, step, intended)
    if intended.source == "node" or (intended.node is None and target.dialect == "torch"):
        return _over_every_size(report, intended, target)
    if intended.node is None:
        return replace(
            report,
            verdict="refused",
            cause=f"It is an ATen fallback node, which {target} has no operator for.",
            cause_id="aten_fallback",
            evidence="measured" if _core.was_run(target) else "documented",
        )
    face = at_face_value(intended.node, intended.input, target.opset, intended.dtype)
    if "divisor_override" in intended.layer.attributes and face.baseline == TORCH:
        # If the node is just what an exporter makes of the layer, the rules know every size.
        shape = smallest_input(intended)
        if intended.layer.to_onnx(shape) == face.layer.to_torch(shape).to_onnx(shape):
            return _over_every_size(report, intended, target)
    return _against_node(report, intended, face) or _over_every_size(report, face, target)


def fails_at(site: Site, hints: Hints, shape: Sequence[int]) -> bool:
    """Whether the node by itself gives a finding on one input shape."""
    step = site.step
    step = replace(step, inputs=[step.inputs[0].with_shape([*shape]), *step.inputs[1:]])
    try:
        intended = intended_layer(step, hints)
        return not intended.frozen and _verdict(site.report, step, intended, site.target).is_finding
    except (Error, UncheckedError):
        return False


def _with_fusion(site: Site) -> NodeReport:
    if site.pad is None or site.intended is None or site.report.is_finding:
        return site.report
    assert site.intended.node is not None
    before, dtype = site.pad.step.inputs[0].range, site.intended.dtype
    fusion = rewrite.pad_fusion(
        site.intended.node,
        before,
        site.pad.amounts,
        site.target,
        dtype=dtype,
        expected=site.intended.baseline,
    )
    if not fusion.is_finding:
        return site.report
    ends = len(site.pad.amounts) // 2
    added = (0, 0, *map(sum, zip(site.pad.amounts[:ends], site.pad.amounts[ends:], strict=True)))
    return replace(
        site.report,
        verdict=cast(Verdict, fusion.verdict),
        cause=fusion.description,
        cause_id="pad_fusion",
        condition="differs at this size, among others" if _varies(site.intended) else None,
        smallest_counterexample=tuple(map(sum, zip(fusion.input, added, strict=True))),
    )


def _with_possible_fusion(site: Site) -> Site:
    intended = site.intended
    if site.pad or intended is None or intended.node is None or site.report.is_finding:
        return site
    indirect = indirect_pad_before(site.step)
    if indirect is None:
        return site
    fusion = _core.possible_pad_fusion(
        intended.node,
        intended.input,
        indirect.amounts or (),
        site.target,
        intended.dtype,
        intended.baseline,
    )
    if not fusion.is_finding:
        return site
    report = replace(
        site.report,
        verdict="unknown",
        cause=f"The optimiser's other passes may bring the Pad '{indirect.step.name}' next to it. "
        + fusion.description,
        cause_id="possible_pad_fusion",
        evidence="assumed",
        remedy="fix",
        advice=_advice(barrier(site.target)),
    )
    return replace(site, report=report, indirect_pad=indirect)


def _with_remedy(site: Site) -> NodeReport:
    if not site.report.is_finding or site.report.remedy:
        return site.report
    try:
        found = site.rewritten()
    except Error as error:
        reason = str(error).removeprefix("no rewrite: ")
        return replace(site.report, advice=f"There is no rewrite: {reason}.")
    return replace(site.report, remedy="fix", advice=_advice(found))


def _on_target(step: Step, hints: Hints, model_target: Target) -> Site:
    target = model_target.with_opset(step.scope.opsets[""])
    shapes = [
        known_sizes(values[0].range) if values and values[0].shape is not None else None
        for values in (step.inputs, step.outputs)
    ]
    unchecked = partial(
        NodeReport,
        name=step.name,
        op_type=step.node.op_type,
        input_shape=shapes[0],
        verdict="unknown",
        cause_id="unchecked",
    )
    try:
        intended = intended_layer(step, hints)
    except UncheckedError as error:
        cause = f"The node could not be checked. {error}"
        report = unchecked(cause=cause, remedy=error.remedy, advice=error.advice or None)
        malformed = isinstance(error.__cause__, Error) and error.__cause__.kind == "invalid"
        return Site(step, target, report, is_malformed=malformed)
    report = unchecked(
        cause="",
        layer=str(intended.layer),
        source=intended.source,
        yardstick=intended.baseline.framework,
        shape=shapes[1],
    )
    fuses = _core.fuses_pads(target) and not intended.layer.is_adaptive
    try:
        report = with_index_source(_verdict(report, step, intended, target), step)
        site = Site(step, target, report, intended, zero_pad_before(step) if fuses else None)
        site = replace(site, report=_with_fusion(site))
        site = _with_possible_fusion(site) if fuses else site
    except Error as error:
        return Site(step, target, unchecked(cause=f"The node could not be checked. {error}."))
    return site


_releases_to_judge = lru_cache(maxsize=4096)(_core.releases_to_judge)


def judge(step: Step, hints: Hints, target: Target, *, portable: bool = False) -> Site:
    """The verdict on a node for which `is_site` holds."""
    site = _on_target(step, hints, target)
    if site.intended is None:
        return site
    # A rewrite holds on every release.
    is_settled = metadata.mark_of(step.node) is not None and indirect_pad_before(step) is None
    if not (site.report.is_finding or is_settled):
        releases = _releases_to_judge(
            site.intended.node or site.intended.layer, site.target, portable
        )
        others = (_on_target(step, hints, release) for release in releases)
        failing = [other for other in others if other.intended and other.report.is_finding]
        if portable and failing:
            site = replace(failing[-1], target=site.target, portable=True)
        else:
            site = replace(site, wrong_on=tuple(other.target for other in failing))
    return replace(site, report=_with_remedy(site))
