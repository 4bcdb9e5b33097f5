"""Reading the structure of graphs and functions."""

import heapq
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    NodeProto,
    OperatorSetIdProto,
    defs,
    helper,
)

from poolproof._error import Error

# What holds a list of nodes.
Body = GraphProto | FunctionProto
FunctionKey = tuple[str, str, str]


def is_standard(node: NodeProto) -> bool:
    """Whether the node is in ONNX's own domain."""
    return node.domain in ("", "ai.onnx")


def is_op(node: NodeProto, *names: str) -> bool:
    """Whether the node is one of these standard operators."""
    return node.op_type in names and is_standard(node)


def op_types(names: str) -> frozenset[str]:
    """Names between white space."""
    return frozenset(names.split())


def node_name(node: NodeProto) -> str:
    """The node's name. One without a name goes by its first output."""
    return node.name or next(iter(node.output), "") or node.op_type


def opsets(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    """The version of each domain, with ONNX's own under the empty name."""
    return {"" if entry.domain == "ai.onnx" else entry.domain: entry.version for entry in imports}


@cache
def schema_of(op_type: str, domain: str, opset: int) -> defs.OpSchema | None:
    try:
        return defs.get_schema(op_type, opset, domain)
    except (defs.SchemaError, TypeError):
        return None


def since_version(op_type: str, opset: int) -> int | None:
    """The version of a standard operator that holds at an opset."""
    schema = schema_of(op_type, "", opset)
    return None if schema is None else schema.since_version


def function_key(function: FunctionProto) -> FunctionKey:
    return function.domain, function.name, function.overload


def call_key(node: NodeProto) -> FunctionKey:
    """The key of the function that the node calls, if it is a call."""
    return node.domain, node.op_type, node.overload


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    """The value of an attribute, with text as `str`."""
    for entry in node.attribute:
        if entry.name == name and entry.type != AttributeProto.UNDEFINED:
            value = helper.get_attribute_value(entry)
            return value.decode(errors="replace") if isinstance(value, bytes) else value
    return default


def subgraphs(node: NodeProto) -> list[GraphProto]:
    """The graphs in the node's attributes, in their order."""
    graphs: list[GraphProto] = []
    for entry in node.attribute:
        if entry.type == AttributeProto.GRAPH:
            graphs.append(entry.g)
        elif entry.type == AttributeProto.GRAPHS:
            graphs.extend(entry.graphs)
    return graphs


def subgraph_names(node: NodeProto) -> list[str]:
    """The name of the attribute that holds each of `subgraphs`."""
    names: list[str] = []
    for entry in node.attribute:
        if entry.type == AttributeProto.GRAPH:
            names.append(entry.name)
        elif entry.type == AttributeProto.GRAPHS:
            names.extend(f"{entry.name}{i}" for i in range(len(entry.graphs)))
    return names


def branch_taken(node: NodeProto, condition: bool) -> int:
    """Which of an If node's two subgraphs runs."""
    return 0 if (subgraph_names(node)[0] == "then_branch") == condition else 1


def nested_bodies(body: Body) -> Iterator[Body]:
    """The body and every graph inside it."""
    pending = [body]
    while pending:
        current = pending.pop()
        yield current
        pending.extend(graph for node in current.node for graph in subgraphs(node))


def input_names(body: Body) -> list[str]:
    return [v.name for v in body.input] if isinstance(body, GraphProto) else list(body.input)


def output_names(body: Body) -> list[str]:
    return [v.name for v in body.output] if isinstance(body, GraphProto) else list(body.output)


def given_names(body: Body) -> set[str]:
    """The values that a body has before its first node runs, those of outer graphs aside."""
    names = set(input_names(body))
    if isinstance(body, GraphProto):
        names.update(tensor.name for tensor in body.initializer)
        names.update(tensor.values.name for tensor in body.sparse_initializer)
    return names


def reads(node: NodeProto) -> list[str]:
    """The node's inputs, then the values that its subgraphs take from outside."""
    names = [name for name in node.input if name]
    for graph in subgraphs(node):
        own = given_names(graph).union(*(inner.output for inner in graph.node))
        used = [name for inner in graph.node for name in reads(inner)] + output_names(graph)
        names.extend(name for name in dict.fromkeys(used) if name not in own)
    return names


def running_order(nodes: Sequence[NodeProto], available: Container[str]) -> list[int]:
    """The nodes' indices, producers first, and otherwise as they stand."""
    producers = {name: i for i, node in enumerate(nodes) for name in node.output}
    consumers: list[list[int]] = [[] for _ in nodes]
    waiting = [0] * len(nodes)
    for i, node in enumerate(nodes):
        for name in reads(node):
            if name in producers:
                consumers[producers[name]].append(i)
                waiting[i] += 1
            elif name not in available:
                raise Error(f"node '{node_name(node)}' reads '{name}', which nothing produces")
    ready = [i for i, count in enumerate(waiting) if count == 0]
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for i in consumers[order[-1]]:
            waiting[i] -= 1
            if waiting[i] == 0:
                heapq.heappush(ready, i)
    if len(order) < len(nodes):
        stuck = next(node for node, count in zip(nodes, waiting, strict=True) if count)
        raise Error(f"the graph has a cycle, which node '{node_name(stuck)}' waits on")
    return order


def call_arguments(call: NodeProto, function: FunctionProto) -> dict[str, AttributeProto]:
    """The attributes that a call gives its function, with the function's defaults."""
    return {entry.name: entry for entry in (*function.attribute_proto, *call.attribute)}


def with_arguments(node: NodeProto, arguments: dict[str, AttributeProto]) -> NodeProto:
    """A function's node, with the caller's attributes in place of references to them."""
    if not any(entry.ref_attr_name for entry in node.attribute):
        return node
    resolved = NodeProto()
    resolved.CopyFrom(node)
    del resolved.attribute[:]
    for entry in node.attribute:
        source = arguments.get(entry.ref_attr_name) if entry.ref_attr_name else entry
        if source is not None:
            resolved.attribute.append(source)
            resolved.attribute[-1].name = entry.name
    return resolved
