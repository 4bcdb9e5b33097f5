"""What is known about a value without running the model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray
from onnx import TensorProto, TypeProto

from poolproof import _core
from poolproof.onnx._io.tensors import MAX_RANK

# A shape as the C++ library takes it: each axis a size, or its least and greatest size.
ShapeRange = tuple[int | tuple[int, int], ...]

# A node's place: the index of each node and subgraph around it, then its own.
Place = tuple[int, ...]

# The most elements of a value that is followed as data. Shapes, pads and axes fit.
MAX_DATA = 64


@dataclass(frozen=True, eq=False)
class Size:
    """A size that is not known until run time. Two are the same size only if they are one object.

    It is a dynamic dimension of the model's input, which `root` names; or `rule`, which never
    falls, applied to `parent`; or, with neither, a size of which only the range is known.
    """

    low: int = 1
    high: int = _core.max_dynamic_extent
    root: str | None = None
    parent: Size | None = None
    rule: Callable[[int], int | None] | None = None
    # What `at` has answered, so that a long chain is not followed to its root again.
    _known: dict[int, int | None] = field(default_factory=dict, repr=False)

    @property
    def is_open(self) -> bool:
        """Whether nothing at all is known about it."""
        return self.root is None and (self.low, self.high) == (1, _core.max_dynamic_extent)

    def at(self, root_size: int) -> int | None:
        """This size when its root has that one; None if a layer on the way does not take it."""
        links, link = [], self
        while link.parent and root_size not in link._known:
            links.append(link)
            link = link.parent
        size = link._known.get(root_size, root_size)
        for link in reversed(links):
            size = link.rule(size) if link.rule and size is not None else None
            size = link._known[root_size] = size if size is not None and size >= 1 else None
        return size

    def followed_by(self, rule: Callable[[int], int | None], low: int, high: int) -> Size:
        # Past the limit of `?`, the rules for old runtimes give no answer.
        high = min(high, max(low + 1, _core.max_dynamic_extent))
        return Size(low, high, self.root, self, rule)


Dim = int | Size


def derived(dim: Dim, rule: Callable[[int], int]) -> Dim:
    """Applies a rule that never falls."""
    if isinstance(dim, int):
        return rule(dim)
    low, high = rule(dim.low), rule(dim.high)
    if low == high:
        return low
    return dim if (low, high) == (dim.low, dim.high) else dim.followed_by(rule, low, high)


def bounds(dim: Dim) -> tuple[int, int]:
    """The least and the greatest size. Empty tensors are left out where the size varies."""
    return (dim, dim) if isinstance(dim, int) else (max(dim.low, 1), max(dim.high, 1))


@dataclass(frozen=True)
class Value:
    """A tensor's element type and shape and, for a small one, its elements; each where known."""

    dtype: int = TensorProto.UNDEFINED
    shape: tuple[Dim, ...] | None = None
    # An array of objects where some elements are sizes.
    data: NDArray[Any] | None = None
    # The type of a sequence, map or optional.
    container: TypeProto | None = None
    # Whether it follows from a pooling or convolution node.
    after_layer: bool = False
    # The nodes that it follows from whose shapes the file's writer may have seen differently.
    doubts: frozenset[Place] = frozenset()
    # Whether it is certain to hold no negative number.
    nonnegative: bool = False
    # Reads a stored list that is too long for `data`, such as a scale for each channel.
    read: Callable[[], NDArray[Any] | None] | None = None

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        sizes = tuple(dim for dim in self.shape or () if isinstance(dim, int))
        return sizes if self.shape is not None and len(sizes) == len(self.shape) else None

    @property
    def range(self) -> ShapeRange:
        return tuple(dim if isinstance(dim, int) else bounds(dim) for dim in self.shape or ())

    def numbers(self) -> list[Any] | None:
        """The elements in a flat list, if each is a plain number."""
        if self.data is None or self.data.dtype == object:
            return None
        return list(self.data.ravel().tolist())

    def stored(self) -> NDArray[Any] | None:
        """The elements of a constant list of any length."""
        return self.read() if self.read else self.data

    def integers(self) -> list[int] | None:
        """The same, if each is an integer."""
        return self.numbers() if self.data is not None and self.data.dtype.kind in "iu" else None

    def dims(self) -> list[Dim] | None:
        """The elements of a tensor that holds sizes."""
        if self.data is not None and self.data.dtype.kind in "iuO":
            return list(self.data.ravel().tolist())
        length = self.static_shape
        if length and len(length) == 1 and length[0] <= MAX_RANK:
            return [Size() for _ in range(length[0])]
        return None

    def with_shape(self, shape: tuple[Dim, ...] | list[Dim] | None) -> Value:
        """A value of the same element type and another shape."""
        return Value(self.dtype, None if shape is None else tuple(shape))

    def following(self, inputs: list[Value]) -> Value:
        """The value, with what it inherits from the inputs of its node."""
        if not any(value.after_layer for value in inputs):
            return self
        sets = [value.doubts for value in (self, *inputs) if value.doubts]
        doubts = sets[0] if len(sets) == 1 else frozenset().union(*sets)
        return replace(self, after_layer=True, doubts=doubts)


def from_type(proto: TypeProto, sizes: dict[str, Dim]) -> Value:
    """Reads a type. `sizes` has the dimensions that names stand for."""
    kind = proto.WhichOneof("value")
    if kind != "tensor_type":
        return Value(container=proto if kind else None)
    tensor = proto.tensor_type
    if not tensor.HasField("shape") or len(tensor.shape.dim) > MAX_RANK:
        return Value(tensor.elem_type)
    shape = tuple(
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else sizes.get(dim.dim_param) or Size()
        for dim in tensor.shape.dim
    )
    return Value(tensor.elem_type, shape)


def to_type(value: Value, sizes: dict[str, Dim]) -> TypeProto:
    """Writes a type, and adds the names that it gives to dimensions to `sizes`."""
    if value.container is not None:
        return value.container
    proto = TypeProto()
    proto.tensor_type.elem_type = value.dtype
    if value.shape is not None:
        proto.tensor_type.shape.SetInParent()
    for dim in value.shape or ():
        entry = proto.tensor_type.shape.dim.add()
        if isinstance(dim, Size):
            entry.dim_param = str(id(dim))
            sizes[entry.dim_param] = dim
        elif 0 <= dim < 2**63:
            entry.dim_value = dim
    return proto


def _spanning(a: Dim, b: Dim) -> Size:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return Size(min(a_low, b_low), max(a_high, b_high))


def either(first: Value, second: Value, *, bounded: bool = False) -> Value:
    """What holds for a value that may be one or the other. Sizes that differ are left open, or
    with `bounded` lie between the two."""
    shape = None
    if (
        first.shape is not None
        and second.shape is not None
        and len(first.shape) == len(second.shape)
    ):
        pairs = zip(first.shape, second.shape, strict=True)
        shape = tuple(a if a == b else _spanning(a, b) if bounded else Size() for a, b in pairs)
    merged = Value(
        first.dtype or second.dtype,
        shape,
        container=first.container,
        nonnegative=first.nonnegative and second.nonnegative,
    )
    return merged.following([first, second])
