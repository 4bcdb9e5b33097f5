"""Models a step past the export: optimised, from other domains, or with sizes that the runtime
infers wrongly."""

import numpy as np
import onnx
import pytest
from model_kit import OLD, assert_close, causes, normal, parsed, run, saved, saved_after_optimiser
from onnx import helper, numpy_helper
from poolproof import Error
from poolproof.onnx import check, fix, verify

CEIL = "kernel_shape=[2,2], strides=[2,2], ceil_mode=1, count_include_pad=1"
# On 5x5 it gives 3x3, and below opset 22 is inferred to give 4x4.
DROPS = "MaxPool<kernel_shape=[2,2], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>"
IO = "(float[1,2,5,5] x) => (float[?,?,?,?] y)"
X = normal(1, 2, 5, 5)


def runs(model, x=X, optimize=True):
    try:
        run(model, x, optimize)
    except Exception:
        return False
    return True


def branches(first, second):
    return f"""<then_branch = a () => (float[] p) {{ p = {first} }},
        else_branch = b () => (float[] q) {{ q = {second} }}>"""


@pytest.mark.parametrize(("ceil_mode", "is_right"), [(0, True), (1, False)])
def test_a_pool_in_blocks_of_channels(ceil_mode, is_right):
    pool = CEIL.replace("ceil_mode=1", f"ceil_mode={ceil_mode}")
    model = parsed(
        f"""(float[1,16,5,5] x) => (float[?,?,?,?] y) {{ a = com.microsoft.nchwc.ReorderInput(x)
        b = com.microsoft.nchwc.AveragePool<{pool}>(a)
        y = com.microsoft.nchwc.ReorderOutput<channels=16>(b) }}"""
    )
    assert (run(model, np.ones((1, 16, 5, 5), np.float32)) == 1).all() == is_right
    for optimize in (True, False):
        assert causes(model, optimize=optimize) == ([] if is_right else ["whole_kernel_divisor"])
    assert verify(model).ok == is_right
    assert fix(model).changes == ()
    assert causes(model, on="tensorrt@10") == ["unchecked"]


def test_every_layer_of_an_optimised_model_is_judged(tmp_path):
    model = parsed(
        f"""{IO} {{ a = Conv(x, w) b = Relu(a) c = MaxPool<kernel_shape=[2,2]>(b)
        y = GlobalAveragePool(c) }}"""
    )
    model.graph.initializer.append(numpy_helper.from_array(normal(16, 2, 1, 1), "w"))
    path = saved_after_optimiser(model, tmp_path)
    report = check(path)
    assert report.ok
    assert [node.shape[2:] for node in report.nodes] == [(5, 5), (4, 4), (1, 1)]
    assert "already_optimised" in [note.id for note in report.notes]
    assert verify(path).ok


@pytest.mark.parametrize(
    "operator",
    [
        "other.MaxPool",
        "other.FancyPooling",
        "other.DepthwiseConv2d",
        "other.Odd<kernel_shape=[2,2]>",
        "DeformConv",
        "MaxRoiPool",
        "RoiAlign",
        "com.microsoft.EPContext",
        "com.microsoft.NhwcFusedConv",
    ],
)
def test_a_layer_without_rules_is_unchecked(operator):
    model = parsed(f"{IO} {{ y = {operator}(x, x, x) }}", 19)
    assert causes(model) == ["unchecked"]
    assert not verify(model).ok


@pytest.mark.parametrize(
    ("conv", "weight", "bias"),
    [("Conv", np.float32, 2), ("ConvTranspose", np.float32, 3), ("Conv", np.float16, 1)],
)
def test_a_convolution_with_operands_that_do_not_fit_is_unchecked(conv, weight, bias):
    model = parsed(f"{IO} {{ y = {conv}(x, w, b) }}")
    shape = (1, 2, 1, 1) if conv == "Conv" else (2, 1, 1, 1)
    for name, array in {"w": normal(*shape, dtype=weight), "b": normal(bias)}.items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    assert causes(model) == ["unchecked"]


def test_other_operators_are_not_listed():
    function = '<domain: "local", opset_import: ["": 17]> ConvBlock (a) => (b) { b = Relu(a) }'
    model = parsed(f"{IO} {{ t = other.ConvertLayout(x) y = local.ConvBlock(t) }}", 17, function)
    assert check(model).nodes == ()


