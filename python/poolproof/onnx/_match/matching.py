"""What the module says of each node. A node is matched if all its candidates mean the same."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from poolproof._core import Layer
from poolproof._error import Error
from poolproof._programs.calls import Call, calls_of
from poolproof.onnx._check.unrolled import unrolled_layer
from poolproof.onnx._io.file import Model
from poolproof.onnx._io.graph import attribute, is_op
from poolproof.onnx._io.metadata import mark_of
from poolproof.onnx._match import exports, graphs
from poolproof.onnx._match.other_sizes import differences
from poolproof.onnx._match.program import pinned_axes, program_for
from poolproof.onnx._match.surroundings import signatures
from poolproof.onnx._shapes import aten, layers
from poolproof.onnx._shapes.hints import Hint, Hints, Match, Unmatched
from poolproof.onnx._shapes.inputs import Inputs
from poolproof.onnx._shapes.intended import intended_layer, is_site, varies_in_file
from poolproof.onnx._shapes.layers import UncheckedError
from poolproof.onnx._shapes.scopes import Step

Candidates = dict[Step, list[Call]]


def _only_numbers_planes(step: Step) -> bool:
    """Exporters find each plane's first index with a second MaxPool, whose kernel is one cell."""
    node = step.node
    is_pointwise = is_op(node, "MaxPool") and set(attribute(node, "kernel_shape", ())) == {1}
    if not is_pointwise or not any(node.output[1:]) or step.scope.uses[node.output[0]]:
        return False
    return sum(is_op(other, "MaxPool") for other in step.scope.readers[node.input[0]]) > 1


def _layers(steps: Sequence[Step]) -> Iterator[tuple[Step, Layer]]:
    """The steps that stand for a call, each with what the file says of it."""
    for step in steps:
        with suppress(Error, UncheckedError):
            if mark := mark_of(step.node):
                if mark.output in ("", *step.node.output[:1]):
                    yield step, layers.parse(mark.layer)
            elif step.stands_for:
                yield step, unrolled_layer(step)
            elif is_site(step) and not _only_numbers_planes(step):
                intended = intended_layer(step, Hints())
                yield step, layers.unquantized(intended.node or intended.layer)


def _meaning(call: Call) -> Hashable:
    assert call.layer is not None
    return exports.meaning(call.layer, call.example), call.output_size, call.pad


def _eliminate(candidates: Candidates) -> None:
    """A call has one node, so the only candidate of one node is not that of another."""
    pending = [step for step, calls in candidates.items() if len(calls) == 1]
    holders = defaultdict(list)
    for step, calls in candidates.items():
        for call in calls:
            holders[call].append(step)
    while pending:
        (taken,) = candidates[pending.pop()]
        for other in holders[taken]:
            if len(candidates[other]) > 1 and taken in candidates[other]:
                candidates[other].remove(taken)
                pending += [other] * (len(candidates[other]) == 1)


def _without_node(calls: Sequence[Call], candidates: Candidates) -> list[Call]:
    """Those for which no node is left. Equal calls on one tensor may share a node."""
    distinct = {
        (call.node.args[: 2 if call.layer.weight_shape else 1], _meaning(call))
        if call.layer
        else call: call
        for call in calls
    }
    nodes = defaultdict(list)
    for step, each in candidates.items():
        for call in each:
            nodes[call].append(step)
    holders: dict[Step, Call] = {}

    def place(call: Call, tried: set[Step]) -> bool:
        for step in sorted(nodes[call], key=lambda step: step in holders):
            if step not in tried:
                tried.add(step)
                if step not in holders or place(holders[step], tried):
                    holders[step] = call
                    return True
        return False

    return [call for call in distinct.values() if not place(call, set())]


def lost_part(call: Call, varies: bool) -> Hint | None:
    """The call as a hint, if no node holds all of it on an input that varies or does not."""
    meant = call.layer
    assert meant is not None
    if call.output_size and varies:
        return Hint(str(meant), True, call.output_size)
    is_frozen = meant.is_adaptive and varies and not call.is_global
    return Hint(str(meant)) if is_frozen or "divisor_override" in meant.attributes else None


def _hint(call: Call, layer: Layer, step: Step) -> Hint | None:
    """What the call has and this node lacks, if anything."""
    meant = call.layer
    assert meant is not None
    if layer.dialect == "torch":
        return Hint(str(meant)) if step.stands_for else None
    if layer.name.startswith("Global"):
        differs = meant.spatial_rank > len(step.inputs[0].range) - 2
    elif call.is_global:
        differs = varies_in_file(step)
    else:
        differs = exports.has_other_output_padding(call, layer)
    return lost_part(call, varies_in_file(step)) or (Hint(str(meant)) if differs else None)


