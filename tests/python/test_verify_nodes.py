"""verify, node by node: what it names, what it excuses, and the sizes that it finds."""

import numpy as np
import onnx
import pytest
from model_kit import MODELS, model_of, node, normal, parsed
from poolproof.cli import main
from poolproof.onnx import check, fix, verify

HINTS = {
    "divisor_override_legacy": {"/AveragePool": "AvgPool2d(2, divisor_override=1)"},
    "vgg_adaptive14_dyn": {"node_avg_pool2d": "AdaptiveAvgPool2d(7)"},
}
# Without the module, these have no expected values.
FROZEN = ("pyramid60_dyn",)


def named(result):
    return {run.first_wrong_node.name for run in result.runs if run.first_wrong_node}


@pytest.mark.parametrize(
    "name", sorted(p.stem for p in MODELS.glob("*.onnx") if p.stem not in FROZEN)
)
def test_it_names_the_node_in_each_wrong_model(name):
    path, hints = MODELS / f"{name}.onnx", HINTS.get(name)
    result, report = verify(path, hints=hints), check(path, hints=hints)
    wrong = {found.name for found in report.nodes if found.is_finding}
    assert named(result) <= wrong
    assert bool(named(result)) == bool(wrong)
    for run in result.failures:
        assert any(f"'{found.name}'" in run.message for found in report.findings), run
    if (fixed := fix(path, hints=hints)).ok:
        after = verify(path, fixed.model, hints=hints)
        assert after.ok
        assert {n.verdict for run in after.runs for n in run.nodes} <= {"identical", "close"}


def summed(*after, hinted="second"):
    """Two pools, of which the hint makes one a sum."""
    nodes = [
        node("AveragePool", "x", "t", "first", kernel_shape=[2, 2]),
        node("AveragePool", "t", "u", "second", kernel_shape=[2, 2]),
        *after,
    ]
    hints = {hinted: "AvgPool2d(2, 1, divisor_override=1)"}
    return model_of(nodes, constants={"tiny": np.float32(1e-9)}), hints


@pytest.mark.parametrize("wrong", ["first", "second"])
def test_a_wrong_node_fails_although_the_outputs_hide_it(wrong):
    model, hints = summed(node("Mul", "u,tiny", "y"), hinted=wrong)
    (run,) = verify(model, hints=hints).runs
    assert all(run.outputs)
    assert run.verdict == "values"
    assert [each.name for each in run.nodes if each.failed] == [wrong]
    assert verify(model, hints=hints, atol=100).ok


def chaotic(factor=1.0, rounds=7):
    """Each sine of a multiple magnifies what a rounding has changed."""
    nodes = [node("AveragePool", "x", "v0", "pool", kernel_shape=[3, 3])]
    for i in range(rounds):
        nodes += [node("Mul", f"v{i},gain", f"m{i}"), node("Sin", f"m{i}", f"v{i + 1}")]
    nodes.append(node("Mul", f"v{rounds},factor", "y"))
    constants = {"gain": np.float32(4), "factor": np.float32(factor)}
    return model_of(nodes, (1, 3, 12, 12), constants=constants)


def test_rounding_that_the_model_magnifies_is_noise_and_nothing_larger_is():
    model = chaotic()
    nudged = chaotic()
    nudged.graph.node[1].input[0] = "nudged"
    nudged.graph.node.insert(1, node("Mul", "v0,almost", "nudged"))
    nudged.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(1 + 2**-23), "almost"))
    (run,) = verify(model, nudged).runs
    assert (run.verdict, run.failed, run.outputs[0].ok) == ("noise", False, False)
    assert not verify(model, nudged, atol=1e-5).ok
    assert [run.verdict for run in verify(model, chaotic(1.1)).runs] == ["values"]


def test_a_wrong_node_is_never_noise():
    hints = {"pool": "AvgPool2d(3, 1, divisor_override=8)"}
    assert named(verify(chaotic(rounds=60), hints=hints)) == {"pool"}


