"""Real architectures with random weights, through export, check, fix and verify."""

import random

import numpy as np
import poolproof
import pytest
from model_kit import OLD, run
from module_kit import PyramidPooling, export, randomised, timm_model, torchvision_model
from poolproof.cli import main
from poolproof.onnx import check, fix, verify

torch = pytest.importorskip("torch")
nn = torch.nn
pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore")]


GOOGLENET = {"aux_logits": False, "init_weights": False}

# The model, its exporter, the traced size, other sizes if it is dynamic, and what check finds.
CASES = {
    "googlenet": (lambda: torchvision_model("googlenet", **GOOGLENET), "legacy", 97, [66], []),
    "squeezenet": (lambda: torchvision_model("squeezenet1_1"), "dynamo", 97, [66], []),
    "resnet-d": (lambda: timm_model("resnet18d"), "legacy", 97, [66], []),
    "vgg": (lambda: torchvision_model("vgg11"), "aten", 97, [], ["aten_fallback"]),
    "vgg-dynamic": (lambda: torchvision_model("vgg11"), "aten", 97, [65], ["aten_fallback"]),
    "pyramid": (PyramidPooling, "aten", 512, [], ["aten_fallback"] * 2),
    "pyramid-dynamic": (PyramidPooling, "dynamo", 480, [512], ["frozen_adaptive_pool"] * 3),
}


@pytest.mark.parametrize("name", CASES)
def test_export_check_fix_verify(name, tmp_path):
    build, exporter, traced, others, causes = CASES[name]
    model, fixed = randomised(build()), tmp_path / "fixed.onnx"
    path = export(model, (1, 3, traced, traced), tmp_path / "model.onnx", exporter, bool(others))

    report = check(path)
    assert [found.cause_id for found in report.findings] == causes
    assert sum("ool" in node.op_type + (node.layer or "") for node in report.nodes) >= 3
    frozen = [found.name for found in report.findings if found.remedy == "hint"]
    hints = {n: f"AdaptiveAvgPool2d({size})" for n, size in zip(frozen, (2, 3, 6), strict=False)}

    assert fix(path, fixed, hints=hints).ok
    assert (fixed.read_bytes() == path.read_bytes()) == (not causes)

    sizes = {"H": [traced, *others], "W": others} if others else {}
    largest = max([traced, *others])
    options = {"hints": hints, "sizes": sizes, "atol": 1e-4, "raise_on_failure": True}
    options["input_shapes"] = {"x": (1, 3, (1, largest), (1, largest))}
    result = verify(path, fixed, against=model, **options)
    verify(path, fixed, risky_sizes=False, **options)
    if causes:
        assert not verify(path, against=model, sizes=sizes, risky_sizes=False).ok
    # The comparison means something only if the answer depends on the input.
    first = result.runs[0]
    assert np.abs(run(fixed, -first.inputs["x"]) - first.outputs[0].actual).max() > 1e-2


