"""check and fix on the runtimes that are asked for by name, and on several at once."""

import numpy as np
import poolproof
import pytest
from model_kit import (
    MODELS,
    OLD,
    assert_close,
    causes,
    ceil_pad,
    model_of,
    node,
    normal,
    parsed,
    recorded,
    run,
)
from onnx import TensorProto
from poolproof.onnx import check, fix, verify
from poolproof.rewrite import NoRewriteError, rewrite

CEIL_PAD = MODELS / "avg_ceil_pad_op18.onnx"
PADDED = {"kernel_shape": [3, 3], "strides": [1, 1], "pads": [1, 1, 1, 1]}


def test_each_finding_names_its_targets():
    report = check(CEIL_PAD, on=["tract", "openvino", OLD, "tensorrt@5"])
    assert {(found.cause_id, found.targets) for found in report.findings} == {
        ("whole_kernel_divisor", ("openvino@2026.5.1", OLD)),
        ("attribute_unsupported", ("tensorrt@5",)),
    }
    (clean,) = check(CEIL_PAD, on=["onnxruntime", "tract"]).nodes
    assert (clean.verdict, len(clean.targets)) == ("rounding", 2)


def test_all_is_the_newest_of_each_runtime_and_one_file_serves_them():
    result = fix(CEIL_PAD, on="all")
    targets = result.report.target.split(", ")
    assert len(targets) == 9
    assert result.ok
    assert all(check(result.model, on=target).ok for target in targets)
    assert fix(result.model, on="all").changes == ()
    for x, y in recorded("avg_ceil_pad_op18"):
        assert_close(run(result.model, x), y)


def test_a_fix_for_one_target_is_not_taken_for_another():
    for_one = fix(CEIL_PAD, on="openvino").model
    assert not check(for_one, on="opencv@4.14").ok
    both = fix(for_one, on=["openvino", "opencv@4.14"])
    assert both.ok
    for x, y in recorded("avg_ceil_pad_op18"):
        assert_close(run(both.model, x), y)


def test_fix_says_which_two_cannot_both_be_served():
    # OpenCV 4 can only count this model's pads, and has no Shape with which to correct for that.
    # ncnn can leave them out, but has no other way.
    layer, shape = "avg_pool2d(3, 2, 1, count_include_pad=False)", "1x1x8..64x8"
    with pytest.raises(NoRewriteError, match=r"on opencv@4\.14\.0, it would need Shape"):
        rewrite(layer, shape, ["tract", "opencv@4.14.0"])
    layer, shape = "MaxPool(kernel_shape=[2, 2], strides=[1, 1], dilations=[2, 2])", "1x1x8..64x8"
    assert not rewrite(layer, shape, "tvm").needed
    assert rewrite(layer, shape, "mnn").needed
    with pytest.raises(NoRewriteError, match=r"tvm@0\.27\.0 and mnn@3\.6\.1 cannot both be served"):
        rewrite(layer, shape, ["tract", "tvm", "mnn"])
    pool = node("MaxPool", "x", "y", kernel_shape=[2, 2], strides=[1, 1], dilations=[2, 2])
    result = fix(model_of([pool], (1, 1, "H", 8)), on=["tvm", "mnn"])
    assert result.changes == ()
    assert all("cannot both be served" in found.advice for found in result.report.findings)
    assert not result.ok


def test_the_producer_is_the_files_unless_it_is_given():
    model = model_of([node("AveragePool", "x", "y", **PADDED)])
    for target in ("opencv@4.14", "opencv@5.1"):
        model.producer_name = "tf2onnx"
        assert causes(model, on=target) == []
        assert causes(model, on=target, producer="pytorch") == ["pads_always_counted"]
        model.producer_name = "pytorch"
        assert causes(model, on=target) == ["pads_always_counted"]
        fixed = fix(model, on=target)
        assert fixed.ok
        assert_close(run(fixed.model, normal(1, 1, 4, 4)), run(model, normal(1, 1, 4, 4)))


def test_a_dynamic_batch_is_enough_to_change_a_runtimes_reading():
    up = node(
        "ConvTranspose", "x,w", "y", kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_UPPER"
    )
    constants = {"w": normal(2, 2, 3, 3)}
    assert causes(model_of([up], (1, 2, 4, 4), constants=constants), on="openvino") == []
    model = model_of([up], ("N", 2, 4, 4), constants=constants)
    for shapes in ({}, {"x": (1, 2, 4, 4)}):
        assert causes(model, on="openvino", input_shapes=shapes) == ["auto_pad_ignored"]
        assert fix(model, on="openvino", input_shapes=shapes).ok


