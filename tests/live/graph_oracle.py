"""Runs an ONNX model as it is meant, with no help from poolproof.

PyTorch computes every pool and convolution. Any other node runs alone on ONNX Runtime, without the
optimiser and without shapes.
"""

import math
from collections import ChainMap

import numpy as np
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch.nn import functional

_sessions = {}


class UndefinedError(Exception):
    """The model has no meaning on this input."""


class EmptyWindowError(UndefinedError):
    """A window holds no input. PyTorch then gives -inf or nothing, and the runtime a number."""


def open_session(model, *, optimize=True, level=None, save_to=None):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    levels = onnxruntime.GraphOptimizationLevel
    level = level or ("ORT_ENABLE_ALL" if optimize else "ORT_DISABLE_ALL")
    options.graph_optimization_level = getattr(levels, level)
    if save_to:
        options.optimized_model_filepath = str(save_to)
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers, enable_fallback=0
    )


def alone(node, inputs, opset):
    feeds = {f"x{i}": x for i, x in enumerate(inputs) if x is not None}
    outputs = [f"y{i}" for i in range(len(node.output))]
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    single = helper.make_node(node.op_type, names, outputs, domain=node.domain)
    single.attribute.extend(node.attribute)
    key = single.SerializeToString(), opset, tuple(x.dtype for x in feeds.values())
    try:
        if key not in _sessions:
            types = {name: helper.np_dtype_to_tensor_dtype(x.dtype) for name, x in feeds.items()}
            graph = helper.make_graph(
                [single],
                "node",
                [helper.make_tensor_value_info(name, kind, None) for name, kind in types.items()],
                [helper.make_empty_tensor_value_info(name) for name in outputs],
            )
            imports = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
            model = helper.make_model(graph, opset_imports=imports, ir_version=8)
            _sessions[key] = open_session(model, optimize=False)
        return _sessions[key].run(None, feeds)
    except Exception as error:
        raise UndefinedError(error) from None


