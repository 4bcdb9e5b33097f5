// Maxima that keep NaN and -infinity.
//
// ONNX does not say what MaxPool and ReduceMax make of NaN. Runtimes mostly drop it, and turn
// a window of -infinity into the lowest finite value. So the same maximum is also taken over each
// cell's class, which is an ordinary number, and the class of a window says where to step in.
#pragma once

#include <string>
#include <string_view>

#include <poolproof/rewrites/problem.hpp>

namespace poolproof::detail::rewrites {

inline constexpr std::string_view tells_nan = "Greater that is false for NaN";

/// 0 for -infinity, 2 for NaN, and 1 for everything else.
inline Value classify(Builder& graph, const Value& x) {
  const Value negative = graph.node("Less", {x, graph.real(0)});
  const Value special = graph.node("Where", {negative, graph.real(0), graph.real(2)});
  const Value ordinary = graph.node("Greater", {x, graph.real(minus_infinity())});
  return graph.node("Where", {ordinary, graph.real(1), special});
}

inline Value is_nan_class(Builder& graph, const Value& classes) {
  return graph.node("Greater", {classes, graph.real(1)});
}

/// Corrects the maxima `y`, given the greatest class in each window.
inline Value restore_specials(Builder& graph, const Value& y, const Value& classes) {
  const Value lowest = graph.node("Less", {classes, graph.real(1)});
  const Value floored = graph.node("Where", {lowest, graph.real(minus_infinity()), y});
  return graph.node("Where", {is_nan_class(graph, classes), graph.real(not_a_number()), floored});
}

/// Finishes a draft whose values are `maximum(draft.x)`. `description` lacks its full stop.
template <class Maximum>
Result<Rewrite> finish_maximum(Draft& draft, bool guarded, std::string_view name,
                               std::string description, const Maximum& maximum) {
  Builder& graph = draft.graph;
  Value y = maximum(draft.x);
  if (guarded) {
    graph.require_feature(tells_nan);
    y = restore_specials(graph, y, maximum(classify(graph, draft.x)));
    description += "; a second maximum finds the windows that must give NaN or -infinity";
  }
  const bool exact = guarded || !is_floating(graph.dtype());
  return draft.finish({y}, name, description + ".",
                      exact ? Exactness::bit_identical : Exactness::finite_only);
}

}  // namespace poolproof::detail::rewrites
