// ONNX Runtime's CPU provider: MaxUnpool.
#pragma once

#include <poolproof/runtimes/onnxruntime/pooling.hpp>

namespace poolproof::detail::ort_rules {

constexpr Result<Plan> plan_unpool(const Node& node, const Behaviour& runtime) {
  POOLPROOF_TRY(refuse_large_pads(node));
  const Result<UnpoolPlan> p = unpool_plan(node);
  POOLPROOF_TRY(p);
  Shape usual = {p->batch, p->channels};
  for (int i = 0; i < p->rank; ++i) {
    const Index size = unpooled_size(node.slide(i));
    // Old releases take a negative size for no cells, unless it becomes the output's.
    const Index least = runtime.has(checks_unpooled_size) ? 1
                        : node.output_shape.empty()       ? 0
                                                          : size;
    if (size < least) return cropped_away({"pads", i}, node.pads[i], size, least, who);
    usual.push_back(max(size, 0));
  }
  POOLPROOF_TRY(check_shape("output", usual));
  POOLPROOF_TRY(check_shape("output_shape", node.output_shape));
  // Only the number of cells is compared, so one axis may be too short if another makes up for it.
  if (!node.output_shape.empty() && element_count(node.output_shape) < element_count(usual)) {
    return refused(Cause::output_shape_too_small, {"output_shape"}, " is ", node.output_shape,
                   ", but ONNX Runtime needs at least as many cells as ", usual, " has");
  }
  return PlanAccess::make(*p, {runtime.evidence, Promise::bits});
}

}  // namespace poolproof::detail::ort_rules
