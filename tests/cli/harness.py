"""Runs the poolproof command that is first on PATH."""

import ast
import json
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

CEIL_PAD = "avg_pool2d(kernel_size=3, stride=2, padding=1, ceil_mode=True, count_include_pad=True)"
UPSAMPLE = "ConvTranspose2d(256, 256, kernel_size=3, stride=2, padding=1, output_padding=1)"
CODES = {"<f2": "e", "<f4": "f", "<f8": "d", "<i8": "q"}


def float32(values):
    return struct.pack(f"<{len(values)}f", *values)


def save(path, shape, values, descr="<f4"):
    header = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode() + b"\n"
    data = struct.pack(f"<{len(values)}{CODES[descr]}", *values)
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data)
    return path


def load(path):
    """The element type, the shape and the flat values of a .npy file."""
    head, _, data = path.read_bytes()[10:].partition(b"\n")
    header = ast.literal_eval(head.decode())
    values = [value for (value,) in struct.iter_unpack(CODES[header["descr"]], data)]
    return header["descr"], header["shape"], values


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="poolproof тест 池 ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, *arguments, status=0, **options):
        done = subprocess.run(
            ["poolproof", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            cwd=self.folder,
            timeout=60,
            **options,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def answer(self, *arguments):
        return json.loads(self.call(*arguments, "--json").stdout)

    def assert_has(self, text, *parts):
        for part in parts:
            self.assertIn(part, " ".join(text.split()))

    def assert_refused(self, arguments, *parts, **options):
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        done = self.call(*arguments, status=2, **options)
        self.assert_has(done.stderr, *parts)
        self.assertEqual(done.stdout, "")
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)
