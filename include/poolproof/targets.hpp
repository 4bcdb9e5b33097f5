// The runtimes and targets that poolproof knows.
#pragma once

#include <cstddef>
#include <vector>

#include <poolproof/rules.hpp>
#include <poolproof/runtime.hpp>
#include <poolproof/target.hpp>

namespace poolproof {

/// Every runtime, each without a version. `runtime_info` describes it.
[[nodiscard]] inline std::vector<Target> known_runtimes() {
  std::vector<Target> runtimes;
  runtimes.reserve(std::size(detail::registry));
  for (std::size_t row = 0; row < std::size(detail::registry); ++row)
    runtimes.emplace_back(static_cast<Framework>(row));
  return runtimes;
}

/// The listed releases of a target's runtime, oldest first, at its opset and optimiser setting. A
/// runtime that lists none is one target without a version.
[[nodiscard]] inline std::vector<Target> releases_of(const Target& runtime) {
  const auto at = [&](Version version) {
    return Target(runtime.framework(), version)
        .with_opset(runtime.opset())
        .with_optimize(runtime.optimize());
  };
  if (!runtime_info(runtime).lists_releases) return {at({})};
  std::vector<Target> targets;
  for (const Version version : runtime_info(runtime).releases) targets.push_back(at(version));
  return targets;
}

/// The releases of every runtime that is listed by default: PyTorch, the specification, its shape
/// inference and the runtimes that read ONNX, in that order. The list grows with later releases.
[[nodiscard]] inline std::vector<Target> known_targets(int opset = default_opset,
                                                       bool optimize = true) {
  std::vector<Target> targets;
  for (const Target& runtime : known_runtimes()) {
    if (!runtime_info(runtime).by_default) continue;
    for (const Target& target : releases_of(runtime.with_opset(opset).with_optimize(optimize)))
      targets.push_back(target);
  }
  return targets;
}

/// Whether a target takes the plainest of nodes at its opset.
[[nodiscard]] constexpr bool loads_opset(const Target& target) {
  return plan(onnx::MaxPool{.kernel_shape = 1}, {1, 1, 1}, target).ok();
}

/// Whether a target's optimiser can fold a Pad into a pool. `pad_fusion` tells when it does.
[[nodiscard]] constexpr bool fuses_pads(const Target& target) {
  return detail::runtime_of(target).fuse_pad != nullptr;
}

}  // namespace poolproof
