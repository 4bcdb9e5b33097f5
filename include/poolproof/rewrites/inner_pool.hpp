// The pooling node inside a rewrite.
#pragma once

#include <string>
#include <vector>

#include <poolproof/rewrites/problem.hpp>

namespace poolproof::detail::rewrites {

/// It is in floor mode. For a back end that only rounds up, it is in ceil mode and then cropped.
template <class Pool>
struct InnerPool {
  Pool node;
  ShapeRange input;
  Dims crop{};  ///< The spatial sizes to keep. Empty for all.

  static Result<InnerPool> make(const Pool& node, const ShapeRange& input, const Targets& targets,
                                DType dtype) {
    const Status status = check_inner_node(node, input, targets, dtype);
    if (status) return InnerPool{node, input};
    const Result<Plan> wanted = plan(node, input.min, defining_target(Dialect::onnx), {dtype});
    if (!wanted || !are_described(targets) || spatial_sizes(input.min) != spatial_sizes(input.max))
      return status.error();
    InnerPool longer{node, input, spatial_sizes(wanted->output_shape())};
    longer.node.ceil_mode = 1;
    for (const Target& target : targets) {
      if (!longer.starts_like(*wanted, target)) return status.error();
    }
    return longer;
  }

  [[nodiscard]] std::string description() const {
    return layer_name(node) + (crop.empty() ? " in floor mode, with pads that give the same windows"
                                            : " in ceil mode, cropped to the wanted windows");
  }

  std::vector<Value> add_to(Builder& graph, const Value& x, double growth) const {
    std::vector<Value> results = add_layer(graph, node, input, {x}, growth);
    if (crop.empty()) return results;
    const Index rank = crop.size();
    return {graph.slice(results[0], sequence(0, rank, 0), integers_of(crop), sequence(2, rank))};
  }

 private:
  [[nodiscard]] bool starts_like(const Plan& wanted, const Target& target) const {
    Result<Plan> actual = plan(node, input.min, target, wanted.format());
    if (!actual || actual->doubt() != Cause::none) return false;
    for (int i = 0; i < crop.size(); ++i) {
      Index& outputs = PlanAccess::pool_to_change(*actual).spatial(i).output;
      outputs = min(outputs, crop[i]);
    }
    const Result<Comparison> found = compare(wanted, *actual);
    return found && !is_finding(found->verdict());
  }
};

}  // namespace poolproof::detail::rewrites
