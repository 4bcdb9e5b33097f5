"""Writes a suite of seeded random cases."""

import argparse
from pathlib import Path

from cases import HEADER
from generators import OnnxGenerator, TorchGenerator
from lp_unpool import OnnxLpUnpool, TorchLpUnpool
from quantized import OnnxQuantized
from valid_nodes import ValidNodes

KINDS = {
    "random": (TorchGenerator, OnnxGenerator),
    "lp-unpool": (TorchLpUnpool, OnnxLpUnpool),
    "quantized": (TorchGenerator, OnnxQuantized),
    "valid": (TorchGenerator, ValidNodes),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="the folder that gets the cases.txt")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--torch", type=int, required=True, help="the number of PyTorch cases")
    parser.add_argument("--onnx", type=int, required=True, help="the number of ONNX cases")
    parser.add_argument("--kind", choices=KINDS, default="random", help="the operators to draw")
    arguments = parser.parse_args()
    for_torch, for_onnx = (make(arguments.seed) for make in KINDS[arguments.kind])
    lines = [HEADER, f"# Generated with seed {arguments.seed}."]
    lines += [str(for_torch.case()) for _ in range(arguments.torch)]
    lines += [str(for_onnx.case()) for _ in range(arguments.onnx)]
    arguments.suite.mkdir(parents=True, exist_ok=True)
    (arguments.suite / "cases.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
