"""tract, with its optimised plan."""

import os
import tempfile
from typing import Any

import numpy as np
import tract

# A backtrace would push the cause out of its errors.
os.environ["RUST_BACKTRACE"] = "0"


def version() -> str:
    return str(tract.version())


def run(model: bytes, feeds: dict[str, Any], optimize: bool) -> list[Any]:
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        file.write(model)
        file.flush()
        loaded = tract.onnx().load(file.name)
    inputs = [feeds[loaded.input_name(number)] for number in range(loaded.input_count())]
    results = loaded.into_model().into_runnable().run(inputs)
    return [np.array(result.to_numpy()) for result in results]
