"""Bit-exact pooling and convolution shape rules for PyTorch and ONNX."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from poolproof import _core
from poolproof._core import Layer, Target, every_target, known_targets
from poolproof._diff import Diff, diff
from poolproof._error import Error
from poolproof._explain import Explanation, TargetAnswer, explain
from poolproof._exports import adopt as _adopt
from poolproof._kernels import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
    get_num_threads,
    lp_pool1d,
    lp_pool2d,
    lp_pool3d,
    max_pool1d,
    max_pool2d,
    max_pool3d,
    max_unpool1d,
    max_unpool2d,
    max_unpool3d,
    set_num_threads,
)

__version__: str = _core.version

__all__ = [
    "Diff",
    "Error",
    "Explanation",
    "Layer",
    "Target",
    "TargetAnswer",
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "diff",
    "every_target",
    "explain",
    "get_num_threads",
    "known_targets",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "set_num_threads",
]

_adopt(__name__)


def __getattr__(name: str) -> _ModuleType:
    """`poolproof.bench` and `poolproof.conformance` need no import of their own."""
    if name in ("bench", "conformance"):
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
