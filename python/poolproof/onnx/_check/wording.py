"""A report's items in sentences, for the terminal, JUnit and the page alike."""

from collections.abc import Iterator

from poolproof.onnx._check.report import Contradiction, NodeReport, Note, Report

_MOST_NAMES = 5
_TARGET_SOURCES = {
    "given": "",
    "installed": " (the installed one)",
    "newest": " (the newest known; none is installed)",
}
_LAYER_SOURCES = {
    "hint": ", from the hint",
    "metadata": ", from the exporter's metadata",
    "module": ", from the module",
}


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def shape_text(shape: tuple[int | None, ...] | None) -> str:
    return "?" if shape is None else "x".join("?" if size is None else str(size) for size in shape)


def target_line(report: Report) -> str:
    optimiser = ""
    if "onnxruntime" in report.target:
        optimiser = f", optimiser {'on' if report.optimize else 'off'}"
    source = _TARGET_SOURCES[report.target_source]
    return f"target: {report.target}{source}, opset {report.opset}{optimiser}"


def scope_lines(report: Report) -> list[str]:
    return [f"For {name}, the verdicts are about {scope}." for name, scope in report.scopes.items()]


def node_count(report: Report) -> int:
    """With several targets, a node can have several entries."""
    if not any(node.targets for node in report.nodes):
        return len(report.nodes)
    return len({node.name for node in report.nodes})


def label(item: NodeReport | Contradiction | Note) -> str:
    if isinstance(item, NodeReport):
        return item.verdict
    return "note" if isinstance(item, Note) else item.cause_id.replace("_", " ")


def subject(item: NodeReport | Contradiction | Note) -> str:
    if isinstance(item, Contradiction):
        return item.name
    if isinstance(item, Note):
        more = len(item.nodes) - _MOST_NAMES
        return ", ".join(item.nodes[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")
    shapes = f"{shape_text(item.input_shape)} -> {shape_text(item.shape)}"
    module = f", module {item.module}" if item.module else ""
    return f"{item.name}  ({item.op_type}, {shapes}{module})"


def paragraphs(item: NodeReport | Contradiction | Note, report: Report) -> Iterator[str]:
    """What is wrong, without the advice."""
    if not isinstance(item, NodeReport):
        yield item.text if isinstance(item, Note) else item.cause
        return
    if item.targets:
        yield f"On {', '.join(item.targets)}."
    if item.layer:
        yield item.layer + _LAYER_SOURCES.get(item.source or "", "")
    yield item.cause + (f" ({item.evidence})" if item.evidence else "")
    if item.condition and item.smallest_counterexample:
        shape = shape_text(item.smallest_counterexample)
        yield f"Smallest failing input: {shape}; it {item.condition}."
    if item.failing_sizes:
        pairs = item.failing_sizes.items()
        sizes = ", ".join(f"{report.dimensions.get(name, name)}={size}" for name, size in pairs)
        yield f"The model gets there at {sizes}."


def advice(item: NodeReport | Contradiction | Note) -> str | None:
    return None if isinstance(item, Note) else item.advice


def face_value(report: Report) -> str | None:
    """What a clean verdict rests on where no module was given."""
    count = len({n.name for n in report.nodes if n.source == "node" and not n.is_finding})
    if not count or any(node.source == "module" for node in report.nodes):
        return None
    return (
        f"{counted(count, 'node')} taken at face value: right as the file has "
        f"{'it' if count == 1 else 'them'}. Only --against shows what an exporter lost."
    )
