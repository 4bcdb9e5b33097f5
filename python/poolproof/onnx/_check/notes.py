"""What the exporter may have lost, and other things that are not findings."""

from collections.abc import Callable, Iterator

from poolproof import _core
from poolproof.onnx._check.report import Note
from poolproof.onnx._check.site import Site
from poolproof.onnx._io import metadata
from poolproof.onnx._io.file import Model
from poolproof.onnx._io.graph import attribute, is_op
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.intended import pool_of_indices
from poolproof.onnx._shapes.propagation import inference_differs
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.variants import variant_of


def _is_dynamic(site: Site) -> bool:
    return None in (site.report.input_shape or ())[2:]


def _may_lack_divisor(site: Site) -> bool:
    node = site.step.node
    is_1d = len(site.report.input_shape or ()) < 4
    return is_op(node, "AveragePool") and not is_1d and not metadata.records_arguments(node)


def _may_be_frozen_pool(site: Site) -> bool:
    node = site.step.node
    plain = not any(attribute(node, "pads", [])) and not attribute(node, "ceil_mode")
    tiles = attribute(node, "kernel_shape") == attribute(node, "strides")
    from_function = is_op(node, "AveragePool") and not metadata.is_fixed_module(node)
    return from_function and _is_dynamic(site) and plain and tiles


def _may_lack_output_size(site: Site) -> bool:
    node = site.step.node
    strided = any(stride > 1 for stride in attribute(node, "strides", []))
    from_tracer = not metadata.records_arguments(node)
    return is_op(node, "ConvTranspose") and _is_dynamic(site) and strided and from_tracer


def _may_be_unbatched(site: Site) -> bool:
    is_global = is_op(site.step.node, "GlobalAveragePool", "GlobalMaxPool")
    return is_global and len(site.report.input_shape or ()) == 3


def _may_have_torch_indices(site: Site) -> bool:
    return is_op(site.step.node, "MaxUnpool") and pool_of_indices(site.step) is None


_LOSSES: list[tuple[str, Callable[[Site], bool], str]] = [
    (
        "batch_may_be_missing",
        _may_be_unbatched,
        "2-D adaptive pooling of an input without a batch axis is exported as pooling of the last "
        "axis alone. If a layer was 2-D, use --against or --hint.",
    ),
    (
        "divisor_override_unrecorded",
        _may_lack_divisor,
        "PyTorch's exporter drops divisor_override, and this file would not show it. If a layer "
        "had one, use --against or --hint.",
    ),
    (
        "indices_may_count_by_plane",
        _may_have_torch_indices,
        "MaxUnpool counts indices over the whole tensor, and PyTorch within each plane. If these "
        "are PyTorch's, give the layer with --hint.",
    ),
    (
        "kernel_may_be_frozen",
        _may_be_frozen_pool,
        "Adaptive pooling, or a kernel computed from the input's size, is exported with the kernel "
        "of the traced size. If a layer was one of those, use --against or --hint.",
    ),
    (
        "output_size_unrecorded",
        _may_lack_output_size,
        "A ConvTranspose called with output_size is exported for inputs like the traced one only, "
        "and this file would not show it. If one was, use --against.",
    ),
]


def notes(model: Model, steps: list[Step], sites: list[Site], hints: Hints) -> Iterator[Note]:
    """One note of each kind that applies to some node."""
    taken_as_is = [
        site
        for site in sites
        if site.report.source == "node" and metadata.mark_of(site.step.node) is None
    ]
    if model.proto.producer_name == "pytorch":
        for name, applies, text in _LOSSES:
            if nodes := tuple(site.report.name for site in taken_as_is if applies(site)):
                yield Note(name, text, nodes)
    if nodes := tuple(site.report.name for site in sites if site.report.source == "hint"):
        text = "Nothing has confirmed the hint. With --against, the module takes its place."
        yield Note("hint_unconfirmed", text, nodes)
    if nodes := tuple(call.name for call in hints.unmatched or () if not call.problem):
        text = "The exporter computes this call with other operators, which only `verify` tests."
        yield Note("call_decomposed", text, nodes)
    if nodes := tuple(
        site.report.name
        for site in sites
        if site.intended and inference_differs(site.intended, site.target.opset)
    ):
        text = (
            "ONNX's shape inference gives another output size than the layer has. Tools that rely "
            "on it may fail, and an exporter may have folded that size into a constant."
        )
        yield Note("inference_differs", text, nodes)
    for releases in dict.fromkeys(site.wrong_on for site in sites if site.wrong_on):
        wrong = _core.releases_text(releases)
        text = f"Right here, but not on {wrong}. `fix --portable` rewrites it too."
        nodes = tuple(site.report.name for site in sites if site.wrong_on == releases)
        yield Note("other_releases", text, nodes)
    if ranges := metadata.ranges_relied_on(model.proto):
        text = f"The rewrites were made for {ranges}, and may be wrong at other sizes."
        marks = ((step, metadata.mark_of(step.node)) for step in steps)
        names = dict.fromkeys(step.scope.prefix + mark.replaces for step, mark in marks if mark)
        yield Note("input_range", text, tuple(names))
    variants = ((site.report.name, variant_of(site.step.node)) for site in sites)
    if nodes := tuple(name for name, variant in variants if variant and variant.optimised):
        text = (
            "The model was saved after an optimiser. A Pad or a size that it has folded wrongly no "
            "longer shows, so check the model from before it too."
        )
        yield Note("already_optimised", text, nodes)
