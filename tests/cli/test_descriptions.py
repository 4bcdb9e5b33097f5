"""Described back ends, from outside."""

import json
import shutil
from pathlib import Path

from harness import CommandTest

CAFFE = Path(__file__).resolve().parents[2] / "examples/caffe.json"
POOL = ["explain", "MaxPool2d(3, 2, 1)", "--input", "1x1x4x4", "--on"]


class DescriptionTest(CommandTest):
    def test_the_answer_has_the_parameters_and_says_whose_word_it_takes(self):
        self.assert_has(self.call(*POOL, CAFFE).stdout, "described by the user", "rounding ceil")
        (entry,) = self.answer(*POOL, CAFFE)["targets"]
        self.assertEqual((entry["cause_id"], entry["described"]), ("ceil_mode_always", True))
        self.assertEqual(entry["parameters"][0]["pads_begin"], [1, 1])

    def test_a_file_may_be_saved_as_editors_do(self):
        text = CAFFE.read_text().replace("\n", "\r\n")
        (self.folder / "My Back End.JSON").write_bytes(text.encode("utf-8-sig"))
        self.assertEqual(self.answer(*POOL, "My Back End.JSON"), self.answer(*POOL, CAFFE))

    def test_an_error_names_the_file_and_the_key(self):
        (self.folder / "a.json").write_text(CAFFE.read_text().replace("divisors", "divisor"))
        self.assert_refused([*POOL, "a.json"], "a.json", "'divisor'", "divisors")
        self.assert_refused([*POOL, "b.json"], "b.json")

    def test_a_layer_without_a_bias_is_lowered_without_one(self):
        layer = "ConvTranspose2d(2, 2, 4, 2, 1, groups=2, bias=False)"
        text = self.call("explain", layer, "--input", "1x2x1x2", "--on", "litert").stdout
        self.assertEqual(text.count("= ConvTranspose("), 2)
        self.assertNotIn("(B", text)

    def test_a_folder_keeps_its_description_and_gives_it_back(self):
        shutil.copy(CAFFE, self.folder / "a.json")
        self.call("conform", "--write", "cases", "--as", "a.json")
        (self.folder / "a.json").unlink()
        for expected in (self.folder / "cases").glob("*/expected.npy"):
            shutil.copy(expected, expected.with_name("output.npy"))
        self.assertTrue(self.answer("conform", "--grade", "cases")["ok"])
        proposed = json.loads(self.call("conform", "--grade", "cases", "--describe", "x").stdout)
        self.assertEqual((proposed["rounding"], proposed["divisors"]), (["ceil"], ["padded"]))
