"""Runs ONNX's own node tests for poolproof's operators, as the installed onnx package has them."""

import argparse
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from cases import Case
from onnx.backend.test.case import node as node_tests
from packaging.version import Version

OPERATORS = [
    "AveragePool",
    "MaxPool",
    "GlobalAveragePool",
    "GlobalMaxPool",
    "LpPool",
    "GlobalLpPool",
    "MaxUnpool",
    "Conv",
    "ConvTranspose",
]

# This release changed the test's answer: it divides a window that overhangs the padding by the
# whole kernel. The same test in earlier releases leaves the overhang out, so no implementation
# passes both. poolproof's `onnx` follows the earlier ones, as PyTorch and ONNX Runtime do, and this
# one test is held against an old runtime that does divide by the whole kernel.
REVERSED_IN = "1.24.0"
REVERSED_TEST = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
WHOLE_KERNEL_TARGET = ("onnxruntime@1.20.1", 19)

# Before that release, this test read MaxUnpool's indices in the shape without output_shape. It now
# reads them in output_shape, as PyTorch, ONNX Runtime and poolproof do. So its earlier form must
# fail, and so must a test with more spatial axes than poolproof handles.
REVERSED_UNPOOL_TEST = "test_maxunpool_export_with_output_shape"
FOUR_AXES_TEST = "test_maxunpool_export_4d"


def cannot_pass(name: str) -> bool:
    earlier = Version(onnx.__version__) < Version(REVERSED_IN)
    return name == FOUR_AXES_TEST or (earlier and name == REVERSED_UNPOOL_TEST)


def tested_operators() -> list[str]:
    """GlobalLpPool has node tests only from the release that reversed the two above."""
    earlier = Version(onnx.__version__) < Version(REVERSED_IN)
    return [name for name in OPERATORS if not (earlier and name == "GlobalLpPool")]


def collect() -> list[Any]:
    # Importing a module registers its tests. collect_testcases would build every operator's.
    for operator in tested_operators():
        importlib.import_module(f"{node_tests.__name__}.{operator.lower()}")
    return list(node_tests._NodeTestCases)


def to_case(model: Any, inputs: list[Any], opset: int) -> Case:
    (node,) = model.graph.node
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    if node.op_type == "MaxUnpool" and len(inputs) > 2:
        attributes["output_shape"] = inputs[2].tolist()
    if node.op_type.startswith("Conv"):
        attributes["weight"] = list(inputs[1].shape)
    if len(node.output) > 1:
        attributes["indices"] = True
    x = inputs[0]
    bias = "weight" in attributes and len(inputs) > 2
    return Case(node.op_type, attributes, list(x.shape), x.dtype.name, bias=bias, opset=opset)


def check(replay: Path, test: Any, target: str, opset: int, folder: Path) -> None:
    for inputs, expected in test.data_sets:
        unpools = test.model.graph.node[0].op_type == "MaxUnpool"
        for name, values in zip(
            ["x", "indices"] if unpools else ["x", "weight", "bias"], inputs, strict=False
        ):
            values.tofile(folder / name)
        command = [str(replay), "run", target, str(to_case(test.model, inputs, opset)), str(folder)]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        shape, *outputs = (np.array(line.split(), float) for line in printed.splitlines())
        for actual, wanted in zip(outputs, expected, strict=False):
            np.testing.assert_array_equal(shape, wanted.shape)
            np.testing.assert_allclose(actual, wanted.ravel(), rtol=test.rtol, atol=test.atol)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replay", type=Path, help="the program built from tests/recorded")
    replay = parser.parse_args().replay
    tests = collect()
    if untested := set(tested_operators()) - {test.model.graph.node[0].op_type for test in tests}:
        sys.exit(f"onnx {onnx.__version__} has no node test for {sorted(untested)}")
    passed = failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for test in tests:
            target, opset = "onnx", test.model.opset_import[0].version
            if (onnx.__version__, test.name) == (REVERSED_IN, REVERSED_TEST):
                target, opset = WHOLE_KERNEL_TARGET
                print(f"{test.name} reverses earlier releases; holding it against {target}")
            try:
                check(replay, test, target, opset, Path(folder))
                passed += target == "onnx"
                problem = (
                    "it passes, but is listed as one that cannot" if cannot_pass(test.name) else ""
                )
            except (AssertionError, subprocess.CalledProcessError) as error:
                problem = "" if cannot_pass(test.name) else str(error)
            if problem:
                failures += 1
                print(f"{test.name} failed: {problem}")
            elif cannot_pass(test.name):
                print(f"{test.name} cannot pass; see docs/exactness.md")
    print(
        f"{passed} of {len(tests)} node tests of onnx {onnx.__version__} pass on the target `onnx`"
    )
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