def windows(attributes, x, kernel):
    """The strides, the dilations, and each axis's two pads with auto_pad worked out."""
    rank = len(kernel)
    strides, dilations = (attributes.get(key) or [1] * rank for key in ("strides", "dilations"))
    pads, mode = attributes.get("pads") or [0] * 2 * rank, attributes.get("auto_pad", b"NOTSET")
    pairs = list(zip(pads[:rank], pads[rank:], strict=True))
    if mode.startswith(b"SAME"):
        axes = zip(x.shape[2:], kernel, strides, dilations, strict=True)
        totals = [max((math.ceil(n / s) - 1) * s + (k - 1) * d + 1 - n, 0) for n, k, s, d in axes]
        pairs = [(t // 2, t - t // 2)[:: 1 if mode == b"SAME_UPPER" else -1] for t in totals]
    return strides, dilations, pairs


def padded(x, pairs, value=0.0):
    return functional.pad(x, [pad for pair in reversed(pairs) for pad in pair], value=value)


def pool(op_type, attributes, x, opset):
    rank, is_max = x.dim() - 2, "Max" in op_type
    if op_type.startswith("Global"):
        return getattr(functional, f"adaptive_{'max' if is_max else 'avg'}_pool{rank}d")(x, 1)
    kernel, ceil_mode = attributes["kernel_shape"], bool(attributes.get("ceil_mode"))
    strides, dilations, pairs = windows(attributes, x, kernel)
    counts_pads = bool(attributes.get("count_include_pad"))
    max_pool = getattr(functional, f"max_pool{rank}d")
    if all(a == b <= k // 2 for (a, b), k in zip(pairs, kernel, strict=True)):
        padding = [a for a, _ in pairs]
        if is_max:
            return max_pool(x, kernel, strides, padding, dilations, ceil_mode)
        if set(dilations) == {1}:
            return getattr(functional, f"avg_pool{rank}d")(
                x, kernel, strides, padding, ceil_mode, counts_pads
            )
    # PyTorch has no such layer, so this follows the specification.
    overhang = []
    for n, k, s, d, (a, b) in zip(x.shape[2:], kernel, strides, dilations, pairs, strict=True):
        more = -(n + a + b - (k - 1) * d - 1) % s if ceil_mode else 0
        dropped = opset >= 22 and b + more > (k - 1) * d
        overhang.append((0, 0 if dropped else more))
    if is_max:
        return max_pool(
            padded(padded(x, pairs, -math.inf), overhang, -math.inf), kernel, strides, 0, dilations
        )

    def sums(values):
        ones = torch.ones(x.shape[1], 1, *kernel)
        return getattr(functional, f"conv{rank}d")(
            padded(values, overhang), ones, None, strides, 0, dilations, x.shape[1]
        )

    return sums(padded(x, pairs)) / sums(padded(torch.ones_like(x), pairs, float(counts_pads)))


def convolve(op_type, attributes, x, weight, bias=None):
    rank, group = x.dim() - 2, attributes.get("group", 1)
    strides, dilations, pairs = windows(attributes, x, weight.shape[2:])
    if op_type == "Conv":
        return getattr(functional, f"conv{rank}d")(
            padded(x, pairs), weight, bias, strides, 0, dilations, group
        )
    extra, padding = attributes.get("output_padding", 0), [a for a, _ in pairs]
    return getattr(functional, f"conv_transpose{rank}d")(
        x, weight, bias, strides, padding, extra, group, dilations
    )


def real(q, scale, zero_point):
    shape = (-1, *[1] * (q.ndim - 1)) if scale.size > 1 else ()
    return (q.astype(np.float32) - zero_point.reshape(shape)) * scale.reshape(shape)


def layer(op_type, attributes, inputs, opset):
    if op_type.startswith("QLinear"):
        x, *rest = inputs
        operands = [real(x, *rest[:2])]
        if op_type == "QLinearConv":
            operands += [real(*rest[2:5]), *(b * rest[0] * rest[3] for b in rest[7:])]
        scale, zero_point = rest[5:7] if op_type == "QLinearConv" else rest[2:4]
        operands = [operand.astype(np.float32) for operand in operands]
        y = layer(op_type.removeprefix("QLinear"), attributes, operands, opset)
        limits = np.iinfo(zero_point.dtype)
        return np.clip(np.rint(y / scale) + zero_point, limits.min, limits.max).astype(limits.dtype)
    x, *rest = (torch.from_numpy(np.array(x, np.float32)) for x in inputs if x is not None)
    try:
        y = (
            pool(op_type, attributes, x, opset)
            if "Pool" in op_type
            else convolve(op_type, attributes, x, *rest)
        )
    except (RuntimeError, ValueError) as error:
        raise UndefinedError(error) from None
    if not y.numel():
        raise UndefinedError("there is no window")
    if not y.isfinite().all():
        raise EmptyWindowError
    return y.numpy().astype(inputs[0].dtype)


class Oracle:
    def __init__(self, opset, functions=()):
        self.opset, self.functions = opset, functions

    def step(self, node, values):
        """Runs one node, and adds its outputs to `values`."""
        if any(name and name not in values for name in node.input):
            raise UndefinedError("the nodes are out of order")
        inputs = [values[name] if name else None for name in node.input]
        attributes = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
        if node.domain == "local":
            body = next(f for f in self.functions if f.name == node.op_type)
            outputs = self.body(
                body.node, ChainMap(dict(zip(body.input, inputs, strict=True))), body.output
            )
        elif node.op_type == "Constant":
            outputs = [numpy_helper.to_array(attributes["value"])]
        elif node.op_type == "If":
            outputs = self.graph(
                attributes["then_branch" if inputs[0] else "else_branch"], [], values
            )
        elif node.op_type == "Loop":
            outputs = inputs[2:]
            for i in range(inputs[0].item()):
                outputs = self.graph(
                    attributes["body"], [np.array(i), np.array(True), *outputs], values
                )[1:]
        elif "Pool" in node.op_type or "Conv" in node.op_type:
            outputs = [layer(node.op_type, attributes, inputs, self.opset)]
        else:
            outputs = alone(node, inputs, self.opset)
        values.update(zip(node.output, outputs, strict=False))

    def body(self, nodes, values, outputs):
        for node in nodes:
            self.step(node, values)
        return [values[name] for name in outputs]

    def graph(self, graph, inputs, outer, own=None):
        own = {} if own is None else own
        own.update({tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer})
        own.update(zip((entry.name for entry in graph.input), inputs, strict=False))
        return self.body(graph.node, outer.new_child(own), [entry.name for entry in graph.output])


def meant(model, x, values=None):
    """The model's outputs. `values` gets all of its main graph's. Raises `UndefinedError`."""
    opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    return Oracle(opset, model.functions).graph(model.graph, [x], ChainMap(), values)
