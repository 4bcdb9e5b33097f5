"""check and fix with the module that a model was exported from, and no hints."""

import copy
import random

import numpy as np
import onnx
import poolproof
import pytest
from model_kit import causes, run
from module_kit import (
    Calling,
    F,
    LinkNet,
    PyramidPooling,
    export,
    nn,
    randomised,
    simplified,
    timm_model,
    torch,
    torchvision_model,
)
from poolproof.cli import main
from poolproof.onnx import check, fix, verify

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore")]

FREE = ({2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC},)
FROZEN = "frozen_adaptive_pool"


def gives_torch_answers(model, module, sizes, channels=3):
    for size in sizes:
        x = torch.randn(1, channels, *size, generator=torch.Generator().manual_seed(1))
        expected = module(x).detach().numpy()
        try:
            actual = run(model, x.numpy())
        except Exception:
            return False
        scale = np.abs(expected).max()
        if actual.shape != expected.shape or np.abs(actual - expected).max() > 1e-4 * scale:
            return False
    return True


def alexnet():
    model = torchvision_model("alexnet")
    # The hidden layers, which follow all pooling, would take 220 MB.
    model.classifier = nn.Linear(256 * 6 * 6, 10)
    return model


# The module, its traced size, the exporters that take it, and the tools that then simplify it.
ARCHITECTURES = {
    "pyramid": (PyramidPooling, 480, ["dynamo", "aten"], ["onnxsim", "onnxslim"]),
    "pyramid-unrolled": (PyramidPooling, 128, ["dynamo"], ["onnxsim", "onnxslim"]),
    "alexnet": (alexnet, 224, ["dynamo", "aten"], ["onnxslim"]),
    "linknet": (LinkNet, 128, ["legacy"], ["onnxsim", "onnxslim"]),
    "pvt": (lambda: timm_model("pvt_v2_b2_li"), 224, ["dynamo", "aten"], []),
}


@pytest.mark.parametrize(
    ("name", "exporter"),
    [
        pytest.param(name, exporter, marks=[pytest.mark.slow] * (name == "pvt"))
        for name, entry in ARCHITECTURES.items()
        for exporter in entry[2]
    ],
)
def test_a_dynamic_model_gives_pytorchs_answers_at_other_sizes(name, exporter, tmp_path):
    build, traced, _, tools = ARCHITECTURES[name]
    module, sizes = randomised(build()), [(301, 263), (160, 417), (95, 70)]
    path = export(module, (1, 3, traced, traced), tmp_path / "model.onnx", exporter, True)
    for model in [onnx.load(path), *(simplified(path, t) for t in tools if exporter != "aten")]:
        assert not gives_torch_answers(model, module, sizes)
        report = check(model, against=module)
        assert report.findings
        assert {found.remedy for found in report.findings} == {"fix"}
        assert all(node.source == "module" and node.module for node in report.nodes)
        result = fix(model, against=module)
        assert result.ok, result.report.findings
        assert gives_torch_answers(result.model, module, sizes)
    assert check(result.model, against=module).ok


def exported(module, tmp_path, exporter="dynamo", dynamic=True, size=12):
    path = export(module.eval(), (1, 2, size, size), tmp_path / "model.onnx", exporter, dynamic)
    return onnx.load(path)


def assert_fixed(model, module, against=None):
    result = fix(model, against=against or module)
    assert result.ok, result.report.findings
    assert gives_torch_answers(result.model, module, [(12, 12), (17, 23), (31, 8)], 2)
    return result.model


def test_the_functional_form_is_taken_at_face_value_without_the_module(tmp_path):
    module = Calling(lambda _, x: F.adaptive_avg_pool2d(x, 3))
    model = exported(module, tmp_path)
    (node,) = check(model).nodes
    assert (node.verdict, node.source) == ("identical", "node")
    (found,) = check(model, against=module).nodes
    assert (found.cause_id, found.source) == (FROZEN, "module")
    assert_fixed(model, module)


