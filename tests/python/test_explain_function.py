"""poolproof.explain, Layer and Target."""

import json
import pickle
import subprocess
import sys

import numpy as np
import poolproof
import pytest
from poolproof import Layer, Target

CEIL_PAD = "avg_pool2d(kernel_size=3, stride=2, padding=1, ceil_mode=True)"


def test_a_finding():
    result = poolproof.explain(CEIL_PAD, (1, 1, 4, 4), ["onnxruntime@1.23.2", "onnxruntime@1.30"])
    assert result.shape == (1, 1, 3, 3)
    assert "count_include_pad=True" in str(result.layer)
    (found,) = result.findings
    assert (str(found.target), found.verdict) == ("onnxruntime@1.23.2", "divisor")
    assert (found.evidence, found.condition) == ("measured", None)
    assert poolproof.explain(CEIL_PAD, "1x1x4x4", "onnxruntime@1.23.2", opset=19).findings == ()


@pytest.mark.parametrize("shape", ["1x2x?", (1, 2, None), [1, 2, (1, 100)]])
def test_a_dynamic_axis(shape):
    result = poolproof.explain("AvgPool1d(4, ceil_mode=True)", shape, "onnxruntime@1.26.0")
    (found,) = result.findings
    assert result.shape == found.shape == (1, 2, None)
    assert found.smallest_counterexample == (1, 2, 1)
    assert "mod 4" in found.condition


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (CEIL_PAD, "1x1x4x4"),
        (CEIL_PAD, "1x1x?x?"),
        ("nn.AdaptiveAvgPool2d((6, None))", "1x3x64x64"),
        ("MaxPool(kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1)", "1x1x5"),
        ("ConvTranspose2d(2, 2, 3, padding=2, output_padding=1, dilation=2)", "1x2x5x5"),
    ],
)
def test_it_agrees_with_the_command(layer, shape):
    output = subprocess.check_output(["poolproof", "explain", layer, "--input", shape, "--json"])
    keys = ("target", "verdict", "shape", "cause_id", "evidence")
    theirs = [[target[key] for key in keys] for target in json.loads(output)["targets"]]
    ours = [
        [str(a.target), a.verdict, a.shape and list(a.shape), a.cause_id, a.evidence]
        for a in poolproof.explain(layer, shape).targets
    ]
    assert ours == theirs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("AvgPool2d(3, padding=2)", "1x1x4x4"), "padding"),
        (("AvgPool2d(kernel=3)", "1x1x4x4"), "kernel"),
        ((CEIL_PAD, (1, 1, 4.5, 4)), "each axis must be"),
        ((CEIL_PAD, "1x1x4x4", "caffe"), "caffe"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(poolproof.Error, match=message):
        poolproof.explain(*arguments)


def test_answers_and_errors_cross_between_processes():
    target = Target("onnxruntime@1.23.2", opset=11, optimize=False)
    result = poolproof.explain("conv_transpose1d(stride=2)", "1x2x5", target, weight=(2, 2, 3))
    assert pickle.loads(pickle.dumps(result)) == result
    error = pickle.loads(pickle.dumps(poolproof.Error("why", "refused", attribute="pads")))
    assert (str(error), error.kind, error.attribute) == ("why", "refused", "pads")


def test_layers_and_targets_are_values():
    assert {Layer("nn.AvgPool2d(2)"), Layer("avg_pool2d(kernel_size=2, stride=2)")} == {
        Layer("AvgPool2d(2, 2)")
    }
    assert Target("onnx", opset=11) == Target("onnx").with_opset(11) != Target("onnx")
    assert Target("onnxruntime") in poolproof.known_targets()


def test_importing_needs_no_framework():
    program = "import sys, poolproof, poolproof.onnx; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "onnxruntime", "onnxscript"} & set(modules)


@pytest.mark.parametrize("dtype", ["float64", np.float64, np.dtype("f8")])
def test_an_element_type_in_any_form(dtype):
    (answer,) = poolproof.explain(
        "AvgPool1d(2)", "1x1x4", "onnxruntime@1.23.2", dtype=dtype
    ).targets
    assert answer.verdict == "refused"