MISINFERRED = {
    "shared buffer": f"a = {DROPS}(x) b = GlobalMaxPool(a) c = Add(x, b) "
    "d = MaxPool<kernel_shape=[2,2]>(c) y = Neg(d)",
    "branch": "m = ReduceMax<keepdims=0>(x) n = Neg(m) c = Greater(m, n) "
    f"y = If(c) {branches(DROPS + '(x)', 'Neg(x)')}",
}


@pytest.mark.parametrize("name", MISINFERRED)
def test_a_wrongly_inferred_size_that_the_runtime_relies_on(name):
    model, recent = (parsed(f"{IO} {{ {MISINFERRED[name]} }}", opset) for opset in (17, 22))
    assert not runs(model)
    assert (causes(model), causes(recent)) == (["inferred_shape"], [])
    assert_close(run(fix(model).model, X), run(recent, X))


def test_a_wrongly_inferred_size_that_nothing_relies_on():
    model = parsed(f"{IO} {{ a = {DROPS}(x) b = Relu(a) y = GlobalAveragePool(b) }}")
    assert runs(model)
    assert causes(model) == []


@pytest.mark.parametrize("version", range(9, onnx.IR_VERSION + 2))
def test_the_ir_version_must_load(version):
    model = parsed(f"{IO} {{ y = Relu(x) }}")
    model.ir_version = version
    assert causes(model) == ([] if runs(model) else ["ir_version"])
    assert runs(fix(model).model)
    assert fix(model, portable=True).model.ir_version == min(version, 10)


def test_the_opset_must_load_without_any_layer():
    assert causes(parsed(f"{IO} {{ y = Relu(x) }}", 24), on=OLD) == ["opset_too_new"]


def test_fix_writes_out_the_attributes_that_bear_on_the_answer():
    result = fix(parsed(f"{IO} {{ y = AveragePool<{CEIL}>(x) }}"), on=OLD)
    (pool,) = result.model.graph.node
    written = {entry.name for entry in pool.attribute}
    assert written == {"kernel_shape", "strides", "pads", "ceil_mode", "count_include_pad"}
    assert result.changes[0].cost == 1


def test_fix_guards_a_maximum_only_on_request():
    model = parsed(
        f"{IO} <int64[8] p = {{0,0,1,1,0,0,1,1}}>"
        f"{{ a = Pad(x, p) y = MaxPool<kernel_shape=[2,2]>(a) }}"
    )
    least, exact = (fix(model, on=OLD, exact=exact) for exact in (False, True))
    assert [node.op_type for node in least.model.graph.node if node.op_type != "Constant"] == [
        "Pad",
        "Slice",
        "MaxPool",
    ]
    assert least.changes[0].cost < exact.changes[0].cost / 2
    x = X.copy()
    x[0, 0, 2, 2] = np.nan
    assert np.isnan(run(exact.model, x)).sum() == 4


def test_a_function_of_an_older_opset_stays_valid():
    pool = f"AveragePool<pads=[1,1,1,1], {CEIL.replace('[2,2]', '[3,3]', 1)}>"
    function = f'<domain: "local", opset_import: ["": 11]> F (a) => (b) {{ b = {pool}(a) }}'
    model = parsed("(float[1,1,H,W] x) => (float[?,?,?,?] y) { y = local.F(x) }", 18, function)
    onnx.checker.check_model(model, full_check=True)
    fixed = fix(model, on=OLD).model
    onnx.checker.check_model(fixed, full_check=True)
    assert run(fixed, np.full((1, 1, 2, 2), 9, np.float32))[0, 0].tolist() == [[4, 3], [3, 2.25]]


def test_fix_probes_sizes_at_which_a_layer_crops_to_nothing():
    model = parsed(
        f"""(float[1,2,H,W] x) => (float[?,?,?,?] y) {{ a = {DROPS}(x)
        b = ConvTranspose<pads=[2,2,2,2]>(a, w) c = AveragePool<{CEIL}>(b)
        s = Shape(c) y = Reshape(c, s) }}"""
    )
    model.graph.initializer.append(numpy_helper.from_array(normal(2, 2, 2, 2), "w"))
    result = fix(model, on=OLD)
    assert result.ok
    assert verify(model, result.model, sizes={"H": [9, 12], "W": 11}).ok


def test_verify_takes_sparse_initializers_and_empty_inputs():
    model = parsed(
        "(float[0,1,4] x, float[4] s) => (float[?,?,?] y)"
        "{ a = Add(x, s) y = MaxPool<kernel_shape=[2]>(a) }"
    )
    parts = (
        numpy_helper.from_array(np.ones(1, np.float32), "s"),
        numpy_helper.from_array(np.array([2])),
    )
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [4]))
    assert verify(model).runs[0].outputs[0].actual.shape == (0, 1, 3)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    assert verify(model).ok


