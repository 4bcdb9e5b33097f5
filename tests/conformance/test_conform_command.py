"""`poolproof conform`, from outside."""

import json
import os
import pty
import signal
import subprocess
import time
from xml.etree import ElementTree

from harness import CommandTest, load, save

ROWS = ["--filter", "max_pool1d.sweep"]


def answer_max_pool1d(root, keep_last_window=False):
    """A kernel that knows only what the folder says."""
    for case in json.loads((root / "suite.json").read_text())["cases"]:
        folder, attributes = root / case["name"], case["attributes"]
        (kernel,), (stride,), (pad,) = (attributes[k] for k in ("kernel_size", "stride", "padding"))
        _, (_, _, size), row = load(folder / "input.npy")
        last = size + pad - kernel + (stride - 1 if attributes["ceil_mode"] else 0)
        starts = [at for at in range(-pad, last + 1, stride) if at < size or keep_last_window]
        maxima = [max(row[max(at, 0) : at + kernel], default=0) for at in starts]
        save(folder / "output.npy", (1, 1, len(maxima)), maxima)


class ConformTest(CommandTest):
    def test_our_back_ends_pass(self):
        for backend in ("reference", "cpu"):
            report = self.answer("conform", "--backend", backend, "--filter", "lanes")
            self.assertEqual((report["ok"], report["label"]), (True, backend))
            self.assertEqual(report["passed"], len(report["cases"]))

    def test_the_report_names_the_claim(self):
        claim = ["--as", "onnxruntime@1.23.2", "--opset", 19, "--optimize", "off"]
        done = self.call("conform", *claim, "--promise", "rounding", "--filter", "auto_pad")
        self.assert_has(
            done.stdout, "cpu as onnxruntime@1.23.2 at opset 19, optimiser off, up to rounding"
        )
        self.assertEqual(done.stderr, "")

    def test_shards_divide_what_the_filters_leave(self):
        chosen = ["conform", "--list", "--filter", "1d", "--filter", "3d", "--exclude", "avg"]
        names = self.call(*chosen).stdout.split()
        self.assertEqual(
            {name.split(".")[0][:-2] for name in names},
            {"max_pool", "adaptive_max_pool", "conv", "conv_transpose"},
        )
        self.assertEqual({name.split(".")[0][-2:] for name in names}, {"1d", "3d"})
        parts = [self.call(*chosen, "--shard", f"{i}/2").stdout.split() for i in (1, 2)]
        self.assertEqual(parts, [names[0::2], names[1::2]])
        self.assertEqual([case["name"] for case in self.answer(*chosen)["cases"]], names)

    def test_own_cases_go_through_a_folder(self):
        for source in (
            ["--random", 40, "--seed", 5],
            ["--suite-version", 2, "--filter", "scatter"],
        ):
            folder = self.folder / source[0].strip("-")
            count = self.answer("conform", "--write", folder.name, *source)["written"]
            for case in filter(lambda path: path.is_dir(), folder.iterdir()):
                for expected in case.glob("expected*"):
                    expected.rename(
                        case / ("indices.npy" if "ind" in expected.name else "output.npy")
                    )
            self.assertEqual(self.answer("conform", "--grade", folder.name)["passed"], count)

    def test_suite_1_says_that_2_reaches_further(self):
        self.assert_has(self.call("conform", *ROWS).stdout, "Suite version 2 reaches real sizes")

    def test_a_kernel_in_another_language(self):
        count = self.answer("conform", "--write", "cases", *ROWS)["written"]
        self.assert_has(
            self.call("conform", "--grade", "cases", status=1).stdout,
            f"{count} failed",
            "has neither output.npy nor answer.json",
        )
        answer_max_pool1d(self.folder / "cases")
        self.assertEqual(self.answer("conform", "--grade", "cases")["passed"], count)

        answer_max_pool1d(self.folder / "cases", keep_last_window=True)
        done = self.call("conform", "--grade", "cases", "--json", status=1)
        (finding,) = json.loads(done.stdout)["findings"]
        self.assertEqual(finding["diagnosis"], "last_window_kept")
        self.assertTrue(finding["smallest"]["attributes"]["ceil_mode"])

    def test_junit_tells_failed_from_unsupported(self):
        count = self.answer("conform", "--write", "cases", *ROWS)["written"]
        answer_max_pool1d(self.folder / "cases")
        cut, declined = (self.folder / "cases" / f"max_pool1d.sweep.float32.{i}" for i in (1, 2))
        (cut / "output.npy").write_bytes((cut / "output.npy").read_bytes()[:-2])
        (declined / "output.npy").unlink()
        (declined / "answer.json").write_text('{"unsupported": "a < b & \\u0001"}')
        self.call("conform", "--grade", "cases", "--junit", "report.xml", status=1)

        (suite,) = ElementTree.parse(self.folder / "report.xml").getroot()
        counts = [int(suite.get(key)) for key in ("tests", "failures", "skipped")]
        self.assertEqual((len(suite), counts), (count, [count, 1, 1]))
        self.assertIn("output.npy", suite[0].find("failure").get("message"))
        self.assertIn("unsupported: a < b &", suite[1].find("skipped").get("message"))

    def test_a_slow_run_draws_a_progress_bar_on_a_terminal(self):
        leader, follower = pty.openpty()
        self.addCleanup(os.close, leader)
        self.addCleanup(os.close, follower)
        root = self.folder / "cases"
        with subprocess.Popen(
            ["poolproof", "conform", "--write", root],
            stdout=subprocess.DEVNULL,
            stderr=follower,
            env={**os.environ, "TERM": "xterm"},
        ) as process:
            while not root.exists() and process.poll() is None:
                time.sleep(0.001)
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.6)
            written = len(list(root.iterdir()))
            process.send_signal(signal.SIGCONT)
        if written >= len(list(root.iterdir())) - 1:
            self.skipTest("the run was over before it could be slowed down")
        os.set_blocking(leader, False)
        self.assertRegex(os.read(leader, 4096), rb"conform \[[#.]{40}\] \d+/\d+")

    def test_bad_input(self):
        for arguments, message in (
            (["--filter", "softmax"], "filter leaves no case"),
            (["--shard", "3/2"], "shard is 3 of 2"),
            (["--shard", "half"], "must look like 2/4"),
            (["--suite-version", "3"], "suite_version is 3"),
            (["--threads", "0"], "threads"),
            (["--as", "troch"], "troch"),
            (["--list", "--write", "cases"], "exclude each other"),
            (["--write", "cases", "--junit", "report.xml"], "grade nothing"),
            (["--write", "missing/cases"], "cannot be made"),
            (["--grade", "missing"], "suite.json"),
            (["--grade", "cases", "--as", "onnx"], "takes the target from the folder"),
            (["--filter", "empty", "--junit", "missing/report.xml"], "report.xml"),
        ):
            with self.subTest(arguments=arguments):
                self.assert_refused(["conform", *arguments], message)
