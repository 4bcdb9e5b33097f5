"""One of PyTorch's own pooling or convolution modules as a layer."""

import inspect
import sys
from typing import Any

from poolproof._error import Error

_FILES = ("torch.nn.modules.conv", "torch.nn.modules.pooling")


def is_module(given: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(given, torch.nn.Module)


def module_text(module: Any) -> str:
    """Its constructor's call with every argument. `print` leaves out ceil_mode and more."""
    kinds = (kind for kind in type(module).__mro__ if kind.__module__ in _FILES)
    kind: Any = next((kind for kind in kinds if kind.__name__[-2:] in ("1d", "2d", "3d")), None)
    if kind is None or getattr(module.forward, "__func__", None) is not kind.forward:
        raise Error(
            f"layer is a {type(module).__name__}, whose forward is not that of one of PyTorch's "
            "pooling or convolution modules; poolproof.export.check takes any module",
            attribute="layer",
        )
    names = [name for name in inspect.signature(kind).parameters if hasattr(module, name)]
    values = {name: getattr(module, name) for name in names}
    if "bias" in values:
        values["bias"] = values["bias"] is not None
    return f"{kind.__name__}({', '.join(f'{name}={value!r}' for name, value in values.items())})"
