"""A report of `check`, for people."""

import textwrap

from poolproof._text import printable
from poolproof.cli.output import print_line
from poolproof.onnx import NodeReport, Report

_WIDTH = 100
_MOST_NAMES = 5
_SOURCES = {
    "given": "",
    "installed": " (the installed one)",
    "newest": " (the newest known; none is installed)",
}


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def print_paragraph(text: str, indent: int = 4) -> None:
    margin = " " * indent
    lines = textwrap.wrap(
        printable(text), _WIDTH - indent, break_long_words=False, break_on_hyphens=False
    )
    for line in lines:
        print_line(margin + line)


def _shape(shape: tuple[int | None, ...] | None) -> str:
    return "?" if shape is None else "x".join("?" if size is None else str(size) for size in shape)


def print_target(report: Report) -> None:
    optimiser = ""
    if "onnxruntime" in report.target:
        optimiser = f", optimiser {'on' if report.optimize else 'off'}"
    print_line(
        f"target: {report.target}{_SOURCES[report.target_source]}, opset {report.opset}{optimiser}"
    )
    for target, scope in report.scopes.items():
        print_paragraph(f"For {target}, the verdicts are about {scope}.")


def node_count(report: Report) -> int:
    """With several targets, a node can have several entries."""
    if not any(node.targets for node in report.nodes):
        return len(report.nodes)
    return len({node.name for node in report.nodes})


def print_node(node: NodeReport) -> None:
    shapes = f"{_shape(node.input_shape)} -> {_shape(node.shape)}"
    print_line(f"{node.verdict:<9}  {node.name}  ({node.op_type}, {shapes})")
    if not node.is_finding:
        return
    if node.targets:
        print_paragraph(f"On {', '.join(node.targets)}.")
    if node.layer:
        origin = {"hint": ", from the hint", "metadata": ", from the exporter's metadata"}
        print_paragraph(node.layer + origin.get(node.source or "", ""))
    print_paragraph(node.cause + (f" ({node.evidence})" if node.evidence else ""))
    if node.condition and node.smallest_counterexample:
        print_paragraph(
            f"Smallest failing input: {_shape(node.smallest_counterexample)}; it {node.condition}."
        )
    if node.failing_sizes:
        sizes = ", ".join(f"{name}={size}" for name, size in node.failing_sizes.items())
        print_paragraph(f"The model gets there at {sizes}.")
    if node.advice:
        print_paragraph(node.advice)


def print_contradictions_and_notes(report: Report) -> None:
    for found in report.contradictions:
        print_line(f"{found.cause_id.replace('_', ' ')}  {found.name}")
        print_paragraph(found.cause)
        print_paragraph(found.advice)
    for note in report.notes:
        more = len(note.nodes) - _MOST_NAMES
        print_line(
            f"note  {', '.join(note.nodes[:_MOST_NAMES])}"
            + (f" and {more} more" if more > 0 else "")
        )
        print_paragraph(note.text)
