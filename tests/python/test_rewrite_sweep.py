"""Every rewrite on the installed ONNX Runtime against PyTorch, over seeded random layers.

POOLPROOF_REWRITE_CASES sets the number of layers in each family. scripts/test-rewrites repeats the
sweep on other versions of the runtime.
"""

import collections
import os
import random
from dataclasses import dataclass

import numpy as np
import onnx
import pytest

torch = pytest.importorskip("torch")

import poolproof  # noqa: E402
import rewrite_cases as cases  # noqa: E402
import rewrite_runner as runner  # noqa: E402
from poolproof.rewrite import NoRewriteError, pad_fusion, rewrite  # noqa: E402

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore:Using padding='same'")]

COUNT = int(os.environ.get("POOLPROOF_REWRITE_CASES", "60"))
OPSETS = [o for o in (7, 9, 10, 11, 11, 12, 13, 17, 18, 18, 19, 20, 22, 24, 28) if runner.loads(o)]

# Each family, and the entries of the catalogue that it must reach.
FAMILIES = {
    cases.average: {"explicit_pads", "rescaled_pool", "zero_border", "ordered_sum", "per_axis"},
    cases.divisor_override: {"rescaled_pool", "zero_border", "ordered_sum"},
    cases.maximum: {"explicit_pads", "per_axis", "indexed_maximum"},
    cases.adaptive_average: {"per_axis", "ordered_sum"},
    cases.adaptive_maximum: {"per_axis", "indexed_maximum"},
    cases.zero_pad: {"explicit_pads"},
    cases.node_with_indices: {"indexed_maximum"},
    cases.onnx_only_pool: {"explicit_pads"},
    cases.conv_transpose: {"explicit_pads", "extended_output"},
    cases.same_conv: {"explicit_pads"},
}


@dataclass
class Request:
    case: cases.Case
    shape: tuple  # With None for a dynamic axis.
    samples: list[tuple[int, ...]]
    target: poolproof.Target
    options: dict

    def __str__(self):
        return f"{self.case.layer} {self.case.zero_pad} {self.shape} {self.target!r} {self.options}"


def draw_shapes(rng, case):
    base = (rng.choice((1, 2)), case.channels, *case.sizes)
    dynamic = [False] * len(base)
    if rng.random() < 0.5:
        dynamic = [rng.random() < 0.8 for _ in base]
        dynamic[1] = not case.weight and rng.random() < 0.2
    if case.may_be_unbatched and rng.random() < 0.1:
        base, dynamic = base[1:], dynamic[1:]
    samples = [base] + [
        tuple(
            rng.randint(1, size + 3) if d else size for size, d in zip(base, dynamic, strict=True)
        )
        for _ in range(5 * any(dynamic))
    ]
    return tuple(None if d else size for size, d in zip(base, dynamic, strict=True)), samples


def draw(family, seed):
    rng = random.Random(f"{family.__name__} {seed}")
    case = family(rng)
    shape, samples = draw_shapes(rng, case)
    # A rewrite for another target must hold here too, and old targets need the most rewrites.
    name = rng.choice([runner.RUNTIME] * 6 + ["tensorrt@5", "tensorrt@8", "onnx-inference"])
    dtype = rng.choice(case.dtypes if name == runner.RUNTIME else ["float32"])
    options = {
        "dtype": dtype,
        "exact": name == runner.RUNTIME and not case.weight and rng.random() < 0.35,
        "finite_inputs": rng.random() < 0.2,
        "portable": name != runner.RUNTIME or rng.random() < 0.6,
    }
    opset = rng.choice([opset for opset in OPSETS if opset >= case.oldest_opset])
    target = poolproof.Target(name, opset=opset, optimize=rng.random() < 0.7)
    return Request(case, shape, samples, target, options)


def expected_outputs(case, x, parameters):
    """PyTorch's answer, or None where it does not accept the input."""
    try:
        outputs = case.compute(*(torch.from_numpy(array) for array in (x, *parameters)))
    except (RuntimeError, NotImplementedError):
        return None
    outputs = [o.numpy() for o in (outputs if isinstance(outputs, tuple) else (outputs,))]
    return outputs if outputs[0].size else None


