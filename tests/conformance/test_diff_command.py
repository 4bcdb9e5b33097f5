"""`poolproof diff`, from outside."""

import json
from math import inf, nan

from harness import CEIL_PAD, CommandTest, save


class DiffTest(CommandTest):
    def pair(self, expected, actual, descr="<f4"):
        save(self.folder / "a.npy", (len(expected),), expected, descr)
        save(self.folder / "b.npy", (len(actual),), actual, descr)
        return ["diff", "a.npy", "b.npy"]

    def test_a_wrong_divisor_shows_on_the_border(self):
        for target, file in (("torch", "a.npy"), ("onnxruntime@1.23.2", "b.npy")):
            self.call("run", CEIL_PAD, "--input", "1x1x4x4", "--as", target, "--out", file)
        self.assertEqual(self.call("diff", "a.npy", "a.npy").stdout, "equal: 9 cells\n")
        self.assert_has(
            self.call("diff", "a.npy", "b.npy", status=1).stdout,
            "5 of 9 cells differ, only on the border",
            "max absolute 2.5 at [0, 0, 2, 1]: expected 7.5, got 5",
        )

    def test_each_tolerance(self):
        files = self.pair([100], [100 + 2**-16])
        self.call(*files, status=1)
        for option, enough, too_little in (
            ("--ulp", 2, 1),
            ("--atol", 2e-5, 1e-5),
            ("--rtol", 2e-7, 1e-7),
        ):
            self.assert_has(self.call(*files, option, enough).stdout, "within tolerance")
            self.call(*files, option, too_little, status=1)
        self.call(*files, "--dtype", "float16")

    def test_the_sign_of_zero_counts_on_request(self):
        files = self.pair([0.0], [-0.0])
        self.call(*files)
        self.call(*files, "--signed-zeros", status=1)

    def test_json_has_words_for_what_is_not_finite(self):
        found = self.answer_with_findings(self.pair([nan, 1, inf, 0, 3], [nan, nan, -inf, 2, 3]))
        counts = ("size", "differing", "exceeding", "nan_mismatches", "infinity_mismatches")
        self.assertEqual([found[key] for key in counts], [5, 3, 3, 1, 1])
        self.assertEqual(
            found["first"], {"position": [1], "expected": 1, "actual": "nan", "amount": "nan"}
        )
        self.assertEqual(found["max_absolute"]["amount"], 2)
        self.assertEqual(found["max_relative"]["amount"], "inf")

    def test_json_keeps_large_integers_exact(self):
        found = self.answer_with_findings(self.pair([2**62 + 1], [2**62], "<i8"))
        self.assertEqual(
            found["max_ulp"], {"position": [0], "expected": 2**62 + 1, "actual": 2**62, "amount": 1}
        )

    def test_another_shape_is_a_difference(self):
        self.assertEqual(
            self.answer_with_findings(self.pair([1, 2], [1])),
            {"ok": False, "expected_shape": [2], "actual_shape": [1]},
        )

    def test_bad_input(self):
        files = self.pair([1], [1])
        self.assert_refused([*files, "--atol=-1"], "atol")
        self.assert_refused([*files, "--dtype", "float7"], "float7")
        self.assert_refused(["diff", "a.npy", "missing.npy"], "missing.npy")
        path = save(self.folder / "b.npy", (1,), [1], "<f8")
        self.assert_refused(files, "float32", "float64", "--dtype")
        path.write_bytes(path.read_bytes()[:-1])
        self.assert_refused(files, "b.npy")

    def answer_with_findings(self, arguments):
        return json.loads(self.call(*arguments, "--json", status=1).stdout)
