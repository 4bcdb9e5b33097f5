"""Reads what nvcc made of the kernels: compiled_code.py NVCC OBJECT...

Each object holds its PTX as plain text, and has ptxas's report beside it in OBJECT.ptxas.
"""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

NVCC, *OBJECTS = sys.argv[1:]

# Without a rounding mode, ptxas may still fuse an addition with a multiplication.
INEXACT = re.compile(
    r"\b(?:(?:fma|rcp)\.\S+"
    r"|(?:mad|\w+(?:\.\w+)*\.(?:ftz|approx|full))(?:\.\w+)*\.b?f(?:16|32|64)\S*"
    r"|(?:add|sub|mul|div)\.(?!rn\.)(?:\w+\.)*b?f(?:16|32|64)\S*)"
)
REPORT = re.compile(
    r"Compiling entry function '(\w+)' for '(\w+)'.*?"
    r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads",
    re.DOTALL,
)


def kernels_in(ptx):
    """The body of each entry function, by its mangled name."""
    parts = re.split(r"\.entry (\w+)", ptx)[1:]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def ptx_in(path):
    return "".join(m.decode() for m in re.findall(rb"\.version \d[^\0]*", Path(path).read_bytes()))


def compile_sample(body, *flags):
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "sample.cu"), Path(folder, "sample.ptx")
        source.write_text(f"__global__ void sample(float* x) {{ {body} }}")
        subprocess.run([NVCC, "-ptx", *flags, source, "-o", result], check=True)
        return result.read_text()


class CompiledCodeTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.kernels = kernels_in("".join(map(ptx_in, OBJECTS)))
        cls.pooling = {name: body for name, body in cls.kernels.items() if "Conv" not in name}

    def test_pooling_is_never_fused_approximate_or_flushed(self):
        self.assertGreater(len(self.pooling), 50)
        for name, body in self.pooling.items():
            with self.subTest(name):
                self.assertEqual(set(INEXACT.findall(body)), set())

    def test_averages_divide_with_correct_rounding(self):
        averages = [name for name in self.pooling if re.search("Average|Lanes|Cascade", name)]
        self.assertGreater(len(averages), 20)
        for name in averages:
            with self.subTest(name):
                self.assertTrue(re.search(r"\bdiv\.rn\.f(32|64)", self.pooling[name]))

    def test_tuned_pooling_has_no_integer_division(self):
        for name, body in self.pooling.items():
            if "PoolGeneral" not in name:
                with self.subTest(name):
                    self.assertEqual(re.findall(r"\b(?:div|rem)\.[su]\d+", body), [])

    def test_no_kernel_spills(self):
        report = "".join(Path(f"{path}.ptxas").read_text() for path in OBJECTS)
        local = {(name, chip): sizes for name, chip, *sizes in REPORT.findall(report)}
        chips = {chip for _, chip in local}
        self.assertTrue(chips)
        for name in self.kernels:
            for chip in chips:
                with self.subTest(name, chip=chip):
                    self.assertEqual(local[name, chip], ["0", "0", "0"])

    def test_launch_bounds_fit_every_multiprocessor(self):
        root = Path(__file__).parents[2]
        text = """#include "launcher.cuh"
        using namespace poolproof::detail::cuda_kernels;
        struct Frugal { static constexpr int max_threads = 128, registers = 32; };
        __global__ void __launch_bounds__(128, resident_blocks<Frugal>) sample() {}"""
        chips = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (75, 86, 89, 120)]
        known = subprocess.check_output([NVCC, "--list-gpu-code"], text=True).split()
        chips = [chip for chip in chips if chip.rpartition("=")[2] in known]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "sample.cu").write_text(text)
            flags = ["-std=c++20", "--expt-relaxed-constexpr", "-Werror=all-warnings", "-fatbin"]
            includes = [f"-I{root / name}" for name in ("cuda", "include")]
            subprocess.run([NVCC, *flags, *includes, *chips, "sample.cu"], cwd=folder, check=True)

    def test_the_check_rejects_what_other_flags_give(self):
        body = "x[0] = x[1] * x[2] + x[3]; x[4] = (x[5] + x[6]) / x[7];"
        self.assertEqual(
            set(INEXACT.findall(compile_sample(body, "-prec-div=false"))),
            {"fma.rn.f32", "add.f32", "div.full.f32"},
        )
        self.assertEqual(
            set(INEXACT.findall(compile_sample(body, "-fmad=false", "-ftz=true"))),
            {"mul.rn.ftz.f32", "add.rn.ftz.f32", "div.rn.ftz.f32"},
        )


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
