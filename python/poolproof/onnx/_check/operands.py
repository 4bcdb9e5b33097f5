"""Whether a node's other inputs, and its element types, are ones that the rules speak for."""

import numpy as np

from poolproof import _core
from poolproof._core import Target
from poolproof.onnx._io.graph import is_standard
from poolproof.onnx._shapes import layers
from poolproof.onnx._shapes.intended import IntendedLayer
from poolproof.onnx._shapes.layers import UncheckedError
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.values import Value
from poolproof.onnx._shapes.variants import variant_of, with_channels_first

# Where each quantised convolution has the zero point of its weight, and its bias.
_WEIGHT_ZERO_POINT = {"ConvInteger": 3, "QLinearConv": 5}
_BIAS = {"ConvInteger": None, "QLinearConv": 8}


def bias_of(conv: Step) -> Value | None:
    return given(conv, _BIAS.get(conv.node.op_type, 2))


def given(step: Step, position: int | None) -> Value | None:
    """An input that may be left out."""
    return step.inputs[position] if position and any(step.node.input[position:][:1]) else None


def is_uniform(zero_point: Value | None) -> bool:
    """Whether every channel is known to have the same one."""
    if zero_point is None or zero_point.shape in ((), (1,)):
        return True
    numbers = zero_point.stored()
    return numbers is not None and len(np.unique(numbers)) == 1


def _check_convolution(step: Step) -> None:
    node, input = step.node, step.inputs[0]
    weight, bias = layers.weight_input(node, step.inputs), bias_of(step)
    channels = with_channels_first(node, step.outputs[0]).range[1:2]
    if bias and bias.static_shape is not None and bias.static_shape != channels:
        raise UncheckedError("Its bias does not have one value for each output channel.")
    if node.op_type not in _WEIGHT_ZERO_POINT:
        if any(v and v.dtype and v.dtype != input.dtype for v in (weight, bias)):
            raise UncheckedError("Its weight or its bias has another element type than its input.")
        return
    zero_point = given(step, _WEIGHT_ZERO_POINT[node.op_type])
    is_list = zero_point is not None and zero_point.shape not in ((), (1,))
    if not is_uniform(zero_point) or (is_list and node.op_type == "ConvInteger"):
        raise UncheckedError(
            "Its weight has a zero point for each channel, which runtimes may refuse."
        )


def check_operands(step: Step, intended: IntendedLayer, target: Target) -> None:
    """Raises `UncheckedError`."""
    node, variant = step.node, variant_of(step.node)
    if layers.layer_name(node) in layers.CONVOLUTIONS:
        _check_convolution(step)
    if variant is None or intended.layer.is_quantized or target.dialect == "torch":
        return
    is_known = _core.has_operator if is_standard(node) else _core.has_domain
    if not is_known(target, node.op_type if is_standard(node) else node.domain):
        raise UncheckedError(f"{target} is not known to have this operator.")
    if step.inputs[0].dtype not in variant.types:
        raise UncheckedError(f"poolproof has no rules for {node.op_type} on this element type.")


def refused_types(step: Step, target: Target) -> str | None:
    """For a quantised convolution, its two types if the target has no kernel for them."""
    if step.node.op_type not in _WEIGHT_ZERO_POINT or variant_of(step.node) is None:
        return None
    operands = step.inputs[0], layers.weight_input(step.node, step.inputs)
    input, weight = (layers.dtype_of(value) for value in operands)
    if _core.convolves_integers(target, step.node.op_type, input, weight):
        return None
    return f"an input of {input} and a weight of {weight}"
