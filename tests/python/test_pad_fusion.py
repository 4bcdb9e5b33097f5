"""A zero Pad that reaches a MaxPool only after the optimiser's other passes."""

import numpy as np
import onnx
import pytest
from model_kit import OLD, normal, run
from poolproof.onnx import check, fix

X = normal(1, 2, 8, 8) - 4
PAD = "p = Constant<value=int64[8]{0,0,1,1,0,0,1,1}>() a = Pad(x, p) "
ONE = "one = Constant<value=float{1}>() "


def pool(input, output="y"):
    return f"{output} = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[0,0,0,0]>({input}) "


def parsed(body):
    header = '<domain: "local", opset_import: ["": 17]>'
    return onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 17, "local": 1]>'
        f"g (float[1,2,8,8] x) => (float[?,?,?,?] y) {{ {body} }}"
        f"{header} Pads (x) => (a) {{ {PAD} }} {header} Pools (x) => (y) {{ {pool('x')} }}"
    )


def with_pads(nodes):
    return nodes + " a = Pad(x, p) " + pool("a")


HALVES = "h = Constant<value=float[8]{0,0,0.5,0.5,0,0,0.5,0.5}>() "
FUSED = {
    "pad in a function": "a = local.Pads(x) " + pool("a"),
    "pool in a function": PAD + "y = local.Pools(a)",
    "both in functions": "a = local.Pads(x) y = local.Pools(a)",
    "read by Shape": PAD + pool("a", "b") + "s = Shape(a) t = Cast<to=1>(s) y = Add(b, t)",
    "twins": PAD + pool("a", "b") + pool("a", "c") + "y = Add(b, c)",
    "times one": PAD + ONE + "b = Mul(a, one) " + pool("b"),
    "two casts": PAD + "b = Cast<to=1>(a) c = Cast<to=1>(b) " + pool("c"),
    "expanded": PAD + "n = Constant<value=int64[1]{1}>() b = Expand(a, n) " + pool("b"),
    "channels last": "t = Transpose<perm=[0,2,3,1]>(x) a = Pad(t, p) "
    "p = Constant<value=int64[8]{0,1,1,0,0,1,1,0}>() b = Transpose<perm=[0,3,1,2]>(a) " + pool("b"),
    "constant branch": PAD + "c = Constant<value=bool{1}>() y = If(c) <"
    f"then_branch = t () => (float[?,?,?,?] u) {{ {pool('a', 'u')} }},"
    "else_branch = e () => (float[?,?,?,?] v) { v = Identity(x) }>",
    "out of a constant branch": "c = Constant<value=bool{1}>() b = If(c) <"
    f"then_branch = t () => (float[?,?,?,?] a) {{ {PAD} }},"
    "else_branch = e () => (float[?,?,?,?] v) { v = Identity(x) }>" + pool("b"),
    "out of a function in a branch": "m = ReduceMax<keepdims=0>(x) c = Equal(m, m) y = If(c) <"
    f"then_branch = t () => (float[?,?,?,?] u) {{ a = local.Pads(x) {pool('a', 'u')} }},"
    "else_branch = e () => (float[?,?,?,?] v) { v = Identity(x) }>",
    "amounts that we fold": with_pads(
        HALVES + "c = Ceil(h) r = Relu(c) k = Clip(r, , one) p = Cast<to=7>(k)" + " " + ONE
    ),
    "amounts that we do not": with_pads(HALVES + "c = Sign(h) p = Cast<to=7>(c)"),
    "behind a pad of nothing": PAD
    + "z = Constant<value=int64[8]{0,0,0,0,0,0,0,0}>() b = Pad(a, z)"
    + pool("b"),
    "two pads that reach the kernel": "r = Relu(x) "
    + PAD.replace("(x,", "(r,")
    + "b = Pad(a, p) y = MaxPool<kernel_shape=[2,2], pads=[0,0,0,0]>(b)",
    "two pads": PAD + "b = Pad(a, p) y = MaxPool<kernel_shape=[5,5], pads=[0,0,0,0]>(b)",
}


@pytest.mark.parametrize("name", FUSED)
def test_a_fusion_is_never_silent(name):
    model = parsed(FUSED[name])
    expected = run(model, X, optimize=False)
    assert check(model, on=OLD, optimize=False).ok
    assert ["pad_fusion" in found.cause_id for found in check(model, on=OLD).findings][:1] == [True]
    assert not check(model).ok or np.array_equal(run(model, X), expected)
    for options in ({"on": OLD}, {"portable": True}):
        result = fix(model, **options)
        assert result.ok
        np.testing.assert_array_equal(run(result.model, X), expected)
        assert fix(result.model, **options).changes == ()


