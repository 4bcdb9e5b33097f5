"""The verdict on one node, and its remedy."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

from poolproof import _core
from poolproof._core import Target
from poolproof._error import Error
from poolproof._shapes import known_sizes
from poolproof._verdicts import verdict_of
from poolproof.onnx._check.fusions import with_fusions
from poolproof.onnx._check.indirect_pad_fusion import indirect_pads_before
from poolproof.onnx._check.loading import ANY_POOL
from poolproof.onnx._check.module_calls import not_matched
from poolproof.onnx._check.operands import bias_of, check_operands, refused_types
from poolproof.onnx._check.pad_fusion import zero_pad_before
from poolproof.onnx._check.qdq_fusion import QDQ, Dequantized
from poolproof.onnx._check.report import NodeReport
from poolproof.onnx._check.site import Neighbours, Site, described, over_every_size
from poolproof.onnx._check.unpooling import with_index_source
from poolproof.onnx._io import metadata
from poolproof.onnx._io.graph import attribute, is_op
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.intended import (
    TORCH,
    IntendedLayer,
    at_face_value,
    intended_layer,
    smallest_input,
)
from poolproof.onnx._shapes.layers import CONVOLUTIONS, UncheckedError, is_layer, layer_name
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.variants import BLOCKED, variant_of, with_channels_first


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
        condition="differs at this size, among others" if intended.varies else None,
        smallest_counterexample=found.expected.input_shape,
    )


def _frozen(report: NodeReport, step: Step, intended: IntendedLayer) -> NodeReport:
    if intended.frozen == "output_size":
        report = replace(
            report,
            verdict="shape",
            cause="The exporter turned output_size into one output_padding, which is right only "
            "for inputs like the traced one.",
            cause_id="frozen_output_size",
        )
        if intended.output_size:
            return report
        return replace(
            report,
            remedy="re_export",
            advice="Give `fix` the module, with --against. Or re-export the model with a fixed "
            "input size, or with the layer's largest output_padding and a slice after it.",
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
        advice="The file lacks the output size. Give the module with --against, or the size: "
        f"--hint '{step.name}={module}(SIZE)'",
    )


def _verdict(report: NodeReport, step: Step, intended: IntendedLayer, target: Target) -> NodeReport:
    if intended.frozen:
        return _frozen(report, step, intended)
    if step.stands_for:
        return replace(
            report,
            verdict="windows",
            cause="The exporter unrolled it into as many additions as a window has cells at the "
            "traced size, which are wrong at other sizes.",
            cause_id="frozen_adaptive_pool",
            evidence="measured",
        )
    if intended.source == "node" or (intended.node is None and target.dialect == "torch"):
        return over_every_size(report, intended, target)
    if intended.node is None and _core.is_float32_only(target):
        cause = f"It is an ATen fallback node, and the rules for {target} cover only standard ones."
        return replace(
            report, verdict="unknown", cause=cause, cause_id="aten_fallback", evidence="assumed"
        )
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
            return over_every_size(report, intended, target)
    return _against_node(report, intended, face) or over_every_size(report, face, target)


def _on_either_kernel(
    report: NodeReport, step: Step, intended: IntendedLayer, target: Target
) -> NodeReport:
    """The optimiser picks its own kernel for a pool only where it can infer the channels."""
    report = _verdict(report, step, intended, target)
    is_plain_pool = is_layer(step.node) and not intended.layer.weight_shape
    if report.is_finding or not (target.optimize and is_plain_pool):
        return report
    plain = _verdict(report, step, intended, target.with_optimize(False))
    return plain if plain.is_finding else report


def fails_at(site: Site, hints: Hints, shape: Sequence[int]) -> bool:
    """Whether the node by itself gives a finding on one input shape."""
    step = site.step
    step = replace(step, inputs=[step.inputs[0].with_shape([*shape]), *step.inputs[1:]])
    try:
        intended = intended_layer(step, hints)
        return (
            not intended.frozen
            and _on_either_kernel(site.report, step, intended, site.target).is_finding
        )
    except (Error, UncheckedError):
        return False


def _with_remedy(site: Site) -> NodeReport:
    if not site.report.is_finding or site.report.remedy:
        return site.report
    variant = variant_of(site.step.node)
    if variant and variant.optimised:
        advice = (
            "An optimiser wrote this node. Fix the model from before that, and optimise it again."
        )
        return replace(site.report, remedy="re_export", advice=advice)
    try:
        found = site.least_rewrite()
    except Error as error:
        reason = str(error).removeprefix("no rewrite: ")
        advice = f"There is no rewrite: {reason}."
        if site.report.cause_id == "no_rule":
            advice += f" Run the model with `poolproof-onnx verify --on {site.target.framework}`."
        elif site.intended and site.intended.varies:
            advice += " With a narrower --input-shape, there may be one, or no need for one."
        return replace(site.report, advice=advice)
    advice = f"`fix` rewrites it ({found.label}). {described(site, found)}"
    return replace(site.report, remedy="fix", advice=advice)


def target_of(step: Step, model_target: Target) -> Target:
    """The model's target, as it runs one node."""
    target = model_target.with_opset(step.scope.opsets[""])
    if is_op(step.node, "AveragePool"):
        omitted = attribute(step.node, "count_include_pad") is None
        target = _core.with_default_omitted(target, omitted)
    if layer_name(step.node) in CONVOLUTIONS:
        target = _core.with_bias(target, bias_of(step) is not None)
    if variant_of(step.node) is None:
        return target
    # These nodes are what the optimiser leads to, whether or not it is on.
    return _core.with_blocked_channels(target.with_optimize(True), step.node.domain == BLOCKED)


