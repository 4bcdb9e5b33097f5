"""poolproof.export with the real torch.onnx.export, onnx-diagnostic and ONNX Runtime."""

import numpy as np
import onnx
import pytest

torch = pytest.importorskip("torch")

import poolproof  # noqa: E402
import rewrite_runner as runner  # noqa: E402
from poolproof.export import Replacement, translation_table  # noqa: E402
from poolproof.onnx import check  # noqa: E402
from poolproof.rewrite import NoRewriteError  # noqa: E402
from torch import nn  # noqa: E402

pytestmark = pytest.mark.live

FREE = torch.export.Dim.DYNAMIC
SIZES = [(14, 14), (15, 9), (21, 22), (6, 31)]


class Branches(nn.Module):
    """Many layers side by side, since each export takes a second or two."""

    def __init__(self, *branches):
        super().__init__()
        self.modules_ = nn.ModuleList(b for b in branches if isinstance(b, nn.Module))
        self.branches = branches

    def forward(self, x):
        results = [branch(x) for branch in self.branches]
        return tuple(t for r in results for t in (r if isinstance(r, tuple) else (r,)))


def lossy_layers():
    return Branches(
        nn.AvgPool2d(2, divisor_override=1),
        nn.AvgPool2d(2),  # Without the table, the exporter makes one node of these two.
        nn.AvgPool2d(3, 2, 1, ceil_mode=True, divisor_override=5),
        nn.AvgPool2d(3, 2, 1, ceil_mode=True),
        nn.AvgPool2d((3, 1), 1, (1, 0)),
        nn.AdaptiveAvgPool2d(7),
        nn.AdaptiveAvgPool2d((3, None)),
        nn.AdaptiveMaxPool2d(3),
        nn.AdaptiveMaxPool2d((2, 5), return_indices=True),
        lambda x: nn.functional.adaptive_avg_pool2d(x, 2),
        lambda x: nn.functional.avg_pool1d(x[0], 4, ceil_mode=True),
        lambda x: nn.functional.adaptive_avg_pool1d(x[0], 5),
        lambda x: nn.functional.adaptive_max_pool1d(x[0], 4),
        lambda x: nn.functional.avg_pool3d(x[None], 2, divisor_override=3),
        lambda x: nn.functional.adaptive_avg_pool3d(x[None], (1, 3, 4)),
        lambda x: nn.functional.adaptive_max_pool3d(x[None], (2, 3, 4)),
    )


def export(model, table, dynamic=True, **options):
    return torch.onnx.export(
        model.eval(),
        (torch.zeros(2, 16, *SIZES[0]),),
        input_names=["X"],
        dynamic_shapes=({2: FREE, 3: FREE},) if dynamic else None,
        custom_translation_table=table,
        verbose=False,
        **options,
    ).model_proto


def assert_follows(proto, model, exact=False, sizes=SIZES):
    onnx.checker.check_model(proto, full_check=True)
    data = np.random.default_rng(0)
    for optimize in (True, False):
        session = runner.start(proto, optimize)
        for size in sizes:
            shape = (2, 16, *size)
            inputs = runner.finite_inputs(data, shape, "float32")
            for x in inputs + runner.special_inputs(data, shape, "float32"):
                outputs = zip(session.run(None, {"X": x}), model(torch.from_numpy(x)), strict=True)
                for got, wanted in outputs:
                    runner.assert_matches(got, wanted.numpy(), exact)


def test_without_the_table_the_export_is_wrong():
    model = Branches(nn.AvgPool2d(2, divisor_override=1), nn.AdaptiveAvgPool2d(7))
    x = torch.randn(2, 16, 21, 22)
    summed, adapted = runner.start(export(model, None), True).run(None, {"X": x.numpy()})
    assert not np.allclose(summed, model(x)[0], atol=0.1)
    assert adapted.shape != (2, 16, 7, 7)


