"""Runs a model as it is meant: its layers with our kernels, the rest on ONNX Runtime.

The nodes between two layers run as a small model of their own with the optimiser off, so nothing
is fused into a layer and no declared or inferred shape has a say.
"""

from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
from onnx import FunctionProto, GraphProto, NodeProto, TypeProto, helper, numpy_helper

from poolproof import _core, _kernels
from poolproof._core import Target
from poolproof._error import Error, RunError
from poolproof._programs.formulas import evaluate
from poolproof._runtimes.models import one_node_model
from poolproof._runtimes.onnxruntime_cpu import Session
from poolproof.onnx._io import graph as graphs
from poolproof.onnx._io.file import Model
from poolproof.onnx._io.tensors import dense_array
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.intended import (
    IntendedLayer,
    intended_layer,
    pools_or_convolves,
    torch_layer,
)
from poolproof.onnx._shapes.layers import UncheckedError, as_layer_sees, is_plain_conv
from poolproof.onnx._shapes.scopes import Scope, Step, function_scope, subgraph_scope
from poolproof.onnx._shapes.values import MAX_DATA, Place, Value
from poolproof.onnx._shapes.variants import BLOCKED, variant_of
from poolproof.onnx._verify.control_flow import run_control_flow

Arrays = ChainMap[str, Any]

# From this opset on, the specification has PyTorch's windows.
_LIKE_TORCH = Target("onnx", opset=22)


def _type_of(value: Any) -> TypeProto:
    if isinstance(value, list):
        return helper.make_sequence_type_proto(_type_of(value[0] if value else np.float32(0)))
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), None)


def _value_of(array: Any) -> Value:
    if not isinstance(array, np.ndarray):
        return Value()
    data = array if array.size <= MAX_DATA else None
    return Value(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, data)


@dataclass
class Trace:
    """What one run of the reference saw. Of a loop it has the last iteration."""

    # Applied to the output of each layer.
    disturb: Callable[[Any], Any] | None = None
    # Each scope's values.
    arrays: dict[Place, Mapping[str, Any]] = field(default_factory=dict)
    # Each layer, with its operands.
    layers: dict[Place, tuple[IntendedLayer, list[Any]]] = field(default_factory=dict)
    stopped: bool = False


