"""MNN: its converter, then its CPU back end on one thread."""

import tempfile
from pathlib import Path
from typing import Any

# The native converter. `MNN.tools`, which wraps it, installs a client that reports each conversion.
import _tools
import MNN
import numpy as np
import onnx

from poolproof._error import RunError
from poolproof._runtimes.outputs import as_declared


def version() -> str:
    return str(MNN.version())


def run(model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    expr = MNN.expr
    declared = onnx.load_from_string(model).graph.output
    names = [output.name for output in declared]
    with tempfile.TemporaryDirectory() as folder:
        source, converted = Path(folder, "model.onnx"), Path(folder, "model.mnn")
        source.write_bytes(model)
        _tools.mnnconvert(
            ["mnnconvert", "-f", "ONNX", "--modelFile", str(source), "--MNNModel", str(converted)]
        )
        if not converted.exists():
            raise RunError("the converter does not take the model")
        module = MNN.nn.load_module_from_file(
            str(converted), [*feeds], names, precision_mode=expr.PrecisionMode.High, thread_num=1
        )
        results = module.forward([_variable(array) for array in feeds.values()])
        if len(results) != len(names):
            raise RunError("the converted model gives no output")
        plain = [expr.convert(result, expr.NCHW) for result in results]
        return as_declared([np.array(y.read()).reshape(y.shape) for y in plain], declared)


def _variable(array: Any) -> Any:
    expr = MNN.expr
    types = {"f": (np.float32, expr.float), "i": (np.int32, expr.int)}
    if array.dtype.name not in ("float32", "int32", "int64"):
        raise RunError(f"MNN's Python package takes no {array.dtype} input")
    stored, kind = types[array.dtype.kind]
    return expr.const(np.ascontiguousarray(array, stored), [*array.shape], expr.NCHW, kind)
