"""Asks one installed framework every case of some suites, and writes its answers beside them."""

import argparse
import os
import resource
import signal
import sys
import tempfile
import traceback
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

import frameworks
from cases import parse_case, read_case_lines

HEADER = "poolproof-answers 1"
SECONDS_PER_CASE = 60


def work(answer: Callable[[str], str], lines: Sequence[str], pipe: int) -> NoReturn:
    errors = os.fdopen(os.dup(2), "w")
    try:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # Some runtimes print a page for each model.
        quiet = os.open(os.devnull, os.O_WRONLY)
        os.dup2(quiet, 1)
        os.dup2(quiet, 2)
        for line in lines:
            signal.alarm(SECONDS_PER_CASE)
            os.write(pipe, f"{answer(line)}\n".encode())
    except BaseException:
        traceback.print_exc(file=errors)
        errors.flush()
        os._exit(1)
    os._exit(0)


def isolated(answer: Callable[[str], str], lines: Sequence[str]) -> Iterator[str]:
    """Answers in child processes, because some cases crash a runtime or corrupt its memory.

    The case at which a child dies gets a fresh child, and has crashed only if that dies too.
    """
    done = 0
    while done < len(lines):
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            work(answer, lines[done:], writing)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            answers = pipe.read().splitlines()
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) > 0:
            sys.exit(f"The recorder failed at: {lines[done + len(answers)]}")
        yield from answers or ["crashed"]
        done += max(len(answers), 1)


def record(name: str, framework: frameworks.Framework, suite: Path) -> None:
    def answer(line: str) -> str:
        try:
            return framework.answer(parse_case(line))
        except frameworks.RefusedError:
            return "refused"

    lines = read_case_lines(suite / "cases.txt", onnx=framework.takes_onnx)
    checksum = zlib.crc32("".join(lines).encode())
    header = f"{HEADER} {name}@{framework.version} {checksum:08x}"
    text = "\n".join([header, *isolated(answer, lines), ""])
    (suite / f"{name}-{framework.version}.txt").write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", help="torch, onnx-inference, or the name of an adapter")
    parser.add_argument("suites", nargs="+", type=Path, help="folders that hold a cases.txt")
    arguments = parser.parse_args()
    framework = frameworks.load(arguments.framework)
    # A child that dies does not remove its converter's files.
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        for suite in arguments.suites:
            record(arguments.framework, framework, suite)


if __name__ == "__main__":
    main()
