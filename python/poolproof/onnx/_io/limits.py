"""Refuses models whose structure would take unbounded time or memory to follow."""

from onnx import AttributeProto, ModelProto

from poolproof._error import Error
from poolproof.onnx._io.graph import Body, FunctionKey, call_key, function_key, node_name, subgraphs

# The most nodes, with each function counted once per call.
MAX_NODES = 200_000

# The most subgraphs and function calls around one node.
MAX_NESTING = 30


class _Census:
    """Counts each function once, so that the cost follows the file's size."""

    def __init__(self, model: ModelProto) -> None:
        self._functions = {function_key(function): function for function in model.functions}
        self._counted: dict[FunctionKey, tuple[int, int]] = {}
        self._open: list[FunctionKey] = []

    def count(self, body: Body, depth: int) -> tuple[int, int]:
        """The number of nodes in and below the body, and the number of levels below it."""
        nodes, levels = len(body.node), 0
        _check(nodes, depth)
        for node in body.node:
            if any(a.ref_attr_name and a.type == AttributeProto.GRAPH for a in node.attribute):
                raise Error(
                    f"node '{node_name(node)}' takes a graph from a function's attribute, which "
                    "poolproof does not follow",
                    "unsupported",
                )
            below = [self.count(graph, depth + 1) for graph in subgraphs(node)]
            if self._functions and call_key(node) in self._functions:
                below.append(self.count_function(call_key(node), depth + 1))
            for inner_nodes, inner_levels in below:
                nodes += inner_nodes
                levels = max(levels, inner_levels + 1)
                _check(nodes, depth + levels)
        return nodes, levels

    def count_function(self, key: FunctionKey, depth: int) -> tuple[int, int]:
        if key in self._open:
            cycle = " -> ".join(name for _, name, _ in [*self._open[self._open.index(key) :], key])
            raise Error(f"its functions are recursive, which ONNX forbids: {cycle}")
        if key not in self._counted:
            self._open.append(key)
            self._counted[key] = self.count(self._functions[key], depth)
            self._open.pop()
        return self._counted[key]


def _check(nodes: int, depth: int) -> None:
    if nodes > MAX_NODES:
        raise Error(
            f"it has more than {MAX_NODES} nodes, with each function counted once per call",
            "unsupported",
        )
    if depth > MAX_NESTING:
        raise Error(
            f"its subgraphs and functions are nested more than {MAX_NESTING} deep", "unsupported"
        )


def check_limits(model: ModelProto) -> None:
    """Raises `Error` for too many nodes, too deep a nesting, or recursion."""
    _check(len(model.functions), 0)
    census = _Census(model)
    census.count(model.graph, 0)
    for function in model.functions:
        census.count_function(function_key(function), 1)
