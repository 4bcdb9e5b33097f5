"""Checks, mends and verifies the pooling and convolution nodes of ONNX models."""

from poolproof._exports import adopt as _adopt
from poolproof.onnx._check import check
from poolproof.onnx._fix import Change, FixResult, fix
from poolproof.onnx._report import Contradiction, NodeReport, Note, Report
from poolproof.onnx._verification import OutputComparison, Run, Verification, VerificationError
from poolproof.onnx._verify import verify

__all__ = [
    "Change",
    "Contradiction",
    "FixResult",
    "NodeReport",
    "Note",
    "OutputComparison",
    "Report",
    "Run",
    "Verification",
    "VerificationError",
    "check",
    "fix",
    "verify",
]

_adopt(__name__)
