"""Tells what an export will lose, and prevents it. It needs PyTorch and onnxscript."""

from poolproof._exports import adopt as _adopt
from poolproof.export._audit import Audit, AuditedLayer, check
from poolproof.export._exporters import Export
from poolproof.export._replacement import Replacement, Verification
from poolproof.export._table import translation_table

__all__ = [
    "Audit",
    "AuditedLayer",
    "Export",
    "Replacement",
    "Verification",
    "check",
    "translation_table",
]

_adopt(__name__)
