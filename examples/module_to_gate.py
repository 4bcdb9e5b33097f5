"""From a PyTorch module to a checked ONNX file: python module_to_gate.py FOLDER."""

import os
import sys

import poolproof.export
import poolproof.onnx
import torch
from torch import nn

os.chdir(sys.argv[1])

module = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.AdaptiveAvgPool2d(6)).eval()
args = (torch.zeros(1, 3, 48, 48),)
shapes = ({2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC},)

audit = poolproof.export.check(module, args, dynamic_shapes=shapes, exporters="dynamo")
print(audit)

torch.onnx.export(module, args, "model.onnx", dynamic_shapes=shapes, verbose=False)
for finding in poolproof.onnx.check("model.onnx", against=module).findings:
    print(finding.name, finding.cause)

result = poolproof.onnx.fix("model.onnx", "fixed.onnx", against=module)
assert result.ok, result.report.findings

poolproof.onnx.verify("model.onnx", "fixed.onnx", against=module, raise_on_failure=True)

torch.export.save(torch.export.export(module, args, dynamic_shapes=shapes), "model.pt2")
