"""A PyTorch module or exported program as the expected side. PyTorch is imported on use."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from poolproof._error import Error, RunError
from poolproof._programs.tracing import evaluating, import_torch, is_program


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
        self._torch = import_torch()
        self._is_program = is_program(model)
        self._model = model.module() if self._is_program else model
        self._inputs = model.call_spec.in_spec if self._is_program else None
        if not callable(self._model):
            raise Error(
                f"against is a {type(model).__name__}, not a module or exported program",
                attribute="against",
            )

    def run(self, feeds: Mapping[str, Any]) -> list[Any]:
        torch = self._torch
        try:
            with evaluating(None if self._is_program else self._model), torch.no_grad():
                args, kwargs = [torch.tensor(array) for array in feeds.values()], {}
                if self._inputs is not None and self._inputs.num_leaves == len(args):
                    args, kwargs = self._inputs.unflatten(args)
                result = self._model(*args, **kwargs)
        # A model may refuse a size with any exception.
        except Exception as error:
            raise RunError(" ".join(str(error).split())) from error
        return list(_arrays(result))
