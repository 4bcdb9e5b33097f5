"""Builds small ONNX models, and runs them on the installed ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from poolproof.onnx import check

MODELS = Path(__file__).parent / "models"
RUNTIME = f"onnxruntime@{onnxruntime.__version__}"

# PyTorch's avg_pool2d(3, 2, 1, ceil_mode=True) on 1 to 16, which OLD divides wrongly at opset 18.
OLD = "onnxruntime@1.23.2"
CEIL_PAD = {
    "kernel_shape": [3, 3],
    "strides": [2, 2],
    "pads": [1, 1, 1, 1],
    "ceil_mode": 1,
    "count_include_pad": 1,
}

onnxruntime.set_default_logger_severity(4)


def recorded(name):
    """The pairs of PyTorch's input and output for one of the exported models."""
    with np.load(MODELS / f"{name}.npz") as arrays:
        return [(arrays[key], arrays["y" + key[1:]]) for key in sorted(arrays) if key[0] == "x"]


def value(name, shape=None, dtype=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def node(op_type, inputs, outputs, name="", **attributes):
    """Inputs and outputs are names with commas between them."""
    inputs = inputs.split(",") if inputs else []
    return helper.make_node(op_type, inputs, outputs.split(","), name, **attributes)


def ceil_pad(input="x", output="y", name="pool"):
    return node("AveragePool", input, output, name, **CEIL_PAD)


def model_of(nodes, shape=(1, 1, 4, 4), *, opset=18, output=None, constants=None, **more):
    """A model from `x` to `y`. `more` has further `inputs`, `functions`, `domains` or a `dtype`."""
    dtype = more.get("dtype", TensorProto.FLOAT)
    graph = helper.make_graph(
        nodes,
        "test",
        [value("x", shape, dtype), *more.get("inputs", ())],
        [value("y", output or (shape and [None] * len(shape)), dtype)],
        [numpy_helper.from_array(np.asarray(a), name) for name, a in (constants or {}).items()],
    )
    imports = [helper.make_opsetid(domain, 1) for domain in more.get("domains", ())]
    return helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", opset), *imports],
        functions=more.get("functions", ()),
        ir_version=10,
    )


def parsed(graph, opset=17, functions=""):
    """A model from a graph's signature and body in ONNX's text form."""
    domains = '"local": 1, "other": 1, "com.microsoft": 1, "com.microsoft.nchwc": 1'
    return onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": {opset}, {domains}]> g {graph} {functions}'
    )


def causes(model, **options):
    """The cause of each finding, by default on the installed runtime."""
    return [found.cause_id for found in check(model, **options).findings]


def saved(model, path):
    path.write_bytes(model.SerializeToString())
    return path


def session(model, optimize=True, save_to=""):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(save_to)
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def saved_after_optimiser(model, folder, name="optimised.onnx"):
    session(model, save_to=folder / name)
    return folder / name


def run(model, x, optimize=True, **feeds):
    """The first output. `x` goes to the first input."""
    running = session(model, optimize)
    return running.run(None, {running.get_inputs()[0].name: x, **feeds})[0]


def is_close(actual, expected):
    return actual.shape == expected.shape and np.allclose(actual, expected, rtol=1e-5, atol=2e-6)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=2e-6, strict=True)


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(dtype)


def contents(folder):
    """Every file below a folder, to show that a failure has left nothing."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
