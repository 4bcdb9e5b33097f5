"""The Python samples of the manual run."""

import subprocess
import sys
from pathlib import Path

import pytest
from model_kit import MODELS

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def output_of(name, *arguments):
    return subprocess.check_output([sys.executable, EXAMPLES / name, *arguments], text=True)


def test_the_package():
    assert output_of("python_package.py") == "divisor differs when L mod 4 is not 0\n"


def test_fixing_a_model(tmp_path):
    text = output_of("fix_model.py", MODELS / "divisor_override_dynamo.onnx", tmp_path / "f.onnx")
    assert "no divisor_override" in text
    assert (tmp_path / "f.onnx").exists()


@pytest.mark.live
def test_from_a_module_to_a_gate(tmp_path):
    pytest.importorskip("torch")
    text = output_of("module_to_gate.py", tmp_path)
    assert "dynamo exporter: lost" in text
    words = ["check", "fixed.onnx", "--against", "model.pt2", "--on", "onnxruntime@1.23.2"]
    subprocess.run([sys.executable, "-m", "poolproof.cli", *words], cwd=tmp_path, check=True)
