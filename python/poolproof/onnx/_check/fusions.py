"""What the optimiser makes of a node that is right by itself, by fusing it with its neighbours."""

from dataclasses import replace
from functools import partial
from typing import cast

from poolproof import _core
from poolproof._verdicts import Verdict
from poolproof.onnx._check.indirect_pad_fusion import rankless_pad_behind_cast
from poolproof.onnx._check.qdq_fusion import keeps_meaning, reads_dequantized
from poolproof.onnx._check.site import Site, over_every_size
from poolproof.onnx._check.upstream import is_constant, passed_on, upstream
from poolproof.onnx._io.graph import output_names
from poolproof.onnx._shapes.intended import smallest_input
from poolproof.onnx._shapes.variants import variant_of


def _with_pad(site: Site) -> Site:
    pad, intended = site.neighbours.pad, site.intended
    assert intended is not None and intended.node is not None and pad is not None
    before = pad.step.inputs[0]
    fusion = _core.pad_fusion(
        intended.node,
        before.range,
        pad.amounts,
        site.target,
        intended.dtype,
        intended.baseline,
        site.zeros_lose,
    )
    if not fusion.is_finding:
        return site
    ends = len(pad.amounts) // 2
    added = (0, 0, *map(sum, zip(pad.amounts[:ends], pad.amounts[ends:], strict=True)))
    report = replace(
        site.report,
        verdict=cast(Verdict, fusion.verdict),
        cause=fusion.description,
        cause_id="pad_fusion",
        condition="differs at this size, among others" if intended.varies else None,
        smallest_counterexample=tuple(map(sum, zip(fusion.input, added, strict=True))),
    )
    return replace(site, report=report, fused=fusion.node)


def _to_keep_apart(site: Site, cause_id: str, cause: str) -> Site:
    report = replace(
        site.report, verdict="unknown", cause=cause, cause_id=cause_id, evidence="assumed"
    )
    return replace(site, report=report, needs_barrier=True)


def _with_possible_pad(site: Site) -> Site:
    intended = site.intended
    assert intended is not None and intended.node is not None
    for pad in site.neighbours.indirect_pads:
        fusion = _core.possible_pad_fusion(
            intended.node,
            intended.input,
            pad.amounts or (),
            site.target,
            intended.dtype,
            intended.baseline,
            site.zeros_lose,
        )
        if fusion.is_finding:
            cause = f"The optimiser's other passes may bring the Pad '{pad.step.name}' next to it. "
            return _to_keep_apart(site, "possible_pad_fusion", cause + fusion.description)
    return site


def _with_cast_pad(site: Site) -> Site:
    pad = rankless_pad_behind_cast(site.step)
    if pad is None:
        return site
    cause = (
        f"The optimiser may fold the Pad '{pad.name}' into it through a Cast. It crashes at that "
        "where it has inferred no rank for the Pad's input."
    )
    return _to_keep_apart(site, "possible_pad_fusion", cause)


def _with_scales(site: Site) -> Site:
    qdq, intended = site.neighbours.qdq, site.intended
    assert intended is not None and intended.node is not None and qdq is not None
    nodes = f"it with '{qdq.dequantize.name}' and '{qdq.quantize.name}' into a quantised kernel"
    is_conv = intended.layer.operation == "conv"
    if not qdq.is_modelled or (is_conv and not keeps_meaning(site.step, qdq)):
        cause = (
            f"The optimiser may fuse {nodes}, which can refuse or misread "
            "these types, scales or zero points."
        )
        return _to_keep_apart(site, "possible_qdq_fusion", cause)
    if is_conv:
        return site
    fused = replace(intended, layer=qdq.layer(intended.node), dtype=qdq.dtype)
    report = over_every_size(site.report, fused, site.target)
    if not report.is_finding:
        return replace(site, report=report)
    if site.quantized is None:
        return _to_keep_apart(
            site, "possible_qdq_fusion", f"The optimiser may fuse {nodes}. {report.cause}"
        )
    return replace(
        site, report=replace(report, cause=f"The optimiser fuses {nodes}. {report.cause}")
    )


