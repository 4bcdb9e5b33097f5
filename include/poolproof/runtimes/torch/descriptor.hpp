// PyTorch on the CPU.
#pragma once

#include <string_view>

#include <poolproof/runtimes/descriptor.hpp>
#include <poolproof/runtimes/torch/convolution.hpp>
#include <poolproof/runtimes/torch/pooling.hpp>

namespace poolproof::detail::torch_rules {

inline constexpr std::string_view aliases[] = {"pytorch"};

constexpr Evidence evidence(const Target& target) { return Release(target.version()).evidence; }

constexpr Result<Plan> plan_layer(const Query& query) {
  return query.layer.visit([&]<class Attributes>(const Attributes& attributes) -> Result<Plan> {
    if constexpr (TorchAttributes<Attributes>) {
      return plan(attributes, query, Release(query.target.version()));
    } else {
      return invalid({"layer"}, " is not a PyTorch layer");
    }
  });
}

/// Only the channels-last kernels depend on sizes.
constexpr SizeDependence size_dependence(const Node& node, const Target& /*target*/) {
  if (node.format.layout != Layout::channels_last) return {};
  if (node.is_maximum() && element_size(node.format.dtype) == 1 && !node.global)
    return {.planes = Index{INT8_MAX}};
  return {.channel_vector = node.is_average() && node.global ? 16 : 0};
}

inline constexpr Runtime descriptor = {
    .info = {.name = name(Framework::torch),
             .aliases = aliases,
             .title = who,
             .dialect = Dialect::torch,
             .kind = RuntimeKind::implementation,
             .releases = recorded,
             .lists_releases = false,
             .by_default = true,
             .portable = false,
             .has_optimizer = false,
             .infers_shapes = false},
    .evidence = evidence,
    .plan = plan_layer,
    .size_dependence = size_dependence,
    .has_feature = no_feature,
    .adds_in_order = false,
    .fuse_pad = nullptr,
    .quantized = std::nullopt,
    .newest_ir_version = nullptr,
};

}  // namespace poolproof::detail::torch_rules