@pytest.mark.parametrize(("opset", "dynamic"), [(None, True), (18, False)])
def test_the_table_gives_pytorchs_answers(opset, dynamic):
    model = lossy_layers()
    proto = export(model, translation_table(), dynamic, opset_version=opset)
    assert proto.opset_import[0].version == (opset or 20)
    assert_follows(proto, model, sizes=SIZES if dynamic else SIZES[:1])
    for target in ("onnxruntime@1.19.2", "onnxruntime@1.26.0", runner.RUNTIME):
        assert not check(proto, on=target).findings


def test_exact_gives_pytorchs_bits_and_warns_where_it_cannot():
    model = Branches(
        nn.AvgPool2d(3, 2, 1, ceil_mode=True, divisor_override=5),
        nn.AvgPool2d(3, 2, 1, ceil_mode=True),
        nn.AdaptiveAvgPool2d(7),
    )
    table = translation_table(runner.RUNTIME, exact=True)
    assert_follows(export(model, table, opset_version=18), model, exact=True)
    with pytest.warns(UserWarning, match="equal up to rounding: no exact rewrite"):
        export(Branches(nn.AdaptiveAvgPool2d(1)), table)


def test_an_older_opset_is_reached_by_the_exporters_conversion():
    model = Branches(nn.AvgPool2d(3, 2, 1, True, divisor_override=5), nn.AdaptiveAvgPool2d(7))
    proto = export(model, translation_table(), opset_version=17)
    assert proto.opset_import[0].version == 17
    assert_follows(proto, model)


def test_the_manuals_sample(tmp_path):
    model = nn.Sequential(nn.AvgPool2d(2, divisor_override=1), nn.AdaptiveAvgPool2d(6)).eval()
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, 120, 120),),
        tmp_path / "model.onnx",
        dynamic_shapes=({2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC},),
        custom_translation_table=translation_table(),
    )
    session = runner.start(onnx.load(tmp_path / "model.onnx"), True)
    x = torch.randn(1, 3, 128, 67)
    (y,) = session.run(None, {session.get_inputs()[0].name: x.numpy()})
    runner.assert_matches(y, model(x).numpy(), exact=False)

    pool = Replacement("nn.AdaptiveAvgPool2d(6)", "1x3x?x?", opset=20)
    result = pool.verify(torch.randn(1, 3, 64, 65))
    assert result.ok, result.problems


def test_unused_indices_leave_no_nodes():
    table = translation_table("tensorrt@8", finite_inputs=True)
    proto = export(Branches(nn.AdaptiveMaxPool2d(7)), table, dynamic=False)
    assert [(node.op_type, len(node.output)) for node in proto.graph.node] == [("MaxPool", 1)]