def _with_added_scales(site: Site) -> Site:
    found = site.neighbours.dequantized
    if found and found.dtype is None and _core.fuses_quantized_pools(site.target):
        report = replace(
            site.report,
            verdict="unknown",
            cause="The optimiser may run it on the quantised type beside it, which MaxPool "
            "does not take, and the model then does not load.",
            cause_id="possible_qdq_fusion",
            evidence="assumed",
            remedy="re_export",
            advice="Quantise the tensors beside it to 8-bit or 16-bit integers.",
        )
        return replace(site, report=report)
    if (
        found is None
        or found.dtype is None
        or _core.loads_dequantized_maximum(site.target, found.dtype, found.read_by_subgraph)
    ):
        return site
    cause = (
        f"It reads dequantised {found.dtype}, and no QuantizeLinear follows it. The optimiser can "
        "fail when it adds one, and the model then does not load."
    )
    return _to_keep_apart(site, "possible_qdq_fusion", cause)


def _with_neighbours(site: Site) -> Site:
    step, intended = site.step, site.intended
    assert intended is not None and intended.node is not None
    fault = partial(_core.fusion_fault, intended.node, smallest_input(intended), site.target)
    outputs = output_names(step.scope.body)
    followers = list(step.scope.readers.get(step.node.output[0], ()))
    while followers:
        reader = followers.pop(0)
        if cause := fault(reader.op_type, False, any(name in outputs for name in reader.output)):
            advice = f"Fold the {reader.op_type} away before the export, or put a node in between."
            report = replace(
                site.report,
                verdict="unknown",
                cause=cause,
                cause_id="possible_fusion",
                remedy="re_export",
                advice=advice,
            )
            return replace(site, report=report)
        # A node that is folded in makes its own readers the next neighbours.
        if fault(reader.op_type, False, True):
            followers += step.scope.readers.get(reader.output[0], ())
    for source, _ in upstream(step, passed_on, unshared=False):
        if cause := fault(source.node.op_type, True, False):
            return _to_keep_apart(site, "possible_fusion", cause)
    return site


def _beyond_the_rules(site: Site, what: str, covered: str) -> Site:
    report = replace(
        site.report,
        verdict="unknown",
        cause=f"{what}, and the rules for {site.target} cover only {covered}.",
        cause_id="no_rule",
        evidence="assumed",
    )
    return replace(site, report=report, has_no_rewrite=True)


def with_fusions(site: Site) -> Site:
    """The first finding that a fusion gives, unless the node has one already."""
    if site.intended is None or site.intended.node is None:
        return site
    if _core.is_float32_only(site.target) and (
        site.neighbours.qdq or reads_dequantized(site.step) or variant_of(site.step.node)
    ):
        what = "It is quantised, or no standard node"
        return _beyond_the_rules(site, what, "standard nodes on float32")
    weights = filter(None, site.step.node.input[1:]) if site.intended.layer.weight_shape else ()
    is_fed = (not is_constant(site.step.scope, name) for name in weights)
    if _core.is_float32_only(site.target) and any(is_fed):
        return _beyond_the_rules(site, "Its weight or bias is fed at run time", "constant ones")
    fuses_pads = _core.fuses_pads(site.target) and not site.intended.layer.is_adaptive
    qdq, is_fused = (
        site.neighbours.qdq,
        site.target.optimize and _core.fuses_quantized_pools(site.target),
    )
    if (
        site.report.is_finding
        and qdq
        and is_fused
        and site.quantized
        and qdq.is_sure_to_fuse(site.step)
    ):
        # The float kernel's fault does not matter where that kernel never runs.
        fused = _with_scales(site)
        site = site if fused.report.is_finding else fused
    for applies, judged in (
        (_core.fuses_pads_by_rank(site.target), _with_cast_pad),
        (fuses_pads and site.neighbours.pad, _with_pad),
        (fuses_pads, _with_possible_pad),
        (site.neighbours.qdq and _core.fuses_quantized_pools(site.target), _with_scales),
        (True, _with_added_scales),
        (_core.is_float32_only(site.target), _with_neighbours),
    ):
        if applies and not site.report.is_finding:
            site = judged(site)
    return site
