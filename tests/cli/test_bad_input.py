"""Bad input gets status 2 and its cause, and changes no file."""

import os
import re
import resource
import unittest

from harness import CommandTest, save


def cap(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


class BadInputTest(CommandTest):
    def test_bad_layers_and_shapes(self):
        cases = [
            ("avg_pool2d(3, stride=0)", "1x1x4x4", "stride[0] is 0", "at least 1"),
            ("avg_pool2d(3, padding=2)", "1x1x4x4", "padding[0] is 2", "at most 1"),
            ("avg_pool2d(3)", "4x4", "rank 2", "rank 4"),
            ("avg_pool2d(3, celi_mode=True)", "1x1x4x4", "celi_mode", "did you mean ceil_mode?"),
            ("avg_pool2d(1)", "9999999999x9999999999x1x1", "9999999999", "overflows"),
            ("avg_pool2d(1)", "1x1xfourx4", "input", "'four'"),
        ]
        for layer, shape, *parts in cases:
            with self.subTest(layer=layer, shape=shape):
                self.assert_refused(["explain", layer, "--input", shape], *parts)
                self.assert_refused(["run", layer, "--input", shape, "--out", "y.npy"], *parts)

    def test_bad_options(self):
        question = ["explain", "avg_pool1d(2)", "--input", "1x1x4"]
        self.assert_refused(["explian"], "did you mean explain?")
        self.assert_refused(question[:2], "--input")
        self.assert_refused([*question, "--opste", "19"], "did you mean --opset?")
        self.assert_refused([*question, "--opset", "0"], "opset is 0")
        self.assert_refused([*question, "--opset", "99999999999"], "overflows")
        self.assert_refused([*question, "--optimize", "maybe"], "--optimize")
        self.assert_refused([*question, "--on", "tensorrtt"], "did you mean tensorrt?")

    def test_bad_files(self):
        x = save(self.folder / "x.npy", (1, 1, 4), [1, 2, 3, 4])
        save(self.folder / "lying.npy", (1, 1, 10**12), [1, 2])
        run = ["run", "max_pool1d(2)", "--input"]
        self.assert_refused([*run, "missing.npy"], "'missing.npy' cannot be read")
        self.assert_refused([*run, "lying.npy"], "'lying.npy' is truncated")
        self.assert_refused([*run, self.folder], "is a folder")
        self.assert_refused([*run, x, "--out", "./x.npy"], "same file")
        self.assert_refused(
            [*run, x, "--out", "y.npy", "--indices", "nowhere/i.npy"], "nowhere/i.npy"
        )
        self.assert_refused([*run, "\x1b[2J.npy"], "\\x1b[2J.npy")

    def test_a_full_disk_leaves_the_old_file(self):
        (self.folder / "y.npy").write_text("old")
        self.assert_refused(
            ["run", "avg_pool1d(1)", "--input", "1x1x100000", "--out", "y.npy"],
            "cannot be written",
            **cap(resource.RLIMIT_FSIZE, 4096),
        )

    @unittest.skipIf(os.environ.get("POOLPROOF_SANITIZE"), "sanitizers reserve terabytes")
    def test_limits_under_a_memory_cap(self):
        cases = [
            ("adaptive_avg_pool2d(100000)", "1x1x1x1", "MiB of memory"),
            ("avg_pool2d(2)", "1x1x40000x40000", "MiB of memory"),
            ("avg_pool2d(5000, stride=1)", "1x1x10000x10000", "taps"),
        ]
        for layer, shape, part in cases:
            with self.subTest(layer=layer):
                self.assert_refused(
                    ["run", layer, "--input", shape],
                    part,
                    "limit",
                    **cap(resource.RLIMIT_AS, 4 << 30),
                )

    def test_every_command_has_help_with_an_example_and_json(self):
        listed = self.call("--help").stdout.partition("Subcommands:")[2].partition("Exit status")[0]
        commands = re.findall(r"^  (\w+)", listed, re.MULTILINE)
        self.assertIn("explain", commands)
        for command in commands:
            self.assert_has(
                self.call(command, "--help").stdout, f"poolproof {command} ", "Examples:", "--json"
            )
