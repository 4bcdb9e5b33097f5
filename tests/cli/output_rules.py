"""How a command treats its output file. Each command's tests inherit these."""

import os
import shutil
import signal
import stat
import subprocess
import time

from harness import CommandTest


class OutputRules(CommandTest):
    def command(self, output, large=False):
        """The words of a command that writes `output`; with `large`, slowly enough to stop it."""
        raise NotImplementedError

    def write(self, output, prefix=(), **options):
        words = [*prefix, *self.command(output)]
        return subprocess.run(words, cwd=self.folder, capture_output=True, text=True, **options)

    def hidden_files(self):
        return list(self.folder.rglob(".*"))

    def test_a_symbolic_link_keeps_pointing_at_the_new_file(self):
        self.assertEqual(self.write("plain").returncode, 0)
        (self.folder / "real").mkdir()
        (self.folder / "real/old").write_text("old")
        (self.folder / "real/old").chmod(0o600)
        for name in ("old", "missing"):
            with self.subTest(name=name):
                (self.folder / name).symlink_to(f"real/{name}")
                self.assertEqual(self.write(name).returncode, 0)
                self.assertTrue((self.folder / name).is_symlink())
                self.assertEqual(
                    (self.folder / "real" / name).read_bytes(), (self.folder / "plain").read_bytes()
                )
        self.assertEqual(stat.S_IMODE((self.folder / "real/old").stat().st_mode), 0o600)

    def test_a_loop_of_links_is_an_error(self):
        (self.folder / "loop").symlink_to("loop")
        done = self.write("loop")
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assert_has(done.stderr, "'loop' cannot be written", "symbolic links")

    def test_a_read_only_file_is_kept(self):
        prefix = []
        if os.geteuid() == 0:  # Root may write anything, unless it gives that right up.
            prefix = ["setpriv", "--bounding-set=-dac_override"]
            if not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode:
                self.skipTest("root cannot give up its right to write")
        (self.folder / "kept").write_text("old")
        (self.folder / "kept").chmod(0o444)
        done = self.write("kept", prefix)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assert_has(done.stderr, "'kept' cannot be written: Permission denied")
        self.assertEqual((self.folder / "kept").read_text(), "old")

    def test_a_closed_standard_output_is_an_error(self):
        done = self.write("out", preexec_fn=lambda: os.close(1))
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assert_has(done.stderr, "standard output cannot be written")
        self.assertNotIn("Traceback", done.stderr)

    def test_a_signal_leaves_the_old_file_and_no_other(self):
        words = self.command("out", large=True)
        (self.folder / "out").write_text("old")
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            with self.subTest(signal=number.name):
                self.interrupt(words, number, self.hidden_files)
                self.assertEqual(self.hidden_files(), [])
                self.assertEqual((self.folder / "out").read_text(), "old")

    def interrupt(self, words, number, has_begun):
        with subprocess.Popen(
            words,
            cwd=self.folder,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
        ) as process:
            while not has_begun() and process.poll() is None:
                time.sleep(0.001)
            process.send_signal(number)
            self.assertEqual(process.communicate(timeout=60)[1], b"")
        self.assertIn(process.returncode, (-number, 128 + number))
