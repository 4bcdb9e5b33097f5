"""What verify runs, and what it returns."""

import pickle

import numpy as np
import poolproof
import pytest
from model_kit import MODELS, assert_close, model_of, node, normal, recorded, run
from poolproof.onnx import VerificationError, verify

VGG = MODELS / "vgg_adaptive14_dyn.onnx"
HINT = {"node_avg_pool2d": "AdaptiveAvgPool2d(7)"}


def pool_model(shape=(1, 1, "H", "W"), kernel=2):
    return model_of([node("MaxPool", "x", "y", kernel_shape=[kernel] * 2)], shape)


def scaled_by(factor):
    nodes = [node("MaxPool", "x", "t", kernel_shape=[2, 2]), node("Mul", "t,factor", "y")]
    return model_of(nodes, (1, 1, "H", "W"), constants={"factor": np.float32(factor)})


def test_it_returns_both_outputs_and_the_differences():
    model = MODELS / "divisor_override_dynamo.onnx"
    ((x, y),) = recorded(model.stem)
    result = verify(model, inputs={"x": x})
    (failure,) = result.failures
    (output,) = failure.outputs
    assert (result.ok, result.against, failure.verdict) == (False, "reference", "values")
    np.testing.assert_array_equal(output.expected, y)
    np.testing.assert_array_equal(output.actual, run(model, x))
    assert output.diff.exceeding == y.size
    assert output.diff.max_absolute == pytest.approx(np.abs(output.actual - y).max())


def test_it_raises_on_request():
    with pytest.raises(VerificationError, match=r"runs failed.*\n.*H=2 W=2: values") as caught:
        verify(pool_model(), scaled_by(2), raise_on_failure=True)
    assert caught.value.result.failures


def test_every_combination_of_the_given_sizes_runs():
    result = verify(pool_model(), sizes={"H": [3, 9], "W": range(4, 6)}, risky_sizes=False)
    assert [tuple(each.sizes.values()) for each in result.runs] == [(3, 4), (3, 5), (9, 4), (9, 5)]
    assert [each.inputs["x"].shape[2:] for each in result.runs] == [(3, 4), (3, 5), (9, 4), (9, 5)]
    assert {each.verdict for each in result.runs} == {"identical"}


def test_risky_sizes_find_what_the_given_one_hides():
    names = list(verify(VGG, hints=HINT).runs[0].sizes)
    traced = dict.fromkeys(names, 14)
    assert verify(VGG, hints=HINT, sizes=traced, risky_sizes=False).ok
    result = verify(VGG, hints=HINT, sizes=traced)
    assert not result.runs[0].failed
    assert "shape" in {each.verdict for each in result.failures}


def test_chosen_sizes_stay_within_the_given_range():
    result = verify(pool_model(), input_shapes={"x": "1x1x30..33x8"})
    assert result.ok
    assert {each.inputs["x"].shape[2:] for each in result.runs} <= {(h, 8) for h in range(30, 34)}


def test_a_given_size_that_the_model_does_not_take_is_an_error():
    result = verify(pool_model(kernel=5), sizes={"H": 2})
    assert [each.sizes["H"] for each in result.failures] == [2]
    assert result.failures[0].verdict == "error"


@pytest.mark.parametrize(
    ("options", "verdict"),
    [({}, "values"), ({"rtol": 2e-3}, "close"), ({"atol": 0.1, "rtol": 0}, "close")],
)
def test_tolerances(options, verdict):
    result = verify(pool_model(), scaled_by(1.001), inputs={"x": normal(1, 1, 6, 6)}, **options)
    assert [each.verdict for each in result.runs] == [verdict]


def test_nan_on_one_side_fails_at_any_tolerance():
    result = verify(pool_model(), scaled_by(np.nan), atol=1e30)
    assert all(each.outputs[0].diff.nan_mismatches for each in result.runs)
    assert not result.ok


def test_a_model_that_does_not_load_fails():
    (only,) = verify(MODELS / "pyramid64_aten.onnx").runs
    assert only.verdict == "error"
    assert "adaptive_avg_pool2d" in only.message


def test_the_reference_invents_no_value_for_an_empty_window():
    pool = node("MaxPool", "x", "y", kernel_shape=[2], strides=[3], pads=[0, 1], ceil_mode=1)
    (only,) = verify(model_of([pool], (1, 1, 5))).runs
    assert only.verdict == "error"
    assert "a window holds no input" in only.message


def test_the_seed_fixes_the_inputs():
    first, same, other = (verify(pool_model((1, 1, 4, 4)), seed=s).runs[0] for s in (1, 1, 2))
    assert_close(first.inputs["x"], same.inputs["x"])
    assert not np.array_equal(first.inputs["x"], other.inputs["x"])


def test_too_many_sizes_are_refused():
    with pytest.raises(poolproof.Error, match="more than 10000 combinations"):
        verify(pool_model(), sizes={"H": range(2, 2**20)})


def test_the_error_crosses_between_processes():
    error = VerificationError(verify(pool_model(), scaled_by(2)))
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    assert b"_verification" not in pickle.dumps(error)


@pytest.mark.parametrize("seed", range(8))
def test_a_lost_zero_shows_with_any_seed(seed):
    pool = {"kernel_shape": [3, 3], "strides": [2, 2]}
    model = model_of(
        [node("Pad", "x,pads", "t"), node("MaxPool", "t", "y", **pool)],
        constants={"pads": [0, 0, 1, 1] * 2},
    )
    fused = model_of([node("MaxPool", "x", "y", pads=[1] * 4, **pool)])
    assert not verify(model, fused, seed=seed)


def test_small_half_precision_outputs_are_not_lost_in_the_tolerance():
    small, larger = (
        model_of([node("Mul", "x,c", "y")], constants={"c": np.float16(c)}, dtype=10)
        for c in (1e-3, 1.2e-3)
    )
    assert verify(small)
    assert not verify(small, larger)
