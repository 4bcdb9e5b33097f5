"""The real frameworks. Each answers a case with a line of a recording."""

import importlib
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from cases import Case, shape_text
from quantized import quantized_model
from tensors import Array, Inputs, describe, make_inputs, summarise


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

    inputs = make_inputs(case)
    x, weight, bias = map(tensor, inputs[:3])
    if case.channels_last:
        x = torch.empty(x.movedim(1, -1).shape, dtype=x.dtype).movedim(-1, 1).copy_(x)
    arguments = dict(case.attributes)
    if weight is not None:
        arguments |= {"weight": weight, "bias": bias}
    if inputs.indices is not None:
        arguments["indices"] = torch.from_numpy(inputs.indices)
    function = getattr(torch.nn.functional, case.function, None)
    if function is None:
        raise RefusedError(f"this release has no {case.function}")
    if case.is_transposed and "output_size" in arguments:
        function = call_transposed_module
    try:
        result = function(x, **arguments)
        if weight is not None and is_unreliable_on_onednn(case, result):
            torch.backends.mkldnn.enabled = False
            result = function(x, **arguments)
    except (RuntimeError, ValueError, IndexError, ZeroDivisionError) as error:
        raise RefusedError(error) from error
    finally:
        torch.backends.mkldnn.enabled = True
    outputs = result if isinstance(result, tuple) else [result]
    if min(outputs[0].shape) < 0:
        raise RefusedError("the result has a negative size, and so cannot be read")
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


def make_model(case: Case, inputs: Inputs, *, ranked: bool = False) -> Any:
    """One node with constant weights. Its outputs are declared with at most their rank.

    The attributes go in as the case has them, so no rule of poolproof's has a say.
    """
    from poolproof._runtimes.models import one_node_model

    if case.is_quantized:
        return quantized_model(case, inputs.x)
    attributes = {k: v for k, v in case.attributes.items() if k not in ("weight", "indices")}
    operands = {"x": inputs.x, "w": inputs.weight, "b": inputs.bias, "i": inputs.indices}
    if inputs.indices is not None and "output_shape" in attributes:
        operands["shape"] = np.array(attributes.pop("output_shape"), np.int64)
    given = {name: array for name, array in operands.items() if array is not None}
    indices = bool(case.attributes.get("indices"))
    declared = [None] * len(case.shape) if ranked else None
    model = one_node_model(
        case.function,
        attributes,
        given,
        case.opset,
        indices=indices,
        declared=declared,
        ir_version=8,
    )
    model.producer_name = case.producer
    is_open = [case.dynamic_batch, case.dynamic_channels, *[case.dynamic] * 3]
    for axis, size in enumerate(model.graph.input[0].type.tensor_type.shape.dim[:5]):
        if is_open[axis]:
            size.dim_param = "NCDHW"[axis]
    return model


def infer_shape(case: Case) -> str:
    import onnx

    model = make_model(case, make_inputs(case))
    context = onnx.checker.C.CheckerContext()
    context.ir_version = model.ir_version
    context.opset_imports = {"": case.opset}
    try:
        # Inference alone does not notice an attribute that the opset lacks.
        for node in model.graph.node:
            onnx.checker.check_node(node, context)
        inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise RefusedError(error) from error
    sizes = inferred.graph.output[0].type.tensor_type.shape.dim
    if not sizes:
        raise RefusedError("no shape is inferred")
    return shape_text([size.dim_value for size in sizes])


def run_on(adapter: Any, case: Case, *, ranked: bool = False) -> list[Array]:
    inputs = make_inputs(case)
    if case.channels_last:
        inputs = inputs._replace(x=np.ascontiguousarray(np.moveaxis(inputs.x, 1, -1)))
    model = make_model(case, inputs, ranked=ranked).SerializeToString()
    try:
        outputs = adapter.run(model, {"x": inputs.x}, not case.unoptimized)
    # Each runtime raises its own kinds.
    except Exception as error:
        raise RefusedError(error) from error
    return [np.moveaxis(y, -1, 1) if case.channels_last else y for y in outputs]


def build_on(adapter: Any, case: Case) -> str:
    inputs = make_inputs(case)
    try:
        shapes = adapter.build(make_model(case, inputs).SerializeToString(), {"x": case.shape})
    except Exception as error:
        raise RefusedError(error) from error
    return shape_text(shapes[0])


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
    from poolproof._runtimes import ADAPTERS

    adapter = importlib.import_module(ADAPTERS[name].module)

    def answer(case: Case) -> str:
        if name == "onnxruntime":
            return describe(case, run_on(adapter, case))
        if hasattr(adapter, "build"):
            return build_on(adapter, case)
        # OpenCV 4.10 does not load a model without the rank of its outputs.
        return summarise(case, run_on(adapter, case, ranked=True))

    return Framework(adapter.version(), True, answer)
