"""What the user, or the module, says a node really is, where the file cannot tell."""

import difflib
import re
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass

from poolproof._core import Layer
from poolproof._error import Error
from poolproof._programs.formulas import Formula
from poolproof._shapes import layer_text
from poolproof.onnx._shapes.layers import parse

# `output_size=?`, or any expression that is not made of numbers, such as `x.shape[2:]`.
_COMPUTED_OUTPUT_SIZE = re.compile(
    r",?\s*output_size\s*=(?!\s*None)[^=]*[?A-Za-z][^=]*(?=\)\s*$|,\s*\w+\s*=)"
)


def _spelt_out(layer: Layer) -> dict[str, object]:
    """The attributes, with a value for each axis where one stands for all."""
    return {
        key: value * layer.spatial_rank if isinstance(value, tuple) and len(value) == 1 else value
        for key, value in layer.attributes.items()
    }


@dataclass(frozen=True)
class Hint:
    """A PyTorch layer, whose weight may be left to the node."""

    text: str
    # Whether a ConvTranspose was called with an output_size that follows the input.
    computes_output_size: bool = False
    # That size, which only the module knows.
    output_size: tuple[Formula, ...] | None = None

    @staticmethod
    def read(node: str, layer: str | Layer) -> "Hint":
        text = layer_text(layer)
        transposes = "convtranspose" in text.lower().replace("_", "") and len(text) < 4096
        plain = _COMPUTED_OUTPUT_SIZE.sub("", text) if transposes else text
        try:
            if parse(plain).dialect != "torch":
                raise Error("it must be a PyTorch layer, such as AdaptiveAvgPool2d(7)")
        except Error as error:
            raise Error(f"the hint for '{node}': {error}", attribute="hints") from None
        return Hint(plain, plain != text)

    def layer(self, weight: tuple[int, ...], input: tuple[object, ...]) -> Layer:
        """The layer for a node with this weight and input."""
        layer = parse(self.text, weight)
        if layer.is_adaptive and layer.spatial_rank == 1 and input[2:-1] == (1,):
            # The exporter runs 1-D adaptive pooling as 2-D pooling of a single row.
            sizes = {**layer.attributes, "output_size": (1, *layer.attributes["output_size"])}
            return Layer.from_attributes(layer.name.replace("1d", "2d"), sizes)
        return layer

    def require_flags(self, layer: Layer, node: Layer) -> None:
        """A printed module leaves these out, so a default must not overrule the node."""
        has, wants = node.attributes, layer.attributes
        clashes = {
            "ceil_mode": has.get("ceil_mode") and wants.get("ceil_mode") is False,
            "count_include_pad": any(has.get("pads", ()))
            and not has.get("count_include_pad")
            and wants.get("count_include_pad"),
        }
        for flag, clash in clashes.items():
            if clash and flag not in self.text:
                raise Error(f"it leaves out {flag}, but the node does not have the default")

    def agrees_with(self, layer: Layer) -> bool:
        """Whether a node that was fixed as `layer` was fixed as the hint says."""
        if layer.dialect == "onnx":
            # The hint said no more than the node did, unless it has what no node can hold.
            own = parse(self.text)
            if own.operation in ("lp_pool", "max_unpool"):
                return False
            return not own.is_adaptive and "divisor_override" not in own.attributes
        own = self.layer(layer.weight_shape, (1,) * (layer.spatial_rank + 2))
        ignored = {"return_indices": None}
        if own.operation == "max_unpool" and "output_size" not in own.attributes:
            ignored["output_size"] = None
        return own.name == layer.name and _spelt_out(own) | ignored == _spelt_out(layer) | ignored


@dataclass(frozen=True)
class Match:
    """What the module says of one node."""

    # The path of the module that makes the call, if that is certain.
    module: str | None = None
    # None if the node has all that the call has.
    hint: Hint | None = None
    # Why the node is not matched for certain, in a sentence.
    doubt: str = ""
    # The layers that it may be, where those are known.
    candidates: tuple[Layer, ...] = ()


@dataclass(frozen=True)
class Unmatched:
    """A call of the module that has no node; or a branch or an output that differs."""

    name: str
    function: str
    layer: Layer | None
    # None where the exporter is known to compute it with other operators.
    problem: str | None
    # For a branch, sizes of the model's dynamic dimensions that take it.
    sizes: Mapping[str, int] | None = None


class Hints:
    """The hints of one run, by the name of their node."""

    def __init__(self, hints: Mapping[str, str | Layer] | None = None) -> None:
        self._hints = {node: Hint.read(node, layer) for node, layer in (hints or {}).items()}
        self.matches: Mapping[str, Match] = {}
        # None without a module.
        self.unmatched: tuple[Unmatched, ...] | None = None

    def with_module(self, matches: Mapping[str, Match], unmatched: Iterable[Unmatched]) -> "Hints":
        both = copy(self)
        both.matches, both.unmatched = matches, tuple(unmatched)
        return both

    def __bool__(self) -> bool:
        return bool(self._hints)

    def _key(self, name: str) -> str | None:
        """A node inside a subgraph or function goes by its full name, or by any end of it."""
        fits = (key for key in self._hints if name == key or name.endswith(">" + key))
        return max(fits, key=len, default=None)

    def given(self, name: str) -> Hint | None:
        """The user's own."""
        key = self._key(name)
        return None if key is None else self._hints[key]

    def find(self, name: str) -> Hint | None:
        """The module's where it is certain, and otherwise the user's."""
        match = self.matches.get(name)
        return match.hint if match and not match.doubt else self.given(name)

    def require_used(self, names: Iterable[str]) -> None:
        """Raises `Error` for a hint that fits none of these nodes."""
        known = list(names)
        for node in self._hints.keys() - {self._key(name) for name in known}:
            close = difflib.get_close_matches(node[:200], [name[:200] for name in known[:2000]], 1)
            suggestion = f"; did you mean '{close[0]}'?" if close else ""
            raise Error(
                f"the hint for '{node}' names no pooling or convolution node{suggestion}",
                attribute="hints",
            )
