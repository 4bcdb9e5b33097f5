"""Debian's XNNPACK, through its subgraph API."""

import ctypes
import math
from ctypes import byref, c_float, c_size_t, c_uint32, c_void_p

import numpy as np

from lowering import output_sizes

_LIBRARY = ctypes.CDLL("libXNNPACK.so.0")
_UNCLAMPED = c_float(-math.inf), c_float(math.inf)
_FP32, _INPUT, _OUTPUT, _NO_ID = 1, 1, 2, c_uint32(2**32 - 1)
# Its kernels read a little past the end.
_SLACK = 16


class _External(ctypes.Structure):
    _fields_ = (("id", c_uint32), ("data", c_void_p))


def _call(name, *arguments):
    if status := getattr(_LIBRARY, "xnn_" + name)(*arguments):
        raise RuntimeError(f"xnn_{name} gives the status {status}")


def _sizes(values):
    return (c_size_t * len(values))(*map(int, values))


def _run(operator, settings, arrays, shape):
    _call("initialize", None)
    graph, runtime = c_void_p(), c_void_p()
    _call("create_subgraph", 2, 0, byref(graph))
    arrays = [*arrays, np.full(shape, np.nan, np.float32)]
    buffers = [np.append(array.ravel(), np.zeros(_SLACK, np.float32)) for array in arrays]
    ids = [c_uint32() for _ in arrays]
    for i, (array, buffer, id_) in enumerate(zip(arrays, buffers, ids, strict=True)):
        roles = {0: (None, 0, _INPUT), len(arrays) - 1: (None, 1, _OUTPUT)}
        role = roles.get(i, (c_void_p(buffer.ctypes.data), _NO_ID, 0))
        dims = c_size_t(array.ndim), _sizes(array.shape)
        _call("define_tensor_value", graph, _FP32, *dims, *role, byref(id_))
    _call("define_" + operator, graph, *settings, *ids, 0)
    _call("create_runtime", graph, byref(runtime))
    ends = (_External * 2)((0, buffers[0].ctypes.data), (1, buffers[-1].ctypes.data))
    _call("setup_runtime", runtime, c_size_t(2), ends)
    _call("invoke_runtime", runtime)
    _call("delete_runtime", runtime)
    _call("delete_subgraph", graph)
    assert not buffers[-1][-_SLACK:].any()
    return buffers[-1][:-_SLACK].reshape(shape)


def layer(op_type, p, x, w=None, b=None):
    (top, left), (bottom, right) = p.pads_begin, p.pads_end
    arrays, channels = [x.transpose(0, 2, 3, 1)], x.shape[1]
    settings = [top, right, bottom, left, *p.output_padding, *p.kernel, *p.strides]
    settings += p.dilations if op_type != "AveragePool" else ()
    if op_type == "ConvTranspose":
        # From groups, inputs, outputs to groups, outputs, inputs.
        w = (
            w.reshape(p.groups, -1, *w.shape[1:])
            .swapaxes(1, 2)
            .reshape(-1, channels // p.groups, *p.kernel)
        )
    if w is not None:
        settings += [p.groups, c_size_t(w.shape[1]), c_size_t(len(w) // p.groups)]
        arrays += [w.transpose(0, 2, 3, 1), np.zeros(len(w), np.float32) if b is None else b]
        channels = len(w)
    operator = {
        "AveragePool": "average_pooling_2d",
        "GlobalAveragePool": "global_average_pooling_2d",
        "MaxPool": "max_pooling_2d",
        "Conv": "convolution_2d",
        "ConvTranspose": "deconvolution_2d",
    }[op_type]
    settings = [] if op_type.startswith("Global") else settings
    shape = len(x), *output_sizes(op_type, p, x), channels
    return _run(operator, [*settings, *_UNCLAMPED], arrays, shape).transpose(0, 3, 1, 2)


def other(op_type, settings, arrays, shape):
    if op_type == "Reshape":
        return _run("static_reshape", [c_size_t(len(shape)), _sizes(shape)], arrays, shape)
    if op_type == "Pad":
        pads = _sizes(settings["begins"]), _sizes(settings["ends"]), c_float(settings["value"])
        return _run("static_constant_pad", pads, arrays, shape)
    operator = {"Add": "add2", "Mul": "multiply2", "Div": "divide"}[op_type]
    return _run(operator, _UNCLAMPED, arrays, shape)
