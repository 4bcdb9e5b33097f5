"""One layer as an eager function, a shape function and an ONNX function."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import torch

from poolproof import _core
from poolproof._core import Layer, Target
from poolproof._error import Error
from poolproof._kernels import get_num_threads
from poolproof._runtimes import onnxruntime_cpu
from poolproof._shapes import ShapeLike, as_range
from poolproof.rewrite import rewrite

# onnx-diagnostic accepts functions of this domain only.
_DOMAIN = "onnx_plug"

# The default atol and rtol, for a rewrite that is equal up to rounding.
_TOLERANCE = {"float64": 1e-12, "float32": 1e-5, "float16": 1e-3}


@dataclass(frozen=True)
class Verification:
    """How a replacement's three forms compare on one input.

    Attributes:
        eager_outputs: What PyTorch computes.
        onnx_outputs: What ONNX Runtime makes of the function.
        max_abs_diff: The largest difference between finite values of the two.
        problems: A sentence for each disagreement.
    """

    eager_outputs: tuple[npt.NDArray[Any], ...]
    onnx_outputs: tuple[npt.NDArray[Any], ...]
    max_abs_diff: float
    problems: tuple[str, ...]

    @property
    def ok(self) -> bool:
        """Whether the three agree."""
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok


class Replacement:
    """A PyTorch layer in the three forms that an exporter needs to swap it for a rewrite.

    Attributes:
        name: The name of the ONNX function and of the custom operator.
        rewrite: The entry of the catalogue behind it.
        eager_fn: PyTorch's own function of `x` (and `weight` and `bias` for a convolution).
        shape_fn: Takes the same, and gives empty tensors with the outputs' shapes and types.
        function_proto: The rewrite as an ONNX function of the domain `onnx_plug`.
        n_inputs: The number of tensors that the three take.
        n_outputs: The number of tensors that they give.
    """

    def __init__(
        self,
        layer: str | Layer,
        input: ShapeLike,
        on: str | Target = "onnxruntime",
        *,
        opset: int | None = None,
        exact: bool = False,
        dtype: str = "float32",
        bias: bool = True,
        finite_inputs: bool = False,
        name: str | None = None,
    ) -> None:
        """The arguments are those of `poolproof.rewrite.rewrite`, and so are the errors."""
        self._layer = Layer(layer) if isinstance(layer, str) else layer
        if self._layer.framework != "torch":
            raise Error(f"layer is {self._layer.name}, not a PyTorch layer", attribute="layer")
        self._input, self._dtype = as_range(input), dtype
        self.rewrite = rewrite(
            self._layer,
            self._input,
            on,
            opset=opset,
            exact=exact,
            dtype=dtype,
            bias=bias,
            finite_inputs=finite_inputs,
            portable=True,
        )
        self.n_inputs = len(self.rewrite.inputs)
        self.n_outputs = len(self.rewrite.outputs)
        self.function_proto = self.rewrite.to_function(_DOMAIN, "")
        # PyTorch keeps one operator per name, so different replacements need different names.
        digest = hashlib.sha256(f"{self._layer}{self.function_proto}".encode()).hexdigest()
        self.name = self.function_proto.name = name or f"{self._layer.name}_{digest[:8]}"
        self.eager_fn = self._with_signature(self._compute)
        self.shape_fn = self._with_signature(self._allocate)

    def plug(self) -> Any:
        """Registers it as onnx-diagnostic's `EagerDirectReplacementWithOnnx`, and returns that."""
        from onnx_diagnostic.export.onnx_plug import EagerDirectReplacementWithOnnx

        return EagerDirectReplacementWithOnnx(
            self.eager_fn,
            self.shape_fn,
            self.function_proto,
            self.n_inputs,
            self.n_outputs,
            name=self.name,
            default_opset=self.rewrite.opset,
        )

    def verify(
        self, *inputs: Any, atol: float | None = None, rtol: float | None = None
    ) -> Verification:
        """Runs the three forms on these tensors, the function on the installed ONNX Runtime.

        NaN and infinity must be in the same places. Unless tolerances are given, other values must
        be equal where the rewrite promises bits, and otherwise within 1e-5 (for float32).
        """
        self._check_inputs(inputs)
        default = _TOLERANCE[self._dtype] if self.rewrite.exactness == "rounding" else 0.0
        tolerance = (default if rtol is None else rtol, default if atol is None else atol)
        eager = _as_tuple(self.eager_fn(*inputs))
        declared = _as_tuple(self.shape_fn(*inputs))
        expected = tuple(tensor.detach().cpu().numpy() for tensor in eager)
        actual = self._run_function([tensor.detach().cpu().numpy() for tensor in inputs])

        problems, largest = [], 0.0
        outputs = zip(self.rewrite.outputs, eager, declared, expected, actual, strict=True)
        for name, tensor, empty, wanted, got in outputs:
            if (empty.shape, empty.dtype) != (tensor.shape, tensor.dtype):
                problems.append(f"{name} is {_kind(tensor)}, but {_kind(empty)} by shape_fn")
            if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
                problems.append(f"{name} is {_kind(wanted)}, but {_kind(got)} on ONNX Runtime")
                continue
            finite = np.isfinite(got) & np.isfinite(wanted)
            gaps = np.abs(got[finite].astype(np.float64) - wanted[finite])
            largest = max(largest, float(gaps.max(initial=0)))
            close = np.isclose(got, wanted, *tolerance, equal_nan=True)
            if wrong := np.count_nonzero(got != wanted if name == "Indices" else ~close):
                problems.append(f"{name} differs in {wrong} of {got.size} values on ONNX Runtime")
        return Verification(expected, actual, largest, tuple(problems))

    def _with_signature(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """onnx-diagnostic derives the operator's schema from the parameters' names."""
        names = ("x", "weight", "bias")[: self.n_inputs]
        kind = inspect.Parameter.POSITIONAL_ONLY

        def named(*tensors: Any) -> Any:
            return function(*tensors)

        named.__name__ = self.name
        signature = inspect.Signature([inspect.Parameter(name, kind) for name in names])
        named.__dict__["__signature__"] = signature
        return named

    def _compute(self, *tensors: Any) -> Any:
        arguments = self._layer.attributes
        if "output_size" in arguments and self._layer.operation == "conv_transpose":
            # Only the module takes output_size. The node has the output_padding that it stands for.
            node = self._layer.to_onnx(tuple(tensors[0].shape))
            arguments["output_padding"] = node.attributes.get("output_padding", 0)
            del arguments["output_size"]
        rank = self._layer.spatial_rank
        for key, value in arguments.items():
            if isinstance(value, tuple) and len(value) == 1:
                arguments[key] = value * rank
        return getattr(torch.nn.functional, self._layer.name)(*tensors, **arguments)

    def _allocate(self, *tensors: Any) -> Any:
        x = tensors[0]
        if all(isinstance(size, int) for size in x.shape):
            shape = _core.plan(self._layer, tuple(x.shape)).output_shape
        else:
            # While tracing, sizes are symbols, which only PyTorch's own rules can carry along.
            shape = _as_tuple(self._compute(*tensors))[0].shape
        if self.n_outputs == 1:
            return x.new_empty(shape)
        return x.new_empty(shape), x.new_empty(shape, dtype=torch.int64)

    def _check_inputs(self, inputs: tuple[Any, ...]) -> None:
        if len(inputs) != self.n_inputs or not all(isinstance(t, torch.Tensor) for t in inputs):
            raise Error(f"{self.name} takes {self.n_inputs} PyTorch tensors", attribute="inputs")
        x = inputs[0]
        bounds = [(size, size) if isinstance(size, int) else size for size in self._input]
        fits = x.dim() == len(bounds) and all(
            least <= size <= most for size, (least, most) in zip(x.shape, bounds, strict=True)
        )
        if not fits or x.dtype != getattr(torch, self._dtype):
            made_for = f"{self._dtype} {_core.shape_text(self._input)}"
            raise Error(f"x is {_kind(x)}, but {self.name} is for {made_for}", attribute="inputs")
        if self._dtype == "bfloat16":
            raise Error("ONNX Runtime takes no bfloat16 arrays", "unsupported", attribute="inputs")

    def _run_function(self, arrays: list[npt.NDArray[Any]]) -> tuple[npt.NDArray[Any], ...]:

        helper, function = onnx.helper, self.function_proto
        feeds = dict(zip(function.input, arrays, strict=True))
        graph = helper.make_graph(
            [helper.make_node(self.name, function.input, function.output, domain=_DOMAIN)],
            self.name,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape
                )
                for name, a in feeds.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in function.output],
        )
        opsets = [*function.opset_import, helper.make_opsetid(_DOMAIN, 1)]
        model = helper.make_model(graph, functions=[function], opset_imports=opsets, ir_version=10)
        return tuple(
            onnxruntime_cpu.Session(
                model.SerializeToString(), optimize=True, threads=get_num_threads()
            ).run(feeds)
        )


def _as_tuple(outputs: Any) -> tuple[Any, ...]:
    return tuple(outputs) if isinstance(outputs, tuple | list) else (outputs,)


def _kind(tensor: Any) -> str:
    return f"{str(tensor.dtype).removeprefix('torch.')} {'x'.join(map(str, tensor.shape))}"
