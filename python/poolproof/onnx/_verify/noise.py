"""How far a model's outputs move by rounding alone, measured on the expected side."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper

from poolproof.onnx._io.file import Model
from poolproof.onnx._io.graph import attribute, is_op, nested_bodies, node_name
from poolproof.onnx._verify.report import OutputComparison

PROBES = 3
# How many times the probes' differences an output's may be.
_MARGIN = 4

Disturb = Callable[[Any], Any]

_RANDOM = ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")


def _nodes(proto: ModelProto) -> list[Any]:
    tops = (proto.graph, *proto.functions)
    return [node for top in tops for body in nested_bodies(top) for node in body.node]


def has_16_bits(model: Model) -> bool:
    graph = model.proto.graph
    types = {entry.type.tensor_type.elem_type for entry in (*graph.input, *graph.output)}
    types |= {tensor.data_type for tensor in graph.initializer}
    return bool(types & {TensorProto.FLOAT16, TensorProto.BFLOAT16})


def is_quantized(model: Model) -> bool:
    return any(node.op_type.endswith("QuantizeLinear") for node in _nodes(model.proto))


def precision(model: Model) -> float:
    """The relative size of one rounding: half a quantisation step, or a few units of a float."""
    if is_quantized(model):
        return 2.0**-8
    return 2.0**-10 if has_16_bits(model) else 2.0**-22


def disturbance(size: float, seed: int) -> Disturb:
    random = np.random.default_rng(seed)

    def disturb(array: Any) -> Any:
        if array.dtype.kind != "f":
            return array
        return np.asarray(array * (1 + size * random.uniform(-1, 1, array.shape)), array.dtype)

    return disturb


def _distances(first: Any, second: Any) -> Any:
    """The largest difference, and the root of the mean square. Integers are taken for labels."""
    if first.dtype.kind in "bi" and first.dtype.itemsize != 1:
        return np.array([np.count_nonzero(first != second)] * 2)
    gaps = np.abs(first.astype(np.float64) - second)
    gaps = gaps[np.isfinite(gaps)]
    return np.array([gaps.max(initial=0), np.sqrt(np.square(gaps).sum() / max(gaps.size, 1))])


def noise_in(outputs: Sequence[OutputComparison], probes: Sequence[list[Any]]) -> float | None:
    """The most that the probes move a differing output. None if they do not explain it."""
    most = 0.0
    for position, output in enumerate(outputs):
        if output.ok:
            continue
        found, expected = output.diff, output.expected
        if found is None or found.nan_mismatches or found.infinity_mismatches:
            return None
        moved = [probe[position] for probe in probes if len(probe) == len(outputs)]
        moved = [array for array in moved if array.shape == expected.shape]
        if not moved or expected.dtype.kind in "OSUc":
            return None
        noise = np.max([_distances(expected, array) for array in moved], axis=0)
        if (_distances(expected, output.actual) > _MARGIN * noise).any():
            return None
        most = max(most, float(noise[0]))
    return most


def without_randomness(model: Model) -> tuple[Model, tuple[str, ...]]:
    """The model with its random nodes giving their mean, so that runs compare; and their names."""
    if not any(is_op(node, *_RANDOM) for node in _nodes(model.proto)):
        return model, ()
    proto = ModelProto()
    proto.CopyFrom(model.with_weights())
    nodes = [node for node in _nodes(proto) if is_op(node, *_RANDOM)]
    for node in nodes:
        mean = (attribute(node, "low", 0.0) + attribute(node, "high", 1.0)) / 2
        mean = attribute(node, "mean", 0.0) if "Normal" in node.op_type else mean
        kept = [entry for entry in node.attribute if entry.name in ("dtype", "shape")]
        node.op_type = node.op_type.replace("Normal", "Uniform")
        del node.attribute[:]
        node.attribute.extend(
            [*kept, *(helper.make_attribute(end, mean) for end in ("low", "high"))]
        )
    return Model(proto, None), tuple(map(node_name, nodes))
