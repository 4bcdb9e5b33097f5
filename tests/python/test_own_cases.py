"""The user's own cases, the gates of a run, and the benchmark, from Python and both commands."""

import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import poolproof
import pytest
from model_kit import RUNTIME, normal, parsed, saved
from poolproof import Error, bench, conformance
from poolproof.cli import main

POOL = conformance.case("max_pool2d(2)", (4, 3, 8, 8))


def max_pool(case):
    return poolproof.max_pool2d(case.input, **case.layer.attributes)


def first_image_only(case):
    output = max_pool(case)
    output[1:] = 1e9
    return output


def test_a_case_takes_its_options():
    options = {"claim": "onnx", "dtype": np.float16, "channels_last": True, "weight": (4, 2, 3, 3)}
    case = conformance.case("conv_transpose2d(stride=2)", "1x4x5x5", bias=True, **options)
    assert (case.layer.name, case.dtype, case.bias.shape) == ("ConvTranspose", "float16", (2,))
    assert case.input.transpose(0, 2, 3, 1).flags.c_contiguous
    seeded = [conformance.case("max_pool1d(2)", (1, 1, 9), seed=s).input for s in (1, 1, 2)]
    assert np.array_equal(*seeded[:2])
    assert not np.array_equal(*seeded[1:])


@pytest.mark.parametrize("channels_last", [False, True])
def test_own_tensors_are_graded_within_the_bound(channels_last):
    x, w, b = normal(2, 4, 5, 5), normal(4, 3, 2, 2), normal(3)
    case = conformance.case("conv_transpose2d()", x, weight=w, bias=b, channels_last=channels_last)
    answer = poolproof.conv_transpose2d(x, w, b)
    assert np.array_equal(case.input, x)
    assert conformance.grade(case, answer).outcome == "passed"
    assert conformance.grade(case, answer + np.float32(1e-3)).outcome == "failed"
    assert (
        conformance.grade(case, lambda c: poolproof.conv_transpose2d(x, w)).diagnosis
        == "bias_ignored"
    )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"input": (1, 3, None, 8)}, Error, "fixed sizes"),
        ({"input": (1, 3, 8, 8), "seed": -1}, Error, "seed is -1"),
        ({"input": (1, 3, 8, 8), "indices": np.zeros(3)}, TypeError, "must both be arrays"),
        ({"input": normal(1, 3, 8, 8), "dtype": "float64"}, Error, "must be float64"),
        ({"input": normal(1, 3, 8, 8), "indices": np.zeros((1, 3, 8, 8))}, Error, "has none"),
    ],
)
def test_a_bad_case_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        conformance.case("max_pool2d(2)", **arguments)


def test_a_failure_is_placed_shrunk_and_reproduced():
    (finding,) = conformance.run(first_image_only, [POOL]).findings
    assert finding.where == "only images from the second on"
    (again,) = conformance.parse_layers(finding.shrunk.case.line)
    assert again.input.shape == (2, 1, 1, 1)
    assert conformance.grade(again, first_image_only).message == finding.shrunk.message


def test_known_failures_may_come_from_a_file(tmp_path):
    (tmp_path / "known").write_bytes(f"\ufeff# ours\r\n\r\n{POOL.name}  # images\r\n".encode())
    cases = [POOL, conformance.case("max_pool2d(2)", (1, 3, 8, 8))]
    assert conformance.run(first_image_only, cases, known_failures=tmp_path / "known").ok
    assert conformance.run(max_pool, cases, known_failures=[POOL.name]).now_passing == [POOL.name]


def test_an_isolated_kernel_may_die():
    def kernel(case):
        if case.input.shape[0] > 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return max_pool(case)

    (finding,) = conformance.run(kernel, [POOL], isolate=True).findings
    assert "signal 9" in finding.smallest.message
    assert finding.shrunk.case.input.shape == (3, 1, 1, 1)


def test_the_benchmark_makes_nothing_for_a_call():
    seen = []

    def kernel(case):
        seen.append((case.input, case.layer, case.layer.attributes))
        return max_pool(case)

    report = bench.run(kernel, [POOL], seconds=0, label="<mine>")
    assert report.ok
    assert all(a is b for later in seen for a, b in zip(seen[0], later, strict=True))
    (timing,) = json.loads(report.json())["cases"]
    assert min(timing[key] for key in ("seconds", "poolproof_seconds", "floor_seconds")) > 0
    assert "<mine>" in "".join(ElementTree.fromstring(report.svg()).itertext())


