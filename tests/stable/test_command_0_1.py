"""Scripts written against the poolproof command of release 0.1. They need only Python."""

import json
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

STORED = Path(__file__).parent / "stored_0_1"
LAYER = "avg_pool2d(kernel_size=3, stride=2, padding=1, ceil_mode=True)"
RUNTIME = "onnxruntime@1.23.2"


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def ask(self, command, *arguments, status=0):
        done = subprocess.run(
            ["poolproof", *command.split(), *arguments, "--json"],
            capture_output=True,
            encoding="utf-8",
            cwd=self.folder,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return json.loads(done.stdout) if status < 2 else done.stderr

    def holds(self, answer, keys="", **values):
        self.assertLessEqual(set(keys.split()), set(answer))
        self.assertEqual({key: answer[key] for key in values}, values)

    def test_explain(self):
        answer = self.ask(f"explain --input 1x1x4x4 --on {RUNTIME} --strict", LAYER, status=1)
        self.holds(answer, "layer", input=[1, 1, 4, 4], shape=[1, 1, 3, 3], dtype="float32")
        self.holds(answer, layout="contiguous", opset=18, optimize=True)
        (entry,) = answer["targets"]
        self.holds(entry, "cause witness", target=RUNTIME, verdict="divisor", shape=[1, 1, 3, 3])
        self.holds(entry, cause_id="whole_kernel_divisor", evidence="measured")
        self.holds(entry["rewrite"], "name exactness description operators")

    def test_explain_with_every_option(self):
        answer = self.ask(
            "explain --input 1x4x?x8..9 --weight 4x4x3x3 --dtype float16 --channels-last"
            " --on tensorrt@5 --on onnx --on onnx-inference --opset 13 --optimize off --exact",
            "conv_transpose2d(x, w, stride=2, padding=1, output_padding=1)",
        )
        self.holds(answer, shape=[1, 4, None, None], layout="channels_last", optimize=False)
        tensorrt, text, _ = answer["targets"]
        self.holds(tensorrt, "condition no_rewrite", verdict="shape", evidence="reported")
        self.holds(tensorrt, smallest_counterexample=[1, 4, 1, 8], rewrite=None)
        self.holds(text, verdict="rounding", smallest_counterexample=None)

    def test_run_and_diff(self):
        answer = self.ask("run --input 1x1x4x4 --backend reference --out a.npy", LAYER)
        self.holds(answer, "layer", shape=[1, 1, 3, 3], target="torch", evidence="measured")
        self.holds(answer, promise="bits", backend="reference", dtype="float32")
        self.assertEqual(answer["values"][4:], [11, 6, 4.5, 7.5, 4])
        self.ask(
            f"run --input 1x1x4x4 --as {RUNTIME} --opset 17 --optimize off --dtype float32"
            " --backend cpu --threads 2 --out b.npy",
            LAYER,
        )
        found = self.ask("diff a.npy b.npy --atol 1 --rtol 0 --ulp 0 --signed-zeros", status=1)
        self.holds(found, "first max_relative max_ulp", ok=False, size=9, differing=5, exceeding=4)
        self.holds(found, expected_shape=[1, 1, 3, 3], actual_shape=[1, 1, 3, 3], dtype="float32")
        self.holds(found, nan_mismatches=0, infinity_mismatches=0, border_only=True)
        self.holds(found["max_absolute"], position=[0, 0, 2, 1], expected=7.5, actual=5, amount=2.5)
        self.holds(self.ask("diff a.npy a.npy --dtype float16"), ok=True)

    def test_run_with_files(self):
        answer = self.ask("run --input 1x4 --indices i.npy --out x.npy max_pool1d(2)")
        self.holds(answer, values=[2, 4], indices=[1, 3])
        shutil.copy(STORED / "bias.npy", self.folder)
        answer = self.ask("run --input x.npy --weight 1x1x2 --bias bias.npy conv_transpose1d()")
        self.holds(answer, values=[12, 18, 18])

    def test_bad_input(self):
        self.assertIn("stride", self.ask("run --input 1x4 max_pool1d(2,0)", status=2))

    def test_conform(self):
        report = self.ask(
            f"conform --backend cpu --threads 2 --as {RUNTIME} --opset 19 --optimize off"
            " --promise rounding --filter MaxPool1d --exclude special --shard 1/2"
            " --suite-version 1 --junit report.xml"
        )
        self.holds(report, "poolproof label passed", format_version=1, suite_version=1, ok=True)
        self.holds(report, target=RUNTIME, opset=19, optimize=False, promise="rounding")
        self.holds(report, failed=0, unsupported=0, open=0, findings=[])
        self.holds(report["cases"][0], "name", outcome="passed")
        cases = ElementTree.parse(self.folder / "report.xml").findall(".//testcase")
        self.assertEqual(len(cases), len(report["cases"]))

    def test_a_written_folder(self):
        self.ask("conform --write cases --filter max_pool2d.sweep.float32.1")
        suite = json.loads((self.folder / "cases" / "suite.json").read_text())
        (case,) = suite["cases"]
        self.holds(case, "attributes input_shape weight_shape", op="max_pool2d", dtype="float32")
        self.holds(case, layout="contiguous", has_bias=False, has_indices=False, needs_values=True)
        (finding,) = self.ask("conform --grade cases", status=1)["findings"]
        self.holds(finding, "diagnosis summary smallest", outcome="failed", count=1)

    def test_a_stored_folder_can_still_be_graded(self):
        report = self.ask("conform --grade", str(STORED / "answers"))
        self.holds(report, ok=True, passed=2, unsupported=2)

    def test_atlas(self):
        atlas = self.ask("atlas --out atlas.html")
        self.holds(atlas, "cases comparisons targets", format_version=1)
        cause = next(c for c in atlas["causes"] if c["cause_id"] == "whole_kernel_divisor")
        self.holds(cause, "title cause condition remedy cases example_condition", kind="divisor")
        self.holds(cause["example"], "layer input dtype opset baseline baseline_shape target shape")
        self.holds(cause["affected"][0], "baseline target cases example opsets unoptimized_opsets")
        self.assertTrue((self.folder / "atlas.html").exists())
