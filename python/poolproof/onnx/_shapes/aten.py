"""The nodes that PyTorch's ATen fallback writes in place of standard operators.

One form has the function's name as its op_type; the other is `ATen` with an `operator` attribute.
Either is in the domain `org.pytorch.aten` or, in old exports, in the default one. Arguments are
inputs in their order, or in old exports attributes.
"""

import re
from typing import Any

from onnx import NodeProto

from poolproof import _core
from poolproof._core import Layer
from poolproof._error import Error
from poolproof.onnx._io.graph import attribute, is_standard
from poolproof.onnx._shapes.layers import UncheckedError
from poolproof.onnx._shapes.values import Size, Value

DOMAIN = "org.pytorch.aten"

_RELEVANT = re.compile(r"[a-z0-9_]*(pool[123]d|conv[123]d|conv_transpose|convolution)[a-z0-9_]*")
_POOL = re.compile(r"_?((?:adaptive_)?(?:avg|max)_pool)([123])d(?:_with_indices)?")
_SINGLE = ("ceil_mode", "count_include_pad", "divisor_override")
_RE_EXPORT = "Export the model again without the ATen fallback; see poolproof.export."


def function_name(node: NodeProto) -> str | None:
    """The pooling or convolution function that an ATen node calls; None for any other node."""
    if node.domain != DOMAIN and not is_standard(node):
        return None
    name = str(attribute(node, "operator", "")) if node.op_type == "ATen" else node.op_type
    name = name.removeprefix("aten::")
    return name if len(name) < 64 and _RELEVANT.fullmatch(name) else None


def _output_size(sizes: Value, input: Value, rank: int) -> list[int | None] | None:
    """A size that is the input's own is PyTorch's None."""
    dims, own = sizes.dims(), (input.shape or ())[-rank:]
    if dims is None or len(dims) != len(own):
        return None if (numbers := sizes.integers()) is None else [*numbers]
    if any(isinstance(dim, Size) and dim is not axis for dim, axis in zip(dims, own, strict=True)):
        return None
    return [None if isinstance(dim, Size) else dim for dim in dims]


def _argument(node: NodeProto, inputs: list[Value], position: int, name: str, rank: int) -> Any:
    """The argument as a list; empty where the default holds."""
    if position >= len(inputs) or not node.input[position]:
        value = attribute(node, name, [])
        return value if isinstance(value, list) else [value]
    given = inputs[position]
    value = _output_size(given, inputs[0], rank) if name == "output_size" else given.numbers()
    if value is None:
        raise UncheckedError(f"Its {name} is computed at run time.", "re_export", _RE_EXPORT)
    return value


def aten_layer(node: NodeProto, inputs: list[Value], *, indices: bool) -> Layer:
    """The PyTorch layer that an ATen node calls."""
    name = function_name(node) or ""
    pool = _POOL.fullmatch(name)
    if pool is None:
        raise UncheckedError(f"poolproof does not read ATen's {name}.", "re_export", _RE_EXPORT)
    arguments: dict[str, object] = {"return_indices": True} if indices else {}
    function = f"{pool[1]}{pool[2]}d"
    parameters = [name for name in _core.attribute_names(function) if name != "return_indices"]
    for position, parameter in enumerate(parameters, 1):
        value = _argument(node, inputs, position, parameter, int(pool[2]))
        if any(isinstance(entry, float | str | bytes) for entry in value):
            raise Error(f"{parameter} is {value[:8]}, but must hold integers", attribute=parameter)
        if value:
            arguments[parameter] = value[0] if parameter in _SINGLE else value[:8]
    return Layer.from_attributes(function, arguments)
