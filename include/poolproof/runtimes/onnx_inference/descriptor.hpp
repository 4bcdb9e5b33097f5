// The onnx package's shape inference.
#pragma once

#include <string_view>

#include <poolproof/runtimes/descriptor.hpp>
#include <poolproof/runtimes/onnx_inference/rules.hpp>

namespace poolproof::detail::inference_rules {

inline constexpr std::string_view aliases[] = {"onnx_inference"};

constexpr SizeDependence size_dependence(const Node& node, const Target& target) {
  // It does not hold a ConvTranspose's channels against the weight, but only against the groups.
  if (node.operation == Operation::conv_transpose) return {.channel_blocks = node.group};
  return {.float_sizes = node.ceil_mode != 0 && !at_least(target.version(), integer_sizes_from)};
}

inline constexpr Runtime descriptor = {
    .info = {.name = name(Framework::onnx_inference),
             .aliases = aliases,
             .title = who,
             .dialect = Dialect::onnx,
             .kind = RuntimeKind::shape_inference,
             .releases = recorded,
             .lists_releases = false,
             .by_default = true,
             .portable = true,
             .has_optimizer = false,
             .infers_shapes = false},
    .evidence = evidence,
    .plan = plan_node<plan>,
    .size_dependence = size_dependence,
    .has_feature = every_feature,
    .adds_in_order = false,
    .fuse_pad = nullptr,
    .quantized = std::nullopt,
    .newest_ir_version = nullptr,
};

}  // namespace poolproof::detail::inference_rules
