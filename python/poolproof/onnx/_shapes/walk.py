"""Propagates shapes through a model, into its subgraphs and into each call of its functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, TypeProto

from poolproof.onnx._io import graph as graphs
from poolproof.onnx._io.file import Model
from poolproof.onnx._io.tensors import small_array
from poolproof.onnx._shapes import layers
from poolproof.onnx._shapes.contrib import infer_contrib
from poolproof.onnx._shapes.inference import ShapeError, infer
from poolproof.onnx._shapes.inputs import Inputs
from poolproof.onnx._shapes.scopes import Scope, Step, function_scope, subgraph_scope
from poolproof.onnx._shapes.signs import is_nonnegative
from poolproof.onnx._shapes.values import MAX_DATA, Size, Value, either, from_type

# Loops nested deeper than this are not tried with the shapes of their first iteration.
_MAX_LOOP_TRIALS = 3
_MOST_CHANNELS = 2**20


# Gives a node's outputs in place of ONNX's inference, or None.
Propagator = Callable[[Step], list[Value] | None]


def _padded(values: list[Value], count: int) -> list[Value]:
    return [*values, *[Value()] * count][:count]


class Walk:
    """One pass over a model. `steps` has every node that runs, producers first."""

    def __init__(
        self,
        model: Model,
        inputs: Inputs,
        propagate: Propagator,
        *,
        lenient: bool = False,
        as_loaded: bool = False,
    ) -> None:
        """With `lenient`, a declared size that differs leaves the size open, as in ONNX Runtime.

        With `as_loaded`, a Loop's state has only its declared shape, as in ONNX's inference.
        """
        self._as_loaded = as_loaded
        self._model = model
        self._propagate = propagate
        self._lenient = lenient
        self._functions = {graphs.function_key(f): f for f in model.proto.functions}
        self._dims = inputs.dims()
        self._loops = 0
        self.steps: list[Step] = []
        graph = model.proto.graph
        given = [
            inputs.value(v, self._dims) if v.name in inputs.axes else Value() for v in graph.input
        ]
        self._run(Scope(graph, model.opsets), given)

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def _stored(self, tensor: TensorProto) -> Value:
        data = small_array(tensor, self._model.path, MAX_DATA)
        read = partial(small_array, tensor, self._model.path, _MOST_CHANNELS)
        nonnegative = data is not None and bool((data >= 0).all())
        return Value(
            tensor.data_type,
            tuple(tensor.dims),
            data,
            nonnegative=nonnegative,
            read=read if len(tensor.dims) == 1 else None,
        )

    def _constant(self, node: NodeProto) -> Value | None:
        entry = node.attribute[0] if len(node.attribute) == 1 else AttributeProto()
        if entry.type == AttributeProto.TENSOR:
            return self._stored(entry.t)
        if entry.type in (AttributeProto.INT, AttributeProto.INTS):
            data, dtype = np.array(graphs.attribute(node, entry.name), np.int64), TensorProto.INT64
        elif entry.type in (AttributeProto.FLOAT, AttributeProto.FLOATS):
            data, dtype = (
                np.array(graphs.attribute(node, entry.name), np.float32),
                TensorProto.FLOAT,
            )
        else:
            return None
        return Value(dtype, data.shape, data if data.size <= MAX_DATA else None)

    def _run(self, scope: Scope, given: list[Value]) -> list[Value]:
        body, names = scope.body, graphs.input_names(scope.body)
        scope.values.update(zip(names, _padded(given, len(names)), strict=True))
        if isinstance(body, GraphProto):
            scope.values.update({tensor.name: self._stored(tensor) for tensor in body.initializer})
            for sparse in body.sparse_initializer:
                scope.values[sparse.values.name] = Value(
                    sparse.values.data_type, tuple(sparse.dims)
                )
        for index in graphs.running_order(body.node, scope.values):
            node = graphs.with_arguments(body.node[index], scope.arguments)
            inputs = [scope.values.get(name, Value()) for name in node.input]
            step = Step(scope, index, node, layers.as_layer_sees(node, inputs))
            self.steps.append(step)
            outputs = _padded(self._outputs(step), len(node.output))
            for name, value in zip(node.output, outputs, strict=True):
                step.outputs.append(value.following(step.inputs))
                if name:
                    scope.values[name] = self._completed(step.outputs[-1], scope.declared.get(name))
                    scope.producers[name] = step
        return [scope.values.get(name, Value()) for name in graphs.output_names(body)]

    def _completed(self, value: Value, declared: TypeProto | None) -> Value:
        """Takes from a declared type what could not be worked out."""
        if declared is None:
            return value
        claim = from_type(declared, self._dims)
        shape = value.shape
        if claim.shape and value.doubts and not self._lenient:
            claim = claim.with_shape([Size() for _ in claim.shape])
        if shape is None:
            shape = claim.shape or None
        elif claim.shape and len(claim.shape) == len(shape):
            merged = list(shape)
            for axis, (ours, theirs) in enumerate(zip(shape, claim.shape, strict=True)):
                if isinstance(ours, Size) and not ours.root and theirs != 0:
                    merged[axis] = theirs if isinstance(theirs, int) or theirs.root else ours
                elif self._lenient and isinstance(theirs, int) and theirs != ours:
                    merged[axis] = Size()
            shape = tuple(merged)
        container = value.container or claim.container
        return replace(value, dtype=value.dtype or claim.dtype, shape=shape, container=container)

    def _outputs(self, step: Step) -> list[Value]:
        node = step.node
        function = self._functions.get(graphs.call_key(node))
        if function is not None:
            step.called = function_scope(step, function)
            return self._run(step.called, step.inputs)
        if graphs.subgraphs(node):
            return self._control_flow(step)
        if graphs.is_op(node, "Constant") and (constant := self._constant(node)):
            return [replace(constant, nonnegative=is_nonnegative(node, [], constant))]
        try:
            outputs = (
                self._propagate(step)
                or infer_contrib(node, step.inputs)
                or infer(node, step.inputs, step.scope.opsets)
            )
        except ShapeError as error:
            step.error = str(error)
            return []
        return [replace(v, nonnegative=is_nonnegative(node, step.inputs, v)) for v in outputs]

    def _subgraph(self, step: Step, branch: int, given: list[Value]) -> list[Value]:
        entries = graphs.subgraphs(step.node)[branch].input
        pairs = zip(_padded(given, len(entries)), entries, strict=True)
        inputs = [self._completed(value, entry.type) for value, entry in pairs]
        step.branches[branch] = subgraph_scope(step, branch)
        return self._run(step.branches[branch], inputs)

    def _control_flow(self, step: Step) -> list[Value]:
        node, count = step.node, len(graphs.subgraphs(step.node))
        if graphs.is_op(node, "Loop") and count == 1:
            counters = [Value(TensorProto.INT64, ()), Value(TensorProto.BOOL, ())]
            state = [v.with_shape(None) if self._as_loaded else v for v in step.inputs[2:]]
            return self._iterate(step, counters, state, [], skipped_outputs=1)
        scanned = graphs.attribute(node, "num_scan_inputs")
        if graphs.is_op(node, "Scan") and count == 1 and isinstance(scanned, int):
            split = len(step.inputs) - scanned
            axes = graphs.attribute(node, "scan_input_axes")
            pieces = [
                value.with_shape(value.shape[1:] if value.shape and not axes else None)
                for value in step.inputs[split:]
            ]
            return self._iterate(step, [], step.inputs[:split], pieces, skipped_outputs=0)
        results = [self._subgraph(step, branch, []) for branch in range(count)]
        if not graphs.is_op(node, "If") or count != 2:
            return []
        condition = step.inputs[0].numbers() if step.inputs else None
        if condition:
            return results[graphs.branch_taken(node, bool(condition[0]))]
        return [either(*pair, bounded=True) for pair in zip(*results, strict=False)]

    def _iterate(
        self,
        step: Step,
        before: list[Value],
        state: list[Value],
        after: list[Value],
        skipped_outputs: int,
    ) -> list[Value]:
        """Walks a loop's body with shapes that hold for every iteration."""
        self._loops += 1
        first = len(self.steps)
        state = [replace(value, data=None, read=None, nonnegative=False) for value in state]
        for trials_left in range(2 if self._loops <= _MAX_LOOP_TRIALS else 0, -1, -1):
            if trials_left == 0:
                state = [
                    either(v, v.with_shape(v.shape and [Size() for _ in v.shape])) for v in state
                ]
            del self.steps[first:]
            results = self._subgraph(step, 0, before + state + after)[skipped_outputs:]
            following = _padded(results, len(state))
            pairs = list(zip(state, following, strict=True))
            state = [either(old, new) for old, new in pairs]
            if all(_covers(old, new) for old, new in pairs):
                break
        self._loops -= 1
        in_front = not graphs.attribute(step.node, "scan_output_axes")
        return state + [
            value.with_shape(
                (Size(), *value.shape) if value.shape is not None and in_front else None
            )
            for value in results[len(state) :]
        ]


def _covers(old: Value, new: Value) -> bool:
    """Whether what is assumed of a loop's state also holds after an iteration."""
    if old.shape is None or new.shape is None or len(old.shape) != len(new.shape):
        return old.shape is None
    pairs = zip(old.shape, new.shape, strict=True)
    return all(a == b or (isinstance(a, Size) and a.is_open) for a, b in pairs)
