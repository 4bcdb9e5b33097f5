// Asks the conventions whether a pooling or convolution node can be relied on.
#pragma once

#include <vector>

#include <poolproof/every_size.hpp>
#include <poolproof/rewrites/expected.hpp>
#include <poolproof/targets.hpp>

namespace poolproof::detail::rewrites {

/// The channel counts of `range` that can lead a runtime to different kernels.
inline std::vector<Index> channels_to_try(const ShapeRange& range, const Plan& sample) {
  std::vector<Index> counts = {sample.input_shape()[1]};
  if (!PlanAccess::is_pool(sample)) return counts;
  const Index block = ceil_div(counts[0] + 1, 8) * 8;
  for (const Index count : {counts[0] + 1, block, block + 8}) {
    if (count <= range.max[1]) counts.push_back(count);
  }
  return counts;
}

/// The specification, its shape inference, and each ONNX Runtime with its optimiser on and off.
inline std::vector<Target> other_judges(int opset) {
  std::vector<Target> judges;
  for (const Target& target : known_targets(opset)) {
    const Framework framework = target.framework();
    if (framework != Framework::torch && framework != Framework::tensorrt) judges.push_back(target);
    if (framework == Framework::onnxruntime) judges.push_back(target.with_optimize(false));
  }
  return judges;
}

/// The cause of a finding for `layer` somewhere in `range`, or `Cause::none`: on `target` and, if
/// `portable`, on every other judge that can load the node.
inline Result<Cause> find_fault(const Layer& layer, ShapeRange range, const Target& yardstick,
                                const Target& target, DType dtype, bool portable) {
  const Result<Expected> expected = find_expected(layer, range, yardstick, dtype);
  POOLPROOF_TRY(expected);
  for (int i = 2; i < range.min.size(); ++i) range.min[i] = expected->smallest[i];
  std::vector<Target> judges = portable ? other_judges(target.opset()) : std::vector<Target>{};
  judges.insert(judges.begin(), target);
  for (const Target& judge : judges) {
    const auto found = compare_every_size(layer, range, yardstick, judge, {dtype});
    POOLPROOF_TRY(found);
    const Cause cause = found->cause();
    const bool loads = cause != Cause::opset_too_new && cause != Cause::dtype_unsupported;
    if (is_finding(found->verdict()) && (loads || judge == target)) return cause;
  }
  return Cause::none;
}

/// Whether a rewrite may contain `node`. A later reader of the model will not know the bounds of a
/// dynamic axis, so the node has to be right without them. It is held to PyTorch's meaning where it
/// has one, which leaves fewer answers open than the specification.
inline Status check_inner_node(const Layer& node, ShapeRange range, const Target& target,
                               DType dtype) {
  for (int i = 2; i < range.min.size(); ++i) {
    if (range.min[i] == range.max[i]) continue;
    range.min[i] = 1;
    range.max[i] = max(range.max[i], max_dynamic_extent);
  }
  Result<Cause> cause = find_fault(node, range, Target::torch(), target, dtype, true);
  if (!cause)
    cause = find_fault(node, range, own_target(node, target.opset()), target, dtype, true);
  if (!cause) return no_rewrite("layer", cause.error().message());
  if (*cause == Cause::none) return {};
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

/// Whether `holds` is true of the target's plan for `node`, with the optimiser on and off: it may
/// not know enough about a larger model to choose the kernel that it would for the node alone.
template <class Predicate>
bool holds_on_target(const Layer& node, const Shape& input, const Target& target, DType dtype,
                     const Predicate& holds) {
  for (const bool optimize : {false, true}) {
    const Result<Plan> planned = plan(node, input, target.with_optimize(optimize), {dtype});
    if (!planned || !holds(*planned)) return false;
  }
  return true;
}

}  // namespace poolproof::detail::rewrites
