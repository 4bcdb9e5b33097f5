"""Where the model as a whole parts from the module: at a branch on a size, or in its outputs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from poolproof._programs.calls import Call, example_of, user_inputs, value_of
from poolproof._programs.guards import Shapes, shapes_text, takes_other_layers, untraced_shapes
from poolproof._programs.tracing import is_program
from poolproof.onnx._io.file import Model
from poolproof.onnx._match.program import traced
from poolproof.onnx._shapes.hints import Hints, Unmatched
from poolproof.onnx._shapes.input_sizes import Point
from poolproof.onnx._shapes.inputs import Inputs
from poolproof.onnx._shapes.propagation import true_outputs
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.walk import Walk


def _point(inputs: Inputs, shapes: Shapes) -> Point:
    pairs = zip(inputs.axes.values(), shapes.values(), strict=True)
    return {
        axis: size
        for axes, shape in pairs
        for axis, size in zip(axes or (), shape, strict=False)
        if isinstance(axis, str)
    }


def _branches(
    against: Any,
    program: Any,
    calls: Sequence[Call],
    model: Model,
    inputs: Inputs,
    walk: Callable[[Point], list[Step]],
) -> Iterator[Unmatched]:
    ranges = {
        (node.name, i): inputs.ranges[axis]
        for node, axes in zip(user_inputs(program), inputs.axes.values(), strict=True)
        for i, axis in enumerate(axes or ())
        if isinstance(axis, str) and axis in inputs.dynamic
    }
    for shapes in untraced_shapes(program, ranges):
        point, at = _point(inputs, shapes), f"on {shapes_text(shapes)}"
        if not is_program(against):
            if takes_other_layers(calls, partial(traced, against, model, inputs.at(point), point)):
                problem = f"it branches on a size, and has other layers {at}. A file has one branch"
                yield Unmatched("forward", "branch", None, problem, point)
        elif not any(step.error for step in walk(point)):
            problem = f"the file runs {at}, but the program's guards exclude that size"
            yield Unmatched("forward", "branch", None, problem, point)


def _outputs(program: Any, model: Model, steps: list[Step], at: str) -> Iterator[Unmatched]:
    """A simplifier may have folded a wrongly inferred size, of which the file keeps no trace."""
    names, entries = set(program.graph_signature.user_outputs), model.proto.graph.output
    results = (n for n in program.graph.output_node().args[0] if getattr(n, "name", "") in names)
    shapes = [
        tuple(example_of(value_of(n).shape)) for n in results if hasattr(value_of(n), "shape")
    ]
    for entry, theirs in zip(entries, shapes, strict=True) if len(entries) == len(shapes) else ():
        ours = steps[0].scope.values[entry.name].static_shape if steps else None
        if ours is not None and len(ours) == len(theirs) and ours != theirs:
            problem = f"{at}, its output is {[*theirs]}, but the file's is {[*ours]}"
            yield Unmatched(entry.name, "output", None, problem)


def differences(
    against: Any, program: Any, calls: Sequence[Call], model: Model, inputs: Inputs, hints: Hints
) -> Iterator[Unmatched]:
    """`hints` has the matches."""

    def walk(point: Point) -> list[Step]:
        return Walk(model, inputs.at(point), partial(true_outputs, hints)).steps

    yield from list(_branches(against, program, calls, model, inputs, walk))[:1]
    example = {node.name: example_of(value_of(node).shape) for node in user_inputs(program)}
    is_settled = not any(match.doubt for match in hints.matches.values())
    if is_settled and not any(call.output_size for call in calls):
        at = f"on {shapes_text(example)}"
        yield from _outputs(program, model, walk(_point(inputs, example)), at)
