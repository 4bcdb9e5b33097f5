"""The custom translation table for `torch.onnx.export`."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import onnx
import onnx_ir
import onnxscript
import torch

from poolproof._core import Target
from poolproof._error import Error
from poolproof._shapes import as_target
from poolproof.onnx._io.graph import attribute
from poolproof.onnx._io.metadata import Mark
from poolproof.rewrite import NoRewriteError, Rewrite, rewrite


def translation_table(
    on: str | Target = "onnxruntime", *, exact: bool = False, finite_inputs: bool = False
) -> dict[Any, Callable[..., Any]]:
    """The `custom_translation_table` that exports average and adaptive pooling without loss.

    The nodes hold at every size of a dynamic axis, on the target and on every known ONNX Runtime.

    Args:
        on: The target. Its opset is replaced by that of the export.
        exact: Give PyTorch's bits on the target, and warn about each layer where no rewrite can.
        finite_inputs: The input holds no NaN or infinity, so max pooling may take fewer nodes.
    """
    target = as_target(on)
    if target.framework == "torch":
        raise Error("on is torch, but a rewrite is made of ONNX nodes", attribute="on")
    translator = _Translator(target, exact, finite_inputs)
    aten = torch.ops.aten
    table = {}
    for rank in (1, 2, 3):
        table[getattr(aten, f"avg_pool{rank}d").default] = translator.average(rank)
        table[getattr(aten, f"adaptive_avg_pool{rank}d").default] = translator.adaptive_average(
            rank
        )
        table[getattr(aten, f"adaptive_max_pool{rank}d").default] = translator.adaptive_max(rank)
    # What a program holds once it has been decomposed.
    for rank in (2, 3):
        operator = getattr(aten, f"_adaptive_avg_pool{rank}d").default
        table[operator] = translator.adaptive_average(rank)
    return table


@dataclass(frozen=True)
class _Translator:
    """Makes functions with the signatures of ATen's operators."""

    target: Target
    exact: bool
    finite_inputs: bool

    def average(self, rank: int) -> Callable[..., Any]:
        def avg_pool(
            x: Any,
            kernel_size: Sequence[int],
            stride: Sequence[int] = (),
            padding: Sequence[int] = (0,),
            ceil_mode: bool = False,
            count_include_pad: bool = True,
            divisor_override: int | None = None,
        ) -> Any:
            arguments = [
                _constants("kernel_size", kernel_size),
                _constants("stride", stride or kernel_size),
                _constants("padding", padding),
                bool(ceil_mode),
                bool(count_include_pad),
            ]
            if divisor_override is not None:
                arguments += _constants("divisor_override", divisor_override)
            return self._translate(f"avg_pool{rank}d{tuple(arguments)}", x)[0]

        return avg_pool

    def adaptive_average(self, rank: int) -> Callable[..., Any]:
        def adaptive_avg_pool(x: Any, output_size: Sequence[int]) -> Any:
            return self._translate(f"adaptive_avg_pool{rank}d({_sizes(x, output_size)})", x)[0]

        return adaptive_avg_pool

    def adaptive_max(self, rank: int) -> Callable[..., Any]:
        def adaptive_max_pool(x: Any, output_size: Sequence[int]) -> Any:
            # ATen always returns the indices. They get nodes of their own, which the exporter
            # removes if nothing reads them, so they must not fail for a target that lacks them.
            call = f"adaptive_max_pool{rank}d({_sizes(x, output_size)}, return_indices={{}})"
            for_indices = _Translator(Target("onnxruntime"), False, self.finite_inputs)
            values = self._translate(call.format(False), x)[0]
            return values, for_indices._translate(call.format(True), x)[1]

        return adaptive_max_pool

    def _translate(self, layer: str, x: Any) -> list[Any]:
        if x.shape is None or x.dtype is None:
            raise Error(f"{layer}: the exporter does not know the input's rank or type")
        opset = onnxscript.evaluator.default().opset

        def ask(exact: bool) -> Rewrite:
            return rewrite(
                layer,
                [size if isinstance(size, int) else None for size in x.shape],
                self.target,
                opset=opset.version,
                exact=exact,
                dtype=x.dtype.numpy().name,
                finite_inputs=self.finite_inputs,
                portable=True,
            )

        try:
            found = ask(self.exact)
        except NoRewriteError as error:
            if not self.exact:
                raise
            found = ask(False)
            warnings.warn(f"{layer} is exported as {found.label}: {error}", stacklevel=1)
        # The exporter records the whole call on every node, and the mark keeps `check` from reading
        # it as that of one node. The values have no lasting names yet.
        mark = Mark(layer, layer, found.exactness, input="", output="")
        return _record(found, x, opset, mark.text())


def _record(found: Rewrite, x: Any, opset: Any, mark: str) -> list[Any]:
    """Plays the rewrite's nodes to the exporter, and returns its outputs."""
    nodes, initializers = found.to_onnx()
    values = {"X": x}
    for tensor in initializers:
        values[tensor.name] = opset.Constant(
            value=onnx_ir.tensor(onnx.numpy_helper.to_array(tensor))
        )
    for node in nodes:
        attributes = {a.name: attribute(node, a.name) for a in node.attribute}
        result = opset[node.op_type](*(values[name] for name in node.input), **attributes)
        outputs = result if isinstance(result, Sequence) else [result]
        if node.op_type.endswith("Pool") or node.output[0] == found.outputs[0]:
            outputs[0].producer().doc_string = mark
        values.update(zip(node.output, outputs, strict=False))
    return [values[name] for name in found.outputs]


def _constants(argument: str, given: Any) -> list[int]:
    values = list(given) if isinstance(given, Sequence) else [given]
    if not all(isinstance(value, int) for value in values):
        raise NoRewriteError(
            f"no rewrite: {argument} is computed from a dynamic size, but must be a constant",
            "unsupported",
            attribute=argument,
        )
    return values


def _sizes(x: Any, output_size: Sequence[Any]) -> list[int | None]:
    """PyTorch has replaced None by the input's size. Where that is dynamic, this restores it."""
    return [
        None if _is_size_of(size, axis) else _constants("output_size", size)[0]
        for size, axis in zip(output_size, x.shape[-len(output_size) :], strict=True)
    ]


def _is_size_of(size: Any, axis: Any) -> bool:
    if isinstance(size, int) or isinstance(axis, int) or size.producer() is None:
        return False
    traced = size.producer().meta.get("node")
    return traced is not None and str(traced.meta.get("val")) == axis.value