class Reference:
    """A model, ready to run. `run` raises `RunError` for an input that it does not take."""

    def __init__(
        self, model: Model, hints: Hints, layers: Iterable[Step] = (), kept: Iterable[str] = ()
    ) -> None:
        """`layers` may stand in for nodes of the file. A trace has the values named in `kept`."""
        self._hints = hints
        self._opsets = model.opsets
        self._proto = model.with_weights()
        self._functions = {graphs.function_key(f): f for f in self._proto.functions}
        self._sessions: dict[tuple[Place, str], Session] = {}
        self._weights: dict[Place, dict[str, Any]] = {}
        self._stand_ins = {step.place: step for step in layers if step.stands_for}
        self._replaced = {
            s.place for step in self._stand_ins.values() for s in step.stands_for[:-1]
        }
        self._kept = set(kept)
        self._trace = Trace()

    def run(self, feeds: Mapping[str, Any], trace: Trace | None = None) -> list[Any]:
        self._trace = trace or Trace()
        scope = Scope(self._proto.graph, self._opsets)
        return self._run(scope, ChainMap(dict(feeds)))

    def _steps(self, scope: Scope, arrays: Arrays) -> Iterable[Step]:
        for index in graphs.running_order(scope.body.node, arrays):
            step = Step(scope, index, _resolved(scope.body.node[index], scope), [])
            if stand_in := self._stand_ins.get(step.place):
                yield replace(step, node=stand_in.node, stands_for=stand_in.stands_for)
            elif step.place not in self._replaced:
                yield step

    def _is_ours(self, node: NodeProto) -> bool:
        """Whether the node is a layer, calls a function, or has either in a subgraph."""
        if graphs.call_key(node) in self._functions:
            return True
        if pools_or_convolves(node):
            return not is_plain_conv(node)
        return any(self._is_ours(n) for graph in graphs.subgraphs(node) for n in graph.node)

    def _run(self, scope: Scope, arrays: Arrays) -> list[Any]:
        body = scope.body
        if isinstance(body, GraphProto):
            if scope.place not in self._weights:
                self._weights[scope.place] = {
                    t.name: numpy_helper.to_array(t) for t in body.initializer
                } | {t.values.name: dense_array(t) for t in body.sparse_initializer}
            arrays.update(
                {k: v for k, v in self._weights[scope.place].items() if k not in arrays.maps[0]}
            )
        self._trace.arrays[scope.place] = arrays
        steps = [*self._steps(scope, arrays)]
        for ours, group in groupby(steps, lambda step: self._is_ours(step.node)):
            if not ours:
                self._on_runtime(list(group), arrays)
            for step in group if ours else ():
                given = [arrays.get(name) for name in step.node.input]
                arrays.update(zip(step.node.output, self._step(step, given, arrays), strict=False))
                arrays.pop("", None)
        return [arrays[name] for name in graphs.output_names(body)]

    def _on_runtime(self, steps: list[Step], arrays: Arrays) -> None:
        scope, nodes = steps[0].scope, [step.node for step in steps]
        made = {name for node in nodes for name in node.output if name}
        read = Counter(name for node in nodes for name in graphs.reads(node))
        outputs = sorted(
            name for name in made if scope.uses[name] > read[name] or name in self._kept
        )
        if not outputs:
            return
        # An optional input that the call of a function leaves out.
        absent = {name for name in read if name not in made and arrays.get(name) is None}
        feeds = {name: arrays[name] for name in read if name not in made and name not in absent}
        types = {name: _type_of(array) for name, array in feeds.items()}
        # Only a Conv's pads can differ from one run to the next.
        key = steps[0].place, str(graphs.attribute(nodes[0], "pads"))
        if key not in self._sessions:
            graph = helper.make_graph(
                nodes,
                "part",
                [helper.make_value_info(name, type_) for name, type_ in types.items()],
                [helper.make_empty_tensor_value_info(name) for name in outputs],
            )
            for node in graph.node:
                node.name = ""
                node.input[:] = ["" if name in absent else name for name in node.input]
            imports = [helper.make_opsetid(*entry) for entry in scope.opsets.items()]
            part = helper.make_model(
                graph, opset_imports=imports, ir_version=self._proto.ir_version
            )
            self._sessions[key] = Session(part.SerializeToString(), optimize=False)
        arrays.update(zip(outputs, self._sessions[key].run(feeds), strict=True))

    def _step(self, step: Step, given: list[Any], arrays: Arrays) -> list[Any]:
        node = step.node
        function = self._functions.get(graphs.call_key(node))
        if function is not None:
            return self._call(step, function, given)
        if pools_or_convolves(node):
            inputs = as_layer_sees(node, [_value_of(array) for array in given])
            return self._layer(replace(step, inputs=inputs), given, arrays)

        def run_subgraph(branch: int, inputs: list[Any]) -> list[Any]:
            scope = subgraph_scope(step, branch)
            named = dict(zip(graphs.input_names(scope.body), inputs, strict=False))
            return self._run(scope, arrays.new_child(named))

        return run_control_flow(node, given, run_subgraph)

    def _call(self, step: Step, function: FunctionProto, given: list[Any]) -> list[Any]:
        inputs = dict.fromkeys(function.input) | dict(zip(function.input, given, strict=False))
        return self._run(function_scope(step, function), ChainMap(inputs))

    def _layer(self, step: Step, given: list[Any], arrays: Arrays) -> list[Any]:
        try:
            intended = intended_layer(step, self._hints)
        except (UncheckedError, Error) as error:
            raise RunError(f"node '{step.name}': {error}") from None
        if intended.layer.operation == "conv":
            self._on_runtime([replace(step, node=_with_plain_pads(step.node, intended))], arrays)
            return []
        transposes = intended.layer.operation == "conv_transpose"
        weight, bias = [*given[1:], None, None][:2] if transposes else (None, None)
        # The plain loops of the reference would take minutes on a real decoder.
        threads = _kernels.get_num_threads() if transposes else None
        x = np.ascontiguousarray(_relaid(step.node, given[0], back=False))
        try:
            if intended.output_size:
                shapes = {name: np.shape(array) for name, array in self._trace.arrays[()].items()}
                sizes = {"output_size": [evaluate(size, shapes) for size in intended.output_size]}
                intended = replace(intended, layer=torch_layer(intended).with_attributes(sizes))
            self._trace.layers[step.place] = intended, [x, *given[1:]]
            if intended.layer.operation == "max_unpool":
                return [_core.unpool(intended.layer, intended.baseline, x, given[1])]
            outputs = list(_core.run(intended.layer, intended.baseline, x, weight, bias, threads))
            by_text = intended.baseline.framework == "onnx" and not transposes
            if by_text and np.isnan(outputs[0]).any() and np.isfinite(x).all():
                raise Error("a window holds no input, so the specification gives it no value")
            if (
                intended.node
                and intended.node.has_indices
                and intended.baseline.framework == "torch"
            ):
                # A MaxPool node numbers positions across the tensor, and PyTorch within a plane.
                outputs[1] = _core.run(intended.node, _LIKE_TORCH, x, None, None, None)[1]
        except Error as error:
            raise RunError(f"node '{step.name}': {error}") from None
        if self._trace.disturb:
            outputs[0] = self._trace.disturb(outputs[0])
        return [_relaid(step.node, outputs[0], back=True), *outputs[1:]]


