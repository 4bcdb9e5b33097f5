"""Declared shapes and folded constants that do not fit the shapes which the layers really give."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from onnx import TensorProto

from poolproof import _core
from poolproof._core import Target
from poolproof.onnx._check.misinference import harmful_sizes, takes_right_sizes
from poolproof.onnx._check.report import Contradiction
from poolproof.onnx._io.file import Model
from poolproof.onnx._io.graph import attribute, is_op
from poolproof.onnx._io.metadata import mark_of
from poolproof.onnx._shapes import input_sizes
from poolproof.onnx._shapes.hints import Hints
from poolproof.onnx._shapes.inputs import Inputs
from poolproof.onnx._shapes.propagation import exported_outputs, inferred_outputs, true_outputs
from poolproof.onnx._shapes.scopes import Scope, Step, origin
from poolproof.onnx._shapes.values import Dim, Place, Value, bounds, from_type
from poolproof.onnx._shapes.walk import Propagator, Walk

_RE_EXPORT = (
    "Re-export the model with a fixed input size, and with dynamo=True or at opset 22 or later."
)


@dataclass(frozen=True)
class Conflict:
    """A contradiction, with what `fix` needs to know about it."""

    report: Contradiction
    # The nodes whose output shapes it comes from.
    causes: frozenset[Place]
    # For a declared shape: where it stands, and what it should be.
    declaration: tuple[Scope, str, Value] | None = None
    # The IR version that the model should have.
    ir_version: int | None = None


def _text(value: Value) -> str:
    return _core.shape_text(value.range) if len(value.range) < 8 else str(list(value.range))


def excludes(ours: Dim, declared: Dim) -> bool:
    """Whether a declared size is one that the axis never has."""
    low, high = bounds(ours)
    if not isinstance(declared, int) or declared == 0:
        return False
    return (
        declared != ours
        if isinstance(ours, int)
        else bool(ours.root) and not low <= declared <= high
    )


def declared_shapes(steps: list[Step], reshaped: set[Place]) -> Iterator[Conflict]:
    """`reshaped` has the nodes that a hint gives another output shape."""
    for step in steps:
        values = [*zip(step.node.output, step.outputs, strict=True)]
        if step.index == 0 and step.scope.owner:
            # A simplifier can repeat, in a subgraph, the declaration of a value from outside.
            scope = step.scope
            outer = (n for n in scope.declared if n not in scope.producers and n in scope.values)
            values += [(name, scope.values[name]) for name in outer]
        for name, ours in values:
            declared = step.scope.declared.get(name)
            if declared is None or ours.shape is None or not ours.after_layer:
                continue
            theirs = from_type(declared, {})
            if not theirs.shape:
                continue
            pairs = list(zip(ours.shape, theirs.shape, strict=False))
            wrong = len(ours.shape) != len(theirs.shape) or any(excludes(*pair) for pair in pairs)
            stale = (
                bool(ours.doubts & reshaped)
                and ours.static_shape != theirs.static_shape
                and any(isinstance(a, int) and not isinstance(b, int) for a, b in pairs[2:])
            )
            if wrong or stale:
                report = Contradiction(
                    cause_id="declared_shape",
                    name=step.scope.prefix + name,
                    cause=f"The file declares {_text(theirs)}, but the shape is {_text(ours)}.",
                    remedy="fix",
                    advice="`fix` corrects the declaration.",
                )
                yield Conflict(report, ours.doubts, (step.scope, name, ours))


def _numbers_in(value: Value) -> set[int]:
    """The sizes of a shape and the products of neighbouring ones, as an exporter may fold them."""
    sizes = [dim if isinstance(dim, int) else 0 for dim in value.shape or ()]
    return {math.prod(sizes[i:j]) for j in range(len(sizes) + 1) for i in range(j)} - {0}


def _stale_number(step: Step, believed: dict[Place, Step]) -> str | None:
    """A constant that fits only the shape which ONNX's inference gives, and raises no error."""
    if not is_op(step.node, "Reshape", "Div"):
        return None
    before = step.producer(0) if is_op(step.node, "Div") else None
    source = before if before and is_op(before.node, "ReduceSum") else step
    if len(step.inputs) != 2 or not source.inputs or source.place not in believed:
        return None
    ours, theirs = source.inputs[0], believed[source.place].inputs[0]
    declared = source.scope.declared.get(source.node.input[0])
    if declared is not None and from_type(declared, {}).range == ours.range:
        # The exporter knew the real shape.
        return None
    constants = set(step.inputs[1].numbers() or ())
    stale = constants & (_numbers_in(theirs) - _numbers_in(ours))
    if not stale or constants & (_numbers_in(ours) - _numbers_in(theirs)):
        return None
    return f"The constant {min(stale):g} comes from the shape {_text(theirs)}, not {_text(ours)}"


def _stale_kernel(step: Step, believed: Step, producer: str) -> str | None:
    """An adaptive pool whose kernel fits only the shape which ONNX's inference gives."""
    node = step.node
    has_ceil_mode = attribute(node, "ceil_mode", None) is not None
    if mark_of(node) or not _core.is_exported_adaptive(node.op_type, has_ceil_mode, producer):
        return None
    ours, theirs = step.inputs[0], believed.inputs[0]
    if theirs.static_shape in (None, ours.static_shape):
        return None
    return f"The kernel of this adaptive pool is for the shape {_text(theirs)}, not {_text(ours)}"


def _doubts(step: Step) -> frozenset[Place]:
    return frozenset().union(*(value.doubts for value in step.inputs))


def _folded(step: Step, cause: str) -> Conflict:
    report = Contradiction(
        cause_id="folded_constant",
        name=step.name,
        cause=cause,
        remedy="re_export",
        advice=_RE_EXPORT,
    )
    return Conflict(report, _doubts(step))