def test_the_benchmark_times_only_right_answers():
    calls = []

    def raises_later(case):
        calls.append(case)
        return max_pool(case) if len(calls) < 3 else 1 / 0

    def spoils_its_input(case):
        output = max_pool(case)
        case.input[...] = 0
        return output

    for kernel in (first_image_only, raises_later, spoils_its_input):
        report = bench.run(kernel, [POOL], seconds=0)
        assert (report.ok, report.timings[0].seconds) == (False, None)
    assert bench.run(conformance.expected, [POOL], seconds=0).ok


def test_ctrl_c_ends_a_benchmark():
    def kernel(case):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bench.run(kernel, [POOL])


MODEL = """(float[N,4,H,12] x, float[4,2,2,2] w, float[2] b) => (float[?,?,?,?] y) {
    p = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)
    q = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(p)
    t = ConvTranspose<strides=[2,2]>(q, w, b)
    s = Constant<value=float{0.1}>() z = Constant<value=uint8{9}>()
    i = QuantizeLinear(t, s, z) r = DequantizeLinear(i, s, z)
    m = AveragePool<kernel_shape=[2,2]>(r) y8 = QuantizeLinear(m, s, z)
    y = DequantizeLinear(y8, s, z) }"""


def test_a_models_layers_go_through_every_command(tmp_path, capsys):
    model, layers = str(saved(parsed(MODEL), tmp_path / "m.onnx")), tmp_path / "layers.jsonl"
    assert main(["layers", model]) == 1
    assert "'p' is left out. Its input has dynamic axes" in capsys.readouterr().err
    assert main(["layers", model, "--input-shape", "x=?x4x10x12"]) == 0
    layers.write_text(capsys.readouterr().out)
    cases = conformance.read_layers(layers)
    assert [(c.layer.name, c.dtype, c.input.shape, c.bias is None) for c in cases] == [
        ("MaxPool", "float32", (1, 4, 10, 12), True),
        ("ConvTranspose", "float32", (1, 4, 10, 12), False),
        ("QDQAveragePool", "uint8", (1, 2, 20, 24), True),
    ]
    assert main(["conform", "--runtime=onnxruntime", f"--layers={layers}", "--min-run=1"]) == 0
    for command in (["conform"], ["bench", "--seconds=0", f"--chart={tmp_path}/chart.svg"]):
        printed = subprocess.check_output(["poolproof", *command, "--layers", layers, "--json"])
        assert [case["outcome"] for case in json.loads(printed)["cases"]] == ["passed"] * 3
    assert "poolproof" in "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())


@pytest.mark.parametrize("cases", [["--suite-version=2"], ["--random=400", "--seed=1"]])
def test_onnx_runtime_passes_real_sizes_as_itself(cases, capsys):
    claim = ["--as", RUNTIME, "--opset=19", "--min-run=1"]
    assert main(["conform", "--runtime=onnxruntime", *claim, *cases]) == 0, capsys.readouterr().out


def test_a_kernel_that_exits_fails_its_case():
    assert conformance.run(lambda case: sys.exit(0), [POOL]).failed == 1


def test_a_16_bit_convolution_must_use_all_its_bits():
    def kernel(case):
        operands = (a if a is None else np.trunc(a) for a in (case.input, case.weight, case.bias))
        return poolproof.conv_transpose2d(*operands, **case.layer.attributes)

    report = conformance.run(kernel, suite_version=2, filter="transpose2d.tails.float16")
    assert report.failed > 0
    assert "error" not in {finding.smallest.diagnosis for finding in report.findings}


@pytest.mark.live
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_pytorch_passes_on_own_tensors(dtype):
    import torch

    x, w = normal(1, 8, 6, 6).astype(dtype), normal(8, 4, 3, 3).astype(dtype)
    answer = torch.nn.functional.conv_transpose2d(torch.from_numpy(x), torch.from_numpy(w))
    grade = conformance.grade(conformance.case("conv_transpose2d()", x, weight=w), answer)
    assert grade.outcome == "passed", grade.message
