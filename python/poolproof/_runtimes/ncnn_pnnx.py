"""ncnn on one CPU thread, behind the converter pnnx."""

import importlib.metadata
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import ncnn
import numpy as np

from poolproof._error import RunError

# The program itself. The Python package around it would import PyTorch.
_PNNX = str(importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx"))


def version() -> str:
    return str(ncnn.__version__).rpartition(".")[2]


def _convert(folder: str, model: bytes, feeds: dict[str, Any]) -> None:
    Path(folder, "model.onnx").write_bytes(model)
    shapes = ",".join(str([*array.shape]).replace(" ", "") for array in feeds.values())
    # Left alone, it rounds the weights to float16.
    command = [_PNNX, "model.onnx", "fp16=0", f"inputshape={shapes}"]
    status = subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode
    if status < 0:
        # The converter's crash is the runtime's.
        for file in Path(folder).iterdir():
            file.unlink()
        Path(folder).rmdir()
        os.kill(os.getpid(), -status)


def _run_image(network: Any, images: list[Any]) -> list[Any]:
    outputs = []
    with network.create_extractor() as extractor:
        for number, image in enumerate(images):
            extractor.input(f"in{number}", ncnn.Mat(image).clone())
        for name in sorted(network.output_names(), key=lambda name: (len(name), name)):
            status, output = extractor.extract(name)
            if status != 0 or output.empty():
                raise RunError(f"ncnn gives no output, and status {status}")
            outputs.append(np.array(output))
    return outputs


def run(model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    """Its tensors have no batch axis, so the images go through one by one."""
    if any(array.dtype != np.float32 for array in feeds.values()):
        raise RunError("ncnn takes float32 inputs only")
    network = ncnn.Net()
    options = network.opt
    options.num_threads = 1
    options.use_vulkan_compute = options.use_bf16_storage = False
    options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
    with tempfile.TemporaryDirectory() as folder:
        _convert(folder, model, feeds)
        layers, weights = Path(folder, "model.ncnn.param"), Path(folder, "model.ncnn.bin")
        # pnnx also writes the nodes that it cannot translate, so only ncnn tells.
        if (
            not layers.exists()
            or network.load_param(str(layers))
            or network.load_model(str(weights))
        ):
            raise RunError("ncnn does not load what pnnx makes of the model")
    batch = zip(*map(np.ascontiguousarray, feeds.values()), strict=True)
    results = [_run_image(network, [*images]) for images in batch]
    return [np.stack(images) for images in zip(*results, strict=True)]
