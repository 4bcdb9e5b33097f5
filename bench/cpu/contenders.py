"""poolproof, the floor, PyTorch and ONNX Runtime as contenders. onednn.py has the fifth."""

import ctypes
import json
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from workload import Contender, Problem, Workload, parse_call


class Shim:
    """The library that shim.cpp builds."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))
        self.library.bench_describe.restype = ctypes.c_char_p
        self.library.bench_run.restype = self.library.bench_prepare.restype = ctypes.c_bool
        size = ctypes.c_int64
        buffer: list[Any] = [ctypes.c_void_p, size]
        self.library.bench_prepare.argtypes = [size, ctypes.c_bool, size, ctypes.c_int, *buffer * 3]
        facts = json.loads(self.library.bench_describe())
        self.instruction_set: str = facts["instruction_set"]
        self.floor_variants: int = facts["floor_variants"]
        self.workloads = [Workload(i, **entry) for i, entry in enumerate(facts["workloads"])]

    def contenders(self, problem: Problem) -> list[Contender]:
        """They are valid until the next call. The floor is for one thread only."""
        tensors = (problem.input, problem.weight, problem.output)
        buffers = [part for tensor in tensors for part in (tensor.data_ptr(), tensor.numel())]
        setting = (problem.workload.number, problem.channels_last, problem.scale, problem.threads)
        if not (self.library.bench_prepare(*setting, *buffers) and self.library.bench_run()):
            raise RuntimeError(f"poolproof cannot run {problem.workload.name}")
        floors = [
            Contender("floor", partial(self.library.bench_floor, variant), lambda: problem.output)
            for variant in range(self.floor_variants if problem.threads == 1 else 0)
        ]
        return [Contender("poolproof", self.library.bench_run, lambda: problem.output), *floors]


def torch_contenders(problem: Problem) -> list[Contender]:
    return [Contender("PyTorch", problem.run_torch, problem.run_torch)]


def onnx_model(problem: Problem, opset: int) -> bytes:
    operator, _, attributes = parse_call(problem.workload.node)
    attributes.pop("weight", None)
    attributes.pop("indices", None)
    weights = []
    if problem.workload.weight:
        weights = [onnx.numpy_helper.from_array(problem.weight.numpy(), "w")]
    node = onnx.helper.make_node(operator, ["x", *(w.name for w in weights)], ["y"], **attributes)
    x, y = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, list(tensor.shape))
        for name, tensor in (("x", problem.input), ("y", problem.output))
    )
    graph = onnx.helper.make_graph([node], problem.workload.name, [x], [y], weights)
    opsets = [onnx.helper.make_opsetid("", opset)]
    model: bytes = onnx.helper.make_model(
        graph, opset_imports=opsets, ir_version=9
    ).SerializeToString()
    return model


def onnxruntime_contenders(problem: Problem) -> list[Contender]:
    """Opsets 18 and 19, optimiser on and off. It has no channels-last float kernels."""
    if not problem.workload.node or problem.channels_last:
        return []
    levels = onnxruntime.GraphOptimizationLevel
    contenders = []
    for opset, level in product((18, 19), (levels.ORT_ENABLE_ALL, levels.ORT_DISABLE_ALL)):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = problem.threads
        options.graph_optimization_level = level
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(
            onnx_model(problem, opset), options, providers=["CPUExecutionProvider"]
        )
        binding = session.io_binding()
        for bind, name, tensor in (
            (binding.bind_input, "x", problem.input),
            (binding.bind_output, "y", problem.output),
        ):
            bind(name, "cpu", 0, "float32", tensor.shape, tensor.data_ptr())
        run = partial(session.run_with_iobinding, binding)
        contenders.append(Contender("ONNX Runtime", run, lambda: problem.output))
    return contenders
