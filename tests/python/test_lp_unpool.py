"""Lp pooling and unpooling in models, against the installed ONNX Runtime and against PyTorch."""

import itertools
import random

import numpy as np
import onnx
import poolproof
import poolproof.onnx
import pytest
from model_kit import RUNTIME, assert_close, model_of, node, normal, run, value
from poolproof.rewrite import rewrite
from rewrite_runner import loads

POOL = {"kernel_shape": [2, 2], "strides": [2, 2]}
DYNAMIC = (2, 3, "h", "w")


def round_trip(shape, *, ceil_mode=0):
    """Max pooling, and unpooling back to the input's shape."""
    nodes = [
        node("MaxPool", "x", "p,i", "pool", ceil_mode=ceil_mode, **POOL),
        node("Shape", "x", "shape"),
        node("MaxUnpool", "p,i,shape", "y", "unpool", **POOL),
    ]
    return model_of(nodes, shape)


def test_a_plain_lp_pool_is_judged_and_right():
    model = model_of([node("LpPool", "x", "y", "pool", p=3, pads=[1, 0, 0, 1], **POOL)], DYNAMIC)
    (found,) = poolproof.onnx.check(model).nodes
    assert (found.verdict, found.yardstick) == ("rounding", "onnx")
    assert poolproof.onnx.verify(model).ok


@pytest.mark.skipif(not loads(22), reason="this runtime does not load opset 22")
def test_global_lp_pool_is_missing_at_opset_22_and_is_rewritten():
    def model(opset):
        return model_of([node("GlobalLpPool", "x", "y", "pool", p=3)], DYNAMIC, opset=opset)

    x = normal(2, 3, 5, 4)
    with pytest.raises(Exception, match="GlobalLpPool"):
        run(model(22), x)
    assert [n.cause_id for n in poolproof.onnx.check(model(22)).findings] == ["no_operator"]
    fixed = poolproof.onnx.fix(model(22))
    assert fixed.ok
    assert_close(run(fixed.model, x), run(model(21), x))


def test_unpooling_after_ceil_mode_is_refused_and_is_rewritten():
    model, x = round_trip((2, 3, 5, 5), ceil_mode=1), normal(2, 3, 5, 5)
    with pytest.raises(Exception, match="output_shape"):
        run(model, x)
    assert [n.cause_id for n in poolproof.onnx.check(model).findings] == ["output_shape_too_small"]
    fixed = poolproof.onnx.fix(model)
    assert fixed.ok
    assert [change.rewrite for change in fixed.changes] == ["scatter"]
    y, indices = poolproof.max_pool2d(x, 2, ceil_mode=True, return_indices=True)
    expected = poolproof.max_unpool2d(y, indices, 2, output_size=(5, 5))
    np.testing.assert_array_equal(run(fixed.model, x), expected)
    assert poolproof.onnx.verify(model, fixed.model).ok
    assert not poolproof.onnx.verify(model).ok


def test_an_output_shape_that_is_not_known_is_unchecked():
    (found,) = poolproof.onnx.check(round_trip(DYNAMIC)).findings
    assert (found.name, found.cause_id, found.remedy) == ("unpool", "unchecked", "input_shape")
    assert poolproof.onnx.check(round_trip(DYNAMIC), input_shapes={"x": (2, 3, 7, 6)}).ok


def test_a_hint_tells_that_the_indices_are_pytorchs():
    indices = value("i", (2, 3, 2, 2), onnx.TensorProto.INT64)
    model = model_of(
        [node("MaxUnpool", "x,i", "y", "unpool", **POOL)], (2, 3, 2, 2), inputs=[indices]
    )
    model.producer_name = "pytorch"
    assert "indices_may_count_by_plane" in [note.id for note in poolproof.onnx.check(model).notes]
    hints = {"unpool": "MaxUnpool2d(2)"}
    assert [n.verdict for n in poolproof.onnx.check(model, hints=hints).findings] == ["windows"]
    y, i = poolproof.max_pool2d(normal(2, 3, 4, 4), 2, return_indices=True)
    fixed = poolproof.onnx.fix(model, hints=hints)
    assert fixed.ok
    np.testing.assert_array_equal(run(fixed.model, y, i=i), poolproof.max_unpool2d(y, i, 2))
    with pytest.raises(poolproof.Error, match="straight from MaxPool"):
        poolproof.onnx.check(round_trip((2, 3, 4, 4)), hints=hints)


