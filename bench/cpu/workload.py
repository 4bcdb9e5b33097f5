"""One workload in one layout, with the tensors that every contender shares."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch


@dataclass(frozen=True)
class Workload:
    """An entry of workloads.cpp."""

    number: int
    name: str
    group: str
    layer: str
    node: str  # The ONNX node with the same windows, or "".
    input: list[int]
    weight: list[int]


@dataclass(frozen=True)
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
    """A workload's input, PyTorch's answer, and one output buffer that the others write to."""

    def __init__(self, workload: Workload, channels_last: bool, threads: int, scale: int) -> None:
        self.workload = workload
        self.channels_last = channels_last
        self.threads = threads
        self.scale = scale
        torch.manual_seed(0)
        shape = [workload.input[0] * scale, *workload.input[1:]]
        self.input = self.in_layout(self.draw(shape))
        self.weight = self.draw(workload.weight) if workload.weight else torch.empty(0)
        name, arguments, keywords = parse_call(workload.layer)
        function = getattr(torch.nn.functional, name)
        weights = [self.in_layout(self.weight)] if workload.weight else []
        operands = [self.input, *weights, *arguments]
        self.run_torch: Callable[[], torch.Tensor] = lambda: function(*operands, **keywords)
        self.expected = self.run_torch()
        self.output = self.in_layout(torch.zeros(self.expected.shape))

    def draw(self, shape: list[int]) -> torch.Tensor:
        """ConvTranspose has portable bits only where its sums are exact, so it gets integers."""
        return torch.randint(-8, 9, shape).float() if self.workload.weight else torch.randn(shape)

    def in_layout(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.movedim(1, -1).contiguous().movedim(-1, 1) if self.channels_last else tensor
