// Any pooling plan: one thread per output, in 64-bit arithmetic. It takes what the tuned kernels
// leave, such as integers, quantised averages, windows without input, and images of 2^30 elements
// or more.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include <poolproof/core/pool_plan.hpp>

#include "arithmetic.hpp"
#include "device.hpp"

namespace poolproof::detail::cuda_kernels {

/// An element in the type W that it is pooled in. Only a quantised plan pools integers as floats.
template <class W, class T>
POOLPROOF_DEVICE W read(T element, const PoolPlan& plan) {
  if constexpr (std::is_same_v<W, Wide<T>>) {
    return widen(element);
  } else {
    return plan.quantizer.dequantize(element);
  }
}

/// Every `step`-th element from `data` on.
template <class T, class W>
struct Strided {
  const T* data;
  Index size;
  Index step;
  const PoolPlan& plan;

  POOLPROOF_DEVICE W operator[](Index i) const { return read<W>(data[i * step], plan); }

  [[nodiscard]] POOLPROOF_DEVICE W add_to(W sum, Index begin, Index end) const {
    POOLPROOF_NO_UNROLL
    for (Index i = begin; i < end; ++i) sum += (*this)[i];
    return sum;
  }

  /// The sum of `ways` interleaved cascades. The leftovers follow the first.
  [[nodiscard]] POOLPROOF_DEVICE W sum_cascades(int ways) const {
    const Index count = ways == 1 ? size : size >> 2;
    const int shift = cascade_shift(count);
    W sum = 0;
    POOLPROOF_NO_UNROLL
    for (int way = 0; way < ways; ++way) {
      const Strided items = {count > 0 ? data + way * step : data, count, step * ways, plan};
      Cascade<W> cascade;
      POOLPROOF_NO_UNROLL
      for (Index i = 1; i <= count >> shift; ++i) {
        cascade.add(items.add_to(0, (i - 1) << shift, i << shift), i, shift);
      }
      sum += cascade.total(items.add_to(0, count >> shift << shift, count));
      if (way == 0) sum = add_to(sum, count * ways, size);
    }
    return sum;
  }
};

/// The real taps of one output.
template <class T, class W>
struct Taps {
  const T* plane;
  Index cell_step;  ///< Between neighbouring cells of the plane.
  const PoolPlan& plan;
  Cell cell;

  /// Visits, in row-major order, the taps of the window's columns [begin, end). `function` gets
  /// each tap's value and its place in the plane.
  template <class Function>
  POOLPROOF_DEVICE void for_each(Index begin, Index end, const Function& function) const {
    const Window(&window)[3] = cell.window;
    POOLPROOF_NO_UNROLL
    for (Index i = 0; i < window[0].count; ++i) {
      const Index d = window[0].first + i * window[0].step;
      POOLPROOF_NO_UNROLL
      for (Index j = 0; j < window[1].count; ++j) {
        const Index h = window[1].first + j * window[1].step;
        const Index row = (d * plan.axis[1].input + h) * plan.axis[2].input;
        POOLPROOF_NO_UNROLL
        for (Index k = begin; k < end; ++k) {
          const Index w = window[2].first + k * window[2].step;
          function(read<W>(plane[(row + w) * cell_step], plan), d, h, w);
        }
      }
    }
  }

  [[nodiscard]] POOLPROOF_DEVICE Index columns() const { return cell.window[2].count; }

  /// For the orders that occur only where the window is the whole plane.
  [[nodiscard]] POOLPROOF_DEVICE Strided<T, W> whole_plane() const {
    return {plane, plan.input_plane(), cell_step, plan};
  }
};

/// `Real` is what the elements stand for: T itself, or float in a quantised plan.
template <class T, class Real = T>
struct PoolGeneral : SinglePhase<PoolGeneral<T, Real>> {
  using W = Wide<Real>;
  using Limits = std::numeric_limits<W>;
  static constexpr int max_threads = 128;
  static constexpr int registers = 96;

  PoolPlan plan;
  const T* input;
  T* output;
  std::int64_t* indices;

