"""The model's inputs, and the sizes that their dynamic dimensions may take."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from onnx import GraphProto, ValueInfoProto

from poolproof import _core
from poolproof._error import Error
from poolproof._shapes import ShapeLike, as_range
from poolproof.onnx._shapes.values import Dim, Size, Value, from_type

ANY_SIZE = (1, _core.max_dynamic_extent)

# Names that converters write for every unknown dimension, so that they tie no two together.
_ANONYMOUS = ("", "?", "-1", "None")

# Names that tools make up, and formulas of them.
_MADE_UP = re.compile(r"\b([su]\d+|unk__\d+|(p2o\.)?DynamicDimension\.\d+)\b")


def fed_inputs(graph: GraphProto) -> list[ValueInfoProto]:
    """The inputs that a caller must feed: those without an initializer."""
    stored = {tensor.name for tensor in graph.initializer}
    stored.update(tensor.values.name for tensor in graph.sparse_initializer)
    return [entry for entry in graph.input if entry.name not in stored]


def _declared(entry: ValueInfoProto, least: int) -> list[int | str] | None:
    if from_type(entry.type, {}).shape is None:
        return None
    return [
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= least
        else (f"{entry.name}:{axis}" if dim.dim_param in _ANONYMOUS else dim.dim_param)
        for axis, dim in enumerate(entry.type.tensor_type.shape.dim)
    ]


@dataclass(frozen=True)
class Inputs:
    """Each input's axes as a fixed size or a name, and the range of each name.

    A dynamic dimension without a name is called `INPUT:AXIS`. An input of unknown rank has None.
    """

    axes: Mapping[str, tuple[int | str, ...] | None]
    ranges: Mapping[str, tuple[int, int]]

    @staticmethod
    def of(
        graph: GraphProto, shapes: Mapping[str, ShapeLike] | None = None, *, as_run: bool = False
    ) -> Inputs:
        """The declared inputs, narrowed to `shapes`.

        Some converters declare an unknown size as 0, so that counts as any size. With `as_run` it
        is 0, which is all that ONNX Runtime then takes.
        """
        axes = {entry.name: _declared(entry, 0 if as_run else 1) for entry in fed_inputs(graph)}
        given: dict[str, tuple[int, int]] = {}
        for name, shape in (shapes or {}).items():
            if name not in axes:
                known = ", ".join(f"'{known}'" for known in axes) or "none"
                raise Error(f"it has no input '{name}'; its inputs are {known}")
            sizes = as_range(shape)
            dims = axes[name] or [f"{name}:{axis}" for axis in range(len(sizes))]
            if len(dims) != len(sizes):
                raise Error(f"input '{name}' has {len(dims)} axes, not {len(sizes)}")
            for axis, (dim, size) in enumerate(zip(dims, sizes, strict=True)):
                ends = (size, size) if isinstance(size, int) else size
                if isinstance(dim, int):
                    if not ends[0] <= dim <= ends[1]:
                        raise Error(f"input '{name}' has the fixed size {dim} on axis {axis}")
                elif not 1 <= ends[0] <= ends[1] < 2**56:
                    raise Error(f"input '{name}' needs a size from 1 to 2^56 on axis {axis}")
                elif given.setdefault(dim, ends) != ends:
                    dims[axis] = f"{name}:{axis}"
                    given[f"{name}:{axis}"] = ends
            axes[name] = dims
        names = (dim for dims in axes.values() for dim in dims or () if isinstance(dim, str))
        return Inputs(
            {name: None if dims is None else tuple(dims) for name, dims in axes.items()},
            {name: given.get(name, ANY_SIZE) for name in names},
        )

    @property
    def dynamic(self) -> list[str]:
        """The dimensions that can take more than one size."""
        return [name for name, (low, high) in self.ranges.items() if low < high]

    @property
    def positions(self) -> dict[str, str]:
        """For each `INPUT:AXIS` that is not fixed in the file, its dimension's name."""
        return {
            f"{input}:{axis}": name
            for input, names in self.axes.items()
            for axis, name in enumerate(names or ())
            if isinstance(name, str)
        }

    @property
    def labels(self) -> dict[str, str]:
        """For each dimension whose name says nothing, its first `INPUT:AXIS`."""
        places = reversed(self.positions.items())
        return {name: place for place, name in places if _MADE_UP.search(name) and name != place}

    def narrowed_ranges(self) -> str:
        """The dynamic dimensions that the caller has limited, as `H=8..9, W=1..64`."""
        limited = [name for name in self.dynamic if self.ranges[name] != ANY_SIZE]
        return ", ".join("{}={}..{}".format(name, *self.ranges[name]) for name in limited)

    def narrowed(self, ranges: Mapping[str, tuple[int, int]]) -> Inputs:
        return Inputs(self.axes, {**self.ranges, **ranges})

    def at(self, sizes: Mapping[str, int]) -> Inputs:
        return self.narrowed({name: (size, size) for name, size in sizes.items()})

    def dims(self) -> dict[str, Dim]:
        """A new `Size` for each name, or its one size."""
        return {
            name: low if low == high else Size(low, high, name)
            for name, (low, high) in self.ranges.items()
        }

    def value(self, entry: ValueInfoProto, dims: dict[str, Dim]) -> Value:
        value, axes = from_type(entry.type, {}), self.axes[entry.name]
        if axes is None:
            return value
        return value.with_shape([dims[dim] if isinstance(dim, str) else dim for dim in axes])
