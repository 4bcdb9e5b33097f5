"""Layers, shapes and targets, from the forms in which callers give them."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from poolproof import _core
from poolproof._core import Layer, Target
from poolproof._error import Error
from poolproof._programs.modules import is_module, module_text

# `1x3x?x32..512`, or for each axis a size, a `(min, max)` pair, or None for any size.
ShapeLike = str | Sequence[int | tuple[int, int] | None]

# One target or several, each as text or a `Target`.
TargetsLike = str | Target | Iterable[str | Target]

# The attributes of a quantised layer that its node has as inputs, in their order there.
SCALES = ("x_scale", "x_zero_point", "y_scale", "y_zero_point")


def as_range(shape: ShapeLike) -> tuple[int | tuple[int, int], ...]:
    """Each axis as a size, or as its least and greatest size."""
    if isinstance(shape, str):
        return _core.parse_shape_range(encodable(shape))
    try:
        sizes = [
            "?"
            if size is None
            else "{}..{}".format(*map(operator.index, size))
            if isinstance(size, tuple) and len(size) == 2
            else str(operator.index(size))
            for size in shape
        ]
    except TypeError:
        raise Error(
            f"shape is {shape!r}, but each axis must be a size, a (min, max) pair or None"
        ) from None
    return _core.parse_shape_range(",".join(sizes))


def known_sizes(shape: Sequence[int | tuple[int, int]]) -> tuple[int | None, ...]:
    """The shape with None for each axis that varies."""
    return tuple(size if isinstance(size, int) else None for size in shape)


def as_target(
    on: str | Target, *, opset: int | None = None, optimize: bool | None = None
) -> Target:
    """The target, with those of its settings replaced that are given."""
    if not isinstance(on, str | Target):
        raise TypeError(f"a target must be text or a poolproof.Target, not {type(on).__name__}")
    target = Target(encodable(on)) if isinstance(on, str) else on
    if opset is not None:
        target = target.with_opset(opset)
    return target if optimize is None else target.with_optimize(bool(optimize))


def listed(on: TargetsLike) -> Iterable[str | Target]:
    """One target as a list of one. So is anything else, for `as_target` to refuse."""
    return [on] if isinstance(on, str | Target) or not isinstance(on, Iterable) else on


def as_targets(
    on: TargetsLike,
    *,
    opset: int | None = None,
    optimize: bool | None = None,
    producer: str | None = None,
) -> list[Target]:
    """The same for one or several, where `all` stands for every release of every runtime."""
    targets = [
        as_target(target, opset=opset, optimize=optimize)
        for each in listed(on)
        for target in (_core.parse_targets(encodable(each)) if isinstance(each, str) else [each])
    ]
    return targets if producer is None else [t.with_producer(encodable(producer)) for t in targets]


def encodable(text: str) -> str:
    """Replaces the lone surrogates that stand for stray bytes on a command line."""
    return text.encode(errors="replace").decode()


def layer_text(layer: Any) -> str:
    """For text, a `Layer`, or one of PyTorch's pooling and convolution modules."""
    if is_module(layer):
        return module_text(layer)
    if not isinstance(layer, str | Layer):
        raise TypeError(
            "a layer must be text or a poolproof.Layer, or a PyTorch module, not "
            + type(layer).__name__
        )
    return encodable(str(layer))


def dtype_name(dtype: Any) -> str:
    """The library's name for text, or for one of NumPy's or PyTorch's element types."""
    return _core.parse_dtype(encodable(getattr(dtype, "__name__", None) or str(dtype)))
