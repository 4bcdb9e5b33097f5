// What ONNX Runtime's optimiser does to a zero Pad in front of a pool: it adds the Pad's amounts to
// the pool's own pads, where they no longer hold zeros.
#pragma once

#include <optional>

#include <poolproof/core/integer.hpp>
#include <poolproof/layer.hpp>

namespace poolproof::detail::ort_rules {

struct FusionRule {
  Version since;
  int newest_opset;
  bool needs_pads;      ///< Only a pool that has the attribute is fused.
  bool counts_the_pad;  ///< AveragePool gets count_include_pad, and is left alone if that harms.
  bool skips_unsafe_pools;  ///< Not MaxPool, ceil_mode, or pads that would reach the kernel size.
  bool needs_rank;  ///< Through a Cast, it crashes on a Pad whose input has no inferred rank.
};

/// Measured on every release in `releases`.
// clang-format off
inline constexpr FusionRule fusion_rules[] = {
//  since     opset         needs pads  counts the pad  skips unsafe pools  needs rank
    {{1, 19}, 20,           true,       false,          false,              false},
    {{1, 20}, 20,           false,      false,          false,              true},
    {{1, 21}, 20,           false,      true,           false,              true},
    {{1, 25}, newest_opset, false,      true,           false,              true},
    {{1, 32}, newest_opset, false,      true,           true,               false},
};
// clang-format on

template <class Pool>
constexpr std::optional<Pool> with_pads_added(Pool node, const Dims& zero_pad,
                                              const FusionRule& rule) {
  if (node.auto_pad != onnx::AutoPad::notset || (rule.needs_pads && node.pads.empty())) return {};
  if (node.pads.empty()) node.pads = Dims::repeat(zero_pad.size(), 0);
  for (int i = 0; i < zero_pad.size(); ++i) {
    node.pads[i] += zero_pad[i];
    if (rule.skips_unsafe_pools && node.pads[i] >= node.kernel_shape[i % (zero_pad.size() / 2)])
      return {};
  }
  return node;
}

/// Nothing where the optimiser is off, or leaves nodes of the opset alone.
constexpr std::optional<FusionRule> fusion_rule(const Target& target) {
  FusionRule rule = fusion_rules[0];
  for (const FusionRule& later : fusion_rules) {
    if (at_least(target.version(), later.since)) rule = later;
  }
  if (!target.optimize() || target.opset() > rule.newest_opset) return {};
  return rule;
}

constexpr bool fuses_pads_by_rank(const Target& target) {
  const std::optional<FusionRule> rule = fusion_rule(target);
  return rule && rule->needs_rank;
}

/// The node that the target's optimiser makes of a zero Pad and `pool`, if it fuses them.
constexpr std::optional<Layer> fuse_pad(const Layer& pool, const Dims& zero_pad,
                                        const Target& target) {
  const std::optional<FusionRule> found = fusion_rule(target);
  if (!found) return {};
  const FusionRule& rule = *found;
  if (pool.is<onnx::MaxPool>()) {
    if (rule.skips_unsafe_pools || pool.as<onnx::MaxPool>().indices) return {};
    return with_pads_added(pool.as<onnx::MaxPool>(), zero_pad, rule);
  }
  if (!pool.is<onnx::AveragePool>()) return {};
  onnx::AveragePool node = pool.as<onnx::AveragePool>();
  if (rule.skips_unsafe_pools && node.ceil_mode != 0) return {};
  if (rule.counts_the_pad) {
    if (node.count_include_pad == 0 && !all_equal(node.pads, 0)) return {};
    node.count_include_pad = 1;
  }
  return with_pads_added(node, zero_pad, rule);
}

}  // namespace poolproof::detail::ort_rules
