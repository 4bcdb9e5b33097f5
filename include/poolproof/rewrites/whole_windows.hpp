// Rewrites that gather each window whole, for what does not factor per axis: the order of a sum,
// and the position of a maximum.
#pragma once

#include <vector>

#include <poolproof/rewrites/per_axis.hpp>

namespace poolproof::detail::rewrites {

struct WholeWindows {
  Value taps;  ///< N, C, then for each spatial axis its windows and their taps.
  std::vector<WindowTable> tables;
  double per_window = 1;

  WholeWindows(Draft& draft, const PoolGeometry& geometry, bool maximum) : taps(draft.x) {
    const int rank = static_cast<int>(geometry.axes.size());
    int i = 0;
    for (const AxisGeometry& axis : geometry.axes) {
      tables.emplace_back(draft, axis, i, maximum);
      taps =
          gather_windows(draft.graph, taps, rank + 2 + i, 2 + 2 * i, tables.back(), axis, maximum);
      per_window *= axis.taps();
      ++i;
    }
  }
};

inline Value divide_as_expected(Builder& graph, Value sums, const Problem& problem,
                                const PoolGeometry& geometry, std::vector<WindowTable>& tables) {
  if (geometry.divisor == Divisor::fixed) {
    return graph.node("Div", {sums, graph.real(static_cast<double>(geometry.fixed_divisor))});
  }
  const bool once = problem.everywhere(divides_once) && !is_adaptive(problem.layer);
  Value product;
  int trailing = problem.rank();
  for (WindowTable& table : tables) {
    const Value divisors = table.divisors(--trailing);
    if (once) {
      product = product.name.empty() ? divisors : graph.node("Mul", {product, divisors});
    } else {
      sums = graph.node("Div", {sums, divisors});
    }
  }
  return once ? graph.node("Div", {sums, product}) : sums;
}

/// Why no rewrite of an average can promise the expected bits, if that is so.
inline Status check_bits_are_reachable(const Problem& problem) {
  const auto none = [](const auto&... why) {
    return Error(ErrorKind::unsupported, Cause::none, "exact", "no exact rewrite: ", why...);
  };
  if (is_convolution(problem.layer.operation()))
    return none("a convolution has no portable order of additions");
  if (problem.layer.operation() == Operation::lp_pool)
    return none("powers and roots round differently in each library");
  if (problem.is_maximum()) return {};
  for (const Target& target : problem.targets) {
    if (!runtime_of(target).adds_in_order)
      return none("the order in which ", runtime_info(target).name, " adds is not known");
  }
  for (const Plan& plan : problem.expected) {
    if (plan.promise() != Promise::bits) {
      return none("the node has the specification's meaning, which fixes no order of additions");
    }
    if (PlanAccess::pool(plan).rounds_every_step) {
      return none("PyTorch rounds to ", name(problem.options.dtype), " after every addition here");
    }
    if (!sums_in_order(plan)) {
      return none("on input ", plan.input_shape(),
                  " PyTorch averages the whole plane in cascaded partial sums");
    }
  }
  return {};
}

/// CumSum is the one operator that a runtime is bound to evaluate from left to right.
inline Result<Rewrite> ordered_sum(const Problem& problem, const PoolGeometry& geometry) {
  POOLPROOF_TRY(check_floating(problem));
  POOLPROOF_TRY(check_bits_are_reachable(problem));
  Draft draft(problem, true);
  draft.restore_zero_pad();
  Builder& graph = draft.graph;
  WholeWindows windows(draft, geometry, false);
  const Index rank = problem.rank();
  Value taps = windows.taps;
  if (rank > 1) {
    Integers order = {0, 1};
    for (const Index first : {2, 3}) {
      for (const Index axis : sequence(first, rank, 2)) order.push_back(axis);
    }
    Integers flat = sequence(0, rank + 2, 0);
    flat.push_back(-1);
    taps = graph.node("Reshape",
                      {graph.node("Transpose", {taps}, {{"perm", order}}), graph.list(flat)});
  }
  const Value running = graph.node("CumSum", {taps, graph.integer(rank + 2)});
  const Value sums = graph.node("Gather", {running, graph.integer(-1)}, {{"axis", rank + 2}},
                                1 / windows.per_window);
  return draft.finish({divide_as_expected(graph, sums, problem, geometry, windows.tables)},
                      "ordered_sum",
                      "Each window is gathered, added up by CumSum in PyTorch's order, and divided "
                      "as PyTorch divides.",
                      Exactness::bit_identical);
}

/// Where each plane starts in the flattened input, shaped to broadcast over the output.
inline Value plane_offsets(Draft& draft, int rank) {
  Builder& graph = draft.graph;
  const auto numbers = [&](int axis) {
    return graph.node("Range", {graph.integer(0), draft.size(axis), graph.integer(1)});
  };
  const Value rows = graph.node("Mul", {graph.unsqueeze(numbers(0), {1}), draft.size(1)});
  const Value planes = graph.node("Add", {rows, numbers(1)});
  return graph.unsqueeze(graph.node("Mul", {planes, draft.plane_size()}), sequence(2, rank));
}

/// PyTorch reports a window's last NaN, or else its first maximum. So a NaN at position p scores p,
/// a maximum -p, and every other tap less than either; the best score tells the position.
inline Result<Rewrite> indexed_maximum(const Problem& problem, const PoolGeometry& geometry) {
  POOLPROOF_TRY(check_floating(problem));
  const bool is_node = problem.layer.is<onnx::MaxPool>();
  if (is_node && problem.layer.as<onnx::MaxPool>().storage_order != 0) {
    return no_rewrite("storage_order", "only MaxPool itself numbers indices by columns");
  }
  Draft draft(problem, true);
  draft.restore_zero_pad();
  Builder& graph = draft.graph;
  graph.require_feature("ReduceMax of integers");
  if (problem.options.exact && !problem.options.finite_inputs) graph.require_feature(tells_nan);
  const WholeWindows windows(draft, geometry, true);
  const Integers tap_axes = sequence(3, problem.rank(), 2);
  const auto maximum = [&](const Value& x, bool keepdims) {
    return graph.reduce("ReduceMax", x, tap_axes, keepdims, 1 / windows.per_window);
  };
  const Value classes = classify(graph, windows.taps);
  const Value best = maximum(windows.taps, true);
  const Value y = restore_specials(graph, best, maximum(classes, true));

  Value positions;
  int i = 0;
  for (const WindowTable& table : windows.tables) {
    if (i == 0) {
      positions = table.taps();
    } else {
      const Value rows = graph.node("Mul", {positions, draft.size(i + 2)});
      positions =
          graph.node("Add", {graph.unsqueeze(rows, sequence(Index{2} * i, 2)), table.taps()});
    }
    ++i;
  }
  const auto negate = [&](const Value& x) { return graph.node("Mul", {x, graph.integer(-1)}); };
  const Value beaten = graph.node("Less", {windows.taps, y});
  const Value of_numbers =
      graph.node("Where", {beaten, negate(draft.plane_size()), negate(positions)});
  const Value scores = graph.node("Where", {is_nan_class(graph, classes), positions, of_numbers});
  Value indices = graph.node("Abs", {maximum(scores, false)});
  if (is_node) indices = graph.node("Add", {indices, plane_offsets(draft, problem.rank())});
  return draft.finish({graph.squeeze(y, tap_axes), indices}, "indexed_maximum",
                      "Each window is gathered with its positions, and the maximum and its index "
                      "are chosen by PyTorch's rules for ties and NaN.",
                      check_feature(tells_nan, problem.targets) ? Exactness::bit_identical
                                                                : Exactness::finite_only);
}

}  // namespace poolproof::detail::rewrites
