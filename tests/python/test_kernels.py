"""The kernels as Python sees them. test_kernels_live.py holds them against a live PyTorch."""

import sys
import threading
import tracemalloc

import ml_dtypes
import numpy as np
import onnx
import poolproof
import pytest
from model_kit import MODELS, assert_close, normal, recorded

CEIL = {"ceil_mode": True}
RECORDED = {
    "adaptive_max_aten_dyn": lambda x: poolproof.adaptive_max_pool2d(x, 3),
    "audio_avg_ceil_dyn": lambda x: poolproof.avg_pool1d(x, 4, **CEIL),
    "avg_ceil_pad_op18": lambda x: poolproof.avg_pool2d(x, 3, 2, 1, **CEIL),
    "divisor_override_legacy": lambda x: poolproof.avg_pool2d(x, 2, divisor_override=1),
    "max_last_window_dynamo": lambda x: poolproof.max_pool2d(x, 2, 2, 1, **CEIL),
    "strip_pool_aten_dyn": lambda x: poolproof.adaptive_avg_pool2d(x, (1, None)),
    "vgg_adaptive14_dyn": lambda x: poolproof.adaptive_avg_pool2d(x, 7),
    "video_avg_ceil_dyn": lambda x: poolproof.avg_pool3d(x, (2, 3, 3), 2, (0, 1, 1), **CEIL),
}


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def channels_last(x):
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(x, 1, -1)), -1, 1)


def read_only(x):
    x.flags.writeable = False
    return x


@pytest.fixture
def one_thread():
    before = poolproof.get_num_threads()
    poolproof.set_num_threads(1)
    yield
    poolproof.set_num_threads(before)


@pytest.mark.parametrize("name", RECORDED)
def test_pooling_has_pytorchs_recorded_bits(name):
    for x, y in recorded(name):
        actual = RECORDED[name](x)
        assert (actual.shape, actual.dtype, actual.tobytes()) == (y.shape, y.dtype, y.tobytes())


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("enet_convtranspose_dyn", {"stride": 2, "padding": 1, "output_padding": 1}),
        ("convtranspose_dilated_outpad", {"padding": 2, "output_padding": 1, "dilation": 2}),
    ],
)
def test_conv_transpose_has_pytorchs_recorded_values(name, arguments):
    weights = map(onnx.numpy_helper.to_array, onnx.load(MODELS / f"{name}.onnx").graph.initializer)
    weight_and_bias = sorted(weights, key=lambda array: -array.ndim)
    for x, y in recorded(name):
        assert_close(poolproof.conv_transpose2d(x, *weight_and_bias, **arguments), y)


@pytest.mark.parametrize(
    ("form", "copies"),
    [
        (np.asarray, False),
        (read_only, False),
        (channels_last, False),
        (OnlyDLPack, False),
        (lambda x: OnlyDLPack(channels_last(x)), False),
        (lambda x: x.astype(ml_dtypes.bfloat16), False),
        (lambda x: x[..., ::-1], True),
    ],
)
def test_a_dense_input_is_not_copied(form, copies):
    x = np.ones((1, 4, 256, 256), np.float32)
    given = form(x)
    poolproof.max_pool2d(given, 64)
    tracemalloc.start()
    y = poolproof.max_pool2d(given, 64)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak > x.nbytes // 4) == copies
    assert type(y) is np.ndarray
    assert (y == 1).all()


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.astype(">f4"),
        lambda x: np.asfortranarray(x),
        lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
        lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape),
        channels_last,
        OnlyDLPack,
    ],
)
def test_any_arrangement_in_memory_gives_the_same_values(form):
    ((x, y),) = recorded("divisor_override_legacy")
    np.testing.assert_array_equal(RECORDED["divisor_override_legacy"](form(x)), y, strict=True)


def test_the_output_has_the_layout_of_the_input():
    values, indices = poolproof.max_pool2d(
        channels_last(normal(2, 3, 6, 6)), 2, return_indices=True
    )
    assert (values.shape, indices.dtype) == ((2, 3, 3, 3), np.int64)
    assert np.moveaxis(values, 1, -1).flags.c_contiguous
    assert np.moveaxis(indices, 1, -1).flags.c_contiguous


def test_the_gil_is_released(one_thread):
    """With no forced switches, the other thread gets to run only if a kernel lets it."""
    x, go, ran = np.ones((1, 8, 256, 256), np.float32), threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        # Nothing else in the call gives up the GIL: the input is dense, and the output is small.
        seen = any(poolproof.avg_pool2d(x, 250, 4).size and ran for _ in range(20_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert seen


def test_the_thread_count_does_not_change_a_bit(one_thread):
    x = normal(4, 16, 96, 96)
    expected = poolproof.avg_pool2d(x, 3, 2, 1, **CEIL)
    poolproof.set_num_threads(3)
    assert poolproof.get_num_threads() == 3
    assert poolproof.avg_pool2d(x, 3, 2, 1, **CEIL).tobytes() == expected.tobytes()


X = np.ones((1, 2, 4, 4), np.float32)
W = np.ones((2, 2, 2, 2), np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: poolproof.avg_pool2d(X, 3, padding=2), "padding"),
        (lambda: poolproof.avg_pool2d(X, 2, stride=0), "stride"),
        (lambda: poolproof.avg_pool2d(X, 2**70), "kernel_size"),
        (lambda: poolproof.avg_pool2d(X, [2] * 20), "kernel_size"),
        (lambda: poolproof.avg_pool2d(X, 2, divisor_override=0), "divisor_override"),
        (lambda: poolproof.avg_pool2d(X[0, 0], 2), "input"),
        (lambda: poolproof.avg_pool2d(np.ones((1,) * 12), 1), "input has 12 axes"),
        (lambda: poolproof.avg_pool2d(X.astype(np.complex64), 2), "element type complex64"),
        (lambda: poolproof.adaptive_avg_pool2d(X, -1), "output_size"),
        (lambda: poolproof.adaptive_avg_pool2d(X, [3]), "output_size has 1 value"),
        (lambda: poolproof.conv_transpose2d(X, W[:1]), "weight|input"),
        (lambda: poolproof.conv_transpose2d(X, W.astype(np.float64)), "weight"),
        (lambda: poolproof.conv_transpose2d(X, W, np.ones(3, np.float32)), "bias"),
        (lambda: poolproof.set_num_threads(0), "from 1 to"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(poolproof.Error, match=message):
        call()


def test_diff():
    expected = np.zeros((1, 1, 3, 3), np.float32)
    actual = expected.copy()
    actual[0, 0, 2, 1:] = 0.5, np.nan
    found = poolproof.diff(expected, actual)
    assert (found.ok, found.differing, found.nan_mismatches) == (False, 2, 1)
    assert (found.max_absolute, found.worst, found.border_only) == (0.5, (0, 0, 2, 1), True)
    assert poolproof.diff(expected, actual, atol=0.5).exceeding == 1
    assert poolproof.diff(actual, actual)
    assert not found
    with pytest.raises(poolproof.Error, match="has shape"):
        poolproof.diff(expected, actual[0])


@pytest.mark.parametrize(
    "options", [{"kernel_size": True}, {"kernel_size": 2, "ceil_mode": "False"}]
)
def test_flags_and_sizes_are_not_mistaken_for_each_other(options):
    with pytest.raises(TypeError):
        poolproof.avg_pool2d(X, **options)


@pytest.mark.parametrize("dtype", [np.int64, np.int8, np.uint8])
def test_the_integers_that_a_maximum_takes(dtype):
    assert poolproof.max_pool2d(np.array([[[1, 3]]], dtype), (1, 2)).tolist() == [[[3]]]
