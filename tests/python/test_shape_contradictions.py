"""Below opset 22, ONNX's inference keeps a last window that PyTorch and the runtime drop."""

import numpy as np
import onnx
import pytest
from model_kit import MODELS, assert_close, model_of, node, normal, recorded, run, value
from poolproof.onnx import check, fix, verify

((X, Y),) = recorded("max_last_window_dynamo")


def dropping(input="x", output="t"):
    """Gives 3 cells for 5, where the inference says 4."""
    attributes = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1] * 4, "ceil_mode": 1}
    return node("MaxPool", input, output, "pool", **attributes)


def kinds(model, **options):
    return [(found.cause_id, found.remedy) for found in check(model, **options).contradictions]


def test_our_shapes_reach_the_nodes_behind():
    second = node("AveragePool", "u", "y", "second", kernel_shape=[2, 2])
    report = check(model_of([dropping(), node("Relu", "t", "u"), second], X.shape))
    assert [(n.input_shape, n.shape) for n in report.nodes] == [
        (X.shape, Y.shape),
        (Y.shape, (1, 2, 2, 2)),
    ]
    assert "inference_differs" in [note.id for note in report.notes]


def test_a_true_declaration_is_no_finding():
    assert check(MODELS / "max_last_window_dynamo.onnx").ok


def test_a_wrong_declaration_is_corrected():
    model = onnx.shape_inference.infer_shapes(
        model_of([dropping(), node("Identity", "t", "y")], X.shape)
    )
    assert kinds(model) == [("declared_shape", "fix")] * 2
    fixed = fix(model).model
    assert list(fixed.graph.value_info) == [value("t", Y.shape)]
    assert list(fixed.graph.output) == [value("y", Y.shape)]
    onnx.checker.check_model(fixed, full_check=True)
    np.testing.assert_array_equal(run(fixed, X), Y)


@pytest.mark.parametrize("opset", [18, 22])
def test_the_optimiser_folds_a_wrongly_inferred_shape(opset):
    nodes = [dropping(), node("Shape", "t", "shape"), node("Cast", "shape", "y", to=1)]
    model = model_of(nodes, X.shape, output=[4], opset=opset)
    for optimize in (True, False):
        right = tuple(run(model, X, optimize)) == Y.shape
        assert right == (opset == 22 or not optimize)
        assert kinds(model, optimize=optimize) == ([] if right else [("inferred_shape", "fix")])
    assert tuple(run(fix(model).model, X)) == Y.shape


def test_a_model_that_the_inference_keeps_from_loading():
    bias = normal(3, 3)
    model = model_of([dropping(), node("Add", "t,bias", "y")], X.shape, constants={"bias": bias})
    with pytest.raises(Exception, match="ShapeInferenceError"):
        run(model, X)
    assert kinds(model) == [("inferred_shape", "fix")]
    assert_close(run(fix(model).model, X), Y + bias)


@pytest.mark.parametrize(("count", "expected"), [(16, [("folded_constant", "re_export")]), (9, [])])
def test_a_count_that_the_exporter_folded_into_a_division(count, expected):
    model = model_of(
        [dropping(), node("ReduceSum", "t,axes", "sum"), node("Div", "sum,count", "y")],
        X.shape,
        constants={"axes": [2, 3], "count": np.float32(count)},
    )
    assert kinds(model) == expected


@pytest.mark.parametrize("op_type", ["AveragePool", "MaxPool"])
@pytest.mark.parametrize("adaptive", [True, False])
def test_an_adaptive_pool_that_the_exporter_sized_by_inference(op_type, adaptive):
    flags = {} if adaptive else {"ceil_mode": 0}
    second = node(op_type, "t", "y", "second", kernel_shape=[2, 2], strides=[2, 2], **flags)
    model = model_of([dropping(), second], X.shape)
    model.producer_name = "pytorch"
    expected = [("folded_constant", "re_export")] if adaptive else []
    assert kinds(model) == kinds(fix(model, portable=True).model) == expected


def test_a_folded_constant_outlives_the_rewrite_of_its_layer():
    result = fix(MODELS / "max_last_window_reshape.onnx", on="onnxruntime@1.19.2")
    assert [change.kind for change in result.changes] == ["rewrite"]
    assert [found.remedy for found in result.report.findings] == ["re_export"]
    assert "inference_differs" in [note.id for note in result.report.notes]
    assert kinds(result.model) == [("folded_constant", "re_export")]


def test_a_hint_that_gives_another_shape_than_the_graph_was_built_for():
    pool = node("AveragePool", "x", "t", "pool", kernel_shape=[2, 2], strides=[2, 2])
    model = model_of(
        [pool, node("Reshape", "t,shape", "y")], (1, 1, 4, 4), constants={"shape": [4]}
    )
    result = fix(model, hints={"pool": "AdaptiveAvgPool2d(3)"})
    assert "re_export" in [found.remedy for found in result.report.findings]


def test_a_size_formula_that_is_wrong_at_some_sizes():
    """(H + 1) // 2, as an exporter writes it for a trace at 5, is one short at even sizes."""
    nodes = [
        dropping(),
        node("Shape", "x", "sizes", start=2),
        node("Add", "sizes,one", "more"),
        node("Div", "more,two", "halves"),
        node("Concat", "front,halves", "shape", axis=0),
        node("Reshape", "t,shape", "y"),
    ]
    model = model_of(nodes, (1, 2, "H", "W"), constants={"one": 1, "two": 2, "front": [1, 2]})
    assert_close(run(model, X), Y)
    with pytest.raises(Exception, match="Reshape"):
        run(model, normal(1, 2, 6, 6))
    assert kinds(model) == [("folded_constant", "re_export")]


def test_a_size_that_is_read_from_the_tensor_is_right():
    nodes = [dropping(), node("Shape", "t", "shape"), node("Reshape", "t,shape", "y")]
    model = model_of(nodes, (1, 2, "H", "W"))
    assert check(model).ok
    assert_close(run(model, X), Y)


def test_a_size_that_the_exporter_folded_into_a_division():
    model = model_of([dropping(), node("Div", "t,n", "y")], X.shape, constants={"n": np.float32(4)})
    assert kinds(model) == [("folded_constant", "re_export")]


@pytest.mark.parametrize("use", ["scale", "resize"])
@pytest.mark.parametrize("added", [1, 2])
def test_a_size_formula_outside_a_reshape(use, added):
    """(H + 2) // 2 is right at every size, and (H + 1) // 2 only at odd ones."""
    formula = [
        node("Shape", "x", "size", start=2, end=3),
        node("Add", "size,added", "more"),
        node("Div", "more,two", "half"),
    ]
    uses = {
        "scale": [node("Cast", "half", "n", to=1), node("Div", "t,n", "y")],
        "resize": [
            node("Concat", "front,half,half", "sizes", axis=0),
            node("Resize", "x,,,sizes", "small"),
            node("Add", "small,t", "y"),
        ],
    }
    constants = {"added": added, "two": 2, "front": [1, 2]}
    model = model_of([dropping(), *formula, *uses[use]], (1, 2, "H", "H"), constants=constants)
    assert kinds(model) == ([("folded_constant", "re_export")] if added == 1 else [])
    if use == "resize":
        assert verify(model).ok == (added == 2)
