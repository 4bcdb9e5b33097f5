"""What PyTorch's two exporters make of a call, as measured on PyTorch 2.13."""

from dataclasses import dataclass
from typing import Literal

from poolproof._programs.calls import Call

EXPORTERS = ("dynamo", "legacy")

Outcome = Literal["kept", "decomposed", "lost", "refused", "unchecked"]
_Answer = tuple[Outcome, str, bool]

_KEPT: _Answer = "kept", "It becomes one node.", True
_TABLE = "Export it with poolproof.export.translation_table."
_FIX = "Give the module to poolproof.onnx.fix."
_FALLBACK = "Export it with the ATen fallback, and then run `fix`."


@dataclass(frozen=True)
class Export:
    """What one exporter makes of a call.

    Attributes:
        exporter: `dynamo`, or `legacy` for `dynamo=False`.
        outcome: `kept`; `decomposed` into other operators, which poolproof does not judge; `lost`,
            without a warning; `refused`, with an error; or `unchecked`.
        text: The same in sentences, with the remedy.
        node: Whether a pooling or ConvTranspose node stands for it in the file.
    """

    exporter: str
    outcome: Outcome
    text: str
    node: bool


def _adaptive(call: Call, is_dynamo: bool) -> _Answer:
    assert call.layer is not None
    rank, is_average = call.layer.spatial_rank, call.layer.operation == "average_pool"
    sizes = tuple(call.layer.attributes["output_size"]) * rank
    divides = all(
        n % (size or n) == 0 for n, size in zip(call.example[-rank:], sizes, strict=False)
    )
    if not is_dynamo:
        if call.varies or not divides:
            why = (
                "a dynamic input"
                if call.varies
                else "an output size that does not divide the input"
            )
            return "refused", f"It takes no adaptive pooling with {why}. {_FALLBACK}", False
        return _KEPT
    if (is_average and rank == 3) or not (is_average or divides):
        return "refused", f"It has no translation for this call. {_TABLE}", False
    if not call.varies:
        return _KEPT if divides else ("decomposed", "It is unrolled into gathers and sums.", False)
    what = "the kernel and stride" if divides else "as many additions as a window has cells"
    return "lost", f"It gets {what} at the traced size. {_FIX} Or: {_TABLE}", divides


def _answer(call: Call, is_dynamo: bool) -> _Answer:
    layer = call.layer
    if call.is_unpooling and is_dynamo:
        return "decomposed", "It becomes a scatter.", False
    if call.is_unpooling:
        return "refused", "It has no translation for unpooling.", False
    if layer is None:
        return "unchecked", f"The call could not be checked: {call.problem}.", False
    if call.is_global and is_dynamo:
        return "kept", "It becomes a reduction over the axes.", False
    if layer.is_adaptive and not call.is_global and (answer := _adaptive(call, is_dynamo)) != _KEPT:
        return answer
    if call.output_size and is_dynamo:
        text = "It takes no output_size that follows the input. Use dynamo=False."
        return "refused", f"{text} {_FIX}", False
    if call.output_size:
        return "lost", f"output_size becomes the output_padding of the traced size. {_FIX}", True
    if "divisor_override" in layer.attributes:
        return "lost", f"It drops divisor_override. {_FIX}", True
    if not is_dynamo and len(call.input) == layer.spatial_rank + 1:
        return (
            "lost",
            "Without a batch axis, its node is wrong or does not load. Give it one.",
            False,
        )
    return _KEPT


def exported(call: Call, exporter: str) -> Export:
    return Export(exporter, *_answer(call, exporter == "dynamo"))
