"""The output shapes of nodes other than pooling and convolution.

ONNX's own inference runs on one node at a time. It loses every dynamic size that a node changes,
so the operators that commonly stand between layers have rules here that keep them.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import onnx
from onnx import NodeProto, TypeProto, helper, numpy_helper

from poolproof.onnx._io.graph import attribute, is_standard, schema_of
from poolproof.onnx._shapes.folding import fold, operand, slices
from poolproof.onnx._shapes.values import Dim, Size, Value, bounds, derived, from_type, to_type

Shape = list[Dim] | None


class ShapeError(Exception):
    """A node cannot run on the shapes that reach it."""


def _ask_onnx(node: NodeProto, inputs: list[Value], opsets: dict[str, int]) -> list[Value]:
    unknown = [Value()] * len(node.output)
    domain = "" if is_standard(node) else node.domain
    schema = schema_of(node.op_type, domain, opsets.get(domain, 0))
    named = {name: value for name, value in zip(node.input, inputs, strict=True) if name}
    if schema is None or not all(value.dtype or value.container for value in named.values()):
        return unknown
    sizes: dict[str, Dim] = {}
    try:
        types: dict[str, TypeProto] = onnx.shape_inference.infer_node_outputs(
            schema,
            node,
            {name: to_type(value, sizes) for name, value in named.items()},
            {
                name: numpy_helper.from_array(value.data)
                for name, value in named.items()
                if value.data is not None and value.data.dtype != object
            },
            opset_imports=[helper.make_opsetid(domain, opsets[domain])],
        )
    except onnx.shape_inference.InferenceError as error:
        raise ShapeError(str(error).removeprefix("[ShapeInferenceError] ")) from None
    except (onnx.checker.ValidationError, IndexError, MemoryError, RuntimeError, ValueError):
        return unknown
    return [from_type(types[name], sizes) if name in types else Value() for name in node.output]


def _broadcast(shapes: list[Shape]) -> Shape:
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes):
        return None
    result: list[Dim] = []
    for back in range(max(map(len, known)), 0, -1):
        dims = [shape[-back] for shape in known if len(shape) >= back and shape[-back] != 1]
        fixed = {dim for dim in dims if isinstance(dim, int)}
        if len(fixed) > 1:
            raise ShapeError(f"the sizes {min(fixed)} and {max(fixed)} do not broadcast")
        # Branches that meet have equal sizes, however each was computed.
        rooted = [dim for dim in dims if isinstance(dim, Size) and dim.root]
        result.append([*fixed, *rooted, *dims, 1][0])
    return result


def _shape(value: Value) -> Shape:
    return None if value.shape is None else list(value.shape)


def _elementwise(_: NodeProto, inputs: list[Value]) -> Shape:
    return _broadcast([_shape(value) for value in inputs])


def _expand(_: NodeProto, inputs: list[Value]) -> Shape:
    return _broadcast([_shape(inputs[0]), inputs[1].dims()])


def _constant_of_shape(_: NodeProto, inputs: list[Value]) -> Shape:
    return inputs[0].dims()


def _plus(dim: Dim, amount: int) -> Dim:
    return derived(dim, lambda size: size + amount)


def _pad(node: NodeProto, inputs: list[Value]) -> Shape:
    shape, pads = _shape(inputs[0]), operand(node, inputs, 1, "pads")
    axes = operand(node, inputs, 3, "axes")
    if shape is None or pads is None or axes is None:
        return shape and [Size() for _ in shape]
    for i, axis in enumerate(axes or range(len(shape))):
        shape[axis] = _plus(shape[axis], pads[i] + pads[i + len(pads) // 2])
    return shape


def _concat(node: NodeProto, inputs: list[Value]) -> Shape:
    shapes = [list(value.shape) for value in inputs if value.shape is not None]
    if len(shapes) < len(inputs):
        return None
    axis = attribute(node, "axis")
    joined = [shape[axis] for shape in shapes]
    for shape in shapes:
        shape[axis] = 1
    for dims in zip(*shapes, strict=True):
        if len(sizes := {dim for dim in dims if isinstance(dim, int)}) > 1:
            raise ShapeError(f"the sizes {min(sizes)} and {max(sizes)} cannot be joined")
    result = _broadcast([*shapes]) or []
    fixed = sum(dim for dim in joined if isinstance(dim, int))
    varying = [dim for dim in joined if isinstance(dim, Size)]
    if len(varying) > 1:
        result[axis] = Size(fixed + sum(bounds(dim)[0] for dim in varying))
    else:
        result[axis] = _plus(varying[0], fixed) if varying else fixed
    return result


def _sliced_length(part: slice, size: int) -> int:
    return len(range(*part.indices(max(size, 0))))


def _slice(node: NodeProto, inputs: list[Value]) -> Shape:
    shape, taken = _shape(inputs[0]), slices(node, inputs)
    if shape is None:
        return None
    if taken is None:
        axes = operand(node, inputs, 3, "axes")
        for axis in axes or range(len(shape)):
            shape[axis] = Size()
        return shape
    for axis, part in taken.items():
        dim = shape[axis]
        rises = isinstance(dim, int) or (
            part.step > 0 and (part.start >= 0 or part.stop < 0 or part.stop >= dim.high)
        )
        shape[axis] = derived(dim, partial(_sliced_length, part)) if rises else Size()
    return shape


def _scaled(scale: float, size: int) -> int:
    return math.floor(np.float32(size) * np.float32(scale))


def _resize(node: NodeProto, inputs: list[Value]) -> Shape:
    shape = _shape(inputs[0])
    if shape is None:
        return None
    axes = attribute(node, "axes") or range(len(shape))
    if len(inputs) > 3 and node.input[3]:
        stretches = attribute(node, "keep_aspect_ratio_policy", "stretch") == "stretch"
        sizes = inputs[3].dims() if stretches else None
    else:
        scales = attribute(node, "scales") or inputs[min(len(inputs) - 1, 2)].numbers()
        crops = attribute(node, "coordinate_transformation_mode") == "tf_crop_and_resize"
        sizes = None
        if scales and not crops:
            pairs = zip(axes, scales, strict=True)
            sizes = [derived(shape[axis], partial(_scaled, scale)) for axis, scale in pairs]
    for i, axis in enumerate(axes):
        shape[axis] = sizes[i] if sizes else Size()
    return shape


def _reshape(node: NodeProto, inputs: list[Value]) -> Shape:
    source, asked = inputs[0].shape, inputs[1].dims()
    if asked is None:
        return None
    shape = list(asked)
    for i, dim in enumerate(asked):
        if dim == 0 and not attribute(node, "allowzero"):
            shape[i] = Size() if source is None else source[i]
    if source is None:
        return [Size() if dim == -1 else dim for dim in shape]
    have = math.prod(dim for dim in source if isinstance(dim, int))
    need = math.prod(dim for dim in shape if isinstance(dim, int) and dim != -1)
    before = Counter(dim for dim in source if isinstance(dim, Size))
    after = Counter(dim for dim in shape if isinstance(dim, Size))
    rest: Dim = Size()
    if before == after:
        if (need == 0 or have % need != 0) if -1 in shape else have != need:
            sizes = ", ".join("?" if isinstance(dim, Size) else str(dim) for dim in asked)
            raise ShapeError(f"the shape [{sizes}] does not fit {have} elements")
        rest = have // need if need else 0
    elif (before - after).total() == 1 and not after - before and need > 0:
        rest = derived(next(iter(before - after)), lambda size: size * have // need)
    return [rest if dim == -1 else dim for dim in shape]


_ELEMENTWISE = "Add And Div Equal Greater Less Max Mean Min Mod Mul Or Pow PRelu Sub Sum Where Xor"
_RULES: dict[str, Callable[[NodeProto, list[Value]], Shape]] = {
    **dict.fromkeys(_ELEMENTWISE.split(), _elementwise),
    "Concat": _concat,
    "ConstantOfShape": _constant_of_shape,
    "Expand": _expand,
    "Pad": _pad,
    "Reshape": _reshape,
    "Resize": _resize,
    "Slice": _slice,
    "Upsample": _resize,
}


def _output_dtype(node: NodeProto, inputs: list[Value]) -> int:
    if node.op_type == "ConstantOfShape":
        fill = attribute(node, "value")
        return int(fill.data_type if fill else onnx.TensorProto.FLOAT)
    if node.op_type in ("Equal", "Greater", "Less"):
        return onnx.TensorProto.BOOL
    return inputs[1 if node.op_type == "Where" else 0].dtype


def _by_rule(node: NodeProto, inputs: list[Value]) -> Value:
    try:
        shape = _RULES[node.op_type](node, inputs)
        if shape is not None:
            shape = [Size() if isinstance(d, int) and not 0 <= d < 2**63 else d for d in shape]
        return Value(_output_dtype(node, inputs)).with_shape(shape)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # The node is malformed, which is the runtime's to report.
        return Value()


def infer(node: NodeProto, inputs: list[Value], opsets: dict[str, int]) -> list[Value]:
    """A value for each output. Raises `ShapeError` where the input shapes do not fit the node."""
    if not is_standard(node):
        return _ask_onnx(node, inputs, opsets)
    # Before opset 7, operators broadcast by attributes of their own.
    if node.op_type in _RULES and opsets.get("", 0) >= 7 and len(node.output) == 1:
        outputs = [_by_rule(node, inputs)]
    else:
        outputs = _ask_onnx(node, inputs, opsets)
    data = fold(node, inputs, outputs[0]) if outputs else None
    return outputs if data is None else [replace(outputs[0], data=data), *outputs[1:]]
