"""Which findings and notes fail a build."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from poolproof.onnx._check.report import Note, Report
from poolproof.onnx._gate.baseline import Entry, Item, entries_of, model_key, runtimes_of

# `accepted` is in the baseline, and `allowed` of a kind that does not fail.
Standing = Literal["failed", "accepted", "allowed"]


@dataclass(frozen=True)
class Decision:
    """One report under the gate's rules.

    Attributes:
        report: As `check` gave it.
        items: Each finding and then each note, with `failed`, `accepted` or `allowed`.
        gone: The baseline's entries for this model and its targets that no longer occur.
    """

    report: Report
    items: tuple[tuple[Item, Standing], ...]
    gone: tuple[Entry, ...]

    @property
    def ok(self) -> bool:
        """Whether nothing failed."""
        return all(standing != "failed" for _, standing in self.items)


@dataclass(frozen=True)
class Rules:
    baseline: Path
    accepted: frozenset[Entry]
    fail_unchecked: bool
    fail_notes: bool

    def counts(self, item: Item) -> bool:
        """Whether an item fails unless it is accepted."""
        if isinstance(item, Note):
            return self.fail_notes
        return self.fail_unchecked or item.cause_id != "unchecked"

    def _standing(self, item: Item, report: Report) -> Standing:
        entries = set(entries_of(item, report, self.baseline))
        if entries and entries <= self.accepted:
            return "accepted"
        return "failed" if self.counts(item) else "allowed"

    def in_scope(self, entries: Iterable[Entry], report: Report) -> set[Entry]:
        """Those that a report could have confirmed."""
        model, runtimes = model_key(report, self.baseline), runtimes_of(report.target.split(", "))
        return {entry for entry in entries if entry.model == model and entry.runtime in runtimes}

    def decide(self, report: Report) -> Decision:
        items: list[Item] = [*report.findings, *report.notes]
        seen = {entry for item in items for entry in entries_of(item, report, self.baseline)}
        return Decision(
            report,
            tuple((item, self._standing(item, report)) for item in items),
            tuple(sorted(self.in_scope(self.accepted, report) - seen)),
        )
