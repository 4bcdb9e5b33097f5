"""The findings that only the module shows: nodes without a call, and calls without a node."""

from collections.abc import Iterator, Sequence

from poolproof._error import Error
from poolproof.onnx._check.report import NodeReport
from poolproof.onnx._io.metadata import mark_of
from poolproof.onnx._match.exports import meaning
from poolproof.onnx._shapes.hints import Hints, Match
from poolproof.onnx._shapes.layers import UncheckedError, weight_of
from poolproof.onnx._shapes.scopes import Step

_FOR_A_CALL = (
    "Give the module that was exported, and the file from before any other tool. Or export it with "
    "poolproof.export.translation_table."
)
_ADVICE = {
    "branch": "Narrow the sizes with --input-shape, or export a file for each branch. In place of "
    "a program, the module itself tells whether its layers differ there.",
    "output": "A tool may have folded a wrong size. Fix the file from before any simplifier.",
}


def not_matched(match: Match) -> UncheckedError:
    if len(match.candidates) > 1:
        advice = "Give the module with the weights that were exported, or say which with --hint."
        return UncheckedError(match.doubt, "hint", advice)
    return UncheckedError(match.doubt)


def require_agreement(step: Step, hints: Hints) -> None:
    """Raises `Error` for a hint that the module contradicts."""
    hint, match = hints.given(step.name), hints.matches.get(step.name)
    if hint is None or match is None or not match.candidates or hint.computes_output_size:
        return
    layer = hint.layer(weight_of(step.node, step.inputs), ())
    shape = tuple(size if isinstance(size, int) else size[1] for size in step.inputs[0].range)
    if meaning(layer, shape) not in (meaning(each, shape) for each in match.candidates):
        layers = " or ".join(dict.fromkeys(map(str, match.candidates)))
        raise Error(
            f"the hint for '{step.name}' is {layer}, but the module has {layers}", attribute="hints"
        )


def _unchecked(name: str, op_type: str, cause: str, **more: str | None) -> NodeReport:
    return NodeReport(
        name=name,
        op_type=op_type,
        verdict="unknown",
        cause=cause,
        cause_id="unchecked",
        layer=more.get("layer"),
        module=more.get("module"),
        remedy="re_export",
        advice=more.get("advice"),
    )


def other_findings(steps: Sequence[Step], hints: Hints) -> Iterator[NodeReport]:
    """For the rewrites that the module contradicts, and for the calls that have no node."""
    marks = ((step, mark_of(step.node)) for step in steps)
    rewrites = {step.scope.prefix + mark.replaces: step for step, mark in marks if mark}
    for name, step in rewrites.items():
        if (match := hints.matches.get(name)) and match.doubt:
            yield _unchecked(
                name,
                step.node.op_type,
                f"The node could not be checked. {match.doubt}",
                module=match.module,
                advice="Give `fix` the original file and the module.",
            )
    for call in hints.unmatched or ():
        if call.problem:
            yield _unchecked(
                call.name,
                call.function,
                f"The file could not be matched with the module: {call.problem}.",
                layer=str(call.layer) if call.layer else None,
                module=None if call.function in _ADVICE else call.name,
                advice=_ADVICE.get(call.function, _FOR_A_CALL),
            )
