"""The evaluator that comes with the onnx package."""

from typing import Any

import onnx
from onnx.reference import ReferenceEvaluator


def version() -> str:
    return onnx.__version__


def run(model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    return list(ReferenceEvaluator(onnx.load_from_string(model)).run(None, feeds))
