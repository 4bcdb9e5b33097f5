"""check and fix reach every node of a model, and leave the rest of it as it was."""

import numpy as np
import onnx
import poolproof
import pytest
from model_kit import (
    CEIL_PAD,
    MODELS,
    OLD,
    assert_close,
    ceil_pad,
    model_of,
    node,
    normal,
    recorded,
    run,
    saved,
    value,
)
from onnx import AttributeProto, TensorProto, helper
from poolproof.onnx import check, fix, verify

((X, Y),) = recorded("avg_ceil_pad_op18")


def rewritten(model, **options):
    """The fixed model, which is valid and needs no second fix."""
    before = model.SerializeToString()
    result = fix(model, on=OLD, **options)
    assert result.ok, result.report.findings
    assert model.SerializeToString() == before
    onnx.checker.check_model(result.model, full_check=True)
    assert fix(result.model, on=OLD, **options).changes == ()
    assert verify(model, result.model, **options).ok
    return result.model


def findings(model, **options):
    return [(found.name, found.verdict) for found in check(model, on=OLD, **options).findings]


def function_of(name, nodes, **options):
    imports = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["a"], ["b"], nodes, imports, **options)


def call(name, input, output, node_name, **attributes):
    return node(name, input, output, node_name, domain="local", **attributes)


def test_both_branches_of_an_if():
    branches = {
        f"{side}_branch": helper.make_graph(nodes, side, [], [value(side, [1, 1, 3, 3])])
        for side, nodes in {
            "then": [ceil_pad("x", "then")],
            "else": [node("Neg", "x", "minus"), ceil_pad("minus", "else")],
        }.items()
    }
    model = model_of(
        [node("If", "flag", "y", "choice", **branches)],
        inputs=[value("flag", [], TensorProto.BOOL)],
    )
    assert sorted(findings(model)) == [
        ("choice[else_branch]>pool", "divisor"),
        ("choice[then_branch]>pool", "divisor"),
    ]
    fixed = rewritten(model)
    assert_close(run(fixed, X, flag=np.array(True)), Y)
    assert_close(run(fixed, X, flag=np.array(False)), -Y)


def test_a_loop_whose_state_shrinks():
    """The first iteration, at 7, is right. Only the second, at 4, goes wrong."""
    body = helper.make_graph(
        [node("Identity", "go", "again"), ceil_pad("state", "next")],
        "body",
        [value("i", [], TensorProto.INT64), value("go", [], TensorProto.BOOL), value("state")],
        [value("again", [], TensorProto.BOOL), value("next")],
    )
    model = model_of(
        [node("Loop", "trips,,x", "y", "loop", body=body)], (1, 1, 7, 7), constants={"trips": 2}
    )
    assert findings(model) == [("loop>pool", "divisor")]
    expected = x = normal(1, 1, 7, 7)
    for _ in range(2):
        expected = poolproof.avg_pool2d(expected, 3, 2, 1, ceil_mode=True)
    assert_close(run(rewritten(model), x), expected)


def test_the_body_of_a_scan():
    body = helper.make_graph([ceil_pad("one", "out")], "body", [value("one")], [value("out")])
    model = model_of([node("Scan", "x", "y", "scan", body=body, num_scan_inputs=1)], (2, *X.shape))
    assert findings(model) == [("scan>pool", "divisor")]
    assert_close(run(rewritten(model), np.stack([X, -X])), np.stack([Y, -Y]))


def test_each_call_of_a_function_has_its_own_verdict():
    model = model_of(
        [call("Outer", "x", "half", "first"), call("Outer", "half", "y", "second")],
        functions=[
            function_of("Down", [ceil_pad("a", "b")]),
            function_of("Outer", [call("Down", "a", "b", "inner")]),
        ],
        domains=["local"],
    )
    assert findings(model) == [("first>inner>pool", "divisor")]
    assert len(check(model, on=OLD).nodes) == 2
    assert_close(run(rewritten(model), X), poolproof.avg_pool2d(Y, 3, 2, 1, ceil_mode=True))


