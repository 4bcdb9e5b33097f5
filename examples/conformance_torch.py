"""Holds PyTorch itself to poolproof's model of it."""

from typing import Any

import numpy as np
import torch
from poolproof import conformance


def to_tensor(array: Any) -> torch.Tensor:
    """Keeps the strides, and so the layout. PyTorch takes no bfloat16 from NumPy."""
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def kernel(case: conformance.Case) -> Any:
    function = getattr(torch.nn.functional, case.layer.name)
    arrays = case.input, case.indices, case.weight, case.bias
    operands = [to_tensor(array) for array in arrays if array is not None]
    return function(*operands, **case.layer.attributes)


report = conformance.run(kernel, "torch", suite_version=2, label=f"PyTorch {torch.__version__}")
print(report)
assert report.ok
