"""What becomes of a module's pooling and transposed convolutions, before any export."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from poolproof import _core
from poolproof._error import Error
from poolproof._programs.calls import Call, calls_of
from poolproof._programs.tracing import is_program, trace
from poolproof._shapes import TargetsLike
from poolproof._text import printable
from poolproof.export._coverage import gaps
from poolproof.export._exporters import EXPORTERS, Export, exported
from poolproof.export._outline import outline
from poolproof.onnx._check import wording
from poolproof.onnx._check.analysis import Question, analyse
from poolproof.onnx._check.report import FORMAT_VERSION, NodeReport, as_json


@dataclass(frozen=True, kw_only=True)
class AuditedLayer:
    """One call of a pooling function or of a transposed convolution.

    Attributes:
        module: The path of the module that makes it; empty for the root.
        function: Such as `avg_pool2d`.
        layer: The call with its true arguments; None if they cannot be read.
        input: For each axis its size, or its least and greatest size.
        exports: What each chosen exporter makes of it.
        verdicts: What the targets compute from its node: an entry for each different finding, or
            one if there is none. Empty if no chosen exporter writes a node.
    """

    module: str
    function: str
    layer: str | None
    input: tuple[int | tuple[int, int], ...]
    exports: tuple[Export, ...]
    verdicts: tuple[NodeReport, ...]

    @property
    def is_finding(self) -> bool:
        """Whether an exporter loses something, none takes it, or a target gets it wrong."""
        outcomes = {export.outcome for export in self.exports}
        is_lost = bool(outcomes & {"lost", "unchecked"}) or outcomes == {"refused"}
        return is_lost or any(verdict.is_finding for verdict in self.verdicts)

    def _lines(self) -> Iterator[str]:
        shape = _core.shape_text(self.input) if self.input else "?"
        yield f"{self.module or '(root)'}: {self.layer or self.function} on {shape}"
        for export in self.exports:
            if self.is_finding or export.outcome != "kept":
                yield f"    {export.exporter} exporter: {export.outcome}. {export.text}"
        for node in (node for node in self.verdicts if node.is_finding):
            yield f"    {', '.join(node.targets)}: {node.verdict}. {node.cause}"
            if node.condition and node.smallest_counterexample:
                smallest = wording.shape_text(node.smallest_counterexample)
                yield f"        Smallest failing input: {smallest}; it {node.condition}."
            if node.advice:
                yield f"        {node.advice}"

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The answer of `poolproof.export.check`.

    Attributes:
        target: Such as `onnxruntime@1.23.2`. Several are parted by commas.
        opset: The opset of the export.
        layers: In the order in which they run.
        gaps: Why the trace does not speak for all sizes, if it does not.
    """

    target: str
    opset: int
    layers: tuple[AuditedLayer, ...]
    gaps: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[AuditedLayer, ...]:
        """The layers that call for action."""
        return tuple(layer for layer in self.layers if layer.is_finding)

    @property
    def ok(self) -> bool:
        """Whether there is no finding and no gap."""
        return not self.findings and not self.gaps

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        """The findings, and then the other layers."""
        layers = sorted(self.layers, key=lambda layer: not layer.is_finding)
        counts = (
            wording.counted(len(layers), "layer"),
            wording.counted(len(self.findings), "finding"),
        )
        lines = (
            f"target: {self.target}, opset {self.opset}",
            *self.gaps,
            *map(str, layers),
            ", ".join(counts),
        )
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        """The same fields, and a `format_version`."""
        return {"format_version": FORMAT_VERSION, "ok": self.ok, **as_json(asdict(self))}


def _chosen(exporters: str | Iterable[str]) -> list[str]:
    names = [exporters] if isinstance(exporters, str) else [*exporters]
    if not names or not set(names) <= set(EXPORTERS):
        raise Error(
            f"exporters is {names}, but must be among {[*EXPORTERS]}", attribute="exporters"
        )
    return names


def check(
    module: Any,
    args: Sequence[Any] = (),
    dynamic_shapes: Any = None,
    on: TargetsLike | None = None,
    opset: int | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    exporters: str | Iterable[str] = EXPORTERS,
    optimize: bool | None = None,
) -> Audit:
    """Says what the exporters will lose of a module, and what each target will then compute.

    Args:
        module: A `torch.nn.Module`, which is traced in evaluation mode, or an `ExportedProgram`.
        args: Example inputs, as for `torch.export.export`; so are the next and `kwargs`.
        dynamic_shapes: The axes that will be dynamic. The verdicts hold for all their sizes.
        on: A target, several, or `"all"`. By default it is the installed ONNX Runtime.
        opset: That of the export; by default 18.
        exporters: `dynamo`, `legacy`, or both.
        optimize: Whether the runtime's graph optimiser is on, if not as in the target.

    Raises:
        poolproof.Error: torch.export cannot trace the module, with its reason.
    """
    question, names = Question.of(on, optimize, None, None), _chosen(exporters)
    opset = question.targets[0].with_opset(_core.default_opset if opset is None else opset).opset
    args = args if isinstance(args, tuple | list) else (args,)
    program = module if is_program(module) else trace(module, args, kwargs, dynamic_shapes)
    every = calls_of(program)
    calls = [c for c in every if c.layer is None or c.layer.operation != "conv"]
    exports = {call: tuple(exported(call, name) for name in names) for call in calls}
    with_node = [call for call in calls if any(export.node for export in exports[call])]
    model, shapes, hints = outline(with_node, opset)
    report = analyse(model, replace(question, input_shapes=shapes, hints=hints)).report
    targets = tuple(report.target.split(", "))

    def verdicts(call: Call) -> Iterator[NodeReport]:
        for node in report.nodes:
            if with_node[int(node.name)] is call:
                yield replace(
                    node, name=call.name, targets=node.targets or targets, failing_sizes=None
                )

    layers = (
        AuditedLayer(
            module=call.module,
            function=call.function,
            layer=str(call.layer) if call.layer else None,
            input=call.input,
            exports=exports[call],
            verdicts=tuple(verdicts(call)),
        )
        for call in calls
    )
    found = gaps(module, program, every, (args, kwargs or {}), dynamic_shapes)
    return Audit(target=report.target, opset=opset, layers=tuple(layers), gaps=tuple(found))
