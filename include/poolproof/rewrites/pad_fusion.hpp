// What ONNX Runtime's optimiser does to a zero Pad in front of a pool: it adds the Pad's amounts to
// the pool's own pads, where they no longer hold zeros.
#pragma once

#include <optional>
#include <string_view>

#include <poolproof/rewrites/problem.hpp>

namespace poolproof {

namespace detail::rewrites {
struct Fused;
}

/// Whether a target folds a zero Pad into the pool behind it, and what that does to the answer.
class PadFusion {
 public:
  /// No fusion.
  PadFusion() = default;

  /// Whether the optimiser makes one node of the two.
  [[nodiscard]] bool fused() const { return fused_; }

  /// The fused node against the two apart. It is a finding only if `fused()`.
  [[nodiscard]] Verdict verdict() const { return verdict_; }

  /// For a finding, a shape of the Pad's input that shows it, with a batch axis.
  [[nodiscard]] const Shape& input() const { return input_; }

  /// What happens, in one sentence. The wording may change between releases.
  [[nodiscard]] std::string_view description() const { return description_; }

 private:
  friend struct detail::rewrites::Fused;

  bool fused_ = false;
  Verdict verdict_ = Verdict::identical;
  Shape input_;
  std::string_view description_ = "The Pad is not folded into the pool.";
};

namespace detail::rewrites {

/// What a fusion that takes place does.
struct Fused {
  Verdict verdict;
  Shape input;
  std::string_view description;