def test_a_model_need_not_import_the_default_domain():
    model = parsed("(float[1,2] x) => (float[?,?] y) { y = com.microsoft.Gelu(x) }")
    del model.opset_import[0]
    assert check(model).ok
    assert verify(model).ok


def test_external_data_of_length_zero_is_as_long_as_its_tensor(tmp_path):
    model = parsed(f"{IO} {{ y = Conv(x, w) }}")
    weight = model.graph.initializer.add(name="w", dims=[1, 2, 1, 1], data_type=1, data_location=1)
    for key, text in {"location": "w.bin", "length": "0"}.items():
        weight.external_data.add(key=key, value=text)
    np.ones(2, np.float32).tofile(tmp_path / "w.bin")
    path = saved(model, tmp_path / "model.onnx")
    assert check(path).ok
    assert verify(path).ok


def test_an_ort_file_is_named(tmp_path):
    path = saved_after_optimiser(parsed(f"{IO} {{ y = Relu(x) }}"), tmp_path, "model.ort")
    with pytest.raises(Error, match=r"\.ort format"):
        check(path)


@pytest.mark.parametrize("rows", ["4", "H"])
def test_the_blocked_kernel_is_not_relied_on(rows):
    """It alone takes the negative pad, and the optimiser need not reach it."""
    model = parsed(
        f"""(float[1,16,{rows},4] x) => (float[?,?,?,?] y) {{
        y = AveragePool<kernel_shape=[2,2], strides=[4,4], auto_pad="SAME_UPPER">(x) }}"""
    )
    x = normal(1, 16, 4, 4)
    (finding,) = check(model, on="onnxruntime@1.32.0").findings
    assert finding.cause_id == "negative_same_pad"
    result = fix(model, on="onnxruntime@1.32.0")
    assert result.ok == (finding.remedy == "fix")
    assert runs(result.model, x, optimize=False) or not result.ok


def test_a_fixed_function_still_takes_other_types():
    function = f"""<domain: "local", opset_import: ["": 13]> Pool (x) => (y) {{
        y = AveragePool<{CEIL}, pads=[1,0,1,0]>(x) }}"""
    model = fix(parsed(IO + "{ y = local.Pool(x) }", 13, function), on=OLD).model
    assert len(model.functions[0].node) > 1
    expected = run(model, X)
    for entry in (*model.graph.input, *model.graph.output):
        entry.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    np.testing.assert_allclose(run(model, X.astype(np.float16)), expected, atol=5e-3)


def test_a_rewrite_does_not_meet_a_misinferred_size():
    model = parsed(
        f"""{IO} {{ a = {DROPS}(x)
        y = AveragePool<kernel_shape=[2,2], pads=[1,0,1,0], count_include_pad=1>(a) }}""",
        19,
    )
    result = fix(model, on=OLD)
    assert result.ok
    assert run(result.model, X).shape == (1, 2, 4, 2)


def test_a_subgraph_may_declare_an_outer_value():
    model = parsed(
        f"""{IO} {{ a = {DROPS}(x) c = Constant<value=bool{{1}}>()
        y = If(c) {branches("Relu(a)", "Neg(a)")} }}"""
    )
    stale = helper.make_tensor_value_info("a", onnx.TensorProto.FLOAT, [1, 2, 4, 4])
    model.graph.node[-1].attribute[0].g.value_info.append(stale)
    assert "declared_shape" in causes(model)
    assert run(fix(model).model, X, optimize=False).shape == (1, 2, 3, 3)


@pytest.mark.parametrize(("also", "expected"), [("", []), ("u = Neg(m)", ["wrong_pad_entry"])])
def test_a_fusion_that_is_certain_passes_the_float_kernel_by(also, expected):
    model = parsed(
        f"""{IO} {{ s = Constant<value=float{{0.05}}>() z = Constant<value=uint8{{128}}>()
        q = QuantizeLinear(x, s, z) r = DequantizeLinear(q, s, z)
        m = AveragePool<kernel_shape=[2,2], pads=[1,0,1,0], count_include_pad=1>(r) {also}
        i = QuantizeLinear(m, s, z) y = DequantizeLinear(i, s, z) }}""",
        19,
    )
    assert causes(model, on=OLD) == expected
    assert causes(model, on=OLD, optimize=False) == ["wrong_pad_entry"]
    if not expected:
        assert np.abs(run(model, X) - run(fix(model, on=OLD, optimize=False).model, X)).max() < 0.06
