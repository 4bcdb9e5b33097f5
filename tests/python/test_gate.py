"""check as a CI gate: its text, baseline, JSON, JUnit and page."""

import json
import os
import pty
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from model_kit import MODELS, OLD, ceil_pad, contents, model_of, node, recorded, saved
from poolproof.cli import main
from poolproof.onnx import Gate, check

ON = ("--on", OLD)
HOSTILE = '<script>alert(1)</script>&"\x1b[31m]]>\u202e'


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    right = node("MaxPool", "x", "t", "right", kernel_shape=[1, 1])
    saved(model_of([right, ceil_pad("t")]), tmp_path / "wrong.onnx")
    saved(model_of([node("MaxPool", "x", "y", kernel_shape=[2, 2])]), tmp_path / "right.onnx")
    odd = node("OddPool", "x", "y", "odd")
    odd.domain = "other"
    saved(model_of([odd], domains=["other"]), tmp_path / "unchecked.onnx")
    shutil.copy(MODELS / "divisor_override_legacy.onnx", "noted.onnx")


def run(capsys, *words):
    status = main(["check", *words])
    return status, *capsys.readouterr()


def test_findings_come_first_and_right_nodes_are_a_count(capsys):
    status, text, _ = run(capsys, "wrong.onnx", *ON)
    assert status == 1
    assert "identical" not in text
    assert "1 node taken at face value" in text
    text = run(capsys, "wrong.onnx", *ON, "--verbose")[1]
    assert text.index("divisor    pool") < text.index("identical  right")


@pytest.mark.parametrize(
    ("name", "path"), [("/layer1/layer1.0/down/down.1/MaxPool", "layer1.0.down.1"), ("pool", None)]
)
def test_a_node_has_the_module_path_that_the_file_shows(name, path):
    model = model_of([node("MaxPool", "x", "y", name, kernel_shape=[2, 2])])
    assert check(model).nodes[0].module == path
    scopes = "['', 'head', 'head.pool', 'max_pool2d']"
    model.graph.node[0].metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
    assert check(model).nodes[0].module == "head.pool"


def test_several_files_and_a_bad_one_among_them(capsys):
    assert run(capsys, "right.onnx", "noted.onnx")[0] == 0
    assert run(capsys, "right.onnx", "wrong.onnx", *ON)[0] == 1
    status, text, errors = run(capsys, "right.onnx", "absent.onnx", "wrong.onnx", *ON, "--json")
    document = json.loads(text)
    assert (status, document["ok"]) == (2, False)
    assert [(r["model"], r["ok"]) for r in document["reports"]] == [
        ("right.onnx", True),
        ("wrong.onnx", False),
    ]
    assert document["errors"][0]["model"] == "absent.onnx"
    assert "absent.onnx" in errors
    assert json.loads(run(capsys, "right.onnx", "--json")[1])["model"] == "right.onnx"
    assert not Gate([])


def test_whether_unchecked_nodes_and_notes_fail(capsys):
    assert run(capsys, "unchecked.onnx")[0] == 1
    status, text, _ = run(capsys, "unchecked.onnx", "--unchecked", "pass")
    assert (status, "1 unchecked and allowed" in text) == (0, True)
    assert run(capsys, "wrong.onnx", *ON, "--unchecked", "pass")[0] == 1
    assert run(capsys, "noted.onnx", "--notes", "fail")[0] == 1
    assert run(capsys, "noted.onnx", "--notes", "fail", "--write-baseline", "b.json")[0] == 0
    assert run(capsys, "noted.onnx", "--notes", "fail", "--baseline", "b.json")[0] == 0


def test_a_baseline_accepts_only_what_it_lists(capsys, tmp_path, monkeypatch):
    gated = ("--baseline", "b.json")
    assert run(capsys, "wrong.onnx", *ON, "--write-baseline", "b.json")[0] == 0
    status, text, _ = run(capsys, "wrong.onnx", *ON, *gated)
    assert (status, "1 finding (1 accepted)" in text) == (0, True)
    assert run(capsys, "wrong.onnx", *ON, "--on", "openvino", *gated)[0] == 1
    shutil.copy("wrong.onnx", "other.onnx")
    assert run(capsys, "other.onnx", *ON, *gated)[0] == 1
    assert run(capsys, "other.onnx", *ON, "--write-baseline", "b.json")[0] == 0
    assert run(capsys, "wrong.onnx", "other.onnx", *ON, *gated)[0] == 0

    changed = onnx.load("wrong.onnx")
    strides = next(a for a in changed.graph.node[1].attribute if a.name == "strides")
    strides.ints[0] = 1
    onnx.save(changed, "other.onnx")
    assert run(capsys, "other.onnx", *ON, *gated)[0] == 1
    shutil.copy("right.onnx", "other.onnx")
    status, text, _ = run(capsys, "other.onnx", *ON, *gated)
    assert (status, "gone       pool" in text) == (0, True)

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert run(capsys, str(tmp_path / "wrong.onnx"), *ON, "--baseline", "../b.json")[0] == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_as_an_editor_saves_it(encoding, capsys, tmp_path):
    run(capsys, "wrong.onnx", *ON, "--write-baseline", "b.json")
    file = tmp_path / "b.json"
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    assert run(capsys, "wrong.onnx", *ON, "--baseline", "b.json")[0] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "is not JSON"),
        ("[]", "is not a baseline"),
        ('{"format_version": 2, "accepted": []}', "has format_version 2"),
        ('{"format_version": 1, "accepted": [{"model": "m"}]}', "no text for 'name'"),
    ],
)
def test_a_bad_baseline_is_neither_used_nor_overwritten(text, message, capsys, tmp_path):
    (tmp_path / "b.json").write_text(text)
    for option in ("--baseline", "--write-baseline"):
        status, _, errors = run(capsys, "wrong.onnx", option, "b.json")
        assert (status, message in errors) == (2, True)
    assert (tmp_path / "b.json").read_text() == text


