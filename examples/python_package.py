"""The samples of docs/python.md."""

import numpy as np
import poolproof

x = np.arange(1, 17, dtype=np.float32).reshape(1, 1, 4, 4)
y = poolproof.avg_pool2d(x, 3, stride=2, padding=1, ceil_mode=True)
assert y[0, 0, 2].tolist() == [4.5, 7.5, 4]

layer = "nn.AvgPool1d(4, ceil_mode=True)"
answer = poolproof.explain(layer, (1, 2, None), on="onnxruntime@1.23.2", opset=17)
for finding in answer.findings:
    print(finding.verdict, finding.condition)  # divisor differs when L mod 4 is not 0

found = poolproof.diff(y, y + np.float32(1e-6), atol=1e-5)
assert found.ok
assert found.max_absolute > 0
