"""Runs rewrites on the ONNX Runtime that is installed, and holds the results to their labels."""

import numpy as np
import onnx
import onnxruntime
import poolproof

RUNTIME = f"onnxruntime@{onnxruntime.__version__}"
VERSION = tuple(int(part) for part in onnxruntime.__version__.split(".")[:2])
TOLERANCE = {"float16": 2e-3, "float32": 2e-5, "float64": 1e-12}

onnxruntime.set_default_logger_severity(4)


def loads(opset):
    target = poolproof.Target(RUNTIME, opset=opset)
    compared = poolproof._core.compare(poolproof.Layer("GlobalMaxPool()"), (1, 1, 1), target)
    return not compared.is_finding and opset <= onnx.defs.onnx_opset_version()


def make_model(nodes, initializers, shape, dtype, outputs, opset):
    """A model with input X, whose axes that are not integers are dynamic."""
    dims = [size if isinstance(size, int) else f"axis{i}" for i, size in enumerate(shape)]
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    types = {"Y": element, "Indices": onnx.TensorProto.INT64}
    graph = onnx.helper.make_graph(
        nodes,
        "rewrite",
        [onnx.helper.make_tensor_value_info("X", element, dims)],
        [onnx.helper.make_tensor_value_info(o, types[o], [None] * len(dims)) for o in outputs],
        initializers,
    )
    opsets = [onnx.helper.make_opsetid("", opset)]
    ir_version = max(onnx.helper.find_min_ir_version_for(opsets), 4)
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=min(ir_version, 10))


def start(model, optimize, save_as=""):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.optimized_model_filepath = str(save_as)
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def finite_inputs(random, shape, dtype):
    """Ordinary values; then negative ones with many ties, which lose to any stray zero."""
    if np.dtype(dtype).kind != "f":
        return [random.integers(0, 9, shape).astype(dtype)]
    return [random.normal(size=shape).astype(dtype), random.integers(-4, 0, shape).astype(dtype)]


def special_inputs(random, shape, dtype):
    """A few NaNs and infinities among ordinary values; then mostly -infinity, with more NaNs."""
    if np.dtype(dtype).kind != "f":
        return []
    few = random.normal(size=shape).astype(dtype)
    few.flat[random.integers(few.size, size=6)] = [np.nan, np.inf, -np.inf] * 2
    many = random.choice([-np.inf, np.nan, np.inf, -1.0], shape, p=[0.88, 0.04, 0.02, 0.06])
    return [few, many.astype(dtype)]


def assert_matches(actual, expected, exact, scale=1.0):
    """Both forms also require NaN and each infinity in the same places."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if exact or expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected)
    else:
        tolerance = TOLERANCE[expected.dtype.name]
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * scale)
