// Rewrites without a pooling node, which reduce one axis after the other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <poolproof/rewrites/nan_guard.hpp>
#include <poolproof/rewrites/window_table.hpp>

namespace poolproof::detail::rewrites {

/// Past this many outputs on an axis, a Slice for each makes too many nodes.
inline constexpr Index max_sliced_windows = 8;

/// Windows that tile an axis are left to Gather: an old runtime fails to load some models in
/// which its optimiser can merge Slices into a Split.
inline bool suits_slices(const AxisGeometry& axis) {
  return !axis.dynamic && axis.windows.adaptive && axis.windows.output <= max_sliced_windows &&
         axis.windows.output < axis.windows.input;
}

class PerAxis {
 public:
  PerAxis(Draft& draft, const PoolGeometry& geometry, bool maximum)
      : draft_(&draft), geometry_(&geometry), maximum_(maximum) {}

  /// May be called again for another tensor of the input's shape.
  Value reduce(Value x) {
    int i = 0;
    for (const AxisGeometry& axis : geometry_->axes) {
      if (!axis.is_identity()) x = reduce_axis(x, axis, i);
      ++i;
    }
    if (geometry_->divisor != Divisor::fixed) return x;
    Builder& graph = draft_->graph;
    return graph.node("Div", {x, graph.real(static_cast<double>(geometry_->fixed_divisor))});
  }

 private:
  Value reduce_axis(const Value& x, const AxisGeometry& axis, int i) {
    Builder& graph = draft_->graph;
    const bool fixed = geometry_->divisor == Divisor::fixed;
    const char* plain = maximum_ ? "ReduceMax" : fixed ? "ReduceSum" : "ReduceMean";
    const bool counts_pads = !maximum_ && axis.counted != Margins{};
    if (axis.is_whole() && !counts_pads) {
      return graph.reduce(plain, x, {i + 2}, true, axis.shrink());
    }
    if (suits_slices(axis)) return reduce_slices(plain, x, axis.windows, i + 2);

    std::optional<WindowTable>& table = tables_[i];
    if (!table) table.emplace(*draft_, axis, i, maximum_);
    const int rank = static_cast<int>(geometry_->axes.size());
    const Value taps = gather_windows(graph, x, rank + 2, i + 2, *table, axis, maximum_);
    const bool divides = !maximum_ && !fixed && (table->reads_neutral_cell() || counts_pads);
    const Value y =
        graph.reduce(divides ? "ReduceSum" : plain, taps, {i + 3}, false, 1 / axis.taps());
    return divides ? graph.node("Div", {y, table->divisors(rank - 1 - i)}) : y;
  }

  Value reduce_slices(const char* op_type, const Value& x, const PoolAxis& windows, Index at) {
    Builder& graph = draft_->graph;
    std::vector<Value> cells;
    for (Index i = 0; i < windows.output; ++i) {
      const Window window = windows.window(i);
      const auto count = static_cast<double>(window.count);
      const Value taps = graph.slice(x, {window.first}, {window.first + window.count}, {at},
                                     count / static_cast<double>(windows.input));
      cells.push_back(graph.reduce(op_type, taps, {at}, true, 1 / count));
    }
    return graph.node("Concat", cells, {{"axis", at}}, static_cast<double>(windows.output));
  }

  Draft* draft_;
  const PoolGeometry* geometry_;
  bool maximum_;
  std::optional<WindowTable> tables_[max_spatial_rank];
};

inline Status check_floating(const Problem& problem) {
  if (is_floating(problem.options.dtype)) return {};
  return no_rewrite("dtype", "for ", name(problem.options.dtype),
                    " there is only MaxPool with explicit pads, which will not do here");
}

inline Result<Rewrite> per_axis(const Problem& problem, const PoolGeometry& geometry,
                                bool guarded) {
  POOLPROOF_TRY(check_floating(problem));
  if (problem.has_indices()) return no_rewrite("layer", "it would lose the indices");
  const bool may_be_empty =
      problem.is_maximum() && geometry.any([](const AxisGeometry& a) { return a.may_be_empty; });
  // The lowest float64 rounds to -infinity, and quantisers pass over that type, so an empty window
  // then needs no guard.
  const bool in_float64 = may_be_empty && !guarded && !problem.norm &&
                          problem.options.dtype != DType::float64 &&
                          check_feature("Cast to float64", problem.targets);
  Draft draft = in_float64 ? Draft(problem, DType::float64) : Draft(problem, true);
  draft.restore_zero_pad();
  PerAxis axes(draft, geometry, problem.is_maximum());
  const std::string description = "One axis after the other, each window is cut out and reduced";
  if (!problem.is_maximum()) {
    return draft.finish({axes.reduce(draft.x)}, "per_axis", description + ".", Exactness::rounding);
  }
  return finish_maximum(draft, guarded || (may_be_empty && !in_float64), "per_axis", description,
                        [&](const Value& x) { return axes.reduce(x); });
}

}  // namespace poolproof::detail::rewrites
