"""Fixes what `check` finds, and writes a new model."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from onnx import ModelProto

from poolproof._core import Layer
from poolproof._error import Error
from poolproof._shapes import ShapeLike, TargetsLike
from poolproof.onnx._check.analysis import Analysis, Question, analyse
from poolproof.onnx._check.report import FORMAT_VERSION, Note, Report, as_json
from poolproof.onnx._check.site import Site, described
from poolproof.onnx._fix.replacement import replacement
from poolproof.onnx._fix.splice import Editor
from poolproof.onnx._io.file import ModelLike, PathLike, load
from poolproof.onnx._io.graph import node_name
from poolproof.onnx._io.metadata import mark_of, record_ranges
from poolproof.onnx._io.save import check_destination, save
from poolproof.onnx._shapes.variants import variant_of
from poolproof.rewrite import Rewrite

# Fixing can bring up more: sizes that become fixed let the runtime fold what it could not before.
_MOST_ROUNDS = 4


@dataclass(frozen=True, kw_only=True)
class Change:
    """One edit that `fix` made.

    Attributes:
        kind: `rewrite` of a node, a corrected `declared_shape`, a fixed `input_shape`, or a
            lowered `ir_version`.
        name: The node or value.
        description: What was done, in a sentence.
        rewrite: The name of the rewrite in the catalogue.
        exactness: The rewrite's `bit_identical`, `rounding` or `finite_only`.
        cost: An estimate of the rewrite's work, in passes over the node's input. A pool is 1.
    """

    kind: Literal["rewrite", "declared_shape", "input_shape", "ir_version"]
    name: str
    description: str
    rewrite: str | None = None
    exactness: str | None = None
    cost: float | None = None


@dataclass(frozen=True)
class FixResult:
    """The answer of `fix`.

    Attributes:
        model: The fixed model. Its external data is referred to as in the original.
        changes: What was done; nothing for a correct model.
        report: What `check` says of the fixed model.
    """

    model: ModelProto
    changes: tuple[Change, ...]
    report: Report

    @property
    def ok(self) -> bool:
        """Whether no finding remains."""
        return self.report.ok

    def __bool__(self) -> bool:
        return self.ok

    def to_json(self) -> dict[str, Any]:
        """What `poolproof-onnx fix --json` prints."""
        return {
            "format_version": FORMAT_VERSION,
            "ok": self.ok,
            "changes": as_json([asdict(change) for change in self.changes]),
            "report": self.report.to_json(),
        }


def _chosen_rewrite(
    site: Site, *, exact: bool, finite_inputs: bool, portable: bool
) -> Rewrite | None:
    if site.intended is None or (site.report.is_finding and site.report.remedy != "fix"):
        return None
    variant = variant_of(site.step.node)
    if variant and variant.optimised:
        return None
    found = None
    # The nodes of a rewrite are right only together, so none of them is made exact by itself.
    if exact and mark_of(site.step.node) is None:
        with suppress(Error):
            found = site.rewritten(exact=True, finite_inputs=finite_inputs, portable=portable)
    if found is None and (site.report.is_finding or portable):
        with suppress(Error):
            choose = site.rewritten if exact else site.least_rewrite
            found = choose(finite_inputs=finite_inputs, portable=portable)
    return found if found and (found.needed or site.report.is_finding) else None


def _apply_fixes(
    model: ModelProto, analysis: Analysis, *, exact: bool, finite_inputs: bool, first: bool
) -> tuple[ModelProto, list[Change]]:
    conflicts = [conflict for conflict in analysis.conflicts if conflict.report.remedy == "fix"]
    # A corrected declaration would be at odds with ONNX's inference, unless the node changes too.
    misinferred = frozenset().union(*(conflict.causes for conflict in conflicts))
    # So would the constants of a rewrite, where a layer before it is misinferred.
    misinferred = misinferred.union(
        *(site.step.inputs[0].doubts for site in analysis.sites if site.report.remedy == "fix")
    )
    rewrites = []
    for site in analysis.sites:
        portable = site.step.place in misinferred
        is_done = not first and mark_of(site.step.node) is not None
        if is_done and not (portable or site.needs_barrier):
            continue
        if found := _chosen_rewrite(
            site, exact=exact, finite_inputs=finite_inputs, portable=portable
        ):
            rewrites.append((site, found))
    declarations = [(c.report, c.declaration) for c in conflicts if c.declaration]
    versions = [(c.report, c.ir_version) for c in conflicts if c.ir_version]
    if not (rewrites or declarations or versions):
        return model, []
    editor, changes = Editor(model, analysis.steps), []
    for name in editor.declare_inputs(analysis.inputs) if rewrites or declarations else ():
        text = "The input now has the given shape, which the rewrites rely on."
        changes.append(Change(kind="input_shape", name=name, description=text))
    for site, found in rewrites:
        prefix = editor.fresh_prefix(node_name(site.step.node))
        editor.replace(site.step, replacement(site, found, prefix))
        changes.append(
            Change(
                kind="rewrite",
                name=site.report.name,
                description=described(site, found),
                rewrite=found.name,
                exactness=found.exactness,
                cost=round(found.cost, 2),
            )
        )
    for report, declaration in declarations:
        editor.declare(*declaration)
        changes.append(Change(kind="declared_shape", name=report.name, description=report.cause))
    fixed = editor.finish()
    for report, version in versions:
        fixed.ir_version = version
        changes.append(Change(kind="ir_version", name=report.name, description=report.cause))
    if first and rewrites and (ranges := analysis.inputs.narrowed_ranges()):
        record_ranges(fixed, ranges)
    return fixed, changes


def _inexact(analysis: Analysis) -> tuple[Note, ...]:
    """Names the layers that are left without equal bits."""
    names = []
    sites = {site.step: site for site in analysis.sites}
    for step in analysis.steps:
        if mark := mark_of(step.node):
            if mark.exactness != "bit_identical":
                names.append(step.scope.prefix + mark.replaces)
        elif step in sites and sites[step].report.verdict == "rounding":
            names.append(step.name)
    text = "No rewrite gives equal bits on this target; these layers are equal up to rounding."
    return (Note("not_exact", text, tuple(dict.fromkeys(names))),) if names else ()


def _with_what_lasts(report: Report, original: Report) -> Report:
    """A rewrite can hide what the exporter lost or folded, but never fixes it."""
    folded = [found for found in original.contradictions if found.cause_id == "folded_constant"]
    left = {(found.cause_id, found.name): found for found in (*folded, *report.contradictions)}
    lasting = {n.id: n for n in original.notes if n.id not in ("other_releases", "input_range")}
    notes = (*lasting.values(), *(note for note in report.notes if note.id not in lasting))
    return replace(report, contradictions=tuple(left.values()), notes=notes)


def fix(
    model: ModelLike,
    output: PathLike | None = None,
    *,
    on: TargetsLike | None = None,
    optimize: bool | None = None,
    portable: bool = False,
    exact: bool = False,
    finite_inputs: bool = False,
    input_shapes: Mapping[str, ShapeLike] | None = None,
    hints: Mapping[str, str | Layer] | None = None,
    producer: str | None = None,
    against: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> FixResult:
    """Rewrites the nodes that a target gets wrong, and corrects declared shapes.

    With several targets, each rewrite holds on them all.
    What cannot be fixed stays as it is, and is in the result's report. The other arguments are
    those of `check`.

    Args:
        output: The file to write, never the input. External data is copied beside it if it goes
            to another folder. Without it, nothing is written.
        exact: Ask for equal bits, also from nodes that only round differently. A note names the
            layers for which there is no such rewrite. Without it, the rewrite of a MaxPool may lose
            NaN, as the node does.
        finite_inputs: No layer meets NaN or infinity, so a cheaper rewrite will do.

    Raises:
        poolproof.Error: As for `check`, or the output cannot be written.
    """
    question = Question.of(on, optimize, input_shapes, hints, portable, producer)
    if any(target.dialect == "torch" for target in question.targets):
        raise Error("the target is torch, which runs no ONNX model", attribute="on")
    current = source = load(model)
    if output is not None:
        check_destination(source, Path(output))
    question = replace(question.against(against, source), progress=progress)
    analysis, changes = analyse(source, question), []
    original = analysis.report
    for number in range(_MOST_ROUNDS):
        proto, made = _apply_fixes(
            current.proto, analysis, exact=exact, finite_inputs=finite_inputs, first=number == 0
        )
        if not made:
            break
        changes += made
        current = replace(current, proto=proto)
        analysis = analyse(current, question)
    if output is not None:
        save(source, current.proto if changes else None, Path(output))
    report = _with_what_lasts(analysis.report, original)
    notes = report.notes + (_inexact(analysis) if exact else ())
    report = replace(report, notes=notes, model=None if output is None else str(output))
    return FixResult(current.proto, tuple(changes), report)
