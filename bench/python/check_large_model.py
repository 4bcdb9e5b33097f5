"""Times `poolproof-onnx check` on a model with 100 MB of weights, beside merely loading it.

The model has the layers of ResNet-50 with ResNet-D's shortcuts, and dynamic height and width.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Network:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def add(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op_type}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [name], name, **attributes))
        return name

    def weight(self, *shape: int) -> str:
        name = f"weight_{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.ones(shape, np.float32), name))
        return name

    def conv(self, x: str, inputs: int, outputs: int, kernel: int, stride: int = 1) -> str:
        weights = self.weight(outputs, inputs, kernel, kernel), self.weight(outputs)
        return self.add("Conv", x, *weights, strides=[stride] * 2, pads=[kernel // 2] * 4)

    def block(self, x: str, inputs: int, width: int, stride: int) -> str:
        y = self.add("Relu", self.conv(x, inputs, width, 1))
        y = self.add("Relu", self.conv(y, width, width, 3, stride))
        y = self.conv(y, width, 4 * width, 1)
        if stride > 1:
            x = self.add("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
        if inputs != 4 * width:
            x = self.conv(x, inputs, 4 * width, 1)
        return self.add("Relu", self.add("Add", x, y))


def write_models(folder: Path) -> None:
    net, channels = Network(), 64
    x = net.add("Relu", net.conv("x", 3, channels, 7, 2))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, count in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for number in range(count):
            x = net.block(x, channels, width, 2 if number == 0 and width > 64 else 1)
            channels = 4 * width
    x = net.add("Flatten", net.add("GlobalAveragePool", x))
    x = net.add("MatMul", x, net.weight(channels, 1000))
    graph = helper.make_graph(
        net.nodes,
        "resnet50d",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["N", 3, "H", "W"])],
        [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, ["N", 1000])],
        net.weights,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    onnx.save(model, folder / "inside.onnx")
    onnx.save(model, folder / "external.onnx", save_as_external_data=True, location="weights")


def measure(*arguments: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MB of a new interpreter, its start included."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{' '.join(arguments)} ended with status {process.returncode}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="the best run counts (default: 5)")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="only write the models")
    arguments = parser.parse_args()
    if arguments.write:
        write_models(arguments.write)
        return
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts from its parent's.
        measure(__file__, "--write", folder)
        print(f"weights: {(Path(folder) / 'weights').stat().st_size / 1e6:.0f} MB")
        print(f"{'weights':10}{'command':12}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}")
        commands = {
            "check": ("-m", "poolproof.cli", "check"),
            "onnx.load": ("-c", "import onnx, sys; onnx.load(sys.argv[1])"),
        }
        for weights in ("inside", "external"):
            for name, command in commands.items():
                path = f"{folder}/{weights}.onnx"
                runs = [measure(*command, path) for _ in range(arguments.repeats)]
                wall, cpu, peak = map(min, zip(*runs, strict=True))
                print(f"{weights:10}{name:12}{wall:8.2f}{cpu:8.2f}{peak:9.0f}")


if __name__ == "__main__":
    main()
