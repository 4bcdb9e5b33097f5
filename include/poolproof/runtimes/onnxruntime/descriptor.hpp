// ONNX Runtime's CPU provider on x86-64.
#pragma once

#include <string_view>

#include <poolproof/runtimes/descriptor.hpp>
#include <poolproof/runtimes/onnxruntime/convolution.hpp>
#include <poolproof/runtimes/onnxruntime/pad_fusion.hpp>
#include <poolproof/runtimes/onnxruntime/pooling.hpp>
#include <poolproof/runtimes/onnxruntime/quantized.hpp>
#include <poolproof/runtimes/onnxruntime/unpooling.hpp>

namespace poolproof::detail::ort_rules {

inline constexpr std::string_view aliases[] = {"ort"};
inline constexpr std::string_view domains[] = {qlinear_domain, "com.microsoft.nchwc"};

inline constexpr CauseRemark remarks[] = {
    {Cause::opset_too_old, " ONNX Runtime has no AveragePool before 7."},
    {Cause::dtype_unsupported, "a float64 average in ONNX Runtime, or "},
    {Cause::pad_too_large, ", or k or more (ONNX Runtime)"}};

constexpr Evidence evidence(const Target& target) {
  return behaviour_of(target.version()).evidence;
}

constexpr int newest_ir_version(Version version) { return behaviour_of(version).newest_ir_version; }

constexpr Result<Plan> plan(const Node& node, const Target& target) {
  const Behaviour runtime = behaviour_of(target.version());
  POOLPROOF_TRY(check_loadable(node, runtime));
  switch (node.operation) {
    case Operation::average_pool:
    case Operation::max_pool:
    case Operation::lp_pool:
      return plan_pool(node, runtime, target);
    case Operation::conv:
      return plan_conv(node, runtime);
    case Operation::conv_transpose:
      return plan_conv_transpose(node, runtime);
    case Operation::max_unpool:
      return plan_unpool(node, runtime);
  }
  return unknown_operation(node);
}

constexpr SizeDependence size_dependence(const Node& node, const Target& target) {
  if (node.operation == Operation::max_unpool && !node.output_shape.empty()) {
    return {.unpooled_planes = element_count(spatial_sizes(node.output_shape))};
  }
  if (!node.is_pool()) return {};
  // The quantised kernel treats a window that is the whole plane apart.
  const bool may_be_whole = node.quantized != QuantizedForm::none && !node.global;
  return {.lengths = may_be_whole ? node.kernel_shape : Dims{},
          .kernels = largest_vector_kernel,
          .rows = widest_vector_row,
          .row_stride = 2,
          .channel_blocks = target.optimize() ? Dims{8, 16} : Dims{},
          .float_sizes = node.ceil_mode != 0 || behaviour_of(target.version()).has(float_sizes)};
}

inline constexpr Runtime descriptor = {
    .info = {.name = name(Framework::onnxruntime),
             .aliases = aliases,
             .title = who,
             .dialect = Dialect::onnx,
             .kind = RuntimeKind::implementation,
             .releases = recorded,
             .lists_releases = true,
             .by_default = true,
             .portable = true,
             .has_optimizer = true,
             .infers_shapes = true,
             .domains = domains,
             .remarks = remarks,
             .scope = "its CPU provider"},
    .evidence = evidence,
    .plan = plan_node<plan>,
    .size_dependence = size_dependence,
    .has_feature = every_feature,
    .adds_in_order = true,
    .fuse_pad = fuse_pad,
    .quantized = quantized_rules,
    .newest_ir_version = newest_ir_version,
    .fuses_pads_by_rank = fuses_pads_by_rank,
};

}  // namespace poolproof::detail::ort_rules
