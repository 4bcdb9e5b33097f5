"""Quantised models, against the installed ONNX Runtime and averages worked out by hand."""

import numpy as np
import onnx
import poolproof
import pytest
from model_kit import OLD, causes, normal, parsed, run, saved_after_optimiser
from poolproof.onnx import check, fix, verify

X = np.array([[[10, 20, 30, 40]]], np.float32)
# PyTorch's avg_pool1d of X, and the attributes that the quantised kernel gets wrong.
WRONG = {
    "overhang": ("kernel_shape=[3], strides=[3], ceil_mode=1, count_include_pad=1", [20, 40]),
    "overhang past pads": (
        "kernel_shape=[3], strides=[2], pads=[1,1], ceil_mode=1, count_include_pad=1",
        [10, 30, 20],
    ),
    "dilations of 1": ("kernel_shape=[2], dilations=[1]", [15, 25, 35]),
    "dilations": ("kernel_shape=[2], dilations=[2]", [20, 30]),
}
RIGHT = "kernel_shape=[3], strides=[2], pads=[1,1], count_include_pad=1"


def model_around(middle, dtype="uint8", opset=19):
    """`middle` takes the integers `q` to `r`."""
    constants = f"<float s = {{1.0}}, {dtype} z = {{3}}>"
    body = f"q = QuantizeLinear(x, s, z) {middle} y = DequantizeLinear(r, s, z)"
    return parsed(f"(float[1,1,4] x) => (float[?,?,?] y) {constants} {{ {body} }}", opset)


def qdq(attributes, before=None, after=None):
    """`before` and `after` are operators that stand between the pool and the other two."""
    nodes = [
        "d = DequantizeLinear(q, s, z)",
        f"e = {before}(d)" if before else "",
        f"p = AveragePool<{attributes}>({'e' if before else 'd'})",
        f"t = {after}(p)" if after else "",
        f"r = QuantizeLinear({'t' if after else 'p'}, s, z)",
    ]
    return " ".join(nodes)


def qlinear(attributes):
    return f"r = com.microsoft.QLinearAveragePool<{attributes}>(q, s, z, s, z)"


def gives(model, expected, optimize=True):
    try:
        return run(model, X, optimize).ravel().tolist() == expected
    except Exception:
        return False


def operators(model):
    return [node.op_type for node in model.graph.node]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("form", [qdq, qlinear])
@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_quantised_average_is_found_and_fixed(name, form, dtype, tmp_path):
    attributes, expected = WRONG[name]
    model = model_around(form(attributes), dtype)
    assert not gives(model, expected)
    assert causes(model) == ["fused_dilations" if "dila" in name else "whole_kernel_divisor"]
    assert not verify(model, inputs={"x": X}).ok
    result = fix(model)
    assert result.ok
    onnx.checker.check_model(result.model)
    assert gives(result.model, expected)
    assert gives(result.model, expected, optimize=False)
    assert verify(model, result.model, inputs={"x": X}).ok
    assert fix(result.model).changes == ()
    # It stays quantised wherever the kernel can do it.
    optimized = onnx.load(saved_after_optimiser(result.model, tmp_path))
    assert ("QLinearAveragePool" in operators(optimized)) == (name != "dilations")


@pytest.mark.parametrize("form", [qdq, qlinear])
def test_a_right_one_is_no_finding(form):
    model = model_around(form(RIGHT))
    assert gives(model, [10, 30])
    assert causes(model) == []


def test_only_the_optimiser_fuses():
    attributes, expected = WRONG["overhang"]
    model = model_around(qdq(attributes))
    assert gives(model, expected, optimize=False)
    assert causes(model, optimize=False) == []


@pytest.mark.parametrize(
    "between", [{"after": "Relu"}, {"before": "Dropout"}, {"before": "Transpose<perm=[0,1,2]>"}]
)
def test_a_fusion_through_other_nodes_is_kept_from_happening(between):
    attributes, expected = WRONG["overhang"]
    model = model_around(qdq(attributes, **between))
    assert causes(model) == ["possible_qdq_fusion"]
    assert gives(fix(model).model, expected)


