"""OpenCV's DNN module with its default engine, on one thread."""

from typing import Any

import cv2
import numpy as np
import onnx

from poolproof._runtimes.outputs import as_declared

cv2.setNumThreads(1)


def version() -> str:
    return str(cv2.__version__)


def run(model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    network = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
    for name, array in feeds.items():
        # Left alone, the binding takes the last of three axes for colour channels.
        network.setInput(cv2.Mat(array, wrap_channels=False), name)
    declared = onnx.load_from_string(model).graph.output
    results = network.forward([output.name for output in declared])
    return as_declared(results, declared)
