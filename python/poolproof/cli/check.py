"""Says of each pooling, Conv and ConvTranspose node whether it gives PyTorch's answer on a target
at every size, and if not, why. Needs no data, and PyTorch only for --against.

Exits 1 on a finding that the baseline does not accept.
"""

import argparse
from collections import Counter
from pathlib import Path

from poolproof._error import Error
from poolproof.cli import model_options, report_text
from poolproof.cli.output import (
    print_error,
    print_json,
    print_line,
    progress_bar,
    require_writable,
    write_whole,
)
from poolproof.onnx import Decision, Gate, Note, Report, check
from poolproof.onnx._check import wording
from poolproof.onnx._check.wording import counted

EXAMPLE = "poolproof-onnx check model.onnx --against model.pt2 --on onnxruntime@1.23.2"

_OUTPUTS = ("write_baseline", "junit", "html")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", metavar="MODEL.onnx", nargs="+")
    model_options.add_target(parser)
    model_options.add_model_options(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="list the right nodes too")
    add = parser.add_argument_group("as a CI gate").add_argument
    add("--baseline", type=Path, metavar="FILE", help="the findings and notes that are accepted")
    add("--write-baseline", type=Path, metavar="FILE", help="accept what fails now, in this file")
    for name, default, what in (
        ("unchecked", "fail", "unchecked nodes"),
        ("notes", "pass", "notes"),
    ):
        text = f"what {what} do (default: {default})"
        add(f"--{name}", choices=("fail", "pass"), default=default, help=text)
    add("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    add("--html", type=Path, metavar="FILE", help="also write one self-contained page")


def _print(decision: Decision, *, verbose: bool) -> None:
    report = decision.report
    report_text.print_target(report)
    for item, standing in decision.items:
        if standing == "accepted" and not verbose:
            report_text.print_heading(item, standing)
        else:
            report_text.print_item(item, report)
    for entry in decision.gone:
        print_line(f"{'gone':<9}  {entry.name}  ({entry.cause_id}, which the baseline accepts)")
    for node in report.nodes if verbose else ():
        if not node.is_finding:
            report_text.print_heading(node)
    report_text.print_paragraph(wording.face_value(report) or "", 0)
    standings = Counter((isinstance(item, Note), standing) for item, standing in decision.items)
    asides = [
        f"{count} {text}"
        for count, text in (
            (standings[False, "accepted"], "accepted"),
            (standings[False, "allowed"], "unchecked and allowed"),
        )
        if count
    ]
    print_line(
        f"{counted(wording.node_count(report), 'node')}, {counted(len(report.findings), 'finding')}"
        + (f" ({', '.join(asides)})" if asides else "")
        + (f", {counted(notes, 'failing note')}" if (notes := standings[True, "failed"]) else "")
    )


def _require_outputs(arguments: argparse.Namespace) -> None:
    """Before any work, and so that nothing which is read is overwritten."""
    taken = {Path(path).resolve() for path in (*arguments.models, arguments.against) if path}
    for name in _OUTPUTS:
        if path := getattr(arguments, name):
            option = "--" + name.replace("_", "-")
            require_writable(option, path)
            if path.resolve() in taken:
                raise Error(f"{option} is '{path}', which is also another argument")
            if path.suffix.lower() in (".onnx", ".pt2"):
                raise Error(f"{option} is '{path}', which is the name of a model")
            taken.add(path.resolve())
        if arguments.baseline:
            taken.add(arguments.baseline.resolve())


def _reports(arguments: argparse.Namespace) -> tuple[list[Report], dict[str, str]]:
    """One bad file among several does not stop the others."""
    options = model_options.model_options(arguments) | model_options.target_options(arguments)
    reports, errors, models = [], {}, arguments.models
    with progress_bar("check") as progress:
        for number, model in enumerate(models):

            def within(done: int, total: int, number: int = number) -> None:
                progress(*((done, total) if len(models) == 1 else (number, len(models))))

            try:
                reports.append(check(model, **options, progress=within))
            except Error as error:
                if len(models) == 1 and not (arguments.junit or arguments.html):
                    raise
                errors[model] = str(error)
    return reports, errors


def run(arguments: argparse.Namespace) -> int:
    _require_outputs(arguments)
    rules = {
        "fail_unchecked": arguments.unchecked == "fail",
        "fail_notes": arguments.notes == "fail",
    }

    def gate(reports: list[Report], errors: dict[str, str], baseline: Path | None) -> Gate:
        return Gate(reports, baseline=baseline, errors=errors, **rules)

    baseline = arguments.baseline
    # A bad baseline is told before the work.
    gate([], {}, baseline)
    reports, errors = _reports(arguments)
    if arguments.write_baseline and not errors:
        baseline = arguments.write_baseline
        write_whole(baseline, gate(reports, errors, None).baseline_text(baseline))
    result = gate(reports, errors, baseline)
    if arguments.junit:
        write_whole(arguments.junit, result.junit())
    if arguments.html:
        write_whole(arguments.html, result.html())
    several = len(arguments.models) > 1
    if arguments.json and (several or reports):
        print_json(result.to_json() if several else result.to_json()["reports"][0])
    for decision in () if arguments.json else result.decisions:
        if several:
            print_line(f"== {decision.report.model}")
        _print(decision, verbose=arguments.verbose)
    for message in errors.values():
        print_error(message)
    if several and not arguments.json:
        failed = len(errors) + sum(not decision.ok for decision in result.decisions)
        print_line(f"== {len(arguments.models)} files, {counted(failed, 'failure')}")
    return 2 if errors else 0 if result.ok else 1
