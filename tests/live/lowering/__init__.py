"""Runs a rewrite on a real library, node by node, as a converter would lower it.

Each module has `layer` and `other`. A layer is given only its parameters, never its attributes.
Arrays are N, C, spatial between the nodes, and only folded nodes are computed by NumPy.
"""

import numpy as np
from onnx import helper, numpy_helper

LAYERS = ("AveragePool", "MaxPool", "GlobalAveragePool", "Conv", "ConvTranspose")


def output_sizes(op_type, p, x):
    along = zip(
        x.shape[2:], p.kernel, p.strides, p.dilations, p.pads_begin, p.pads_end, strict=True
    )
    if op_type != "ConvTranspose":
        return [(n + b + e - (k - 1) * d - 1) // s + 1 for n, k, s, d, b, e in along]
    sizes = [(n - 1) * s + (k - 1) * d + 1 - b - e for n, k, s, d, b, e in along]
    return [size + extra for size, extra in zip(sizes, p.output_padding, strict=True)]


def _plain(op_type, attributes, x, *others):
    """The operator in a form without opsets and negative numbers, and its output's shape."""
    if op_type in ("Unsqueeze", "Squeeze"):
        move = np.expand_dims if op_type == "Unsqueeze" else np.squeeze
        return "Reshape", {}, [x], move(x, tuple(others[0])).shape
    if op_type in ("Reshape", "Identity"):
        sizes = [size or x.shape[i] for i, size in enumerate(others[0])] if others else x.shape
        return "Reshape", {}, [x], x.reshape(sizes).shape
    if op_type == "Slice":
        parts = [slice(None)] * x.ndim
        for start, end, axis in zip(*others, strict=True):
            parts[axis] = slice(start, end)
        starts = [part.indices(n)[0] for part, n in zip(parts, x.shape, strict=True)]
        return op_type, {"starts": starts}, [x], x[tuple(parts)].shape
    if op_type == "Pad":
        begins, ends = others[0].reshape(2, -1).tolist()
        settings = {"begins": begins, "ends": ends, "value": float(others[1]) if others[1:] else 0}
        return op_type, settings, [x], tuple(np.add(x.shape, begins) + ends)
    if op_type.startswith("Reduce"):
        axes = [int(axis) for axis in others[0]]
        return (
            op_type,
            {"axes": axes},
            [x],
            x.sum(tuple(axes), keepdims=attributes["keepdims"]).shape,
        )
    if op_type == "Gather":
        return op_type, attributes, [x, *others], x.take(others[0], attributes["axis"]).shape
    if op_type == "Concat":
        return (
            op_type,
            attributes,
            [x, *others],
            np.concatenate([x, *others], attributes["axis"]).shape,
        )
    return op_type, {}, [x, *others], np.broadcast_shapes(x.shape, others[0].shape)


def folded(op_type, settings, arrays, shape):
    (x,) = arrays
    if op_type == "Pad":
        return np.pad(
            x,
            [*zip(settings["begins"], settings["ends"], strict=True)],
            constant_values=settings["value"],
        )
    if op_type == "Slice":
        return x[tuple(slice(a, a + n) for a, n in zip(settings["starts"], shape, strict=True))]
    return x.reshape(shape)


def run(library, rewrite, inputs):
    nodes, constants = rewrite.to_onnx()
    values = dict(zip(rewrite.inputs, inputs, strict=True))
    values |= {tensor.name: numpy_helper.to_array(tensor) for tensor in constants}
    for node, p, is_folded in zip(nodes, rewrite.parameters, rewrite.folded, strict=True):
        arrays = [np.array(values[name], order="C") for name in node.input]
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        if node.op_type in LAYERS:
            values[node.output[0]] = library.layer(node.op_type, p, *arrays)
        else:
            plain = _plain(node.op_type, attributes, *arrays)
            values[node.output[0]] = folded(*plain) if is_folded else library.other(*plain)
    return values["Y"]
