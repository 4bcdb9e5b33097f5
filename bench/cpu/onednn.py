"""oneDNN 3, through its C interface. The constants are those of dnnl_types.h."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from workload import Contender, Problem, parse_call

CPU_ENGINE, IN_ORDER, FORWARD_INFERENCE, ANY_LAYOUT, DIRECT = 1, 1, 96, 1, 0xA
MAXIMUM, AVERAGE_WITH_PADDING, AVERAGE_WITHOUT_PADDING = 0x1FF, 0x2FF, 0x3FF
SOURCE, DESTINATION, WEIGHTS, QUERY_WEIGHTS, UNIMPLEMENTED = 1, 17, 33, 131, 3
TYPES = {"float16": 1, "bfloat16": 2, "float32": 3, "int8": 5, "uint8": 6, "float64": 7}

Handle = ctypes.c_void_p


class Argument(ctypes.Structure):
    _fields_ = (("role", ctypes.c_int), ("memory", Handle))


def dims(values: Sequence[int]) -> Any:
    return (ctypes.c_int64 * 12)(*values)


def type_of(tensor: torch.Tensor) -> int:
    return TYPES[str(tensor.dtype).removeprefix("torch.")]


class OneDnn:
    """The library beside this Python's PyTorch, whose threads it shares, or else the system's.

    Raises OSError if there is none of version 3.
    """

    def __init__(self) -> None:
        beside = Path(sys.prefix, "lib", "libdnnl.so.3")
        self.library = ctypes.CDLL(str(beside) if beside.exists() else beside.name)
        self.library.dnnl_version.restype = ctypes.POINTER(ctypes.c_int * 3)
        self.library.dnnl_primitive_desc_query_md.restype = Handle
        self.library.dnnl_memory_desc_get_size.restype = ctypes.c_size_t
        self.version = ".".join(map(str, self.library.dnnl_version().contents))
        self.engine = self.create("engine_create", CPU_ENGINE, ctypes.c_size_t(0))
        self.stream = self.create("stream_create", self.engine, IN_ORDER)
        self.packed = torch.empty(0)

    def create(self, function: str, *arguments: Any) -> Handle:
        handle = Handle()
        if status := getattr(self.library, f"dnnl_{function}")(ctypes.byref(handle), *arguments):
            error = NotImplementedError if status == UNIMPLEMENTED else RuntimeError
            raise error(f"dnnl_{function} failed with status {status}")
        return handle

    def describe(self, tensor: torch.Tensor) -> Handle:
        layout = (tensor.dim(), dims(tensor.shape), type_of(tensor), dims(tensor.stride()))
        return self.create("memory_desc_create_with_strides", *layout)

    def memory(self, tensor: torch.Tensor, description: Handle | None = None) -> Handle:
        description = description or self.describe(tensor)
        return self.create("memory_create", description, self.engine, Handle(tensor.data_ptr()))

    def call(self, description: Handle, memories: dict[int, Handle]) -> Callable[[], object]:
        primitive = self.create("primitive_create", description)
        arguments = (Argument * len(memories))(*(Argument(*entry) for entry in memories.items()))
        execute = self.library.dnnl_primitive_execute  # On a CPU it returns when it is done.
        return lambda: execute(primitive, self.stream, len(memories), arguments)

    def contenders(self, problem: Problem) -> list[Contender]:
        """They are valid until the next call. It has no windows of several sizes, no indices and
        no scales."""
        workload = problem.workload
        if not problem.node or workload.has_indices or workload.is_quantised:
            return []
        try:
            run = self.deconvolution(problem) if workload.weight else self.pooling(problem)
        except NotImplementedError:
            return []
        return [Contender("oneDNN", run, lambda: problem.output)]

    def pooling(self, problem: Problem) -> Callable[[], object]:
        operator, _, node = parse_call(problem.node)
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
        description = self.create(
            "pooling_forward_primitive_desc_create",
            self.engine,
            FORWARD_INFERENCE,
            MAXIMUM if "Max" in operator else average,
            self.describe(problem.input),
            self.describe(problem.output),
            *(dims(values) for values in (strides, kernel, [], before, after)),
            None,
        )
        memories = {SOURCE: self.memory(problem.input), DESTINATION: self.memory(problem.output)}
        return self.call(description, memories)

    def deconvolution(self, problem: Problem) -> Callable[[], object]:
        """The weights are put into the layout that it asks for beforehand."""
        node = parse_call(problem.node)[2]
        rank = problem.input.dim() - 2
        strides, pads = node.get("strides", [1] * rank), node.get("pads", [0] * 2 * rank)
        extra = node.get("output_padding", [0] * rank)
        after = [pads[rank + i] - extra[i] for i in range(rank)]
        weight = problem.weight.unflatten(0, (node.get("group", 1), -1)).transpose(1, 2).squeeze(0)
        shape = (weight.dim(), dims(weight.shape), type_of(weight))
        description = self.create(
            "deconvolution_forward_primitive_desc_create",
            self.engine,
            FORWARD_INFERENCE,
            DIRECT,
            self.describe(problem.input),
            self.create("memory_desc_create_with_tag", *shape, ANY_LAYOUT),
            None,
            self.describe(problem.output),
            *(dims(values) for values in (strides, [], pads[:rank], after)),
            None,
        )
        layout = Handle(self.library.dnnl_primitive_desc_query_md(description, QUERY_WEIGHTS, 0))
        self.packed = torch.empty(self.library.dnnl_memory_desc_get_size(layout), dtype=torch.uint8)
        packed = self.memory(self.packed, layout)
        ends = (self.describe(weight), self.engine, layout, self.engine)
        reorder = self.create("reorder_primitive_desc_create", *ends, None)
        self.call(reorder, {SOURCE: self.memory(weight), DESTINATION: packed})()
        memories = {SOURCE: self.memory(problem.input), DESTINATION: self.memory(problem.output)}
        return self.call(description, {**memories, WEIGHTS: packed})
