// Every runtime. A `Framework` is the number of a row, so rows are added at the end.
#pragma once

#include <cstddef>
#include <string_view>

#include <poolproof/runtimes/mnn/descriptor.hpp>
#include <poolproof/runtimes/ncnn/descriptor.hpp>
#include <poolproof/runtimes/onnx/descriptor.hpp>
#include <poolproof/runtimes/onnx_inference/descriptor.hpp>
#include <poolproof/runtimes/onnxruntime/descriptor.hpp>
#include <poolproof/runtimes/opencv/descriptor.hpp>
#include <poolproof/runtimes/openvino/descriptor.hpp>
#include <poolproof/runtimes/tensorrt/descriptor.hpp>
#include <poolproof/runtimes/torch/descriptor.hpp>
#include <poolproof/runtimes/tract/descriptor.hpp>
#include <poolproof/runtimes/tvm/descriptor.hpp>

namespace poolproof::detail {

// clang-format off
inline constexpr const Runtime* registry[] = {
    &torch_rules::descriptor,
    &onnx_rules::descriptor,
    &inference_rules::descriptor,
    &ort_rules::descriptor,
    &tensorrt_rules::descriptor,
    &openvino_rules::descriptor,
    &opencv_rules::descriptor,
    &mnn_rules::descriptor,
    &ncnn_rules::descriptor,
    &tract_rules::descriptor,
    &tvm_rules::descriptor,
    &tensorrt_rules::rtx_descriptor,
#ifdef POOLPROOF_TEST_RUNTIME
    &POOLPROOF_TEST_RUNTIME,
#endif
};
// clang-format on

/// Runtimes without rules here, whose names could pass for slips of the pen.
inline constexpr std::string_view unmodelled_runtimes[] = {
    "armnn", "cann", "cudnn", "dnnl",       "mlx", "mps",  "nnapi",  "opencl", "opengl", "openvx",
    "qnn",   "rknn", "snpe",  "tensorflow", "tf",  "tfjs", "tflite", "tnn",    "triton", "webnn"};

constexpr const Runtime& runtime_of(const Target& target) {
  if (target.is_described()) return *TargetAccess::runtime(target);
  // Without its description, a back end is taken to follow the text.
  if (target.framework() == Framework::described) return onnx_rules::descriptor;
  return *registry[static_cast<std::size_t>(target.framework())];
}

}  // namespace poolproof::detail
