"""OpenVINO's CPU device, on one thread."""

import importlib
import sys
from typing import Any

import ml_dtypes
import numpy as np

# Importing OpenVINO starts its telemetry if it finds that package. This hides it.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
openvino = importlib.import_module("openvino")

_core = openvino.Core()

# Left alone, it computes in bfloat16 wherever the CPU can.
_SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}


def version() -> str:
    return str(openvino.__version__).split("-")[0]


def _tensor(array: Any) -> Any:
    """Its Python API takes and gives bfloat16 as the same bits in a float16 array."""
    if array.dtype.name != "bfloat16":
        return array
    return openvino.Tensor(array.view(np.float16), array.shape, openvino.Type.bf16)


def run(model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    compiled = _core.compile_model(_core.read_model(model), "CPU", _SETTINGS)
    results = compiled({name: _tensor(array) for name, array in feeds.items()})
    return [
        results[port].view(ml_dtypes.bfloat16)
        if port.get_element_type() == openvino.Type.bf16
        else results[port]
        for port in compiled.outputs
    ]
