"""The nodes that cut a ConvTranspose's output to a size which follows the model's inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, helper, numpy_helper

from poolproof._programs.formulas import Axis, Formula


def sliced(
    source: str, output: str, sizes: Sequence[Formula], rank: int, prefix: str
) -> list[NodeProto]:
    """Keeps the first `sizes` cells of the last axes. Needs opset 10."""
    nodes: list[NodeProto] = []

    def add(op_type: str, *inputs: str, **attributes: Any) -> str:
        name = f"{prefix}{op_type}_{len(nodes) + 1}"
        nodes.append(helper.make_node(op_type, inputs, [name], name, **attributes))
        return name

    def constant(numbers: Sequence[int]) -> str:
        return add("Constant", value=numpy_helper.from_array(np.array(numbers, np.int64)))

    def computed(size: Formula) -> str:
        if isinstance(size, int):
            return constant([size])
        if isinstance(size, Axis):
            return add("Gather", add("Shape", size.input), constant([size.axis]), axis=0)
        left, right = computed(size.left), computed(size.right)
        if size.name == "Div":
            # ONNX's Div rounds towards zero, and its Mod has the divisor's sign.
            left = add("Sub", left, add("Mod", left, right))
        if size.name not in ("Min", "Max"):
            return add(size.name, left, right)
        # Min and Max take integers only from opset 12.
        order = (left, right) if size.name == "Min" else (right, left)
        return add("Where", add("Less", *order), left, right)

    ends = add("Concat", *map(computed, sizes), axis=0)
    add("Slice", source, constant([0] * len(sizes)), ends, constant(range(rank)[-len(sizes) :]))
    nodes[-1].output[0] = output
    return nodes