  [[nodiscard]] PadFusion publish() const {
    PadFusion made;
    made.fused_ = true;
    made.verdict_ = verdict;
    made.input_ = input;
    made.description_ = description;
    return made;
  }
};

struct FusionRule {
  Version since;
  int newest_opset;
  bool needs_pads;      ///< Only a pool that has the attribute is fused.
  bool counts_the_pad;  ///< AveragePool gets count_include_pad, and is left alone if that harms.
  bool is_wary;         ///< Not MaxPool, ceil_mode, or pads that would reach the kernel size.
};

/// Measured on every release in `ort_rules::releases`.
// clang-format off
inline constexpr FusionRule fusion_rules[] = {
//  since     opset         needs pads  counts the pad  wary
    {{1, 19}, 20,           true,       false,          false},
    {{1, 20}, 20,           false,      false,          false},
    {{1, 21}, 20,           false,      true,           false},
    {{1, 25}, newest_opset, false,      true,           false},
    {{1, 32}, newest_opset, false,      true,           true},
};
// clang-format on

template <class Pool>
std::optional<Pool> with_pads_added(Pool node, const Dims& zero_pad, const FusionRule& rule) {
  if (node.auto_pad != onnx::AutoPad::notset || (rule.needs_pads && node.pads.empty())) return {};
  if (node.pads.empty()) node.pads = Dims::repeat(zero_pad.size(), 0);
  for (int i = 0; i < zero_pad.size(); ++i) {
    node.pads[i] += zero_pad[i];
    if (rule.is_wary && node.pads[i] >= node.kernel_shape[i % (zero_pad.size() / 2)]) return {};
  }
  return node;
}

/// The node that the target's optimiser makes of a zero Pad and `pool`, if it fuses them.
inline std::optional<Layer> fused_node(const Layer& pool, const Dims& zero_pad,
                                       const Target& target) {
  if (target.framework() != Framework::onnxruntime || !target.optimize()) return {};
  FusionRule rule = fusion_rules[0];
  for (const FusionRule& later : fusion_rules) {
    if (at_least(target.version(), later.since)) rule = later;
  }
  if (target.opset() > rule.newest_opset) return {};
  if (pool.is<onnx::MaxPool>()) {
    if (rule.is_wary || pool.as<onnx::MaxPool>().indices) return {};
    return with_pads_added(pool.as<onnx::MaxPool>(), zero_pad, rule);
  }
  if (!pool.is<onnx::AveragePool>()) return {};
  onnx::AveragePool node = pool.as<onnx::AveragePool>();
  if (rule.is_wary && node.ceil_mode != 0) return {};
  if (rule.counts_the_pad) {
    if (node.count_include_pad == 0 && !all_equal(node.pads, 0)) return {};
    node.count_include_pad = 1;
  }
  return with_pads_added(node, zero_pad, rule);
}

/// The expected pool seen from in front of the Pad, whose zeros become padding that counts.
inline PoolPlan seen_before_pad(PoolPlan pool, const Dims& zero_pad) {
  for (int i = 0; i < pool.rank; ++i) {
    PoolAxis& axis = pool.spatial(i);
    axis = as_sliding(axis);
    if (pool.divisor == Divisor::real_taps) axis.limit = axis.input;
    axis.input -= zero_pad[i] + zero_pad[pool.rank + i];
    axis.pad_begin += zero_pad[i];
    axis.limit -= zero_pad[i];
  }
  if (pool.divisor == Divisor::real_taps) pool.divisor = Divisor::padded_taps;
  return pool;
}

/// Whether some window of `expected` holds a zero of the Pad and at least `inputs` other cells.
inline bool reads_the_pad(const PoolPlan& expected, const Dims& zero_pad, Index inputs) {
  const PoolPlan before = seen_before_pad(expected, zero_pad);
  for (int i = 0; i < expected.rank; ++i) {
    const PoolAxis& inner = before.spatial(i);
    const auto reads = [&](Index j) {
      const Index others = inner.window(j).count;
      return others >= inputs && expected.spatial(i).window(j).count > others;
    };
    if (find_window(inner.output, representatives(inner), reads) >= 0) return true;
  }
  return false;
}

inline Fused judge_fusion(const Plan& expected, const Result<Plan>& fused, const Shape& input,
                          const Dims& zero_pad) {
  if (!fused) {
    return {Verdict::refused, input,
            "The optimiser folds the Pad into the pool, and the runtime then refuses that node."};
  }
  if (fused->output_shape() != expected.output_shape()) {
    return {Verdict::shape, input,
            "The optimiser folds the Pad into the pool, which changes the number of windows."};
  }
  if (fused->doubt() != Cause::none) {
    return {Verdict::unknown, input,
            "The optimiser folds the Pad into the pool, whose result then depends on the CPU."};
  }
  const PoolPlan& apart = PlanAccess::pool(expected);
  const PoolPlan& together = PlanAccess::pool(*fused);
  constexpr std::string_view harmless =
      "The optimiser folds the Pad into the pool, which does no harm here.";
  if (apart.reduction == Reduction::maximum) {
    if (!reads_the_pad(apart, zero_pad, 0)) return {Verdict::identical, {}, harmless};
    return {Verdict::windows, input,
            "The optimiser folds the Pad into MaxPool, so its zeros no longer compete."};
  }
  const Verdict verdict = find_difference(seen_before_pad(apart, zero_pad), together).verdict;
  if (verdict == Verdict::windows) {
    return {verdict, input,
            "The optimiser folds the Pad into AveragePool, so some windows hold no input."};
  }
  const bool counts_pads = together.divisor == Divisor::padded_taps;
  if (counts_pads ? is_finding(verdict) : reads_the_pad(apart, zero_pad, 1)) {
    return {Verdict::divisor, input,
            "The optimiser folds the Pad into AveragePool, which changes some divisors."};
  }
  return {Verdict::rounding, {}, harmless};
}

/// The first finding that fusion causes on `target` in the problem's range, if there is one.
inline PadFusion find_fusion(const Problem& problem, const Target& target) {
  const Dims& zero_pad = problem.options.zero_pad;
  PadFusion found;
  if (zero_pad.empty()) return found;
  // From the smallest shapes up.
  for (auto expected = problem.expected.rbegin(); expected != problem.expected.rend(); ++expected) {
    const Result<Layer> pool = node_for(problem.layer, expected->input_shape());
    const std::optional<Layer> node = pool ? fused_node(*pool, zero_pad, target) : std::nullopt;
    if (!node) continue;
    for (const Index channels : channels_to_try(problem.input, *expected)) {
      Shape input = expected->input_shape();
      for (int i = 0; i < problem.rank(); ++i) {
        input[i + 2] -= zero_pad[i] + zero_pad[problem.rank() + i];
      }
      input[1] = channels;
      PoolPlan pool_plan = PlanAccess::pool(*expected);
      pool_plan.channels = channels;
      found = judge_fusion(PlanAccess::make(pool_plan, {}),
                           plan(*node, input, target, expected->format()), input, zero_pad)
                  .publish();
      if (is_finding(found.verdict())) return found;
    }
  }
  return found;
}

}  // namespace detail::rewrites
}  // namespace poolproof
