"""Writes a model so that its input is never touched and a failure leaves nothing behind."""

import filecmp
import itertools
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from onnx import ModelProto

from poolproof._error import Error
from poolproof._files import real_path, require_write_access, staged
from poolproof.onnx._io.file import MAX_FILE_BYTES, Model


def _same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def _data_to_copy(source: Model, output: Path) -> dict[Path, Path]:
    """For each external data file that the output's folder lacks, where to copy it from."""
    copies = {}
    # A loader looks beside the name that it is given, which may be a link or the file itself.
    folders = {real_path(f): f for f in (real_path(output).parent, output.parent)}.values()
    for folder, location in itertools.product(folders, source.external_files):
        if source.path is None:
            raise Error("the model has external data, so give it as a path")
        origin, copy = source.path.parent / location, folder / location
        if _same_file(origin, output) or real_path(copy) == real_path(output):
            raise Error(f"'{output}' is the name of the model's external data; choose another")
        if not copy.exists():
            copies[copy] = origin
        elif not _same_file(origin, copy) and not filecmp.cmp(origin, copy, shallow=False):
            raise Error(
                f"'{copy}' exists and differs from the model's external data of that name; "
                "remove it, or write to another folder"
            )
    return copies


def check_destination(source: Model, output: Path) -> None:
    """Raises `Error` if the output could not be written, or would replace the input."""
    if source.path and _same_file(source.path, output):
        raise Error(f"'{output}' is the input, which is never overwritten; choose another name")
    if output.exists() and not output.is_file():
        raise Error(f"'{output}' exists and is not a regular file")
    require_write_access(output)
    if not real_path(output).parent.is_dir():
        raise Error(f"'{output}' cannot be written: its folder does not exist", "system")


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            path.rmdir()
        else:
            path.unlink()


def save(source: Model, changed: ModelProto | None, output: Path) -> None:
    """Writes `changed`, or without it a copy of the source, and any external data beside it."""
    check_destination(source, output)
    contents: dict[Path, Path | bytes] = {**_data_to_copy(source, output)}
    if changed is None and source.path:
        contents[output] = source.path
    else:
        proto = source.proto if changed is None else changed
        if proto.ByteSize() > MAX_FILE_BYTES:
            raise Error(f"'{output}' would pass 2 GiB; move the weights to external data first")
        contents[output] = proto.SerializeToString()
    try:
        with ExitStack() as undo, ExitStack() as staging:
            commits = {}
            for path, content in contents.items():
                for folder in reversed([p for p in path.parents if not p.exists()]):
                    folder.mkdir()
                    undo.callback(_remove, folder)
                temporary, commits[path] = staging.enter_context(staged(path))
                if isinstance(content, bytes):
                    temporary.write_bytes(content)
                else:
                    shutil.copyfile(content, temporary)
            # The model comes last, so an older file of its name survives any failure.
            for path, commit in commits.items():
                commit()
                if path != output:
                    undo.callback(_remove, path)
            undo.pop_all()
    except OSError as error:
        raise Error(f"'{output}' cannot be written: {error.strerror}", "system") from None