def test_a_fusion_that_goes_wrong_is_a_finding():
    conv = node("Conv", "positive,w", "y", strides=[2, 2], pads=[1, 1, 1, 1])
    model = model_of([node("Relu", "x", "positive"), conv], constants={"w": normal(2, 1, 1, 1)})
    assert (causes(model, on="openvino"), causes(model, on="tract")) == (["possible_fusion"], [])
    result = fix(model, on="openvino")
    assert result.ok
    assert_close(run(result.model, normal(1, 1, 4, 4)), run(model, normal(1, 1, 4, 4)))


def test_what_was_not_measured_is_not_clean():
    half = model_of([ceil_pad()], dtype=TensorProto.FLOAT16)
    quantized = parsed(
        """(uint8[1,1,4,4] x) => (uint8[1,1,2,2] y) <float s = {0.1}, uint8 z = {3}> {
        real = DequantizeLinear(x, s, z)
        most = MaxPool<kernel_shape=[2,2], strides=[2,2]>(real)
        y = QuantizeLinear(most, s, z) }"""
    )
    for model in (half, quantized):
        result = fix(model, on="tract")
        (found,) = result.report.findings
        assert (found.verdict, found.cause_id, result.changes) == ("unknown", "no_rule", ())
        assert "verify --on tract" in found.advice


def test_indices_that_count_by_plane_are_a_finding():
    graph = """(float[1,%d,4,4] x) => (float[1,?,2,2] y, int64[1,?,2,2] i) {
        y, i = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x) }"""
    assert causes(parsed(graph % 1), on="mnn") == []
    assert causes(parsed(graph % 2), on="mnn") == ["indices_by_plane"]


def test_a_bias_decides_whether_mnn_gets_a_3d_conv_transpose_right():
    def up(inputs):
        layer = node("ConvTranspose", inputs, "y", kernel_shape=[2] * 3, strides=[2] * 3)
        constants = {"w": normal(2, 3, 2, 2, 2), "b": normal(3)}
        return model_of([layer], (1, 2, 3, 3, 3), constants=constants)

    assert causes(up("x,w"), on="mnn") == []
    assert causes(up("x,w,b"), on="mnn") == ["bias_misplaced"]
    assert [change.rewrite for change in fix(up("x,w,b"), on="mnn").changes] == ["extended_output"]
    text = "ConvTranspose3d(2, 3, 2, 2, bias={})"
    assert poolproof.explain(text.format(True), "1x2x3x3x3", "mnn").findings
    assert not poolproof.explain(text.format(False), "1x2x3x3x3", "mnn").findings


@pytest.mark.parametrize(
    ("depth", "after", "found"),
    [
        (2, ["BatchNormalization", "Tanh"], ["possible_fusion"]),
        (1, ["BatchNormalization", "Tanh"], []),
        (1, ["BatchNormalization", "Relu"], ["possible_fusion"]),
        (2, ["Relu"], ["possible_fusion"]),
        (2, ["Relu", "Tanh"], []),
    ],
)
def test_what_mnn_folds_into_a_3d_conv_transpose(depth, after, found):
    kernel = [depth, 2, 2]
    nodes = [node("ConvTranspose", "x,w", "t0", kernel_shape=kernel, strides=kernel)]
    for i, op in enumerate(after):
        inputs = f"t{i}" + ",c" * 4 * (op == "BatchNormalization")
        nodes.append(node(op, inputs, "y" if i + 1 == len(after) else f"t{i + 1}"))
    constants = {"w": normal(2, 3, *kernel), "c": np.ones(3, np.float32)}
    assert causes(model_of(nodes, (1, 2, 3, 3, 3), constants=constants), on="mnn") == found


def test_a_weight_that_is_fed_was_not_measured():
    graph = "(float[1,1,4,4] x, float[1,1,2,2] v) => (float[1,1,3,3] y) {w = Neg(v) y = Conv(x, w)}"
    assert causes(parsed(graph)) == []
    assert causes(parsed(graph), on="openvino") == ["no_rule"]


def test_a_clean_report_names_its_back_end():
    assert check(CEIL_PAD, on="onnxruntime@1.32.0").scopes == {
        "onnxruntime@1.32.0": "its CPU provider"
    }


def test_a_runtime_that_is_missing_gets_the_command_that_installs_it():
    with pytest.raises(poolproof.Error, match="pip install --no-deps tract"):
        verify(CEIL_PAD, on="tract")
    with pytest.raises(poolproof.Error, match="tensorrt cannot be run here"):
        verify(CEIL_PAD, on="tensorrt@10", inputs={"x": np.ones((1, 1, 4, 4), "f")})
