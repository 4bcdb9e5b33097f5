"""The result of checking some models, as a build's pass or failure."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from poolproof.onnx._check.report import FORMAT_VERSION, Note, Report
from poolproof.onnx._gate import baseline as baselines
from poolproof.onnx._gate.decision import Decision, Rules
from poolproof.onnx._gate.junit import junit_text
from poolproof.onnx._gate.page import page_text
from poolproof.onnx._io.file import PathLike


class Gate:
    """Passes unless a report has a finding that is not accepted.

    Attributes:
        decisions: One for each report.
        errors: For each file that could not be checked, why.
    """

    def __init__(
        self,
        reports: Report | Iterable[Report],
        *,
        baseline: PathLike | None = None,
        fail_unchecked: bool = True,
        fail_notes: bool = False,
        errors: Mapping[str, str] | None = None,
    ) -> None:
        """Decides on each report.

        Args:
            reports: What `check` gave.
            baseline: A file from `baseline_text`. What it lists does not fail.
            fail_unchecked: Whether a node that could not be checked fails.
            fail_notes: Whether a note does.
            errors: Each of these fails.

        Raises:
            poolproof.Error: The baseline cannot be read.
        """
        accepted = frozenset(() if baseline is None else baselines.read(Path(baseline)))
        self._rules = Rules(Path(baseline or "."), accepted, fail_unchecked, fail_notes)
        listed = [reports] if isinstance(reports, Report) else reports
        self.decisions = tuple(map(self._rules.decide, listed))
        self.errors = dict(errors or {})

    @property
    def ok(self) -> bool:
        """Whether there is a report, and nothing failed."""
        return bool(self.decisions) and not self.errors and all(d.ok for d in self.decisions)

    def __bool__(self) -> bool:
        return self.ok

    def baseline_text(self, path: PathLike) -> str:
        """The baseline under which these reports pass, to be saved at `path`.

        What that file already accepts for other models or runtimes stays.
        """
        file, rules = Path(path), self._rules
        rules = Rules(file, frozenset(), rules.fail_unchecked, rules.fail_notes)
        entries = baselines.read(file) if file.is_file() and file.stat().st_size else set()
        for decision in self.decisions:
            entries -= rules.in_scope(entries, decision.report)
        for decision in self.decisions:
            for item in filter(rules.counts, (item for item, _ in decision.items)):
                entries.update(baselines.entries_of(item, decision.report, file))
        return baselines.text(entries)

    def to_json(self) -> dict[str, Any]:
        """What `poolproof-onnx check --json` prints for several files."""
        return {
            "format_version": FORMAT_VERSION,
            "ok": self.ok,
            "reports": [_json(decision) for decision in self.decisions],
            "errors": [{"model": model, "message": text} for model, text in self.errors.items()],
        }

    def junit(self) -> str:
        """JUnit XML, with a suite for each model and a case for each node."""
        return junit_text(self.decisions, self.errors)

    def html(self) -> str:
        """One page that needs no other file, and has no script."""
        return page_text(self.decisions, self.errors, self.ok)


def _json(decision: Decision) -> dict[str, Any]:
    items = [
        {"name": ", ".join(item.nodes), "cause_id": item.id, "standing": standing}
        if isinstance(item, Note)
        else {"name": item.name, "cause_id": item.cause_id, "standing": standing}
        for item, standing in decision.items
    ]
    gate = {"items": items, "gone": [asdict(entry) for entry in decision.gone]}
    return {**decision.report.to_json(), "ok": decision.ok, "gate": gate}
