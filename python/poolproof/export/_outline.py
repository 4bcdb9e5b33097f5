"""A model with the node that each call will be exported as, for `check` to judge."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, helper, numpy_helper

from poolproof._programs.calls import Call, function_of
from poolproof._shapes import ShapeLike
from poolproof.onnx._io.file import Model
from poolproof.onnx._match.matching import lost_part
from poolproof.onnx._shapes.hints import Hints, Match
from poolproof.onnx._shapes.layers import element_type

_PAD_INPUTS_OPSET = 11


class _Chain:
    """Nodes in a row, from an input of their own."""

    def __init__(self, graph: GraphProto, name: str, shape: ShapeLike, dtype: str) -> None:
        self._graph, self._name = graph, name
        self._type = element_type(dtype)
        axes = [size if isinstance(size, int) else f"{name}:{i}" for i, size in enumerate(shape)]
        graph.input.append(helper.make_tensor_value_info(name, self._type, axes))
        self._last = name

    def constant(self, role: str, values: Any = None, shape: Sequence[int] = ()) -> str:
        """Without `values` it has only its shape, which is all that the rules read."""
        name = f"{self._name}/{role}"
        if values is None:
            self._graph.initializer.add(name=name, data_type=self._type, dims=shape)
        else:
            self._graph.initializer.append(numpy_helper.from_array(np.array(values), name))
        return name

    def add(
        self, op_type: str, *others: str, name: str = "", indices: bool = False, **attributes: Any
    ) -> None:
        output = f"{self._name}/{len(self._graph.node)}"
        outputs = [output, output + "/indices"][: 1 + indices]
        self._graph.node.append(
            helper.make_node(op_type, [self._last, *others], outputs, name, **attributes)
        )
        self._last = output

    def finish(self) -> None:
        self._graph.output.add(name=self._last)


def _add(graph: GraphProto, call: Call, name: str, opset: int) -> ShapeLike:
    """Returns the sizes of its input."""
    assert call.layer is not None
    rank, pad = call.layer.spatial_rank, call.pad
    batch = (1,) * (rank + 2 - len(call.input))
    shape, example = batch + call.input, batch + call.example
    # A Pad that follows the input's size is not a constant, which no optimiser folds.
    amounts = (
        pad.amounts if pad and pad.value == 0 and pad.amounts and min(pad.amounts) >= 0 else ()
    )
    if amounts:
        totals = (0, 0, *(amounts[i] + amounts[rank + i] for i in range(rank)))
        shape = tuple(
            size - total if isinstance(size, int) else (max(size[0] - total, 1), size[1] - total)
            for size, total in zip(shape, totals, strict=True)
        )
    chain = _Chain(graph, f"x{name}", shape, call.dtype)
    if pad and amounts:
        pads = [0, 0, *amounts[:rank], 0, 0, *amounts[rank:]]
        if pad.rectified:
            chain.add("Relu")
        if opset < _PAD_INPUTS_OPSET:
            chain.add("Pad", pads=pads)
        else:
            chain.add("Pad", chain.constant("pads", pads))
    node = call.layer.to_onnx(example)
    attributes = {k: v for k, v in node.attributes.items() if k not in ("weight", "indices")}
    operands = []
    if weight := node.weight_shape:
        channels = [weight[1] * attributes.get("group", 1)]
        operands = [chain.constant("w", shape=weight), chain.constant("b", shape=channels)]
    if node.name == "AveragePool":
        attributes.setdefault("count_include_pad", 0)
    chain.add(
        node.name, *operands[: 1 + call.bias], name=name, indices=node.has_indices, **attributes
    )
    if len(call.node.users) == 1 and function_of(*call.node.users) in ("relu", "relu_"):
        chain.add("Relu")
    chain.finish()
    return shape


def outline(calls: Sequence[Call], opset: int) -> tuple[Model, dict[str, ShapeLike], Hints]:
    """The model, its inputs' sizes, and what each node has lost. A node's name is its number."""
    graph, shapes, matches = GraphProto(name="outline"), {}, {}
    for number, call in enumerate(calls):
        shapes[f"x{number}"] = _add(graph, call, str(number), opset)
        matches[str(number)] = Match(call.module, lost_part(call, call.varies))
    imports = [helper.make_opsetid("", opset)]
    # An old IR version, which every target loads.
    proto = helper.make_model(graph, opset_imports=imports, producer_name="pytorch", ir_version=7)
    return Model(proto, None), shapes, Hints().with_module(matches, ())
