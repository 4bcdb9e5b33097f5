// What turns Lp pooling into an average or a maximum: the nodes before the pool, and those after
// it.
#pragma once

#include <poolproof/core/pool_plan.hpp>
#include <poolproof/rewrites/builder.hpp>

namespace poolproof::detail::rewrites {

/// As in the reference, a square root makes NaN of -infinity unless the type is float16.
inline Value raised(Builder& graph, const Value& x, double exponent, DType dtype) {
  if (exponent == 0.5 && dtype != DType::float16) return graph.node("Sqrt", {x});
  return exponent == 1 ? x : graph.node("Pow", {x, graph.real(exponent)});
}

inline Value scaled(Builder& graph, const Value& x, double factor) {
  return factor == 1 ? x : graph.node("Mul", {x, graph.real(factor)});
}

inline Value powers(Builder& graph, Value x, const PoolPlan& norm) {
  if (norm.magnitudes) x = graph.node("Abs", {x});
  if (!norm.magnitudes && norm.extreme == 0 && norm.power != 1 && norm.power != 2)
    graph.require_feature("Pow of negative numbers");
  return norm.extreme != 0 ? scaled(graph, x, norm.extreme)
                           : raised(graph, x, norm.power, norm.format.dtype);
}

/// `pooled` is the average of the powers if the norm `scales`, and otherwise their sum.
inline Value root(Builder& graph, const Value& pooled, const PoolPlan& norm) {
  if (norm.extreme != 0) return scaled(graph, pooled, norm.extreme);
  return raised(graph,
                scaled(graph, pooled, norm.scales ? static_cast<double>(norm.kernel_taps()) : 1),
                1 / norm.power, norm.format.dtype);
}

}  // namespace poolproof::detail::rewrites
