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
    model: Model, targets: list[Target], sites: list[Site], *, portable: bool
) -> Iterator[Conflict]:
    """With `portable`, the IR version must suit every release that loads the opset."""
    loading = [target for target in targets if _core.loads_opset(target)]
    reported = any(
        e.report.cause_id == "opset_too_new" for site in sites for e in (site, *site.others)
    )
    for target in targets:
        if target not in loading and not reported:
            report = Contradiction(
                name="model",
                verdict="refused",
                cause=f"The model has opset {target.opset}, which {target} does not load.",
                cause_id="opset_too_new",
                remedy="re_export",
                advice="Export the model at an older opset.",
            )
            yield Conflict(report, frozenset())
    others = _core.releases_to_judge(ANY_POOL, loading[0], True) if portable and loading else []
    limits = {limit: t for t in (*others, *loading) if (limit := _core.newest_ir_version(t))}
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