def unpooling(shape, output_shape=None, **attributes):
    """An unpooling node whose indices are an input."""
    inputs = "x,i,shape" if output_shape else "x,i"
    return model_of(
        [node("MaxUnpool", inputs, "y", "unpool", **POOL, **attributes)],
        shape,
        inputs=[value("i", shape, onnx.TensorProto.INT64)],
        constants=output_shape and {"shape": np.array(output_shape)},
    )


def test_an_empty_output_at_the_smallest_size_hides_nothing_from_a_hint():
    model = unpooling(DYNAMIC, pads=[1, 1, 1, 1])
    report = poolproof.onnx.check(model, hints={"unpool": "MaxUnpool2d(2, 2, 1)"})
    assert [n.verdict for n in report.findings] == ["windows"]


def test_a_hint_without_output_size_keeps_the_nodes():
    y, i = poolproof.max_pool2d(normal(1, 2, 5, 5), 2, ceil_mode=True, return_indices=True)
    hints = {"unpool": "MaxUnpool2d(2)"}
    fixed = poolproof.onnx.fix(unpooling(y.shape, [1, 2, 5, 5]), hints=hints)
    expected = poolproof.max_unpool2d(y, i, 2, output_size=(5, 5))
    np.testing.assert_array_equal(run(fixed.model, y, i=i), expected, strict=True)
    assert poolproof.onnx.check(fixed.model, hints=hints).ok


def test_a_fixed_output_shape_on_a_dynamic_batch_is_not_clean():
    (found,) = poolproof.onnx.check(unpooling(("n", 2, 2, 2), [1, 2, 4, 4])).findings
    assert "any other batch" in found.cause


@pytest.mark.parametrize(
    ("shape", "attributes", "ok"),
    [
        ((1, 2, 4, 4), {}, True),
        ((1, 2, 5, 4), {}, False),
        ((1, 2, 5, 6), {"ceil_mode": 1}, False),
        ((1, 2, 4, 6), {"storage_order": 1}, False),
        (DYNAMIC, {}, False),
    ],
)
def test_indices_must_be_read_as_they_were_written(shape, attributes, ok):
    nodes = [
        node("MaxPool", "x", "p,i", "pool", **POOL, **attributes),
        node("Identity", "i", "j"),
        node("MaxUnpool", "p,j", "y", "unpool", **POOL),
    ]
    findings = poolproof.onnx.check(model_of(nodes, shape)).findings
    assert [n.cause_id for n in findings] == ([] if ok else ["unpool_index_source"])


def test_a_hinted_lp_pool_stays_fixed():
    model = model_of([node("LpPool", "x", "y", "pool", **POOL)], (1, 1, 4, 4))
    fixed = poolproof.onnx.fix(model, hints={"pool": "lp_pool2d(2, 1, 2, ceil_mode=True)"})
    assert fixed.ok
    assert poolproof.onnx.fix(fixed.model).changes == ()
    x = normal(1, 1, 4, 4)
    assert_close(run(fixed.model, x), poolproof.lp_pool2d(x, 2, 1, 2, ceil_mode=True))


def test_fix_survives_probing_a_size_that_is_too_small_for_a_rewritten_layer():
    windows = {"kernel_shape": [4], "strides": [3], "dilations": [2], "auto_pad": "VALID"}
    nodes = [
        node("LpPool", "x", "t", "pool", ceil_mode=1, **windows),
        node("Shape", "t", "shape"),
        node("Reshape", "t,shape", "y"),
    ]
    fixed = poolproof.onnx.fix(model_of(nodes, (1, 2, "length"), opset=19))
    assert fixed.ok
    assert run(fixed.model, normal(1, 2, 11)).shape == (1, 2, 2)


def test_a_hinted_layer_is_compared_at_every_size():
    """The two differ only where the height and the width are far apart."""
    pool = node("MaxPool", "x", "y", "pool", kernel_shape=[1, 2], strides=[1, 301])
    hints = {"pool": "max_pool2d((1, 2), (1, 300))"}
    report = poolproof.onnx.check(
        model_of([pool], DYNAMIC), hints=hints, input_shapes={"x": "2x3x1..9x2..302"}
    )
    assert [n.smallest_counterexample for n in report.findings] == [(2, 3, 1, 302)]