def test_attributes_that_a_call_gives():
    pool = node("AveragePool", "a", "b", "pool", **{**CEIL_PAD, "ceil_mode": None})
    pool.attribute.add(name="ceil_mode", ref_attr_name="ceil", type=AttributeProto.INT)
    functions = [function_of("Down", [pool], attributes=["ceil"])]
    right, wrong = (
        model_of([call("Down", "x", "y", "f", ceil=ceil)], functions=functions, domains=["local"])
        for ceil in (0, 1)
    )
    assert findings(right) == []
    assert_close(run(rewritten(wrong), X), Y)


@pytest.mark.parametrize("domain", ["org.pytorch.aten", ""])
@pytest.mark.parametrize("form", ["named", "ATen", "attributes"])
def test_each_form_of_the_aten_fallback(form, domain):
    fallback = {
        "named": node("adaptive_avg_pool2d", "x,size", "y", "pool", domain=domain),
        "ATen": node("ATen", "x,size", "y", "pool", domain=domain, operator="adaptive_avg_pool2d"),
        "attributes": node(
            "ATen", "x", "y", "pool", domain=domain, operator="adaptive_avg_pool2d", output_size=7
        ),
    }[form]
    constants = None if form == "attributes" else {"size": [7, 7]}
    model = model_of(
        [fallback], (1, 2, "H", "W"), constants=constants, domains=[domain][: len(domain)]
    )
    assert findings(model) == [("pool", "refused")]
    fixed = rewritten(model)
    assert [entry.domain for entry in fixed.opset_import] == [""]
    assert not fixed.graph.initializer
    for x, y in recorded("vgg_adaptive14_dyn"):
        assert_close(run(fixed, x), y)


def test_a_node_that_cannot_be_checked_is_a_finding():
    model = model_of([node("GlobalMaxPool", "x", "y")], None)
    (found,) = check(model, on=OLD).findings
    assert (found.verdict, found.cause_id, found.remedy) == ("unknown", "unchecked", "input_shape")
    assert not fix(model, on=OLD).ok
    assert findings(model, input_shapes={"x": "1x1x5x5"}) == []


def test_the_kernel_or_the_weight_tells_an_unknown_rank():
    weight = {"w": normal(2, 1, 3)}
    for right in (node("MaxPool", "x", "y", kernel_shape=[2]), node("ConvTranspose", "x,w", "y")):
        assert findings(model_of([right], None, constants=weight)) == []
    model = model_of([ceil_pad()], None)
    assert findings(model) == [("pool", "divisor")]
    assert_close(run(fix(model, on=OLD).model, X), Y)
    assert findings(model, input_shapes={"x": "1x1x5x5"}) == []
    assert_close(run(fix(model, on=OLD, input_shapes={"x": X.shape}).model, X), Y)


def test_an_unknown_operator_in_front_leaves_a_node_unchecked():
    model = model_of([node("Odd", "x", "t", domain="other"), ceil_pad("t")], domains=["other"])
    assert findings(model) == [("pool", "unknown")]
    model.graph.value_info.append(value("t", [1, 1, 4, 4]))
    assert findings(model) == [("pool", "divisor")]


def test_a_fix_for_some_sizes_says_so():
    result = fix(model_of([ceil_pad()], (1, 1, "H", "W")), on=OLD, input_shapes={"x": "1x1x4x8..9"})
    assert list(result.model.graph.input) == [value("x", [1, 1, 4, "W"])]
    assert any("made for W=8..9" in note.text for note in check(result.model).notes)
    for x in (normal(1, 1, 4, 8), normal(1, 1, 4, 9)):
        assert_close(run(result.model, x), poolproof.avg_pool2d(x, 3, 2, 1, ceil_mode=True))


def test_a_finding_is_traced_back_to_the_models_input():
    """At 3 to 5 the last pool would have too few cells, so the model does not run there."""
    third = node("MaxPool", "x", "t", kernel_shape=[3, 3], strides=[3, 3])
    last = node("MaxPool", "u", "y", kernel_shape=[2, 2])
    model = model_of([third, ceil_pad("t", "u"), last], ("N", 1, "H", "W"))
    (found,) = check(model, on=OLD).findings
    assert found.failing_sizes == {"N": 1, "H": 6, "W": 6}
    assert findings(model, input_shapes={"x": "1x1x6x6"}) == [("pool", "divisor")]
    assert findings(model, input_shapes={"x": "1x1x9x9"}) == []


