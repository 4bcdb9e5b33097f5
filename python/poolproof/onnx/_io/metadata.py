"""What PyTorch's exporter, and `fix` itself, record about a node."""

import json
import re
from dataclasses import asdict, dataclass
from itertools import pairwise

from onnx import ModelProto, NodeProto

_FX_NODE = "pkg.torch.onnx.fx_node"
_NAME_SCOPES = "pkg.torch.onnx.name_scopes"
_CLASS_HIERARCHY = "pkg.torch.onnx.class_hierarchy"

_AVG_POOL_CALL = re.compile(
    r"aten\.avg_pool[23]d\.default\]\(args = \((?P<args>[^()]*)\), kwargs = \{(?P<kwargs>[^{}]*)\}"
)
_ADAPTIVE_CLASS = re.compile(r"\.(Adaptive(?:Avg|Max)Pool[123]d)'")
_MOST_CHARACTERS = 4096

_MARK_PREFIX = "poolproof: "
_MARK_VERSION = 1
_RANGES_KEY = "poolproof.input_ranges.v1"


def _entry(node: NodeProto, key: str) -> str:
    return next((entry.value for entry in node.metadata_props if entry.key == key), "")


def records_arguments(node: NodeProto) -> bool:
    """Whether the exporter wrote down the call that the node came from."""
    return bool(_entry(node, _FX_NODE))


def module_path(node: NodeProto) -> str | None:
    """The module that made the call, from the dynamo exporter's record or the legacy one's name."""
    if scopes := re.findall(r"'([^']*)'", _entry(node, _NAME_SCOPES)[-_MOST_CHARACTERS:]):
        return "".join(scopes[-2:-1])
    root, *parts = node.name.partition("/poolproof")[0].split("/")
    if root or not parts:
        return None
    # The items of a container repeat its name, as in /layer1/layer1.0/conv1/Conv.
    pairs = pairwise(parts)
    return ".".join(part for part, inner in pairs if not inner.startswith(part + "."))


def divisor_override(node: NodeProto) -> int | None:
    """The argument that the call had and the AveragePool node lacks."""
    call = _AVG_POOL_CALL.search(_entry(node, _FX_NODE)[:_MOST_CHARACTERS])
    if call is None:
        return None
    # The input, kernel_size, stride, padding, ceil_mode and count_include_pad come first.
    positional = re.sub(r"\[[^\[\]]*\]", "list", call["args"]).split(",")[6:7]
    keyword = re.findall(r"divisor_override'?: ([^,]*)", call["kwargs"])
    given = [text.strip() for text in positional + keyword]
    return next((int(text) for text in given if re.fullmatch(r"-?[0-9]{1,18}", text)), None)


def adaptive_module(node: NodeProto) -> str | None:
    """The class of the adaptive pooling module that the node was traced from."""
    found = _ADAPTIVE_CLASS.search(_entry(node, _CLASS_HIERARCHY)[-_MOST_CHARACTERS:])
    return found[1] if found else None


def is_fixed_module(node: NodeProto) -> bool:
    """Whether the node was traced from an `nn.AvgPool` module, whose kernel is a constant."""
    return ".pooling.AvgPool" in _entry(node, _CLASS_HIERARCHY)


@dataclass(frozen=True)
class Mark:
    """Stands in the doc_string of a rewrite's layers and last node, where any IR version has room.

    It lets a later run see what the nodes stand for, and so leave them alone.
    """

    replaces: str
    layer: str
    exactness: str
    # The values that the layer reads and writes. No input where a Pad was replaced as well.
    input: str
    output: str
    # For a ConvTranspose, the formulas of the size that it is cut to. Left out if there are none.
    output_size: str = ""

    def text(self) -> str:
        fields = {k: v for k, v in asdict(self).items() if v or k != "output_size"}
        return _MARK_PREFIX + json.dumps({"format_version": _MARK_VERSION, **fields})


def mark_of(node: NodeProto) -> Mark | None:
    """The mark on a node that `fix` wrote."""
    text = node.doc_string
    if not isinstance(text, str) or not text.startswith(_MARK_PREFIX + "{"):
        return None
    try:
        fields = {"output_size": "", **json.loads(text.removeprefix(_MARK_PREFIX))}
        values = [fields[name] for name in Mark.__dataclass_fields__]
    except (KeyError, RecursionError, ValueError):
        return None
    return Mark(*values) if all(isinstance(value, str) for value in values) else None


def record_ranges(model: ModelProto, ranges: str) -> None:
    """An input's type can hold a fixed size, but not the range that rewrites were made for."""
    for entry in model.metadata_props:
        if entry.key == _RANGES_KEY:
            entry.value += f", {ranges}"
            return
    model.metadata_props.add(key=_RANGES_KEY, value=ranges)


def ranges_relied_on(model: ModelProto) -> str:
    """What `record_ranges` wrote."""
    return next((entry.value for entry in model.metadata_props if entry.key == _RANGES_KEY), "")
