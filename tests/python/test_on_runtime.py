"""Rewrites, check, fix, verify and conform on one live runtime, against PyTorch.

POOLPROOF_RUNTIME names it, and scripts/test-runtimes sets that for each release that it installs.
POOLPROOF_REWRITE_CASES sets the number of layers in each family.
"""

import collections
import json
import os
import random

import numpy as np
import onnx
import pytest

torch = pytest.importorskip("torch")

import poolproof  # noqa: E402
import rewrite_cases as cases  # noqa: E402
import rewrite_runner as runner  # noqa: E402
from model_kit import model_of, node, normal, recorded  # noqa: E402
from poolproof._error import RunError  # noqa: E402
from poolproof._runtimes.isolated import Crash, IsolatedRuntime  # noqa: E402
from poolproof.cli import main  # noqa: E402
from poolproof.onnx import check, fix, verify  # noqa: E402
from poolproof.rewrite import NoRewriteError, rewrite  # noqa: E402
from test_models import FIXABLE, hints_of, path_of  # noqa: E402
from test_rewrite_sweep import FAMILIES, draw_shapes, expected_outputs  # noqa: E402

NAME = os.environ.get("POOLPROOF_RUNTIME", "")
COUNT = int(os.environ.get("POOLPROOF_REWRITE_CASES", "12"))

# The models that a runtime gets wrong in operators that poolproof does not judge.
OTHER_FAULTS = {
    "pyramid60_dyn": {"opencv@5.0": "Resize of one cell", "tract": "Resize to a dynamic size"},
    "pyramid64_aten": {"opencv@5.0": "Resize of one cell", "tvm": "Resize with empty scales"},
    "vgg_adaptive10_unrolled": {"opencv@4": "constants of type bool", "ncnn": "GatherND"},
}

pytestmark = [
    pytest.mark.runtime,
    pytest.mark.skipif(not NAME, reason="POOLPROOF_RUNTIME is not set"),
    pytest.mark.filterwarnings("ignore:Using padding='same'"),
]


class Live:
    def __init__(self, runtime):
        self.runtime = runtime
        self.target = f"{NAME}@{runtime.version}"

    def fault(self, model, x, expected):
        """What is wrong with its outputs, or nothing. One without values is held to its shapes."""
        try:
            outputs = self.runtime.run(model.SerializeToString(), {model.graph.input[0].name: x})
        except (RunError, Crash) as error:
            return f"it fails: {error}"
        shapes = [y if isinstance(y, tuple) else y.shape for y in outputs]
        if shapes != [y.shape for y in expected]:
            return f"the shapes are {shapes}"
        for y, wanted in zip(outputs, expected, strict=True):
            tolerance = 1e-4 * max(np.abs(wanted[np.isfinite(wanted)]).max(initial=0), 1)
            if not (isinstance(y, tuple) or np.allclose(y, wanted, 0, tolerance, equal_nan=True)):
                return "the values differ"
        return None


@pytest.fixture(scope="module")
def live():
    with IsolatedRuntime(NAME, 300) as runtime:
        yield Live(runtime)


def lp_pool(rng):
    rank = cases.pick_rank(rng)
    arguments = cases.sliding_arguments(rng, rank) | {"norm_type": rng.choice((2, 4))}
    del arguments["padding"]
    sizes = cases.sizes_for(rng, arguments["kernel_size"])
    if rank == 1:
        arguments |= {key: arguments[key][0] for key in ("kernel_size", "stride")}
    return cases.torch_pool(rng, "lp_pool", rank, sizes, **arguments)


def rewrite_faults(live, case, shape, samples, found, seed):
    data = np.random.default_rng(seed)
    shapes = {"W": case.weight, "B": (case.bias,)}
    parameters = {name: data.normal(size=shapes[name]).astype("f") for name in found.inputs[1:]}
    nodes, initializers = found.to_onnx(prefix="inner/")
    initializers += [onnx.numpy_helper.from_array(v, name) for name, v in parameters.items()]
    model = runner.make_model(nodes, initializers, shape, "float32", found.outputs, found.opset)
    model.producer_name = (
        "pytorch" if poolproof.Layer(case.layer, case.weight).framework == "torch" else ""
    )
    for sample in samples[:2]:
        inputs = runner.finite_inputs(data, sample, "float32")[: 1 + bool(case.zero_pad)]
        if found.exactness != "finite_only" and sample == samples[0] and not case.weight:
            inputs += runner.special_inputs(data, sample, "float32")[: found.needed]
        for x in inputs:
            expected = expected_outputs(case, x, parameters.values())
            if expected and (fault := live.fault(model, x, expected)):
                yield f"{fault}, on {'finite' if np.isfinite(x).all() else 'special'} {sample}"


