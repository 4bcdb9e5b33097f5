"""verify passes real models that are right, however much they magnify a rounding."""

import numpy as np
import pytest
from module_kit import export, randomised, torch, torchvision_model
from poolproof.onnx import check, fix, verify

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore")]


def assert_passes(result, nodes):
    assert result.ok, [str(run) for run in result.failures]
    assert all(run.outputs for run in result.runs)
    assert all(node.verdict in ("identical", "close") for r in result.runs for node in r.nodes)
    assert len(result.runs[0].nodes) == nodes


def with_statistics(model, size):
    """BatchNorm keeps the signal in range only once it has seen some."""
    model = randomised(model).train()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model(torch.randn(4, 3, size, size))
    return model.eval()


def quantised(path, size, form):
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        def __init__(self):
            samples = np.random.default_rng(0).standard_normal((2, 1, 3, size, size), np.float32)
            self.samples = iter({"x": x} for x in samples)

        def get_next(self):
            return next(self.samples, None)

    result = path.with_name(f"{form}.onnx")
    quantization.quantize_static(
        path,
        result,
        Reader(),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QUInt8,
    )
    return result


@pytest.mark.parametrize(
    ("name", "options", "nodes"),
    [
        pytest.param("densenet121", {}, 5, marks=pytest.mark.slow),
        ("lraspp_mobilenet_v3_large", {"weights_backbone": None}, 9),
    ],
)
def test_a_right_quantised_model(name, options, nodes, tmp_path):
    module = with_statistics(torchvision_model(name, **options), 96)
    path = export(module, (1, 3, 96, 96), tmp_path / "model.onnx", "legacy", False, 17)
    for form in ("QDQ", "QOperator"):
        model = quantised(path, 96, form)
        assert check(model, against=module).ok
        assert_passes(verify(model), nodes)
        assert_passes(verify(model, fix(model, portable=True).model), nodes)


@pytest.mark.slow
def test_inception(tmp_path):
    module = torchvision_model("inception_v3", aux_logits=False, init_weights=False)
    module = with_statistics(module, 139)
    path = export(module, (1, 3, 139, 139), tmp_path / "model.onnx", "legacy", False)
    assert_passes(verify(path), 14)
    assert_passes(verify(path, against=module), 14)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("repository", "file", "nodes"),
    [
        ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", 3),
        ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", 6),
    ],
)
def test_a_voice(repository, file, nodes):
    from huggingface_hub import hf_hub_download

    assert_passes(verify(hf_hub_download(repository, file)), nodes)
