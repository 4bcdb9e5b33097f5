"""The options that check, fix and verify share."""

import argparse
import re
from pathlib import Path
from typing import Any

from poolproof._error import Error
from poolproof._programs.tracing import load_program

# The start of a call, as in `AvgPool2d(` or `(pool): nn.AvgPool2d(`.
_BEFORE_LAYER = re.compile(r"=(?=\s*(\([\w.]+\):\s*)?[\w.]+[123]d\s*\()")


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--portable",
        action="store_true",
        help="a node must also be right on every known release of ONNX Runtime",
    )
    parser.add_argument(
        "--on",
        action="append",
        metavar="TARGET",
        help="such as onnxruntime@1.23.2 or openvino, or all for the newest of each runtime; may "
        "be repeated (default: the installed ONNX Runtime)",
    )
    parser.add_argument(
        "--producer",
        metavar="NAME",
        help="the producer_name that a runtime will see (default: the file's)",
    )


def target_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments that the options of `add_target` stand for."""
    return {"on": arguments.on, "portable": arguments.portable, "producer": arguments.producer}


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        metavar="PROGRAM.pt2",
        type=Path,
        help="what torch.export.save wrote of the module, which knows what the file has lost; "
        "loading it can run its code",
    )
    parser.add_argument(
        "--optimize",
        choices=("on", "off"),
        default="on",
        help="the runtime's graph optimiser (default: on)",
    )
    parser.add_argument(
        "--input-shape",
        metavar="NAME=SHAPE",
        action="append",
        default=[],
        help="an input's shape or range, such as x=1x3x224x32..512; may be repeated",
    )
    parser.add_argument(
        "--hint",
        metavar="NODE=LAYER",
        action="append",
        default=[],
        help="the PyTorch layer that a node came from, such as 'pool=AdaptiveAvgPool2d(7)', "
        "where the file cannot tell; may be repeated",
    )


def pairs(option: str, words: list[str], form: str) -> dict[str, str]:
    """Splits each word at its `=`. A name from a model may itself hold one."""
    found = {}
    for word in words:
        layer = _BEFORE_LAYER.search(word) if option == "--hint" else None
        at = layer.start() if layer else word.find("=") if option == "--hint" else word.rfind("=")
        if at <= 0:
            raise Error(f"{option} is '{word}', but must be {form}")
        if word[:at] in found:
            raise Error(f"{option} is given twice for '{word[:at]}'")
        found[word[:at]] = word[at + 1 :]
    return found


def model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments that the options stand for."""
    return {
        "optimize": arguments.optimize == "on",
        "input_shapes": pairs("--input-shape", arguments.input_shape, "NAME=SHAPE"),
        "hints": pairs("--hint", arguments.hint, "NODE=LAYER"),
        "against": arguments.against and load_program(arguments.against),
    }