def assert_nodes_are_clean(model, target):
    """No pooling node inside needs a rewrite itself, on what a reader can infer of its input."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {v.name: v.type.tensor_type for v in (*graph.input, *graph.value_info)}
    for node in graph.node:
        if node.op_type not in ("AveragePool", "MaxPool"):
            continue
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        seen = types[node.input[0]]
        shape = [dim.dim_value or None for dim in seen.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(seen.elem_type).name
        assert not rewrite(
            cases.call(node.op_type, **attributes), shape, target, dtype=dtype
        ).needed


def run(request, found, seed):
    """Returns the number of inputs on which the rewrite was held to its label."""
    case, dtype = request.case, request.options["dtype"]
    data = np.random.default_rng(seed)
    shapes = {"W": case.weight, "B": (case.bias,)}
    parameters = {name: data.normal(size=shapes[name]).astype(dtype) for name in found.inputs[1:]}
    nodes, initializers = found.to_onnx(prefix="inner/")
    initializers += [onnx.numpy_helper.from_array(v, name) for name, v in parameters.items()]
    model = runner.make_model(nodes, initializers, request.shape, dtype, found.outputs, found.opset)
    if found.needed:
        onnx.checker.check_model(model, full_check=True)
        assert_nodes_are_clean(model, request.target)

    own_target = request.target.framework == "onnxruntime"
    everywhere = found.needed or request.options["portable"]
    settings = (True, False) if everywhere else (request.target.optimize,)
    sessions = [runner.start(model, optimize) for optimize in settings]
    exact = found.exactness != "rounding" and (own_target or "max" in case.layer.lower())
    compared = 0
    for shape in request.samples:
        inputs = runner.finite_inputs(data, shape, dtype)
        if found.exactness != "finite_only":
            inputs += runner.special_inputs(data, shape, dtype)
        for x in inputs:
            expected = expected_outputs(case, x, parameters.values())
            for session in sessions if expected else ():
                for got, wanted in zip(session.run(None, {"X": x}), expected, strict=True):
                    runner.assert_matches(got, wanted, exact and case.has_torch_bits, scale=8)
                compared += 1
    return compared


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_labels_hold(family):
    tally = collections.Counter()
    for seed in range(COUNT):
        request = draw(family, seed)
        case, options = request.case, request.options
        try:
            layer = poolproof.Layer(case.layer, weight=case.weight)
            found = rewrite(
                layer,
                request.shape,
                request.target,
                bias=case.bias > 0,
                zero_pad=case.zero_pad,
                expected=case.meaning,
                **options,
            )
        except NoRewriteError:
            tally["none"] += 1
            continue
        except poolproof.Error as error:
            x = np.zeros(request.samples[0], options["dtype"])
            assert not case.weight and not expected_outputs(case, x, ()), f"{request}: {error}"
            tally["refused"] += 1
            continue
        try:
            assert not (options["exact"] and found.exactness == "rounding")
            tally[found.name] += run(request, found, seed) > 0
        except Exception as error:
            raise AssertionError(f"seed {seed}: {request}\n{found}") from error
    print(family.__name__, dict(sorted(tally.items())))
    assert FAMILIES[family] <= {name for name, count in tally.items() if count}
    assert tally["none"] + tally["refused"] < COUNT / 2


def test_pad_fusion_is_what_the_optimiser_does(tmp_path):
    fusions = findings = 0
    for seed in range(2 * COUNT):
        rng = random.Random(seed)
        case = cases.zero_pad(rng)
        shape = (1, rng.choice((1, 3, 16)), *case.sizes)
        opset = rng.choice([opset for opset in OPSETS if opset >= 11])
        rank = len(case.sizes)
        pads = np.array([0, 0, *case.zero_pad[:rank], 0, 0, *case.zero_pad[rank:]])
        nodes = [
            onnx.helper.make_node("Pad", ["X", "pads"], ["padded"]),
            onnx.helper.make_node(case.node[0], ["padded"], ["Y"], **case.node[1]),
        ]
        initializers = [onnx.numpy_helper.from_array(pads, "pads")]
        model = runner.make_model(nodes, initializers, shape, "float32", ["Y"], opset)
        predicted = pad_fusion(
            case.layer, shape, case.zero_pad, runner.RUNTIME, opset=opset, expected="torch"
        )
        context = f"seed {seed}: {case.layer} behind {case.zero_pad} on {shape}, opset {opset}"

        x = np.random.default_rng(seed).uniform(-2, -1, shape).astype("float32")
        try:
            (got,) = runner.start(model, True, tmp_path / "optimised.onnx").run(None, {"X": x})
        except Exception:  # The runtime's own exception types have no common base.
            assert predicted.verdict == "refused", context
            continue
        remaining = {node.op_type for node in onnx.load(tmp_path / "optimised.onnx").graph.node}
        assert predicted.fused == ("Pad" not in remaining), context
        if predicted.fused:
            (wanted,) = expected_outputs(case, x, ())
            right = got.shape == wanted.shape and np.allclose(got, wanted, atol=1e-5)
            assert predicted.is_finding != right, context
            fusions += 1
            findings += predicted.is_finding
    assert fusions > 0
    assert findings > 0 or runner.VERSION >= (1, 32)  # That release fuses only where it is safe.