@pytest.mark.parametrize("option", ["--junit", "--html", "--write-baseline"])
def test_no_output_replaces_a_model(option, capsys, tmp_path):
    before = contents(tmp_path)
    assert run(capsys, "wrong.onnx", option, "wrong.onnx")[0] == 2
    # The option's value is forgotten, so it takes the next file of a pattern such as *.onnx.
    assert run(capsys, option, "right.onnx", "wrong.onnx")[0] == 2
    assert run(capsys, "wrong.onnx", option, "no/folder")[0] == 2
    assert contents(tmp_path) == before


def test_junit_has_a_case_for_each_node(capsys, tmp_path):
    saved(model_of([ceil_pad(name=HOSTILE)]), tmp_path / "named.onnx")
    files = "wrong.onnx", "named.onnx", "unchecked.onnx", "absent.onnx"
    run(capsys, *files, *ON, "--unchecked", "pass", "--junit", "r.xml")
    root = ElementTree.parse("r.xml").getroot()
    counts = [root.get(key) for key in ("tests", "failures", "errors", "skipped")]
    assert counts == ["5", "2", "1", "1"]
    assert [suite.get("name") for suite in root] == [*files]
    assert root[1][0].get("name").startswith("<script>alert(1)</script>")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_names_stay_text():
    report = check(model_of([ceil_pad(name=HOSTILE)]), on=[OLD, "tract"])
    page = Page(Gate(report, errors={"<b>m</b>": "<i>bad</i>"}).html())
    assert "<script>alert(1)</script>" in page.text
    assert "\x1b" not in page.text
    assert not {"script", "b", "i", "link", "img"} & {tag for tag, _ in page.tags}
    ids = {"#" + attributes["id"] for _, attributes in page.tags if "id" in attributes}
    assert {attributes["href"] for _, attributes in page.tags if "href" in attributes} == ids
    kinds = [attributes.get("class") for tag, attributes in page.tags if tag == "td"]
    assert (kinds.count("wrong"), kinds.count("right"), kinds.count("differs")) == (1, 1, 10)
    assert "The fix: `fix` rewrites it" in page.text


def test_the_cells_are_pytorchs_and_the_runtimes():
    ((_, y),) = recorded("avg_ceil_pad_op18")
    cells = check(MODELS / "avg_ceil_pad_op18.onnx", on=OLD).nodes[0].cells
    np.testing.assert_allclose(np.array(cells.expected, float), y[0, 0], rtol=1e-5)
    assert np.array(cells.differs).sum(axis=0).tolist() == [1, 1, 3]
    lost = check(MODELS / "zeropad_maxpool.onnx", on=OLD).findings[0].cells
    assert (lost.expected[-1][-1], float(lost.actual[-1][-1]) < 0) == ("0", True)


def test_a_long_run_has_a_progress_bar_on_a_terminal_only(tmp_path):
    program = """import sys, time, poolproof.cli, poolproof.cli.check as command
check = command.check
command.check = lambda *a, **k: (time.sleep(0.6), check(*a, **k))[1]
sys.exit(poolproof.cli.main(["check", "right.onnx"]))"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stderr == b""
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", program], stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    assert b"check [####" in os.read(ours, 1000)
    os.close(ours)


def test_the_native_command_hands_over(tmp_path):
    command = shutil.which("poolproof")
    done = subprocess.run([command, "check", "wrong.onnx", *ON, "--json"], capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["model"]) == (1, "wrong.onnx")
    alone = shutil.copy(command, tmp_path)
    done = subprocess.run([alone, "fix"], capture_output=True, env={"PATH": str(tmp_path)})
    assert (done.returncode, b"pip install" in done.stderr) == (2, True)
