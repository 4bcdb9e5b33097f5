"""The `poolproof-onnx` command.

A subcommand is a module with a docstring, which is its help text, an `EXAMPLE`, and the functions
`add_arguments(parser)` and `run(arguments) -> int`. It gets `--json` from here. For bad input it
raises `poolproof.Error`, which ends in a message and exit status 2.
"""

import argparse
import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import FrameType

import poolproof
from poolproof.cli.output import print_error

# Name, module and summary. Only the module of the chosen command is imported.
COMMANDS: list[tuple[str, str, str]] = [
    ("check", "poolproof.cli.check", "list the nodes that a target gets wrong, and why"),
    ("fix", "poolproof.cli.fix", "write a model in which they are fixed"),
    ("verify", "poolproof.cli.verify", "run it on a runtime, and name the first node that differs"),
    ("conform", "poolproof.cli.conform", "run the conformance suite on a live runtime"),
    ("layers", "poolproof.cli.layers", "list a model's layers, for conform and bench"),
    # End of the list.
]

BAD_INPUT = 2


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="poolproof-onnx",
        description="Finds and fixes pooling and convolution nodes that do not give PyTorch's "
        "answers.",
        epilog="Exit status: 0 answered, 1 findings or failures, 2 bad input.",
    )
    parser.add_argument("--version", action="version", version=poolproof.__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module_name, summary in COMMANDS:
        command = commands.add_parser(
            name,
            help=summary,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if name != chosen:
            continue
        module = importlib.import_module(module_name)
        command.description = module.__doc__
        command.epilog = f"example:\n  {module.EXAMPLE}"
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print JSON in place of text")
        command.set_defaults(run=module.run)
    return parser


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP unwind as SIGINT does, which removes unfinished files."""

    def unwind(number: int, _frame: FrameType | None) -> None:
        raise SystemExit(128 + number)

    with ExitStack() as restore:
        for number in (signal.SIGTERM, signal.SIGHUP):
            is_ours = threading.current_thread() is threading.main_thread()
            if is_ours and signal.getsignal(number) == signal.SIG_DFL:
                restore.callback(signal.signal, number, signal.signal(number, unwind))
        yield


def _discard_output() -> None:
    """Keeps Python from complaining again when it flushes standard output on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command and returns its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if sys.stdout is None:
        print_error("standard output cannot be written: it is closed")
        return BAD_INPUT
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _parser(words[0] if words else None).parse_args(words)
        with _unwinding_on_termination():
            status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return 141
    except KeyboardInterrupt:
        return 130
    except (poolproof.Error, OSError, MemoryError) as error:
        print_error(str(error) or "there is not enough memory")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return BAD_INPUT
    return status