def test_a_computed_output_size_is_refused_by_name():
    model = Branches(lambda x: nn.functional.adaptive_avg_pool2d(x, (x.shape[2] // 2, 3)))
    with pytest.raises(
        torch.onnx.OnnxExporterError, match="output_size is computed from a dynamic"
    ):
        export(model, translation_table())


def test_the_table_needs_an_onnx_target():
    with pytest.raises(poolproof.Error, match="on is torch"):
        translation_table("torch")


each_replacement = pytest.mark.parametrize(
    ("layer", "shape", "options", "tensors"),
    [
        ("avg_pool2d(3, 2, 1, divisor_override=2)", "?x?x?x?", {}, [(2, 3, 9, 8)]),
        ("nn.AdaptiveAvgPool2d((6, None))", "1x3x?x?", {}, [(1, 3, 64, 5)]),
        ("adaptive_avg_pool2d(6)", "1x3x?x?", {"exact": True}, [(1, 3, 64, 65)]),
        ("adaptive_avg_pool1d(3)", "2x?", {"dtype": "float64", "opset": 11}, [(2, 10)]),
        ("adaptive_max_pool2d(3, return_indices=True)", "1x2x?x?", {}, [(1, 2, 8, 10)]),
        (
            "ConvTranspose2d(2, 4, 3, output_padding=1, dilation=2)",
            "1x2x?x?",
            {"bias": True},
            [(1, 2, 5, 6), (2, 4, 3, 3), (4,)],
        ),
    ],
)


def replacement_and_inputs(layer, shape, options, tensors):
    torch.manual_seed(0)
    dtype = getattr(torch, options.get("dtype", "float32"))
    replacement = Replacement(layer, shape, runner.RUNTIME, **options)
    limit = 1e-5 if replacement.rewrite.exactness == "rounding" else 0
    return replacement, [torch.randn(size, dtype=dtype) for size in tensors], limit


@each_replacement
def test_the_three_forms_agree(layer, shape, options, tensors):
    replacement, inputs, limit = replacement_and_inputs(layer, shape, options, tensors)
    result = replacement.verify(*inputs)
    assert result.ok, result.problems
    assert result.max_abs_diff <= limit


@pytest.mark.skipif(
    runner.VERSION >= (1, 32),
    reason="onnx-diagnostic 0.9.3 cannot pass tensors to this runtime; see scripts/test-rewrites",
)
@each_replacement
def test_the_plug_passes_its_own_verify(layer, shape, options, tensors):
    replacement, inputs, limit = replacement_and_inputs(layer, shape, options, tensors)
    diffs = replacement.plug().verify(*inputs).diffs
    assert len(diffs) == replacement.n_outputs
    assert max(diff["abs"] for diff in diffs) <= limit


def test_onnx_diagnostic_exports_the_plugs():
    from onnx_diagnostic.export.api import to_onnx

    layers = [
        "adaptive_avg_pool2d(7)",
        "avg_pool2d(3, 2, 1, ceil_mode=True, divisor_override=5)",
        "adaptive_max_pool2d(3, return_indices=True)",
    ]
    plugs = [Replacement(layer, "?x?x?x?", opset=20).plug() for layer in layers]
    model = Branches(plugs[0], plugs[1], lambda x: tuple(plugs[2](x)))
    program = to_onnx(
        model.eval(),
        (torch.zeros(2, 16, *SIZES[0]),),
        input_names=["X"],
        dynamic_shapes=({2: FREE, 3: FREE},),
        exporter="onnx-dynamo",
        onnx_plugs=plugs,
        target_opset=20,
    )
    assert_follows(program.model_proto, model)


def test_verify_reports_each_form_that_is_wrong():
    x = torch.randn(1, 2, 8, 8)
    replacement = Replacement("avg_pool2d(2, divisor_override=1)", "1x2x?x?")
    other = Replacement("avg_pool2d(2)", "1x2x?x?", name=replacement.name)
    replacement.function_proto = other.function_proto
    replacement.shape_fn = torch.empty_like
    result = replacement.verify(x)
    assert not result.ok
    assert result.max_abs_diff > 0.5
    assert result.problems == (
        "Y is float32 1x2x4x4, but float32 1x2x8x8 by shape_fn",
        "Y differs in 32 of 32 values on ONNX Runtime",
    )
    assert len(replacement.verify(x, atol=100).problems) == 1


def test_bad_input_is_named():
    replacement = Replacement("adaptive_avg_pool2d(3)", "1x2x8..16x8")
    with pytest.raises(poolproof.Error, match=r"x is float32 1x2x17x8, .* float32 1x2x8\.\.16x8"):
        replacement.verify(torch.zeros(1, 2, 17, 8))
    with pytest.raises(poolproof.Error, match="takes 1 PyTorch tensors"):
        replacement.verify(np.zeros((1, 2, 8, 8), "float32"))
    with pytest.raises(poolproof.Error, match="not a PyTorch layer"):
        Replacement("MaxPool(kernel_shape=[2])", "1x1x4")
    with pytest.raises(NoRewriteError, match="no exact rewrite"):
        Replacement("adaptive_avg_pool2d(1)", "1x2x8x8", exact=True)
