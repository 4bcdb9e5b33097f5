"""poolproof, the floor, PyTorch and ONNX Runtime as contenders. onednn.py has the fifth."""

import ctypes
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidGraph
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from workload import Contender, Problem, Workload, parse_call


def shape_text(shape: Sequence[int]) -> bytes:
    return "x".join(map(str, shape)).encode()


class Shim:
    """The library that shim.cpp builds."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))
        self.library.bench_describe.restype = self.library.bench_node.restype = ctypes.c_char_p
        self.library.bench_run.restype = self.library.bench_prepare.restype = ctypes.c_bool
        self.library.bench_arithmetic.restype = ctypes.c_double
        facts = json.loads(self.library.bench_describe())
        self.instruction_set: str = facts["instruction_set"]
        self.floor_variants: int = facts["floor_variants"]
        self.workloads = [Workload(**entry) for entry in facts["workloads"]]

    def node(self, workload: Workload) -> str:
        if workload.is_quantised:
            return workload.layer
        shapes = map(shape_text, (workload.input, workload.weight))
        return str(self.library.bench_node(workload.layer.encode(), *shapes).decode())

    def contenders(self, problem: Problem) -> list[Contender]:
        """They are valid until the next call. The floor is for one thread only."""
        workload = problem.workload
        tensors = (problem.input, problem.weight, problem.output, problem.indices)
        is_prepared = self.library.bench_prepare(
            # PyTorch refuses most 8-bit planes in channels-last. The node has the same values.
            (workload.layer if problem.dtype.is_floating_point else problem.node).encode(),
            *map(shape_text, (problem.input.shape, workload.weight)),
            workload.dtype.encode(),
            problem.channels_last,
            problem.threads,
            (ctypes.c_void_p * 4)(*(tensor.data_ptr() for tensor in tensors)),
            (ctypes.c_int64 * 4)(*(tensor.numel() for tensor in tensors)),
        )
        if not (is_prepared and self.library.bench_run()):
            return []
        floors = [
            Contender("floor", partial(self.library.bench_floor, variant), lambda: problem.output)
            for variant in range(self.floor_variants if problem.threads == 1 else 0)
        ]
        return [Contender("poolproof", self.library.bench_run, lambda: problem.output), *floors]

    def arithmetic_seconds(self) -> float:
        return float(self.library.bench_arithmetic())


def torch_contenders(problem: Problem) -> list[Contender]:
    if problem.workload.is_quantised:
        return []
    run = problem.torch_call()
    try:
        run()
    except RuntimeError:  # It lacks the element type.
        return []
    return [Contender("PyTorch", run, (lambda: run()[0]) if problem.workload.has_indices else run)]


def onnx_model(problem: Problem, opset: int) -> bytes:
    operator, _, attributes = parse_call(problem.node)
    attributes.pop("weight", None)
    attributes.pop("indices", None)
    constants = {"w": problem.weight.numpy()} if problem.workload.weight else {}
    if problem.workload.is_quantised:
        for name in ("x_scale", "x_zero_point", "y_scale", "y_zero_point"):
            dtype = "float32" if "scale" in name else problem.workload.dtype
            constants[name] = np.array(attributes.pop(name), dtype)
        attributes |= {"domain": "com.microsoft", "channels_last": int(problem.channels_last)}
    types = {name: array.dtype for name, array in onnx_arrays(problem).items()}
    x, *outputs = (
        onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(types[name]), array.shape
        )
        for name, array in onnx_arrays(problem).items()
    )
    names = [output.name for output in outputs]
    node = onnx.helper.make_node(operator, ["x", *constants], names, **attributes)
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = onnx.helper.make_graph([node], problem.workload.name, [x], outputs, tensors)
    opsets = [onnx.helper.make_opsetid("", opset), onnx.helper.make_opsetid("com.microsoft", 1)]
    model: bytes = onnx.helper.make_model(
        graph, opset_imports=opsets, ir_version=9
    ).SerializeToString()
    return model


def onnx_arrays(problem: Problem) -> dict[str, np.typing.NDArray[np.generic]]:
    """The graph's input and outputs, with their axes in the order of memory."""
    tensors = {"x": problem.input, "y": problem.output}
    if problem.workload.has_indices:
        tensors["indices"] = problem.indices
    return {
        name: (tensor.movedim(1, -1) if problem.channels_last else tensor).numpy()
        for name, tensor in tensors.items()
    }


def onnxruntime_contenders(problem: Problem) -> list[Contender]:
    """Opsets 18 and 19, optimiser on and off. Only its quantised nodes take channels-last."""
    workload = problem.workload
    has_layout = workload.is_quantised or not problem.channels_last
    if not problem.node or not has_layout or workload.dtype == "bfloat16":
        return []
    levels = onnxruntime.GraphOptimizationLevel
    contenders = []
    for opset, level in product((18, 19), (levels.ORT_ENABLE_ALL, levels.ORT_DISABLE_ALL)):
        if opset == 19 and not problem.node.startswith("AveragePool"):
            continue  # No other operator changed.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = problem.threads
        options.graph_optimization_level = level
        options.log_severity_level = 4
        with suppress(NoKernel, InvalidGraph):
            session = onnxruntime.InferenceSession(
                onnx_model(problem, opset), options, providers=["CPUExecutionProvider"]
            )
            binding = session.io_binding()
            for name, array in onnx_arrays(problem).items():
                bind = binding.bind_input if name == "x" else binding.bind_output
                bind(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
            run = partial(session.run_with_iobinding, binding)
            contenders.append(Contender("ONNX Runtime", run, lambda: problem.output))
    return contenders
