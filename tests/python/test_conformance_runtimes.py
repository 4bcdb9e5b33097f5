"""`poolproof-onnx conform`: live runtimes, runtimes that misbehave, and ONNX's backend tests."""

import json
import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree

import onnx
import onnxruntime
import pytest
from onnx.backend.test import loader, runner
from poolproof._runtimes import ADAPTERS, Adapter
from poolproof.cli import main

INSTALLED = f"onnxruntime@{onnxruntime.__version__}"

# It stands in for a runtime, and runs `MISCHIEF` before it answers.
FAKE = """
import os, signal, time
import numpy as np
import onnx

calls = 0

def version():
    return "0.1"

def run(model, feeds, optimize):
    global calls
    calls += 1
    number = int(onnx.load_from_string(model).graph.name.split(".")[-1])
    MISCHIEF
    x = feeds["x"]
    return [x.max(axis=2, keepdims=True)]
"""


@pytest.fixture
def conform(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        try:
            found = main(["conform", *map(str, arguments)])
        except SystemExit as exit:
            found = exit.code
        printed = capsys.readouterr()
        assert found == status, printed
        return printed

    return call


@pytest.fixture
def fake_runtime(tmp_path, monkeypatch):
    def install(mischief, source=FAKE):
        (tmp_path / "fake_runtime.py").write_text(source.replace("MISCHIEF", mischief))
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setitem(ADAPTERS, "fake", Adapter("fake_runtime", "fake"))
        cases = [f"GlobalMaxPool1d.special.float32.{n}" for n in (1, 2, 3)]
        return ["--runtime", "fake", *(f"--filter={name}" for name in cases)]

    return install


@pytest.mark.parametrize(("opset", "optimize"), [(18, "on"), (22, "off")])
def test_onnx_runtime_passes_as_itself(conform, opset, optimize):
    claim = ["--as", INSTALLED, "--opset", opset, "--optimize", optimize]
    report = json.loads(conform("--runtime", "onnxruntime", *claim, "--json").out)
    assert report["label"] == f"onnxruntime {onnxruntime.__version__}"
    assert report["passed"] == len(report["cases"]) > 1000


def test_a_runtime_is_held_to_another_convention(conform):
    old = ["--as", "onnxruntime@1.23.2", "--promise", "rounding", "--filter", "2d.sweep"]
    printed = conform("--runtime", "onnxruntime", *old, "--junit", "report.xml", status=1)
    assert "FAILED whole_kernel_divisor" in printed.out
    assert printed.err == ""
    assert ElementTree.parse("report.xml").find(".//failure").get("type") == "whole_kernel_divisor"


def test_pytorch_layers_without_a_node_are_unsupported(conform):
    claim = ["--as", "torch", "--promise", "rounding", "--filter", "pool2d.windows"]
    printed = conform("--runtime", "onnxruntime", *claim).out
    assert "no single ONNX node has these windows" in printed


@pytest.mark.parametrize(
    "runtime",
    [
        "reference",
        pytest.param("openvino", marks=pytest.mark.live),
        pytest.param("opencv", marks=pytest.mark.live),
    ],
)
def test_each_adapter_gets_plain_cases_right(conform, runtime):
    """One of each rank, with and without weights, so that no failure is the adapter's."""
    names = [
        f"{op}{rank}d.types.float32.1" for op in ("AveragePool", "ConvTranspose") for rank in "123"
    ]
    printed = conform("--runtime", runtime, "--json", *(f"--filter={name}" for name in names))
    assert {case["outcome"] for case in json.loads(printed.out)["cases"]} == {"passed"}


@pytest.mark.parametrize(
    ("mischief", "outcome", "message"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "failed", "killed by signal 11"),
        ("os._exit(3)", "failed", "exited with status 3"),
        ("time.sleep(600)", "failed", "no answer in 2 s"),
        ("raise RuntimeError('no\\nkernel')", "unsupported", "no kernel"),
    ],
)
def test_a_crash_a_hang_or_an_error_ends_one_case(
    conform, fake_runtime, mischief, outcome, message
):
    arguments = fake_runtime(f"if number == 2: {mischief}")
    timeout = 2 if "sleep" in mischief else 60
    printed = conform(*arguments, "--timeout", timeout, "--json", status=int(outcome == "failed"))
    cases = json.loads(printed.out)["cases"]
    assert [case["outcome"] for case in cases] == ["passed", outcome, "passed"]
    assert message in cases[1]["message"]