def _pinned_for(step: Step, inputs: Inputs, pinned: Sequence[tuple[str, int]]) -> list[str]:
    """The first axis is mostly the batch, so it counts only if the layer slides along it."""
    roots = {getattr(dim, "root", None) for dim in (step.inputs[0].shape or ())[2:]}
    places = (f"{name}:{axis}" for name, axis in pinned)
    return [p for p in places if not p.endswith(":0") or inputs.positions.get(p, "") in roots]


def _match(step: Step, layer: Layer, calls: list[Call], pinned: list[str]) -> Match:
    mark = mark_of(step.node)
    if not calls and layer.name.startswith("Global"):
        # A mean or a maximum over the axes.
        return Match()
    if not calls:
        what = f"`fix` has replaced it as {layer}" if mark else "The file has this node"
        return Match(doubt=f"{what}, but the module has no such call there.")
    if len(set(map(_meaning, calls))) > 1:
        names = ", ".join(f"'{call.name}' ({call.layer})" for call in calls[:3])
        return Match(
            doubt=f"It could come from any of {names}{' and more' * (len(calls) > 3)}.",
            candidates=tuple(call.layer for call in calls if call.layer),
        )
    call = calls[0]
    assert call.layer is not None
    modules = {call.module for call in calls}
    match = Match(modules.pop() if len(modules) == 1 else None, candidates=(call.layer,))
    if pinned and layer.operation != "conv" and not layer.name.startswith("Global"):
        return replace(
            match,
            doubt=f"The traced program has one size on {pinned[0]}, and the file takes others. "
            "So the program does not show which arguments follow the size.",
            candidates=(),
        )
    if layer.dialect == "onnx" and exports.has_lost_pad(call, layer, step):
        return replace(
            match,
            doubt="A tool has folded the module's Pad into it, which may change the answer. "
            "Fix the file from before that tool.",
        )
    hint = _hint(call, layer, step)
    if mark:
        sizes = ", ".join(map(str, call.output_size or ()))
        is_mended = bool(sizes) and mark.output_size == sizes
        if (hint or mark.output_size) and not is_mended:
            doubt = f"`fix` has replaced it as {layer}, but the module has {call.layer}"
            return replace(match, doubt=doubt + " with an output_size" * bool(sizes) + ".")
        return match
    if hint and not (layers.is_layer(step.node) or aten.function_name(step.node)):
        doubt = f"It has lost part of {call.layer}. Fix the float model, and quantise that."
        return replace(match, doubt=doubt)
    return replace(match, hint=hint)


def _unmatched(call: Call, varies: bool) -> Unmatched | None:
    if call.is_global:
        return None
    is_adaptive = call.layer is not None and call.layer.is_adaptive
    is_harmless = call.is_unpooling or (is_adaptive and not varies)
    reason = call.problem or "no node of the file computes it"
    return Unmatched(call.name, call.function, call.layer, None if is_harmless else reason)


def match(
    against: Any, model: Model, inputs: Inputs, steps: Sequence[Step]
) -> tuple[dict[str, Match], list[Unmatched]]:
    """For each node's name its match, and what else of the module the file does not have."""
    program = program_for(against, model, inputs)
    calls, nodes = calls_of(program, [*inputs.axes]), dict(_layers(steps))
    ours, node_vertices = graphs.of_model(model, steps, nodes)
    theirs, call_vertices = graphs.of_program(program, calls)
    signature = signatures(ours, theirs)
    alike = defaultdict(list)
    for call, vertex in call_vertices.items():
        alike[signature[vertex]].append(call)
    candidates: Candidates = {}
    for step, layer in nodes.items():
        # Of a node on constants, or of a global pool, the surroundings may say nothing.
        is_placed = step in node_vertices and not layer.name.startswith("Global")
        near = alike[signature[node_vertices[step]]] if step in node_vertices else []
        for each in (near,) if is_placed else (near, calls):
            candidates[step] = [call for call in each if exports.can_become(call, layer, step)]
            if candidates[step]:
                break
    _eliminate({step: each for step, each in candidates.items() if not mark_of(step.node)})
    pinned = pinned_axes(program, inputs)
    matches = {}
    for step, layer in nodes.items():
        mark = mark_of(step.node)
        name = step.scope.prefix + mark.replaces if mark else step.name
        matches[name] = _match(step, layer, candidates[step], _pinned_for(step, inputs, pinned))
    missing = _without_node([*call_vertices], candidates)
    unmatched = (
        _unmatched(call, call.varies or any(axis for _, axis in pinned)) for call in missing
    )
    whole = differences(against, program, calls, model, inputs, Hints().with_module(matches, ()))
    return matches, [*filter(None, unmatched), *whole]
