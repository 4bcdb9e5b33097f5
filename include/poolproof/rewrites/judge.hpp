// Asks the runtimes whether a pooling or convolution node can be relied on.
#pragma once

#include <algorithm>
#include <vector>

#include <poolproof/every_size.hpp>
#include <poolproof/rewrites/expected.hpp>
#include <poolproof/targets.hpp>

namespace poolproof::detail::rewrites {

/// The channel counts of `range` that can lead `target` to different kernels for `pool`.
inline std::vector<Index> channels_to_try(const ShapeRange& range, const Plan& sample,
                                          const Layer& pool, const Target& target) {
  std::vector<Index> counts = {sample.input_shape()[1]};
  Node node;
  if (!read_geometry(pool, sample.input_shape(), sample.format(), node)) return counts;
  Thresholds thresholds;
  thresholds.add(target, node);
  const Result<AxisClasses> classes =
      classify(1, {counts[0], range.max[1]}, channel_pattern(node, thresholds));
  return classes ? classes->smallest : counts;
}

/// The portable targets, each with its optimiser on and off if it has one.
inline std::vector<Target> other_judges(int opset) {
  std::vector<Target> judges;
  for (const Target& target : known_targets(opset)) {
    if (!runtime_info(target).portable) continue;
    judges.push_back(target);
    if (runtime_info(target).has_optimizer) judges.push_back(target.with_optimize(false));
  }
  return judges;
}

/// The cause of a finding for `layer` somewhere in `range`, or `Cause::none`: on `targets` and,
/// if `portable`, on every other judge that can load the node.
inline Result<Cause> find_fault(const Layer& layer, ShapeRange range, const Target& baseline,
                                const Targets& targets, DType dtype, bool portable) {
  const Result<Expected> expected = find_expected(layer, range, baseline, dtype);
  POOLPROOF_TRY(expected);
  for (int i = 2; i < range.min.size(); ++i) range.min[i] = expected->smallest[i];
  std::vector<Target> judges =
      portable ? other_judges(targets.front().opset()) : std::vector<Target>{};
  judges.insert(judges.begin(), targets.begin(), targets.end());
  for (const Target& judge : judges) {
    const auto found = compare_every_size(layer, range, baseline, judge, {dtype});
    POOLPROOF_TRY(found);
    const Cause cause = found->cause();
    const bool loads = cause != Cause::opset_too_new && cause != Cause::dtype_unsupported &&
                       (cause != Cause::no_operator || !layer.is_quantized());
    if (is_finding(found->verdict()) && (loads || std::ranges::count(targets, judge) > 0))
      return cause;
  }
  return Cause::none;
}

/// The targets as they meet a node that a rewrite writes: with every attribute spelt out, and in a
/// model of either kind of producer unless they name one.
inline Targets for_written_nodes(const Targets& targets) {
  Targets all;
  for (const Target& target : targets) {
    all.push_back(target.with_default_omitted(false));
    if (!target.has_producer() && runtime_of(target).reads_producer)
      all.push_back(all.back().with_producer(torch_producer));
  }
  return all;
}

/// Whether a rewrite may contain `node`. A later reader of the model will not know the bounds of a
/// dynamic axis, so the node has to be right without them. It is held to PyTorch's meaning where it
/// has one, which leaves fewer answers open than the specification.
inline Status check_inner_node(const Layer& node, ShapeRange range, const Targets& given,
                               DType dtype) {
  const Targets targets = for_written_nodes(given);
  for (int i = 2; i < range.min.size(); ++i) {
    if (range.min[i] == range.max[i]) continue;
    range.min[i] = 1;
    range.max[i] = max(range.max[i], max_dynamic_extent);
  }
  const bool portable = !are_described(targets);
  Result<Cause> cause =
      find_fault(node, range, defining_target(Dialect::torch), targets, dtype, portable);
  if (!cause)
    cause = find_fault(node, range, own_target(node, targets.front().opset()), targets, dtype,
                       portable);
  if (!cause) return no_rewrite("layer", cause.error().message());
  if (*cause == Cause::none) return {};
  for (const Target& target : targets) {
    const Result<Plan> own = plan(node, range.min, target, {dtype});
    if (!own && target.is_described()) return no_rewrite("layer", own.error().message());
  }
  return no_rewrite("layer", "even a node with explicit pads goes wrong. ", describe(*cause));
}

/// Whether the plan's bits are those of adding each window's taps in row-major order.
constexpr bool sums_in_order(const Plan& plan) {
  const PoolPlan& pool = PlanAccess::pool(plan);
  return plan.promise() == Promise::bits && effective_order(pool) == Order::row_major &&
         !pool.rounds_every_step;
}

constexpr bool divides_once(const Plan& plan) {
  const PoolPlan& pool = PlanAccess::pool(plan);
  return effective_per_axis_from(pool) == pool.channels;
}

/// Whether `holds` is true of each target's plan for `node`, with the optimiser on and off: it may
/// not know enough about a larger model to choose the kernel that it would for the node alone.
template <class Predicate>
bool holds_on_targets(const Layer& node, const Shape& input, const Targets& targets, DType dtype,
                      const Predicate& holds) {
  for (const Target& target : targets) {
    for (const bool optimize : {false, true}) {
      const Result<Plan> planned = plan(node, input, target.with_optimize(optimize), {dtype});
      if (!planned || !holds(*planned)) return false;
    }
  }
  return true;
}

}  // namespace poolproof::detail::rewrites
