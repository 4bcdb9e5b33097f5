"""poolproof-onnx check, fix and verify, as a user's script sees them."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from model_kit import MODELS, OLD, RUNTIME, assert_close, ceil_pad, model_of, recorded, run, saved
from poolproof.cli import main
from poolproof.onnx import check

CEIL_PAD = MODELS / "avg_ceil_pad_op18.onnx"
ODD_NAMES = [
    "a b=c,d",
    "池/пул:0",
    '\'; echo "$HOME" `id` #',
    "\x1b[31mred\x07\nline\r‮",
    "<script>{0}%s\\",
    "--json",
    "x" * 5000,
]


@pytest.fixture
def command(capsys):
    def call(*words, status=0):
        assert main([str(word) for word in words]) == status
        out, err = capsys.readouterr()
        assert (out if status == 2 else err) == ""
        return json.loads(out) if "--json" in words else out + err

    return call


def test_check_names_the_target_the_cause_and_the_remedy(command):
    text = " ".join(command("check", CEIL_PAD, "--on", OLD, status=1).split())
    for part in (
        OLD,
        "divisor",
        "divided by 4 in PyTorch",
        "`fix` rewrites it",
        "1 node, 1 finding",
    ):
        assert part in text
    assert f"{RUNTIME} (the installed one)" in command("check", MODELS / "resnetd_dyn.onnx")


def test_json_is_the_report(command):
    answer = command("check", MODELS / "audio_avg_ceil_dyn.onnx", "--on", OLD, "--json", status=1)
    assert [item["standing"] for item in answer.pop("gate")["items"]] == ["failed"]
    assert answer == check(MODELS / "audio_avg_ceil_dyn.onnx", on=OLD).to_json()
    assert (answer["format_version"], answer["ok"], answer["target"]) == (1, False, OLD)
    assert answer["nodes"][0]["shape"] == [1, 2, None]


def test_options_narrow_the_question(command):
    audio = ("check", MODELS / "audio_avg_ceil_dyn.onnx", "--on", OLD, "--input-shape")
    command(*audio, "x=1x2x48")
    command(*audio, "x=(1, 2, 49)", status=1)
    command("check", MODELS / "zeropad_maxpool.onnx", "--on", OLD, status=1)
    command("check", MODELS / "zeropad_maxpool.onnx", "--on", OLD, "--optimize", "off")


def test_fix_then_verify(command, tmp_path):
    model, fixed = MODELS / "divisor_override_dynamo.onnx", tmp_path / "fixed.onnx"
    assert "fixed sizes: values" in command("verify", model, status=1)
    answer = command("fix", model, "-o", fixed, "--exact", "--json")
    assert [change["exactness"] for change in answer["changes"]] == ["bit_identical"]
    answer = command("verify", model, fixed, "--atol", 0, "--rtol", 0, "--json")
    assert [each["verdict"] for each in answer["runs"]] == ["identical"]


def test_fix_asks_for_a_new_export(command, tmp_path):
    model = MODELS / "max_last_window_reshape.onnx"
    assert "Re-export" in command("fix", model, "-o", tmp_path / "fixed.onnx", status=1)


def test_verify_takes_sizes_and_arrays(command, tmp_path):
    model = MODELS / "audio_avg_ceil_dyn.onnx"
    command("fix", model, "-o", tmp_path / "fixed.onnx", "--on", OLD)
    words = ("verify", model, tmp_path / "fixed.onnx", "--json")
    (name,) = command(*words)["runs"][0]["sizes"]
    answer = command(*words, "--size", f"{name}=5,48..50", "--no-risky-sizes")
    assert [each["sizes"][name] for each in answer["runs"]] == [5, 48, 49, 50]
    np.save(tmp_path / "x.npy", np.ones((1, 2, 9), np.float32))
    (only,) = command(*words, "--input", f"x={tmp_path / 'x.npy'}")["runs"]
    assert only["outputs"][0]["actual_shape"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("check", "--hint", "AvgPool2d(2)"), "must be NODE=LAYER"),
        (("check", "--input-shape", "1x1x4x4"), "must be NAME=SHAPE"),
        (("check", "--input-shape", "x=1x1xfour"), "four"),
        (("check", "--on", "onnxruntime@one"), "one"),
        (("verify", "--size", "H=4"), "no dynamic dimension 'H'"),
        (("verify", "--size", "H=big"), "needs sizes such as"),
        (("verify", "--atol", "nan"), "must be finite"),
        (("verify", "--input", f"x={CEIL_PAD}"), "not a .npy file"),
    ],
)
def test_bad_options(command, words, message):
    assert message in command(words[0], CEIL_PAD, *words[1:], status=2)


@pytest.mark.parametrize("name", ODD_NAMES, ids=range(len(ODD_NAMES)))
def test_node_names_stay_plain_text(command, name, tmp_path):
    model, fixed = saved(model_of([ceil_pad(name=name)]), tmp_path / "m.onnx"), tmp_path / "f.onnx"
    assert command("check", model, "--on", OLD, "--json", status=1)["nodes"][0]["name"] == name
    hint = f"--hint={name}=AvgPool2d(3, 2, 1, ceil_mode=True, divisor_override=1)"
    for text in (
        command("check", model, "--on", OLD, status=1),
        command("fix", model, "-o", fixed, hint),
    ):
        assert all(line.isprintable() for line in text.split("\n"))
        assert name in text or "\\x1b[31mred\\x07\\nline\\r\\u202e" in text
    assert run(fixed, np.ones((1, 1, 4, 4), np.float32))[0, 0, 1, 1] == 9


@pytest.mark.parametrize("name", ["-m 'ö' 池.onnx", "m.json", os.fsdecode(b"\xff.onnx")], ids=ascii)
def test_odd_paths_in_an_ascii_locale(name, tmp_path):
    def call(*words):
        done = subprocess.run(
            [sys.executable, "-m", "poolproof.cli", *words],
            cwd=tmp_path,
            capture_output=True,
            env={**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        )
        assert (done.returncode, done.stderr) == (0, b""), done.stdout

    saved(model_of([ceil_pad(name="池")]), tmp_path / name)
    call("fix", "--on", OLD, "-o", f"fixed {name}", "--", name)
    call("verify", "--", name, f"fixed {name}")
    ((x, y),) = recorded("avg_ceil_pad_op18")
    assert_close(run((tmp_path / f"fixed {name}").rename(tmp_path / "plain.onnx"), x), y)


@pytest.mark.parametrize("name", ["check", "fix", "verify"])
def test_help_has_an_example(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert f"example:\n  poolproof-onnx {name} " in capsys.readouterr().out


def test_without_onnx_runtime(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "none is installed" in command("check", MODELS / "resnetd_dyn.onnx")
    assert "pip install onnxruntime" in command("verify", CEIL_PAD, status=2)


def test_every_target_that_is_given_counts(command):
    command("check", CEIL_PAD, "--on", "onnxruntime@1.32.0", "--portable", status=1)
    for targets in (["--on", OLD, "--on", "onnxruntime"], ["--on", "onnxruntime", "--on", OLD]):
        assert f"On {OLD}." in command("check", CEIL_PAD, *targets, status=1)
    assert "one runtime at a time" in command("verify", CEIL_PAD, *targets, status=2)
