"""Prints one JSON line for each distinct pooling or convolution layer of a model, with its shape,
type and layout. `conform --layers` and `bench --layers` read such a file.

A dynamic batch is taken at its least size. Exits 1 if a node is left out, and says why.
"""

import argparse
import json
import sys

from poolproof import Error, conformance
from poolproof._text import printable
from poolproof.cli import model_options
from poolproof.onnx._check.analysis import Question, analyse
from poolproof.onnx._check.operands import bias_of
from poolproof.onnx._check.site import Site
from poolproof.onnx._io.file import load
from poolproof.onnx._shapes.variants import variant_of

EXAMPLE = "poolproof-onnx layers model.onnx --input-shape x=1x3x224x224 > layers.jsonl"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.onnx")
    parser.add_argument(
        "--input-shape",
        metavar="NAME=SHAPE",
        action="append",
        default=[],
        help="an input's shape, where the file leaves it open; may be repeated",
    )


def _line(site: Site) -> str:
    intended, qdq = site.intended, site.neighbours.qdq
    if intended is None:
        raise Error(site.report.cause)
    variant = variant_of(site.step.node)
    batch, *sizes = intended.input
    if not all(isinstance(size, int) for size in sizes):
        raise Error("Its input has dynamic axes. Give --input-shape.")
    return conformance.case(
        site.quantized or intended.node or intended.layer,
        [batch if isinstance(batch, int) else batch[0], *sizes],
        claim=site.target,
        dtype=qdq.dtype if qdq and site.quantized else intended.dtype,
        channels_last=variant is not None and variant.channels_last,
        bias=bool(intended.layer.weight_shape) and bias_of(site.step) is not None,
    ).line


def run(arguments: argparse.Namespace) -> int:
    shapes = model_options.pairs("--input-shape", arguments.input_shape, "NAME=SHAPE")
    sites = analyse(load(arguments.model), Question.of("onnx", None, shapes, None)).sites
    nodes: dict[str, list[str]] = {}
    for site in sites:
        try:
            nodes.setdefault(_line(site), []).append(site.report.name)
        except Error as error:
            message = f"'{site.report.name}' is left out. {error}"
            print(f"poolproof-onnx: {printable(message)}", file=sys.stderr)
    for line, names in nodes.items():
        print(json.dumps(json.loads(line) | {"note": ", ".join(names)}))
    return 0 if sum(map(len, nodes.values())) == len(sites) else 1
