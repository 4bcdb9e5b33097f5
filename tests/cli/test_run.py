"""`poolproof run`. The expected values are PyTorch's and ONNX Runtime's."""

import math
import os

from harness import CEIL_PAD, CommandTest, float32, load, save

PYTORCH = [1.5555556, 3.3333333, 2, 6.3333335, 11, 6, 4.5, 7.5, 4]
RUNTIME = [1.5555556, 3.3333333, 1.3333334, 6.3333335, 11, 4, 3, 5, 1.7777778]


class RunTest(CommandTest):
    def test_both_grids_on_both_back_ends(self):
        for target, grid in (("torch", PYTORCH), ("onnxruntime@1.23.2", RUNTIME)):
            for backend in ([], ["--backend", "reference"], ["--threads", "2"]):
                result = self.answer(
                    "run", CEIL_PAD, "--input", "1x1x4x4", "--as", target, *backend
                )
                self.assertEqual(result["shape"], [1, 1, 3, 3])
                self.assertEqual(float32(result["values"]), float32(grid))

    def test_lp_pooling_as_each_side_computes_it(self):
        x = save(self.folder / "x.npy", (1, 1, 2), [-1, -2])
        for target, value in (("torch", -3), ("onnxruntime", 3)):
            result = self.answer("run", "lp_pool1d(1, 2)", "--input", x, "--as", target)
            self.assertEqual((result["values"], result["promise"]), ([value], "rounding"))

    def test_unpooling_reads_the_indices_that_pooling_wrote(self):
        x = save(self.folder / "x.npy", (1, 2, 4), [1, 4, 3, 2, 8, 5, 6, 7])
        self.call("run", "max_pool1d(2)", "--input", x, "--out", "y.npy", "--indices", "i.npy")
        written = (self.folder / "i.npy").read_bytes()
        unpool = ["run", "max_unpool1d(2)", "--input", "y.npy", "--indices", "i.npy"]
        for more in ([], ["--backend", "reference"], ["--channels-last", "--out", "z.npy"]):
            self.assertEqual(self.answer(*unpool, *more)["values"], [0, 4, 3, 0, 8, 0, 0, 7])
        self.assertEqual((self.folder / "i.npy").read_bytes(), written)
        self.assert_refused(unpool[:4], "--indices is missing")
        save(self.folder / "i.npy", (1, 2, 2), [1, 2, 0, 4], "<i8")
        self.assert_refused([*unpool, "--out", "new.npy"], "indices holds 4", "has 4 cells")

    def test_files_are_in_the_same_order_for_either_layout(self):
        x = save(self.folder / "вход x.npy", (1, 2, 1, 4), [1, 4, 3, 2, 8, 5, 6, 7], "<f8")
        for layout in ([], ["--channels-last"]):
            self.call(
                "run",
                "max_pool2d((1, 2))",
                "--input",
                x,
                "--out",
                "出 y.npy",
                "--indices",
                "i.npy",
                *layout,
            )
            self.assertEqual(load(self.folder / "出 y.npy"), ("<f8", (1, 2, 1, 2), [4, 3, 8, 7]))
            self.assertEqual(load(self.folder / "i.npy"), ("<i8", (1, 2, 1, 2), [1, 2, 0, 3]))

    def test_conv_transpose_with_and_without_bias(self):
        question = ("run", "nn.ConvTranspose1d(1, 1, 3, stride=2)", "--input", "1x1x2")
        self.assertEqual(self.answer(*question)["values"], [1, 2, 5, 4, 6])
        weight = save(self.folder / "w.npy", (1, 1, 3), [1, 0, -1])
        bias = save(self.folder / "b.npy", (1,), [10])
        result = self.answer(*question, "--weight", weight, "--bias", bias)
        self.assertEqual(result["values"], [11, 10, 11, 10, 8])

    def test_bfloat16_travels_as_float32(self):
        x = save(self.folder / "x.npy", (1, 1, 3), [1, 0, 0])
        self.call("run", "avg_pool1d(3)", "--input", x, "--dtype", "bfloat16", "--out", "y.npy")
        self.assertEqual(load(self.folder / "y.npy"), ("<f4", (1, 1, 1), [0.333984375]))

    def test_json_keeps_special_values(self):
        x = save(self.folder / "x.npy", (1, 1, 4), [math.nan, math.inf, -math.inf, -0.0])
        values = self.answer("run", "max_pool1d(1)", "--input", x)["values"]
        self.assertEqual(values[:3], ["nan", "inf", "-inf"])
        self.assertEqual(float32(values[3:]), float32([-0.0]))

    def test_a_window_without_input_is_a_warning(self):
        done = self.call(
            "run", "avg_pool1d(2, 2, 1, True)", "--input", "1x1x3", "--as", "onnxruntime@1.19"
        )
        self.assert_has(done.stderr, "warning", "holds no input")

    def test_what_has_no_values_is_refused(self):
        for target in ("onnx-inference", "tensorrt"):
            self.assert_refused(
                ["run", "avg_pool1d(2)", "--input", "1x1x4", "--as", target], "sizes only"
            )
        self.assert_refused(["run", "Conv1d(1, 1, 3)", "--input", "1x1x4"], "sizes only")
        self.assert_refused(
            ["run", "adaptive_avg_pool1d(6)", "--input", "1x1x64", "--as", "onnx"], "no adaptive"
        )
        self.assert_refused(
            ["run", CEIL_PAD, "--input", "1x8x4x4", "--as", "onnxruntime@1.26", "--opset", 19],
            "CPU",
        )

    def test_cuda_never_falls_back(self):
        self.assert_refused(
            ["run", CEIL_PAD, "--input", "1x1x4x4", "--backend", "cuda"],
            "CUDA",
            env={**os.environ, "CUDA_VISIBLE_DEVICES": "-1"},
        )

    def test_the_locale_has_no_say(self):
        outputs = {
            self.call(
                "run", CEIL_PAD, "--input", "1x1x400x400", env={**os.environ, "LC_ALL": locale}
            ).stdout
            for locale in ("C", "C.UTF-8", "de_DE.UTF-8", "tr_TR.UTF-8", "no_such_locale")
        }
        self.assertEqual(len(outputs), 1)
