"""A pooling or convolution node with its verdict, and the rewrite that would fix it."""

from dataclasses import dataclass, replace
from functools import partial

from poolproof import _core, rewrite
from poolproof._core import Layer, Target
from poolproof._verdicts import cause_of, verdict_of
from poolproof.onnx._check.indirect_pad_fusion import IndirectPad
from poolproof.onnx._check.pad_fusion import ZeroPad, is_rectified
from poolproof.onnx._check.qdq_fusion import QDQ, Dequantized
from poolproof.onnx._check.report import NodeReport
from poolproof.onnx._shapes.intended import IntendedLayer, every_size, torch_layer
from poolproof.onnx._shapes.scopes import Step

_COMPUTED_SLICE_OPSET = 10


@dataclass(frozen=True)
class Neighbours:
    """The nodes that an optimiser may fuse a pool with."""

    pad: ZeroPad | None = None
    # The Pads that other passes may bring next to it.
    indirect_pads: tuple[IndirectPad, ...] = ()
    qdq: QDQ | None = None
    dequantized: Dequantized | None = None


@dataclass(frozen=True)
class Site:
    """A pooling or convolution node, judged."""

    step: Step
    target: Target
    report: NodeReport
    intended: IntendedLayer | None = None
    neighbours: Neighbours = Neighbours()
    # The one node that the optimiser makes of it and a Pad, if that is its finding.
    fused: Layer | None = None
    # Whether its finding is a fusion that a copy in front of it prevents.
    needs_barrier: bool = False
    # Whether no rewrite is known to help, since the rules do not reach its neighbours.
    has_no_rewrite: bool = False
    # Whether its attributes make no sense under any convention.
    is_malformed: bool = False
    # For a node that is right on the target, the other releases that get it wrong.
    wrong_on: tuple[Target, ...] = ()
    # Whether its finding is on one of those.
    portable: bool = False
    # The same node on the other targets that were asked about.
    others: tuple["Site", ...] = ()

    @property
    def targets(self) -> list[Target]:
        """All that a rewrite has to serve."""
        return [self.target, *(other.target for other in self.others)]

    @property
    def pad(self) -> ZeroPad | None:
        """The Pad that a rewrite stands for as well."""
        folds = (
            self.intended
            and not self.intended.layer.is_adaptive
            and any(map(_core.fuses_pads, self.targets))
        )
        return self.neighbours.pad if folds else None

    @property
    def zeros_lose(self) -> bool:
        """Whether a maximum can do without a Pad's zeros in the windows that hold anything else."""
        return self.step.inputs[0].nonnegative or is_rectified(self.step)

    @property
    def quantized(self) -> Layer | None:
        """The node and the two around it as one layer, which a rewrite can keep quantised."""
        qdq, intended = self.neighbours.qdq, self.intended
        if qdq is None or intended is None or intended.source != "node":
            return None
        if intended.layer.operation != "average_pool" or qdq.scales() is None:
            return None
        return qdq.layer(intended.layer)

    def _widest(self) -> Layer:
        """The ConvTranspose with the largest output that output_size can ask for, to be cut."""
        assert self.intended is not None
        lacking = [
            f"{feature}, which {target} is not known to support"
            for target in self.targets
            for feature in ("Shape", "Gather", "Div of integers", "Slice")
            if not _core.has_operator(target, feature)
        ]
        lacking += ["opset 10"] * (self.target.opset < _COMPUTED_SLICE_OPSET)
        lacking += ["the model's inputs in a function"] * self.step.scope.in_function
        if lacking:
            raise rewrite.NoRewriteError(f"no rewrite: it would need {lacking[0]}", "unsupported")
        layer = torch_layer(self.intended)
        most = [stride - 1 for stride in layer.attributes["stride"]]
        return layer.with_attributes({"output_padding": most})

    def rewritten(
        self, *, exact: bool = False, finite_inputs: bool = False, portable: bool = False
    ) -> rewrite.Rewrite:
        """Raises `Error` where the catalogue has nothing for it."""
        if any(site.has_no_rewrite for site in (self, *self.others)):
            raise rewrite.NoRewriteError(
                "no rewrite: it would be as unknown as the node", "unsupported"
            )
        if self.needs_barrier:
            return rewrite.Rewrite(_core.pad_barrier(self.targets))
        intended, pad, qdq, quantized = self.intended, self.pad, self.neighbours.qdq, self.quantized
        assert intended is not None
        layer = self._widest() if intended.output_size else intended.layer
        # A later check holds these nodes against the specification, whatever the hint said.
        read_otherwise = intended.source == "hint" and (
            intended.layer.operation in ("lp_pool", "max_unpool")
        )
        search = partial(
            rewrite.rewrite,
            quantized or layer,
            pad.step.inputs[0].range if pad else intended.input,
            exact=exact,
            dtype=qdq.dtype if qdq and quantized else intended.dtype,
            bias=bool(intended.layer.weight_shape) and any(self.step.node.input[2:3]),
            zero_pad=pad.amounts if pad else (),
            finite_inputs=finite_inputs,
            portable=portable or self.portable or read_otherwise,
            expected=intended.baseline,
            nonnegative_inputs=self.zeros_lose,
            any_float_type=self.step.scope.in_function,
        )
        found = search(self.targets)
        if found.needed or not self.target.optimize:
            return found
        # The node may miss the kernel that the optimiser would pick for it alone.
        return search(self.targets, optimize=False)

    def least_rewrite(
        self, *, finite_inputs: bool = False, portable: bool = False
    ) -> rewrite.Rewrite:
        """The cheapest that is no worse than the node, which as a MaxPool loses NaN itself."""
        node = self.intended.node if self.intended else None
        loses_nan = node is not None and node.operation == "max_pool"
        return self.rewritten(finite_inputs=finite_inputs or loses_nan, portable=portable)


def described(site: Site, found: rewrite.Rewrite) -> str:
    """How a rewrite works. The catalogue's plain node is news only in place of another node."""
    if site.intended and site.intended.output_size:
        return (
            "It gets its largest output_padding, and a Slice cuts it to the module's output_size."
        )
    return found.description if found.needed else "One standard node has the same windows."


def over_every_size(report: NodeReport, intended: IntendedLayer, target: Target) -> NodeReport:
    answer = every_size(intended.layer, intended.input, intended.baseline, target, intended.dtype)
    return replace(
        report,
        verdict=verdict_of(answer.representative),
        cause=cause_of(answer.representative, intended.baseline, target),
        cause_id=answer.representative.cause,
        evidence=answer.evidence,
        condition=answer.condition if intended.varies else None,
        smallest_counterexample=answer.smallest_counterexample,
    )
