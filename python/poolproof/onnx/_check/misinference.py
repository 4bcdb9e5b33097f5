"""Sizes that a runtime infers wrongly when it loads a model, and then relies on.

It plans its buffers by them, holds a subgraph's outputs to them, and its optimiser reads them. So
a wrong size counts as harmful unless none of the three can meet it.
"""

from collections.abc import Iterator, Mapping

from onnx import GraphProto

from poolproof.onnx._check.shared_buffers import shared_buffers
from poolproof.onnx._check.upstream import is_always_inlined
from poolproof.onnx._io.graph import is_op, op_types, output_names
from poolproof.onnx._shapes.layers import layer_name
from poolproof.onnx._shapes.scopes import Step
from poolproof.onnx._shapes.values import Place, Size, Value

# The operators that no pass of the optimiser treats by the spatial sizes of their inputs, except
# where two inputs are inferred alike and are not, which shared buffers cover.
_SIZE_BLIND = op_types(
    """Abs Add BatchNormalization Cast Clip Concat DequantizeLinear Div Dropout Elu Erf Exp Flatten
    Gelu HardSigmoid HardSwish Identity InstanceNormalization LeakyRelu Log LRN Max Mean Min Mul Neg
    Pad Pow PRelu QLinearAdd QLinearConcat QLinearLeakyRelu QLinearMul QLinearSigmoid QuantizeLinear
    QuickGelu ReduceMax ReduceMean ReduceMin ReduceSum Relu ReorderInput ReorderOutput Selu Sigmoid
    Softplus Sqrt Sub Sum Tanh Upsample"""
)


def _is_misinferred(real: Value, believed: Value) -> bool:
    pairs = zip(real.shape or (), believed.shape or (), strict=False)
    return bool(real.doubts) and any(
        isinstance(theirs, int) and theirs != ours and (isinstance(ours, int) or bool(ours.root))
        for ours, theirs in pairs
    )


def takes_right_sizes(step: Step, loaded: Mapping[Place, Step]) -> bool:
    """For a Shape node, whether all that is used of its output is as the runtime infers it."""
    if not is_op(step.node, "Shape") or not step.node.output:
        return False

    def is_right(source: Step | None) -> bool:
        ours = source.outputs[0].data if source and source.outputs else None
        theirs = loaded[source.place].outputs[0].data if source and ours is not None else None
        if ours is None or theirs is None or ours.shape != theirs.shape:
            return False
        return all(
            isinstance(b, Size) or a == b for a, b in zip(ours.flat, theirs.flat, strict=True)
        )

    scope, name = step.scope, step.node.output[0]
    readers = [
        scope.producers.get("".join(node.output[:1])) for node in scope.readers.get(name, ())
    ]
    return is_right(step) or (len(readers) == scope.uses[name] and all(map(is_right, readers)))


def _ignores_sizes(step: Step, loaded: Mapping[Place, Step]) -> bool:
    if takes_right_sizes(step, loaded):
        return True
    if step.called or step.branches or step.node.op_type in _SIZE_BLIND or layer_name(step.node):
        return True
    # A 2-D Resize to given sizes can become one by the factors that the inferred size gives.
    return is_op(step.node, "Resize") and not (
        any(step.node.input[3:]) and len(step.inputs[0].range) == 4
    )


def _leaves_subgraph(step: Step, name: str, *, optimize: bool) -> bool:
    scope = step.scope
    if scope.owner is None or not isinstance(scope.body, GraphProto):
        return False
    return name in output_names(scope.body) and not (optimize and is_always_inlined(scope.owner))


def harmful_sizes(
    steps: list[Step], loaded: Mapping[Place, Step], *, optimize: bool
) -> Iterator[tuple[Step, str]]:
    """Nodes whose inputs or outputs the runtime has a wrong size for, and what can come of that.

    `loaded` has the same nodes with the shapes that the runtime infers.
    """
    for step in steps:
        believed = loaded[step.place]
        for name, *sides in zip(step.node.output, step.outputs, believed.outputs, strict=True):
            if _is_misinferred(*sides) and _leaves_subgraph(step, name, optimize=optimize):
                yield step, f"The runtime holds the subgraph's output '{name}' to a wrong size."
        reads_wrong_size = any(map(_is_misinferred, step.inputs, believed.inputs))
        # A Loop's state has no inferred shape, and a Scan's has.
        is_held = bool(step.branches) and not is_op(step.node, "If", "Loop")
        if reads_wrong_size and (is_held or (optimize and not _ignores_sizes(step, loaded))):
            yield step, "The runtime infers a wrong size for its input, and may build on it."
    for small, large in shared_buffers(steps, loaded, optimize=optimize):
        cause = (
            f"'{small.name}' and '{large.name}' are inferred to have one size, and do not, so the "
            "runtime can fail when it gives the second the buffer of the first."
        )
        yield (small if small.real.doubts else large).step, cause
