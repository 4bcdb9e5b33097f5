"""Each kernel against the function of `torch.nn.functional` with the same name and arguments."""

import random
import tracemalloc

import numpy as np
import poolproof
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.live

POOLS = ("avg_pool", "max_pool", "adaptive_avg_pool", "adaptive_max_pool")
LAYOUTS = {2: torch.channels_last, 3: torch.channels_last_3d}


def draw_arguments(rng, family, rank):
    """All of them by position, in PyTorch's order."""

    def sizes(low, high):
        values = tuple(rng.randint(low, high) for _ in range(rank))
        return values if rng.random() < 0.5 else values[0]

    flag = rng.random() < 0.5
    if family.startswith("adaptive"):
        return [sizes(1, 5), *([flag] if "max" in family else [])]
    window = [sizes(1, 4), sizes(1, 3), sizes(0, 1)]
    if family == "max_pool":
        return [*window, sizes(1, 2), rng.random() < 0.5, flag]
    return [*window, rng.random() < 0.5, flag, *([rng.choice((None, 3))] if rank > 1 else [])]


def draw_input(rng, rank, channels, dtype):
    x = torch.randn(2, channels, *(rng.randint(2, 9) for _ in range(rank))).to(dtype)
    if rank in LAYOUTS and rng.random() < 0.5:
        return x.contiguous(memory_format=LAYOUTS[rank])
    return x[0] if rng.random() < 0.2 else x


def bits(result):
    if isinstance(result, tuple):
        return [bits(part) for part in result]
    if isinstance(result, torch.Tensor):
        name = str(result.dtype).removeprefix("torch.")
        return name, tuple(result.shape), result.flatten().view(torch.uint8).numpy().tobytes()
    return result.dtype.name, result.shape, result.tobytes()


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("family", POOLS)
def test_pooling_has_the_same_bits_and_refusals(family, rank):
    name, compared = f"{family}{rank}d", 0
    rng = random.Random(name)
    torch.manual_seed(rank)
    for _ in range(200):
        dtype = rng.choice((torch.float32, torch.float64, torch.float16, torch.bfloat16))
        x = draw_input(rng, rank, rng.choice((1, 3, 9)), dtype)
        arguments = draw_arguments(rng, family, rank)
        try:
            expected = getattr(torch.nn.functional, name)(x, *arguments)
        except RuntimeError:
            with pytest.raises(poolproof.Error):
                getattr(poolproof, name)(x, *arguments)
            continue
        actual = getattr(poolproof, name)(x, *arguments)
        assert bits(actual) == bits(expected), (x.shape, x.stride(), dtype, arguments)
        compared += 1
    assert compared > 40


@pytest.mark.parametrize("axes", range(1, 8))
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_adaptive_averages_take_the_ranks_that_pytorch_takes(rank, axes):
    name = f"adaptive_avg_pool{rank}d"
    torch.manual_seed(axes)
    x = torch.randn((2, 3, 1, 2, 5, 7, 9)[-axes:])
    for size in (1, 2):
        try:
            expected = getattr(torch.nn.functional, name)(x, size)
        except (RuntimeError, ValueError, IndexError):
            with pytest.raises(poolproof.Error):
                getattr(poolproof, name)(x, size)
        else:
            assert bits(getattr(poolproof, name)(x, size)) == bits(expected)


