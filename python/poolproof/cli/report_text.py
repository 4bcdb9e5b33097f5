"""A report of `check`, for people."""

import textwrap

from poolproof._text import printable
from poolproof.cli.output import print_line
from poolproof.onnx import Contradiction, NodeReport, Note, Report
from poolproof.onnx._check import wording

_WIDTH = 100


def print_paragraph(text: str, indent: int = 4) -> None:
    margin = " " * indent
    lines = textwrap.wrap(
        printable(text), _WIDTH - indent, break_long_words=False, break_on_hyphens=False
    )
    for line in lines:
        print_line(margin + line)


def print_target(report: Report) -> None:
    print_line(wording.target_line(report))
    for line in wording.scope_lines(report):
        print_paragraph(line)


def print_heading(item: NodeReport | Contradiction | Note, label: str = "") -> None:
    print_line(f"{label or wording.label(item):<9}  {wording.subject(item)}")


def print_item(item: NodeReport | Contradiction | Note, report: Report) -> None:
    print_heading(item)
    for text in filter(None, (*wording.paragraphs(item, report), wording.advice(item))):
        print_paragraph(text)
