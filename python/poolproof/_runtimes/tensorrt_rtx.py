"""TensorRT-RTX, which parses a model and builds its engine without a GPU. It runs nothing."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

from poolproof._error import RunError

# The first loads the libraries that the second is linked to.
importlib.import_module("tensorrt_rtx_libs")
trt = importlib.import_module("tensorrt_rtx_bindings")


class _Log(trt.ILogger):  # type: ignore[name-defined,misc]
    """Keeps the errors, which TensorRT does not raise."""

    def __init__(self) -> None:
        trt.ILogger.__init__(self)
        self.errors: list[str] = []

    def log(self, severity: Any, message: str) -> None:
        if severity in (trt.ILogger.INTERNAL_ERROR, trt.ILogger.ERROR):
            self.errors.append(message)


_log = _Log()


def version() -> str:
    return ".".join(trt.__version__.split(".")[:3])


def build(model: bytes, shapes: Mapping[str, Sequence[int]]) -> list[list[int]]:
    """The engine is for inputs of these shapes."""
    _log.errors.clear()
    builder = trt.Builder(_log)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, _log)
    if not parser.parse(model):
        raise RunError(" ".join(_log.errors))
    for tensor in map(network.get_input, range(network.num_inputs)):
        tensor.shape = shapes[tensor.name]
    outputs = [[*network.get_output(i).shape] for i in range(network.num_outputs)]
    config = builder.create_builder_config()
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM86, 0)
    if builder.build_serialized_network(network, config) is None:
        raise RunError(" ".join(_log.errors))
    return outputs
