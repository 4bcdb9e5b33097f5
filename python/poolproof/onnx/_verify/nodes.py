"""Holds each pooling and transposed convolution to its own bound, on the input that it gets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from poolproof import _core, conformance
from poolproof._error import Error, RunError
from poolproof._kernels import get_num_threads
from poolproof.onnx._io.file import Model
from poolproof.onnx._shapes.intended import IntendedLayer
from poolproof.onnx._verify.live import LiveRuntime
from poolproof.onnx._verify.parts import Arrays, Part, as_model
from poolproof.onnx._verify.reference import Reference, Trace
from poolproof.onnx._verify.report import NodeComparison, Outcome

Judgement = tuple[Outcome, str]

_FEW_ROUNDINGS = 8


def _excess(differs: Any, gaps: Any, unit: str) -> Judgement:
    if not differs.any():
        return "close", "within its bound"
    first = [int(i) for i in np.argwhere(differs)[0]]
    size = f"by up to {np.nanmax(gaps[differs], initial=0):.3g}{unit}"
    return "values", f"{differs.sum()} of {differs.size} cells differ, {size}, first at {first}"


def _in_steps(part: Part, arrays: Arrays, expected: Any, actual: Any) -> Judgement:
    gaps = np.abs(actual.astype(np.float64) - expected)
    if expected.dtype.kind == "f":
        gaps /= np.max(arrays[part.steps[-1].node.input[1]])
    # Half a step more, for the rounding of a dequantised value.
    return _excess(~(gaps < 1.5), gaps, " quantisation steps")


def _is_near(intended: IntendedLayer, operands: list[Any], gaps: Any) -> bool:
    """Whether a ConvTranspose is off by a few roundings at most. The bound takes far longer."""
    x, weight, bias = [*(None if each is None else np.abs(each) for each in operands), None][:3]
    if x is None or x.dtype.name not in ("float32", "float64"):
        return False
    (magnitudes,) = _core.run(intended.layer, intended.baseline, x, weight, bias, get_num_threads())
    return bool((gaps <= _FEW_ROUNDINGS * np.finfo(x.dtype).eps * magnitudes).all())


def _in_rounding(part: Part, trace: Trace, expected: Any, actual: Any) -> Judgement:
    step = part.site.step
    intended, (x, *others) = trace.layers[step.place]
    operands = {"indices": others[0]} if intended.layer.operation == "max_unpool" else {}
    gaps = np.abs(actual.astype(np.float64) - expected)
    if intended.layer.weight_shape:
        if _is_near(intended, [x, *others], gaps):
            return "close", "within its bound"
        operands = {"weight": others[0], "bias": others[1] if others[1:] else None}
    layer = intended.layer
    if layer.has_indices:
        layer = layer.with_attributes(
            {"return_indices" if layer.dialect == "torch" else "indices": 0}
        )
    case = conformance.case(layer, x, claim=intended.baseline, **operands)
    # A case has a batch axis.
    answer = actual.reshape((1,) * (case.input.ndim - actual.ndim) + actual.shape)
    if conformance.grade(case, answer, promise="rounding").outcome in ("passed", "open"):
        return "close", "within its bound"
    # The library has found a cell past its bound. This only picks those to count.
    return _excess(~(gaps < np.nanmax(gaps, initial=0) / 1000), gaps, "")


@dataclass(frozen=True)
class Nodes:
    """The parts of a model, and what runs them."""

    parts: Sequence[Part]
    reference: Reference
    runtime: LiveRuntime
    model: Model
    # A difference that the caller allows, whatever the bound.
    tolerance: tuple[float, float] | None

    def _run(self, parts: Sequence[tuple[Part, Arrays]]) -> list[list[Any] | RunError]:
        """Each part's outputs. They run together, and apart only to find the one that fails."""
        model, feeds = as_model(parts, self.model.proto)
        try:
            outputs = iter(self.runtime.load(Model(model, None))(feeds))
            return [[next(outputs) for _ in part.outputs] for part, _ in parts]
        except RunError as error:
            return [error] if len(parts) == 1 else [self._run([each])[0] for each in parts]

    def _judged(self, part: Part, trace: Trace, outputs: list[Any]) -> Judgement:
        arrays = trace.arrays[part.scope.place]
        expected = [arrays[name] for name in part.outputs]
        for ours, theirs in zip(expected, outputs, strict=True):
            if ours.shape != (shape := getattr(theirs, "shape", theirs)):
                return "shape", f"it gives {list(shape)}, not {list(ours.shape)}"
        if isinstance(outputs[0], tuple):
            return "skipped", "the runtime gives no values"
        if expected[1:] and (moved := expected[1] != outputs[1]).any():
            return "values", f"{moved.sum()} of {moved.size} indices differ"
        sides = expected[0], outputs[0]
        if np.array_equal(*sides, equal_nan=sides[0].dtype.kind == "f"):
            return "identical", "every cell is equal"
        if self.tolerance and np.allclose(*sides[::-1], *self.tolerance[::-1], equal_nan=True):
            return "close", "within the given tolerance"
        if part.quantizer:
            return _in_steps(part, arrays, *sides)
        try:
            return _in_rounding(part, trace, *sides)
        except Error as error:
            return "skipped", f"it differs, and has no bound: {error}"

    def compare(self, trace: Trace) -> Iterator[NodeComparison]:
        """`trace` is that of a run of the reference, which may have stopped on the way."""
        ready = [
            (part, arrays)
            for part in self.parts
            if part.running
            and part.site.step.place in trace.layers
            and all(name in (arrays := trace.arrays[part.scope.place]) for name in part.outputs)
        ]
        results = dict(
            zip((id(p) for p, _ in ready), self._run(ready) if ready else (), strict=True)
        )
        for part in self.parts:
            report, result = part.site.report, results.get(id(part))
            made = partial(NodeComparison, report.name, report.op_type, report.module)
            if not part.running:
                yield made("skipped", "it cannot be run apart from the rest of the model")
            elif result is None:
                yield made("skipped", "the reference did not reach it")
            elif isinstance(result, RunError):
                yield made("error", f"it does not run: {result}")
            else:
                yield made(*self._judged(part, trace, result))
