"""One run of a model at one size: its outputs, then its nodes, then what rounding explains."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from poolproof import _core
from poolproof._error import Error, RunError
from poolproof.onnx._check.report import Contradiction, NodeReport
from poolproof.onnx._shapes.input_sizes import Point
from poolproof.onnx._verify import noise
from poolproof.onnx._verify.live import Runner
from poolproof.onnx._verify.nodes import Nodes
from poolproof.onnx._verify.outputs import Outputs, flattened
from poolproof.onnx._verify.reference import Trace
from poolproof.onnx._verify.report import Run

# Faults that need more of the model around a node than its part has.
_OF_THE_WHOLE = ("possible_pad_fusion", "possible_qdq_fusion", "possible_fusion")


@dataclass(frozen=True)
class Trial:
    """The two ways of running a model."""

    # PyTorch, or None for the reference.
    torch: Runner | None
    actual: Runner | RunError
    nodes: Nodes
    outputs: Outputs
    labels: Mapping[str, str]
    # What `check` finds in the model that runs.
    findings: Sequence[NodeReport | Contradiction]

    def _probes(self, feeds: dict[str, Any], seed: int) -> Iterator[list[Any]]:
        for number in range(noise.PROBES):
            disturb = noise.disturbance(noise.precision(self.nodes.model), seed + number)
            moved = {name: disturb(array) for name, array in feeds.items()}
            with suppress(RunError):
                reference = partial(self.nodes.reference.run, trace=Trace(disturb=disturb))
                yield flattened((self.torch or reference)(moved))

    def _suspicion(self) -> str:
        """Names a finding that no node shows by itself."""
        named = (
            f"; `check` suspects '{found.name}' ({found.cause_id})"
            for found in self.findings
            if isinstance(found, Contradiction) or found.cause_id in _OF_THE_WHOLE
        )
        return next(named, "")

    def _with_nodes(self, run: Run, trace: Trace, seed: int) -> Run:
        run = replace(run, nodes=tuple(self.nodes.compare(trace)))
        if first := run.first_wrong_node:
            whole = f"; in the end, {run.message}" if run.failed else ""
            message = f"first at node {first}{whole}"
            return replace(
                run, verdict=run.verdict if run.failed else first.verdict, message=message
            )
        if not run.failed:
            return run
        if suspicion := self._suspicion():
            return replace(run, message=run.message + suspicion)
        if run.verdict != "values" or self.nodes.tolerance or trace.stopped:
            return run
        moved = noise.noise_in(run.outputs, [*self._probes(run.inputs, seed)])
        if moved is None and self.torch and noise.is_quantized(self.nodes.model):
            advice = "; no node differs, and only atol allows for quantising a float module"
            return replace(run, message=run.message + advice)
        if moved is None or any(part.running is None for part in self.nodes.parts):
            return run
        message = (
            f"{run.message}, but rounding alone moves them by {moved:.3g}, and no node differs"
        )
        return replace(run, verdict="noise", message=message)

    def run(self, point: Point, feeds: dict[str, Any], seed: int, *, required: bool) -> Run:
        """A size that is not `required` is skipped if the expected side does not take it."""
        axes = {self.labels.get(name, name): size for name, size in point.items()}
        made, trace = partial(Run, sizes=point, axes=axes, inputs=feeds), Trace()
        reference = partial(self.nodes.reference.run, trace=trace)
        try:
            expected = flattened((self.torch or reference)(feeds))
        except RunError as error:
            message = f"the expected side does not run: {error}" + self._suspicion() * required
            return made(verdict="error" if required else "skipped", message=message)
        if self.torch and self.nodes.parts:
            try:
                reference(feeds)
            except (Error, RunError):
                trace.stopped = True
        try:
            if isinstance(self.actual, RunError):
                raise self.actual
            run = self.outputs.judge(made, expected, self.actual(feeds))
        except RunError as error:
            title = _core.title(self.nodes.runtime.target)
            run = made(verdict="error", message=f"{title} fails: {error}")
        return self._with_nodes(run, trace, seed)
