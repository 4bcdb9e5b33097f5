"""One question to a framework, and its line in a `cases.txt`: see tests/recorded/README.md."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HEADER = "poolproof-cases 1"
FLAGS = ("channels_last", "bias", "unoptimized", "dynamic", "dynamic_batch", "dynamic_channels")


def shape_text(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


@dataclass
class Case:
    function: str
    attributes: dict[str, Any]
    shape: list[int]
    dtype: str = "float32"
    palette: str = "c"
    seed: int = 0
    channels_last: bool = False
    bias: bool = False
    opset: int = 0
    unoptimized: bool = False
    # For unpooling: every index is drawn from below this.
    index_limit: int = 0
    # The model leaves the input's spatial sizes open, or its batch, or its channels.
    dynamic: bool = False
    dynamic_batch: bool = False
    dynamic_channels: bool = False
    producer: str = ""

    @property
    def is_onnx(self) -> bool:
        return self.function[0].isupper()

    @property
    def is_transposed(self) -> bool:
        return "transpose" in self.function.lower()

    @property
    def is_quantized(self) -> bool:
        return "x_scale" in self.attributes

    @property
    def is_lp(self) -> bool:
        return "lppool" in self.function.lower().replace("_", "")

    def __str__(self) -> str:
        arguments = ",".join(f"{key}={value!r}" for key, value in self.attributes.items())
        layer = f"{self.function}({arguments.replace(' ', '')})"
        words = [layer, shape_text(self.shape), self.dtype, self.palette, str(self.seed)]
        words += [f"opset={self.opset}"] if self.opset else []
        words += [f"index_limit={self.index_limit}"] if self.index_limit else []
        words += [f"producer={self.producer}"] if self.producer else []
        words += [flag for flag in FLAGS if getattr(self, flag)]
        return " ".join(words)


def parse_case(line: str) -> Case:
    layer, shape, dtype, palette, seed, *options = line.split()
    call = ast.parse(layer.replace("inf", "1e999"), mode="eval").body
    if not isinstance(call, ast.Call):
        raise ValueError(f"{layer} is not a call")
    settings = dict(word.split("=") for word in options if "=" in word)
    return Case(
        function=layer.partition("(")[0],
        attributes={str(word.arg): ast.literal_eval(word.value) for word in call.keywords},
        shape=[int(size) for size in shape.split("x")],
        dtype=dtype,
        palette=palette,
        seed=int(seed),
        channels_last="channels_last" in options,
        bias="bias" in options,
        opset=int(settings.get("opset", 0)),
        unoptimized="unoptimized" in options,
        index_limit=int(settings.get("index_limit", 0)),
        dynamic="dynamic" in options,
        dynamic_batch="dynamic_batch" in options,
        dynamic_channels="dynamic_channels" in options,
        producer=settings.get("producer", ""),
    )


def read_case_lines(path: Path, *, onnx: bool) -> list[str]:
    """The ONNX cases of a file, or its PyTorch cases."""
    header, *lines = path.read_text().splitlines()
    if header != HEADER:
        raise ValueError(f"{path} starts with {header!r}, but must start with {HEADER!r}")
    return [line for line in lines if line and line[0] != "#" and line[0].isupper() == onnx]
