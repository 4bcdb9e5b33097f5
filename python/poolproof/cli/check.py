"""Lists each pooling, Conv and ConvTranspose node with its verdict on a target: whether it gives
PyTorch's answer there at every size, and if not, why. Needs no data and no PyTorch.

Exits 1 on a finding.
"""

import argparse

from poolproof.cli import model_options, report_text
from poolproof.cli.output import print_json, print_line
from poolproof.cli.report_text import counted
from poolproof.onnx import check

EXAMPLE = "poolproof-onnx check model.onnx --on onnxruntime@1.23.2"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.onnx")
    model_options.add_target(parser)
    model_options.add_model_options(parser)


def run(arguments: argparse.Namespace) -> int:
    report = check(
        arguments.model,
        on=arguments.on,
        portable=arguments.portable,
        producer=arguments.producer,
        **model_options.model_options(arguments),
    )
    if arguments.json:
        print_json(report.to_json())
    else:
        report_text.print_target(report)
        for node in report.nodes:
            report_text.print_node(node)
        report_text.print_contradictions_and_notes(report)
        nodes = counted(report_text.node_count(report), "node")
        print_line(f"{nodes}, {counted(len(report.findings), 'finding')}")
    return 0 if report.ok else 1