def test_a_case_is_not_blamed_for_what_earlier_ones_damaged(conform, fake_runtime):
    assert "3 passed" in conform(*fake_runtime("if calls == 3: os.abort()")).out


def test_a_runtime_that_is_not_installed(conform, fake_runtime):
    printed = conform(*fake_runtime("", "import no_such_runtime"), status=2)
    assert "cannot be loaded: No module named 'no_such_runtime'" in printed.err


def test_a_slow_run_draws_a_progress_bar_on_a_terminal(conform, fake_runtime, monkeypatch):
    arguments = fake_runtime("time.sleep(0.25)")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    printed = conform(*arguments)
    assert "#] 3/3" in printed.err
    assert printed.err.endswith("\r\x1b[K")


class OnnxRuntimeBackend:
    """As much of ONNX's backend interface as its runner calls."""

    def __init__(self, model):
        self.session = onnxruntime.InferenceSession(model.SerializeToString())

    @classmethod
    def prepare(cls, model, device):
        onnx.checker.check_model(model)
        return cls(model)

    @staticmethod
    def supports_device(device):
        return device == "CPU"

    def run(self, inputs):
        names = [value.name for value in self.session.get_inputs()]
        return self.session.run(None, dict(zip(names, inputs, strict=True)))


def test_onnx_own_runner_passes_the_backend_tests_on_onnx_runtime(conform, monkeypatch):
    parts = ["2d.mixed", "2d.groups", "2d.types.float16", "2d.types.int8"]
    printed = conform("--write", "data", "--opset", 22, "--json", *(f"--filter={p}" for p in parts))
    tests = loader.load_model_tests("data", kind="poolproof")
    assert len(tests) == json.loads(printed.out)["written"] > 100
    monkeypatch.setattr(runner, "load_model_tests", lambda kind: tests if kind == "simple" else [])
    result = unittest.TestResult()
    runner.Runner(OnnxRuntimeBackend).include("_cpu$").test_suite.run(result)
    assert result.failures + result.errors == []
    assert result.testsRun - len(result.skipped) == len(tests)


def test_writing_keeps_what_is_there(conform):
    arguments = ["--write", "data", "--filter", "GlobalMaxPool1d.types"]
    conform(*arguments)
    files = sorted(Path("data").rglob("*"))
    assert "exists already" in conform(*arguments, status=2).err
    assert sorted(Path("data").rglob("*")) == files


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--runtime coreml", "invalid choice"),
        ("--runtime reference --opset 999", "opset is 999"),
        ("--runtime reference --shard half", "must look like 2/4"),
        ("--runtime reference --shard 3/2", "shard is 3 of 2"),
        ("--runtime reference --timeout nan", "--timeout is nan"),
        ("--runtime reference --optimize off", "is for onnxruntime"),
        ("--runtime reference --junit missing/report.xml", "not a file in an existing folder"),
        ("--write data --junit report.xml", "grades nothing"),
        ("--write data --as torch", "needs an ONNX target"),
        ("--write data --filter softmax", "leaves no case"),
        ("--write data --filter special", "exactly one right answer"),
        ("--write missing/data --filter 1d.types", "missing"),
    ],
)
def test_bad_input(conform, tmp_path, arguments, message):
    printed = conform(*arguments.split(), status=2)
    assert message in printed.err
    assert (printed.out, list(tmp_path.iterdir())) == ("", [])
