"""Each line of a graph, as the real tools print it, reads as the layer that it came from."""

import io
import re

import onnx
import poolproof
import pytest

torch = pytest.importorskip("torch")
pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore")]

X = torch.ones(1, 2, 8, 8)
CEIL = {"kernel_size": (3, 3), "stride": (2, 2), "padding": (1, 1), "ceil_mode": True}
MODULE = torch.nn.Sequential(torch.nn.MaxPool2d(**CEIL), torch.nn.AvgPool2d(**CEIL)).eval()


def layers_in(printed, mark):
    lines = [line for line in str(printed).splitlines() if re.search(mark, line)]
    return [poolproof.Layer(line) for line in lines]


def layers_of(model):
    layers = []
    for node in model.graph.node:
        values = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        values = {key: v.decode() if isinstance(v, bytes) else v for key, v in values.items()}
        layers.append(poolproof.Layer.from_attributes(node.op_type, values))
    assert len(layers) == 2
    return layers


def test_torch_export():
    program = torch.export.export(MODULE, (X,))
    expected = [
        poolproof.Layer.from_attributes("max_pool2d", CEIL | {"dilation": (1, 1)}),
        poolproof.Layer.from_attributes("avg_pool2d", CEIL),
    ]
    for printed in (program, program.graph, program.graph_module.code):
        assert layers_in(printed, r"aten\.\w+_pool2d") == expected


def test_onnx_ir_and_the_onnx_printer():
    program = torch.onnx.export(MODULE, (X,), dynamo=True, verbose=False)
    expected = layers_of(program.model_proto)
    assert layers_in(program.model, r"::\w+Pool\(") == expected
    assert [poolproof.Layer(str(node)) for node in program.model_proto.graph.node] == expected
    assert layers_in(onnx.printer.to_text(program.model_proto.graph), r"Pool <") == expected


def test_torchscript(capfd):
    file = io.BytesIO()
    torch.onnx.export(MODULE, (X,), file, dynamo=False, verbose=True)
    printed = capfd.readouterr().out
    assert layers_in(printed, r"= onnx::\w+Pool") == layers_of(
        onnx.load_from_string(file.getvalue())
    )
