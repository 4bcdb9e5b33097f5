"""The audit of a module, against what the real exporters then do."""

import json

import numpy as np
import poolproof
import pytest
from model_kit import OLD, run
from module_kit import Calling, F, LinkNet, export, nn, torch, torchvision_model

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore")]

Dim = torch.export.Dim


def audit(module, shape=(1, 2, 12, 12), dynamic=False, **options):
    from poolproof.export import check

    axes = (dict.fromkeys(range(2, len(shape)), Dim.DYNAMIC),) if dynamic else None
    return check(module, (torch.zeros(shape),), axes, **options)


def upsampled(self, x):
    return self.up(self.down(x), output_size=x.shape[2:])


# The module, and the rank of its input.
MODULES = {
    "max": (nn.MaxPool2d(3, 2, 1), 2),
    "divisor": (nn.AvgPool2d(2, divisor_override=1), 2),
    "divisor-3d": (nn.AvgPool3d(2, divisor_override=3), 3),
    "divides": (nn.AdaptiveAvgPool2d(3), 2),
    "does-not-divide": (nn.AdaptiveAvgPool2d(5), 2),
    "does-not-divide-1d": (nn.AdaptiveAvgPool1d(5), 1),
    "strip": (nn.AdaptiveAvgPool2d((1, None)), 2),
    "average-3d": (nn.AdaptiveAvgPool3d(3), 3),
    "global": (nn.AdaptiveAvgPool2d(1), 2),
    "global-max": (nn.AdaptiveMaxPool3d(1), 3),
    "max-divides": (nn.AdaptiveMaxPool2d(3), 2),
    "max-does-not-divide": (nn.AdaptiveMaxPool2d(5), 2),
    "unbatched": (Calling(lambda _, x: F.avg_pool2d(x[0], 2)), 2),
    "unbatched-global": (Calling(lambda _, x: F.adaptive_avg_pool2d(x[0], 1)), 2),
    "unbatched-global-max": (Calling(lambda _, x: F.adaptive_max_pool2d(x[0], 1)), 2),
    "unbatched-divides": (Calling(lambda _, x: F.adaptive_avg_pool2d(x[0], 3)), 2),
    "output-size": (
        Calling(upsampled, down=nn.Conv2d(2, 2, 3, 2, 1), up=nn.ConvTranspose2d(2, 2, 3, 2, 1)),
        2,
    ),
}


def outcome(module, rank, exporter, dynamic, path):
    try:
        export(module.eval(), (1, 2, *[12] * rank), path, exporter, dynamic)
    except Exception:
        return "refused"
    for size in (12, 23, 40) if dynamic else (12,):
        x = torch.randn(1, 2, *[size] * rank)
        try:
            np.testing.assert_allclose(run(path, x.numpy()), module(x).detach(), atol=1e-5)
        except Exception:
            return "lost"
    return "kept"


@pytest.mark.parametrize("name", MODULES)
def test_each_exporter_does_what_the_audit_says(name, tmp_path):
    module, rank = MODULES[name]
    for dynamic in (False, True):
        (layer,) = audit(module, (1, 2, *[12] * rank), dynamic).layers
        said = {each.exporter: each.outcome.replace("decomposed", "kept") for each in layer.exports}
        seen = {each: outcome(module, rank, each, dynamic, tmp_path / "m.onnx") for each in said}
        assert said == seen, f"{dynamic=}"
        assert layer.is_finding == ("lost" in seen.values() or "kept" not in seen.values())


def test_it_lists_paths_arguments_and_ranges():
    from poolproof.export import check

    module = nn.Sequential(nn.Conv2d(3, 4, 4, 4), nn.Sequential(nn.AvgPool2d(2, ceil_mode=True)))
    axes = ({2: Dim.DYNAMIC(min=64, max=512)},)
    result = check(module, (torch.zeros(1, 3, 128, 128),), axes, on=[OLD, "tract"], opset=17)
    (layer,) = result.findings
    assert (layer.module, layer.input) == ("1.0", (1, 4, (16, 128), 32))
    assert "ceil_mode=True" in layer.layer
    assert [(node.verdict, node.targets) for node in layer.verdicts] == [("divisor", (OLD,))]
    assert json.loads(json.dumps(result.to_json()))["opset"] == 17
    assert "1.0: avg_pool2d(" in str(result)
    assert check(module, (torch.zeros(1, 3, 128, 128),), on=OLD)


def test_a_zero_pad_before_a_maximum_counts():
    layers = [nn.ConstantPad2d(1, 0.0), nn.MaxPool2d(3, 2)]
    (layer,) = audit(nn.Sequential(*layers), on=OLD).findings
    assert [node.cause_id for node in layer.verdicts] == ["pad_fusion"]
    assert audit(nn.Sequential(nn.ReLU(), *layers), on=OLD)


def test_real_architectures():
    resnet = audit(torchvision_model("resnet18"), (1, 3, 64, 64), dynamic=True)
    assert (resnet.ok, [layer.module for layer in resnet.layers]) == (True, ["maxpool", "avgpool"])
    linknet = audit(LinkNet(), (1, 3, 128, 128), dynamic=True, exporters="legacy")
    assert [layer.module for layer in linknet.findings] == [f"decoders.{i}" for i in range(3)]


def test_what_has_no_rules_is_not_passed():
    for module in (
        nn.FractionalMaxPool2d(2, 5),
        Calling(lambda _, x: F.adaptive_avg_pool2d(x, (x.shape[2] // 2, 3))),
    ):
        (layer,) = audit(module, dynamic=True).findings
        assert {each.outcome for each in layer.exports} == {"unchecked"}


def test_a_module_that_cannot_be_traced_gets_the_reason(capfd):
    with pytest.raises(poolproof.Error, match="cannot trace Calling: GuardOnDataDependent"):
        audit(Calling(lambda _, x: x if x.sum() > 0 else -x))
    assert "def forward" not in capfd.readouterr().err


def test_explain_takes_a_module():
    pool = nn.AvgPool2d(3, 2, 1, ceil_mode=True)
    assert [found.verdict for found in poolproof.explain(pool, "1x1x4x4", OLD).findings] == [
        "divisor"
    ]
    for module, shape in [
        (nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2, bias=False), (1, 4, 5, 5)),
        (nn.Conv1d(2, 3, 4, padding="same"), (1, 2, 9)),
        (nn.MaxPool3d(2, 1, dilation=2), (1, 2, 5, 6, 7)),
        (nn.AdaptiveAvgPool2d((3, None)), (1, 2, 5, 6)),
        (nn.LPPool1d(2, 3), (1, 2, 9)),
    ]:
        assert poolproof.explain(module, shape).shape == module(torch.zeros(shape)).shape

    class Shifted(nn.MaxPool2d):
        def forward(self, x):
            return super().forward(x[..., 1:])

    for other in (Shifted(2), nn.Sequential(pool)):
        with pytest.raises(poolproof.Error, match=r"poolproof\.export\.check takes any module"):
            poolproof.explain(other, "1x1x4x4")