def test_a_layer_from_a_mapping_is_the_layer_from_text():
    made = poolproof.Layer.from_attributes(
        "LpPool", {"kernel_shape": np.array([2, 2]), "auto_pad": b"VALID", "p": np.int64(3)}
    )
    assert made == poolproof.Layer("LpPool(kernel_shape=[2, 2], auto_pad='VALID', p=3)")
    assert made.with_attributes({"p": 2}).attributes == {
        "kernel_shape": (2, 2),
        "auto_pad": "VALID",
    }
    with pytest.raises(poolproof.Error, match="did you mean strides"):
        made.with_attributes({"stride": 2})
    with pytest.raises(TypeError, match="pads"):
        made.with_attributes({"pads": [0.5]})
    answers = poolproof.explain(made, "1x1x4x4", [RUNTIME, "onnx-inference"]).targets
    assert [answer.compared for answer in answers] == ["values", "shapes"]


def run_rewrite(found, feeds, dynamic):
    nodes, constants = found.to_onnx()
    inputs = [
        value(
            name,
            [None] * a.ndim if dynamic else a.shape,
            onnx.helper.np_dtype_to_tensor_dtype(a.dtype),
        )
        for name, a in feeds.items()
    ]
    output = value("Y", None, inputs[0].type.tensor_type.elem_type)
    graph = onnx.helper.make_graph(nodes, "rewrite", inputs, [output], constants)
    opsets = [onnx.helper.make_opsetid("", found.opset)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    return run(model, feeds["X"], **{name: a for name, a in feeds.items() if name != "X"})


def draws(count):
    """A rank, an input shape, a kernel, a stride, whether the rewrite is for any size, an opset."""
    rng = random.Random(1)
    for _ in range(count):
        rank = rng.randint(1, 3)
        batch = [] if rng.random() < 0.2 else [rng.randint(1, 2)]
        shape = (*batch, rng.choice([1, 3, 16]), *(rng.randint(4, 8) for _ in range(rank)))
        kernel, stride = rng.randint(1, 4), rng.randint(1, 3)
        yield rng, rank, shape, kernel, stride, rng.random() < 0.4, rng.choice([11, 13, 18, 19, 21])


@pytest.mark.live
def test_lp_functions_and_rewrites_give_pytorchs_values():
    torch = pytest.importorskip("torch")
    norms = itertools.cycle([1, 2, 3, 1.5, 4, np.inf, -np.inf, 2, -2])
    for (rng, rank, shape, kernel, stride, dynamic, opset), p in zip(
        draws(270), norms, strict=False
    ):
        name, arguments = f"lp_pool{rank}d", (p, kernel, stride, rng.random() < 0.6)
        # Mostly positive, so that odd orders give both numbers and NaN.
        x = normal(*shape) + np.float32(1)
        expected = getattr(torch.nn.functional, name)(torch.from_numpy(x), *arguments).numpy()
        sizes = (*shape[:-rank], *[None] * rank) if dynamic else shape
        found = rewrite(f"{name}{arguments}", sizes, RUNTIME, opset=opset)
        for actual in (
            getattr(poolproof, name)(x, *arguments),
            run_rewrite(found, {"X": x}, dynamic),
        ):
            np.testing.assert_allclose(
                actual, expected, rtol=1e-4, atol=1e-5, err_msg=str(found), strict=True
            )


@pytest.mark.live
def test_unpool_functions_and_rewrites_give_pytorchs_bits():
    torch = pytest.importorskip("torch")
    functional, names = torch.nn.functional, set()
    for rng, rank, shape, kernel, stride, dynamic, opset in draws(200):
        window = kernel, stride, rng.randint(0, kernel // 2)
        x = normal(*shape, dtype=rng.choice([np.float32, np.float32, np.float16, np.float64]))
        pool = getattr(functional, f"max_pool{rank}d")
        y, i = pool(torch.from_numpy(x), *window, ceil_mode=rng.random() < 0.5, return_indices=True)
        name, sized = f"max_unpool{rank}d", rng.random() < 0.6
        arguments = (*window, shape[-rank:] if sized else None)
        try:
            expected = getattr(functional, name)(y, i, *arguments).numpy()
        except (RuntimeError, ValueError):
            with pytest.raises(poolproof.Error):
                getattr(poolproof, name)(y, i, *arguments)
            continue
        np.testing.assert_array_equal(
            getattr(poolproof, name)(y, i, *arguments), expected, strict=True
        )
        sizes = [None] * y.ndim if dynamic else y.shape
        found = rewrite(f"{name}{arguments}", sizes, RUNTIME, opset=opset, dtype=x.dtype)
        actual = run_rewrite(found, {"X": y.numpy(), "I": i.numpy()}, dynamic)
        np.testing.assert_array_equal(actual, expected, err_msg=str(found), strict=True)
        names.add(found.name)
    assert names == {"plain", "scatter"}
