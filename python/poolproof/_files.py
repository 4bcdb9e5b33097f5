"""Output files, under the rules of the `poolproof` command: each appears whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from poolproof._error import Error


def real_path(path: Path) -> Path:
    """Where a write to `path` goes: past every symbolic link, even a dangling one."""
    return Path(os.path.realpath(path))


def require_write_access(path: Path) -> None:
    """Raises `Error` for a file that is there and must not be replaced."""
    if real_path(path).is_symlink():
        raise Error(f"'{path}' cannot be written: {os.strerror(errno.ELOOP)}", "system")
    if path.exists() and not os.access(path, os.W_OK):
        raise Error(f"'{path}' cannot be written: {os.strerror(errno.EACCES)}", "system")


@contextmanager
def staged(path: Path) -> Iterator[tuple[Path, Callable[[], object]]]:
    """Gives a temporary file to fill, and the function that puts it in the place of `path`.

    A symbolic link keeps pointing at the file, and a replaced file keeps its permissions.
    """
    require_write_access(path)
    destination = real_path(path)
    temporary = destination.with_name(f".poolproof-{secrets.token_hex(8)}")
    try:
        if destination.exists():
            # Before any byte is written, so that a private file is never readable.
            temporary.touch()
            shutil.copymode(destination, temporary)
        yield temporary, lambda: temporary.replace(destination)
    finally:
        with suppress(OSError):
            temporary.unlink()
