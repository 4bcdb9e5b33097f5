"""A file that is not a whole model gets a message that says why, at little cost."""

import json
import os
import random
import subprocess
import sys

import numpy as np
import onnx
import poolproof
import pytest
from model_kit import MODELS, OLD, ceil_pad, contents, model_of, node, saved, value
from onnx import TensorProto, helper
from poolproof.onnx import check, fix, verify

WHOLE = (MODELS / "avg_ceil_after_conv16.onnx").read_bytes()

# Gives each file to each command in one process with 4 GB of address space.
UNDER_A_CAP = """
import contextlib, io, json, resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
import poolproof.onnx, onnxruntime
from poolproof.cli import main

answers = {}
for path in sys.argv[1:]:
    for command, *more in (["check"], ["fix", "-o", path + ".fixed"], ["verify"]):
        start = time.process_time()
        with contextlib.redirect_stderr(io.StringIO()) as error:
            status = main([command, path, *more])
        answers.setdefault(path, []).append([status, error.getvalue(), time.process_time() - start])
print(json.dumps(answers))
"""


def with_weight(**fields):
    model = model_of([node("Conv", "x,w", "y")])
    model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, **fields)
    return model


def with_external(location, dims=(1, 1, 2, 2), **more):
    entries = [{"key": k, "value": str(v)} for k, v in {"location": location, **more}.items()]
    return with_weight(dims=dims, data_location=TensorProto.EXTERNAL, external_data=entries)


def with_functions(bodies):
    """Function `fI` calls each of `bodies[I]` in turn."""
    imports = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    functions = []
    for number, callees in enumerate(bodies):
        nodes = [node(f"f{c}", f"v{i}", f"v{i + 1}", domain="local") for i, c in enumerate(callees)]
        nodes.append(node("Relu", f"v{len(nodes)}", "b"))
        functions.append(helper.make_function("local", f"f{number}", ["v0"], ["b"], nodes, imports))
    return model_of([node("f0", "x", "y", domain="local")], functions=functions, domains=["local"])


def without_opset():
    model = model_of([ceil_pad()])
    del model.opset_import[:]
    return model


