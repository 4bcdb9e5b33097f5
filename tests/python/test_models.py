"""check, fix and verify on real exports, against PyTorch's recorded answers.

The target is the installed ONNX Runtime. scripts/test-python --live repeats this on older ones.
"""

import numpy as np
import onnx
import poolproof
import pytest
from model_kit import MODELS, RUNTIME, assert_close, is_close, recorded, run
from poolproof.onnx import check, fix, verify

NAMES = sorted(path.stem for path in MODELS.glob("*.onnx"))

# Only what the files cannot tell: a divisor or output_size that the legacy exporter dropped, and
# the output size of a frozen adaptive pool.
HINTS = {
    "divisor_override_legacy": ["AvgPool2d(2, divisor_override=1)"],
    "pyramid60_dyn": [f"AdaptiveAvgPool2d({size})" for size in (2, 3, 6)],
    "unet_output_size_dyn": ["conv_transpose2d(stride=2, padding=1, output_size=x.shape[2:])"],
    "vgg_adaptive14_dyn": ["AdaptiveAvgPool2d(7)"],
}
RE_EXPORT = ["max_last_window_reshape", "unet_output_size_dyn"]
FIXABLE = [name for name in NAMES if name not in RE_EXPORT]
CORRECT = ["enet_convtranspose_dyn", "googlenet_max_dyn", "resnetd_dyn", "vgg_adaptive10_unrolled"]

# Those that could matter here of the operators in onnx-tensorrt's table for TensorRT 8.4.
TENSORRT_8 = """Add AveragePool Cast Concat Constant Conv CumSum Div Gather GlobalAveragePool
Identity Mul Pad ReduceMean ReduceSum Relu Reshape Resize Shape Slice Squeeze Transpose Unsqueeze
Where"""

both_settings = pytest.mark.parametrize("optimize", [True, False], ids=["optimised", "plain"])


def path_of(name):
    return MODELS / f"{name}.onnx"


def hints_of(name):
    if name not in HINTS:
        return {}
    graph = onnx.load(path_of(name)).graph
    nodes = [n.name for n in graph.node if n.op_type in ("AveragePool", "ConvTranspose")]
    return dict(zip(nodes, HINTS[name], strict=True))


def gives_pytorchs_answer(model, x, y, optimize):
    try:
        return is_close(run(model, x, optimize), y)
    except Exception as error:
        assert "onnxruntime" in type(error).__module__
        return False


def test_all_twenty_are_here():
    assert len(NAMES) == 20


@both_settings
@pytest.mark.parametrize("name", NAMES)
def test_check_agrees_with_the_runtime(name, optimize):
    report = check(path_of(name), optimize=optimize, hints=hints_of(name))
    assert (report.target, report.target_source) == (RUNTIME, "installed")
    assert all(node.cause_id != "unchecked" for node in report.nodes)
    if any(node.verdict == "unknown" for node in report.nodes):
        # The runtime reads memory that it never wrote, so it is not run.
        assert name == "convtranspose_dilated_outpad"
        assert not report.ok
        return
    right = [gives_pytorchs_answer(path_of(name), *pair, optimize) for pair in recorded(name)]
    assert report.ok == all(right), report.findings


@both_settings
@pytest.mark.parametrize("name", ["audio_avg_ceil_dyn", "video_avg_ceil_dyn", "vgg_adaptive14_dyn"])
def test_check_agrees_size_by_size(name, optimize):
    input = onnx.load(path_of(name)).graph.input[0].name
    for x, y in recorded(name):
        report = check(
            path_of(name), optimize=optimize, hints=hints_of(name), input_shapes={input: x.shape}
        )
        assert report.ok == gives_pytorchs_answer(path_of(name), x, y, optimize), x.shape


@both_settings
@pytest.mark.parametrize("name", FIXABLE)
def test_fix_gives_pytorchs_answers(name, optimize, tmp_path):
    fixed, again = tmp_path / "fixed.onnx", tmp_path / "again.onnx"
    options = {"optimize": optimize, "hints": hints_of(name)}
    result = fix(path_of(name), fixed, **options)
    assert result.ok, result.report.findings
    for x, y in recorded(name):
        assert_close(run(fixed, x, optimize), y)
        if optimize:
            assert_close(run(fixed, x, optimize=False), y)
    if check(path_of(name), **options).ok:
        assert fixed.read_bytes() == path_of(name).read_bytes()
    else:
        onnx.checker.check_model(fixed, full_check=True)
    assert onnx.load(fixed).opset_import[0] == onnx.load(path_of(name)).opset_import[0]
    assert check(fixed, optimize=optimize).ok
    for repeated in (options, {"optimize": optimize}):
        assert fix(fixed, again, **repeated).changes == ()
        assert again.read_bytes() == fixed.read_bytes()


@pytest.mark.parametrize("name", FIXABLE)
def test_a_fix_for_another_release_holds_here_too(name):
    for target in ("onnxruntime@1.19.2", "onnxruntime@1.23.2", "onnxruntime@1.26.0"):
        result = fix(path_of(name), on=target, hints=hints_of(name))
        assert result.ok, result.report.findings
        for x, y in recorded(name) if result.changes else ():
            assert_close(run(result.model, x), y)


