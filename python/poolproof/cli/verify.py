"""Runs FIXED.onnx, or without it MODEL.onnx, on an installed runtime, and compares the
outputs with what MODEL.onnx is meant to give: its layers computed by poolproof's reference, or an
exported PyTorch program. Each pooling and ConvTranspose node is also compared by itself, and the
first that differs is named. Dynamic dimensions take the given sizes and those that put a layer at
risk.

Exits 1 if a run fails, or if none gives values to compare.
"""

import argparse
from collections import Counter
from typing import Any

import numpy as np

from poolproof import _core
from poolproof._core import Target
from poolproof._error import Error
from poolproof.cli import model_options
from poolproof.cli.output import print_json, print_line, progress_bar
from poolproof.onnx import Verification, verify
from poolproof.onnx._check.wording import counted

EXAMPLE = "poolproof-onnx verify model.onnx fixed.onnx --size H=224,225 --size W=224"

_MOST_RUNS = 3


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
        "--size",
        metavar="DIM=SIZES",
        action="append",
        default=[],
        help="sizes for a dynamic dimension, by its name or as INPUT:AXIS, such as H=13,14,32..40; "
        "may be repeated",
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
    parser.add_argument("-v", "--verbose", action="store_true", help="list every run and node")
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


def _print_runs(result: Verification, *, verbose: bool) -> None:
    """The failures come first. Of many runs, the first few with each verdict stand for the rest."""
    shown: Counter[str] = Counter()
    for run in sorted(result.runs, key=lambda run: not run.failed):
        shown[run.verdict] += 1
        if verbose or shown[run.verdict] <= _MOST_RUNS:
            print_line(str(run))
        for node in run.nodes if verbose else ():
            print_line(f"    {node.verdict}: {node}")
    for verdict, count in shown.items():
        if count > _MOST_RUNS and not verbose:
            print_line(f"and {count - _MOST_RUNS} more with the verdict {verdict}; see --verbose")


def _print_nodes(result: Verification) -> None:
    nodes = [node for run in result.runs for node in run.nodes]
    compared = {node.name for node in nodes if node.verdict != "skipped"}
    wrong = dict.fromkeys(node.name for node in nodes if node.failed)
    for node in {node.name: node for node in nodes if node.name not in compared}.values():
        print_line(f"not compared by itself: {node}")
    if result.random_nodes:
        print_line(
            f"{counted(len(result.random_nodes), 'random node')} gave the mean on both sides"
        )
    if compared:
        differing = f"wrong: {', '.join(wrong)}" if wrong else "none is wrong"
        print_line(f"{counted(len(compared), 'node')} compared one by one; {differing}")


def _print(result: Verification, *, verbose: bool) -> None:
    expected = "PyTorch" if result.against == "torch" else "the reference"
    optimiser = f", optimiser {'on' if result.optimize else 'off'}"
    if not _core.has_optimizer(Target(result.runtime)):
        optimiser = ""
    print_line(
        f"{result.runtime}{optimiser}, against {expected}, "
        f"atol {result.atol:g}, rtol {result.rtol:g}"
    )
    _print_runs(result, verbose=verbose)
    _print_nodes(result)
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
    with progress_bar("verify") as progress:
        result = verify(
            arguments.model,
            arguments.fixed,
            on=arguments.on[0] if arguments.on else None,
            progress=progress,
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
        _print(result, verbose=arguments.verbose)
    return 0 if result.ok else 1
