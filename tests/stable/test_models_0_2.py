"""Programs written against the audit, `against`, verify by node and the gate of release 0.2."""

import json
import subprocess
from pathlib import Path

import poolproof.onnx
import pytest

STORED = Path(__file__).parent / "stored_0_2"
POOL = Path(__file__).parent / "stored_0_1" / "pool.onnx"
ON = "onnxruntime@1.19.2"


def test_a_stored_baseline_opens():
    report = poolproof.onnx.check(POOL, on=ON, progress=lambda done, total: None)
    assert not poolproof.onnx.Gate([report], fail_unchecked=False, fail_notes=False)
    gate = poolproof.onnx.Gate(report, baseline=STORED / "baseline.json")
    (decision,) = gate.decisions
    assert (gate.ok, gate.errors, decision.ok, decision.gone) == (True, {}, True, ())
    assert decision.items[0] == (decision.report.findings[0], "accepted")
    assert json.loads(gate.baseline_text(STORED / "baseline.json"))["accepted"]
    assert "<testsuite" in gate.junit()
    assert "<html" in gate.html()
    node = report.findings[0]
    assert (report.model, report.dimensions, node.module or "") == (str(POOL), {}, "")
    assert len(node.cells.expected) == len(node.cells.actual) == len(node.cells.rows)


def test_the_gate_as_a_command(tmp_path):
    words = ["poolproof", "check", POOL, POOL, "--on", ON, "--json", "--verbose"]
    words += ["--unchecked", "pass", "--notes", "pass", "--baseline", STORED / "baseline.json"]
    words += ["--junit", tmp_path / "r.xml", "--html", tmp_path / "r.html"]
    words += ["--write-baseline", tmp_path / "b.json"]
    document = json.loads(subprocess.check_output(words))
    assert (document["ok"], document["errors"], len(document["reports"])) == (True, [], 2)
    report = document["reports"][0]
    assert (report["model"], report["gate"]["gone"]) == (str(POOL), [])
    assert report["gate"]["items"][0]["standing"] == "accepted"


def test_verify_by_node():
    result = poolproof.onnx.verify(POOL, progress=lambda done, total: None)
    assert (result.model, result.random_nodes) == (str(POOL), ())
    run = result.runs[0]
    (node,) = run.nodes
    assert run.axes == run.sizes
    assert node.failed == (run.first_wrong_node is node) == run.failed
    assert {"name", "op_type", "module", "verdict", "message"} <= set(
        result.to_json()["runs"][0]["nodes"][0]
    )


@pytest.mark.live
@pytest.mark.filterwarnings("ignore")
def test_the_module_path(tmp_path):
    torch = pytest.importorskip("torch")
    from poolproof import export

    pool = torch.nn.AvgPool2d(2, divisor_override=1)
    module, args = torch.nn.Sequential(pool), (torch.zeros(1, 1, 4, 4),)
    assert poolproof.explain(pool, "1x1x4x4", ON).findings
    audit = export.check(module, args, None, on=ON, opset=18, kwargs={}, exporters="legacy")
    (layer,) = audit.findings
    assert (audit.ok, audit.target, audit.opset, audit.layers) == (False, ON, 18, (layer,))
    assert (layer.module, layer.function, layer.input) == ("0", "avg_pool2d", (1, 1, 4, 4))
    assert [(each.exporter, each.outcome) for each in layer.exports] == [("legacy", "lost")]
    assert layer.verdicts[0].cause_id == "divisor_override_dropped"
    assert audit.to_json()["layers"][0]["layer"] == layer.layer
    path = tmp_path / "model.onnx"
    torch.onnx.export(module, args, path, dynamo=False)
    assert poolproof.onnx.check(path, against=module).findings[0].source == "module"
    assert poolproof.onnx.fix(path, tmp_path / "fixed.onnx", against=module).ok