def test_a_scale_for_each_channel_is_not_vouched_for():
    model = parsed(
        """(float[1,2,4] x) => (float[?,?,?] y) <float[2] s = {1.0, 2.0}, uint8[2] z = {0, 0}> {
        q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)
        p = AveragePool<kernel_shape=[4]>(d)
        r = QuantizeLinear(p, s, z) y = DequantizeLinear(r, s, z) }"""
    )
    assert causes(model) == ["possible_qdq_fusion"]
    assert run(fix(model).model, np.full((1, 2, 4), 6, np.float32)).ravel().tolist() == [6, 6]


def test_a_maximum_that_the_optimiser_cannot_quantise():
    model = parsed(
        """(float[1,1,4] x) => (float[?,?,?] y) <float s = {1.0}, int8 z = {3}> {
        q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)
        y = MaxPool<kernel_shape=[3]>(d) }""",
        21,
    )
    assert check(model).ok == gives(model, [30, 40])
    assert (causes(model, on=OLD), causes(model, on="onnxruntime@1.27.0")) == (
        [],
        ["possible_qdq_fusion"],
    )
    assert gives(fix(model, portable=True).model, [30, 40])


def test_sizes_pass_through_the_other_quantised_operators():
    middle = f"""a = com.microsoft.QLinearAdd(q, s, z, q, s, z, s, z)
        b = com.microsoft.QLinearSigmoid(a, s, z, s, z)
        c = com.microsoft.QLinearConcat<axis=2>(s, z, a, s, z, b, s, z)
        e = com.microsoft.QLinearAveragePool<{RIGHT}>(c, s, z, s, z)
        r = com.microsoft.QLinearGlobalAveragePool<channels_last=1>(e, s, z, s, z)"""
    model = model_around(middle)
    report = check(model)
    assert report.ok
    assert [(n.input_shape, n.shape) for n in report.nodes] == [
        ((1, 1, 8), (1, 1, 4)),
        ((1, 4, 1), (1, 4, 1)),
    ]
    assert run(model, X).shape == (1, 1, 4)


def test_a_quantised_convolution_stays_one():
    model = model_around(
        'r = QLinearConv<auto_pad="SAME_UPPER", dilations=[2]>(q, s, z, w, s, o, s, z)'
    )
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.array(array, np.uint8), name)
        for name, array in {"w": [[[1, 1]]], "o": 0}.items()
    )
    assert causes(model) == ["dilated_same_conv"]
    fixed = fix(model).model
    assert operators(fixed) == operators(model)
    assert gives(fixed, [20, 40, 60, 30])
    assert causes(fixed, on="tensorrt@10") == ["unchecked"]


def with_constants(model, **arrays):
    model.graph.initializer.extend(onnx.numpy_helper.from_array(a, n) for n, a in arrays.items())
    return model


@pytest.mark.parametrize("weight", ["int8", "uint8"])
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("conv", ["QLinearConv", "ConvInteger"])
def test_the_types_that_a_quantised_convolution_takes(conv, dtype, weight):
    middle = {
        "QLinearConv": "r = QLinearConv(q, s, z, w, s, o, s, z)",
        "ConvInteger": "i = ConvInteger(q, w, z) f = Cast<to=1>(i) r = QuantizeLinear(f, s, z)",
    }[conv]
    model = with_constants(
        model_around(middle, dtype), w=np.ones((1, 1, 1), weight), o=np.zeros((), weight)
    )
    assert causes(model) == ([] if gives(model, [10, 20, 30, 40]) else ["dtype_unsupported"])
    if conv == "ConvInteger":
        assert check(model, portable=True).ok == (dtype == weight == "uint8")


