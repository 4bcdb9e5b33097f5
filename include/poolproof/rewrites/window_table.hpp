// The input positions that each window reads along one axis, as a table for Gather: a constant
// where the size is known, and computed from the input's shape where it is not.
#pragma once

#include <vector>

#include <poolproof/rewrites/pool_geometry.hpp>

namespace poolproof::detail::rewrites {

/// A larger table is computed in the graph even where the size is known.
inline constexpr Index max_constant_table = Index{1} << 14;

/// Rows are windows. A short row is filled up with a tap of its own where that does no harm, as for
/// a maximum, and otherwise with the position of a neutral cell that the caller appends to the
/// axis.
class WindowTable {
 public:
  WindowTable(Draft& draft, const AxisGeometry& axis, int number, bool may_repeat)
      : graph_(&draft.graph), axis_(axis) {
    const PoolAxis& w = axis.windows;
    constant_ = !axis.dynamic && w.output <= max_constant_table / max(most_taps(w), 1);
    if (constant_) {
      list_taps(may_repeat && !axis.may_be_empty);
    } else if (w.adaptive) {
      compute_adaptive_taps(draft.size(number + 2), may_repeat);
    } else {
      compute_sliding_taps(draft.size(number + 2));
    }
  }

  /// An int64 matrix.
  [[nodiscard]] const Value& taps() const { return taps_; }

  [[nodiscard]] bool reads_neutral_cell() const { return reads_neutral_cell_; }

  /// What each window's sum is divided by along this axis, followed by `trailing` axes of size 1.
  Value divisors(int trailing) {
    Builder& graph = *graph_;
    const PoolAxis& w = axis_.windows;
    const bool counts_pads = axis_.counted != Margins{};
    if (constant_) {
      std::vector<double> counts;
      for (Index i = 0; i < w.output; ++i) {
        const Window window = w.window(i);
        counts.push_back(static_cast<double>(counts_pads ? window.padded_count : window.count));
      }
      return graph.reals(along_axis(w.output, 0, trailing + 1), counts);
    }
    if (axis_.pads == axis_.counted && !w.adaptive) {
      return graph.real(static_cast<double>(w.kernel));
    }
    Value counts = inside_;
    if (!w.adaptive) {
      const Value end = graph.node("Add", {size_, graph.integer(axis_.counted.end)});
      counts = graph.node("Less", {counts_pads ? positions_ : taps_, end});
    }
    counts = graph.reduce("ReduceSum", graph.cast(counts, graph.dtype()), {1}, false);
    return graph.unsqueeze(counts, sequence(1, trailing));
  }

 private:
  void list_taps(bool repeats) {
    const PoolAxis& w = axis_.windows;
    Index width = 1;
    for (Index i = 0; i < w.output; ++i) width = max(width, w.window(i).count);
    Integers table;
    for (Index i = 0; i < w.output; ++i) {
      const Window window = w.window(i);
      for (Index j = 0; j < width; ++j) {
        const Index filler = repeats ? window.first : w.input;
        table.push_back(j < window.count ? window.first + j * window.step : filler);
      }
      reads_neutral_cell_ = reads_neutral_cell_ || (window.count < width && !repeats);
    }
    taps_ = graph_->integers({w.output, width}, table);
  }

  Value range(const Value& first, const Value& end, Index step = 1) {
    return graph_->node("Range", {first, end, graph_->integer(step)});
  }

  /// Window i of m is [floor(i n / m), ceil((i + 1) n / m)), at most ceil((n + m - 1) / m) long.
  void compute_adaptive_taps(const Value& n, bool repeats) {
    Builder& graph = *graph_;
    graph.require_feature("Div of integers");
    const Index m = axis_.windows.output;
    const auto divide = [&](const Value& value, Index added) {
      const Value sum = added == 0 ? value : graph.node("Add", {value, graph.integer(added)});
      return graph.node("Div", {sum, graph.integer(m)});
    };
    const Value numbers = m <= max_constant_table
                              ? graph.integers({m, 1}, sequence(0, m))
                              : graph.unsqueeze(range(graph.integer(0), graph.integer(m)), {1});
    const Value scaled = graph.node("Mul", {numbers, n});
    const Value first = divide(scaled, 0);
    const Value end = divide(graph.node("Add", {scaled, n}), m - 1);
    positions_ = graph.node("Add", {first, range(graph.integer(0), divide(n, 2 * m - 2))});
    inside_ = graph.node("Less", {positions_, end});
    taps_ = graph.node("Where", {inside_, positions_, repeats ? first : n});
    reads_neutral_cell_ = !repeats;
  }

  void compute_sliding_taps(const Value& n) {
    Builder& graph = *graph_;
    const PoolAxis& w = axis_.windows;
    size_ = n;
    const Value end = graph.node("Add", {n, graph.integer(axis_.pads.end - w.extent() + 1)});
    const Value starts = range(graph.integer(-axis_.pads.begin), end, w.stride);
    const Value offsets = w.kernel <= max_constant_table
                              ? graph.list(sequence(0, w.kernel, w.dilation))
                              : range(graph.integer(0), graph.integer(w.extent()), w.dilation);
    taps_ = positions_ = graph.node("Add", {graph.unsqueeze(starts, {1}), offsets});
    if (axis_.pads.end > 0) taps_ = graph.node("Where", {graph.node("Less", {taps_, n}), taps_, n});
    if (axis_.pads.begin > 0) {
      taps_ = graph.node("Where", {graph.node("Less", {taps_, graph.integer(0)}), n, taps_});
    }
    reads_neutral_cell_ = axis_.pads != Margins{};
  }

  Builder* graph_;
  AxisGeometry axis_;
  bool constant_ = false;
  bool reads_neutral_cell_ = false;
  Value taps_;
  // Only for a computed table:
  Value positions_;  ///< The taps before any is replaced.
  Value inside_;     ///< Adaptive: which of them belong to the window.
  Value size_;       ///< Sliding: the size of the axis.
};

/// Replaces axis `at` of `x`, which has `rank` axes, by two: the windows and their taps.
inline Value gather_windows(Builder& graph, Value x, int rank, int at, const WindowTable& table,
                            const AxisGeometry& axis, bool maximum) {
  if (table.reads_neutral_cell()) {
    Integers pads = sequence(0, Index{2} * rank, 0);
    *(pads.begin() + rank + at) = 1;
    x = graph.pad(x, pads, maximum);
  }
  return graph.node("Gather", {x, table.taps()}, {{"axis", Index{at}}},
                    axis.shrink() * axis.taps());
}

}  // namespace poolproof::detail::rewrites
