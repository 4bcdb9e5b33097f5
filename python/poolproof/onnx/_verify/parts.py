"""Each pooling and transposed convolution with the neighbours that it fuses with, as a model.

Making a node's input or output an output of the whole model can stop a fusion, and so hide the very
fault that is looked for. A part has its neighbours inside, and runs apart from the rest.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, helper, numpy_helper

from poolproof.onnx._check.site import Site
from poolproof.onnx._io import graph as graphs
from poolproof.onnx._io.metadata import mark_of
from poolproof.onnx._shapes.scopes import Scope, Step
from poolproof.onnx._shapes.variants import BLOCKED

Arrays = Mapping[str, Any]


@dataclass(frozen=True)
class Part:
    """A node, and the values between which it runs with its neighbours."""

    site: Site
    # In running order. Each reads the one before it.
    steps: tuple[Step, ...]
    # The nodes that compute the same in the model that the runtime runs; None if there are none.
    running: tuple[NodeProto, ...] | None = None

    @property
    def scope(self) -> Scope:
        return self.site.step.scope

    @property
    def input(self) -> str:
        return str(self.steps[0].node.input[0])

    @property
    def outputs(self) -> list[str]:
        """The values, then any indices that something reads."""
        values, *indices = self.steps[-1].node.output
        return [values, *(name for name in indices if name and self.scope.uses[name])]

    @property
    def quantizer(self) -> Step | None:
        """The node that gives the output its steps."""
        after = self.steps[self.steps.index(self.site.step) :]
        return next((step for step in after if step.node.op_type.startswith("Q")), None)


def _kind(step: Step | None) -> str:
    return step.node.op_type if step is not None and step.node.input and step.node.output else ""


def _before(site: Site) -> list[Step]:
    """Back to a Pad, or to the QuantizeLinear of a DequantizeLinear, through what only copies."""
    chain: list[Step] = []
    kept, source = 0, site.step.producer(0)
    fuses = ("Pad", "DequantizeLinear", "QuantizeLinear")
    while source and _kind(source) in (*fuses, "Cast", "Identity", "Dropout"):
        chain.append(source)
        kept = len(chain) if _kind(source) in fuses else kept
        if _kind(source) == "QuantizeLinear":
            break
        source = source.producer(0)
    return chain[:kept][::-1]


def _after(site: Site) -> list[Step]:
    """On to a QuantizeLinear, and the DequantizeLinear behind it."""
    chain: list[Step] = []
    kept, step, scope = 0, site.step, site.step.scope
    while _kind(step) != "DequantizeLinear" and scope.uses[name := step.node.output[0]] == 1:
        readers = [node for node in scope.readers.get(name, ()) if node.input[:1] == [name]]
        step = scope.producers.get("".join(readers[0].output[:1]), step) if readers else step
        allowed = ("DequantizeLinear",) if kept else ("QuantizeLinear", "Relu", "Clip", "Identity")
        if step in chain or _kind(step) not in allowed:
            break
        chain.append(step)
        kept = len(chain) if _kind(step).endswith("Linear") else kept
    return chain[:kept]


def _computing(part: Part, scope: Scope) -> tuple[NodeProto, ...] | None:
    """The part's nodes in `scope`, if they are its own, or what `fix` has made of them."""
    own = {step.node.output[0]: step.node for step in part.steps}
    own |= {step.node.output[0]: step.node for step in part.site.step.stands_for}
    found: dict[int, NodeProto] = {}
    pending, reaches_input = list(part.outputs), False
    while pending:
        name = pending.pop()
        step = scope.producers.get(name)
        reaches_input = reaches_input or name == part.input
        if name == part.input or (name in part.scope.values and name not in (*own, *part.outputs)):
            continue
        if step is None:
            return None
        is_rewrite = "/poolproof" in step.node.name or mark_of(step.node) is not None
        before = own.get(step.node.output[0])
        is_kept = before is not None and before.attribute == step.node.attribute
        if not (is_rewrite or (is_kept and before and before.op_type == step.node.op_type)):
            return None
        if step.index not in found:
            found[step.index] = step.node
            pending += filter(None, step.node.input)
    nodes = [found[index] for index in sorted(found)]
    return tuple(nodes) if reaches_input else None


def parts_of(sites: Iterable[Site], running: Sequence[Step]) -> list[Part]:
    """`running` has the steps of the model that the runtime runs."""
    scopes = {step.scope.prefix: step.scope for step in running}
    parts = []
    for site in sites:
        node = site.step.node
        if not (node.input and node.output) or (
            site.intended and site.intended.layer.operation == "conv"
        ):
            continue
        part = Part(site, (*_before(site), site.step, *_after(site)))
        scope = scopes.get(part.scope.prefix)
        # Only the runtime knows the layout of a blocked tensor.
        is_apart = scope is not None and node.domain != BLOCKED
        parts.append(replace(part, running=_computing(part, scope) if scope and is_apart else None))
    return parts


def as_model(
    parts: Sequence[tuple[Part, Arrays]], like: ModelProto
) -> tuple[ModelProto, dict[str, Any]]:
    """The parts side by side, and their inputs. All else that they read is a constant."""
    model = ModelProto(ir_version=max(like.ir_version, 4), producer_name=like.producer_name)
    graph, feeds, opsets = model.graph, {}, dict[str, int]()
    graph.name = "parts"
    for number, (part, arrays) in enumerate(parts):
        prefix, nodes = f"p{number}_", part.running or ()
        made = {name for node in nodes for name in node.output}
        read = dict.fromkeys(name for node in nodes for name in node.input if name)
        names = {name: f"{prefix}{i}" for i, name in enumerate(sorted({*made, *read} - {""}))}
        for name in (name for name in read if name not in made and name != part.input):
            graph.initializer.append(numpy_helper.from_array(np.asarray(arrays[name]), names[name]))
        for node in nodes:
            copy = graph.node.add()
            copy.CopyFrom(node)
            copy.name = f"node{len(graph.node)}"
            copy.input[:] = [names.get(name, "") for name in node.input]
            copy.output[:] = [names.get(name, "") for name in node.output]
        x = feeds[names[part.input]] = arrays[part.input]
        # A runtime may treat a dynamic axis in another way.
        declared = part.scope.values[part.input].shape or (None,) * x.ndim
        shape = [
            size if isinstance(dim, int) else f"{prefix}axis{axis}"
            for axis, (size, dim) in enumerate(zip(x.shape, declared, strict=False))
        ]
        graph.input.append(_declared(names[part.input], x, shape))
        graph.output.extend(
            _declared(names[name], arrays[name], [None] * arrays[name].ndim)
            for name in part.outputs
        )
        opsets |= part.scope.opsets
    domains = {"", *(node.domain for node in graph.node if not graphs.is_standard(node))}
    model.opset_import.extend(helper.make_opsetid(name, opsets.get(name, 1)) for name in domains)
    return model, feeds


def _declared(name: str, array: Any, shape: Sequence[int | str | None]) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)
