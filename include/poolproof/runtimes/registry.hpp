// Every runtime. A `Framework` is the number of a row, so rows are added at the end.
#pragma once

#include <cstddef>

#include <poolproof/runtimes/onnx/descriptor.hpp>
#include <poolproof/runtimes/onnx_inference/descriptor.hpp>
#include <poolproof/runtimes/onnxruntime/descriptor.hpp>
#include <poolproof/runtimes/tensorrt/descriptor.hpp>
#include <poolproof/runtimes/torch/descriptor.hpp>

namespace poolproof::detail {

// clang-format off
inline constexpr const Runtime* registry[] = {
    &torch_rules::descriptor,
    &onnx_rules::descriptor,
    &inference_rules::descriptor,
    &ort_rules::descriptor,
    &tensorrt_rules::descriptor,
#ifdef POOLPROOF_TEST_RUNTIME
    &POOLPROOF_TEST_RUNTIME,
#endif
};
// clang-format on

constexpr const Runtime& runtime_of(Framework framework) {
  return *registry[static_cast<std::size_t>(framework)];
}
constexpr const Runtime& runtime_of(const Target& target) { return runtime_of(target.framework()); }

}  // namespace poolproof::detail