def test_rewrites_give_pytorchs_answers(live):
    tally, faults = collections.Counter(), []
    for family in (*FAMILIES, lp_pool):
        for seed in range(COUNT):
            rng = random.Random(f"{family.__name__} {seed}")
            case = family(rng)
            case.may_be_unbatched = False
            shape, samples = draw_shapes(rng, case)
            opset = rng.choice([o for o in (11, 13, 17, 18, 19, 22) if o >= case.oldest_opset])
            try:
                found = rewrite(
                    poolproof.Layer(case.layer, weight=case.weight),
                    shape,
                    live.target,
                    opset=opset,
                    bias=case.bias > 0,
                    zero_pad=case.zero_pad,
                    expected=case.meaning,
                    finite_inputs=rng.random() < 0.5,
                )
            except NoRewriteError:
                tally["none"] += 1
                continue
            tally[found.name] += 1
            if fault := next(rewrite_faults(live, case, shape, samples, found, seed), None):
                operators = " ".join(dict.fromkeys(n.op_type for n in found.to_onnx()[0]))
                layer = f"{case.layer} {case.zero_pad} {shape} opset {opset}"
                faults.append(f"{found.name} [{operators}]: {fault}; {layer}")
    print(live.target, dict(sorted(tally.items())))
    assert not faults, "\n".join(faults)
    assert tally["none"] < tally.total() * 0.6


@pytest.mark.parametrize("shape", [(1, 1, 3, 4), (2, 3, 3, 4), (1, 2, None, None)])
def test_unpooling_gives_pytorchs_answer_or_has_no_rewrite(live, shape):
    try:
        found = rewrite("max_unpool2d(kernel_size=2)", shape, live.target, opset=17)
    except NoRewriteError as error:
        assert "it would need" in str(error)
        return
    y, indices = torch.nn.functional.max_pool2d(
        torch.randn(*shape[:2], 6, 8), 2, return_indices=True
    )
    nodes, constants = found.to_onnx()
    model = runner.make_model(nodes, constants, shape, "float32", ["Y"], 17)
    model.graph.initializer.append(onnx.numpy_helper.from_array(indices.numpy(), "I"))
    expected = torch.nn.functional.max_unpool2d(y, indices, 2).numpy()
    assert live.fault(model, y.numpy(), [expected]) is None


@pytest.mark.parametrize("name", FIXABLE)
def test_a_fixed_model_gives_pytorchs_answers_or_fix_says_why_not(live, name):
    options = {"on": live.target, "hints": hints_of(name)}
    result = fix(path_of(name), **options)
    if not result.ok:
        reasons = ("There is no rewrite: ", "must be fixed first")
        assert all(any(r in found.advice for r in reasons) for found in result.report.findings)
        print(f"{name}: {result.report.findings[0].advice}")
        return
    assert bool(result.changes) != check(path_of(name), **options).ok
    assert check(result.model, on=live.target).ok
    if reason := next((r for t, r in OTHER_FAULTS.get(name, {}).items() if t in live.target), None):
        pytest.skip(reason)
    for x, y in recorded(name)[:3]:
        assert live.fault(result.model, x, [y]) is None


nn = torch.nn
CHAINS = {
    "volume_up": ([nn.ConvTranspose3d(4, 3, 2, 2), nn.Tanh()], (3, 4, 5)),
    "volume_pool": ([nn.AvgPool3d(2), nn.Tanh()], (4, 4, 6)),
    "volume_global": ([nn.AdaptiveAvgPool3d(1)], (2, 3, 4)),
    "volume_up_norm": (
        [nn.ConvTranspose3d(4, 3, 2, 2, bias=False), nn.BatchNorm3d(3), nn.Conv3d(3, 2, 1)],
        (3, 4, 5),
    ),
    "volume_up_relu": ([nn.ConvTranspose3d(4, 3, 2, 2, bias=False), nn.ReLU()], (3, 4, 5)),
    "flat_up_norm_relu": (
        [nn.ConvTranspose3d(4, 3, (1, 2, 2), (1, 2, 2), bias=False), nn.BatchNorm3d(3), nn.ReLU()],
        (3, 4, 5),
    ),
    "conv1d_clip": ([nn.Conv1d(4, 4, 3, 2), nn.ReLU6()], (15,)),
    "conv1d_global": ([nn.Conv1d(4, 8, 3), nn.AdaptiveAvgPool1d(1)], (9,)),
    "transposed1d": ([nn.ConvTranspose1d(4, 4, 4, 2, 1), nn.ReLU6()], (8,)),
    "grouped_transposed_norm": (
        [nn.ConvTranspose2d(4, 4, 2, 2, groups=2), nn.BatchNorm2d(4)],
        (3, 3),
    ),
    "dilated_depthwise": ([nn.Conv2d(4, 4, 3, padding=1, dilation=2, groups=4)], (16, 16)),
    "last_window_conv": ([nn.MaxPool2d(3, 3, 1, ceil_mode=True), nn.Conv2d(4, 4, 3, 1, 1)], (8, 8)),
    "padded_subsampling": ([nn.ReLU(), nn.Conv2d(4, 4, 1, 2, 1)], (6, 6)),
    "conv3d_relu": ([nn.Conv3d(4, 4, 3, 1, 1), nn.ReLU()], (4, 4, 4)),
    "conv_global": ([nn.Conv2d(4, 4, 3), nn.AdaptiveAvgPool2d(1)], (6, 6)),
}


