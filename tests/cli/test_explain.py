"""`poolproof explain` on the three public failures, and around them."""

import os
import pty
import subprocess

from harness import CEIL_PAD, UPSAMPLE, CommandTest


class ExplainTest(CommandTest):
    def on(self, target, layer, shape, *more):
        (entry,) = self.answer("explain", layer, "--input", shape, "--on", target, *more)["targets"]
        return entry

    def test_the_divisor_depends_on_opset_and_version(self):
        old = self.on("onnxruntime@1.23.2", CEIL_PAD, "1x1x4x4")
        self.assertEqual((old["verdict"], old["evidence"]), ("divisor", "measured"))
        self.assertEqual(old["shape"], [1, 1, 3, 3])
        self.assert_has(old["cause"], "divided by 4", "by 9")
        self.assertIn("AveragePool", old["rewrite"]["operators"])
        for entry in (
            self.on("onnxruntime@1.23.2", CEIL_PAD, "1x1x4x4", "--opset", 19),
            self.on("onnxruntime@1.30", CEIL_PAD, "1x1x4x4"),
        ):
            self.assertEqual((entry["verdict"], entry["rewrite"]), ("identical", None))

    def test_the_differing_cells_are_marked_side_by_side(self):
        text = self.call("explain", CEIL_PAD, "--input", "1x1x4x4").stdout
        self.assert_has(
            text,
            "5 of the 9 cells differ",
            "1.5555556 3.3333333 2* 1.5555556 3.3333333 1.3333334*",
            "6.3333335 11 6* 6.3333335 11 4*",
            "4.5* 7.5* 4* 3* 5* 1.7777778*",
            "opset 10 to 18 19 on",
            "Fix with",
        )

    def test_adaptive_sizes_that_one_node_cannot_give(self):
        for size, verdict in ((1, "rounding"), (2, "rounding"), (3, "rounding"), (6, "refused")):
            entry = self.on("onnx", f"adaptive_avg_pool2d({size})", "1x8x64x64")
            self.assertEqual(entry["verdict"], verdict)
        self.assertIsNone(entry["shape"])
        text = self.call("explain", "adaptive_avg_pool2d(6)", "--input", "1x8x64x64").stdout
        self.assert_has(text, "it can give: 1 to 5, 7 to 9, 13,", "it cannot: 6, 10 to 12,")

    def test_the_one_node_for_an_adaptive_pool(self):
        def node(layer, shape):
            return self.answer("explain", layer, "--input", shape)["adaptive_node"]

        three = node("adaptive_avg_pool2d(3)", "Nx8x64x64")
        self.assert_has(three, "AveragePool(kernel_shape=[22, 22], strides=[21, 21]")
        text = self.call("explain", "adaptive_avg_pool2d(3)", "--input", "1x8x64x64").stdout
        self.assert_has(text, "As one node: " + three)
        self.assertEqual(node("adaptive_avg_pool2d(1)", "N,3,H,W"), "GlobalAveragePool()")
        self.assertIsNone(node("adaptive_avg_pool2d(6)", "1x8x64x64"))
        self.assertIsNone(node("adaptive_avg_pool2d(2)", "1x8x64x4..64"))

    def test_a_warning_says_what_the_text_does_not(self):
        def warning(layer):
            return self.call("explain", layer, "--input", "1x1x4x4").stderr

        self.assert_has(warning("(a): AvgPool2d(kernel_size=3)"), "does not show ceil_mode")
        self.assert_has(warning("F.max_pool2d(F.pad(x, (1, 1)), 2)"), "only the outermost layer")
        self.assertEqual(warning("F.max_pool2d(padded, 2)"), "")

    def test_the_longest_padding(self):
        entry = self.on("onnx", "avg_pool1d(2097152, 1, 1048576, True)", "1x1x4194304")
        self.assertEqual((entry["verdict"], entry["shape"]), ("rounding", [1, 1, 4194305]))

    def test_each_formula_for_a_short_conv_transpose(self):
        entry = self.on("tensorrt@5", UPSAMPLE, "1x256x16x32")
        self.assertEqual(
            (entry["verdict"], entry["shape"], entry["evidence"]),
            ("shape", [1, 256, 31, 63], "reported"),
        )
        text = self.call("explain", UPSAMPLE, "--input", "1x256x16x32", "--on", "tensorrt@5").stdout
        self.assert_has(text, "reported by users", "+ 1 = 32", "- 1 = 31", "- 1 = 33")

    def test_unknown_sizes(self):
        entry = self.on("onnxruntime@1.23.2", CEIL_PAD, "1x3x?x5")
        self.assertEqual(entry["smallest_counterexample"], [1, 3, 2, 5])
        self.assertEqual(entry["shape"], [1, 3, None, 3])
        entry = self.on("onnxruntime@1.23.2", "max_pool2d(2)", "?x3x?x32..512")
        self.assertIsNone(entry["smallest_counterexample"])
        self.assertEqual(entry["condition"], "the same at every size")

    def test_a_node_for_each_size_is_no_node_for_all(self):
        entry = self.on("onnxruntime@1.23.2", "nn.AdaptiveAvgPool2d(2)", "1x3x?x?")
        self.assertIn("no one node", entry["condition"])
        self.assertEqual(entry["rewrite"]["name"], "per_axis")

    def test_an_onnx_node_is_fixed_towards_the_specification(self):
        node = "MaxPool(kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1)"
        entry = self.on("onnxruntime@1.23.2", node, "1x3x5")
        self.assertEqual(entry["verdict"], "shape")
        self.assertTrue(entry["rewrite"])

    def test_equal_maxima_are_claimed_for_finite_input_only(self):
        question = ("explain", "max_pool2d(2)", "--input", "1x1x2x8", "--on", "onnxruntime@1.23.2")
        self.assert_has(self.call(*question).stdout, "on finite input")
        self.assert_has(self.call(*question, "--exact").stdout, "Fix with")

    def test_json_has_an_entry_for_each_target(self):
        targets = [
            t["target"] for t in self.answer("explain", CEIL_PAD, "--input", "1x1x4x4")["targets"]
        ]
        self.assertEqual(len(targets), len(set(targets)))
        self.assertLessEqual(
            {"onnx", "onnxruntime@1.23.2", "onnxruntime@1.26.0", "tensorrt@10"}, set(targets)
        )

    def test_strict_makes_a_finding_fail(self):
        question = ("explain", CEIL_PAD, "--input", "1x1x4x4", "--strict", "--on")
        self.call(*question, "onnxruntime@1.23.2", status=1)
        self.call(*question, "onnxruntime", status=0)

    def test_big_outputs_are_summarised(self):
        for shape in ("8x64x1000x1000", "1x1x1000000x1000000"):
            text = self.call(
                "explain", CEIL_PAD, "--input", shape, "--on", "onnxruntime@1.23.2"
            ).stdout
            self.assertIn("divided by 4", text)
            self.assertLess(len(text.splitlines()), 50)

    def test_a_node_without_its_weight_says_what_is_assumed(self):
        done = self.call(
            "explain", "ConvTranspose(kernel_shape=[3], strides=[2])", "--input", "1x4x5"
        )
        self.assert_has(done.stderr, "--weight")
        self.assert_has(done.stdout, "1x4x11")

    def test_colour_only_on_a_terminal(self):
        question = ["explain", "max_pool1d(2)", "--input", "1x1x4", "--on", "onnxruntime"]
        self.assertNotIn("\x1b", self.call(*question).stdout)
        for no_color, coloured in (("", True), ("1", False)):
            leader, follower = pty.openpty()
            environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
            subprocess.run(["poolproof", *question], stdout=follower, env=environment, check=True)
            self.assertEqual(b"\x1b[" in os.read(leader, 4096), coloured)
            os.close(leader)
            os.close(follower)
