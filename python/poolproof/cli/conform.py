"""Runs the conformance suite on a live runtime, one single-node model for each case.

The runtime runs in a process of its own: a crash or a hang fails that case only, and an error that
it reports counts as unsupported. Exit status 1 means that a case failed.
"""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

from poolproof import Error, Target, conformance
from poolproof._runtimes import ADAPTERS, backend_tests
from poolproof._runtimes.isolated import IsolatedRuntime
from poolproof._runtimes.models import check_opset
from poolproof._shapes import as_target
from poolproof.cli.output import print_json, print_line, progress_bar, require_writable, write_whole

EXAMPLE = "poolproof-onnx conform --runtime onnxruntime --suite-version 2 --junit report.xml"

_LONGEST_TIMEOUT = 86400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--runtime", choices=list(ADAPTERS), help="the installed runtime to test")
    mode.add_argument(
        "--write", type=Path, metavar="FOLDER", help="write the cases as ONNX backend tests"
    )
    add = parser.add_argument
    add("--as", dest="claim", default="onnx", metavar="TARGET", help="the baseline (default onnx)")
    add("--opset", type=_integer, default=Target("onnx").opset, metavar="N", help="(default 18)")
    add("--optimize", choices=["on", "off"], default="on", help="ONNX Runtime's graph optimiser")
    add(
        "--promise",
        choices=["bits", "rounding", "shape"],
        default="bits",
        help="the most that the runtime is held to (default bits)",
    )
    for option, which in (("--filter", "only"), ("--exclude", "no")):
        text = f"{which} cases whose name contains this; may be repeated"
        add(option, action="append", default=[], metavar="TEXT", help=text)
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="only part I of N, from 1")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--suite-version", type=_integer, default=1, metavar="N", help="2 adds real sizes to 1")
    source("--layers", type=Path, metavar="FILE", help="your own cases, one JSON line each")
    source("--random", type=_integer, metavar="N", help="so many random cases")
    add("--seed", type=_integer, metavar="S", help="for --random (default 0)")
    add("--shrink", choices=["on", "off"], help="look for smaller failing cases (not in suite 1)")
    add("--known-failures", type=Path, metavar="FILE", help="cases and diagnoses that may fail")
    add("--fail-open", action="store_true", help="fail on answers that the baseline leaves open")
    add("--min-run", type=float, default=0, metavar="SHARE", help="the least share that must run")
    add("--timeout", type=float, default=30, metavar="SECONDS", help="for one case (default 30)")
    add("--junit", type=Path, metavar="FILE", help="also write the report as JUnit XML")


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    claim = as_target(arguments.claim, opset=arguments.opset, optimize=arguments.optimize == "on")
    selection: dict[str, Any] = {
        "filter": arguments.filter,
        "exclude": arguments.exclude,
        "shard": arguments.shard[0],
        "shards": arguments.shard[1],
    }
    cases = _all_cases(arguments, claim)
    if arguments.write is not None:
        return _write(arguments, claim, conformance.select(cases, **selection))

    runtime = IsolatedRuntime(arguments.runtime, arguments.timeout)
    with runtime, progress_bar("conform") as progress:
        report = conformance.run(
            runtime,
            cases,
            promise=arguments.promise,
            label=f"{arguments.runtime} {runtime.version}",
            progress=progress,
            shrink=None if arguments.shrink is None else arguments.shrink == "on",
            known_failures=arguments.known_failures or (),
            fail_open=arguments.fail_open,
            min_run=arguments.min_run,
            **selection,
        )
    if arguments.junit is not None:
        write_whole(arguments.junit, report.junit())
    sys.stdout.write(report.json() if arguments.json else str(report))
    return 0 if report.ok else 1


def _all_cases(arguments: argparse.Namespace, claim: Target) -> list[conformance.Case]:
    if arguments.layers is not None:
        return conformance.read_layers(arguments.layers, claim)
    if arguments.random is None:
        cases = conformance.cases(claim, suite_version=arguments.suite_version)
    else:
        cases = conformance.random_cases(arguments.random, claim, seed=arguments.seed or 0)
    # An ONNX model has no memory layout.
    return [case for case in cases if case.layout == "contiguous"]


def _check(arguments: argparse.Namespace) -> None:
    check_opset(arguments.opset)
    if arguments.seed is not None and arguments.random is None:
        raise Error("--seed is given without --random")
    if not 0 < arguments.timeout <= _LONGEST_TIMEOUT:
        raise Error(f"--timeout is {arguments.timeout:g}, but must be in (0, {_LONGEST_TIMEOUT}]")
    if arguments.optimize == "off" and arguments.runtime not in (None, "onnxruntime"):
        raise Error(f"--optimize off is for onnxruntime, not {arguments.runtime}")
    if arguments.junit is None:
        return
    if arguments.write is not None:
        raise Error("--junit is given, but --write grades nothing")
    require_writable("--junit", arguments.junit)


def _write(arguments: argparse.Namespace, claim: Target, cases: list[conformance.Case]) -> int:
    if claim.framework == "torch":
        raise Error("--write needs an ONNX target for --as, since backend tests hold ONNX nodes")
    with progress_bar("conform") as progress:
        count = backend_tests.write(arguments.write, cases, progress)
    if arguments.json:
        print_json({"written": count})
    else:
        print_line(f"Cases written to {arguments.write / backend_tests.KIND}: {count}")
    return 0


def _integer(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,9}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of up to 9 digits")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    part, slash, parts = text.partition("/")
    if not slash:
        raise argparse.ArgumentTypeError(f"{text!r} must look like 2/4")
    return _integer(part), _integer(parts)
