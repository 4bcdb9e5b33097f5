// Unpooling without MaxUnpool.
#pragma once

#include <vector>

#include <poolproof/rewrites/problem.hpp>

namespace poolproof::detail::rewrites {

/// The output's shape as a tensor.
inline Value unpooled_shape(Draft& draft, const Problem& problem) {
  Builder& graph = draft.graph;
  const Shape input = problem.expected.front().input_shape();
  const Shape output = problem.expected.front().output_shape();
  if (problem.input.is_static()) return graph.list(integers_of(output));
  graph.require_feature("Mul of dynamic sizes");
  const Value sizes = graph.node("Shape", {draft.x}, {}, 0);
  Layer layer = problem.layer;
  const bool requested = !member_with<Dims>(layer, Field::requested_size)->empty();
  Integers factors = {1, 1};
  Integers offsets = {0, 0};
  for (int i = 0; i < problem.rank(); ++i) {
    factors.push_back(requested ? 0 : problem.expected.front().stride()[i]);
    offsets.push_back(output[i + 2] - factors.back() * input[i + 2]);
  }
  return graph.node("Add", {graph.node("Mul", {sizes, graph.list(factors)}), graph.list(offsets)});
}

/// What the indices count in, a plane or the whole tensor, is flattened into the last axis.
inline Result<Rewrite> scatter(const Problem& problem) {
  Draft draft(problem, true);
  Builder& graph = draft.graph;
  const std::vector<Value> inputs = node_inputs(draft, problem);
  const bool by_plane = PlanAccess::unpool(problem.expected.front()).indexing == Indexing::plane;
  const Value flat = graph.list(by_plane ? Integers{0, 0, -1} : Integers{-1});
  const auto flattened = [&](const Value& x) { return graph.node("Reshape", {x, flat}); };
  const Value shape = unpooled_shape(draft, problem);
  Value zeros = graph.node("Expand", {graph.real(0), shape});
  zeros.size = problem.growth();
  const Value scattered =
      graph.node("ScatterElements", {flattened(zeros), flattened(inputs[1]), flattened(inputs[0])},
                 {{"axis", Index{by_plane ? 2 : 0}}});
  return draft.finish({graph.node("Reshape", {scattered, shape})}, "scatter",
                      "ScatterElements puts the values into zeros, with the indices counted as the "
                      "layer counts them.",
                      Exactness::bit_identical);
}

}  // namespace poolproof::detail::rewrites
