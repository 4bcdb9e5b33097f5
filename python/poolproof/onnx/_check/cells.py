"""A finding made visible: both outputs for a small input, cell by cell."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from poolproof import _core
from poolproof._core import Layer, Target
from poolproof._error import Error
from poolproof.onnx._check.report import Cells
from poolproof.onnx._check.site import Site
from poolproof.onnx._shapes.intended import at_face_value

_MOST_ELEMENTS = 2**22
_MOST_SHOWN = 9

Side = tuple[Layer, Target]


def _output(side: Side, x: Any) -> Any:
    """The first channel, with three spatial axes."""
    layer, target = side
    weight = np.ones(layer.weight_shape, np.float32) if layer.weight_shape else None
    y = _core.run(layer, target, x, weight, None, 1)[0]
    plane = y[(0,) * (y.ndim - (layer.spatial_rank or y.ndim - 2))]
    return plane.reshape((1,) * (3 - plane.ndim) + plane.shape)


def _shown(differing: Any) -> tuple[int, ...]:
    """The positions along an axis: both ends, and the first that differs."""
    count, half = len(differing), _MOST_SHOWN // 2
    if count <= _MOST_SHOWN:
        return tuple(range(count))
    return tuple(sorted({*range(half), *range(count - half, count), int(differing.argmax())}))


@lru_cache(maxsize=256)
def _compared(
    expected: Side, actual: Side, shape: tuple[int, ...], pad: tuple[int, ...]
) -> Cells | None:
    margins = [(0, 0)] * 2 + [*zip(pad[: len(pad) // 2], pad[len(pad) // 2 :], strict=True)]
    if pad:
        shape = tuple(size - sum(ends) for size, ends in zip(shape, margins, strict=True))
    # A zero that is lost from a maximum shows only where all else is below it.
    step = -1 if pad else 1
    x = (step * np.arange(1, math.prod(shape) + 1, dtype=np.float32)).reshape(shape)
    sides = _output(expected, np.pad(x, margins) if pad else x), _output(actual, x)
    sizes = np.maximum(sides[0].shape, sides[1].shape)
    both = tuple(map(slice, np.minimum(sides[0].shape, sides[1].shape)))
    differs = np.ones(sizes, bool)
    differs[both] = ~np.isclose(sides[0][both], sides[1][both], 1e-5, 0, equal_nan=True)
    if not differs.any():
        return None
    depth = int(differs.any(axis=(1, 2)).argmax())
    rows, columns = _shown(differs[depth].any(axis=1)), _shown(differs[depth].any(axis=0))

    def grid(side: Any) -> tuple[tuple[str, ...], ...]:
        return tuple(
            tuple(
                f"{side[depth, i, j]:.6g}" if all(np.less((depth, i, j), side.shape)) else ""
                for j in columns
            )
            for i in rows
        )

    return Cells(
        input=f"{step}, {2 * step}, {3 * step}, ... in the shape {_core.shape_text(shape)}",
        depth=depth,
        rows=rows,
        columns=columns,
        expected=grid(sides[0]),
        actual=grid(sides[1]),
        differs=tuple(tuple(bool(differs[depth, i, j]) for j in columns) for i in rows),
    )


def cells_of(site: Site) -> Cells | None:
    """None unless the finding has float values on both sides, and they are quick to compute."""
    intended, shape = site.intended, site.report.smallest_counterexample
    if intended is None or intended.node is None or shape is None:
        return None
    node, pad = intended.node, site.neighbours.pad
    taps = max(math.prod(node.weight_shape[1:]), 1)
    if site.neighbours.qdq or math.prod(shape) * taps > _MOST_ELEMENTS:
        return None
    try:
        actual = site.fused or node, site.target
        if site.report.cause_id in ("frozen_adaptive_pool", "other_layer"):
            actual = node, at_face_value(node, shape, site.target.opset, intended.dtype).baseline
        amounts = pad.amounts if pad and site.fused else ()
        return _compared((intended.layer, intended.baseline), actual, shape, amounts)
    except Error:
        return None
