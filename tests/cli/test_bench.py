"""poolproof bench. No test here depends on how long anything takes."""

from harness import CEIL_PAD, CommandTest

QUICK = ("--seconds", "0")


class BenchTest(CommandTest):
    def test_reports_the_kernel_the_floor_and_the_reference(self):
        done = self.call("bench", CEIL_PAD, "--input", "1x8x28x28", *QUICK)
        self.assert_has(done.stdout, "1x8x28x28 -> 1x8x15x15", "GB/s", "floor", "the same bits")

    def test_json_is_consistent(self):
        answer = self.answer("bench", CEIL_PAD, "--input", "1x8x28x28", "--threads", 2, *QUICK)
        self.assertEqual((answer["shape"], answer["threads"]), ([1, 8, 15, 15], 2))
        self.assertIs(answer["same_bits"], True)
        self.assertLessEqual(answer["best_seconds"], answer["median_seconds"])
        moved = answer["bytes_per_second"] * answer["best_seconds"]
        self.assertAlmostEqual(moved, 4 * 8 * (28 * 28 + 15 * 15), places=3)

    def test_other_layers_formats_and_targets(self):
        for arguments in (
            ("ConvTranspose2d(4, 6, 3, stride=2)",),
            ("max_pool2d(3, 2, return_indices=True)", "--channels-last"),
            ("adaptive_avg_pool2d(3)", "--dtype", "bfloat16"),
            (CEIL_PAD, "--as", "onnxruntime@1.23.2"),
        ):
            with self.subTest(arguments=arguments):
                answer = self.answer("bench", *arguments, "--input", "1x4x9x9", *QUICK)
                self.assertIs(answer["same_bits"], True)

    def test_the_check_can_be_skipped(self):
        answer = self.answer("bench", CEIL_PAD, "--input", "1x1x4x4", "--no-check", *QUICK)
        self.assertEqual((answer["same_bits"], answer["reference_seconds"]), (None, None))

    def test_bad_input_is_refused(self):
        layer = ("bench", CEIL_PAD, "--input")
        self.assert_refused((*layer, "1x1x4x4", "--threads", 0), "threads is 0")
        self.assert_refused((*layer, "1x1x4x4", "--seconds", -1), "seconds is -1")
        self.assert_refused((*layer, "1x1x4x4", "--as", "onnx-inference"), "values")
        self.assert_refused((*layer, "9999x9999x999x999"))