  POOLPROOF_DEVICE void work(const Thread& thread) const {
    const Index outputs = plan.batch * plan.channels * plan.output_plane();
    const Index threads = Index{thread.blocks} * thread.threads;
    POOLPROOF_NO_UNROLL
    for (Index i = Index{thread.block} * thread.threads + thread.index; i < outputs; i += threads) {
      compute(i);
    }
  }

 private:
  POOLPROOF_DEVICE void compute(Index target) const {
    const bool interleaved = plan.format.layout == Layout::channels_last;
    const Index cell_step = interleaved ? plan.channels : 1;
    Index image = target;
    const auto take_digit = [&](Index base) {
      const Index whole = image;
      image /= base;
      return whole - image * base;
    };
    const Index within_cell = take_digit(cell_step);
    const Index w = take_digit(plan.axis[2].output);
    const Index h = take_digit(plan.axis[1].output);
    const Index d = take_digit(plan.axis[0].output);
    const Index plane = image * cell_step + within_cell;
    const Cell cell = plan.cell(d, h, w);
    const Index source =
        cell.taps() == 0 ? 0 : image * cell_step * plan.input_plane() + within_cell;
    const Taps<T, W> taps = {input + source, cell_step, plan, cell};
    if constexpr (!std::is_same_v<T, Real>) {
      output[target] = quantized_average(taps, plane % plan.channels);
    } else if (plan.reduction == Reduction::average) {
      output[target] = average(taps, plane % plan.channels);
    } else {
      maximum(taps, w, plane, target);
    }
  }

  [[nodiscard]] POOLPROOF_DEVICE T quantized_average(const Taps<T, W>& taps, Index channel) const {
    if (plan.quantizer.way != Requantizing::integer_sum) {
      return plan.quantizer.template quantize<T>(average(taps, channel));
    }
    const Strided<T, T> stored = {taps.plane, plan.input_plane(), taps.cell_step, plan};
    Index total = 0;
    POOLPROOF_NO_UNROLL
    for (Index i = 0; i < stored.size; ++i) total += stored[i];
    return plan.quantizer.template quantize_sum<T>(total, stored.size);
  }

  [[nodiscard]] POOLPROOF_DEVICE Real average(const Taps<T, W>& taps, Index channel) const {
    if constexpr (std::is_integral_v<Real>) {
      if (taps.cell.taps() == 0) return 0;
      std::uint64_t total = 0;
      taps.for_each(0, taps.columns(),
                    [&](T tap, auto...) { total += static_cast<std::uint64_t>(tap); });
      const Index divisor = plan.divisor_of(taps.cell);
      if (divisor == -1) return static_cast<T>(0 - total);
      return static_cast<T>(static_cast<Index>(total) / divisor);
    } else {
      if (taps.cell.taps() == 0) {
        return narrow<Real>(plan.empty_is_nan(taps.cell) ? Limits::quiet_NaN() : W{0});
      }
      W value = sum(taps, channel);
      if (channel < plan.per_axis_from) {
        value /= static_cast<W>(plan.divisor_of(taps.cell));
      } else {
        POOLPROOF_UNROLL
        for (const Window& window : taps.cell.window) {
          value = after_step(value / after_step(static_cast<W>(window.count)));
        }
      }
      return Quotient<Real>{.zero = Quotient<Real>::zero_of(plan)}.finish(value);
    }
  }

  [[nodiscard]] POOLPROOF_DEVICE W after_step(W value) const {
    return plan.rounds_every_step ? widen(narrow<Real>(value)) : value;
  }

