"""The rewrite catalogue: standard ONNX nodes that compute on a target what a layer is meant to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from poolproof import _core
from poolproof._core import Layer, PadFusion, Target
from poolproof._error import Error
from poolproof._shapes import (
    ShapeLike,
    TargetsLike,
    as_range,
    as_target,
    as_targets,
    dtype_name,
    encodable,
)

__all__ = ["NoRewriteError", "PadFusion", "Rewrite", "pad_fusion", "rewrite"]


class NoRewriteError(Error):
    """There is no rewrite, or no exact one. The message says why."""


class Rewrite:
    """Standard ONNX nodes that stand in for one layer. `str()` lists them.

    Attributes:
        needed: False if a model that has the plain node can stay as it is. The nodes compute the
            layer either way.
        name: The entry in the catalogue, such as `zero_border`.
        description: How it works, in one sentence.
        exactness: `bit_identical`, `rounding` or `finite_only`.
        label: The same for people, such as `equal up to rounding`.
        cost: An estimate of the work, in passes over a tensor of the input's size.
        opset: The opset that the nodes are written for.
        inputs: `X`; for a convolution also `W`, and `B` if it has a bias.
        outputs: `Y`, and `Indices` if the layer has them.
        parameters: For each node of `to_onnx`, what to put in a described back end's descriptor.
            None unless it is a pool or a convolution on such a target.
        folded: For each node, whether it reads only the weight or the bias, for the converter to
            compute ahead.
    """

    def __init__(self, graph: _core.Rewrite) -> None:
        """Internal: use `rewrite`."""
        self._graph = graph
        self.needed: bool = graph.needed
        self.name: str = graph.name
        self.description: str = graph.description
        self.exactness: str = graph.exactness
        self.label: str = graph.label
        self.cost: float = graph.cost
        self.opset: int = graph.opset
        self.inputs: tuple[str, ...] = tuple(graph.inputs)
        self.outputs: tuple[str, ...] = tuple(graph.outputs)
        self.parameters = tuple(node.parameters for node in graph.nodes)
        self.folded = tuple(node.is_folded for node in graph.nodes)

    def __str__(self) -> str:
        return str(self._graph)

    def __repr__(self) -> str:
        return f"<Rewrite {self.name}: {self.label}, {len(self._graph.nodes)} nodes>"

    def to_onnx(
        self,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        prefix: str = "",
    ) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
        """The nodes, in an order in which they can run, and the initializers that they read.

        Args:
            inputs: Your names for `self.inputs`.
            outputs: Your names for `self.outputs`.
            prefix: Goes in front of the names of all nodes and of all other tensors.
        """
        names = _pair("inputs", self.inputs, inputs) | _pair("outputs", self.outputs, outputs)
        inner = [constant.name for constant in self._graph.constants]
        inner += [name for node in self._graph.nodes for name in node.outputs if name not in names]
        if clashes := {prefix + name for name in inner} & set(names.values()):
            message = f"{min(clashes)!r} is also a name inside the rewrite; give another prefix"
            raise Error(message, attribute="prefix")

        def rename(name: str) -> str:
            return names.get(name, prefix + name)

        nodes = [
            onnx.helper.make_node(
                node.op_type,
                [rename(name) for name in node.inputs],
                [rename(name) for name in node.outputs],
                name=f"{prefix}{node.op_type}_{number}",
                domain=node.domain or None,
            )
            for number, node in enumerate(self._graph.nodes, 1)
        ]
        for made, node in zip(nodes, self._graph.nodes, strict=True):
            made.attribute.extend(
                onnx.helper.make_attribute(attribute.name, attribute.value)
                for attribute in node.attributes
            )
        initializers = [
            onnx.numpy_helper.from_array(
                np.array(constant.integers or constant.reals, constant.dtype).reshape(
                    constant.shape
                ),
                rename(constant.name),
            )
            for constant in self._graph.constants
        ]
        return nodes, initializers

    def to_function(self, domain: str, name: str) -> onnx.FunctionProto:
        """The rewrite as an ONNX function, with its constants as Constant nodes."""
        nodes, initializers = self.to_onnx()
        constants = [
            onnx.helper.make_node("Constant", [], [tensor.name], name=tensor.name, value=tensor)
            for tensor in initializers
        ]
        imports = {node.domain: 1 for node in nodes} | {"": self.opset}
        return onnx.helper.make_function(
            domain,
            name,
            self.inputs,
            self.outputs,
            constants + nodes,
            [onnx.helper.make_opsetid(*entry) for entry in imports.items()],
            doc_string=self.description,
        )


def rewrite(
    layer: str | Layer,
    input: ShapeLike,
    on: TargetsLike = "onnxruntime",
    *,
    opset: int | None = None,
    optimize: bool | None = None,
    exact: bool = False,
    dtype: Any = None,
    bias: bool = True,
    zero_pad: Sequence[int] = (),
    finite_inputs: bool = False,
    portable: bool = False,
    expected: str | Target | None = None,
    nonnegative_inputs: bool = False,
    any_float_type: bool = False,
) -> Rewrite:
    """The cheapest nodes that compute `layer` on a target at every size of `input`.

    Args:
        layer: A PyTorch layer or an ONNX node.
        input: A shape such as `"1x3x?x32..512"` or `(1, 3, None, (32, 512))`.
        on: The target, or several that one rewrite has to serve.
        opset: The model's opset, if not the target's.
        optimize: Whether the runtime's optimiser is on, if not as in the target.
        exact: Accept only equal bits.
        dtype: The element type of the input; by default `Layer.default_dtype`, mostly float32.
        bias: Whether a convolution has a bias.
        zero_pad: The spatial begins, then the ends, of a zero Pad in front of a pool. `input` is
            then the Pad's input, and the rewrite stands for both nodes.
        finite_inputs: The input holds no NaN or infinity, so a cheaper rewrite will do.
        portable: Keep the plain node only if the specification, its shape inference and every
            known ONNX Runtime get it right too.
        expected: Whose meaning an ONNX node has: `"onnx"`, the default, or `"torch"`.
        nonnegative_inputs: No input is below zero, so a maximum does not need the Pad's zeros.
        any_float_type: Prefer nodes without real constants, as for the body of a function.

    Raises:
        NoRewriteError: There is no rewrite, or no exact one.
        poolproof.Error: The layer's own framework does not accept the layer or the shape.
    """
    targets = as_targets(on, opset=opset, optimize=optimize)
    if not targets:
        raise Error("on names no target", attribute="on")
    layer = _layer(layer)
    dtype = layer.default_dtype if dtype is None else dtype
    options = exact, dtype_name(dtype), bias, tuple(zero_pad), finite_inputs, portable
    baseline = _baseline(expected, targets[0])
    try:
        graph = _core.rewrite(
            layer, as_range(input), targets, *options, baseline, nonnegative_inputs, any_float_type
        )
    except Error as error:
        if error.kind != "unsupported":
            raise
        raise NoRewriteError(str(error), error.kind, error.cause_id, error.attribute) from None
    return Rewrite(graph)


def pad_fusion(
    layer: str | Layer,
    input: ShapeLike,
    zero_pad: Sequence[int],
    on: str | Target = "onnxruntime",
    *,
    opset: int | None = None,
    optimize: bool | None = None,
    dtype: Any = "float32",
    expected: str | Target | None = None,
    nonnegative_inputs: bool = False,
) -> PadFusion:
    """Whether a target folds a zero Pad into the pool `layer`, and so changes the answer.

    The arguments are those of `rewrite`. The Pad is taken to have constant amounts, no `axes`
    input, and no other consumer.
    """
    target = as_target(on, opset=opset, optimize=optimize)
    return _core.pad_fusion(
        _layer(layer),
        as_range(input),
        tuple(zero_pad),
        target,
        dtype_name(dtype),
        _baseline(expected, target),
        nonnegative_inputs,
    )


def _pair(what: str, ours: Sequence[str], theirs: Sequence[str] | None) -> dict[str, str]:
    theirs = ours if theirs is None else theirs
    if isinstance(theirs, str) or len(theirs) != len(ours):
        raise Error(f"{what} is {theirs!r}, but the rewrite needs names for {ours}", attribute=what)
    return dict(zip(ours, theirs, strict=True))


def _baseline(expected: str | Target | None, target: Target) -> Target | None:
    return as_target(expected, opset=target.opset) if isinstance(expected, str) else expected


def _layer(layer: str | Layer) -> Layer:
    return Layer(encodable(layer)) if isinstance(layer, str) else layer