@pytest.mark.parametrize(
    ("axis", "zero_point", "bias_scale", "is_usual"),
    [(0, 0, 1, True), (1, 0, 1, False), (0, 1, 1, False), (0, 0, 4, False)],
)
def test_the_fusion_of_a_convolution_must_keep_its_meaning(axis, zero_point, bias_scale, is_usual):
    channels = 70
    model = parsed(
        f"""(float[1,{channels},1] x) => (float[?,?,?] y) <float s = {{1.0}}, uint8 z = {{100}}> {{
        q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)
        w = DequantizeLinear<axis={axis}>(wq, ws, wz) b = DequantizeLinear<axis=0>(bq, bs)
        c = Conv(d, w, b) r = QuantizeLinear(c, s, z) y = DequantizeLinear(r, s, z) }}"""
    )
    scales = np.resize(np.float32([1, 2]), channels)
    weight = np.roll(np.eye(channels, dtype=np.int8), 1, 0)[..., None]
    zero_points = np.int8([zero_point] + [0] * (channels - 1))
    with_constants(
        model,
        wq=weight,
        ws=scales,
        wz=zero_points,
        bq=np.ones(channels, np.int32),
        bs=scales * bias_scale,
    )
    assert causes(model) == ([] if is_usual else ["possible_qdq_fusion"])
    x = np.ones((1, channels, 1), np.float32)
    np.testing.assert_array_equal(run(fix(model).model, x), run(model, x, optimize=False))


@pytest.mark.parametrize("kind", ["INT4", "FLOAT8E4M3FN", "INT8"])
@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
def test_other_quantised_types_are_never_wrongly_clean(pool, kind):
    quantize = f"QuantizeLinear<output_dtype={getattr(onnx.TensorProto, kind)}>"
    model = parsed(
        f"""(float[1,1,4] x) => (float[?,?,?] y) <float s = {{10.0}}> {{ q = {quantize}(x, s)
        d = DequantizeLinear(q, s) p = {pool}<kernel_shape=[1]>(d) r = {quantize}(p, s)
        y = DequantizeLinear(r, s) }}""",
        21,
    )
    is_fine = (pool, kind) == ("MaxPool", "INT8")
    assert causes(model) == ([] if is_fine else ["possible_qdq_fusion"])
    assert causes(model, optimize=False) == []
    result = fix(model)
    assert gives(result.model, [10, 20, 30, 40]) or not result.ok


def test_the_index_of_a_window_of_zeros():
    layer = "MaxPool(kernel_shape=[2], indices=True)"
    answers = poolproof.explain(layer, "1x1x2", [OLD, "onnxruntime@1.29.0"], dtype="uint8").targets
    assert [answer.cause_id for answer in answers] == ["index_lost", "none"]
    model = parsed("(uint8[1,1,2] x) => (int64[?,?,?] i) { y, i = MaxPool<kernel_shape=[2]>(x) }")
    zeros = np.zeros((1, 1, 2), np.uint8)
    assert check(model).ok == (run(model, zeros).item() == 0)
    assert run(fix(model, on=OLD).model, zeros).item() == 0


@pytest.mark.live
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_what_the_quantiser_writes(form):
    import torch
    from graph_tools import quantized

    pool = "kernel_shape=[2,2], strides=[2,2], ceil_mode=1, count_include_pad=1"
    model = parsed(
        f"(float[1,2,5,5] x) => (float[?,?,?,?] y) {{ a = Add(x, x) y = AveragePool<{pool}>(a) }}",
        19,
    )
    x = normal(1, 2, 5, 5)
    expected = torch.nn.functional.avg_pool2d(torch.from_numpy(2 * x), 2, ceil_mode=True).numpy()
    del model.opset_import[1:]
    small = quantized(model, [x], form, unsigned=True)
    assert np.abs(run(small, x) - expected).max() > 0.5
    assert causes(small) == ["whole_kernel_divisor"]
    np.testing.assert_allclose(run(fix(small).model, x), expected, atol=0.1)
