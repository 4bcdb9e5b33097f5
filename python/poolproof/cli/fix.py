"""Writes a copy of a model in which the nodes that a target gets wrong are rewritten with standard
operators, and declared shapes are corrected. Everything else stays as it was.

Exits 1 if a finding remains.
"""

import argparse

from poolproof.cli import model_options, report_text
from poolproof.cli.output import print_json, print_line, progress_bar
from poolproof.onnx import FixResult, fix
from poolproof.onnx._check.wording import counted

EXAMPLE = "poolproof-onnx fix model.onnx -o fixed.onnx --against model.pt2"

_LABELS = {
    "bit_identical": "bit-identical",
    "rounding": "equal up to rounding",
    "finite_only": "finite inputs only",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.onnx")
    parser.add_argument(
        "-o", "--output", metavar="FIXED.onnx", required=True, help="the file to write"
    )
    model_options.add_target(parser)
    parser.add_argument(
        "--exact",
        action="store_true",
        help="ask for equal bits and for maxima that keep NaN, and say where there are none",
    )
    parser.add_argument(
        "--finite-inputs",
        action="store_true",
        help="no layer meets NaN or infinity, so cheaper rewrites will do",
    )
    model_options.add_model_options(parser)


def _print(result: FixResult, output: str) -> None:
    report_text.print_target(result.report)
    for change in result.changes:
        if change.exactness:
            print_line(f"rewrote    {change.name}  ({_LABELS[change.exactness]})")
        else:
            print_line(f"corrected  {change.name}  ({change.kind.replace('_', ' ')})")
        report_text.print_paragraph(change.description)
        if change.cost is not None:
            report_text.print_paragraph(
                f"Estimated cost, in passes over its input: {change.cost:g}"
            )
    for item in (*result.report.findings, *result.report.notes):
        report_text.print_item(item, result.report)
    left = counted(len(result.report.findings), "finding")
    print_line(f"wrote {output}: {counted(len(result.changes), 'change')}, {left} left")


def run(arguments: argparse.Namespace) -> int:
    with progress_bar("fix") as progress:
        result = fix(
            arguments.model,
            arguments.output,
            exact=arguments.exact,
            finite_inputs=arguments.finite_inputs,
            progress=progress,
            **model_options.target_options(arguments),
            **model_options.model_options(arguments),
        )
    if arguments.json:
        print_json(result.to_json())
    else:
        _print(result, arguments.output)
    return 0 if result.ok else 1