BAD = {
    "empty": (b"", "is empty"),
    "text": (b"a model\n" * 99, "is not an ONNX model"),
    "json": (b'{"graph": {}}', "not an ONNX model"),
    "zip": ((MODELS / "resnetd_dyn.npz").read_bytes(), "a zip archive"),
    "pointer": (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    "half": (WHOLE[: len(WHOLE) // 2], "is truncated"),
    "last byte": (WHOLE[:-1], "is truncated"),
    "header only": (WHOLE[:2], "truncated"),
    "claims 2 GB": (b"\x08\x08\x3a\xff\xff\xff\xff\x07", "is truncated"),
    "no opset": (without_opset(), "names no opset"),
    "huge weight": (with_weight(dims=[2**20] * 3, raw_data=b"1234"), "has 4 bytes, but its shape"),
    "negative weight": (with_weight(dims=[-1, 1, 1, 1]), "negative shape"),
    "missing data": (with_external("gone.data"), "external data file 'gone.data' is missing"),
    "short data": (with_external("16.data", (2**18, 2**18, 1, 1)), "'16.data' is truncated"),
    "late data": (with_external("16.data", offset=2**60), "'16.data' is truncated"),
    "odd offset": (with_external("16.data", offset=-1), "'-1' for its external data's offset"),
    "data elsewhere": (with_external("../16.data"), "not a file in the model's folder"),
    "linked data": (with_external("link.data"), "a link out of the model's folder"),
    "cycle": (model_of([node("Relu", "y", "t"), ceil_pad("t")]), "has a cycle"),
    "loose end": (model_of([ceil_pad("nowhere")]), "reads 'nowhere', which nothing produces"),
    "recursion": (with_functions([[1], [0]]), "recursive"),
    "doubling": (with_functions([*([i + 1] * 2 for i in range(25)), []]), "more than 200000 nodes"),
    "deep": (with_functions([*([i + 1] for i in range(2000)), []]), "nested more than 30 deep"),
    "not text": (WHOLE.replace(b"AveragePool", b"Average\xffool"), "is not UTF-8"),
    "large": (None, "not an ONNX model"),
    "absent": (None, "No such file"),
    "folder": (None, "not a regular file"),
    "pipe": (None, "not a regular file"),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    outer = tmp_path_factory.mktemp("bad")
    folder = outer / "models"
    (folder / "folder").mkdir(parents=True)
    for place in (outer, folder):
        (place / "16.data").write_bytes(bytes(16))
    (folder / "link.data").symlink_to(outer / "16.data")
    os.mkfifo(folder / "pipe")
    with (folder / "large").open("wb") as file:
        file.truncate(2**31 - 2)
    for name, (content, _) in BAD.items():
        if content is not None:
            is_bytes = isinstance(content, bytes)
            (folder / name).write_bytes(content if is_bytes else content.SerializeToString())
    before = set(folder.iterdir())
    done = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *BAD], cwd=folder, capture_output=True, timeout=300
    )
    assert done.returncode == 0, done.stderr.decode()
    assert set(folder.iterdir()) == before
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", BAD)
def test_each_command_refuses(name, answers):
    for status, message, cpu_seconds in answers[name]:
        assert status == 2
        assert f"'{name}'" in message
        assert BAD[name][1] in message
        assert message.count("\n") == 1
        assert cpu_seconds < 1


def test_a_file_cut_anywhere_is_refused(tmp_path):
    whole = (MODELS / "resnetd_dyn.onnx").read_bytes()
    for length in range(1, len(whole)):
        (tmp_path / "cut.onnx").write_bytes(whole[:length])
        with pytest.raises(poolproof.Error, match="truncated"):
            check(tmp_path / "cut.onnx")


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.onnx")), ids=lambda path: path.stem)
def test_a_damaged_model_gives_an_answer_or_a_refusal(path, tmp_path):
    """POOLPROOF_DAMAGED_MODELS sets the number of tries."""
    model, rng = onnx.load(path), random.Random(path.stem)
    for each in (*model.graph.node, *model.graph.value_info):
        del each.metadata_props[:]
    whole = model.SerializeToString()
    for _ in range(int(os.environ.get("POOLPROOF_DAMAGED_MODELS", "2500")) * 8 // len(whole) + 1):
        data = bytearray(whole)
        for _ in range(rng.choice((1, 1, 2))):
            data[rng.randrange(len(data))] = rng.choice((0, 1, 2, 7, 127, rng.randrange(256)))
        (tmp_path / "damaged.onnx").write_bytes(data)
        try:
            json.dumps(fix(tmp_path / "damaged.onnx", on=OLD).to_json())
        except poolproof.Error as error:
            assert "damaged.onnx" in str(error)


@pytest.mark.parametrize(
    "attributes",
    [
        {"kernel_shape": [2, 2], "strides": [0, 0]},
        {"kernel_shape": [2, 2], "pads": [2**62] * 4},
        {"kernel_shape": [2] * 1000},
        {"kernel_shape": [2.5, 2.5]},
        {"kernel_shape": [2, 2], "strides": 2},
        {"kernel_shape": [2, 2], "weight": [1]},
        {"kernel_shape": [2, 2], "auto_pad": "'), x=("},
        {},
    ],
)
def test_a_malformed_node_is_a_finding_and_is_never_run(attributes):
    model = model_of([node("MaxPool", "x", "y", **attributes)])
    assert [found.verdict for found in fix(model).report.findings] == ["unknown"]
    assert not verify(model).ok


def test_a_huge_input_needs_no_memory_to_check():
    model = model_of([ceil_pad()], (1, 1, 2**20, 2**20))
    assert check(model, on=OLD).nodes[0].shape == (1, 1, 2**19 + 1, 2**19 + 1)
    assert fix(model, on=OLD).ok
    with pytest.raises(poolproof.Error, match="more than 268435456 elements"):
        verify(model)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "out").mkdir()
    model = with_external("data/16.data")
    model.graph.node.append(ceil_pad("x", "z"))
    model.graph.output.append(value("z"))
    (tmp_path / "in/data").mkdir()
    (tmp_path / "in/data/16.data").write_bytes(np.ones(4, np.float32).tobytes())
    return saved(model, tmp_path / "in/model.onnx")


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("in/model.onnx", "is the input"),
        ("out/../in/model.onnx", "is the input"),
        ("soft.onnx", "is the input"),
        ("hard.onnx", "is the input"),
        ("in/data/16.data", "the model's external data"),
        ("out", "not a regular file"),
        ("nowhere/fixed.onnx", "folder does not exist"),
        ("fixed.onnx", "exists and differs"),
    ],
)
def test_fix_destroys_nothing(source, output, message, tmp_path):
    (tmp_path / "soft.onnx").symlink_to(source)
    (tmp_path / "hard.onnx").hardlink_to(source)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/16.data").write_bytes(b"another model's")
    before = contents(tmp_path)
    with pytest.raises(poolproof.Error, match=message):
        fix(source, tmp_path / output, on=OLD)
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_no_partial_file(source, tmp_path):
    """The limit lets the external data through, and stops the model."""
    (tmp_path / "out/fixed.onnx").write_bytes(b"an earlier result")
    before = contents(tmp_path)
    program = (
        "import resource, sys, poolproof.cli, poolproof.cli.fix;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); sys.exit(poolproof.cli.main())"
    )
    arguments = ["fix", source, "-o", tmp_path / "out/fixed.onnx", "--on", OLD]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"cannot be written: File too large" in done.stderr
    assert contents(tmp_path) == before


def test_a_private_output_stays_private(source, tmp_path):
    (tmp_path / "out/fixed.onnx").touch(0o600)
    assert fix(source, tmp_path / "out/fixed.onnx", on=OLD).changes
    assert (tmp_path / "out/fixed.onnx").stat().st_mode & 0o777 == 0o600
