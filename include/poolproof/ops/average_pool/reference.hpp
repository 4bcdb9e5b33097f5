// The reference's averages: every order of additions and way of dividing, spelt out.
//
// `taps` holds one window's real taps in row-major order, already widened.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <poolproof/core/elements.hpp>
#include <poolproof/core/pool_plan.hpp>

#if defined(__clang__)
#pragma float_control(precise, on, push)
#endif

namespace poolproof::detail::reference_kernels {

/// Every `step`-th item of an array.
template <class W>
struct Stream {
  const W* data = nullptr;
  Index size = 0;
  Index step = 1;

  W operator[](Index i) const { return data[i * step]; }

  /// Stream `which` of `ways` interleaved ones, without the items left over at the end.
  [[nodiscard]] Stream interleaved(Index which, Index ways) const {
    return {size < ways ? data : data + which * step, size / ways, step * ways};
  }
};

/// Adds the items from `first` on, one after the other.
template <class W>
W add_from(W sum, Stream<W> items, Index first) {
  for (Index i = first; i < items.size; ++i) sum += items[i];
  return sum;
}

template <class W>
W sum_by_columns(Stream<W> taps, Index columns, bool starts_at_zero) {
  // x + -0 is x for every x, so a sum that starts at -0 is one that starts at its first term.
  W sum = starts_at_zero ? W{0} : -W{0};
  for (Index c = 0; c < columns; ++c) sum += add_from(-W{0}, taps.interleaved(c, columns), 0);
  return sum;
}

template <class W>
W sum_four_lanes(Stream<W> taps) {
  const auto lane = [&](Index i) { return add_from(W{0}, taps.interleaved(i, 4), 0); };
  return add_from((lane(0) + lane(2)) + (lane(1) + lane(3)), taps, taps.size / 4 * 4);
}

/// Four accumulators; each is emptied into the next after a fixed number of additions.
template <class W>
W sum_cascade(Stream<W> items) {
  const auto bits = std::bit_width(static_cast<std::uint64_t>(max(items.size, 2) - 1));
  const Index block = Index{1} << max(4, static_cast<Index>(bits) / 4);
  W level[4] = {};
  for (Index i = 0; i < items.size; ++i) {
    level[0] += items[i];
    Index period = block;
    for (int next = 1; next < 4 && (i + 1) % period == 0; ++next, period *= block) {
      level[next] += level[next - 1];
      level[next - 1] = 0;
    }
  }
  return ((level[0] + level[1]) + level[2]) + level[3];
}

template <class W>
W sum_four_way(Stream<W> items) {
  W sum = add_from(sum_cascade(items.interleaved(0, 4)), items, items.size / 4 * 4);
  for (Index i = 1; i < 4; ++i) sum += sum_cascade(items.interleaved(i, 4));
  return sum;
}

template <class W>
W sum_cascade_lanes(Stream<W> taps, Index lanes) {
  if (taps.size < lanes) return sum_four_way(taps);
  W sum = add_from(W{0}, taps, taps.size / lanes * lanes);
  for (Index i = 0; i < lanes; ++i) sum += sum_four_way(taps.interleaved(i, lanes));
  return sum;
}

/// `value` as the next step of the plan sees it.
template <class T>
Wide<T> after_step(const PoolPlan& plan, Wide<T> value) {
  return plan.rounds_every_step ? static_cast<Wide<T>>(static_cast<T>(value)) : value;
}

template <class T>
Wide<T> sum(const PoolPlan& plan, const Cell& cell, Index channel, Stream<Wide<T>> taps) {
  const Index columns = cell.window[2].count;
  switch (plan.order) {
    case Order::by_columns:
      // A column of padding adds +0, and so does the start of every column in 3-D.
      return sum_by_columns(taps, columns, plan.rank == 3 || columns < plan.axis[2].kernel);
    case Order::four_lanes:
      return sum_four_lanes(taps);
    case Order::cascade_lanes:
      return sum_cascade_lanes(taps, plan.lanes);
    case Order::cascade_channels:
      return channel < plan.blocked_channels ? sum_cascade(taps) : sum_four_way(taps);
    case Order::row_major:
      break;
  }
  Wide<T> total = 0;
  for (Index i = 0; i < taps.size; ++i) total = after_step<T>(plan, total + taps[i]);
  return total;
}

/// Integer sums wrap around, and the quotient is truncated toward zero.
template <class T>
T integer_average(Stream<T> taps, Index divisor) {
  std::uint64_t total = 0;
  for (Index i = 0; i < taps.size; ++i) total += static_cast<std::uint64_t>(taps[i]);
  if (divisor == -1) return static_cast<T>(0 - total);
  return static_cast<T>(static_cast<Index>(total) / divisor);
}

template <class T>
T average(const PoolPlan& plan, const Cell& cell, Index channel, Stream<Wide<T>> taps) {
  using W = Wide<T>;
  if constexpr (std::is_integral_v<T>) {
    return taps.size == 0 ? T{0} : integer_average(taps, plan.divisor_of(cell));
  } else {
    if (taps.size == 0) {
      return static_cast<T>(plan.empty_is_nan(cell) ? std::numeric_limits<W>::quiet_NaN() : W{0});
    }
    W value = sum<T>(plan, cell, channel, taps);
    if (channel < plan.per_axis_from) {
      value /= static_cast<W>(plan.divisor_of(cell));
    } else {
      for (const Window& window : cell.window) {
        value = after_step<T>(plan, value / after_step<T>(plan, static_cast<W>(window.count)));
      }
    }
    const auto result = static_cast<T>(value);
    return plan.adds_zero ? static_cast<T>(static_cast<W>(result) + W{0}) : result;
  }
}

}  // namespace poolproof::detail::reference_kernels

#if defined(__clang__)
#pragma float_control(pop)
#endif
