"""The nodes that take the place of one that `fix` rewrites."""

from collections.abc import Iterator
from dataclasses import replace

from onnx import NodeProto, TensorProto, helper

from poolproof import _core
from poolproof.onnx._check.site import Site
from poolproof.onnx._fix.output_size import sliced
from poolproof.onnx._io.graph import attribute, node_name
from poolproof.onnx._io.metadata import Mark, mark_of
from poolproof.onnx._shapes.layers import is_layer, layer_name
from poolproof.rewrite import Rewrite

_CAST_LIKE_OPSET = 15


def _with_constants(body: list[NodeProto], constants: list[TensorProto]) -> list[NodeProto]:
    """Constant nodes work in functions too."""
    read = {name for node in body for name in node.input}
    needed = (tensor for tensor in constants if tensor.name in read)
    return [*(helper.make_node("Constant", [], [t.name], t.name, value=t) for t in needed), *body]


def _typed_by(input: str, nodes: list[NodeProto]) -> Iterator[NodeProto]:
    """Gives real constants and casts the input's type, since float16 converters skip functions."""
    for node in nodes:
        if node.op_type == "Cast" and attribute(node, "to") == TensorProto.FLOAT:
            yield helper.make_node(
                "CastLike", [node.input[0], input], node.output, node.name, node.doc_string
            )
            continue
        yield node
        if node.op_type == "Constant" and node.attribute[0].t.data_type == TensorProto.FLOAT:
            name, node.output[0] = node.output[0], node.output[0] + "_float"
            yield helper.make_node("CastLike", [node.output[0], input], [name], name + "_cast")


def _between_own_scales(body: list[NodeProto], old: NodeProto) -> list[NodeProto]:
    """The model keeps its DequantizeLinear and QuantizeLinear, in place of the rewrite's."""
    first, *inner, last = body
    names = {first.output[0]: old.input[0], last.input[0]: old.output[0]}
    for node in inner:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    return inner


def _with_attributes_of(conv: NodeProto, old: NodeProto) -> NodeProto:
    """A quantised convolution stays one, and gets the padding of the float rewrite."""
    node = helper.make_node(old.op_type, old.input, old.output, conv.name, domain=old.domain)
    node.attribute.extend(conv.attribute)
    return node


def _behind_barrier(old: NodeProto, copy: Rewrite, prefix: str) -> list[NodeProto]:
    pool = NodeProto()
    pool.CopyFrom(old)
    pool.input[0] = prefix + "copy"
    return [*_with_constants(*copy.to_onnx(old.input[:1], pool.input[:1], prefix)), pool]


def _frees_pad(site: Site, body: list[NodeProto]) -> bool:
    """auto_pad keeps a simplifier from folding a Pad into a pool, and explicit pads do not."""
    had_auto_pad = attribute(site.step.node, "auto_pad", "NOTSET") != "NOTSET"
    has_pad = site.pad is None and bool(site.neighbours.indirect_pads)
    return had_auto_pad and has_pad and is_layer(body[0]) and not site.quantized


def replacement(site: Site, rewrite: Rewrite, prefix: str) -> list[NodeProto]:
    """The rewrite's nodes under the names of the site."""
    assert site.intended is not None
    old, pad = site.step.node, site.pad
    if site.needs_barrier:
        return _behind_barrier(old, rewrite, prefix)
    nodes, inputs = [], list(old.input[: len(rewrite.inputs)])
    if pad is not None:
        inputs[0] = pad.step.node.input[0]
    if pad is not None and pad.cast is not None:
        nodes.append(helper.make_node("Cast", inputs[:1], [prefix + "cast"], prefix + "Cast"))
        nodes[0].attribute.extend(pad.cast.node.attribute)
        inputs[0] = prefix + "cast"
    body, constants = rewrite.to_onnx(inputs, old.output[: len(rewrite.outputs)], prefix)
    keeps_operator = layer_name(old) == "Conv" and not is_layer(old)
    if site.quantized:
        body = _between_own_scales(body, old)
    elif keeps_operator:
        body = [_with_attributes_of(body[0], old)]
    if _frees_pad(site, body):
        copy = Rewrite(_core.pad_barrier(site.targets))
        body[:1] = _behind_barrier(body[0], copy, prefix + "apart/")
    sizes = site.intended.output_size or ()
    if sizes:
        body[-1].output[0] = prefix + "uncut"
        rank = len(site.intended.input)
        body += sliced(prefix + "uncut", old.output[0], sizes, rank, prefix + "size/")
    earlier = mark_of(old)
    mark = Mark(
        node_name(old),
        str(site.intended.layer),
        rewrite.exactness,
        "" if pad or keeps_operator or sizes else inputs[0],
        old.output[0],
        ", ".join(map(str, sizes)),
    )
    if earlier is not None:
        mark = (
            earlier
            if rewrite.exactness == "bit_identical"
            else replace(earlier, exactness=rewrite.exactness)
        )
    for node in body:
        if is_layer(node) or old.output[0] in node.output:
            node.doc_string = mark.text()
        if old.output[0] in node.output:
            node.metadata_props.extend(old.metadata_props)
    body = _with_constants(body, constants)
    if site.step.scope.in_function and site.target.opset >= _CAST_LIKE_OPSET and not site.quantized:
        body = [*_typed_by(inputs[0], body)] if site.intended.dtype == "float32" else body
    return nodes + body
