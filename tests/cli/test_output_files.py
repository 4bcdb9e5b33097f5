"""Both commands write their files by the same rules, and leave nothing behind."""

import os
import shutil
import signal
import unittest
from pathlib import Path

import output_rules

MODEL = Path(__file__).resolve().parents[1] / "python/models/avg_ceil_pad_op18.onnx"


class RunTest(output_rules.OutputRules):
    def command(self, output, large=False):
        words = ["poolproof", "run", "max_pool2d(2)", "--input", "1x1x4x4", "--out", output]
        if not large:
            return words
        # The first file stays unfinished while the second waits for a reader.
        os.mkfifo(self.folder / "pipe")
        return [*words, "--indices", "pipe"]

    def test_a_signal_leaves_no_half_of_a_folder(self):
        cases = self.folder / "cases"
        words = ["poolproof", "conform", "--write", "cases"]
        self.interrupt(words, signal.SIGTERM, lambda: cases.exists() and any(cases.iterdir()))
        self.assertFalse(cases.exists())


@unittest.skipUnless(shutil.which("poolproof-onnx"), "it needs the Python package")
class FixTest(output_rules.OutputRules):
    def command(self, output, large=False):
        model = self.with_external_data(2**29) if large else MODEL
        return ["poolproof-onnx", "fix", model, "-o", output, "--on", "onnxruntime@1.23.2"]

    def with_external_data(self, size):
        import onnx

        (self.folder / "source").mkdir()
        with (self.folder / "source/weights").open("wb") as data:
            data.truncate(size)
        model = onnx.load(MODEL)
        model.graph.initializer.add(
            name="w",
            data_type=onnx.TensorProto.UINT8,
            dims=[size],
            data_location=onnx.TensorProto.EXTERNAL,
            external_data=[{"key": "location", "value": "weights"}],
        )
        (self.folder / "source/model.onnx").write_bytes(model.SerializeToString())
        return "source/model.onnx"

    def test_external_data_lies_beside_a_link_and_beside_its_file(self):
        (self.folder / "real").mkdir()
        (self.folder / "link.onnx").symlink_to("real/fixed.onnx")
        self.call("fix", self.with_external_data(4), "-o", "link.onnx")
        for name in ("weights", "real/weights"):
            self.assertEqual((self.folder / name).read_bytes(), bytes(4))
