// A runtime that exists only for a test: all that its folder would hold.
#pragma once

#include <optional>
#include <string_view>

#include <poolproof/runtimes/onnx/rules.hpp>

namespace poolproof::detail::toy_rules {

inline constexpr std::string_view aliases[] = {"plaything"};
inline constexpr Version releases[] = {{1, 0}, {2, 0}};

/// From version 2 on, ceil_mode works on axes up to this long, and from opset 19 on all.
inline constexpr Index longest_rounded_axis = 1000;

constexpr Evidence evidence(const Target& /*target*/) { return Evidence::reported; }

/// It follows the specification, but ignores ceil_mode: always in version 1, and then on long axes,
/// where it also refuses a padded average.
constexpr Result<Plan> plan(const Node& node, const Target& target) {
  Node obeyed = node;
  for (const Index size : spatial_sizes(node.input)) {
    if (!at_least(target.version(), {2, 0}) || (size > longest_rounded_axis && node.opset < 19))
      obeyed.ceil_mode = 0;
  }
  if (node.input[2] > longest_rounded_axis && node.opset < 19 && node.is_average() &&
      !all_equal(node.pads, 0)) {
    return refused(Cause::pad_too_large, {"pads"}, " must be 0 on so long an axis");
  }
  Result<Plan> planned = onnx_rules::plan(obeyed, target);
  POOLPROOF_TRY(planned);
  Provenance& known = PlanAccess::provenance(*planned);
  known.evidence = evidence(target);
  known.quirks.add(Cause::ceil_mode_ignored, obeyed.ceil_mode != node.ceil_mode);
  return planned;
}

constexpr SizeDependence size_dependence(const Node& node, const Target& /*target*/) {
  return {.lengths = node.opset < 19 ? Dims{longest_rounded_axis} : Dims{}};
}

constexpr bool has_feature(std::string_view feature, const Target& /*target*/) {
  return feature != "Where";
}

/// It folds a Pad into an average that counts its pads.
constexpr std::optional<Layer> fuse_pad(const Layer& pool, const Dims& zero_pad,
                                        const Target& /*target*/) {
  if (!pool.is<onnx::AveragePool>()) return {};
  onnx::AveragePool fused = pool.as<onnx::AveragePool>();
  if (fused.count_include_pad == 0 || !all_equal(fused.pads, 0)) return {};
  fused.pads = zero_pad;
  return fused;
}

inline constexpr Runtime descriptor = {
    .info = {.name = "toy",
             .aliases = aliases,
             .title = "Toy",
             .dialect = Dialect::onnx,
             .kind = RuntimeKind::implementation,
             .releases = releases,
             .lists_releases = true,
             .by_default = false,
             .portable = false,
             .has_optimizer = false,
             .infers_shapes = false},
    .evidence = evidence,
    .plan = plan_node<plan>,
    .size_dependence = size_dependence,
    .has_feature = has_feature,
    .adds_in_order = false,
    .fuse_pad = fuse_pad,
    .quantized = std::nullopt,
    .newest_ir_version = nullptr,
};

}  // namespace poolproof::detail::toy_rules

// Its row in the registry.
#define POOLPROOF_TEST_RUNTIME toy_rules::descriptor
