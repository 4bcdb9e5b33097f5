"""From a module, or a saved file, to an exported program."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

from poolproof._error import Error

_MOST_CHARACTERS = 400


def import_torch() -> Any:
    try:
        import torch
    except ImportError:
        raise Error("this needs PyTorch: pip install torch", "system") from None
    return torch


def is_program(model: Any) -> bool:
    return isinstance(model, import_torch().export.ExportedProgram)


def load_program(path: Path) -> Any:
    """Reads what `torch.export.save` wrote."""
    torch = import_torch()
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise Error(f"'{path}' is not a program that torch.export.save wrote")
        file.seek(0)
        try:
            return torch.export.load(file)
        except Exception as error:
            raise Error(f"'{path}' is not a program that this PyTorch can load: {error}") from None


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Puts a module into evaluation mode, and each of its parts back as it was."""
    is_module = isinstance(model, import_torch().nn.Module)
    training = [part for part in model.modules() if part.training] if is_module else []
    try:
        for part in training:
            part.training = False
        yield
    finally:
        for part in training:
            part.training = True


def trace(
    module: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
) -> Any:
    """`torch.export.export` in evaluation mode. Raises `Error` with its reason."""
    torch = import_torch()
    if not isinstance(module, torch.nn.Module):
        raise Error(f"a {type(module).__name__} is not a module or an exported program")
    try:
        # On a failure, PyTorch prints the graph so far.
        with evaluating(module), redirect_stderr(io.StringIO()):
            return torch.export.export(
                module, tuple(args), kwargs, dynamic_shapes=dynamic_shapes, strict=False
            )
    # The module's own code runs, and may raise anything.
    except Exception as error:
        reason = " ".join(str(error).strip().split("\n\n")[0].split())[:_MOST_CHARACTERS]
        raise Error(
            f"torch.export cannot trace {type(module).__name__}: {type(error).__name__}: {reason}",
            "unsupported",
        ) from None
