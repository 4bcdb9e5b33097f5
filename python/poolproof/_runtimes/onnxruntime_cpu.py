"""ONNX Runtime's CPU provider, on one thread."""

from typing import Any

import onnxruntime

onnxruntime.disable_telemetry_events()


def version() -> str:
    return str(onnxruntime.__version__)


def run(model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return list(session.run(None, feeds))
