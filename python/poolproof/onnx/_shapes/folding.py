"""Follows the small tensors that hold shapes, pads and axes through the nodes that compute them."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, helper

from poolproof.onnx._io.graph import attribute
from poolproof.onnx._io.tensors import small_array
from poolproof.onnx._shapes.values import MAX_DATA, Dim, Size, Value, derived

Array = NDArray[Any]


def array_of(dims: list[Dim]) -> Array:
    """An array of objects only where some element is not a number."""
    return np.array(dims, object if any(isinstance(dim, Size) for dim in dims) else np.int64)


def operand(node: NodeProto, inputs: list[Value], position: int, name: str) -> list[int] | None:
    """A list that old opsets give as an attribute and later ones as an input. Empty if absent."""
    if position < len(node.input) and node.input[position]:
        return inputs[position].integers()
    return list(attribute(node, name, []))


def slices(node: NodeProto, inputs: list[Value]) -> dict[int, slice] | None:
    """What a Slice node takes of each axis that it names."""
    names = ("starts", "ends", "axes", "steps")
    starts, ends, axes, steps = (operand(node, inputs, i + 1, n) for i, n in enumerate(names))
    if starts is None or ends is None or axes is None or steps is None:
        return None
    parts = zip(starts, ends, steps or [1] * len(starts), strict=True)
    return {
        axis: slice(*part) for axis, part in zip(axes or range(len(starts)), parts, strict=True)
    }


def _slice(node: NodeProto, inputs: list[Value], data: Array) -> Array | None:
    taken = slices(node, inputs)
    if taken is None:
        return None
    index = [slice(None)] * data.ndim
    for axis, part in taken.items():
        index[axis] = part
    return data[tuple(index)]


def _truncating_division(a: Any, b: Any) -> Any:
    if isinstance(a, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": _truncating_division,
    "Mod": operator.mod,
    "Min": min,
    "Max": max,
}
_NUMERIC: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "And": np.logical_and,
    "Ceil": np.ceil,
    "Equal": np.equal,
    "Floor": np.floor,
    "Greater": np.greater,
    "Less": np.less,
    "Neg": np.negative,
    "Not": np.logical_not,
    "Or": np.logical_or,
    "Relu": lambda x: np.maximum(x, 0),
}
_EXTREMES: dict[str, Callable[..., Any]] = {"ReduceMax": np.max, "ReduceMin": np.min}


def _combine(op_type: str, a: Any, b: Any) -> Any:
    apply = _ARITHMETIC[op_type]
    if isinstance(b, Size) and op_type in ("Add", "Mul", "Min", "Max"):
        a, b = b, a
    if not isinstance(a, Size) and not isinstance(b, Size):
        return apply(a, b)
    if not isinstance(b, int) or op_type == "Mod" or (op_type in ("Mul", "Div") and b <= 0):
        return Size()
    # A size without a root may stand for any number, so its range says nothing.
    return derived(a, lambda size: apply(size, b)) if a.root else Size()


def _elements(node: NodeProto, inputs: list[Value], output: Value) -> Any:
    op_type = node.op_type
    if op_type == "Shape" and inputs[0].shape is not None:
        return array_of(list(inputs[0].shape[attribute(node, "start") : attribute(node, "end")]))
    if op_type == "Size" and inputs[0].static_shape is not None:
        return math.prod(inputs[0].static_shape)
    if op_type == "ConstantOfShape":
        fill = attribute(node, "value")
        element = np.zeros(1) if fill is None else small_array(fill, None, 1)
        return None if element is None else np.full(output.static_shape or (), element.item())
    if op_type == "CastLike":
        return inputs[0].data
    arrays = [v.data for v, name in zip(inputs, node.input, strict=True) if name]
    known = [array for array in arrays if array is not None]
    if not known or len(known) < len(arrays):
        return None
    if op_type in ("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Flatten"):
        return known[0]
    if op_type == "Expand":
        return np.broadcast_to(known[0], output.static_shape or ())
    if op_type == "Gather":
        return np.take(known[0], known[1], attribute(node, "axis", 0))
    if op_type == "Concat":
        return np.concatenate(known, attribute(node, "axis"))
    if op_type == "Slice":
        return _slice(node, inputs, known[0])
    if op_type == "Transpose":
        return np.transpose(known[0], attribute(node, "perm"))
    if op_type == "Clip" and all(array.dtype != object for array in known):
        given = [*(value.data for value in inputs[1:]), None, None]
        low, high = attribute(node, "min", given[0]), attribute(node, "max", given[1])
        return np.clip(known[0], low, high)
    if op_type in _EXTREMES and output.static_shape in ((), (1,)) and known[0].dtype != object:
        return _EXTREMES[op_type](known[0])
    if op_type == "Where" and known[0].dtype == bool:
        return np.where(*known)
    if op_type in _ARITHMETIC and len(known) == 2 and not attribute(node, "fmod"):
        return np.frompyfunc(lambda a, b: _combine(op_type, a, b), 2, 1)(*known)
    if op_type in _NUMERIC and all(array.dtype != object for array in known):
        return _NUMERIC[op_type](*known)
    return None


def fold(node: NodeProto, inputs: list[Value], output: Value) -> Array | None:
    """The elements of a standard node's first output, if it is small and they are known."""
    shape = output.static_shape
    if shape is None or len(shape) > 2 or max(shape, default=0) > MAX_DATA:
        return None
    if math.prod(shape) > MAX_DATA:
        return None
    try:
        with np.errstate(all="ignore"):
            elements = _elements(node, inputs, output)
            if elements is None:
                return None
            array = np.asarray(elements).reshape(shape)
            dtype = helper.tensor_dtype_to_np_dtype(output.dtype)
            if array.dtype == object and any(isinstance(item, Size) for item in array.flat):
                return array if dtype.kind == "i" else None
            return array.astype(dtype) if dtype.kind in "biuf" else None
    except (ArithmeticError, LookupError, TypeError, ValueError):
        # The node is malformed, which is the runtime's to report.
        return None
