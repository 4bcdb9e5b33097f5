// The runtimes and targets that poolproof knows.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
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

/// The listed releases of a target's runtime, oldest first, with its other settings. A
/// runtime that lists none is one target without a version.
[[nodiscard]] inline std::vector<Target> releases_of(const Target& runtime) {
  const auto at = [&](Version version) {
    return runtime.with_runtime(runtime.framework(), version);
  };
  if (!runtime_info(runtime).lists_releases) return {at({})};
  std::vector<Target> targets;
  for (const Version version : runtime_info(runtime).releases) targets.push_back(at(version));
  return targets;
}

/// The releases of every runtime, in the order of `known_runtimes`.
[[nodiscard]] inline std::vector<Target> every_target(int opset = default_opset,
                                                      bool optimize = true) {
  std::vector<Target> targets;
  for (const Target& runtime : known_runtimes()) {
    for (const Target& target : releases_of(runtime.with_opset(opset).with_optimize(optimize)))
      targets.push_back(target);
  }
  return targets;
}

/// Those of them that are listed by default: PyTorch, the specification, its shape inference and
/// two runtimes that read ONNX, in that order. Later releases add versions to it, and no runtime.
[[nodiscard]] inline std::vector<Target> known_targets(int opset = default_opset,
                                                       bool optimize = true) {
  std::vector<Target> targets = every_target(opset, optimize);
  std::erase_if(targets, [](const Target& target) { return !runtime_info(target).by_default; });
  return targets;
}

/// Whether a target takes the plainest of nodes at its opset.
[[nodiscard]] constexpr bool loads_opset(const Target& target) {
  const auto tried = plan(onnx::MaxPool{.kernel_shape = 1, .strides = 1}, {1, 1, 1}, target);
  // A target that lacks this one layer may well load others.
  return tried.ok() || tried.error().cause() == Cause::no_operator ||
         tried.error().cause() == Cause::attribute_unsupported;
}

/// Whether a target's optimiser can fold a Pad into a pool. `pad_fusion` tells when it does.
[[nodiscard]] constexpr bool fuses_pads(const Target& target) {
  return detail::runtime_of(target).fuse_pad != nullptr;
}

/// Whether its optimiser crashes on a zero Pad, a Cast and a pool or Conv, unless it has inferred
/// the rank of the Pad's input. `pad_barrier` helps where it does.
[[nodiscard]] constexpr bool fuses_pads_by_rank(const Target& target) {
  const auto rule = detail::runtime_of(target).fuses_pads_by_rank;
  return rule != nullptr && rule(target);
}

/// A sentence on what goes wrong where a target fuses an ONNX `node` with a neighbour, or nothing.
/// Where that comes before the node, `pad_barrier` helps. Pads in front of pools are
/// `pad_fusion`'s.
[[nodiscard]] constexpr std::string_view fusion_fault(const Layer& node, const Shape& input,
                                                      const Neighbour& neighbour,
                                                      const Target& target) {
  const auto rule = detail::runtime_of(target).fusion_fault;
  detail::Node read;
  if (rule == nullptr || node.dialect() != Dialect::onnx || !detail::check_shape("input", input) ||
      !detail::read_layer_node(node, input, target.opset(), {}, read))
    return {};
  return rule(read, neighbour, target.version());
}

/// Whether a target's optimiser makes one node of a QDQ layer, such as `onnx::QDQAveragePool`.
[[nodiscard]] constexpr bool fuses_quantized_pools(const Target& target) {
  return detail::runtime_of(target).quantized.has_value() && target.optimize();
}

/// Whether a target loads a model in which a MaxPool reads what a DequantizeLinear makes of
/// `dtype`, and no QuantizeLinear follows it. `pad_barrier` helps where it does not.
[[nodiscard]] constexpr bool loads_dequantized_maximum(const Target& target, DType dtype,
                                                       bool read_by_subgraph) {
  const auto& rules = detail::runtime_of(target).quantized;
  return !rules || rules->loads_dequantized_maximum(dtype, read_by_subgraph, target);
}

/// Whether a target that has "ConvInteger" or "QLinearConv" takes an input and a weight of these
/// 8-bit types for it.
[[nodiscard]] constexpr bool convolves_integers(const Target& target, std::string_view op_type,
                                                DType input, DType weight) {
  const auto& rules = detail::runtime_of(target).quantized;
  return !rules || rules->convolves_integers(op_type, input, weight, target);
}

/// Whether a target has the operators of a domain other than ONNX's own.
[[nodiscard]] constexpr bool has_domain(const Target& target, std::string_view domain) {
  const auto& domains = runtime_info(target).domains;
  return std::find(domains.begin(), domains.end(), domain) != domains.end();
}

/// Whether a target is known to have a standard operator that poolproof has no layer for.
[[nodiscard]] constexpr bool has_operator(const Target& target, std::string_view op_type) {
  return detail::runtime_of(target).has_feature(op_type, target);
}

/// The newest IR version of the models that a target loads. Nothing if no limit is known.
[[nodiscard]] constexpr std::optional<int> newest_ir_version(const Target& target) {
  const auto limit = detail::runtime_of(target).newest_ir_version;
  if (limit == nullptr) return {};
  return limit(target.version());
}

}  // namespace poolproof

#endif