@pytest.mark.parametrize("name", FIXABLE)
def test_exact_gives_equal_bits_or_says_where_it_cannot(name):
    result = fix(path_of(name), exact=True, hints=hints_of(name))
    assert result.ok
    source = onnx.load(path_of(name)).graph
    is_one_pool = all(n.op_type in ("Constant", "Pad") or "ool" in n.op_type for n in source.node)
    inexact = any(note.id == "not_exact" for note in result.report.notes)
    for x, y in recorded(name):
        actual = run(result.model, x)
        assert_close(actual, y)
        if is_one_pool:
            assert not inexact
            np.testing.assert_array_equal(actual, y)
    if any(n.op_type.startswith("Conv") for n in source.node):
        assert inexact
    assert fix(result.model, exact=True).changes == ()


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_model_comes_out_unchanged(name, tmp_path):
    result = fix(path_of(name), tmp_path / "fixed.onnx")
    assert result.ok
    assert result.changes == ()
    assert (tmp_path / "fixed.onnx").read_bytes() == path_of(name).read_bytes()


@pytest.mark.parametrize("name", RE_EXPORT)
def test_what_the_export_has_lost_needs_a_new_one(name):
    result = fix(path_of(name), hints=hints_of(name))
    assert [finding.remedy for finding in result.report.findings] == ["re_export"]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("divisor_override_legacy", "divisor_override_unrecorded"),
        ("unet_output_size_dyn", "output_size_unrecorded"),
    ],
)
def test_what_the_exporter_may_have_lost_is_a_note(name, note):
    report = check(path_of(name))
    assert report.ok
    assert note in [each.id for each in report.notes]


@pytest.mark.parametrize("name", ["pyramid60_dyn", "vgg_adaptive14_dyn"])
def test_a_frozen_adaptive_pool_asks_for_a_hint(name):
    result = fix(path_of(name))
    assert result.changes == ()
    found = {(node.name, node.cause_id, node.remedy) for node in result.report.findings}
    assert found == {(node, "frozen_adaptive_pool", "hint") for node in hints_of(name)}
    with pytest.raises(poolproof.Error, match="cannot tell"):
        verify(path_of(name))


def test_the_failing_sizes_are_named():
    (node,) = check(path_of("audio_avg_ceil_dyn"), on="onnxruntime@1.23.2").findings
    assert node.verdict == "divisor"
    assert "L mod 4 is not 0" in node.condition
    assert node.smallest_counterexample == (1, 2, 1)


def test_the_pyramid_is_fixed_for_tensorrt_8():
    assert not check(path_of("pyramid64_aten"), on="tensorrt@8").ok
    result = fix(path_of("pyramid64_aten"), on="tensorrt@8")
    assert result.ok
    assert [(o.domain, o.version) for o in result.model.opset_import] == [("", 11)]
    assert {node.op_type for node in result.model.graph.node} <= set(TENSORRT_8.split())
    ((x, y),) = recorded("pyramid64_aten")
    for optimize in (True, False):
        assert_close(run(result.model, x, optimize), y)


@pytest.mark.parametrize("name", FIXABLE)
def test_the_reference_of_verify_gives_pytorchs_answers(name):
    hints = hints_of(name)
    fixed = fix(path_of(name), hints=hints).model
    for x, y in recorded(name):
        inputs = {fixed.graph.input[0].name: x}
        (only,) = verify(path_of(name), fixed, hints=hints, inputs=inputs).runs
        assert_close(only.outputs[0].expected, y)
    result = verify(path_of(name), fixed, hints=hints, raise_on_failure=True)
    assert len(result.runs) > 1 or not name.endswith("_dyn")


@pytest.mark.parametrize("name", [name for name in NAMES if "convtranspose_dilated" not in name])
def test_verify_finds_by_itself_what_check_finds(name):
    hints = hints_of(name) if name not in RE_EXPORT else {}
    report = check(path_of(name), hints=hints)
    assert verify(path_of(name), hints=hints).ok == report.ok


@pytest.mark.parametrize("name", FIXABLE)
def test_a_portable_fix_is_right_on_every_release(name):
    result = fix(path_of(name), on="onnxruntime", portable=True, hints=hints_of(name))
    assert result.ok, result.report.findings
    assert bool(result.changes) == (name not in CORRECT)
    for x, y in recorded(name):
        assert_close(run(result.model, x), y)
    for target in poolproof.known_targets():
        assert target.framework != "onnxruntime" or check(result.model, on=target).ok
    assert fix(result.model, on="onnxruntime", portable=True).changes == ()


def test_a_note_names_the_other_releases_that_fail():
    report = check(path_of("avg_ceil_pad_op18"), on="onnxruntime@1.32.0")
    (note,) = [note for note in report.notes if note.id == "other_releases"]
    assert report.ok
    assert "ONNX Runtime 1.19.2 to 1.28.0." in note.text
    assert "1.30.0" not in note.text
    assert not check(path_of("avg_ceil_pad_op18"), on="onnxruntime@1.32.0", portable=True).ok


def test_a_result_is_true_if_it_is_ok():
    for name, ok in (("resnetd_dyn", True), ("max_last_window_reshape", False)):
        assert [bool(call(path_of(name))) for call in (check, fix, verify)] == [ok] * 3
    (found,) = check(path_of("max_last_window_reshape")).findings
    assert (found.verdict, found.cause_id) == ("shape", "folded_constant")
