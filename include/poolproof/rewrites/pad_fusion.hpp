// What becomes of the answer when an optimiser folds a zero Pad into the pool behind it, and the
// barrier that keeps the two apart.
#pragma once

#include <optional>
#include <string_view>

#include <poolproof/rewrites/problem.hpp>

namespace poolproof::detail::rewrites {

/// What a fusion that takes place does.
struct Fused {
  Verdict verdict;
  Shape input;
  std::string_view description;

  [[nodiscard]] PadFusion publish(const std::optional<Layer>& node) const {
    PadFusion made;
    made.fused_ = true;
    made.node_ = node;
    made.verdict_ = verdict;
    made.input_ = input;
    made.description_ = description;
    return made;
  }
};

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
                          const RewriteOptions& options) {
  const Dims& zero_pad = options.zero_pad;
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
    // Where nothing is negative, a zero wins only in a window that holds nothing else.
    const bool zeros_lose = (options.nonnegative_inputs || options.dtype == DType::uint8) &&
                            !has_empty_window(seen_before_pad(apart, zero_pad));
    if (zeros_lose || !reads_the_pad(apart, zero_pad, 0)) return {Verdict::identical, {}, harmless};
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

inline Result<Rewrite> pad_barrier(const Targets& targets) {
  POOLPROOF_TRY(check_targets(targets));
  Builder graph(targets, DType::float32);
  return graph.finish({add_barrier(graph, graph.input("X", 1))}, "pad_barrier",
                      "A row is added and sliced off again, which keeps the node from being fused "
                      "with what is before it.",
                      Exactness::bit_identical);
}

/// The first finding that fusion causes on `target` in the problem's range, if there is one.
inline PadFusion find_fusion(const Problem& problem, const Target& target) {
  const Dims& zero_pad = problem.options.zero_pad;
  PadFusion found;
  const PadFuser fuse = runtime_of(target).fuse_pad;
  if (zero_pad.empty() || fuse == nullptr) return found;
  // From the smallest shapes up.
  for (auto expected = problem.expected.rbegin(); expected != problem.expected.rend(); ++expected) {
    const Result<Layer> pool = onnx_layer_for(problem.layer, expected->input_shape());
    const std::optional<Layer> node = pool ? fuse(*pool, zero_pad, target) : std::nullopt;
    if (!node) continue;
    for (const Index channels : channels_to_try(problem.input, *expected, *node, target)) {
      Shape input = expected->input_shape();
      for (int i = 0; i < problem.rank(); ++i) {
        input[i + 2] -= zero_pad[i] + zero_pad[problem.rank() + i];
      }
      input[1] = channels;
      PoolPlan pool_plan = PlanAccess::pool(*expected);
      pool_plan.channels = channels;
      found = judge_fusion(PlanAccess::make(pool_plan, PlanAccess::provenance(*expected)),
                           plan(*node, input, target, expected->format()), input, problem.options)
                  .publish(node);
      if (is_finding(found.verdict())) return found;
    }
  }
  return found;
}

}  // namespace poolproof::detail::rewrites
