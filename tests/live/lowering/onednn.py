"""Debian's oneDNN 2, through its C API."""

import ctypes
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p

import numpy as np

from lowering import output_sizes

_LIBRARY = ctypes.CDLL("libdnnl.so.2")
_F32, _INFERENCE, _CPU, _IN_ORDER = 3, 96, 1, 1
_SRC, _SRC_1, _DST, _WEIGHTS, _BIAS, _SOURCES = 1, 2, 17, 33, 41, 1024
_ALGORITHMS = {
    "Conv": 0x1,
    "ConvTranspose": 0xA,
    "MaxPool": 0x1FF,
    "kernel": 0x2FF,
    "input": 0x3FF,
    "Add": 0x1FFF0,
    "Mul": 0x1FFF1,
    "Div": 0x1FFF4,
    "ReduceMax": 0x2FFF2,
    "ReduceSum": 0x2FFF4,
    "ReduceMean": 0x2FFF6,
}
# The size of dnnl_memory_desc_t, and more than that of any operation's descriptor.
_Memory, _Operation = c_int64 * 87, c_int64 * 2048


class _Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


def _call(name, *arguments):
    if status := getattr(_LIBRARY, "dnnl_" + name)(*arguments):
        raise RuntimeError(f"dnnl_{name} gives the status {status}")


def _made(name, *arguments):
    handle = c_void_p()
    _call(name + "_create", byref(handle), *arguments)
    return handle


_ENGINE = _made("engine", _CPU, c_size_t(0))
_STREAM = _made("stream", _ENGINE, _IN_ORDER)


def _dims(values):
    return (c_int64 * 12)(*map(int, values))


def _described(array):
    memory, strides = _Memory(), [step // 4 for step in array.strides]
    _call(
        "memory_desc_init_by_strides", memory, array.ndim, _dims(array.shape), _F32, _dims(strides)
    )
    return memory


def _execute(description, arrays):
    primitive = _made("primitive", description)
    memories = {
        role: _made("memory", _described(array), _ENGINE, c_void_p(array.ctypes.data))
        for role, array in arrays.items()
    }
    arguments = (_Argument * len(arrays))(*memories.items())
    _call("primitive_execute", primitive, _STREAM, len(arrays), arguments)
    _call("stream_wait", _STREAM)
    for memory in memories.values():
        _call("memory_destroy", memory)
    _call("primitive_destroy", primitive)
    _call("primitive_desc_destroy", description)
    return arrays[_DST]


def _run(kind, arguments, arrays):
    operation = _Operation()
    _call(kind + "_desc_init", operation, *arguments)
    return _execute(_made("primitive_desc", operation, None, _ENGINE, None), arrays)


def _reorder(source, destination):
    ends = _described(source), _ENGINE, _described(destination), _ENGINE
    _execute(_made("reorder_primitive_desc", *ends, None), {_SRC: source, _DST: destination})


def _empty(shape):
    return np.full(shape, np.nan, np.float32)


def layer(op_type, p, x, w=None, b=None):
    gaps, pads = _dims(d - 1 for d in p.dilations), (_dims(p.pads_begin), _dims(p.pads_end))
    if w is None:
        y = _empty((*x.shape[:2], *output_sizes(op_type, p, x)))
        algorithm = _ALGORITHMS["MaxPool" if op_type == "MaxPool" else p.divisor]
        arguments = _INFERENCE, algorithm, _described(x), _described(y), _dims(p.strides)
        return _run(
            "pooling_v2_forward", (*arguments, _dims(p.kernel), gaps, *pads), {_SRC: x, _DST: y}
        )
    w = w.reshape(p.groups, -1, *w.shape[1:])
    w = w.swapaxes(1, 2).copy() if op_type == "ConvTranspose" else w
    y = _empty((len(x), p.groups * w.shape[1], *output_sizes(op_type, p, x)))
    arrays = {_SRC: x, _WEIGHTS: w, _DST: y} | ({} if b is None else {_BIAS: b})
    memories = _described(x), _described(w), None if b is None else _described(b), _described(y)
    kind = f"dilated_{'de' * (op_type == 'ConvTranspose')}convolution_forward"
    return _run(
        kind, (_INFERENCE, _ALGORITHMS[op_type], *memories, _dims(p.strides), gaps, *pads), arrays
    )


def other(op_type, settings, arrays, shape):
    x, y = arrays[0], _empty(shape)
    if op_type == "Reshape":
        # Another descriptor for the same memory.
        return x.reshape(shape)
    if op_type == "Slice":
        _reorder(
            x[tuple(slice(a, a + n) for a, n in zip(settings["starts"], shape, strict=True))], y
        )
    elif op_type == "Pad":
        y.fill(settings["value"])
        _reorder(
            x, y[tuple(slice(a, a + n) for a, n in zip(settings["begins"], x.shape, strict=True))]
        )
    elif op_type == "Concat":
        sources = (_Memory * len(arrays))(*map(_described, arrays))
        arguments = _described(y), len(arrays), settings["axis"], sources, None, _ENGINE
        _execute(
            _made("concat_primitive_desc", *arguments),
            {**dict(enumerate(arrays, _SOURCES)), _DST: y},
        )
    elif op_type.startswith("Reduce") and y.size == x.size:
        # It takes no reduction of one cell, which is a copy.
        _reorder(x, y)
    elif op_type.startswith("Reduce"):
        arguments = _ALGORITHMS[op_type], _described(x), _described(y), c_float(0), c_float(0)
        _run("reduction", arguments, {_SRC: x, _DST: y})
    else:
        second = arrays[1].reshape((1,) * (x.ndim - arrays[1].ndim) + arrays[1].shape)
        memories = _described(x), _described(second), _described(y)
        _run("binary", (_ALGORITHMS[op_type], *memories), {_SRC: x, _SRC_1: second, _DST: y})
    return y