def test_a_node_without_a_pytorch_layer_follows_the_specification():
    pool = node("MaxPool", "x", "y", kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER")
    model = model_of([pool], (1, 1, "L"))
    (found,) = check(model, on=OLD).findings
    assert (found.name, found.yardstick) == ("y", "onnx")
    assert_close(run(rewritten(model), np.float32([[[1, 2, 4]]])), np.float32([[[2, 4, 2]]]))


def test_nodes_out_of_order():
    model = model_of([ceil_pad("t"), node("Relu", "x", "t")])
    assert_close(run(fix(model, on=OLD).model, X), Y)


def test_a_pad_with_another_reader_is_not_fused():
    nodes = [
        node("Pad", "x,pads", "padded"),
        node("MaxPool", "padded", "pooled", "pool", kernel_shape=[2, 2]),
    ]
    options = {"constants": {"pads": [0, 0, 0, 0, 0, 0, 1, 1]}}
    alone = model_of([*nodes, node("Identity", "pooled", "y")], **options)
    shared = model_of(
        [*nodes, node("ReduceMax", "padded", "zero"), node("Add", "pooled,zero", "y")], **options
    )
    expected = run(alone, -X, optimize=False)
    assert findings(shared) == []
    assert_close(run(shared, -X), expected)
    assert [found.cause_id for found in check(alone, on=OLD).findings] == ["pad_fusion"]
    assert check(alone).ok == np.array_equal(run(alone, -X), expected)
    assert_close(run(rewritten(alone), -X), expected)


def test_everything_else_stays():
    model = onnx.load(MODELS / "avg_ceil_after_conv16.onnx")
    model.doc_string, model.model_version, model.graph.doc_string = "model", 7, "graph"
    helper.set_model_props(model, {"licence": "ü"})
    model.graph.initializer.append(helper.make_tensor("unused", TensorProto.FLOAT, [], [1]))
    result = fix(model, on="onnxruntime@1.26.0")
    (change,) = result.changes
    fixed = result.model
    (old,) = [n for n in model.graph.node if n.name == change.name]
    (last,) = [n for n in fixed.graph.node if n.output == old.output]
    assert last.metadata_props == old.metadata_props
    new = [n for n in fixed.graph.node if n.name.startswith(change.name + "/poolproof/")]
    for each, nodes in ((model, [old]), (fixed, new)):
        for gone in nodes:
            each.graph.node.remove(gone)
    assert fixed == model


def test_new_names_avoid_the_models_own():
    first = fix(model_of([ceil_pad()]), on=OLD).model
    taken = sorted({name for n in first.graph.node for name in n.output} - {"y"})
    chain = [node("Identity", a, b, b) for a, b in zip(["x", *taken], taken, strict=False)]
    assert_close(run(rewritten(model_of([*chain, ceil_pad(taken[-1])])), X), Y)


@pytest.fixture
def with_external_data(tmp_path):
    (tmp_path / "in" / "weights").mkdir(parents=True)
    path = tmp_path / "in" / "model.onnx"
    model = onnx.load(MODELS / "avg_ceil_after_conv16.onnx")
    onnx.save(model, path, save_as_external_data=True, location="weights/all.data")
    return path


@pytest.mark.parametrize("folder", ["in", "out"])
def test_external_data_stays_external(with_external_data, folder, tmp_path):
    output = tmp_path / folder / "fixed.onnx"
    output.parent.mkdir(exist_ok=True)
    data = (tmp_path / "in/weights/all.data").read_bytes()
    assert fix(with_external_data, output, on="onnxruntime@1.26.0").changes
    before, after = (
        onnx.load(path, load_external_data=False).graph.initializer
        for path in (with_external_data, output)
    )
    assert any(tensor.data_location == TensorProto.EXTERNAL for tensor in after)
    assert before == after
    assert {(tmp_path / f / "weights/all.data").read_bytes() for f in ("in", folder)} == {data}
    ((x, y),) = recorded("avg_ceil_after_conv16")
    assert_close(run(output, x), y)
    assert verify(with_external_data, output).ok
    assert verify(with_external_data, fix(with_external_data, on="onnxruntime@1.26.0").model).ok


def test_a_model_in_memory_cannot_find_its_external_data(with_external_data, tmp_path):
    model = onnx.load(with_external_data, load_external_data=False)
    assert fix(model, on="onnxruntime@1.26.0").changes
    for needs_weights in (lambda: fix(model, tmp_path / "fixed.onnx"), lambda: verify(model)):
        with pytest.raises(poolproof.Error, match=r"external data, so give .* as a path"):
            needs_weights()
    assert not (tmp_path / "fixed.onnx").exists()


def test_check_does_not_open_external_weights(with_external_data, monkeypatch):
    opened, real = [], type(with_external_data).open
    monkeypatch.setattr(
        type(with_external_data), "open", lambda p, *a, **k: opened.append(p) or real(p, *a, **k)
    )
    assert len(check(with_external_data).nodes) == 3
    assert opened == [with_external_data]


def test_a_shape_in_external_data_is_read(tmp_path):
    model = model_of(
        [node("Reshape", "x,shape", "t"), ceil_pad("t")],
        (16,),
        output=[1, 1, 3, 3],
        constants={"shape": [1, 1, 4, 4]},
    )
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    assert findings(tmp_path / "m.onnx") == [("pool", "divisor")]


def test_half_precision():
    model = model_of([ceil_pad()], dtype=TensorProto.FLOAT16)
    actual = run(rewritten(model), X.astype(np.float16))
    np.testing.assert_allclose(actual, Y.astype(np.float16), rtol=1e-3, strict=True)


def test_a_model_without_layers(tmp_path):
    path = saved(model_of([node("Relu", "x", "y")]), tmp_path / "m.onnx")
    assert (check(path).nodes, check(path).ok) == ((), True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hints": {"pol": "AvgPool2d(2)"}}, "names no pooling .* did you mean 'pool'"),
        ({"hints": {"pool": "MaxPool2d(2)"}}, "it is max_pool2d, but the node is AveragePool"),
        ({"hints": {"pool": "AvgPool2d(3, 2, 1)"}}, "it leaves out ceil_mode"),
        ({"hints": {"pool": "AvgPool2d("}}, "the hint for 'pool'"),
        ({"hints": {"pool": "GlobalMaxPool()"}}, "must be a PyTorch layer"),
        ({"input_shapes": {"z": "1x1x4x4"}}, "no input 'z'; its inputs are 'x'"),
        ({"input_shapes": {"x": "1x4x4"}}, "has 4 axes, not 3"),
        ({"input_shapes": {"x": "1x1x4x5"}}, "fixed size 4 on axis 3"),
        ({"on": "tensorflow"}, "tensorflow"),
    ],
)
def test_arguments_that_do_not_fit_the_model(options, message):
    with pytest.raises(poolproof.Error, match=message):
        check(model_of([ceil_pad()]), **options)


