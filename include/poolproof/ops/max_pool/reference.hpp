// The reference's maxima. The orders differ only in what they make of NaN, -inf and signed zeros.
#pragma once

#include <limits>

#include <poolproof/core/pool_plan.hpp>
#include <poolproof/ops/average_pool/reference.hpp>

#if defined(__clang__)
#pragma float_control(precise, on, push)
#endif

namespace poolproof::detail::reference_kernels {

template <class W>
bool takes(Take rule, W running, W tap) {
  if (rule == Take::unless_less) return !(running > tap);
  return tap > running || (rule == Take::greater_or_nan && tap != tap);  // NOLINT: tests for NaN.
}

template <class W>
W larger(Take rule, W running, W tap) {
  return takes(rule, running, tap) ? tap : running;
}

/// Takes in the items from `first` on, one after the other.
template <class W>
W max_from(Take rule, W running, Stream<W> items, Index first) {
  for (Index i = first; i < items.size; ++i) running = larger(rule, running, items[i]);
  return running;
}

template <class W>
struct Maximum {
  W value;
  Index tap = -1;  ///< The position in the window, or -1 if no tap was taken.
};

template <class W>
Maximum<W> max_row_major(const PoolPlan& plan, Stream<W> taps) {
  using Limits = std::numeric_limits<W>;
  Maximum<W> best{Limits::lowest()};
  if constexpr (Limits::has_infinity) {
    if (plan.start == Start::minus_infinity) best.value = -Limits::infinity();
  }
  for (Index i = 0; i < taps.size; ++i) {
    const bool starts = i == 0 && plan.start == Start::first_tap;
    if (starts || takes(plan.take, best.value, taps[i])) best = {taps[i], i};
  }
  return best;
}

/// `start` is the input column of the window's first tap, real or not. Columns in whole groups of
/// four use the vector instruction's rule, and the rest of the row uses `greater`. A column of
/// padding holds the lowest finite value, from which every column also starts in 3-D.
template <class W>
W max_by_columns(const PoolPlan& plan, Window columns, Index start, Stream<W> taps) {
  constexpr W lowest = std::numeric_limits<W>::lowest();
  W best = lowest;
  for (Index j = 0; j < plan.axis[2].kernel; ++j) {
    const Index real = start + j - columns.first;
    W column = lowest;
    if (real >= 0 && real < columns.count) {
      const Stream<W> items = taps.interleaved(real, columns.count);
      const Take rule = start + j < plan.axis[2].input / 4 * 4 ? Take::unless_less : Take::greater;
      column =
          plan.rank == 3 ? max_from(rule, lowest, items, 0) : max_from(rule, items[0], items, 1);
    }
    best = j == 0 ? column : larger(Take::unless_less, best, column);
  }
  return best;
}

/// The lanes use the vector instruction's rule, and the leftovers use `greater`.
template <class W>
W max_four_lanes(Stream<W> taps) {
  const auto join = [](W a, W b) { return larger(Take::unless_less, a, b); };
  const auto lane = [&](Index i) {
    return max_from(Take::unless_less, std::numeric_limits<W>::lowest(), taps.interleaved(i, 4), 0);
  };
  const W lanes = join(join(lane(0), lane(2)), join(lane(1), lane(3)));
  return max_from(Take::greater, lanes, taps, taps.size / 4 * 4);
}

/// The maximum for output column `w`. Only the row-major order keeps track of the tap.
template <class W>
Maximum<W> maximum(const PoolPlan& plan, const Cell& cell, Index w, Stream<W> taps) {
  if (taps.size == 0 && plan.empty_is_nan(cell)) return {std::numeric_limits<W>::quiet_NaN()};
  if (taps.size == 0 && plan.fills_with_number()) return {static_cast<W>(plan.filling())};
  if (taps.size == 0 || plan.order == Order::row_major) return max_row_major(plan, taps);
  if (plan.order == Order::four_lanes) return {max_four_lanes(taps)};
  return {max_by_columns(plan, cell.window[2], plan.axis[2].start(w), taps)};
}

/// The index that the plan reports for position `tap` of a window.
inline Index reported_index(const PoolPlan& plan, const Cell& cell, Index plane, Index tap) {
  if (tap < 0) return plan.start_index(plane, cell);
  Index position[3] = {};
  Index rest = tap;
  for (int a = 2; a >= 3 - plan.rank; --a) {
    const Window& window = cell.window[a];
    position[a] = window.first + rest % window.count * window.step;
    rest /= window.count;
  }
  return plan.index_of(plane, position[0], position[1], position[2]);
}

}  // namespace poolproof::detail::reference_kernels

#if defined(__clang__)
#pragma float_control(pop)
#endif