def _relaid(node: NodeProto, array: Any, *, back: bool) -> Any:
    """An array in the layout of a node's tensors as N, C, ..., or the other way round."""
    variant = variant_of(node)
    if variant and variant.channels_last:
        return np.ascontiguousarray(np.moveaxis(array, *((1, -1) if back else (-1, 1))))
    if node.domain != BLOCKED:
        return array
    # The size of a block depends on the CPU, so the runtime does it.
    op_type, attributes = (
        ("ReorderInput", {}) if back else ("ReorderOutput", {"channels": array.shape[1]})
    )
    model = one_node_model(op_type, attributes, {"x": array}, _core.default_opset)
    model.graph.node[0].domain = BLOCKED
    model.opset_import.add(domain=BLOCKED, version=1)
    return Session(model.SerializeToString(), optimize=False).run({"x": array})[0]


def _resolved(node: NodeProto, scope: Scope) -> NodeProto:
    """The node with the caller's attributes, in its subgraphs too."""
    node = graphs.with_arguments(node, scope.arguments)
    if not scope.arguments or not graphs.subgraphs(node):
        return node
    copy = NodeProto()
    copy.CopyFrom(node)
    for graph in graphs.subgraphs(copy):
        for inner in graph.node:
            resolved = _resolved(inner, scope)
            if resolved is not inner:
                inner.CopyFrom(resolved)
    return copy


def _with_plain_pads(node: NodeProto, intended: IntendedLayer) -> NodeProto:
    """A Conv with the padding that is meant, so that the runtime has none to work out."""
    shape = [size for size in intended.input if isinstance(size, int)]
    plan = _core.plan(intended.layer, shape, intended.baseline, intended.dtype)
    begins, ends = zip(*map(plan.margins, range(len(shape) - 2)), strict=True)
    plain = helper.make_node(
        node.op_type, node.input, node.output, domain=node.domain, pads=[*begins, *ends]
    )
    plain.attribute.extend(a for a in node.attribute if a.name not in ("auto_pad", "pads"))
    return plain
