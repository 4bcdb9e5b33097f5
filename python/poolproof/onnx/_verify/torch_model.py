"""A PyTorch module or exported program as the expected side. PyTorch is imported on use."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from poolproof._error import Error, RunError


def _torch() -> Any:
    try:
        import torch
    except ImportError:
        raise Error("this needs PyTorch: pip install torch", "system") from None
    return torch


def load_program(path: Path) -> Any:
    """Reads what `torch.export.save` wrote."""
    torch = _torch()
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise Error(f"'{path}' is not a program that torch.export.save wrote")
        file.seek(0)
        try:
            return torch.export.load(file)
        except Exception as error:
            raise Error(f"'{path}' is not a program that this PyTorch can load: {error}") from None


def as_array(given: Any) -> Any:
    """A NumPy array, also from a tensor that autograd tracks."""
    return given.numpy(force=True) if hasattr(given, "detach") else np.asarray(given)


def _arrays(result: Any) -> Iterator[Any]:
    """The tensors of a result in the order in which the exporters flatten them."""
    if isinstance(result, Mapping):
        result = list(result.values())
    if isinstance(result, list | tuple):
        for item in result:
            yield from _arrays(item)
    elif result is not None:
        yield as_array(result)


class TorchModel:
    """Takes the model's inputs in their order. A module runs in evaluation mode."""

    def __init__(self, model: Any) -> None:
        self._torch = _torch()
        self._is_program = isinstance(model, self._torch.export.ExportedProgram)
        self._model = model.module() if self._is_program else model
        if not callable(self._model):
            raise Error(
                f"against is a {type(model).__name__}, not a module or exported program",
                attribute="against",
            )

    def run(self, feeds: Mapping[str, Any]) -> list[Any]:
        torch = self._torch
        is_module = isinstance(self._model, torch.nn.Module) and not self._is_program
        training = [m for m in self._model.modules() if m.training] if is_module else []
        try:
            for module in training:
                module.training = False
            with torch.no_grad():
                result = self._model(*(torch.tensor(array) for array in feeds.values()))
        # A model may refuse a size with any exception.
        except Exception as error:
            raise RunError(" ".join(str(error).split())) from error
        finally:
            for module in training:
                module.training = True
        return list(_arrays(result))
