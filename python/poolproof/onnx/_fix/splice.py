"""Edits a copy of a model. What is not named stays as it was."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TypeProto

from poolproof.onnx._check.contradictions import excludes
from poolproof.onnx._io import graph as graphs
from poolproof.onnx._shapes import aten
from poolproof.onnx._shapes.inputs import Inputs
from poolproof.onnx._shapes.scopes import Scope, Step
from poolproof.onnx._shapes.values import Size, Value


def _discard(entries: Any, unwanted: Callable[[Any], bool]) -> None:
    """Removes from a repeated field in place, which leaves the other entries where they are."""
    for index in reversed([i for i, entry in enumerate(entries) if unwanted(entry)]):
        del entries[index]


def _all_bodies(model: ModelProto) -> list[graphs.Body]:
    return [body for top in (model.graph, *model.functions) for body in graphs.nested_bodies(top)]


def _calls(model: ModelProto) -> set[graphs.FunctionKey]:
    return {graphs.call_key(node) for body in _all_bodies(model) for node in body.node}


def _remove_unread(body: graphs.Body, suspects: set[str]) -> None:
    """Removes what only the replaced nodes read, such as the constants of an ATen node."""
    uses = Counter(name for node in body.node for name in graphs.reads(node))
    uses.update(graphs.output_names(body))
    producers = {name: node for node in body.node for name in node.output if name}
    gone, pending = set[str](), list(suspects)
    while pending:
        name = pending.pop()
        outputs = (
            [output for output in producers[name].output if output] if name in producers else [name]
        )
        if name in gone or any(uses[output] for output in outputs):
            continue
        gone.update(outputs)
        if name in producers:
            uses.subtract(graphs.reads(producers[name]))
            pending.extend(graphs.reads(producers[name]))
    gone -= set(graphs.input_names(body))
    _discard(body.node, lambda node: not gone.isdisjoint(node.output))
    _discard(body.value_info, lambda entry: entry.name in gone)
    if isinstance(body, GraphProto):
        _discard(body.initializer, lambda tensor: tensor.name in gone)


def _correct(declared: TypeProto, value: Value) -> None:
    dims, shape = declared.tensor_type.shape.dim, value.shape or ()
    if len(dims) != len(shape):
        del dims[:]
        for _ in shape:
            dims.add()
    for dim, ours in zip(dims, shape, strict=True):
        if not isinstance(ours, Size):
            dim.dim_value = ours
        elif excludes(ours, dim.dim_value):
            dim.ClearField("dim_value")


class Editor:
    """Gathers edits at the places that a walk of the original found."""

    def __init__(self, original: ModelProto, steps: Sequence[Step]) -> None:
        self._model = ModelProto()
        self._model.CopyFrom(original)
        self._called = _calls(original)
        self._bodies: dict[Scope, graphs.Body] = {}
        self._replacements: dict[Scope, dict[int, list[NodeProto]]] = defaultdict(dict)
        self._call_counts = Counter(graphs.call_key(step.node) for step in steps)
        self._names = {function.name for function in original.functions}
        for body in _all_bodies(original):
            self._names.update(graphs.given_names(body))
            self._names.update(name for node in body.node for name in (node.name, *node.output))
        self._folders = {name.rpartition("/")[0] for name in self._names}

    def fresh_prefix(self, name: str) -> str:
        """A start for names that the model does not have."""
        folder, number = f"{name}/poolproof", 1
        while folder in self._folders:
            number += 1
            folder = f"{name}/poolproof{number}"
        self._folders.add(folder)
        return folder + "/"

    def _own_function(self, call: NodeProto) -> FunctionProto:
        """The function behind a call. If others call it too, the call gets a copy of its own."""
        key = graphs.call_key(call)
        function: FunctionProto = {graphs.function_key(f): f for f in self._model.functions}[key]
        if self._call_counts[key] == 1:
            return function
        copy: FunctionProto = self._model.functions.add()
        copy.CopyFrom(function)
        number = 1
        while copy.name in self._names:
            copy.name = f"{function.name}_poolproof{number}"
            number += 1
        self._names.add(copy.name)
        call.op_type = copy.name
        return copy

    def _body(self, scope: Scope) -> graphs.Body:
        if scope.owner is None:
            return self._model.graph
        if scope not in self._bodies:
            holder = self._body(scope.owner.scope).node[scope.owner.index]
            if isinstance(scope.body, FunctionProto):
                self._bodies[scope] = self._own_function(holder)
            else:
                self._bodies[scope] = graphs.subgraphs(holder)[scope.branch]
        return self._bodies[scope]

    def replace(self, step: Step, nodes: list[NodeProto]) -> None:
        # A simplifier can leave an input without a type, which a quantiser needs for a new Pad.
        for entry in self._body(step.scope).value_info:
            if entry.name == step.node.input[0] and not entry.type.tensor_type.elem_type:
                entry.type.tensor_type.elem_type = step.inputs[0].dtype
        scope = step.scope
        while scope.owner and isinstance(scope.body, GraphProto):
            scope = scope.owner.scope
        if isinstance(function := self._body(scope), FunctionProto):
            # The new nodes are those of the opset at which the function is inlined.
            _discard(function.opset_import, lambda entry: entry.domain in ("", "ai.onnx"))
            function.opset_import.add(domain="", version=scope.opsets[""])
        self._replacements[step.scope][step.index] = nodes

    def declare(self, scope: Scope, name: str, value: Value) -> None:
        """Corrects every declaration of a value's shape."""
        body = self._body(scope)
        for entry in (*body.value_info, *(body.output if isinstance(body, GraphProto) else ())):
            if entry.name == name and entry.type.tensor_type.HasField("shape"):
                _correct(entry.type, value)

    def declare_inputs(self, inputs: Inputs) -> list[str]:
        """Writes the sizes that the caller has fixed into the inputs; returns those that change."""
        changed = []
        for entry in self._model.graph.input:
            value = inputs.value(entry, inputs.dims()) if entry.name in inputs.axes else Value()
            if value.shape:
                before = entry.SerializeToString()
                _correct(entry.type, value)
                changed += [entry.name] if entry.SerializeToString() != before else []
        return changed

    def finish(self) -> ModelProto:
        """The edited model. The editor is of no more use after this."""
        for scope in sorted(self._replacements, key=lambda scope: -len(scope.place)):
            body, suspects = self._body(scope), set[str]()
            for index, nodes in sorted(self._replacements[scope].items(), reverse=True):
                suspects.update(
                    name for name in (*body.node[index].input, *body.node[index].output[1:]) if name
                )
                del body.node[index]
                for node in reversed(nodes):
                    body.node.insert(index, node)
            _remove_unread(body, suspects)
        model = self._model
        while orphans := {graphs.function_key(f) for f in model.functions} & (
            self._called - _calls(model)
        ):
            _discard(model.functions, lambda function: graphs.function_key(function) in orphans)
        domains = [{domain for domain, _, _ in calls} for calls in (self._called, _calls(model))]
        if aten.DOMAIN in domains[0] - domains[1]:
            for holder in (model, *model.functions):
                _discard(holder.opset_import, lambda entry: entry.domain == aten.DOMAIN)
        return model
