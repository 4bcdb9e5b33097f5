"""The names and flags of release 0.2 that its other Python programs do not use."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import poolproof
import pytest
from poolproof import bench, conformance
from poolproof.onnx import Cells, Decision, Gate, NodeComparison, check, verify
from poolproof.rewrite import pad_fusion, rewrite

POOL = Path(__file__).parent / "stored_0_1" / "pool.onnx"  # AvgPool1d(4, ceil_mode=True) on 1x2xL.
ON = "onnxruntime@1.23.2"


def ask(*words, status=0):
    done = subprocess.run(["poolproof-onnx", *words], capture_output=True)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("rank", "lp_pool", "max_unpool"),
    [
        (2, poolproof.lp_pool2d, poolproof.max_unpool2d),
        (3, poolproof.lp_pool3d, poolproof.max_unpool3d),
    ],
)
def test_kernels(rank, lp_pool, max_unpool):
    y = lp_pool(np.ones((1, 1) + (2,) * rank, np.float32), 1, 2)
    assert y.item() == 2**rank
    z = max_unpool(y, np.ones(y.shape, np.int64), 2)
    assert z.ravel().tolist() == [0, 2**rank] + [0] * (2**rank - 2)


def test_layers_and_rewrites():
    assert poolproof.Layer("adaptive_avg_pool2d(3)").is_adaptive
    layer = "onnx.helper.make_node('MaxPool', ['x'], ['y'], kernel_shape=[2, 2])"
    assert not poolproof.Layer(layer).is_adaptive
    assert poolproof.explain(layer, "Nx3x4x4", "ONNX Runtime 1.23.2").shape[1:] == (3, 3, 3)
    found = rewrite("avg_pool2d(3, 2, 1, True)", "1x1x4x4", ON, any_float_type=True)
    assert found.needed
    assert all(each.data_type == onnx.TensorProto.INT64 for each in found.to_onnx()[1])
    found = rewrite("max_pool2d(3, 2, 1)", "1x1x4x4", "onednn")
    (call,) = found.parameters
    assert (found.folded, call.padding, call.rounding) == ((False,), "explicit", "floor")
    lists = call.kernel, call.strides, call.dilations, call.pads_begin, call.pads_end
    assert [list(each) for each in lists] == [[3, 3], [2, 2], [1, 1], [1, 1], [1, 1]]
    assert (call.divisor, call.groups, list(call.output_padding)) == ("input", 1, [])

    # A Pad's zeros make no difference to the maximum of inputs that are not below zero.
    layer, pad = "MaxPool(kernel_shape=[2])", [1, 1]
    assert pad_fusion(layer, "1x1x4", pad, ON).verdict == "windows"
    assert pad_fusion(layer, "1x1x4", pad, ON, nonnegative_inputs=True).verdict == "identical"
    assert not rewrite(layer, "1x1x4", ON, zero_pad=pad, nonnegative_inputs=True).needed


def test_quantized_layers_and_targets():
    layer = poolproof.Layer("QLinearAveragePool(kernel_shape=[2])")
    assert (layer.is_quantized, layer.default_dtype) == (True, "uint8")
    assert poolproof.Target("opencv").with_producer("pytorch").producer == "pytorch"
    assert poolproof.Target("onednn").is_described
    assert not poolproof.Target(ON).is_described


def test_own_cases():
    case = conformance.case("max_pool1d(2)", np.array([[[1, 3, 2, 0]]], np.float32), name="mine")
    assert case.doubt == "none"
    (again,) = conformance.parse_layers(conformance.case("max_pool1d(2)", (1, 1, 4)).line)
    cases = [case, again, *conformance.random_cases(2, seed=1)]
    assert [each.name for each in conformance.select(cases, filter="mine")] == ["mine"]

    def kernel(_):
        return np.array([[[3, 2]]], np.float32)

    assert conformance.run(kernel, [case], fail_open=True, min_run=1, shrink=False).ok
    proposal = conformance.describe(kernel, [case])
    assert isinstance(proposal, conformance.Proposal)
    assert (proposal.asked, list(proposal.unexplained), proposal.declined) == (1, [], 0)

    report = bench.run(kernel, [case], promise="bits", seconds=0, threads=1, label="mine")
    (timing,) = report.timings
    assert (type(report), type(timing), report.ok) == (bench.Report, bench.Timing, True)
    assert (timing.grade.outcome, timing.operations, timing.peak) == ("passed", None, None)
    assert min(timing.seconds, timing.poolproof_seconds, timing.floor_seconds) >= 0
    assert "resnet-stem" in [each.name for each in bench.workloads("torch", dtype="float32")]


def test_the_classes_of_results():
    report = check(POOL, on=ON, input_shapes={"x": "1x2x5"})
    cells = report.findings[0].cells
    assert isinstance(cells, Cells)
    assert list(cells.columns) == [0, 1]
    assert not cells.depth
    assert list(cells.differs[0]) == [False, True]
    assert isinstance(Gate(report).decisions[0], Decision)
    (node,) = verify(POOL, input_shapes={"x": "1x2x4"}).runs[0].nodes
    assert isinstance(node, NodeComparison)
    assert (node.name, node.op_type, node.failed) == ("pool", "AveragePool", False)


def test_the_layers_of_a_model(tmp_path):
    line = ask("layers", POOL, "--input-shape", "x=1x2x8")
    assert (line["input"], line["note"]) == ([1, 2, 8], "pool")
    layers, known = tmp_path / "layers", tmp_path / "known"
    layers.write_text(json.dumps(line | {"name": "mine"}))
    (case,) = conformance.read_layers(file=layers, claim="onnx")
    report = conformance.run(lambda _: np.zeros(1, np.float32), [case], known_failures=["mine"])
    assert report.grades[0].known

    known.write_text("nan_dropped\n")
    words = ["conform", "--runtime", "onnxruntime", "--layers", layers, "--json", "--fail-open"]
    report = ask(*words, "--known-failures", known, "--min-run", "1", "--shrink", "off")
    assert (report["passed"], report["now_passing"]) == (1, ["nan_dropped"])


def test_random_cases(tmp_path):
    written = ask("conform", "--random", "20", "--seed", "1", "--write", tmp_path, "--json")
    assert 0 < written["written"] == len(list(tmp_path.glob("poolproof/*/model.onnx"))) <= 20


def test_the_producer(tmp_path):
    # OpenCV 4 counts the padding in PyTorch's models, whatever the node says.
    text = """<ir_version: 9, opset_import: ["": 18]> g (float[1,1,3] x) => (float[1,1,3] y) {
        y = AveragePool<kernel_shape=[3], pads=[1,1]>(x) }"""
    onnx.save(onnx.parser.parse_model(text), path := tmp_path / "model.onnx")
    assert check(path, on="opencv@4.14").ok
    report = ask("check", path, "--on", "opencv@4.14", "--producer", "pytorch", "--json", status=1)
    assert report["nodes"][0]["verdict"] == "divisor"


@pytest.mark.live
@pytest.mark.filterwarnings("ignore")
def test_dynamic_shapes_and_a_saved_program(tmp_path):
    torch = pytest.importorskip("torch")
    from poolproof import export

    module, args = torch.nn.AvgPool1d(4, ceil_mode=True), (torch.zeros(1, 2, 16),)
    shapes = ({2: torch.export.Dim.DYNAMIC},)
    audit = export.check(module, args, dynamic_shapes=shapes, on=ON, opset=17, exporters="dynamo")
    assert isinstance(audit, export.Audit)
    (layer,) = audit.findings
    assert isinstance(layer, export.AuditedLayer)
    assert (list(audit.gaps), layer.verdicts[0].cause_id) == ([], "whole_kernel_divisor")
    (made,) = layer.exports
    assert isinstance(made, export.Export)
    assert (made.outcome, made.node, bool(made.text)) == ("kept", True, True)

    torch.export.save(torch.export.export(module, args, dynamic_shapes=shapes), tmp_path / "a.pt2")
    report = ask("check", POOL, "--on", ON, "--against", tmp_path / "a.pt2", "--json", status=1)
    assert report["nodes"][0]["source"] == "module"
