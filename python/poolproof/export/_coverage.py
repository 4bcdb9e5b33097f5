"""Why a trace may not speak for all the sizes that were asked for."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch.utils import _pytree as pytree

from poolproof._programs.calls import Call, bounds_of, is_fixed, user_inputs, value_of
from poolproof._programs.guards import Shapes, shapes_text, takes_other_layers, untraced_shapes
from poolproof._programs.tracing import is_program, trace


def _asked(dynamic_shapes: Any) -> list[Any]:
    """What was asked of the axes past the channels that are to be dynamic."""
    leaves = pytree.tree_flatten_with_path(dynamic_shapes)[0]
    axes = (
        (getattr(path[-1], "key", getattr(path[-1], "idx", 0)), dim) for path, dim in leaves if path
    )
    return [
        dim
        for axis, dim in axes
        if isinstance(axis, int) and axis >= 2
        if not isinstance(dim, int | None) and dim != torch.export.Dim.STATIC
    ]


def _traced_at(module: Any, given: Any, shapes: Shapes) -> Any:
    remaining = iter(shapes.values())
    args, kwargs = pytree.tree_map_only(torch.Tensor, lambda t: t.new_empty(next(remaining)), given)
    return trace(module, args, kwargs)


def gaps(
    module: Any,
    program: Any,
    calls: Sequence[Call],
    given: tuple[Sequence[Any], Mapping[str, Any]],
    dynamic_shapes: Any,
) -> Iterator[str]:
    """Each in a sentence. `given` has the example's arguments and keyword arguments."""
    sizes = {
        (node.name, axis): size
        for node in user_inputs(program)
        for axis, size in enumerate(value_of(node).shape)
        if not is_fixed(size)
    }
    asked = _asked(dynamic_shapes)
    if len(asked) > sum(axis >= 2 for _, axis in sizes):
        yield (
            "torch.export has fixed an axis that was to be dynamic, as a kernel that is computed "
            "from the input's size makes it do. The export holds for the traced size only."
        )
    # A branch narrows the program's own ranges, so they count only where the caller gave some.
    has_bounds = any(getattr(dim, end, None) for dim in asked for end in ("min", "max"))
    ranges = {axis: bounds_of(size) if has_bounds else (1, 2**31) for axis, size in sizes.items()}
    for shapes in untraced_shapes(program, ranges):
        if is_program(module):
            yield f"The program's guards exclude {shapes_text(shapes)}. Give the module itself."
            return
        if takes_other_layers(calls, partial(_traced_at, module, given, shapes)):
            at = shapes_text(shapes)
            yield f"It branches on a size, and has other layers on {at}. An export has one branch."
            return
