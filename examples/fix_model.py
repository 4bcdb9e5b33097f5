"""Checks, fixes and verifies a model: python fix_model.py MODEL.onnx FIXED.onnx."""

import sys

from poolproof.onnx import check, fix, verify

model, fixed = sys.argv[1:]

for finding in check(model).findings:
    print(finding.name, finding.cause)

result = fix(model, fixed)
if result.ok:
    verify(model, fixed, raise_on_failure=True)
