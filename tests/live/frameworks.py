"""The real frameworks. Each answers a case with a line of a recording."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from cases import Case, shape_text
from tensors import Array, Inputs, describe, make_inputs, numpy_type


class Framework(NamedTuple):
    version: str
    takes_onnx: bool
    answer: Callable[[Case], str]


class RefusedError(Exception):
    """The framework, and not this script, raised an error."""


def run_torch(case: Case) -> list[Array]:
    import torch

    def tensor(values: Array | None) -> Any:
        if values is None or case.dtype != "bfloat16":
            return None if values is None else torch.from_numpy(values)
        return torch.from_numpy(values.view(np.int16)).view(torch.bfloat16)

    x, weight, bias = map(tensor, make_inputs(case))
    if case.channels_last:
        x = torch.empty(x.movedim(1, -1).shape, dtype=x.dtype).movedim(-1, 1).copy_(x)
    arguments = dict(case.attributes)
    if weight is not None:
        arguments |= {"weight": weight, "bias": bias}
    function = getattr(torch.nn.functional, case.function)
    if case.is_transposed and "output_size" in arguments:
        function = call_transposed_module
    try:
        result = function(x, **arguments)
        if weight is not None and is_unreliable_on_onednn(case, result):
            with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
                result = function(x, **arguments)
    except (RuntimeError, ValueError, IndexError) as error:
        raise RefusedError(error) from error
    outputs = result if isinstance(result, tuple) else [result]
    return [(y.float() if y.dtype == torch.bfloat16 else y).numpy() for y in outputs]


def is_unreliable_on_onednn(case: Case, result: Any) -> bool:
    """Whether a convolution is asked again of PyTorch's own kernel, whose answer no CPU changes.

    oneDNN returns a ConvTranspose of size 0 that the own kernel refuses. With AVX-512 it also gives
    wrong values for some forward convolutions of one channel, in channels-last, to a width of 1.
    poolproof promises no values there; they are recorded only to show the padding.
    """
    return not case.is_transposed or result.numel() == 0


def call_transposed_module(
    x: Any, weight: Any, bias: Any, output_size: list[int], groups: int = 1, **arguments: Any
) -> Any:
    """Only the modules take output_size."""
    import torch

    inputs, outputs, *kernel = weight.shape
    make = getattr(torch.nn, f"ConvTranspose{len(kernel)}d")
    module = make(inputs, outputs * groups, kernel, groups=groups, **arguments)
    module.weight = torch.nn.Parameter(weight)
    module.bias = None if bias is None else torch.nn.Parameter(bias)
    return module(x, output_size=output_size).detach()


def make_model(case: Case, inputs: Inputs) -> Any:
    """One node with a static input shape, constant weights and undeclared output shapes."""
    from onnx import TensorProto, helper, numpy_helper

    attributes = {k: v for k, v in case.attributes.items() if k not in ("weight", "indices")}
    constants = {"w": inputs.weight, "b": inputs.bias}
    initializers = [numpy_helper.from_array(v, k) for k, v in constants.items() if v is not None]
    element = helper.np_dtype_to_tensor_dtype(numpy_type(case.dtype))
    outputs = [helper.make_tensor_value_info("y", element, None)]
    if case.attributes.get("indices"):
        outputs.append(helper.make_tensor_value_info("i", TensorProto.INT64, None))
    node = helper.make_node(
        case.function,
        ["x", *(constant.name for constant in initializers)],
        [output.name for output in outputs],
        **attributes,
    )
    x = helper.make_tensor_value_info("x", element, case.shape)
    graph = helper.make_graph([node], "case", [x], outputs, initializers)
    return helper.make_model(
        graph, ir_version=8, opset_imports=[helper.make_opsetid("", case.opset)]
    )


def infer_shape(case: Case) -> str:
    import onnx

    model = make_model(case, make_inputs(case))
    context = onnx.checker.C.CheckerContext()
    context.ir_version = model.ir_version
    context.opset_imports = {"": case.opset}
    try:
        # Inference alone does not notice an attribute that the opset lacks.
        onnx.checker.check_node(model.graph.node[0], context)
        inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise RefusedError(error) from error
    sizes = inferred.graph.output[0].type.tensor_type.shape.dim
    if not sizes:
        raise RefusedError("no shape is inferred")
    return shape_text([size.dim_value for size in sizes])


def run_onnxruntime(case: Case) -> list[Array]:
    import onnxruntime

    inputs = make_inputs(case)
    model = make_model(case, inputs).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    if case.unoptimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(
            model, options, ["CPUExecutionProvider"], enable_fallback=False
        )
        return list(session.run(None, {"x": inputs.x}))
    except Exception as error:
        if type(error).__module__.startswith("onnxruntime"):
            raise RefusedError(error) from error
        raise


def load(name: str) -> Framework:
    """Imports the framework that poolproof calls `name`."""
    if name == "torch":
        import torch

        torch.set_num_threads(1)
        warnings.filterwarnings("ignore", "Using padding=.same.")
        version = torch.__version__.partition("+")[0]
        return Framework(version, False, lambda case: describe(case, run_torch(case)))
    import onnx

    if name == "onnx-inference":
        return Framework(onnx.__version__, True, infer_shape)
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    return Framework(
        onnxruntime.__version__, True, lambda case: describe(case, run_onnxruntime(case))
    )