@pytest.mark.parametrize(
    "body",
    [
        PAD + "b = Relu(a) " + pool("b"),
        PAD + "two = Constant<value=float{2}>() b = Mul(a, two) " + pool("b"),
        with_pads(
            "m = ReduceMin<keepdims=0>(x) s = Sign(m) n = Abs(s) "
            + HALVES
            + "f = Mul(h, n) c = Ceil(f) p = Cast<to=7>(c)"
        ),
    ],
)
def test_what_the_optimiser_cannot_join_is_no_finding(body):
    model = parsed(body)
    assert check(model, on=OLD).ok
    np.testing.assert_array_equal(run(model, X), run(model, X, optimize=False))


@pytest.mark.parametrize(
    ("before", "after", "matters"),
    [
        ("Relu(x)", "Identity", False),
        ("Sigmoid(x)", "Identity", False),
        ("Clip(x, zero, one)", "Identity", False),
        ("Identity(x)", "Relu", False),
        ("Clip(x, , one)", "Identity", True),
        ("Clip(x, zero, less)", "Identity", True),
        ("LeakyRelu(x)", "Identity", True),
    ],
)
def test_the_zeros_matter_only_beside_negative_numbers(before, after, matters):
    numbers = ONE + "zero = Constant<value=float{0}>() less = Constant<value=float{-1}>() "
    padded = PAD.replace("(x,", "(r,") + pool("a", "b")
    model = parsed(f"{numbers} r = {before} {padded} y = {after}(b)")
    assert check(model, on=OLD).ok != matters
    assert np.array_equal(run(model, X), run(model, X, optimize=False)) == check(model).ok


def test_a_pad_that_adds_nothing_still_changes_the_divisor():
    model = parsed(
        "p = Constant<value=int64[8]{0,0,0,0,0,0,0,0}>() a = Pad(x, p) "
        "y = AveragePool<kernel_shape=[3,3], strides=[3,3], ceil_mode=1>(a)"
    )
    expected = run(model, X, optimize=False)
    assert not check(model, on=OLD).ok
    assert check(model).ok == np.allclose(run(model, X), expected)
    np.testing.assert_allclose(run(fix(model, on=OLD).model, X), expected, rtol=1e-6)


@pytest.mark.live
@pytest.mark.parametrize("name", ["times one", "constant branch", "two pads"])
def test_a_fix_survives_a_simplifier(name):
    from graph_tools import simplified

    model = parsed(FUSED[name])
    fixed = simplified(fix(model, on=OLD).model)
    np.testing.assert_array_equal(run(fixed, X), run(model, X, optimize=False))


@pytest.mark.parametrize(("zero_point", "is_lost"), [(-128, False), (0, True)])
def test_quantising_can_put_the_zero_back(zero_point, is_lost):
    model = parsed(
        f"""{PAD} {pool("a", "m")} s = Constant<value=float{{0.1}}>()
        z = Constant<value=int8{{{zero_point}}}>() q = QuantizeLinear(m, s, z)
        y = DequantizeLinear(q, s, z)"""
    )
    assert check(model, on=OLD).ok != is_lost
    assert np.array_equal(run(model, X), run(model, X, optimize=False)) or not check(model).ok


@pytest.mark.parametrize("layer", [pool("c"), "y = Conv(c, x)"])
def test_a_pad_without_a_rank_crashes_the_fusion_through_a_cast(layer):
    loop = """n = Constant<value=int64{1}>() t = Constant<value=bool{1}>()
        state = Loop(n, t, x) <body = b (int64 i, bool go, float[] s) => (bool on, float[] r) {
        on = Identity(go) r = Relu(s) }>"""
    rest = f"c = Cast<to=1>(a) {layer}"
    model = parsed(loop + PAD.replace("Pad(x", "Pad(state") + rest)
    assert [f.cause_id for f in check(model, on=OLD).findings] == ["possible_pad_fusion"]
    assert check(model, on="onnxruntime@1.32.0").ok
    assert check(model, on=OLD, optimize=False).ok
    assert check(parsed("r = Relu(x) " + PAD.replace("Pad(x", "Pad(r") + rest), on=OLD).ok
    expected = run(model, -X, optimize=False)
    np.testing.assert_allclose(run(fix(model, on=OLD).model, -X), expected, rtol=1e-5)