@pytest.mark.parametrize(
    "options", [{"on": [OLD, 3]}, {"on": 3}, {"hints": {"pool": object()}}, {"hints": ["pool"]}]
)
def test_arguments_of_the_wrong_type(options):
    with pytest.raises(TypeError, match=r"must be (text or a poolproof|a mapping)"):
        check(model_of([ceil_pad()]), **options)


def test_exact_keeps_nan_in_a_maximum():
    model = model_of([node("MaxPool", "x", "y", kernel_shape=[2, 2], strides=[2, 2])])
    x = X.copy()
    x[0, 0, 0, 0] = x[0, 0, 3, 3] = np.nan
    actual = run(fixed_exactly := fix(model, exact=True).model, x)
    np.testing.assert_array_equal(actual, [[[[np.nan, 8], [14, np.nan]]]])
    assert fix(fixed_exactly, exact=True).changes == ()
    assert fix(model, exact=True, finite_inputs=True).changes == ()


@pytest.mark.parametrize("shape", [(2, 6, 5), (2, "H", "W")])
def test_an_adaptive_pool_that_was_traced_without_a_batch(shape):
    model = model_of([node("GlobalAveragePool", "x", "y", "pool")], shape)
    model.producer_name = "pytorch"
    assert "batch_may_be_missing" in [note.id for note in check(model).notes]
    x = normal(2, 6, 5)
    fixed = rewritten(model, hints={"pool": "AdaptiveAvgPool2d(1)"})
    assert_close(run(fixed, x), x.mean((1, 2), keepdims=True))