QDQ = """(float[1,4,8,8] x) => (float[1,4,4,4] y) <float s = {0.03}, uint8 z = {128}> {
    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)
    [pool] p = AveragePool<kernel_shape=[2,2], strides=[2,2]>(d)
    r = QuantizeLinear(p, s, z)  y = DequantizeLinear(r, s, z) }"""


def test_a_quantised_node_is_held_to_one_step():
    (run,) = verify(parsed(QDQ)).runs
    assert not run.failed
    hints = {"pool": "AvgPool2d(2, divisor_override=3)"}
    assert "quantisation steps" in verify(parsed(QDQ), hints=hints).runs[0].message


def test_a_node_keeps_the_pad_that_it_fuses_with():
    pool = node("MaxPool", "t", "y", "pool", kernel_shape=[3, 3], strides=[2, 2])
    model = model_of([node("Pad", "x,pads", "t"), pool], constants={"pads": [0, 0, 1, 1] * 2})
    assert named(verify(model)) == ({"pool"} if check(model).findings else set())
    assert verify(model, optimize=False).ok


def test_a_node_in_a_function_or_a_branch_is_named():
    graph = """(float[1,1,4,4] x) => (float[1,1,3,3] y) <bool yes = {1}> {
        [choice] y = If(yes) <then_branch = a () => (float[] p) { [call] p = local.F(x) },
            else_branch = b () => (float[] q) { [other] q = MaxPool<kernel_shape=[2,2]>(x) }> }"""
    function = """<domain: "local", opset_import: ["": 17]>
        F (a) => (b) { [pool] b = AveragePool<kernel_shape=[2,2]>(a) }"""
    hints = {"pool": "AvgPool2d(2, 1, divisor_override=1)"}
    (run,) = verify(parsed(graph, functions=function), hints=hints).runs
    assert {each.name: each.verdict for each in run.nodes} == {
        "choice[then_branch]>call>pool": "values",
        "choice[else_branch]>other": "skipped",
    }


def test_random_nodes_give_their_mean():
    nodes = [
        node("RandomNormalLike", "x", "r", "dice", mean=2.0),
        node("Add", "x,r", "t"),
        node("MaxPool", "t", "y", kernel_shape=[1, 1]),
    ]
    result = verify(model_of(nodes))
    assert (result.ok, result.random_nodes) == (True, ("dice",))
    np.testing.assert_array_equal(result.runs[0].outputs[0].actual, result.runs[0].inputs["x"] + 2)


def feature_pyramid(shape):
    """Like a text detector, it takes only multiples of 32."""
    down = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    nodes = [node("MaxPool", f"d{i}" if i else "x", f"d{i + 1}", **down) for i in range(5)]
    nodes += [node("Resize", "d5,,scales", "up"), node("Concat", "up,x", "y", axis=1)]
    return model_of(nodes, shape, constants={"scales": np.float32([1, 1, 32, 32])})


def test_it_chooses_sizes_that_the_model_takes():
    result = verify(feature_pyramid(("N", 1, "H", "W")))
    assert result.ok
    assert len(result.runs) > 3
    assert all(run.outputs for run in result.runs)
    assert len({tuple(run.sizes.values()) for run in result.runs}) == len(result.runs)


def test_dimensions_go_by_input_and_axis(tmp_path, capsys):
    model = feature_pyramid((1, 1, "s53", "W"))
    onnx.save(model, tmp_path / "model.onnx")
    words = ["verify", str(tmp_path / "model.onnx"), "--no-risky-sizes", "--size", "x:3=32"]
    for name in ("s53", "x:2"):
        assert main([*words, "--size", f"{name}=64"]) == 0
        assert "x:2=64 W=32: identical" in capsys.readouterr().out
    (run,) = verify(model, inputs={"x": normal(1, 1, 32, 32)}, risky_sizes=False).runs
    assert len(run.nodes) == 5
