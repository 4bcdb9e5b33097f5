"""Holds the models of examples/onnx_pass.cpp against PyTorch: run_onnx_pass.py PROGRAM [COUNT]."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from onnx import helper


def pool(kind, kernel, stride, pad, ceil, counts_pads=False):
    """The node's operator and attributes, and the same in PyTorch."""
    attributes = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
    attributes["ceil_mode"] = int(ceil)
    if kind == "MaxPool":
        return kind, attributes, lambda x: F.max_pool2d(x, kernel, stride, pad, 1, ceil)
    attributes["count_include_pad"] = int(counts_pads)
    return kind, attributes, lambda x: F.avg_pool2d(x, kernel, stride, pad, ceil, counts_pads)


def random_step(rng):
    if rng.random() < 0.2:
        return rng.choice([("Relu", {}, torch.relu), ("Neg", {}, torch.neg)])
    kind, kernel = rng.choice(["MaxPool", "AveragePool"]), rng.randint(1, 3)
    flags = rng.random() < 0.7, rng.random() < 0.5
    return pool(kind, kernel, rng.randint(1, 3), rng.randint(0, kernel // 2), *flags)


def chain(steps, shape, opset):
    nodes = [
        helper.make_node(kind, [f"v{i}"], [f"v{i + 1}"], **attributes)
        for i, (kind, attributes, _) in enumerate(steps)
    ]
    x = helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info(f"v{len(steps)}", onnx.TensorProto.FLOAT, [None] * 4)
    graph = helper.make_graph(nodes, "chain", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    return onnx.shape_inference.infer_shapes(model)


def fixed(model):
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before.onnx"), Path(folder, "after.onnx")
        onnx.save(model, before)
        command = [sys.argv[1], before, after, f"onnxruntime@{onnxruntime.__version__}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        onnx.checker.check_model(after, full_check=True)
        return onnx.load(after)


def run(model, x):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"v0": x})[0]


def main():
    onnxruntime.set_default_logger_severity(3)
    steps = [pool("MaxPool", 2, 2, 1, True), pool("AveragePool", 2, 2, 0, True, True)]
    model, ones = chain(steps, [1, 3, 5, 5], 18), np.ones((1, 3, 5, 5), np.float32)
    assert model.graph.value_info[0].type.tensor_type.shape.dim[2].dim_value == 4
    assert run(model, ones)[0, 0].tolist() == [[1, 0.5], [0.5, 0.25]]
    assert run(fixed(model), ones).tolist() == np.ones((1, 3, 2, 2)).tolist()

    rng, left = random.Random(1), int(sys.argv[2]) if sys.argv[2:] else 200
    torch.manual_seed(1)
    while left:
        steps = [random_step(rng) for _ in range(rng.randint(1, 4))]
        x = expected = torch.randn(1, 3, rng.randint(3, 30), rng.randint(3, 30))
        try:
            for *_, function in steps:
                expected = function(expected)
        except RuntimeError:
            continue
        shape = rng.choice([x.shape, x.shape, ["n", 3, "h", "w"]])
        actual = run(fixed(chain(steps, shape, rng.choice([11, 13, 17, 18]))), x.numpy())
        np.testing.assert_allclose(actual, expected, atol=1e-5, err_msg=f"{shape} {steps}")
        left -= 1
    print("every model gives PyTorch's answers")


if __name__ == "__main__":
    main()