def _on_target(step: Step, neighbours: Neighbours, hints: Hints, model_target: Target) -> Site:
    target = target_of(step, model_target)
    shapes = [
        known_sizes(values[0].range) if values and values[0].shape is not None else None
        for values in (step.inputs, [with_channels_first(step.node, v) for v in step.outputs[:1]])
    ]
    match = hints.matches.get(step.name)
    is_hinted = hints.given(step.name) is not None
    unchecked = partial(
        NodeReport,
        module=match.module if match else metadata.module_path(step.node),
        name=step.name,
        op_type=step.node.op_type,
        input_shape=shapes[0],
        verdict="unknown",
        cause_id="unchecked",
    )
    try:
        if match and match.doubt and not is_hinted:
            raise not_matched(match)
        intended = intended_layer(step, hints)
        check_operands(step, intended, target)
        types = refused_types(step, target)
    except UncheckedError as error:
        cause = f"The node could not be checked. {error}"
        report = unchecked(cause=cause, remedy=error.remedy, advice=error.advice or None)
        malformed = isinstance(error.__cause__, Error) and error.__cause__.kind == "invalid"
        return Site(step, target, report, is_malformed=malformed)
    report = unchecked(
        cause="",
        layer=str(intended.layer),
        source="module" if match and not match.doubt else intended.source,
        yardstick=intended.baseline.framework,
        shape=shapes[1],
    )
    if types:
        report = replace(
            report,
            verdict="refused",
            cause=f"{target} has no {step.node.op_type} for {types}.",
            cause_id="dtype_unsupported",
            evidence="measured",
            remedy="re_export",
            advice="Quantise the model again, with uint8 for both.",
        )
        return Site(step, target, report, intended)
    try:
        report = with_index_source(_on_either_kernel(report, step, intended, target), step)
        return with_fusions(Site(step, target, report, intended, neighbours))
    except Error as error:
        return Site(step, target, unchecked(cause=f"The node could not be checked. {error}."))


_releases_to_judge = lru_cache(maxsize=4096)(_core.releases_to_judge)


def _on_releases(
    step: Step, neighbours: Neighbours, hints: Hints, target: Target, *, portable: bool
) -> Site:
    """On the target, and if it is right there, on the other releases that count."""
    site = _on_target(step, neighbours, hints, target)
    if site.intended is None:
        return site
    # A rewrite holds on every release.
    is_settled = metadata.mark_of(step.node) is not None and neighbours == Neighbours()
    if not (site.report.is_finding or is_settled):
        releases = _releases_to_judge(
            ANY_POOL if variant_of(step.node) else site.intended.node or site.intended.layer,
            target.with_opset(site.target.opset),
            portable,
        )
        others = {release: _on_target(step, neighbours, hints, release) for release in releases}
        failing = {
            r: other for r, other in others.items() if other.intended and other.report.is_finding
        }
        if portable and failing:
            site = replace([*failing.values()][-1], target=site.target, portable=True)
        else:
            site = replace(site, wrong_on=tuple(failing))
    return site


def _urgency(site: Site) -> tuple[bool, bool, bool]:
    """A fault that needs a rewrite comes before one that needs a barrier, or has no remedy."""
    return (
        site.report.is_finding,
        site.intended is not None and not site.report.remedy,
        not site.needs_barrier,
    )


def judge(
    step: Step,
    quantized: QDQ | Dequantized | None,
    hints: Hints,
    targets: Sequence[Target],
    *,
    portable: bool = False,
) -> Site:
    """The verdict on a node for which `is_site` holds, on the target that is worst off."""
    neighbours = Neighbours(
        zero_pad_before(step),
        tuple(indirect_pads_before(step)),
        quantized if isinstance(quantized, QDQ) else None,
        quantized if isinstance(quantized, Dequantized) else None,
    )
    sites = [_on_releases(step, neighbours, hints, target, portable=portable) for target in targets]
    worst = max(sites, key=_urgency)
    site = replace(worst, others=tuple(other for other in sites if other is not worst))
    if site.intended is None:
        return site
    report = _with_remedy(site)
    # One rewrite serves every target, or none does.
    others = tuple(
        replace(other, report=replace(other.report, remedy=report.remedy, advice=report.advice))
        if other.report.is_finding and other.intended and not other.report.remedy
        else other
        for other in site.others
    )
    return replace(site, report=report, others=others)