def _inferred(step: Step, cause: str) -> Conflict:
    advice = "`fix` writes the layers before it in a form that ONNX's inference gets right."
    report = Contradiction(
        cause_id="inferred_shape", name=step.name, cause=cause, remedy="fix", advice=advice
    )
    return Conflict(report, _doubts(step).union(*(value.doubts for value in step.outputs)))


def _on_the_runtime(step: Step, loaded: dict[Place, Step], target: Target) -> Conflict | None:
    """For a runtime that runs ONNX's inference when it loads a model, and acts on the result."""
    believed = loaded[step.place]
    if believed.error and not step.error:
        return _inferred(
            step, f"ONNX's inference, which {target} runs on loading, finds: {believed.error}."
        )
    if (
        target.optimize
        and is_op(step.node, "Shape", "Size")
        and step.outputs
        and not takes_right_sizes(step, loaded)
    ):
        ours, theirs = step.inputs[0], believed.inputs[0]
        numbers = step.outputs[0].numbers(), believed.outputs[0].numbers()
        if theirs.static_shape is not None and None not in numbers and numbers[0] != numbers[1]:
            shapes = f"the inferred shape {_text(theirs)}, but the shape is {_text(ours)}"
            return _inferred(step, f"The optimiser of {target} replaces the node by {shapes}.")
    return None


def folded_constants(model: Model, hints: Hints, target: Target) -> Iterator[Conflict]:
    """Compares our shapes with those that ONNX's inference gave the exporter and the runtime."""
    inputs, propagate = Inputs.of(model.proto.graph), partial(true_outputs, hints)
    steps = Walk(model, inputs, propagate).steps
    believed = {step.place: step for step in Walk(model, inputs, exported_outputs)}
    on_loading = Walk(model, inputs, inferred_outputs, lenient=not target.optimize, as_loaded=True)
    loaded = {step.place: step for step in on_loading}
    computed, after_formula, conflicts = {}, _after_size_formula(steps), []
    for step in filter(_doubts, steps):
        if step.error and not believed[step.place].error:
            conflicts.append(
                _folded(step, f"The node was written for another shape: {step.error}.")
            )
        elif (stale := _stale_number(step, believed)) or (
            hints.find(step.name) is None
            and (stale := _stale_kernel(step, believed[step.place], model.proto.producer_name))
        ):
            conflicts.append(_folded(step, f"{stale}."))
        elif _core.infers_shapes(target) and (found := _on_the_runtime(step, loaded, target)):
            conflicts.append(found)
        elif step in after_formula or (
            is_op(step.node, "Reshape") and step.inputs[1:] and step.inputs[1].numbers() is None
        ):
            computed[step.place] = _doubts(step)
    if computed:
        conflicts += _wrong_formulas(model, inputs, propagate, steps, computed)
    yield from conflicts
    # One finding is enough for the layers that it comes from.
    named = set[Place]().union(*(c.causes for c in conflicts))
    harmful = harmful_sizes(steps, loaded, optimize=target.optimize)
    for step, cause in harmful if _core.infers_shapes(target) else ():
        conflict = _inferred(step, cause)
        if not conflict.causes <= named:
            named |= conflict.causes
            yield conflict


def _after_size_formula(steps: list[Step]) -> set[Step]:
    """The nodes that first bring a doubtful tensor together with a size that came from a Div."""
    following, meeting = set[Step](), set[Step]()
    for step in steps:
        sources = (origin(step.scope, name)[0] for name in step.node.input if name)
        follows = any(source in following and source not in meeting for source in sources)
        divides = is_op(step.node, "Div") and any(v.dtype == TensorProto.INT64 for v in step.inputs)
        if follows or (divides and not _doubts(step)):
            following.add(step)
        if follows and any(value.doubts and value.data is None for value in step.inputs):
            meeting.add(step)
    return meeting


def _scales_by_own_size(step: Step, layers: Iterable[Step]) -> bool | None:
    """For a Mul or Div of a tensor by one number, whether the number is among its sizes, or among
    those of the layers that it follows from."""
    factor = (
        step.inputs[1].numbers() if is_op(step.node, "Mul", "Div") and step.inputs[1:] else None
    )
    if factor is None or len(factor) != 1:
        return None
    values = step.inputs[0], *(layer.outputs[0] for layer in layers)
    return any(factor[0] in _numbers_in(v.with_shape((v.shape or ())[2:])) for v in values)


def _wrong_formulas(
    model: Model,
    inputs: Inputs,
    propagate: Propagator,
    steps: list[Step],
    causes: dict[Place, frozenset[Place]],
) -> Iterator[Conflict]:
    """A size formula that the exporter wrote into the graph shows only at fixed sizes."""
    doubtful = [step for step in steps if any(step.place in v.doubts for v in step.outputs)]
    fits: dict[Place, dict[bool | None, str]] = {place: {} for place in causes}
    for point in input_sizes.probes(inputs, steps, doubtful):
        sizes = ", ".join(f"{name}={size}" for name, size in point.items())
        walked = {step.place: step for step in Walk(model, inputs.at(point), propagate)}
        for step in walked.values():
            if step.place not in causes:
                continue
            seen = fits[step.place]
            layers = (walked[place] for place in causes[step.place] if place in walked)
            seen.setdefault(_scales_by_own_size(step, layers), sizes)
            if step.error:
                cause = f"The node's size formula is wrong at {sizes}: {step.error}."
            elif True in seen and False in seen:
                cause = f"The factor is the input's size at {seen[True]}, but not at {seen[False]}."
            else:
                continue
            yield Conflict(_folded(step, cause).report, causes.pop(step.place))
