"""The catalogue's Python interface. Its values are held against PyTorch in test_rewrite_sweep."""

import numpy as np
import onnx
import poolproof
import pytest
import rewrite_runner as runner
from poolproof.rewrite import NoRewriteError, pad_fusion, rewrite

SUM = "avg_pool2d(2, divisor_override=1)"


def test_the_nodes_take_the_callers_names():
    found = rewrite("avg_pool2d(2, divisor_override=1)", "1x1x?x?", "onnxruntime@1.23.2", opset=13)
    nodes, initializers = found.to_onnx(["X"], ["Y"], prefix="pool/")

    assert (found.needed, found.name, found.exactness) == (True, "rescaled_pool", "rounding")
    assert all(part.name.startswith("pool/") for part in (*nodes, *initializers))
    model = runner.make_model(nodes, initializers, (1, 1, None, None), "float32", ["Y"], 13)
    x = np.arange(8, dtype="float32").reshape(1, 1, 2, 4)
    assert runner.start(model, True).run(None, {"X": x})[0].tolist() == [[[[10, 18]]]]

    nodes, _ = found.to_onnx(["t1"], ["c1"], prefix="pool/")
    assert [(*node.input, *node.output) for node in nodes] == [
        ("t1", "pool/t1"),
        ("pool/t1", "pool/c1", "c1"),
    ]


def test_a_function_carries_its_constants():
    function = rewrite(SUM, (1, 1, None, (2, 64)), opset=11).to_function("mine", "Sum")
    assert [node.op_type for node in function.node] == ["Constant", "AveragePool", "Mul"]
    assert list(function.opset_import) == [onnx.helper.make_opsetid("", 11)]


def test_pad_fusion_follows_the_optimiser_setting():
    arguments = "MaxPool(kernel_shape=[3, 3])", "1x1x?x?", (1, 1, 1, 1), "onnxruntime@1.26.0"
    assert pad_fusion(*arguments).verdict == "windows"
    assert not pad_fusion(*arguments, optimize=False).fused


def test_no_rewrite_is_told_from_bad_input():
    with pytest.raises(NoRewriteError, match="CumSum from opset 11"):
        rewrite(SUM, "1x1x8x8", opset=10, exact=True)
    for bad, message in [
        (lambda: rewrite("avg_pool2d(0)", "1x1x8x8"), "kernel_size"),
        (lambda: rewrite(SUM, (1, 1, 8, 8.5)), "each axis must be"),
        (lambda: rewrite(SUM, "1x1x8x8", dtype="complex64"), "complex64"),
        (lambda: rewrite(SUM, "1x1x8x8").to_onnx(["x", "y"]), "needs names for"),
    ]:
        with pytest.raises(poolproof.Error, match=message) as caught:
            bad()
        assert not isinstance(caught.value, NoRewriteError)


def test_names_that_would_clash_are_refused():
    with pytest.raises(poolproof.Error, match="'t1' is also a name inside the rewrite"):
        rewrite(SUM, "1x1x8x8").to_onnx(["t1"], ["y"])
