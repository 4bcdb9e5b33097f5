"""What `check` finds."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from poolproof._verdicts import Verdict, is_finding
from poolproof.onnx._shapes.layers import Remedy

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Cells:
    """The first channel of a node's output, as it is meant and as the target gives it.

    Attributes:
        input: The input, in words. A convolution's weights are all 1.
        depth: In 3-D, the plane that is shown.
        rows: The rows that are shown; of a large output, those at both ends.
        columns: Likewise.
        expected: Each value as text; empty where only the other side has the cell.
        actual: Likewise.
        differs: Whether each cell differs by more than rounding.
    """

    input: str
    depth: int
    rows: tuple[int, ...]
    columns: tuple[int, ...]
    expected: tuple[tuple[str, ...], ...]
    actual: tuple[tuple[str, ...], ...]
    differs: tuple[tuple[bool, ...], ...]


@dataclass(frozen=True, kw_only=True)
class NodeReport:
    """One pooling, unpooling or convolution node on the target.

    Attributes:
        name: The node's name, after those of the calls and subgraphs around it: `outer>inner`.
        op_type: The operator, as in the file.
        layer: What the node is meant to compute; None if it could not be checked.
        source: Where that comes from: `module`, `hint`, `metadata`, `aten`, or `node` for a node
            that is taken at face value.
        yardstick: The baseline: `torch`, or `onnx` for a node that PyTorch does not export.
        input_shape: None for an unknown rank, and in it for a dynamic axis.
        shape: The output shape that is meant, likewise.
        verdict: As in `explain`. A node that could not be checked is `unknown`.
        cause: The cause in a sentence.
        cause_id: The cause as a name that does not change between releases.
        evidence: How the target's answer is known.
        condition: For a dynamic input, the sizes of the node's own input that fail, in words.
        smallest_counterexample: For a finding, the smallest input of the node that shows it.
        failing_sizes: For a finding, small sizes of the model's dynamic dimensions that show it,
            if some were found.
        remedy: What fixes a finding: `fix`, `hint`, `input_shape`, `re_export`, or None.
        advice: The same in a sentence.
        targets: Where several targets were asked about, those that this entry speaks for.
        module: The path of the PyTorch module that it came from, if the file or the module tells.
        cells: For a finding with values on both sides, those at `smallest_counterexample`.
    """

    name: str
    op_type: str
    layer: str | None = None
    source: str | None = None
    yardstick: str | None = None
    input_shape: tuple[int | None, ...] | None = None
    shape: tuple[int | None, ...] | None = None
    verdict: Verdict
    cause: str
    cause_id: str
    evidence: str | None = None
    condition: str | None = None
    smallest_counterexample: tuple[int, ...] | None = None
    failing_sizes: dict[str, int] | None = field(default=None, hash=False)
    remedy: Remedy | None = None
    advice: str | None = None
    targets: tuple[str, ...] = ()
    module: str | None = None
    cells: Cells | None = field(default=None, repr=False)

    @property
    def is_finding(self) -> bool:
        """Whether the verdict calls for action."""
        return is_finding(self.verdict)


@dataclass(frozen=True, kw_only=True)
class Contradiction:
    """Something in the file that does not fit the layers' real shapes, or the target.

    Attributes:
        name: The value that is declared, or the node that does not fit; or `model`.
        verdict: `shape`, or `refused` for a model that the target does not load.
        cause: What does not fit, in a sentence.
        cause_id: `declared_shape`; `folded_constant`, for a size that the exporter built into the
            graph; `inferred_shape`, where the runtime acts on ONNX's wrong inference; `ir_version`
            or `opset_too_new`.
        remedy: `fix` or `re_export`; None where `fix` must first be able to fix a node.
        advice: The same in a sentence.
    """

    name: str
    verdict: Verdict = "shape"
    cause: str
    cause_id: Literal[
        "declared_shape", "folded_constant", "inferred_shape", "ir_version", "opset_too_new"
    ]
    remedy: Remedy | None
    advice: str


@dataclass(frozen=True)
class Note:
    """Something to know that is not a finding.

    Attributes:
        id: A name that does not change between releases.
        text: The note.
        nodes: The names of the nodes that it is about.
    """

    id: str
    text: str
    nodes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Report:
    """The answer of `check`.

    Attributes:
        target: Such as `onnxruntime@1.23.2`. Several are parted by commas.
        target_source: `given`; `installed`; or `newest`, where no ONNX Runtime is installed.
        opset: The model's opset.
        optimize: Whether the runtime's graph optimiser is taken to be on.
        nodes: Every pooling, unpooling and convolution node, in the order in which they run.
            With several targets, a node has an entry for each different finding.
        contradictions: Each of these is a finding.
        notes: What the exporter may have lost, and the like.
        scopes: For each target that has several back ends, the one that the verdicts are about.
        model: The file's path, as it was given; None for a model in memory.
        dimensions: For each dimension that a tool has named, such as `s53`, its `INPUT:AXIS`.
    """

    target: str
    target_source: Literal["given", "installed", "newest"]
    opset: int
    optimize: bool
    nodes: tuple[NodeReport, ...]
    contradictions: tuple[Contradiction, ...]
    notes: tuple[Note, ...]
    scopes: dict[str, str] = field(default_factory=dict, hash=False)
    model: str | None = field(default=None, compare=False)
    dimensions: dict[str, str] = field(default_factory=dict, hash=False)

    @property
    def findings(self) -> tuple[NodeReport | Contradiction, ...]:
        """The nodes whose verdict is a finding, then the contradictions."""
        return (*(node for node in self.nodes if node.is_finding), *self.contradictions)

    @property
    def ok(self) -> bool:
        """Whether there is no finding."""
        return not self.findings

    def __bool__(self) -> bool:
        return self.ok

    def to_json(self) -> dict[str, Any]:
        """What `poolproof-onnx check --json` prints."""
        return {"format_version": FORMAT_VERSION, "ok": self.ok, **as_json(asdict(self))}


def as_json(value: Any) -> Any:
    """The same value with lists for tuples, as JSON would read back."""
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, tuple | list) else value
