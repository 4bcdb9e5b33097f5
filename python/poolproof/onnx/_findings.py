"""The verdict on one node, and what would mend it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, cast

from poolproof import _core, rewrite
from poolproof._core import Layer, Target
from poolproof._error import Error
from poolproof._shapes import known_sizes
from poolproof._verdicts import Verdict, cause_of, is_finding, verdict_of
from poolproof.onnx import _metadata
from poolproof.onnx._far_pads import FarPad, far_pad_before
from poolproof.onnx._hints import Hints
from poolproof.onnx._layers import UncheckedError, is_plain_conv
from poolproof.onnx._meaning import (
    TORCH,
    Meaning,
    at_face_value,
    every_size,
    meaning_of,
    smallest_input,
)
from poolproof.onnx._pads import ZeroPad, zero_pad_before
from poolproof.onnx._report import NodeReport
from poolproof.onnx._scopes import Step

# Two layers that agree at this many sizes in a row, and at the largest, have the same windows.
_SIZES_IN_A_ROW = 64

BARRIER = "A Concat of one input, which only copies, keeps the Pad from the pool."


@dataclass(frozen=True)
class Site:
    """A pooling or convolution node, judged."""

    step: Step
    target: Target
    report: NodeReport
    meaning: Meaning | None = None
    pad: ZeroPad | None = None
    # A Pad that may be folded into it, and is not `pad`.
    far_pad: FarPad | None = None
    # Whether its attributes make no sense under any convention.
    is_malformed: bool = False
    # For a node that is right on the target, the releases of ONNX Runtime that get it wrong.
    wrong_on: tuple[str, ...] = ()
    # Whether its finding is on one of those.
    portable: bool = False

    def rewritten(
        self, *, exact: bool = False, finite_inputs: bool = False, portable: bool = False
    ) -> rewrite.Rewrite:
        """Raises `Error` where the catalogue has nothing for it."""
        assert self.meaning is not None
        return rewrite.rewrite(
            self.meaning.layer,
            self.pad.step.inputs[0].range if self.pad else self.meaning.input,
            self.target,
            exact=exact,
            dtype=self.meaning.dtype,
            bias=self.meaning.layer.operation.startswith("conv") and any(self.step.node.input[2:3]),
            zero_pad=self.pad.amounts if self.pad else (),
            finite_inputs=finite_inputs,
            portable=portable or self.portable,
            expected=self.meaning.yardstick,
        )


def described(found: rewrite.Rewrite) -> str:
    """How a rewrite works. The catalogue's plain node is news only in place of another node."""
    return found.description if found.needed else "One standard node has the same windows."


def _varies(meaning: Meaning) -> bool:
    return any(not isinstance(size, int) for size in meaning.input)


def _over_every_size(report: NodeReport, meaning: Meaning, target: Target) -> NodeReport:
    answer = every_size(meaning.layer, meaning.input, meaning.yardstick, target, meaning.dtype)
    return replace(
        report,
        verdict=verdict_of(answer.representative),
        cause=cause_of(answer.representative, meaning.yardstick, target),
        cause_id=answer.representative.cause,
        evidence=answer.evidence,
        condition=answer.condition if _varies(meaning) else None,
        smallest_counterexample=answer.smallest_counterexample,
    )


def _trial_shapes(meaning: Meaning) -> Iterator[tuple[int, ...]]:
    """Shapes that grow together on every spatial axis, from the smallest up, then the largest."""
    least = smallest_input(meaning)
    kernel = meaning.node.attributes.get("kernel_shape", (1,)) if meaning.node else (1,)
    count = min(_SIZES_IN_A_ROW + 2 * max(kernel), 4096)
    leading = len(least) - meaning.layer.spatial_rank
    highs = [size if isinstance(size, int) else size[1] for size in meaning.input]
    for more in (*range(count if _varies(meaning) else 1), 2**16):
        yield tuple(
            size if axis < leading else min(size + more, highs[axis])
            for axis, size in enumerate(least)
        )


def _against_node(report: NodeReport, meaning: Meaning, face: Meaning) -> NodeReport | None:
    """Where the layer that is meant differs from what the node's attributes say."""
    for shape in _trial_shapes(meaning):
        try:
            expected = _core.plan(meaning.layer, shape, TORCH, meaning.dtype)
            stated = _core.plan(face.layer, shape, face.yardstick, meaning.dtype)
        except Error:
            continue
        if expected.output_shape != stated.output_shape:
            shapes = [_core.shape_text(plan.output_shape) for plan in (expected, stated)]
            verdict: Verdict = "shape"
            cause = "The output is {} in PyTorch and {} in the file.".format(*shapes)
        elif meaning.layer.spatial_rank != len(stated.input_shape) - 2 and _varies(meaning):
            # The node takes an unbatched input for a batch, which a larger size will show.
            continue
        else:
            comparison = _core.compare_plans(expected, stated)
            verdict, cause = verdict_of(comparison), comparison.explain("in PyTorch", "in the file")
        if is_finding(verdict):
            adaptive = meaning.layer.name.startswith("adaptive")
            return replace(
                report,
                verdict=verdict,
                cause=cause,
                cause_id="frozen_adaptive_pool" if adaptive else "other_layer",
                evidence="documented",
                condition="differs at this size, among others" if _varies(meaning) else None,
                smallest_counterexample=shape,
            )
    return None


def _frozen(report: NodeReport, step: Step, meaning: Meaning) -> NodeReport:
    if meaning.frozen == "output_size":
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
    module = _metadata.adaptive_module(step.node)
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


