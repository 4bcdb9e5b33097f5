"""The runtimes that are asked for by name. The values were seen on the runtimes themselves."""

from harness import CommandTest

LOWEST = -3.4028235e38
LAST = "kernel_shape=[1, 1], strides=[1, 2], ceil_mode=1"
OVERHANG = (
    "AveragePool(kernel_shape=[1, 3], strides=[1, 2], pads=[0, 1, 0, 1], ceil_mode=1, "
    "count_include_pad=1)"
)
DILATED = "kernel_shape=[1, 2], strides=[1, 1], dilations=[1, 2]"
LOWER = "MaxPool(kernel_shape=[1, 2], strides=[1, 2], auto_pad='SAME_LOWER')"
VALID = "MaxPool(kernel_shape=[1, 2], strides=[1, 2], auto_pad='VALID', ceil_mode=1)"
UNEVEN = "kernel_shape=[1, 2], strides=[1, 1], pads=[0, {}, 0, {}]"
CEIL_PAD = "avg_pool2d(3, 2, 1, ceil_mode=True)"

# The target, the layer, the length of its input 1, 2, 3, ..., and the output.
SEEN = [
    ("openvino@2026.5.1", f"MaxPool({LAST})", 2, [1, LOWEST]),
    ("openvino@2025.4.1", f"AveragePool({LAST})", 2, [1, "nan"]),
    ("openvino@2026.5.1", f"AveragePool({LAST})", 2, [1]),
    ("openvino@2026.5.1", OVERHANG, 2, [1, 2 / 3]),
    ("openvino@2024.6.0", f"AveragePool({DILATED})", 3, [1.5, 2.5]),
    ("openvino@2026.5.1", VALID, 3, [2, 3]),
    ("opencv@4.14.0.94", OVERHANG, 2, [1.5, 2]),
    ("opencv@4.10", f"MaxPool({LAST})", 2, [1, 0]),
    ("opencv@4.14", f"MaxPool({DILATED})", 3, [2, 3]),
    ("opencv@5.0.0", LOWER, 3, [2, 3]),
    ("opencv@5.1.0.95", LOWER, 3, [1, 3]),
    ("mnn@3.6.1", f"MaxPool({LAST})", 2, [1, 2]),
    ("mnn@3.6.1", f"AveragePool({UNEVEN.format(0, 1)}, count_include_pad=1)", 2, [1.5, 2]),
    ("ncnn@1.0.20261020", f"MaxPool({UNEVEN.format(1, 0)})", 2, [LOWEST, 1, 2, 2]),
    ("tract@0.23.9", OVERHANG, 2, [1, 1]),
    ("tvm@0.27.0.post1", LOWER, 3, [2]),
]


