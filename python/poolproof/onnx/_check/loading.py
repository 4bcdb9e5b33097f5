"""What keeps a target from loading a model at all."""

from collections.abc import Iterator

from poolproof import _core
from poolproof._core import Target
from poolproof.onnx._check.contradictions import Conflict
from poolproof.onnx._check.report import Contradiction
from poolproof.onnx._check.site import Site
from poolproof.onnx._io.file import Model

# A layer on which every release is judged.
ANY_POOL = _core.Layer.from_attributes("GlobalMaxPool", {})


def load_failures(
    model: Model, target: Target, sites: list[Site], *, portable: bool
) -> Iterator[Conflict]:
    """With `portable`, the IR version must suit every release that loads the opset."""
    if not _core.loads_opset(target):
        if not any(site.report.cause_id == "opset_too_new" for site in sites):
            report = Contradiction(
                name="model",
                verdict="refused",
                cause=f"The model has opset {target.opset}, which {target} does not load.",
                cause_id="opset_too_new",
                remedy="re_export",
                advice="Export the model at an older opset.",
            )
            yield Conflict(report, frozenset())
        return
    others = _core.releases_to_judge(ANY_POOL, target, True) if portable else []
    limits = {limit: t for t in (*others, target) if (limit := _core.newest_ir_version(t))}
    if limits and model.proto.ir_version > (lowest := min(limits)):
        report = Contradiction(
            name="model",
            verdict="refused",
            cause=f"The model has IR version {model.proto.ir_version}, but {limits[lowest]} "
            f"loads at most {lowest}.",
            cause_id="ir_version",
            remedy="fix",
            advice=f"`fix` declares version {lowest}, which is enough for the model's opset.",
        )
        yield Conflict(report, frozenset(), ir_version=lowest)
