"""Runs FIXED.onnx, or without it MODEL.onnx, on an installed runtime, and compares the
outputs with what MODEL.onnx is meant to give: its layers computed by poolproof's reference, or an
exported PyTorch program. Dynamic dimensions take the given sizes and those that put a layer at
risk.

Exits 1 if a run fails, or if none gives values to compare.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from poolproof import _core
from poolproof._core import Target
from poolproof._error import Error
from poolproof.cli import model_options
from poolproof.cli.output import print_json, print_line
from poolproof.cli.report_text import counted
from poolproof.onnx import Verification, verify
from poolproof.onnx._verify.torch_model import load_program

EXAMPLE = "poolproof-onnx verify model.onnx fixed.onnx --size H=224,225 --size W=224"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.onnx")
    parser.add_argument("fixed", metavar="FIXED.onnx", nargs="?")
    parser.add_argument(
        "--on",
        action="append",
        default=[],
        metavar="RUNTIME",
        help="such as openvino (default: onnxruntime)",
    )
    parser.add_argument(
        "--against",
        metavar="PROGRAM.pt2",
        type=Path,
        help="what torch.export.save wrote, in place of the reference; loading it can run its code",
    )
    parser.add_argument(
        "--size",
        metavar="DIM=SIZES",
        action="append",
        default=[],
        help="sizes for a dynamic dimension, such as H=13,14,32..40; may be repeated",
    )
    parser.add_argument("--no-risky-sizes", action="store_true", help="run only the given sizes")
    parser.add_argument(
        "--input",
        metavar="NAME=X.npy",
        action="append",
        default=[],
        help="an array for an input, in place of random numbers; may be repeated",
    )
    parser.add_argument("--atol", type=float, help="default: 1e-5, or 1e-2 with 16-bit floats")
    parser.add_argument("--rtol", type=float, help="default: 1e-4, or 1e-2 with 16-bit floats")
    parser.add_argument("--seed", type=int, default=0, help="for the random inputs (default: 0)")
    model_options.add_model_options(parser)


def _sizes(text: str) -> Any:
    try:
        ends = [[int(end) for end in part.split("..", 1)] for part in text.split(",")]
    except ValueError:
        raise Error(f"--size has '{text}', but needs sizes such as 13,14,32..40") from None
    return (size for pair in ends for size in range(pair[0], pair[-1] + 1))


def _array(path: str) -> Any:
    try:
        # Mapping the file refuses a header that claims more than the file holds.
        return np.array(np.lib.format.open_memmap(path, "r"))
    except ValueError as error:
        raise Error(f"'{path}' is truncated or not a .npy file: {error}") from None


def _print(result: Verification) -> None:
    expected = "PyTorch" if result.against == "torch" else "the reference"
    optimiser = f", optimiser {'on' if result.optimize else 'off'}"
    if not _core.has_optimizer(Target(result.runtime)):
        optimiser = ""
    print_line(
        f"{result.runtime}{optimiser}, against {expected}, "
        f"atol {result.atol:g}, rtol {result.rtol:g}"
    )
    for run in result.runs:
        print_line(str(run))
    skipped = sum(run.verdict == "skipped" for run in result.runs)
    print_line(
        f"{counted(len(result.runs) - skipped, 'run')}, {counted(len(result.failures), 'failure')}"
        + (f", {skipped} skipped" if skipped else "")
        + ("" if result.ok or result.failures else "; no values were compared")
    )


def run(arguments: argparse.Namespace) -> int:
    if len(arguments.on) > 1:
        raise Error("--on is given twice, but verify runs one runtime at a time")
    sizes = model_options.pairs("--size", arguments.size, "DIM=SIZES")
    inputs = model_options.pairs("--input", arguments.input, "NAME=X.npy")
    result = verify(
        arguments.model,
        arguments.fixed,
        on=arguments.on[0] if arguments.on else None,
        against=arguments.against and load_program(arguments.against),
        sizes={name: _sizes(text) for name, text in sizes.items()},
        risky_sizes=not arguments.no_risky_sizes,
        inputs={name: _array(path) for name, path in inputs.items()},
        atol=arguments.atol,
        rtol=arguments.rtol,
        seed=arguments.seed,
        **model_options.model_options(arguments),
    )
    if arguments.json:
        print_json(result.to_json())
    else:
        _print(result)
    return 0 if result.ok else 1
