"""Fixes at export time what an ONNX file would lose. It needs PyTorch and onnxscript."""

from poolproof._exports import adopt as _adopt
from poolproof.export._replacement import Replacement, Verification
from poolproof.export._table import translation_table

__all__ = ["Replacement", "Verification", "translation_table"]

_adopt(__name__)