def _verdict(report: NodeReport, step: Step, meaning: Meaning, target: Target) -> NodeReport:
    if meaning.frozen:
        return _frozen(report, step, meaning)
    if meaning.source == "node" or (meaning.node is None and target.framework == "torch"):
        return _over_every_size(report, meaning, target)
    if meaning.node is None:
        return replace(
            report,
            verdict="refused",
            cause=f"It is an ATen fallback node, which {target} has no operator for.",
            cause_id="aten_fallback",
            evidence="measured" if target.framework == "onnxruntime" else "documented",
        )
    face = at_face_value(meaning.node, meaning.input, target.opset, meaning.dtype)
    if "divisor_override" in meaning.layer.attributes and face.yardstick == TORCH:
        # If the node is just what an exporter makes of the layer, the rules know every size.
        shape = smallest_input(meaning)
        if meaning.layer.to_onnx(shape) == face.layer.to_torch(shape).to_onnx(shape):
            return _over_every_size(report, meaning, target)
    return _against_node(report, meaning, face) or _over_every_size(report, face, target)


def fails_at(site: Site, hints: Hints, shape: Sequence[int]) -> bool:
    """Whether the node by itself gives a finding on one input shape."""
    step = site.step
    step = replace(step, inputs=[step.inputs[0].with_shape([*shape]), *step.inputs[1:]])
    try:
        meaning = meaning_of(step, hints)
        return not meaning.frozen and _verdict(site.report, step, meaning, site.target).is_finding
    except (Error, UncheckedError):
        return False


def _with_fusion(site: Site) -> NodeReport:
    if site.pad is None or site.meaning is None or site.report.is_finding:
        return site.report
    assert site.meaning.node is not None
    before, dtype = site.pad.step.inputs[0].range, site.meaning.dtype
    fusion = rewrite.pad_fusion(
        site.meaning.node,
        before,
        site.pad.amounts,
        site.target,
        dtype=dtype,
        expected=site.meaning.yardstick,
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
        condition="differs at this size, among others" if _varies(site.meaning) else None,
        smallest_counterexample=tuple(map(sum, zip(fusion.input, added, strict=True))),
    )


def _with_possible_fusion(site: Site) -> Site:
    meaning = site.meaning
    if site.pad or meaning is None or meaning.node is None or site.report.is_finding:
        return site
    far = far_pad_before(site.step)
    if far is None:
        return site
    rank = len(meaning.input) - 2
    amounts = far.amounts or (1,) * (2 * rank)
    # Any size of the spatial axes, since only the Pad's output is known in the pool's order.
    before = (*meaning.input[:2], *[None] * rank)
    options: dict[str, Any] = {"dtype": meaning.dtype, "expected": meaning.yardstick}
    fusion = rewrite.pad_fusion(meaning.node, before, amounts, site.target, **options)
    if not fusion.is_finding:
        return site
    report = replace(
        site.report,
        verdict="unknown",
        cause=f"The optimiser's other passes may bring the Pad '{far.step.name}' next to it. "
        + fusion.description,
        cause_id="possible_pad_fusion",
        evidence="assumed",
        remedy="fix",
        advice=f"`fix` mends it (bit-identical). {BARRIER}",
    )
    return replace(site, report=report, far_pad=far)


def _with_remedy(site: Site) -> NodeReport:
    if not site.report.is_finding or site.report.remedy:
        return site.report
    try:
        found = site.rewritten()
    except Error as error:
        reason = str(error).removeprefix("no rewrite: ")
        return replace(site.report, advice=f"There is no rewrite: {reason}.")
    return replace(
        site.report, remedy="fix", advice=f"`fix` mends it ({found.label}). {described(found)}"
    )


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
        meaning = meaning_of(step, hints)
    except UncheckedError as error:
        cause = f"The node could not be checked. {error}"
        report = unchecked(cause=cause, remedy=error.remedy, advice=error.advice or None)
        malformed = isinstance(error.__cause__, Error) and error.__cause__.kind == "invalid"
        return Site(step, target, report, is_malformed=malformed)
    report = unchecked(
        cause="",
        layer=str(meaning.layer),
        source=meaning.source,
        yardstick=meaning.yardstick.framework,
        shape=shapes[1],
    )
    fuses = target.framework == "onnxruntime" and not meaning.layer.name.startswith("adaptive")
    try:
        report = _verdict(report, step, meaning, target)
        site = Site(step, target, report, meaning, zero_pad_before(step) if fuses else None)
        site = replace(site, report=_with_fusion(site))
        site = _with_possible_fusion(site) if fuses else site
    except Error as error:
        return Site(step, target, unchecked(cause=f"The node could not be checked. {error}."))
    return site


@cache
def _releases(opset: int, optimize: bool) -> list[Target]:
    """The known releases of ONNX Runtime that load the opset."""
    plain = Layer("GlobalMaxPool()")
    return [
        target
        for target in _core.known_targets(opset, optimize)
        if target.framework == "onnxruntime"
        and not _core.compare(plain, (1, 1, 1), target).is_finding
    ]


def judge(step: Step, hints: Hints, target: Target, *, portable: bool = False) -> Site:
    """The verdict on a node for which `is_site` holds."""
    site = _on_target(step, hints, target)
    if site.meaning is None:
        return site
    # Every release agrees on a Conv with explicit pads, and a rewrite holds on all of them.
    is_settled = is_plain_conv(step.node) or (
        _metadata.mark_of(step.node) is not None and far_pad_before(step) is None
    )
    if not (site.report.is_finding or is_settled) and (
        portable or target.framework == "onnxruntime"
    ):
        others = (_on_target(step, hints, t) for t in _releases(site.target.opset, target.optimize))
        failing = [other for other in others if other.meaning and other.report.is_finding]
        if portable and failing:
            site = replace(failing[-1], target=site.target, portable=True)
        else:
            site = replace(site, wrong_on=tuple(str(other.target) for other in failing))
    return replace(site, report=_with_remedy(site))
