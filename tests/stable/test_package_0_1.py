"""Programs written against the Python package and poolproof-onnx of release 0.1."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import poolproof
import pytest
from poolproof import conformance
from poolproof.onnx import VerificationError, check, fix, verify
from poolproof.rewrite import NoRewriteError, pad_fusion, rewrite

STORED = Path(__file__).parent / "stored_0_1"
MODEL = STORED / "pool.onnx"  # AvgPool1d(4, ceil_mode=True) on 1x2xL, in a node named "pool".
RUNTIME = "onnxruntime@1.23.2"


def holds(answer, keys="", **values):
    fields = answer if isinstance(answer, dict) else None
    for key in [*keys.split(), *values]:
        value = fields[key] if fields else getattr(answer, key)
        assert key not in values or value == values[key], key
    return True


def ask(command, *arguments, status=0):
    done = subprocess.run(
        ["poolproof-onnx", *command.split(), *map(str, arguments), "--json"], capture_output=True
    )
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_kernels(rank):
    def call(name, *arguments, **keywords):
        return getattr(poolproof, f"{name}{rank}d")(*arguments, **keywords)

    x = np.arange(2**rank, dtype=np.float32).reshape(1, 1, *[2] * rank)
    window = {"kernel_size": 2, "stride": None, "padding": 0, "ceil_mode": False}
    assert call("avg_pool", input=x, **window, count_include_pad=True).item() == x.mean()
    assert call("adaptive_avg_pool", x, output_size=1).item() == x.mean()
    values, indices = call("max_pool", x, **window, dilation=1, return_indices=True)
    assert values.item() == indices.item() == x.max()
    assert call("adaptive_max_pool", x, output_size=1, return_indices=False).item() == x.max()
    weight, bias = np.full((1, 1, *[1] * rank), 2, np.float32), np.ones(1, np.float32)
    options = {"stride": 1, "padding": 0, "output_padding": 0, "groups": 1, "dilation": 1}
    assert (call("conv_transpose", x, weight=weight, bias=bias, **options) == 2 * x + 1).all()


def test_threads_errors_and_diff():
    before = poolproof.get_num_threads()
    poolproof.set_num_threads(before)
    x = np.ones((1, 2, 2), np.float32)
    with pytest.raises(ValueError) as raised:
        poolproof.avg_pool2d(x, 2, stride=0, divisor_override=1)
    assert isinstance(raised.value, poolproof.Error)
    assert holds(raised.value, kind="invalid", attribute="stride")
    found = poolproof.diff(x, x + 1, atol=0.5, rtol=0, ulp=0)
    assert isinstance(found, poolproof.Diff)
    assert holds(found, ok=False, differing=4)
    assert poolproof.__version__


def test_explain():
    layer = poolproof.Layer("nn.AvgPool1d(4, ceil_mode=True)")
    assert holds(layer, "attributes", name="avg_pool1d", framework="torch", spatial_rank=1)
    assert holds(layer, operation="average_pool", weight_shape=(), has_indices=False)
    assert layer.to_onnx((1, 2, 8)).to_torch((1, 2, 8)) == layer
    target = poolproof.Target(RUNTIME, opset=19, optimize=False).with_opset(18).with_optimize(True)
    assert holds(target, framework="onnxruntime", opset=18, optimize=True)
    assert target in poolproof.known_targets()

    answer = poolproof.explain(layer, (1, 2, (4, 64)), on=[target, "torch"], dtype="float32")
    assert holds(answer, "targets", layer=layer, shape=(1, 2, None))
    (finding,) = answer.findings
    assert holds(finding, "cause condition witness shape", target=target, verdict="divisor")
    assert holds(finding, cause_id="whole_kernel_divisor", evidence="measured", is_finding=True)
    assert finding.smallest_counterexample == (1, 2, 5)
    answer = poolproof.explain("Conv()", "1x1x8", "onnx", weight=(1, 1, 3), opset=13, optimize=True)
    assert answer.shape == (1, 1, 6)


def test_rewrites():
    options = {"exact": False, "dtype": "float32", "bias": False, "zero_pad": ()}
    options |= {"finite_inputs": False, "portable": False, "expected": None}
    found = rewrite("adaptive_avg_pool1d(6)", "1x1x?", on=RUNTIME, opset=13, **options)
    assert holds(found, "name description exactness label cost", needed=True, opset=13)
    assert holds(found, inputs=("X",), outputs=("Y",))
    nodes, initializers = found.to_onnx(inputs=["a"], outputs=["b"], prefix="p/")
    assert "b" in nodes[-1].output
    assert all(tensor.name.startswith("p/") for tensor in initializers)
    assert isinstance(found.to_function(domain="mine", name="pool"), onnx.FunctionProto)
    with pytest.raises(NoRewriteError):
        rewrite("ConvTranspose1d(1, 1, 3)", "1x1x4", exact=True)
    assert holds(pad_fusion("max_pool1d(3)", "1x1x8", (1, 1), RUNTIME), "verdict", fused=True)


def test_conformance():
    selection = {"filter": "max_pool1d", "exclude": ["special"], "shard": 1, "shards": 2}
    cases = conformance.cases("torch", **selection, suite_version=1)
    assert holds(cases[0], "name layer input", weight=None, bias=None, needs_values=True)
    report = conformance.run(conformance.expected, "torch", **selection, label="mine")
    assert holds(report, ok=True)
    report = conformance.run(
        lambda case: case.input, promise="rounding", **selection, progress=lambda done, total: None
    )
    assert len(report.grades) == len(cases)
    assert holds(report.findings[0], "count summary smallest")
    assert json.loads(report.json())["ok"] is False
    assert "<testcase" in report.junit()


def test_check_fix_and_verify(tmp_path):
    (finding,) = check(MODEL, on=RUNTIME, optimize=True, input_shapes={"x": "1x2x4..64"}).findings
    assert holds(finding, "cause advice condition failing_sizes", name="pool", verdict="divisor")
    assert holds(finding, remedy="fix", smallest_counterexample=(1, 2, 5))

    result = fix(MODEL, tmp_path / "fixed.onnx", on=RUNTIME, exact=False, finite_inputs=False)
    assert holds(result, "model", ok=True)
    assert holds(result.changes[0], "description rewrite exactness", kind="rewrite", name="pool")
    assert holds(result.report, "nodes notes", contradictions=(), target=RUNTIME, opset=17)

    options = {
        "sizes": {"L": range(5, 7)},
        "risky_sizes": False,
        "seed": 1,
        "raise_on_failure": True,
    }
    outcome = verify(MODEL, result.model, atol=1e-5, rtol=1e-4, **options)
    assert holds(outcome, "runtime optimize", ok=True, failures=(), against="reference")
    assert holds(outcome.runs[0], "verdict message inputs", sizes={"L": 5}, failed=False)
    assert holds(outcome.runs[0].outputs[0], "expected actual diff", name="y", ok=True)
    with pytest.raises(VerificationError) as raised:
        verify(MODEL, hints={"pool": "AdaptiveAvgPool1d(5)"}, **options)
    assert raised.value.result.runs[0].verdict == "shape"


def test_a_stored_fixed_model_is_still_right():
    result = fix(STORED / "pool_fixed.onnx", on=RUNTIME)
    assert holds(result, ok=True, changes=())
    assert verify(MODEL, STORED / "pool_fixed.onnx", sizes={"L": 5}).ok


def test_the_model_commands(tmp_path):
    report = ask(f"check --on {RUNTIME} --optimize off --input-shape x=1x2x5", MODEL, status=1)
    assert holds(report, "notes", format_version=1, ok=False, target=RUNTIME, contradictions=[])
    assert holds(report, target_source="given", opset=17, optimize=False)
    (node,) = report["nodes"]
    assert holds(node, "layer cause evidence condition failing_sizes advice", name="pool")
    assert holds(node, op_type="AveragePool", source="node", yardstick="torch", shape=[1, 2, 2])
    assert holds(node, input_shape=[1, 2, 5], verdict="divisor", cause_id="whole_kernel_divisor")

    fixed, hint = tmp_path / "fixed.onnx", "--hint pool=AdaptiveAvgPool1d(5)"
    result = ask(f"fix --on {RUNTIME} --exact --finite-inputs {hint}", MODEL, "-o", fixed)
    assert holds(result, "report", format_version=1, ok=True)
    assert holds(result["changes"][0], "kind name description rewrite exactness")

    options = "--size L=5,7..8 --no-risky-sizes --atol 1e-5 --rtol 0 --seed 1"
    outcome = ask(f"verify {hint} {options}", MODEL, fixed)
    assert holds(outcome, "runtime optimize against", ok=True, atol=1e-5, rtol=0)
    assert [run["sizes"]["L"] for run in outcome["runs"]] == [5, 7, 8]
    assert holds(outcome["runs"][0], "verdict message")
    assert holds(outcome["runs"][0]["outputs"][0], "name ok diff actual_shape expected_shape")


def test_the_conform_command(tmp_path):
    selection = "--opset 22 --filter AveragePool1d.types.float32"
    report = ask(f"conform --runtime onnxruntime --as onnx --timeout 60 {selection}")
    assert holds(report, "cases findings", format_version=1, target="onnx", opset=22, ok=True)
    ask(f"conform {selection} --write", tmp_path / "data")
    assert list(tmp_path.glob("data/poolproof/test_*/test_data_set_0/output_0.pb"))


@pytest.mark.live
def test_export():
    import torch
    from poolproof.export import Replacement, translation_table

    assert translation_table(on=RUNTIME, exact=False, finite_inputs=False)
    pool = Replacement("nn.AdaptiveAvgPool2d(6)", "1x3x?x?", on="onnxruntime", opset=20)
    assert holds(pool, "name rewrite function_proto plug", n_inputs=1, n_outputs=1)
    x = torch.randn(1, 3, 13, 14)
    assert pool.shape_fn(x).shape == pool.eager_fn(x).shape
    result = pool.verify(x, atol=1e-5, rtol=1e-5)
    assert holds(result, "problems max_abs_diff eager_outputs onnx_outputs", ok=True)
