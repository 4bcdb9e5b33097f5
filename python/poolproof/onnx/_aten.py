"""The nodes that PyTorch's ATen fallback writes in place of standard operators.

One form has the function's name as its op_type; the other is `ATen` with an `operator` attribute.
Either is in the domain `org.pytorch.aten` or, in old exports, in the default one. Arguments are
inputs in their order, or in old exports attributes.
"""

import re
from typing import Any

from onnx import NodeProto

from poolproof._core import Layer
from poolproof.onnx._graph import attribute, is_standard
from poolproof.onnx._layers import UncheckedError, call_text, parse
from poolproof.onnx._values import Size, Value

DOMAIN = "org.pytorch.aten"

_RELEVANT = re.compile(r"[a-z0-9_]*(_pool[123]d|conv[123]d|conv_transpose|convolution)[a-z0-9_]*")
_POOL = re.compile(r"_?((?:adaptive_)?(?:avg|max)_pool)([123])d(?:_with_indices)?")
_SLIDING = ("kernel_size", "stride", "padding")
_PARAMETERS = {
    "adaptive_avg_pool": ("output_size",),
    "adaptive_max_pool": ("output_size",),
    "avg_pool": (*_SLIDING, "ceil_mode", "count_include_pad", "divisor_override"),
    "max_pool": (*_SLIDING, "dilation", "ceil_mode"),
}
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
    for position, parameter in enumerate(_PARAMETERS[pool[1]], 1):
        value = _argument(node, inputs, position, parameter, int(pool[2]))
        if value:
            arguments[parameter] = value[0] if parameter in _SINGLE else value[:8]
    return parse(call_text(f"{pool[1]}{pool[2]}d", arguments))
