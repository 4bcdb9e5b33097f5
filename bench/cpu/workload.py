"""One workload in one layout, with the tensors that every contender shares."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch


@dataclass(frozen=True)
class Workload:
    """An entry of workloads.cpp, or a layer that sweep.py drew."""

    name: str
    layer: str  # A call of `torch.nn.functional` without its tensors, or a quantised ONNX node.
    input: list[int]
    weight: list[int] = field(default_factory=list)
    dtype: str = "float32"
    kind: str = ""

    @property
    def is_quantised(self) -> bool:
        return self.layer.startswith("QLinear")

    @property
    def has_indices(self) -> bool:
        return "return_indices=True" in self.layer


@dataclass(frozen=True, eq=False)
class Contender:
    """One way to compute a workload. After `run`, `result` gives what it computed."""

    library: str
    run: Callable[[], object]
    result: Callable[[], torch.Tensor]


def parse_call(text: str) -> tuple[str, list[Any], dict[str, Any]]:
    """The name, positional arguments and keywords of a call with literal arguments."""
    call = ast.parse(text, mode="eval").body
    assert isinstance(call, ast.Call) and isinstance(call.func, ast.Name)
    keywords = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    return call.func.id, [ast.literal_eval(value) for value in call.args], keywords


class Problem:
    """A workload's operands, and the output buffers that all but PyTorch write to."""

    def __init__(
        self, workload: Workload, node: str, channels_last: bool, threads: int, scale: int
    ) -> None:
        self.workload = workload
        self.node = node  # The ONNX node with the same windows, or "".
        self.channels_last = channels_last
        self.threads = threads
        self.dtype = getattr(torch, workload.dtype)
        torch.manual_seed(0)
        self.input = self.in_layout(self.draw([workload.input[0] * scale, *workload.input[1:]]))
        self.weight = self.draw(workload.weight or [0])
        shape = self.output_shape()
        self.output = self.in_layout(torch.zeros(shape, dtype=self.dtype))
        self.indices = self.output.long() if workload.has_indices else torch.empty(0)

    def torch_call(self, device: str = "cpu") -> Callable[[], Any]:
        name, arguments, keywords = parse_call(self.workload.layer)
        function = getattr(torch.nn.functional, name)
        tensors = [self.input, *([self.in_layout(self.weight)] if self.workload.weight else [])]
        operands = [*(tensor.to(device) for tensor in tensors), *arguments]
        return lambda: function(*operands, **keywords)

    def output_shape(self) -> list[int]:
        if not self.workload.is_quantised:
            result = self.torch_call("meta")()
            return list((result[0] if self.workload.has_indices else result).shape)
        node, sizes = parse_call(self.node)[2], self.input.shape[2:]
        kernel = node.get("kernel_shape", sizes)
        pads, strides = node.get("pads", [0] * 3), node.get("strides", [1] * 3)
        sides = [(size + 2 * pads[i] - kernel[i]) // strides[i] + 1 for i, size in enumerate(sizes)]
        return [*self.input.shape[:2], *sides]

    def draw(self, shape: list[int]) -> torch.Tensor:
        """ConvTranspose has portable bits only where its sums are exact, so it gets integers."""
        if self.workload.weight:
            return torch.randint(-2, 3, shape).to(self.dtype)
        if self.dtype.is_floating_point:
            return torch.randn(shape).to(self.dtype)
        return torch.randint(0, 256, shape).to(self.dtype)

    def in_layout(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.movedim(1, -1).contiguous().movedim(-1, 1) if self.channels_last else tensor
