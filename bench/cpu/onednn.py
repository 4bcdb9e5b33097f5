"""Pooling by oneDNN 3, through its C interface. The constants are those of dnnl_types.h."""

import ctypes
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from workload import Contender, Problem, parse_call

CPU_ENGINE, IN_ORDER, FLOAT32, FORWARD_INFERENCE = 1, 1, 3, 96
MAXIMUM, AVERAGE_WITH_PADDING, AVERAGE_WITHOUT_PADDING = 0x1FF, 0x2FF, 0x3FF
SOURCE, DESTINATION = 1, 17


class Argument(ctypes.Structure):
    _fields_ = (("role", ctypes.c_int), ("memory", ctypes.c_void_p))


def dims(values: Sequence[int]) -> Any:
    return (ctypes.c_int64 * 12)(*values)


class OneDnn:
    """The library beside this Python's PyTorch, whose threads it shares, or else the system's.

    Raises OSError if there is none of version 3.
    """

    def __init__(self) -> None:
        beside = Path(sys.prefix, "lib", "libdnnl.so.3")
        self.library = ctypes.CDLL(str(beside) if beside.exists() else beside.name)
        self.library.dnnl_version.restype = ctypes.POINTER(ctypes.c_int * 3)
        self.version = ".".join(map(str, self.library.dnnl_version().contents))
        self.engine = self.create("engine_create", CPU_ENGINE, ctypes.c_size_t(0))
        self.stream = self.create("stream_create", self.engine, IN_ORDER)

    def create(self, function: str, *arguments: Any) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        if status := getattr(self.library, f"dnnl_{function}")(ctypes.byref(handle), *arguments):
            raise RuntimeError(f"dnnl_{function} failed with status {status}")
        return handle

    def describe(self, tensor: torch.Tensor) -> ctypes.c_void_p:
        layout = (tensor.dim(), dims(tensor.shape), FLOAT32, dims(tensor.stride()))
        return self.create("memory_desc_create_with_strides", *layout)

    def contenders(self, problem: Problem) -> list[Contender]:
        """Nothing for windows of several sizes, or for ConvTranspose, where PyTorch calls it."""
        if not problem.workload.node or problem.workload.weight:
            return []
        operator, _, node = parse_call(problem.workload.node)
        inputs, outputs = problem.input.shape[2:], problem.output.shape[2:]
        rank = len(inputs)
        kernel = node.get("kernel_shape", inputs)
        strides = node.get("strides", [1] * rank)
        before = node.get("pads", [0] * rank)[:rank]
        # oneDNN has no ceil_mode. It is told instead how far the last window reaches.
        after = [
            max((outputs[i] - 1) * strides[i] + kernel[i] - inputs[i] - before[i], 0)
            for i in range(rank)
        ]
        counts_padding = node.get("count_include_pad") and any(before)
        average = AVERAGE_WITH_PADDING if counts_padding else AVERAGE_WITHOUT_PADDING
        source, destination = self.describe(problem.input), self.describe(problem.output)
        description = self.create(
            "pooling_forward_primitive_desc_create",
            self.engine,
            FORWARD_INFERENCE,
            MAXIMUM if "Max" in operator else average,
            source,
            destination,
            *(dims(values) for values in (strides, kernel, [], before, after)),
            None,
        )
        primitive = self.create("primitive_create", description)
        arguments = (Argument * 2)(
            Argument(SOURCE, self.memory(source, problem.input)),
            Argument(DESTINATION, self.memory(destination, problem.output)),
        )
        execute = self.library.dnnl_primitive_execute  # On a CPU it returns when it is done.
        return [
            Contender(
                "oneDNN",
                lambda: execute(primitive, self.stream, 2, arguments),
                lambda: problem.output,
            )
        ]

    def memory(self, description: ctypes.c_void_p, tensor: torch.Tensor) -> ctypes.c_void_p:
        address = ctypes.c_void_p(tensor.data_ptr())
        return self.create("memory_create", description, self.engine, address)
