// The list of targets that poolproof knows.
#pragma once

#include <vector>

#include <poolproof/conventions/onnxruntime_releases.hpp>
#include <poolproof/conventions/tensorrt.hpp>
#include <poolproof/target.hpp>

namespace poolproof {

/// PyTorch, the specification, its shape inference, every recorded ONNX Runtime release and every
/// TensorRT generation, in that order and oldest first. The list grows with later releases.
[[nodiscard]] inline std::vector<Target> known_targets(int opset = default_opset,
                                                       bool optimize = true) {
  std::vector<Target> targets = {Target::torch(), Target::onnx(), Target::onnx_inference()};
  for (const detail::ort_rules::Release& release : detail::ort_rules::releases) {
    targets.push_back(Target::onnxruntime(release.version));
  }
  for (const int major : detail::tensorrt_rules::known_majors) {
    targets.push_back(Target::tensorrt({major}));
  }
  for (Target& target : targets) target = target.with_opset(opset).with_optimize(optimize);
  return targets;
}

}  // namespace poolproof
