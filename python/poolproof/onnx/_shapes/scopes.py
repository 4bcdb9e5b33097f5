"""The places in a model at which nodes run."""

from __future__ import annotations

from collections import ChainMap, Counter
from dataclasses import dataclass, field
from functools import cached_property

from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, TypeProto

from poolproof.onnx._io import graph as graphs
from poolproof.onnx._shapes.values import Place, Value


@dataclass(eq=False)
class Scope:
    """The main graph, a subgraph, or one call of a function."""

    body: graphs.Body
    opsets: dict[str, int]
    values: ChainMap[str, Value] = field(default_factory=ChainMap)
    # The node that holds or calls the body, and which of its subgraphs the body is.
    owner: Step | None = None
    branch: int = 0
    # What the names of its nodes start with.
    prefix: str = ""
    arguments: dict[str, AttributeProto] = field(default_factory=dict)
    producers: dict[str, Step] = field(default_factory=dict)

    @cached_property
    def place(self) -> Place:
        return (*self.owner.place, self.branch) if self.owner else ()

    @cached_property
    def in_function(self) -> bool:
        around = self.owner is not None and self.owner.scope.in_function
        return around or isinstance(self.body, FunctionProto)

    @cached_property
    def declared(self) -> dict[str, TypeProto]:
        outputs = self.body.output if isinstance(self.body, GraphProto) else ()
        entries = (*self.body.value_info, *outputs)
        return {entry.name: entry.type for entry in entries if entry.type.WhichOneof("value")}

    @cached_property
    def uses(self) -> Counter[str]:
        """How often each value is read, by a node or as an output."""
        counts = Counter(name for node in self.body.node for name in graphs.reads(node))
        return counts + Counter(graphs.output_names(self.body))

    @cached_property
    def readers(self) -> dict[str, list[NodeProto]]:
        """The nodes that read each value."""
        found: dict[str, list[NodeProto]] = {}
        for node in self.body.node:
            for name in graphs.reads(node):
                found.setdefault(name, []).append(node)
        return found


@dataclass(eq=False)
class Step:
    """One node, with what reaches it and what leaves it."""

    scope: Scope
    index: int
    node: NodeProto
    inputs: list[Value]
    outputs: list[Value] = field(default_factory=list)
    # Why the node cannot run on its inputs.
    error: str | None = None
    # For the call of a function, its body.
    called: Scope | None = None
    # Its subgraphs, by their number.
    branches: dict[int, Scope] = field(default_factory=dict)
    # For a node that is not in the file, those that compute it there.
    stands_for: tuple[Step, ...] = ()

    @property
    def place(self) -> Place:
        return (*self.scope.place, self.index)

    @property
    def name(self) -> str:
        return self.scope.prefix + graphs.node_name(self.node)

    def producer(self, position: int) -> Step | None:
        """The node of the same scope that gives an input."""
        names = self.node.input
        return self.scope.producers.get(names[position]) if position < len(names) else None


def origin(scope: Scope, name: str) -> tuple[Step | None, list[tuple[Scope, str]]]:
    """The node that gives a value once functions are inlined, and the value's names on the way."""
    names = []
    while True:
        names.append((scope, name))
        step, owner = scope.producers.get(name), scope.owner
        if step is not None and step.called is not None:
            pairs = zip(step.node.output, graphs.output_names(step.called.body), strict=False)
            scope, name = step.called, dict(pairs).get(name, "")
        elif step is not None or owner is None:
            return step, names
        elif isinstance(scope.body, FunctionProto):
            pairs = zip(scope.body.input, owner.node.input, strict=False)
            scope, name = owner.scope, dict(pairs).get(name, "")
        elif name in graphs.given_names(scope.body):
            return None, names
        else:
            scope = owner.scope


def _opsets_in(function: FunctionProto, outer: dict[str, int]) -> dict[str, int]:
    """A valid function means the same at its caller's opset, at which a runtime inlines it."""
    opsets = outer | graphs.opsets(function.opset_import)
    nodes = (node for body in graphs.nested_bodies(function) for node in body.node)
    if opsets[""] == outer[""] or all(
        graphs.since_version(node.op_type, opsets[""])
        == graphs.since_version(node.op_type, outer[""])
        for node in nodes
        if graphs.is_standard(node)
    ):
        opsets[""] = outer[""]
    return opsets


def function_scope(call: Step, function: FunctionProto) -> Scope:
    return Scope(
        function,
        _opsets_in(function, call.scope.opsets),
        owner=call,
        prefix=call.name + ">",
        arguments=graphs.call_arguments(call.node, function),
    )


def subgraph_scope(holder: Step, branch: int) -> Scope:
    outer, names = holder.scope, graphs.subgraph_names(holder.node)
    return Scope(
        graphs.subgraphs(holder.node)[branch],
        outer.opsets,
        outer.values.new_child(),
        holder,
        branch,
        holder.name + (f"[{names[branch]}]>" if len(names) > 1 else ">"),
        outer.arguments,
    )
