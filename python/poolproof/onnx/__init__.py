"""Checks, fixes and verifies the pooling and convolution nodes of ONNX models."""

from poolproof._exports import adopt as _adopt
from poolproof.onnx._check.analysis import check
from poolproof.onnx._check.report import Cells, Contradiction, NodeReport, Note, Report
from poolproof.onnx._fix.rewriting import Change, FixResult, fix
from poolproof.onnx._gate.baseline import Entry
from poolproof.onnx._gate.decision import Decision
from poolproof.onnx._gate.gate import Gate
from poolproof.onnx._verify.comparison import verify
from poolproof.onnx._verify.report import (
    NodeComparison,
    OutputComparison,
    Run,
    Verification,
    VerificationError,
)

__all__ = [
    "Cells",
    "Change",
    "Contradiction",
    "Decision",
    "Entry",
    "FixResult",
    "Gate",
    "NodeComparison",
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
