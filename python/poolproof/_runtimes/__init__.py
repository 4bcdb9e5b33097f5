"""Live ONNX runtimes to record, conform and verify with. Private: `poolproof-onnx` uses it.

An adapter is a module with `version()` and `run(model, feeds, optimize)`. One that computes nothing
has `build(model, shapes)` in its place, which gives the outputs' shapes. It is called in a worker
process, so a runtime that crashes or hangs cannot take its caller with it.
"""

from typing import NamedTuple


class Adapter(NamedTuple):
    module: str
    # The arguments of `pip install` that give the runtime, without any telemetry package.
    packages: str


# By the runtime's name on the command line.
ADAPTERS = {
    name: Adapter(f"poolproof._runtimes.{module}", packages)
    for name, module, packages in (
        ("onnxruntime", "onnxruntime_cpu", "onnxruntime"),
        ("openvino", "openvino_cpu", "--no-deps openvino packaging"),
        ("opencv", "opencv_dnn", "opencv-python-headless"),
        ("mnn", "mnn_cpu", "--no-deps MNN"),
        ("ncnn", "ncnn_pnnx", "--no-deps ncnn pnnx"),
        ("tract", "tract_onnx", "--no-deps tract"),
        ("tvm", "tvm_relax", "apache-tvm"),
        (
            "tensorrt-rtx",
            "tensorrt_rtx",
            "--no-deps tensorrt-rtx-cu13-libs tensorrt-rtx-cu13-bindings",
        ),
        ("reference", "onnx_reference", "onnx"),
    )
}