def test_an_unrolled_pool_is_a_finding_without_the_module_too(tmp_path):
    module = nn.Sequential(nn.ReLU(), nn.AdaptiveAvgPool2d((5, None)))
    model = exported(module, tmp_path)
    (found,) = check(model).findings
    assert (found.cause_id, found.remedy, found.module) == ("unchecked", "hint", "1")
    assert_fixed(model, module)
    assert fix(model, hints={found.name: module[1]}).ok
    static = check(exported(module, tmp_path, dynamic=False), against=module)
    assert static.ok
    assert [(note.id, note.nodes) for note in static.notes] == [("call_decomposed", ("1",))]


def test_the_module_contradicts_a_mistaken_hint(tmp_path):
    module = nn.Sequential(nn.AdaptiveAvgPool2d(3))
    model = exported(module, tmp_path)
    name = check(model).nodes[0].name
    mistaken = fix(model, hints={name: "AdaptiveAvgPool2d(4)"})
    assert "hint_unconfirmed" in [note.id for note in mistaken.report.notes]
    assert set(causes(mistaken.model, against=module)) == {"unchecked"}
    with pytest.raises(poolproof.Error, match=r"but the module has adaptive_avg_pool2d.*3"):
        check(model, against=module, hints={name: "AdaptiveAvgPool2d(4)"})
    assert fix(model, against=module, hints={name: "AdaptiveAvgPool2d(3)"}).ok


def summed_levels():
    def forward(self, x):
        levels = (self.a(F.adaptive_avg_pool2d(x, 2)), self.b(F.adaptive_avg_pool2d(x, 3)))
        return sum(F.interpolate(level, (6, 6)) for level in levels)

    return Calling(forward, a=nn.Conv2d(2, 16, 1), b=nn.Conv2d(2, 16, 1))


def test_like_branches_are_told_apart_by_their_weights_or_not_at_all(tmp_path):
    torch.manual_seed(0)
    module, untrained = summed_levels(), summed_levels()
    model = exported(module, tmp_path)
    assert_fixed(model, module)
    result = fix(model, against=untrained)
    assert [(f.cause_id, f.remedy) for f in result.report.findings] == [("unchecked", "hint")] * 2
    assert result.changes == ()
    names = [found.name for found in result.report.findings]
    swapped = fix(model, hints=dict(zip(names, map(nn.AdaptiveAvgPool2d, (3, 2)), strict=True)))
    assert not check(swapped.model, against=module).ok


def test_like_branches_are_told_apart_by_their_place_in_a_concatenation(tmp_path):
    module = Calling(
        lambda _, x: torch.cat([F.adaptive_max_pool2d(x, n).flatten(1) for n in (4, 1, 2)], 1)
    )
    assert_fixed(exported(module, tmp_path), module)


def test_two_calls_that_the_exporter_merged_are_not_passed(tmp_path):
    module = Calling(lambda _, x: F.avg_pool2d(x, 2) + F.avg_pool2d(x, 2, divisor_override=1))
    assert not fix(simplified_once(module, tmp_path), against=module).ok


def simplified_once(module, tmp_path, dynamic=False):
    exported(module, tmp_path, "legacy", dynamic)
    return simplified(tmp_path / "model.onnx", "onnxsim")


def test_a_pad_that_a_simplifier_folded_into_a_maximum_is_not_passed(tmp_path):
    module = nn.Sequential(nn.ZeroPad2d(1), nn.MaxPool2d(3, 2))
    model = exported(nn.MaxPool2d(3, 2, 1), tmp_path, "legacy")
    assert check(model).ok
    (found,) = check(model, against=module).findings
    assert "folded the module's Pad" in found.cause
    rectified = exported(nn.Sequential(nn.ReLU(), nn.MaxPool2d(3, 2, 1)), tmp_path, "legacy")
    assert check(rectified, against=nn.Sequential(nn.ReLU(), *module)).ok


