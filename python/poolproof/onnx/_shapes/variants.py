"""Operators that are one of the library's layers under another name, or in another layout.

Quantisers write some of them, and ONNX Runtime's optimiser the others.
"""

from dataclasses import dataclass, replace

from onnx import NodeProto, TensorProto

from poolproof.onnx._io.graph import attribute, is_standard
from poolproof.onnx._shapes.values import Value

MICROSOFT = "com.microsoft"
# Its tensors are stored in blocks of channels, under the usual shapes.
BLOCKED = "com.microsoft.nchwc"

# What these nodes have besides their layer's attributes.
OWN_ATTRIBUTES = ("activation", "activation_params", "channels_last")


@dataclass(frozen=True)
class Variant:
    # The library's name for the layer.
    layer: str
    # Which input is a convolution's weight.
    weight: int = 1
    # The input whose element type the output has, or None for int32.
    typed_by: int | None = 0
    channels_last: bool = False
    # Whether only an optimiser writes it.
    optimised: bool = True
    # The element types that it takes.
    types: tuple[int, ...] = (TensorProto.INT8, TensorProto.UINT8)


_FLOAT = (TensorProto.FLOAT,)
_VARIANTS = {
    ("", "ConvInteger"): Variant("Conv", typed_by=None, optimised=False),
    ("", "QLinearConv"): Variant("Conv", weight=3, typed_by=7, optimised=False),
    (MICROSOFT, "FusedConv"): Variant("Conv", types=_FLOAT),
    (MICROSOFT, "NhwcMaxPool"): Variant("MaxPool", channels_last=True),
    (MICROSOFT, "QLinearConv"): Variant("Conv", weight=3, typed_by=7),
    (MICROSOFT, "QLinearAveragePool"): Variant("QLinearAveragePool", optimised=False),
    (MICROSOFT, "QLinearGlobalAveragePool"): Variant("QLinearGlobalAveragePool", optimised=False),
    **{
        (BLOCKED, name): Variant(name, types=_FLOAT)
        for name in ("AveragePool", "Conv", "GlobalAveragePool", "GlobalMaxPool", "MaxPool")
    },
}


def variant_of(node: NodeProto) -> Variant | None:
    variant = _VARIANTS.get(("" if is_standard(node) else node.domain, node.op_type))
    if variant is not None and attribute(node, "channels_last"):
        return replace(variant, channels_last=True, optimised=True)
    return variant


def with_channels_first(node: NodeProto, value: Value) -> Value:
    """A node's input or output, with its axes in the library's order."""
    variant, shape = variant_of(node), value.shape or ()
    if variant is None or not variant.channels_last or len(shape) < 3:
        return value
    return replace(value, shape=(shape[0], shape[-1], *shape[1:-1]), data=None)


def as_written(node: NodeProto, inputs: list[Value], output: Value) -> Value:
    """A layer's output, with the axes and the element type that the node gives it."""
    variant, shape = variant_of(node), output.shape or ()
    if variant is None:
        return output
    if variant.channels_last and len(shape) >= 3:
        output = replace(output, shape=(shape[0], *shape[2:], shape[1]))
    if variant.typed_by is None:
        return replace(output, dtype=TensorProto.INT32)
    typed = inputs[variant.typed_by : variant.typed_by + 1]
    return replace(output, dtype=typed[0].dtype if typed else TensorProto.UNDEFINED)
