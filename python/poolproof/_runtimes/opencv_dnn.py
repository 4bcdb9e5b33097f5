"""OpenCV's DNN module with its default engine, on one thread."""

from typing import Any

import cv2
import numpy as np

cv2.setNumThreads(1)


def version() -> str:
    return str(cv2.__version__)


def run(model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    network = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
    for name, array in feeds.items():
        # Left alone, the binding takes the last of three axes for colour channels.
        network.setInput(cv2.Mat(array, wrap_channels=False), name)
    values, *indices = network.forward(network.getUnconnectedOutLayersNames())
    (given,) = feeds.values()
    # It hands bfloat16 results over as float32.
    return [values.astype(given.dtype) if given.dtype.name == "bfloat16" else values, *indices]