def test_another_module_than_the_exported_one_is_not_passed(tmp_path):
    model = exported(nn.Sequential(nn.Conv2d(2, 2, 3), nn.MaxPool2d(2)), tmp_path, "legacy")
    for layers in (
        [nn.Conv2d(2, 2, 3), nn.MaxPool2d(2, ceil_mode=True)],
        [nn.Conv2d(2, 2, 3), nn.MaxPool2d(2), nn.MaxPool2d(2)],
        [nn.Conv2d(2, 2, 3)],
        [nn.Conv2d(2, 2, 3, padding=1), nn.MaxPool2d(2)],
    ):
        assert set(causes(model, against=nn.Sequential(*layers))) == {"unchecked"}, layers


def test_a_program_needs_the_files_dynamic_axes(tmp_path, capsys):
    module, example = nn.Sequential(nn.AdaptiveAvgPool2d(3)), (torch.zeros(1, 2, 12, 12),)
    model, program = exported(module, tmp_path), torch.export.export(module, example)
    assert causes(model, against=program) == ["unchecked"]
    assert check(model, against=program, input_shapes={"x": "1x2x12x12"}).ok
    program = torch.export.export(module, example, dynamic_shapes=FREE)
    assert not fix(model, against=program.run_decompositions()).changes or assert_fixed(
        model, module, program.run_decompositions()
    )
    torch.export.save(program, tmp_path / "model.pt2")
    words = [tmp_path / "model.onnx", "--against", tmp_path / "model.pt2"]
    assert main(["check", *map(str, words)]) == 1
    assert "from the module" in capsys.readouterr().out
    assert main(["fix", *map(str, words), "-o", str(tmp_path / "fixed.onnx")]) == 0
    assert gives_torch_answers(tmp_path / "fixed.onnx", module, [(17, 23)], 2)


def test_a_module_that_cannot_be_traced_gets_the_reason(tmp_path):
    model = exported(nn.MaxPool2d(2), tmp_path, "legacy")
    module = Calling(lambda _, x: F.max_pool2d(x, 2) if x.sum() > 0 else x).train()
    with pytest.raises(poolproof.Error, match=r"torch.export cannot trace Calling: .*data-dep"):
        check(model, against=module)
    assert module.training


def test_calls_inside_a_block_and_with_indices(tmp_path):
    def forward(_, x):
        with torch.no_grad():
            y = F.avg_pool2d(x, 2, divisor_override=1)
        most, indices = F.max_pool2d(y, 2, return_indices=True)
        return most + indices

    module = Calling(forward)
    assert_fixed(exported(module, tmp_path, "legacy"), module)


def test_the_rewrites_of_the_translation_table_are_the_modules(tmp_path):
    from poolproof.export import translation_table

    module = nn.Sequential(nn.AvgPool2d(2, divisor_override=3), nn.AdaptiveAvgPool2d(5)).eval()
    options = {"dynamic_shapes": FREE, "custom_translation_table": translation_table()}
    torch.onnx.export(module, (torch.zeros(1, 2, 12, 12),), tmp_path / "model.onnx", **options)
    assert check(tmp_path / "model.onnx", against=module).findings == ()


BRANCHES = {
    "parity": lambda _, x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=bool(x.shape[3] % 2 == 0)),
    "large": lambda _, x: F.avg_pool2d(x, 2) if x.shape[3] > 512 else F.max_pool2d(x, 2),
}


@pytest.mark.parametrize("name", BRANCHES)
def test_a_branch_on_a_size_is_not_passed(name, tmp_path):
    from poolproof.export import check as audit

    module, example = Calling(BRANCHES[name]), (torch.zeros(1, 2, 12, 12),)
    model = exported(module, tmp_path, "legacy")
    assert audit(module, example, FREE).gaps
    for against in (module, torch.export.export(module, example, dynamic_shapes=FREE)):
        assert [found.op_type for found in check(model, against=against).findings] == ["branch"]
        assert not verify(model, against=against).ok
        assert check(model, against=against, input_shapes={"x": "1x2x?x12"}).ok


def test_a_branch_that_leaves_the_layers_alone_is_no_finding(tmp_path):
    def forward(_, x):
        assert x.shape[2] > 8
        return F.max_pool2d(x * 2 if x.shape[3] > 300 else x + x, 2)

    assert check(exported(Calling(forward), tmp_path, "legacy"), against=Calling(forward)).ok


