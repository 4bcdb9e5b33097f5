"""Scripts written against the poolproof command of release 0.2. They need only Python."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

LINE = {"layer": "avg_pool1d(2, ceil_mode=True)", "input": [1, 1, 3], "name": "mine", "note": ""}


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "layers").write_text(json.dumps(LINE))

    def ask(self, command, *arguments, status=0):
        done = subprocess.run(
            ["poolproof", *command.split(), *arguments, "--json"],
            capture_output=True,
            encoding="utf-8",
            cwd=self.folder,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return json.loads(done.stdout)

    def holds(self, answer, keys="", **values):
        self.assertLessEqual(set(keys.split()), set(answer))
        self.assertEqual({key: answer[key] for key in values}, values)

    def test_the_one_node_for_an_adaptive_pool(self):
        answer = self.ask("explain adaptive_avg_pool2d(1) --input Nx3xHxW --on trt10")
        self.holds(answer, input=[None, 3, None, None], adaptive_node="GlobalAveragePool()")
        self.holds(answer["targets"][0], target="tensorrt@10")

    def test_pasted_text(self):
        node = "onnx.helper.make_node('MaxPool', ['x'], ['y'], kernel_shape=[2, 2])"
        words = ["--input", "[-1, 3, 224, 224]", "--on", "ONNX Runtime 1.23.2"]
        answer = self.ask("explain", node, *words)
        self.holds(answer, shape=[None, 3, 223, 223], adaptive_node=None)
        self.holds(answer["targets"][0], "scope", target="onnxruntime@1.23.2", compared="values")

    def test_a_described_back_end(self):
        (entry,) = self.ask("explain MaxPool2d(3,2,1) --input 1x1x4x4 --on onednn")["targets"]
        self.holds(entry, described=True, evidence="reported")
        (call,) = entry["parameters"]
        self.holds(call, "divisor", kernel=[3, 3], strides=[2, 2], dilations=[1, 1], groups=1)
        self.holds(call, padding="explicit", pads_begin=[1, 1], pads_end=[1, 1])
        self.holds(call, rounding="floor", output_padding=[])

    def test_the_producer(self):
        # OpenCV 4 counts the padding in PyTorch's models, whatever the node says.
        node = "AveragePool(kernel_shape=[3],pads=[1,1]) --input 1x1x3"
        for producer, first, verdict in ("pytorch", 1, "divisor"), ("other", 1.5, "rounding"):
            answer = self.ask(f"run {node} --as opencv@4.14 --producer {producer}")
            self.assertEqual(answer["values"][0], first)
            answer = self.ask(f"explain {node} --on opencv@4.14 --producer {producer}")
            self.holds(answer["targets"][0], verdict=verdict)

    def test_random_cases(self):
        report = self.ask("conform --random 3 --seed 7 --isolate --timeout 60 --shrink off")
        self.holds(report, ok=True, passed=3, suite_version=None)

    def test_own_cases_and_the_gate(self):
        self.holds(self.ask("conform --layers layers --fail-open --min-run 1"), passed=1)
        self.ask("conform --layers layers --write cases")
        report = self.ask("conform --grade cases", status=1)
        self.holds(report, failed=1, known=0, now_passing=[], not_tested=[])
        (finding,) = report["findings"]
        self.holds(finding, "where", reproduce=finding["shrunk"]["line"])
        self.holds(json.loads(finding["reproduce"]), input=LINE["input"])

        (self.folder / "known").write_text("mi*  # Not answered.\nnan_dropped\n")
        # A run in which no case passes still fails.
        report = self.ask("conform --grade cases --known-failures known", status=1)
        self.holds(report, known=1, now_passing=["nan_dropped"])
        self.holds(report["cases"][0], name="mine", known=True)
        self.assertTrue(report["shortfalls"])

    def test_what_the_baseline_refuses(self):
        report = self.ask(
            "conform --as onnxruntime@1.23.2 --opset 9 --suite-version 2 --promise shape"
            " --filter AveragePool1d.types.float32"
        )
        self.holds(report["not_tested"][0], "example reason")
        self.assertGreater(report["not_tested"][0]["count"], 0)

    def test_a_description_from_answers(self):
        self.ask("conform --as onnx --filter AveragePool1d.types.float32 --write cases")
        for file in self.folder.glob("cases/*/expected.npy"):
            file.rename(file.with_name("output.npy"))
        description = self.ask("conform --grade cases --describe mine")
        self.holds(description, format_version=1, name="mine", ranks=[1])
        self.assertIn("AveragePool", description["operators"])

    def test_bench(self):
        report = self.ask("bench --layers layers --seconds 0.001 --chart chart.svg")
        self.holds(report, "poolproof label device speedup", format_version=1, ok=True)
        (case,) = report["cases"]
        self.holds(case, "layer diagnosis message poolproof_seconds", name="mine", target="torch")
        self.holds(case, input=[1, 1, 3], dtype="float32", layout="contiguous", outcome="passed")
        self.holds(case, operations_per_second=None, peak_operations_per_second=None)
        self.assertGreaterEqual(min(case["seconds"], case["floor_seconds"]), 0)
        self.assertTrue(ElementTree.parse(self.folder / "chart.svg").getroot().tag.endswith("svg"))
