"""A case as an ONNX model of one node."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from poolproof import Error, Layer, __version__
from poolproof._shapes import SCALES
from poolproof.conformance import Case


def check_opset(opset: int) -> None:
    """Raises `Error` unless the onnx package can write a model of this opset."""
    newest = onnx.defs.onnx_opset_version()
    if not 1 <= opset <= newest:
        raise Error(f"opset is {opset}, but onnx {onnx.__version__} writes only 1 to {newest}")


def operands_of(case: Case) -> dict[str, Any]:
    """The node's inputs, by name and in order."""
    operands = {"x": case.input, "w": case.weight, "b": case.bias, "i": case.indices}
    layer = case.layer
    if layer.name == "MaxUnpool" and "output_shape" in layer.attributes:
        operands["output_shape"] = np.array(layer.attributes["output_shape"], np.int64)
    if layer.is_quantized:
        for name, dtype in zip(SCALES, ["float32", case.dtype] * 2, strict=True):
            operands[name] = np.array(layer.attributes.get(name, "scale" in name), dtype)
    return {name: array for name, array in operands.items() if array is not None}


def model_of(case: Case, output_shape: tuple[int, ...] | None = None) -> onnx.ModelProto:
    """Raises `NotImplementedError` for a PyTorch layer that no single node stands for.

    With an `output_shape`, the model declares it and takes all its operands as inputs, as ONNX's
    node tests do. Without, it leaves the sizes to the runtime and holds the weights itself.
    """
    layer = _node_for(case)
    operands = operands_of(case)
    attributes = {key: value for key, value in layer.attributes.items() if key not in operands}
    is_exported = case.layer.framework == "torch"
    if is_exported and layer.name == "AveragePool":
        attributes.setdefault("count_include_pad", 0)
    model = one_node_model(
        layer.name,
        attributes,
        operands,
        case.claim.opset,
        name=case.name,
        indices=layer.has_indices,
        all_fed=output_shape is not None,
        declared=[None] * operands["x"].ndim if output_shape is None else output_shape,
    )
    if is_exported:
        model.producer_name = "pytorch"
    return model


def _nodes(
    op_type: str, attributes: Mapping[str, Any], inputs: list[str], outputs: list[str]
) -> list[onnx.NodeProto]:
    """One node, or for a QDQ layer three."""
    if not op_type.startswith("QDQ"):
        domain = "com.microsoft" if op_type.startswith("QLinear") else None
        return [helper.make_node(op_type, inputs, outputs, domain=domain, **attributes)]
    return [
        helper.make_node("DequantizeLinear", inputs[:3], ["real"]),
        helper.make_node(op_type.removeprefix("QDQ"), ["real"], ["mean"], **attributes),
        helper.make_node("QuantizeLinear", ["mean", *inputs[3:]], outputs),
    ]


def one_node_model(
    op_type: str,
    attributes: Mapping[str, Any],
    operands: Mapping[str, Any],
    opset: int,
    *,
    name: str = "case",
    indices: bool = False,
    all_fed: bool = False,
    declared: Sequence[int | None] | None = None,
    ir_version: int | None = None,
) -> onnx.ModelProto:
    """A node on arrays of static shape. Those after `x` are initializers, unless `all_fed`.

    `declared` is the shape that the outputs are declared with, and `indices` adds the second one.
    """
    types = {key: helper.np_dtype_to_tensor_dtype(array.dtype) for key, array in operands.items()}
    outputs = {"y": types["x"]}
    if indices:
        outputs["indices"] = onnx.TensorProto.INT64
    nodes = _nodes(op_type, attributes, list(operands), list(outputs))
    fed = list(operands) if all_fed else ["x"]
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info(key, types[key], operands[key].shape) for key in fed],
        [helper.make_tensor_value_info(key, kind, declared) for key, kind in outputs.items()],
        [numpy_helper.from_array(operands[key], key) for key in operands if key not in fed],
    )
    opsets = [helper.make_opsetid("", opset)]
    opsets += [helper.make_opsetid(node.domain, 1) for node in nodes if node.domain]
    # Before IR version 4 an initializer had to be an input too.
    ir_version = ir_version or max(helper.find_min_ir_version_for(opsets, ignore_unknown=True), 4)
    return helper.make_model(
        graph,
        opset_imports=opsets,
        ir_version=ir_version,
        producer_name="poolproof",
        producer_version=__version__,
    )


def _node_for(case: Case) -> Layer:
    layer = case.layer
    if layer.framework != "torch":
        return layer
    if layer.has_indices or layer.operation == "max_unpool":
        raise NotImplementedError("ONNX numbers indices otherwise than PyTorch")
    if "divisor_override" in layer.attributes:
        raise NotImplementedError("ONNX has no divisor_override")
    try:
        return layer.to_onnx(case.input.shape)
    except Error:
        raise NotImplementedError("no single ONNX node has these windows") from None