def test_a_kernel_that_follows_a_size_is_not_passed(tmp_path):
    from poolproof.export import check as audit

    whole = Calling(lambda _, x: F.avg_pool2d(x, x.shape[2:]))
    automatic = ({2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO},)
    assert not audit(whole, (torch.zeros(1, 2, 12, 12),), automatic)
    module, x = (
        Calling(lambda _, x: F.max_pool1d(x.permute(1, 2, 0), len(x))),
        torch.zeros(8, 1, 2),
    )
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "T"}}, "dynamo": False}
    torch.onnx.export(module, (x,), tmp_path / "model.onnx", **options)
    assert not check(tmp_path / "model.onnx", against=torch.export.export(module, (x,))).ok


def drops_a_window(x):
    return F.max_pool2d(x, 2, 2, 1, ceil_mode=True)


def test_a_size_formula_behind_a_sum_is_found(tmp_path):
    module = Calling(lambda _, x: (y := drops_a_window(x)).sum((2, 3)) / (y.shape[2] * y.shape[3]))
    assert "folded_constant" in causes(exported(module, tmp_path, size=17))


def test_a_size_that_a_simplifier_folded_shows_in_the_outputs(tmp_path):
    module = Calling(lambda _, x: F.interpolate(x, (y := drops_a_window(x)).shape[2:]) + y.sum())
    model = exported(
        Calling(lambda _, x: F.interpolate(x, (10, 10)) + drops_a_window(x).sum()),
        tmp_path,
        "legacy",
        False,
        17,
    )
    assert [found.op_type for found in fix(model, against=module).report.findings] == ["output"]


def test_verify_passes_a_mended_output_size(tmp_path):
    module = randomised(LinkNet())
    path = export(module, (1, 3, 64, 64), tmp_path / "model.onnx", "legacy", True)
    options = {"against": module, "sizes": {"H": [64, 75], "W": [90]}, "risky_sizes": False}
    assert verify(path, fix(path, against=module).model, **options).ok
    assert verify(path, **options).failures[0].first_wrong_node.module == "decoders.2"


class RandomGraph(nn.Module):
    """Branches of pools and convolutions, which are concatenated or added."""

    def __init__(self, rng):
        super().__init__()
        layers = [
            lambda: nn.AdaptiveAvgPool2d(rng.choice([2, 3, 4, 5, 6, (2, None)])),
            lambda: nn.AvgPool2d(2, ceil_mode=True, divisor_override=rng.choice([None, 1, 3])),
            lambda: nn.AvgPool2d(rng.choice([2, 3]), ceil_mode=True),
            lambda: nn.MaxPool2d(3, 1, 1),
            lambda: nn.Sequential(nn.Conv2d(2, 2, 3, padding=1), nn.BatchNorm2d(2)),
        ]
        self.branches = nn.ModuleList(
            nn.Sequential(*(rng.choice(layers)() for _ in range(rng.randint(1, 3))))
            for _ in range(rng.randint(2, 4))
        )
        self.adds = rng.random() < 0.4

    def forward(self, x):
        ends = [F.interpolate(branch(x), (7, 7)) for branch in self.branches]
        return sum(ends) if self.adds else torch.cat(ends, 1)


@pytest.mark.parametrize("seed", range(6))
def test_a_random_graph_that_passes_is_right(seed, tmp_path):
    rng = random.Random(seed)
    module = randomised(RandomGraph(rng))
    exported(module, tmp_path, size=48)
    model = simplified(tmp_path / "model.onnx", rng.choice(["onnxsim", "onnxslim"]))
    untrained = copy.deepcopy(module)
    for parameter in untrained.parameters():
        nn.init.normal_(parameter)
    for against in (module, untrained):
        result = fix(model, against=against)
        assert {found.cause_id for found in result.report.findings} <= {"unchecked"}
        if result.ok:
            assert gives_torch_answers(result.model, module, [(48, 48), (61, 37), (100, 75)], 2)
