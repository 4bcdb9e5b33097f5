"""Live ONNX runtimes to record, conform and verify with. Private: `poolproof-onnx` uses it.

An adapter is a module with `version()` and `run(model, feeds, optimize)`. The suite calls it in a
worker process, so a runtime that crashes or hangs cannot take the suite with it.
"""

# A runtime's name on the command line, and its adapter.
ADAPTERS = {
    "onnxruntime": "poolproof._runtimes.onnxruntime_cpu",
    "openvino": "poolproof._runtimes.openvino_cpu",
    "opencv": "poolproof._runtimes.opencv_dnn",
    "reference": "poolproof._runtimes.onnx_reference",
}
