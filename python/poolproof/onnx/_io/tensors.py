"""The tensors stored in a model, and their external data files."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import (
    AttributeProto,
    GraphProto,
    ModelProto,
    SparseTensorProto,
    TensorProto,
    numpy_helper,
)

from poolproof._error import Error
from poolproof.onnx._io.graph import nested_bodies

# Bytes per element. Types that pack several elements into a byte are not checked.
_WIDTHS: dict[int, int] = {
    **dict.fromkeys((TensorProto.BOOL, TensorProto.INT8, TensorProto.UINT8), 1),
    **dict.fromkeys(
        (TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.INT16, TensorProto.UINT16), 2
    ),
    **dict.fromkeys((TensorProto.FLOAT, TensorProto.INT32, TensorProto.UINT32), 4),
    **dict.fromkeys((TensorProto.DOUBLE, TensorProto.INT64, TensorProto.UINT64), 8),
}
MAX_RANK = 64


@dataclass(frozen=True)
class Extent:
    """Where a tensor's bytes lie outside the model's file."""

    location: str
    offset: int
    length: int | None


def stored_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Every initializer and every tensor in an attribute, however deep."""
    for top in (model.graph, *model.functions):
        for body in nested_bodies(top):
            if isinstance(body, GraphProto):
                yield from body.initializer
                for sparse in body.sparse_initializer:
                    yield from (sparse.values, sparse.indices)
            for node in body.node:
                for entry in node.attribute:
                    if entry.type == AttributeProto.TENSOR and not entry.ref_attr_name:
                        yield entry.t
                    yield from entry.tensors


def extent_of(tensor: TensorProto) -> Extent | None:
    """Where an external tensor lies; None for one inside the file."""
    if tensor.data_location != TensorProto.EXTERNAL:
        return None
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    path = PurePosixPath(location)
    if not path.parts or "\0" in location or path.is_absolute() or ".." in path.parts:
        raise Error(
            f"tensor '{tensor.name}' has its external data at '{location}', which is not a file "
            "in the model's folder"
        )
    for key in ("offset", "length"):
        text = entries.get(key, "0")
        if not (text.isascii() and text.isdigit() and len(text) < 20):
            raise Error(f"tensor '{tensor.name}' has '{text}' for its external data's {key}")
    # As in onnx and ONNX Runtime, a length of 0 is one that is not given.
    length = int(entries.get("length", "0")) or _needed_bytes(tensor)
    return Extent(location, int(entries.get("offset", "0")), length)


def _needed_bytes(tensor: TensorProto) -> int | None:
    width = _WIDTHS.get(tensor.data_type)
    return None if width is None else width * math.prod(tensor.dims)


def _held_bytes(tensor: TensorProto) -> int:
    if tensor.HasField("raw_data"):
        return len(tensor.raw_data)
    fields = (
        tensor.float_data,
        tensor.int32_data,
        tensor.int64_data,
        tensor.uint64_data,
        tensor.double_data,
    )
    return _WIDTHS[tensor.data_type] * sum(len(field) for field in fields)


def _external_size(location: str, model_path: Path) -> int:
    path = model_path.parent / location
    if not path.is_file():
        raise Error(f"its external data file '{location}' is missing", "system")
    # Download caches link a model and its data into one other folder.
    folders = (model_path.parent.resolve(), model_path.resolve().parent)
    if not any(path.resolve().is_relative_to(folder) for folder in folders):
        raise Error(f"its external data file '{location}' is a link out of the model's folder")
    return path.stat().st_size


def check_tensors(model: ModelProto, model_path: Path | None) -> list[str]:
    """Checks that every tensor has the bytes that it claims, without reading external ones.

    Returns the locations of the external data files.
    """
    sizes: dict[str, int] = {}
    for tensor in stored_tensors(model):
        if len(tensor.dims) > MAX_RANK:
            raise Error(f"tensor '{tensor.name}' has more than {MAX_RANK} axes", "unsupported")
        if any(size < 0 for size in tensor.dims):
            raise Error(f"tensor '{tensor.name}' has the negative shape {list(tensor.dims)}")
        extent, needed = extent_of(tensor), _needed_bytes(tensor)
        if needed is not None:
            held = extent.length if extent else _held_bytes(tensor)
            if held != needed:
                raise Error(
                    f"tensor '{tensor.name}' has {held} bytes, but its shape {list(tensor.dims)} "
                    f"needs {needed}"
                )
        if extent is None:
            continue
        if model_path is None:
            sizes[extent.location] = 0
            continue
        if extent.location not in sizes:
            sizes[extent.location] = _external_size(extent.location, model_path)
        end = extent.offset + (extent.length or 0)
        if end > sizes[extent.location]:
            raise Error(
                f"its external data file '{extent.location}' is truncated: it has "
                f"{sizes[extent.location]} bytes, but tensor '{tensor.name}' ends at {end}"
            )
    return list(sizes)


def inlined(tensor: TensorProto, model_path: Path | None) -> TensorProto:
    """The tensor with its bytes inside it."""
    extent = extent_of(tensor)
    if extent is None:
        return tensor
    if model_path is None:
        raise Error(f"tensor '{tensor.name}' has external data, so give the model as a path")
    with (model_path.parent / extent.location).open("rb") as file:
        file.seek(extent.offset)
        data = file.read(-1 if extent.length is None else extent.length)
    return TensorProto(
        name=tensor.name, dims=tensor.dims, data_type=tensor.data_type, raw_data=data
    )


def dense_array(sparse: SparseTensorProto) -> NDArray[Any]:
    """The elements of a sparse tensor whose data is inside the model."""
    values, places = numpy_helper.to_array(sparse.values), numpy_helper.to_array(sparse.indices)
    dense = np.zeros(tuple(sparse.dims), values.dtype)
    dense[tuple(places.T) if places.ndim == 2 else np.unravel_index(places, dense.shape)] = values
    return dense


def small_array(tensor: TensorProto, model_path: Path | None, most: int) -> NDArray[Any] | None:
    """The elements of a tensor of plain numbers that has at most `most` of them."""
    if tensor.data_type not in _WIDTHS or any(size > most for size in tensor.dims):
        return None
    if math.prod(tensor.dims) > most or len(tensor.dims) > 2:
        return None
    try:
        return numpy_helper.to_array(inlined(tensor, model_path))
    except ValueError:
        # It is external and there is no path, or it sits in the field of another type.
        return None
