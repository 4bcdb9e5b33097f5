"""Compares a layer in its own framework with what other targets make of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from poolproof import _core
from poolproof._core import Layer, Target
from poolproof._error import Error
from poolproof._shapes import (
    ShapeLike,
    TargetsLike,
    as_range,
    as_target,
    as_targets,
    dtype_name,
    known_sizes,
    layer_text,
)
from poolproof._verdicts import Verdict, cause_of, is_finding, verdict_of


@dataclass(frozen=True, kw_only=True)
class TargetAnswer:
    """What one target makes of the layer.

    Attributes:
        target: The target, with its opset and optimiser setting.
        verdict: Over a range of shapes, that of the smallest counterexample.
        shape: The target's output shape, with None for a size that varies; None if it refuses.
        cause: The cause in a sentence.
        cause_id: The cause as a name that does not change between releases.
        evidence: `measured`, `documented`, `reported` or `assumed`.
        witness: For `divisor` and `windows`, the spatial position of an output that differs.
        condition: For a range of shapes, those that fail, in words.
        smallest_counterexample: For a finding, the smallest input shape that gives one.
        compared: How far the verdict reaches: `values`, `windows`, `shapes`, or `nothing`.
    """

    target: Target
    verdict: Verdict
    shape: tuple[int | None, ...] | None
    cause: str
    cause_id: str
    evidence: str
    witness: tuple[int, ...] | None
    condition: str | None
    smallest_counterexample: tuple[int, ...] | None
    compared: str = "nothing"

    @property
    def is_finding(self) -> bool:
        """Whether the verdict calls for action: anything worse than `rounding`."""
        return is_finding(self.verdict)


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The answer of `explain`.

    Attributes:
        layer: The layer; `str()` of it has every default filled in.
        shape: The output shape in the layer's own framework, with None for a size that varies.
        targets: One answer per target, in the order in which they were asked for.
    """

    layer: Layer
    shape: tuple[int | None, ...]
    targets: tuple[TargetAnswer, ...]

    @property
    def findings(self) -> tuple[TargetAnswer, ...]:
        """The answers that call for action."""
        return tuple(answer for answer in self.targets if answer.is_finding)


def _answer(
    layer: Layer, text: str, input: Sequence[int | tuple[int, int]], asked: Target, dtype: str
) -> TargetAnswer:
    target = _core.target_for_text(asked, text)
    own = Target(layer.framework, opset=target.opset)
    found = _core.compare_every_size(layer, input, own, target, dtype)
    comparison = found.representative
    try:
        shape = known_sizes(_core.output_range(layer, input, target, dtype))
    except Error:
        shape = None
    return TargetAnswer(
        target=asked,
        verdict=verdict_of(comparison),
        shape=shape,
        cause=cause_of(comparison, own, target),
        cause_id=comparison.cause,
        evidence=found.evidence,
        witness=comparison.witness or None,
        condition=found.condition if None in known_sizes(input) else None,
        smallest_counterexample=found.smallest_counterexample,
        compared=comparison.compared,
    )


def explain(
    layer: str | Layer | Any,
    input: ShapeLike,
    on: TargetsLike | None = None,
    *,
    weight: Sequence[int] = (),
    opset: int | None = None,
    optimize: bool | None = None,
    dtype: Any = None,
    producer: str | None = None,
) -> Explanation:
    """Says whether each target computes what the layer's own framework does, and if not, why.

    Args:
        layer: A call such as `"nn.AvgPool2d(3, 2, 1, ceil_mode=True)"`, or such a module.
        input: A shape such as `"1x3x?x32..512"` or `(1, 3, None, (32, 512))`.
        on: One target, several, or `"all"`; by default `known_targets()`.
        weight: A convolution's weight shape, if the layer does not give it.
        opset: The opset of the ONNX node, if not the target's.
        optimize: Whether the runtime's graph optimiser is on, if not as in the target.
        dtype: The element type, such as `"float16"` or `numpy.float16`. By default
            float32, and 8 bits for a quantised layer.
        producer: The model's `producer_name`; by default `pytorch` for a PyTorch layer.

    Raises:
        poolproof.Error: The layer's own framework does not accept the layer or the shape.
    """
    text = layer_text(layer)
    layer = Layer(text, weight)
    sizes, dtype = as_range(input), layer.default_dtype if dtype is None else dtype_name(dtype)
    on = _core.known_targets() if on is None else on
    targets = as_targets(on, opset=opset, optimize=optimize, producer=producer)
    own = as_target(layer.framework, opset=targets[0].opset if targets else opset)
    return Explanation(
        layer=layer,
        shape=known_sizes(_core.output_range(layer, sizes, own, dtype)),
        targets=tuple(_answer(layer, text, sizes, target, dtype) for target in targets),
    )