def random_layer(rng, channels):
    kernel, stride, ceil = rng.randint(1, 4), rng.randint(1, 3), rng.random() < 0.7
    padding, dilation = rng.randint(0, kernel // 2), rng.randint(1, 2)
    extra = rng.randrange(max(stride, dilation))
    return rng.choice(
        [
            nn.AvgPool2d(kernel, stride, padding, ceil, rng.random() < 0.7),
            nn.MaxPool2d(kernel, stride, padding, ceil_mode=ceil),
            nn.Sequential(
                nn.ZeroPad2d((0, 1, padding, 1)), nn.MaxPool2d(3, stride, ceil_mode=ceil)
            ),
            nn.Sequential(nn.ZeroPad2d(1), nn.AvgPool2d(2, stride, 0, ceil, rng.random() < 0.5)),
            nn.AdaptiveAvgPool2d((rng.randint(2, 6), rng.randint(2, 6))),
            nn.AdaptiveMaxPool2d(rng.randint(2, 6)),
            nn.Conv2d(channels, channels, kernel, stride, padding),
            nn.ConvTranspose2d(channels, channels, 3, stride, 1, extra, dilation=dilation),
            nn.Upsample(scale_factor=2),
        ]
    )


@pytest.mark.parametrize("seed", range(30))
def test_a_random_chain_of_layers(seed, tmp_path):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    shape = (1, rng.choice((2, 16)), rng.randint(28, 40), rng.randint(28, 40))
    while True:
        model = nn.Sequential(*(random_layer(rng, shape[1]) for _ in range(3))).eval()
        try:
            model(torch.zeros(shape))
            break
        except RuntimeError:
            continue
    dynamic, opset = rng.random() < 0.7, rng.choice((11, 13, 18, 19, 20))
    path = export(model, shape, tmp_path / "model.onnx", "aten", dynamic, opset)
    for target in (None, OLD):
        result = fix(path, on=target)
        assert result.ok, (model, result.report.findings)
        if result.changes or target is None:
            verify(path, result.model, against=model, raise_on_failure=True)


class LostArguments(nn.Module):
    """Layers side by side, since each export takes a second or two."""

    def __init__(self):
        super().__init__()
        self.summing = nn.AvgPool2d(3, 2, 1, ceil_mode=True, divisor_override=1)
        self.strip = nn.Sequential(nn.AdaptiveAvgPool2d((2, None)))
        self.line = nn.AdaptiveAvgPool1d(3)

    def forward(self, x):
        return (
            self.summing(x),
            nn.functional.avg_pool2d(x, 2, divisor_override=-3),
            nn.functional.avg_pool3d(x[:, None], (1, 2, 2), divisor_override=5),
            nn.functional.avg_pool2d(x, 3),
            self.strip(x),
            self.line(x.mean(2)),
        )


def test_the_metadata_of_todays_exporter(tmp_path):
    model = LostArguments()
    path = export(model, (1, 2, 12, 12), tmp_path / "model.onnx", "dynamo", dynamic=True)
    found = check(path).findings
    assert sorted(node.cause_id for node in found) == [
        *["divisor_override_dropped"] * 3,
        *["frozen_adaptive_pool"] * 2,
    ]
    hints = {
        node.name: "AdaptiveAvgPool1d(3)" if "1d" in node.advice else "AdaptiveAvgPool2d((2, None))"
        for node in found
        if node.remedy == "hint"
    }
    result = fix(path, tmp_path / "fixed.onnx", hints=hints)
    assert result.ok, result.report.findings
    verify(path, tmp_path / "fixed.onnx", against=model, hints=hints, raise_on_failure=True)


class Flattening(nn.Module):
    def forward(self, x):
        y = nn.functional.max_pool2d(x, 2, 2, 1, ceil_mode=True)
        return y.reshape(1, 2, y.shape[2] * y.shape[3])


@pytest.mark.parametrize(
    ("exporter", "opset", "right"),
    [("legacy", 18, False), ("legacy", 22, True), ("dynamo", 18, True)],
)
def test_the_advice_on_a_folded_constant_holds(exporter, opset, right, tmp_path):
    path = export(Flattening(), (1, 2, 5, 5), tmp_path / "model.onnx", exporter, False, opset)
    result = fix(path)
    assert result.ok == verify(path, result.model, against=Flattening()).ok == right


class SlicedToItsInput(nn.Module):
    """What check advises in place of output_size."""

    def __init__(self):
        super().__init__()
        self.down, self.up = nn.Conv2d(2, 2, 3, 2, 1), nn.ConvTranspose2d(2, 2, 3, 2, 1, 1)

    def forward(self, x):
        return self.up(self.down(x))[..., : x.shape[2], : x.shape[3]]


def test_the_advice_on_output_size_holds(tmp_path):
    model = SlicedToItsInput()
    path = export(model, (1, 2, 8, 8), tmp_path / "model.onnx", "legacy", dynamic=True)

    def original(x):
        up, y = nn.ConvTranspose2d(2, 2, 3, 2, 1), model.down(x)
        up.load_state_dict(model.up.state_dict())
        return up(y, output_size=x.shape[2:])

    assert verify(path, against=original, sizes={"H": [8, 9], "W": [8, 9]}).ok


def test_verify_against_an_exported_program(tmp_path, capsys):
    model, free = nn.AvgPool2d(2, divisor_override=1), torch.export.Dim.DYNAMIC
    example = (torch.randn(1, 2, 8, 8),)
    program = torch.export.export(model, example, dynamic_shapes=({2: free, 3: free},))
    torch.export.save(program, tmp_path / "model.pt2")
    path = export(model, (1, 2, 8, 8), tmp_path / "model.onnx", "legacy", dynamic=True)
    assert verify(path).ok
    assert not verify(path, against=program).ok

    fix(
        path,
        tmp_path / "fixed.onnx",
        hints={check(path).nodes[0].name: poolproof.Layer("AvgPool2d(2, divisor_override=1)")},
    )
    words = ["verify", path, tmp_path / "fixed.onnx", "--against", tmp_path / "model.pt2"]
    assert main([*map(str, words), "--size", "H=5,6", "--size", "W=7"]) == 0
    assert "against PyTorch" in capsys.readouterr().out


def test_verify_leaves_a_module_in_its_mode(tmp_path):
    model = nn.Sequential(nn.MaxPool2d(2), nn.Dropout())
    path = export(model, (1, 2, 8, 8), tmp_path / "model.onnx", "legacy", dynamic=False)
    assert verify(
        path, against=model.train(), inputs={"x": torch.ones(1, 2, 8, 8).requires_grad_()}
    )
    assert model[1].training
