"""A gate's result as JUnit XML."""

from collections.abc import Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from poolproof._text import printable
from poolproof.onnx._check import wording
from poolproof.onnx._check.report import Note
from poolproof.onnx._gate.decision import Decision

_SKIPPED = {"accepted": "accepted by the baseline", "allowed": "does not fail the gate"}


def _case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name))


def _add_cases(suite: Element, decision: Decision) -> None:
    report = decision.report
    for item, standing in decision.items:
        kind = item.id if isinstance(item, Note) else item.cause_id
        where = ", ".join(getattr(item, "targets", ()))
        name = "note" if isinstance(item, Note) else item.name
        case = _case(suite, f"{name}: {kind}" + (f" on {where}" if where else ""))
        if standing == "failed":
            cause = item.text if isinstance(item, Note) else item.cause
            result = SubElement(case, "failure", type=kind, message=printable(cause))
        else:
            result = SubElement(case, "skipped", message=_SKIPPED[standing])
        lines = wording.subject(item), *wording.paragraphs(item, report), wording.advice(item)
        result.text = "\n".join(printable(line) for line in lines if line)
    for node in report.nodes:
        if not node.is_finding:
            _case(suite, node.name)


def junit_text(decisions: Sequence[Decision], errors: Mapping[str, str]) -> str:
    root = Element("testsuites", name="poolproof check")
    for decision in decisions:
        name = printable(decision.report.model or "model")
        _add_cases(SubElement(root, "testsuite", name=name), decision)
    for model, message in errors.items():
        suite = SubElement(root, "testsuite", name=printable(model))
        SubElement(_case(suite, "model"), "error", message=printable(message))
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *root):
        for count, tag in tags.items():
            element.set(count, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
