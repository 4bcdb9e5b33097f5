"""A gate's result as one HTML page. It is built as a tree, so that names from a model stay text."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from poolproof._text import printable
from poolproof.onnx._check import wording
from poolproof.onnx._check.report import Cells, NodeReport, Note, Report
from poolproof.onnx._gate.baseline import Item
from poolproof.onnx._gate.decision import Decision, Standing

_STANDINGS = {"failed": "", "accepted": "accepted by the baseline", "allowed": "does not fail"}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def _tag(tag: str, text: str = "", *children: Element, kind: str = "", **more: str) -> Element:
    element = Element(tag, {"class": kind, **more} if kind else more)
    element.text = printable(text)
    element.extend(children)
    return element


def _with_gaps(positions: Sequence[int]) -> Iterator[int | None]:
    """The indices into `positions`, and None where some are left out."""
    for index, position in enumerate(positions):
        if index and position > positions[index - 1] + 1:
            yield None
        yield index


def _grid(caption: str, cells: Cells, values: Sequence[Sequence[str]]) -> Element:
    def cell(i: int | None, j: int | None) -> Element:
        if i is None or j is None:
            return _tag("td", "…", kind="gap")
        return _tag("td", values[i][j] or "none", kind="differs" * cells.differs[i][j])

    def heading(positions: Sequence[int], index: int | None) -> Element:
        return _tag("th", "" if index is None else str(positions[index]))

    columns = [*_with_gaps(cells.columns)]
    head = _tag("tr", "", _tag("th"), *(heading(cells.columns, j) for j in columns))
    rows = (
        _tag("tr", "", heading(cells.rows, i), *(cell(i, j) for j in columns))
        for i in _with_gaps(cells.rows)
    )
    return _tag("table", "", _tag("caption", caption), head, *rows, kind="grid")


def _card(item: Item, standing: Standing, report: Report, anchor: str) -> Element:
    badge = _tag("span", wording.label(item), kind=f"badge {standing}")
    title = _tag("h3", "", badge, _tag("code", wording.subject(item)))
    if _STANDINGS[standing] and (standing == "accepted" or not isinstance(item, Note)):
        title.append(_tag("small", _STANDINGS[standing]))
    card = _tag("article", "", title, id=anchor)
    card.extend(_tag("p", text) for text in wording.paragraphs(item, report))
    if isinstance(item, NodeReport) and (cells := item.cells):
        plane = f", at depth {cells.depth}" * bool(cells.depth)
        text = f"The first channel{plane}, for the input {cells.input}. Marked cells differ."
        grids = _grid("Expected", cells, cells.expected), _grid("Computed", cells, cells.actual)
        card.extend([_tag("p", text, kind="quiet"), _tag("div", "", *grids, kind="grids")])
    if advice := wording.advice(item):
        card.append(_tag("p", "", _tag("strong", "The fix: "), _tag("span", advice), kind="fix"))
    return card


def _matrix(report: Report, names: Sequence[str], anchors: Mapping[int, str]) -> Element:
    """Nodes against targets."""
    targets = report.target.split(", ")
    entries: dict[str, list[NodeReport]] = {}
    for node in report.nodes:
        entries.setdefault(node.name, []).append(node)

    def cell(name: str, target: str) -> Element:
        node = next((n for n in entries[name] if target in (n.targets or targets)), None)
        if node is None or not node.is_finding:
            return _tag("td", "right", kind="right")
        word = "unchecked" if node.cause_id == "unchecked" else node.verdict
        return _tag("td", "", _tag("a", word, href="#" + anchors[id(node)]), kind="wrong")

    def row(name: str) -> Element:
        node = entries[name][0]
        about = (_tag("td", text, kind="name") for text in (name, node.module or "", node.op_type))
        return _tag("tr", "", *about, *(cell(name, target) for target in targets))

    head = _tag("tr", "", *(_tag("th", text) for text in ("Node", "Module", "Operator", *targets)))
    return _tag("div", "", _tag("table", "", head, *map(row, names)), kind="matrix")


def _section(decision: Decision, number: int) -> Element:
    report = decision.report
    anchors = {id(item): f"m{number}-{i}" for i, (item, _) in enumerate(decision.items)}
    wrong = dict.fromkeys(node.name for node in report.nodes if node.is_finding)
    right = [*dict.fromkeys(node.name for node in report.nodes if node.name not in wrong)]
    counts = f"{wording.counted(wording.node_count(report), 'node')}, "
    counts += wording.counted(len(report.findings), "finding")
    section = _tag("section", "", _tag("h2", report.model or "The model"), _tag("p", counts))
    if wrong:
        section.append(_matrix(report, [*wrong], anchors))
    section.extend(_card(*each, report, anchors[id(each[0])]) for each in decision.items)
    if right:
        summary = _tag("summary", f"{wording.counted(len(right), 'node')} without a finding")
        section.append(_tag("details", "", summary, _matrix(report, right, anchors)))
    lines = wording.face_value(report), wording.target_line(report), *wording.scope_lines(report)
    section.extend(_tag("p", line, kind="quiet") for line in lines if line)
    return section


def page_text(decisions: Sequence[Decision], errors: Mapping[str, str], ok: bool) -> str:
    title = f"poolproof check: {'passed' if ok else 'failed'}"
    style = Element("style")
    style.text = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    head = [
        Element("meta", charset="utf-8"),
        Element("meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", title),
        style,
    ]
    about = "Whether each pooling and convolution node gives PyTorch's answer on each target."
    body = [
        _tag("h1", title, kind="right" if ok else "wrong"),
        _tag("p", about, kind="quiet"),
        *(
            _tag("section", "", _tag("h2", model), _tag("p", message, kind="wrong"))
            for model, message in errors.items()
        ),
        *(_section(decision, number) for number, decision in enumerate(decisions)),
    ]
    page = _tag("html", "", _tag("head", "", *head), _tag("body", "", *body), lang="en")
    return "<!DOCTYPE html>\n" + ElementTree.tostring(page, "unicode", method="html") + "\n"
