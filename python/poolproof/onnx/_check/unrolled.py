"""Finds the adaptive averages that the dynamo exporter has unrolled for the traced size.

Where the output size does not divide the input, it gathers each window's cells and adds them one
by one. Their number is that of the traced size, so on a dynamic axis the nodes are wrong at others.
"""

from collections.abc import Sequence
from dataclasses import replace

from onnx import helper

from poolproof._core import Layer
from poolproof.onnx._check.upstream import is_constant
from poolproof.onnx._io.graph import attribute, is_op
from poolproof.onnx._shapes import aten
from poolproof.onnx._shapes.scopes import Step

_FUNCTION = "adaptive_avg_pool2d"


def _transposes(step: Step | None, order: list[int]) -> bool:
    return (
        step is not None and is_op(step.node, "Transpose") and attribute(step.node, "perm") == order
    )


def _summing(windows: Step) -> list[Step] | None:
    """The steps from the gathered windows to the one that divides, which comes last."""
    scope, inner, ends = windows.scope, [windows], list[Step]()
    for step in inner:
        name = step.node.output[0]
        readers = scope.readers.get(name, [])
        if not readers or len(readers) < scope.uses[name]:
            return None
        for node in readers:
            if not is_op(node, "Where", "Gather", "Add", "Div", "ReduceMean") or not node.output:
                return None
            found = ends if is_op(node, "Div", "ReduceMean") else inner
            if (reader := scope.producers[node.output[0]]) not in found:
                found.append(reader)
    sums = (step for step in inner if is_op(step.node, "Add"))
    is_closed = all(step.producer(0) in inner and step.producer(1) in inner for step in sums)
    return [*inner, *ends] if len(ends) == 1 and is_closed else None


def _stand_in(windows: Step) -> Step | None:
    gather = windows.producer(0)
    first = gather.producer(0) if gather and is_op(gather.node, "GatherND") else None
    if gather is None or first is None or not _transposes(first, [2, 3, 0, 1]):
        return None
    steps = _summing(windows)
    # Behind a frozen pool, the indices follow the model's input although the pool's does not.
    is_static = all(isinstance(size, int) for size in first.inputs[0].range[2:])
    if steps is None or (is_static and is_constant(gather.scope, gather.node.input[-1])):
        return None
    last = steps[-1]
    node = helper.make_node(
        _FUNCTION, first.node.input, last.node.output, last.node.name, domain=aten.DOMAIN
    )
    node.metadata_props.extend(last.node.metadata_props)
    return replace(last, node=node, inputs=first.inputs, stands_for=(gather, *steps))


def with_stand_ins(steps: Sequence[Step]) -> list[Step]:
    """The steps, with an ATen node in place of the last of each unrolled average."""
    found = (_stand_in(step) for step in steps if _transposes(step, [4, 5, 0, 1, 2, 3]))
    stand_ins = {step.stands_for[-1]: step for step in found if step}
    return [stand_ins.get(step, step) for step in steps]


def unrolled_layer(step: Step) -> Layer:
    """The layer that a stand-in's output size suggests."""
    sizes = [size if isinstance(size, int) else None for size in step.outputs[0].range[-2:]]
    return Layer.from_attributes(_FUNCTION, {"output_size": sizes})