  [[nodiscard]] POOLPROOF_DEVICE W sum(const Taps<T, W>& taps, Index channel) const {
    if (plan.order == Order::row_major) {
      W total = 0;
      taps.for_each(0, taps.columns(), [&](W tap, auto...) { total = after_step(total + tap); });
      return total;
    }
    if (plan.order == Order::by_columns) return sum_by_columns(taps);
    if (plan.order == Order::four_lanes) return four_lanes(taps.whole_plane());

    const Strided<T, W> all = taps.whole_plane();
    const bool has_lanes = plan.order == Order::cascade_lanes && all.size >= plan.lanes;
    const bool blocked = plan.order == Order::cascade_channels && channel < plan.blocked_channels;
    const Index lanes = has_lanes ? plan.lanes : 1;
    const Index per_lane = all.size / lanes;
    W total = all.add_to(0, per_lane * lanes, all.size);
    POOLPROOF_NO_UNROLL
    for (Index i = 0; i < lanes; ++i) {
      const Strided<T, W> lane = {all.data + i * all.step, per_lane, all.step * lanes, plan};
      total += lane.sum_cascades(blocked ? 1 : 4);
    }
    return total;
  }

  [[nodiscard]] POOLPROOF_DEVICE W sum_by_columns(const Taps<T, W>& taps) const {
    W total = plan.rank == 3 || taps.columns() < plan.axis[2].kernel ? W{0} : -W{0};
    POOLPROOF_NO_UNROLL
    for (Index k = 0; k < taps.columns(); ++k) {
      W column = -W{0};
      taps.for_each(k, k + 1, [&](W tap, auto...) { column += tap; });
      total += column;
    }
    return total;
  }

  [[nodiscard]] POOLPROOF_DEVICE W four_lanes(const Strided<T, W>& taps) const {
    const W identity = plan.reduction == Reduction::average ? W{0} : Limits::lowest();
    W lane[4] = {identity, identity, identity, identity};
    Index i = 0;
    POOLPROOF_NO_UNROLL
    for (; i + 4 <= taps.size; i += 4) {
      POOLPROOF_UNROLL
      for (int j = 0; j < 4; ++j) {
        lane[j] = lane_step(plan.reduction, Take::unless_less, lane[j], taps[i + j]);
      }
    }
    W result = join_four_lanes(plan.reduction, lane);
    POOLPROOF_NO_UNROLL
    for (; i < taps.size; ++i) result = lane_step(plan.reduction, Take::greater, result, taps[i]);
    return result;
  }

  POOLPROOF_DEVICE void maximum(const Taps<T, W>& taps, Index column, Index plane,
                                Index target) const {
    W best = least_value<W>(plan.start);
    Index position = plan.start_index(plane, taps.cell);
    if (taps.cell.taps() == 0) {
      if (plan.fills_with_number()) best = static_cast<W>(plan.filling());
      if (plan.empty_is_nan(taps.cell)) best = Limits::quiet_NaN();
    } else if (plan.order == Order::row_major) {
      bool starts = plan.start == Start::first_tap;
      taps.for_each(0, taps.columns(), [&](W tap, Index d, Index h, Index w) {
        if (starts || takes(plan.take, best, tap)) {
          best = tap;
          position = plan.index_of(plane, d, h, w);
        }
        starts = false;
      });
    } else if (plan.order == Order::four_lanes) {
      best = four_lanes(taps.whole_plane());
    } else {
      best = max_by_columns(taps, plan.axis[2].start(column));
    }
    output[target] = narrow<T>(best);
    if (indices != nullptr) indices[target] = position;
  }

  /// `origin` is the input column of the window's first tap, real or not.
  [[nodiscard]] POOLPROOF_DEVICE W max_by_columns(const Taps<T, W>& taps, Index origin) const {
    W best = Limits::lowest();
    POOLPROOF_NO_UNROLL
    for (Index j = 0; j < plan.axis[2].kernel; ++j) {
      const Index k = origin + j - taps.cell.window[2].first;
      W column = Limits::lowest();
      if (k >= 0 && k < taps.columns()) {
        const bool in_vector = origin + j < plan.axis[2].input / 4 * 4;
        bool starts = plan.rank != 3;
        taps.for_each(k, k + 1, [&](W tap, auto...) {
          column =
              starts ? tap : larger(in_vector ? Take::unless_less : Take::greater, column, tap);
          starts = false;
        });
      }
      best = j == 0 ? column : larger(Take::unless_less, best, column);
    }
    return best;
  }
};

}  // namespace poolproof::detail::cuda_kernels