def assert_right_unless_it_has_a_finding(live, model, x, y):
    """Both as it is, and once it is fixed."""
    if check(model, on=live.target).ok:
        assert live.fault(model, x, [y]) is None
    for targets in ([live.target], [live.target, "mnn"]):
        result = fix(model, on=targets)
        if result.ok and result.changes:
            assert live.fault(result.model, x, [y]) is None, targets


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("dynamic", [(), (0,), (2, 3, 4)], ids=["static", "batch", "sizes"])
@pytest.mark.parametrize("name", CHAINS)
def test_a_layer_among_its_neighbours(live, name, dynamic, tmp_path):
    layers, sizes = CHAINS[name]
    torch.manual_seed(0)
    module, x = nn.Sequential(*layers).eval(), torch.randn(2, 4, *sizes)
    for parameter in module.parameters():
        nn.init.normal_(parameter)
    axes = {"x": {axis: f"axis{axis}" for axis in dynamic if axis < x.ndim}}
    path = tmp_path / "model.onnx"
    torch.onnx.export(
        module, (x,), path, input_names=["x"], dynamic_axes=axes, opset_version=17, dynamo=False
    )
    assert_right_unless_it_has_a_finding(
        live, onnx.load(path), x.numpy(), module(x).detach().numpy()
    )


@pytest.mark.parametrize(("kernel", "stride", "groups"), [(3, 1, 4), (1, 2, 1)])
def test_a_conv_behind_a_pad(live, kernel, stride, groups):
    x, w = normal(1, 4, 6, 6), normal(8, 4 // groups, kernel, kernel)
    nodes = [
        node("Relu", "x", "positive"),
        node("Pad", "positive,pads", "padded", mode="constant"),
        node(
            "Conv", "padded,w", "y", kernel_shape=[kernel] * 2, strides=[stride] * 2, group=groups
        ),
    ]
    model = model_of(nodes, x.shape, constants={"w": w, "pads": np.array([0, 0, 1, 1] * 2)})
    y = nn.functional.conv2d(
        torch.from_numpy(x).relu(), torch.from_numpy(w), None, stride, 1, groups=groups
    )
    assert_right_unless_it_has_a_finding(live, model, x, y.numpy())


def test_the_pyramid_with_aten_nodes_has_a_fix(live):
    """The test above runs it. ncnn has none of the reductions that it takes."""
    assert not check(path_of("pyramid64_aten"), on=live.target).ok
    assert fix(path_of("pyramid64_aten"), on=live.target).ok == (NAME != "ncnn")


def test_verify_finds_what_check_finds(live):
    for name in ("avg_ceil_pad_op18", "max_last_window_dynamo", "divisor_override_dynamo"):
        before = verify(path_of(name), on=NAME)
        after = verify(path_of(name), fix(path_of(name), on=live.target).model, on=live.target)
        assert before.runtime == live.target
        assert not after.failures
        if after.runs[0].verdict == "built":
            assert not after.ok
        else:
            assert after.ok
            assert before.ok == check(path_of(name), on=live.target).ok


def test_verify_refuses_another_release_than_the_installed_one(live):
    major = int(str(live.target).partition("@")[2].split(".")[0])
    with pytest.raises(poolproof.Error, match=f"{live.target} is installed"):
        verify(path_of("resnetd_dyn"), on=f"{NAME}@{major + 1}.2.3")


def test_it_conforms_to_its_own_rules(live, capsys):
    shard = f"--shard=1/{max(240 // COUNT, 1)}"
    status = main(["conform", f"--runtime={NAME}", f"--as={live.target}", shard, "--json"])
    report = json.loads(capsys.readouterr().out)
    assert status == 0, [
        (f["diagnosis"], f["count"], f["smallest"]["name"], f["message"])
        for f in report["findings"]
    ]
    assert not [case for case in report["cases"] if case["outcome"] == "unsupported"]
    assert report["passed"] > 20
