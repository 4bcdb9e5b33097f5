"""A model's steps and a program's nodes as graphs of the same kind."""

from collections.abc import Mapping, Sequence
from typing import Any

from onnx import GraphProto, numpy_helper

from poolproof._core import Layer
from poolproof._programs.calls import (
    Call,
    function_of,
    subgraphs,
    used_nodes,
    user_inputs,
    value_of,
)
from poolproof.onnx._io import graph as graphs
from poolproof.onnx._io.file import Model
from poolproof.onnx._io.tensors import inlined
from poolproof.onnx._match.surroundings import Vertex, fingerprint
from poolproof.onnx._shapes.inputs import fed_inputs
from poolproof.onnx._shapes.scopes import Scope, Step, origin

# These read the size or the type of an input, and of the second kind the values of the first only.
_READS_NO_VALUES = ("Shape", "Size", "zeros_like", "ones_like", "new_zeros", "new_ones", "sym_size")
_READS_FIRST = ("CastLike", "expand_as", "type_as", "view_as", "reshape_as")


def _layer_vertex(vertex: Vertex, layer: Layer, is_global: bool, weight: Any) -> None:
    vertex.kind = "conv" if layer.weight_shape else "global" if is_global else "pool"
    if layer.weight_shape:
        transposed = layer.operation == "conv_transpose"
        vertex.shape = transposed, layer.weight_shape
        vertex.weights = None if weight is None else fingerprint(weight, transposed)


def _how_many(operator: str, is_layer: bool) -> int | None:
    return (
        0 if operator in _READS_NO_VALUES else 1 if is_layer or operator in _READS_FIRST else None
    )


def _stored_weight(model: Model, step: Step) -> Any:
    if not graphs.is_op(step.node, "Conv", "ConvTranspose") or not step.node.input[1:]:
        return None
    source, names = origin(step.scope, step.node.input[1])
    while source is not None and graphs.is_op(source.node, "Identity"):
        source, names = origin(source.scope, source.node.input[0])
    if source is not None or not isinstance(body := names[-1][0].body, GraphProto):
        return None
    tensor = next((t for t in body.initializer if t.name == names[-1][1]), None)
    if tensor is None or (model.external_files and model.path is None):
        return None
    return numpy_helper.to_array(inlined(tensor, model.path))


def of_model(
    model: Model, steps: Sequence[Step], layers: Mapping[Step, Layer]
) -> tuple[list[Vertex], dict[Step, Vertex]]:
    """`layers` has the steps that stand for a call."""
    graph = model.proto.graph
    inputs = {v.name: Vertex([], "end", ("input", i)) for i, v in enumerate(fed_inputs(graph))}
    made: dict[tuple[int, ...], Vertex] = {}

    def sources(scope: Scope, names: Sequence[str]) -> list[Vertex]:
        found = (origin(scope, name) for name in names if name)
        vertices = (made.get(step.place) if step else inputs.get(way[-1][1]) for step, way in found)
        return [vertex for vertex in vertices if vertex is not None]

    for step in steps:
        node = step.node
        is_plain = step in layers and step.node.input[:1] and not step.node.doc_string
        reads = sources(step.scope, graphs.reads(node)[: _how_many(node.op_type, bool(is_plain))])
        if not reads or step.called:
            continue
        vertex = made[step.place] = Vertex(reads)
        if layer := layers.get(step):
            weight = _stored_weight(model, step) if layer.weight_shape else None
            _layer_vertex(vertex, layer, layer.name.startswith("Global"), weight)
        elif graphs.is_op(node, "Concat") and "/poolproof" not in node.name:
            vertex.kind = "concat"
    outputs = [
        Vertex(sources(steps[0].scope, [entry.name]), "end", ("output", i))
        for i, entry in enumerate(graph.output if steps else ())
    ]
    by_step = {step: made[step.place] for step in layers if step.place in made}
    return [*inputs.values(), *made.values(), *outputs], by_step


def _parameter(program: Any, node: Any) -> Any:
    signature = program.graph_signature
    name = signature.inputs_to_parameters.get(node.name) if node.graph is program.graph else None
    tensor = program.state_dict.get(name)
    return None if tensor is None or tensor.is_meta else tensor.detach().float().numpy(force=True)


def of_program(program: Any, calls: Sequence[Call]) -> tuple[list[Vertex], dict[Call, Vertex]]:
    made = {node: Vertex([], "end", ("input", i)) for i, node in enumerate(user_inputs(program))}
    by_node = {call.node: call for call in calls}
    # A subgraph is taken to read all that its operator does.
    holders = {graph: node for node in used_nodes(program.graph) for graph in subgraphs(node)}
    for node in used_nodes(program.graph):
        call, function = by_node.get(node), function_of(node)
        sources = node.all_input_nodes[: _how_many(function, call is not None)]
        if function == "cat":
            sources = node.args[0]
        elif node.op == "placeholder" and node.graph in holders:
            sources = holders[node.graph].all_input_nodes
        elif subgraphs(node):
            sources = [graph.output_node() for graph in subgraphs(node)]
        reads = [made[source] for source in sources if source in made]
        if not reads or node is program.graph.output_node():
            continue
        vertex = made[node] = Vertex(reads, "concat" if function == "cat" else "other")
        if call and call.layer:
            weight = _parameter(program, node.args[1]) if call.layer.weight_shape else None
            _layer_vertex(vertex, call.layer, call.is_global, weight)
    names = set(program.graph_signature.user_outputs)
    results = program.graph.output_node().args[0]
    tensors = (n for n in results if hasattr(value_of(n), "shape") and n.name in names)
    outputs = [
        Vertex([made[node]] if node in made else [], "end", ("output", i))
        for i, node in enumerate(tensors)
    ]
    return [*made.values(), *outputs], {
        call: made[call.node] for call in calls if call.node in made
    }
