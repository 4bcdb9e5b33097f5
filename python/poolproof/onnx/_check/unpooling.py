"""Whether an unpooling node reads indices as the MaxPool before it wrote them."""

from dataclasses import replace

from poolproof import _core
from poolproof.onnx._check.report import NodeReport
from poolproof.onnx._io.graph import attribute, is_op
from poolproof.onnx._shapes.intended import pool_of_indices
from poolproof.onnx._shapes.scopes import Step


def with_index_source(report: NodeReport, step: Step) -> NodeReport:
    """Both nodes can be right by themselves, and still put every value in the wrong cell."""
    pool = pool_of_indices(step) if is_op(step.node, "MaxUnpool") else None
    if pool is None or not pool.inputs or pool.inputs[0].shape is None:
        return report
    pooled, unpooled = pool.inputs[0], step.outputs[0]
    if attribute(pool.node, "storage_order") and len(pooled.range) > 3:
        cause = f"'{pool.name}' counts its indices by columns, but MaxUnpool reads them by rows."
        advice = "Export the model without storage_order."
    elif (pooled.shape or ())[2:] != (unpooled.shape or ())[2:]:
        theirs, ours = (_core.shape_text(value.range) for value in (pooled, unpooled))
        cause = f"'{pool.name}' counts its indices in {theirs}, but MaxUnpool reads them in {ours}."
        advice = "Give MaxUnpool the shape of the pool's input as its output_shape."
    else:
        return report
    return replace(
        report,
        verdict="windows",
        cause=cause,
        cause_id="unpool_index_source",
        evidence="documented",
        condition=None,
        smallest_counterexample=None,
        remedy="re_export",
        advice=advice,
    )
