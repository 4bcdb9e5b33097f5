"""The CPU kernels, with the arguments of `torch.nn.functional`.

They take NumPy arrays or DLPack tensors and return NumPy arrays. A dense input, contiguous or
channels-last, is read where it lies; the output has the same layout. Unpooling gives a
contiguous output. The GIL is released.
"""

import math
import operator
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolproof import _core
from poolproof._core import Layer, Target
from poolproof._error import Error

Array = NDArray[Any]
Sizes = int | Sequence[int]
OutputSize = int | Sequence[int | None]

_TORCH = Target("torch")
_MAX_THREADS = 4096
_threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def set_num_threads(n: int) -> None:
    """Sets the most threads that one kernel call uses. The results do not depend on it."""
    global _threads
    count = operator.index(n)
    if not 1 <= count <= _MAX_THREADS:
        raise Error(f"n is {count}, but must be from 1 to {_MAX_THREADS}", attribute="n")
    _threads = count


def get_num_threads() -> int:
    """The most threads that one kernel call uses: at first, the CPUs that the process may use."""
    return _threads


def _layer(name: str, **attributes: Any) -> Layer:
    """Values are checked when the layer is planned, so only their kinds can be wrong here."""
    for flag in attributes.keys() & {"ceil_mode", "count_include_pad", "return_indices"}:
        attributes[flag] = _flag(attributes[flag], flag)
    # PyTorch takes tensors for numbers and sizes.
    attributes = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in attributes.items()}
    try:
        return Layer.from_attributes(name, attributes)
    except Error as error:
        raise TypeError(str(error)) from None


def _call(layer: Layer, input: Any, weight: Any = None, bias: Any = None) -> Any:
    outputs = _core.run(layer, _TORCH, input, weight, bias, _threads)
    return outputs if len(outputs) > 1 else outputs[0]


def _max_pool(layer: Layer, input: Any) -> Any:
    """The kernels have no int16 or int32, whose maxima are those of the same values as int64."""
    x = _core.as_numpy(input, "input")
    if x.dtype.kind != "i" or x.itemsize not in (2, 4):
        return _call(layer, x)
    values, *indices = _core.run(layer, _TORCH, x.astype(np.int64), None, None, _threads)
    narrow = np.maximum(values, np.iinfo(x.dtype).min).astype(x.dtype.name)
    return (narrow, *indices) if indices else narrow


def _adaptive_avg_pool(rank: int, input: Any, output_size: OutputSize) -> Array:
    """PyTorch takes an average to one cell as a mean, whatever axes come before the pooled ones."""
    layer = _layer(f"adaptive_avg_pool{rank}d", output_size=_output_size(output_size, rank))
    x = _core.as_numpy(input, "input")
    if x.ndim == rank or x.ndim > rank + 2:
        leading = x.shape[:-rank]
        planes = x.reshape(math.prod(leading), *x.shape[-rank:])
        pooled = _call(layer, planes)
        if pooled.shape[1:] == (1,) * rank:
            return np.reshape(pooled, leading + (1,) * rank)
    output: Array = _call(layer, x)
    return output


def _flag(value: Any, name: str) -> bool:
    if not isinstance(value, int | np.bool_) and (value is not None or name != "return_indices"):
        raise TypeError(f"{name} must be a bool, not {type(value).__name__}")
    return bool(value)


def _output_size(sizes: OutputSize, rank: int) -> OutputSize:
    """Unlike in a kernel_size, a list of one does not stand for every axis."""
    if isinstance(sizes, Sequence) and len(sizes) == 1 < rank:
        raise Error(f"output_size has 1 value, but needs {rank}", attribute="output_size")
    return sizes


def avg_pool1d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """Average pooling over one axis, with PyTorch's bits."""
    layer = _layer(
        "avg_pool1d",
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
    )
    output: Array = _call(layer, input)
    return output


def avg_pool2d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """Average pooling over two axes, with PyTorch's bits."""
    layer = _layer(
        "avg_pool2d",
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
        divisor_override=divisor_override,
    )
    output: Array = _call(layer, input)
    return output


def avg_pool3d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """Average pooling over three axes, with PyTorch's bits."""
    layer = _layer(
        "avg_pool3d",
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
        divisor_override=divisor_override,
    )
    output: Array = _call(layer, input)
    return output


def max_pool1d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Max pooling over one axis. Returns an array, or with `return_indices` a pair of them."""
    layer = _layer(
        "max_pool1d",
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        dilation=dilation,
        ceil_mode=ceil_mode,
        return_indices=return_indices,
    )
    return _max_pool(layer, input) if return_indices else _call(layer, input)


def max_pool2d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Max pooling over two axes. Returns an array, or with `return_indices` a pair of them."""
    layer = _layer(
        "max_pool2d",
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        dilation=dilation,
        ceil_mode=ceil_mode,
        return_indices=return_indices,
    )
    return _max_pool(layer, input)