class RuntimesTest(CommandTest):
    def values(self, layer, length, *options):
        found = self.answer("run", layer, "--input", f"1x1x1x{length}", "--opset", "22", *options)
        self.assertEqual(found["evidence"], "measured")
        return found["values"]

    def verdict(self, layer, shape, target, *options):
        (found,) = self.answer("explain", layer, "--input", shape, "--on", target, *options)[
            "targets"
        ]
        return found

    def test_run_gives_what_each_runtime_gives(self):
        for target, layer, length, expected in SEEN:
            with self.subTest(target=target, layer=layer):
                values = self.values(layer, length, "--as", target)
                self.assertEqual(len(values), len(expected))
                for value, wanted in zip(values, expected, strict=True):
                    self.assertAlmostEqual(value, wanted, delta=None if wanted == "nan" else 1e-6)

    def test_opencv_4_divides_by_who_wrote_the_model(self):
        self.assertEqual(self.values(OVERHANG, 2, "--as=opencv@4.14", "--producer=pytorch"), [1, 1])
        layer = "avg_pool2d(3, 1, 1, count_include_pad=False)"
        found = self.verdict(layer, "1x1x4x4", "opencv@4.14")
        self.assertEqual(found["cause_id"], "pads_always_counted")
        found = self.verdict(layer, "1x1x4x4", "opencv@4.14", "--producer=tf2onnx")
        self.assertEqual(found["verdict"], "rounding")

    def test_opencv_5_does_so_where_the_attribute_is_left_out(self):
        node = "AveragePool(kernel_shape=[3, 3], pads=[1, 1, 1, 1]{})"
        for attribute, verdict in (("", "divisor"), (", count_include_pad=0", "rounding")):
            found = self.verdict(node.format(attribute), "1x1x4x4", "opencv", "--producer=pytorch")
            self.assertEqual(found["verdict"], verdict)

    def test_run_has_no_values_for_a_refusal_a_crash_garbage_or_an_unknown(self):
        volume = "MaxPool(kernel_shape=[2, 2, 2], strides=[2, 2, 2]{})"
        for layer, shape, target, words in (
            (f"MaxPool({DILATED})", "1x1x1x3", "ncnn", "does not take"),
            (volume.format(""), "1x1x2x2x2", "mnn", "kills the process"),
            (volume.format(", pads=[0, 0, 0, 0, 0, 0]"), "2x1x2x2x2", "mnn", "stale memory"),
            (
                "ConvTranspose(weight=[1, 1, 2], output_shape=[3])",
                "1x1x2",
                "mnn",
                "can be predicted",
            ),
            ("GlobalLpPool()", "1x1x4", "tract", "no rule"),
            ("max_pool1d(2)", "1x1x4", "tensorrt-rtx", "sizes only"),
        ):
            self.assert_refused(["run", layer, "--input", shape, "--as", target], words)

    def test_mnn_names_each_of_its_faults(self):
        for layer, shape, verdict, cause in (
            ("avg_pool3d(2)", "1x2x4x4x4", "rounding", "arithmetic"),
            ("Conv3d(4, 4, 3, 4, 1, groups=2)", "1x4x3x8x8", "unknown", "garbage"),
            ("Conv3d(4, 4, 3, 4, 1, groups=2)", "1x4x4x8x8", "rounding", "arithmetic"),
            ("ConvTranspose2d(2, 2, 1, 4, 2, groups=2)", "1x2x4x4", "refused", "crash"),
            ("avg_pool3d(2)", "2x2x4x4x4", "windows", "first_image_only"),
            ("ConvTranspose3d(2, 3, 2, 2)", "1x2x3x3x3", "windows", "bias_misplaced"),
            ("ConvTranspose3d(2, 3, 3, padding=2)", "1x2x4x4x4", "rounding", "arithmetic"),
            ("ConvTranspose3d(2, 4, 1, groups=2)", "1x2x3x3x3", "windows", "bias_misplaced"),
            ("ConvTranspose3d(2, 4, 1, groups=2, bias=False)", "1x2x3x3x3", "unknown", "garbage"),
            (
                "MaxPool2d(3, 2, 1, return_indices=True)",
                "1x1x4x4",
                "windows",
                "padded_windows_skipped",
            ),
            ("MaxPool2d(2, ceil_mode=True, return_indices=True)", "1x1x3x3", "identical", "none"),
            (
                "ConvTranspose(weight=[4, 1, 2], group=2, output_shape=[3])",
                "1x4x2",
                "refused",
                "refusal_or_crash",
            ),
        ):
            with self.subTest(layer=layer, shape=shape):
                found = self.verdict(layer, shape, "mnn")
                self.assertEqual((found["verdict"], found["cause_id"] or "none"), (verdict, cause))

    def test_what_was_not_measured_is_unknown(self):
        found = self.verdict("max_pool2d(2)", "1x1x4x4", "openvino", "--dtype=float16")
        self.assertEqual((found["verdict"], found["cause_id"]), ("unknown", "no_rule"))
        self.assertIsNone(found["shape"])
        self.assertEqual(
            self.verdict("max_pool2d(2)", "1x1x4x4", "tvm@0.20")["evidence"], "assumed"
        )

    def test_explain_keeps_to_five_families_and_names_the_others_that_differ(self):
        def families(*options):
            found = self.answer("explain", CEIL_PAD, "--input", "1x1x4x4", *options)
            return {entry["target"].partition("@")[0] for entry in found["targets"]}

        usual = {"torch", "onnx", "onnx-inference", "onnxruntime", "tensorrt"}
        self.assertEqual(families(), usual)
        further = {"openvino", "opencv", "mnn", "ncnn", "tract", "tvm", "tensorrt-rtx"}
        self.assertEqual(families("--on", "all"), usual | further)
        last = self.call("explain", CEIL_PAD, "--input", "1x1x4x4").stdout.split("\n\n")[-1]
        self.assertIn("openvino@2024.6.0 to 2026.5.1, opencv@5.0.0, ncnn", last)
        self.assertNotIn("tract", last)

    def test_a_clean_verdict_names_its_back_end(self):
        self.assertIn("CPU provider", self.verdict(CEIL_PAD, "1x1x4x4", "onnxruntime")["scope"])
        text = self.call("explain", CEIL_PAD, "--input", "1x1x4x4", "--on", "onnxruntime").stdout
        self.assertIn("CPU provider", text)

    def test_a_runtime_without_rules_gets_no_suggestion(self):
        ask = ["explain", CEIL_PAD, "--input", "1x1x4x4", "--on"]
        others = "onnxruntime-gpu ort-cuda onnxruntime:cuda@1.23 CUDAExecutionProvider openvino-gpu"
        for name in (*others.split(), "coreml", "tflite", "tnn", "rknn", "webnn"):
            message = self.call(*ask, name, status=2).stderr
            self.assertIn("no rules", message)
            self.assertIn("conformance suite", message)
            self.assertNotIn("did you mean", message)
        self.assert_refused([*ask, "openvion"], "did you mean openvino?")

    def test_tensorrt_has_its_limits(self):
        found = self.verdict("avg_pool2d(512)", "1x1x512x512", "tensorrt@11")
        self.assertEqual(
            (found["cause_id"], found["rewrite"]["name"]), ("window_too_large", "per_axis")
        )
        node = "AveragePool(kernel_shape=[4, 4], pads=[0, 0, 3, 3])"
        self.assertEqual(self.verdict(node, "1x1x8x8", "tensorrt@8.4")["verdict"], "refused")
        self.assertEqual(self.verdict(node, "1x1x8x8", "tensorrt@8.5")["verdict"], "rounding")

    def test_the_overhang_that_users_of_tensorrt_7_1_saw(self):
        """NVIDIA/TensorRT#779: 0.75 where PyTorch has 1."""
        found = self.verdict("avg_pool2d(4, 2, ceil_mode=True)", "1x1x4x5", "tensorrt@7.1.3")
        self.assertEqual(
            (found["cause_id"], found["evidence"]), ("whole_kernel_divisor", "reported")
        )
        self.assertIn("by 12 in PyTorch and by 16", found["cause"])