@pytest.mark.parametrize("dtype", [torch.int16, torch.int32])
@pytest.mark.parametrize("rank", [2, 3])
def test_maxima_of_the_middle_integer_types(rank, dtype):
    name, rng, compared = f"max_pool{rank}d", random.Random(rank), 0
    for _ in range(100):
        x = draw_input(rng, rank, 3, dtype)
        # In a channels-last volume, PyTorch misplaces a maximum that is the lowest value.
        x[x == 0] = torch.iinfo(dtype).min + (rank == 3 and not x.is_contiguous())
        arguments = draw_arguments(rng, "max_pool", rank)
        try:
            expected = getattr(torch.nn.functional, name)(x, *arguments)
        except RuntimeError:
            continue
        assert bits(getattr(poolproof, name)(x, *arguments)) == bits(expected), arguments
        compared += 1
    assert compared > 20
    row = torch.arange(12, dtype=dtype).reshape(2, 6)
    expected = torch.nn.functional.max_pool1d(row, 2, return_indices=True)
    assert bits(poolproof.max_pool1d(row, 2, return_indices=True)) == bits(expected)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("avg_pool2d", {"kernel_size": torch.tensor(2), "stride": ()}),
        ("avg_pool2d", {"kernel_size": [torch.tensor(2), np.int32(3)]}),
        ("avg_pool2d", {"kernel_size": 2, "divisor_override": torch.tensor(3)}),
        ("max_pool2d", {"kernel_size": torch.Size([2, 2]), "return_indices": None}),
        ("max_pool2d", {"kernel_size": 2, "return_indices": 1}),
        ("adaptive_avg_pool2d", {"output_size": torch.tensor([2, 3])}),
        ("lp_pool2d", {"norm_type": torch.tensor(1.0), "kernel_size": 2}),
    ],
)
def test_arguments_in_the_kinds_that_pytorch_takes(name, arguments):
    x = torch.arange(72.0).reshape(1, 2, 6, 6)
    expected = getattr(torch.nn.functional, name)(x, **arguments)
    assert bits(getattr(poolproof, name)(x, **arguments)) == bits(expected)


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "complex64", "complex32", "bool"])
def test_a_tensor_of_another_type_is_an_error_that_names_it(name):
    x = torch.empty(1, 1, 2, 2, dtype=getattr(torch, name))
    for call in (lambda: poolproof.avg_pool2d(x, 2), lambda: poolproof.diff(x, x)):
        with pytest.raises(poolproof.Error, match=name):
            call()


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_conv_transpose_is_equal_up_to_rounding(rank):
    name, rng = f"conv_transpose{rank}d", random.Random(rank)
    for _ in range(30):
        x, stride = draw_input(rng, rank, 4, torch.float32), rng.randint(1, 3)
        groups = rng.choice((1, 2))
        module = getattr(torch.nn, f"ConvTranspose{rank}d")(4, 6, 3, groups=groups)
        arguments = (module.weight, module.bias, stride, 1, stride - 1, groups, rng.randint(1, 2))
        expected = getattr(torch.nn.functional, name)(x, *arguments).detach().numpy()
        actual = getattr(poolproof, name)(x, *arguments)
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_tensor_is_not_copied(dtype, layout):
    x = torch.ones(1, 4, 256, 256, dtype=dtype).contiguous(memory_format=layout)
    poolproof.max_pool2d(x, 64)
    tracemalloc.start()
    poolproof.max_pool2d(x, 64)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes // 4


@pytest.mark.parametrize("sizes", [(77,), (32, 32), (1, 40), (9, 1, 8)])
@pytest.mark.parametrize("channels", [1, 3, 16, 37])
@pytest.mark.parametrize("output_size", [1, 3])
def test_an_image_whose_channels_were_moved_to_the_front(sizes, channels, output_size):
    image = torch.randn(*sizes, channels, generator=torch.Generator().manual_seed(0))
    name = f"adaptive_avg_pool{len(sizes)}d"
    for x in (image.movedim(-1, 0), image.movedim(-1, 0)[None], image[None].movedim(-1, 1)):
        expected = getattr(torch.nn.functional, name)(x, output_size).numpy()
        actual = getattr(poolproof, name)(x, output_size)
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("value", [torch.tensor(0, dtype=torch.uint8), torch.tensor(-np.inf)])
@pytest.mark.parametrize("channels", [1, 3, 40])
def test_where_nothing_wins_in_a_volume_whose_channels_were_moved(value, channels):
    volume = value.expand(4, 2, 4, channels).contiguous().movedim(-1, 0)
    for x in (volume, volume[None], volume[..., ::2]):
        expected = torch.nn.functional.max_pool3d(x, 2, return_indices=True)
        for actual, wanted in zip(
            poolproof.max_pool3d(x, 2, return_indices=True), expected, strict=True
        ):
            np.testing.assert_array_equal(actual, wanted.numpy(), strict=True)


def test_a_tensor_outside_the_cpus_memory_is_refused():
    with pytest.raises(poolproof.Error, match="not a dense tensor in the CPU's memory"):
        poolproof.avg_pool2d(torch.ones(1, 1, 4, 4, device="meta"), 2)


def test_a_pending_negation_is_applied():
    x = torch.complex(torch.zeros(1, 2), torch.tensor([[1.0, 3.0]])).conj().imag
    assert x.is_neg()
    assert poolproof.avg_pool1d(x, 2).item() == -2