def max_pool3d(
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Max pooling over three axes. Returns an array, or with `return_indices` a pair of them."""
    layer = _layer(
        "max_pool3d",
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        dilation=dilation,
        ceil_mode=ceil_mode,
        return_indices=return_indices,
    )
    return _max_pool(layer, input)


def adaptive_avg_pool1d(input: Any, output_size: OutputSize) -> Array:
    """Adaptive average pooling over one axis, with PyTorch's bits."""
    layer = _layer("adaptive_avg_pool1d", output_size=_output_size(output_size, 1))
    output: Array = _call(layer, input)
    return output


def adaptive_avg_pool2d(input: Any, output_size: OutputSize) -> Array:
    """Adaptive average pooling over two axes, with PyTorch's bits."""
    return _adaptive_avg_pool(2, input, output_size)


def adaptive_avg_pool3d(input: Any, output_size: OutputSize) -> Array:
    """Adaptive average pooling over three axes, with PyTorch's bits."""
    return _adaptive_avg_pool(3, input, output_size)


def adaptive_max_pool1d(input: Any, output_size: OutputSize, return_indices: bool = False) -> Any:
    """Adaptive max pooling over one axis. Returns an array, or with `return_indices` a pair."""
    layer = _layer(
        "adaptive_max_pool1d",
        output_size=_output_size(output_size, 1),
        return_indices=return_indices,
    )
    return _call(layer, input)


def adaptive_max_pool2d(input: Any, output_size: OutputSize, return_indices: bool = False) -> Any:
    """Adaptive max pooling over two axes. Returns an array, or with `return_indices` a pair."""
    layer = _layer(
        "adaptive_max_pool2d",
        output_size=_output_size(output_size, 2),
        return_indices=return_indices,
    )
    return _call(layer, input)


def adaptive_max_pool3d(input: Any, output_size: OutputSize, return_indices: bool = False) -> Any:
    """Adaptive max pooling over three axes. Returns an array, or with `return_indices` a pair."""
    layer = _layer(
        "adaptive_max_pool3d",
        output_size=_output_size(output_size, 3),
        return_indices=return_indices,
    )
    return _call(layer, input)


def lp_pool1d(
    input: Any,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Array:
    """Lp pooling over one axis, equal to PyTorch's up to rounding. Inputs keep their signs."""
    layer = _layer(
        "lp_pool1d",
        norm_type=norm_type,
        kernel_size=kernel_size,
        stride=stride,
        ceil_mode=ceil_mode,
    )
    output: Array = _call(layer, input)
    return output


def lp_pool2d(
    input: Any,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Array:
    """Lp pooling over two axes, equal to PyTorch's up to rounding. Inputs keep their signs."""
    layer = _layer(
        "lp_pool2d",
        norm_type=norm_type,
        kernel_size=kernel_size,
        stride=stride,
        ceil_mode=ceil_mode,
    )
    output: Array = _call(layer, input)
    return output


def lp_pool3d(
    input: Any,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Array:
    """Lp pooling over three axes, equal to PyTorch's up to rounding. Inputs keep their signs."""
    layer = _layer(
        "lp_pool3d",
        norm_type=norm_type,
        kernel_size=kernel_size,
        stride=stride,
        ceil_mode=ceil_mode,
    )
    output: Array = _call(layer, input)
    return output


def max_unpool1d(
    input: Any,
    indices: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Array:
    """Unpooling over one axis. `indices` is int64, and counts within a plane."""
    layer = _layer(
        "max_unpool1d",
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        output_size=output_size,
    )
    output: Array = _core.unpool(layer, _TORCH, input, indices)
    return output


def max_unpool2d(
    input: Any,
    indices: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Array:
    """Unpooling over two axes. `indices` is int64, and counts within a plane."""
    layer = _layer(
        "max_unpool2d",
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        output_size=output_size,
    )
    output: Array = _core.unpool(layer, _TORCH, input, indices)
    return output


def max_unpool3d(
    input: Any,
    indices: Any,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Array:
    """Unpooling over three axes. `indices` is int64, and counts within a plane."""
    layer = _layer(
        "max_unpool3d",
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        output_size=output_size,
    )
    output: Array = _core.unpool(layer, _TORCH, input, indices)
    return output


def conv_transpose1d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Array:
    """Transposed convolution over one axis, equal to PyTorch's up to rounding."""
    layer = _layer(
        "conv_transpose1d",
        stride=stride,
        padding=padding,
        output_padding=output_padding,
        groups=groups,
        dilation=dilation,
    )
    output: Array = _call(layer, input, weight, bias)
    return output


def conv_transpose2d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Array:
    """Transposed convolution over two axes, equal to PyTorch's up to rounding."""
    layer = _layer(
        "conv_transpose2d",
        stride=stride,
        padding=padding,
        output_padding=output_padding,
        groups=groups,
        dilation=dilation,
    )
    output: Array = _call(layer, input, weight, bias)
    return output


def conv_transpose3d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Array:
    """Transposed convolution over three axes, equal to PyTorch's up to rounding."""
    layer = _layer(
        "conv_transpose3d",
        stride=stride,
        padding=padding,
        output_padding=output_padding,
        groups=groups,
        dilation=dilation,
    )
    output: Array = _call(layer, input, weight, bias)
    return output
