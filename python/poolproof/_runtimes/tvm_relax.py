"""TVM: the ONNX front end of Relax, its default pipeline and the generic LLVM target."""

import importlib
import os
import sys
from typing import Any

import onnx

os.environ["TVM_NUM_THREADS"] = "1"
# TVM imports PyTorch if it finds it, and may then compile an extension for it.
sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
tvm = importlib.import_module("tvm")
_frontend = importlib.import_module("tvm.relax.frontend.onnx")


def version() -> str:
    return str(tvm.__version__).partition(".post")[0]


def run(model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    module = _frontend.from_onnx(onnx.load_from_string(model))
    machine = tvm.relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
    result = machine["main"](*map(tvm.runtime.tensor, feeds.values()))
    return [output.numpy() for output in ([result] if hasattr(result, "numpy") else result)]
