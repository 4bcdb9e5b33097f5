"""Outputs of runtimes whose Python packages lack some element types."""

from collections.abc import Sequence
from typing import Any

from onnx import TensorProto, ValueInfoProto, helper


def as_declared(results: Sequence[Any], declared: Sequence[ValueInfoProto]) -> list[Any]:
    """They hand over bfloat16 as float32, and int64 as either float32 or int32."""
    types = [output.type.tensor_type.elem_type for output in declared]
    return [
        result.astype(helper.tensor_dtype_to_np_dtype(kind))
        if kind in (TensorProto.BFLOAT16, TensorProto.INT64)
        else result
        for result, kind in zip(results, types, strict=True)
    ]
