"""The file of findings and notes that a project has seen and accepts."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from poolproof._error import Error
from poolproof.onnx._check.report import Contradiction, NodeReport, Note, Report

FORMAT_VERSION = 1

Item = NodeReport | Contradiction | Note


@dataclass(frozen=True, order=True)
class Entry:
    """One accepted finding or note. If any of these changes, it is a new one.

    Attributes:
        model: The file's path from the baseline's folder; empty for a model in memory.
        name: The node or value.
        cause_id: The finding's `cause_id`, or the note's `id`.
        verdict: The finding's verdict, or `note`.
        layer: What the node is meant to compute; empty if that is not known.
        runtime: The target without its version.
    """

    model: str
    name: str
    cause_id: str
    verdict: str
    layer: str
    runtime: str


def model_key(report: Report, baseline: Path) -> str:
    return Path(os.path.relpath(report.model, baseline.parent)).as_posix() if report.model else ""


def runtimes_of(targets: Iterable[str]) -> list[str]:
    return [*dict.fromkeys(target.partition("@")[0] for target in targets)]


def entries_of(item: Item, report: Report, baseline: Path) -> Iterator[Entry]:
    """All of them must be in the baseline for the item to be accepted."""
    model = model_key(report, baseline)
    for runtime in runtimes_of(getattr(item, "targets", ()) or report.target.split(", ")):
        if isinstance(item, Note):
            yield from (Entry(model, name, item.id, "note", "", runtime) for name in item.nodes)
        else:
            layer = getattr(item, "layer", None) or ""
            yield Entry(model, item.name, item.cause_id, item.verdict, layer, runtime)


def read(path: Path) -> set[Entry]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise Error(f"the baseline '{path}' cannot be read: {error.strerror}", "system") from None
    except (RecursionError, ValueError) as error:
        raise Error(f"the baseline '{path}' is not JSON: {error}") from None
    if not isinstance(document, dict) or not isinstance(document.get("accepted"), list):
        raise Error(f"'{path}' is not a baseline: it has no list 'accepted'")
    if (version := document.get("format_version")) != FORMAT_VERSION:
        raise Error(
            f"the baseline '{path}' has format_version {version!r}, but this release reads "
            f"{FORMAT_VERSION}",
            "unsupported",
        )
    keys = [field.name for field in fields(Entry)]
    for number, entry in enumerate(document["accepted"], 1):
        for key in keys:
            if not isinstance(entry, dict) or not isinstance(entry.get(key), str):
                raise Error(f"entry {number} of the baseline '{path}' has no text for '{key}'")
    return {Entry(*(entry[key] for key in keys)) for entry in document["accepted"]}


def text(entries: Iterable[Entry]) -> str:
    accepted = [asdict(entry) for entry in sorted(set(entries))]
    return json.dumps({"format_version": FORMAT_VERSION, "accepted": accepted}, indent=2) + "\n"
