"""What the commands print and write."""

import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from poolproof._error import Error
from poolproof._files import require_write_access, staged
from poolproof._text import printable


def print_json(document: Any) -> None:
    """Prints ASCII, whatever the document's strings hold."""
    print(json.dumps(document, indent=2, allow_nan=False))


def print_line(line: str = "") -> None:
    """Prints one line that may hold names from a file."""
    print(printable(line))


def print_error(message: str) -> None:
    print(f"poolproof-onnx: {printable(message)}", file=sys.stderr)


def require_writable(option: str, path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise Error(f"{option} is '{path}', which is not a file in an existing folder")
    require_write_access(path)


def write_whole(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
        path.write_text(text, encoding="utf-8")
        return
    try:
        with staged(path) as (temporary, commit):
            temporary.write_text(text, encoding="utf-8")
            commit()
    except OSError as error:
        raise Error(f"'{path}' cannot be written: {error.strerror}", "system") from None


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Draws on standard error if that is a terminal, once the run has taken half a second."""
    width = 30
    next_draw = time.monotonic() + 0.5
    drawn = False

    def update(done: int, total: int) -> None:
        nonlocal next_draw, drawn
        if time.monotonic() >= next_draw and sys.stderr.isatty():
            bar = "#" * (width * done // total)
            print(f"\r{label} [{bar:{width}}] {done}/{total}", end="", file=sys.stderr, flush=True)
            next_draw, drawn = time.monotonic() + 0.1, True

    try:
        yield update
    finally:
        if drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
