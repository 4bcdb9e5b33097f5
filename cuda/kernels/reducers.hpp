// What the windowed kernels do with a window's taps, for N neighbouring channels at once.
//
// `reduce<Walk>` works out and stores the results for one window.
#pragma once

#include <cstdint>

#include <poolproof/core/pool_plan.hpp>

#include "arithmetic.hpp"
#include "device.hpp"
#include "geometry.hpp"
#include "tap.hpp"
#include "walks.hpp"

namespace poolproof::detail::cuda_kernels {

/// The tensors of one launch: `images` images of `channels` interleaved channels. Each plane of a
/// contiguous tensor is an image of one channel.
template <class T>
struct Batch {
  const T* input;
  T* output;
  std::int64_t* indices;
  Index first_plane;  ///< Its number in the whole tensor.
  int images;
  int channels;
};

/// Where a result belongs within a launch.
struct Place {
  int offset;
  int plane;
  int channel;
};

template <class T, int N>
struct Average {
  using Element = T;
  using W = Wide<T>;
  using Running = Sum<T, N>;
  static constexpr int lanes = N;
  static constexpr bool has_positions = false;

  T* output;
  Quotient<T> quotient;
  int per_axis_from;  ///< A multiple of N, or past the last channel.

  static Average of(const PoolPlan& plan, const Batch<T>& batch) {
    return {batch.output, Quotient<T>::of(plan), to_int(min(plan.per_axis_from, batch.channels))};
  }

  template <class Walk>
  POOLPROOF_DEVICE void reduce(const T* first, const Box& box, const TapSteps& steps,
                               const Place& place) const {
    Running sum = begin();
    Walk::template visit<N>(first, box, steps, [&](const Tap<T, N>& tap, bool real, int /*at*/) {
      sum.add(tap, real || Walk::pads_with_zeros);
    });
    W divisor = quotient.divisor(box.counted);
    if (place.channel >= per_axis_from) {
      if (box.depth > 1) sum.divide(static_cast<W>(box.depth));
      sum.divide(static_cast<W>(box.rows));
      divisor = static_cast<W>(box.columns);
    }
    finish(sum, divisor, place.offset);
  }

  [[nodiscard]] POOLPROOF_DEVICE Running begin() const { return {}; }

  POOLPROOF_DEVICE void finish(Running& sum, W divisor, int target) const {
    sum.divide(divisor);
    Pack<T, N> result;
    POOLPROOF_UNROLL
    for (int i = 0; i < N; ++i) result.item[i] = quotient.finish(sum.value.item[i]);
    store(output + target, result);
  }
};

/// A maximum without its position. Windows that `QuickMaximum` cannot settle are gone over again.
template <class T, int N>
struct Maximum {
  using Element = T;
  using W = Wide<T>;
  using Running = QuickMaximum<T, N>;
  static constexpr int lanes = N;
  static constexpr bool has_positions = false;

  T* output;
  Take take;
  Start start;

  static Maximum of(const PoolPlan& plan, const Batch<T>& batch) {
    return {batch.output, plan.take, plan.start};
  }

  template <class Walk>
  POOLPROOF_DEVICE void reduce(const T* first, const Box& box, const TapSteps& steps,
                               const Place& place) const {
    Running quick = begin();
    Walk::template visit<N>(first, box, steps, [&](const Tap<T, N>& tap, bool real, int /*at*/) {
      quick.add(tap, real);
    });
    if (quick.is_certain()) {
      store(output + place.offset, quick.result());
    } else {
      settle(first, box, steps.memory, place.offset);
    }
  }

  [[nodiscard]] POOLPROOF_DEVICE Running begin() const { return Running(start); }

  POOLPROOF_DEVICE void settle(const T* first, const Box& box, const Steps& steps,
                               int target) const {
    POOLPROOF_NO_UNROLL
    for (int i = 0; i < N; ++i) output[target + i] = by_the_rule(first + i, box, steps);
  }

 private:
  [[nodiscard]] POOLPROOF_DEVICE T by_the_rule(const T* first, const Box& box,
                                               const Steps& steps) const {
    W best = start == Start::first_tap ? widen(*first) : least_value<W>(start);
    POOLPROOF_NO_UNROLL
    for (int d = 0; d < box.depth; ++d) {
      POOLPROOF_NO_UNROLL
      for (int h = 0; h < box.rows; ++h) {
        POOLPROOF_NO_UNROLL
        for (int w = 0; w < box.columns; ++w) {
          best = larger(take, best, widen(first[steps.at(d, h, w)]));
        }
      }
    }
    return narrow<T>(best);
  }
};

/// A maximum and its position.
template <class T, int N>
struct IndexedMaximum {
  using Element = T;
  using W = Wide<T>;
  static constexpr int lanes = N;
  static constexpr bool has_positions = true;

  T* output;
  std::int64_t* indices;
  Index first_plane;
  Index plane_step;  ///< What each plane adds to the reported index.
  int no_tap;        ///< The index that `Start::lowest` starts with.
  int depthless_from;
  Take take;
  Start start;

  static IndexedMaximum of(const PoolPlan& plan, const Batch<T>& batch) {
    return {.output = batch.output,
            .indices = batch.indices,
            .first_plane = batch.first_plane,
            .plane_step = plan.index_of(1, 0, 0, 0),
            .no_tap = to_int(plan.start_index(0, {})),
            .depthless_from = to_int(min(plan.depthless_from, batch.channels)),
            .take = plan.take,
            .start = plan.start};
  }

  template <class Walk>
  POOLPROOF_DEVICE void reduce(const T* first, const Box& box, const TapSteps& steps,
                               const Place& place) const {
    const bool from_tap = start == Start::first_tap;
    const Tap<T, N> first_tap = from_tap ? Tap<T, N>::at(first) : Tap<T, N>{};
    Pack<W, N> best;
    Pack<int, N> position;
    POOLPROOF_UNROLL
    for (int i = 0; i < N; ++i) {
      const bool depthless = !from_tap && place.channel + i >= depthless_from;
      const int at = box.position - (depthless ? box.depth_position : 0);
      best.item[i] = from_tap ? first_tap[i] : least_value<W>(start);
      position.item[i] = start == Start::lowest ? no_tap : at;
    }
    Walk::template visit<N>(first, box, steps, [&](const Tap<T, N>& tap, bool real, int at) {
      POOLPROOF_UNROLL
      for (int i = 0; i < N; ++i) {
        const bool taken = takes(take, best.item[i], tap[i]) && real;
        best.item[i] = taken ? tap[i] : best.item[i];
        position.item[i] = taken ? at : position.item[i];
      }
    });

    Pack<T, N> result;
    POOLPROOF_UNROLL
    for (int i = 0; i < N; ++i) result.item[i] = narrow<T>(best.item[i]);
    store(output + place.offset, result);
    constexpr int together = least(N, vector_size<std::int64_t>);
    POOLPROOF_UNROLL
    for (int i = 0; i < N; i += together) {
      Pack<std::int64_t, together> reported;
      POOLPROOF_UNROLL
      for (int j = 0; j < together; ++j) {
        reported.item[j] = (first_plane + place.plane + i + j) * plane_step + position.item[i + j];
      }
      store(indices + place.offset + i, reported);
    }
  }
};

/// What one cell along each axis adds to the index that a plan reports.
inline Steps position_steps(const PoolPlan& plan) {
  return {to_int(plan.index_of(0, 1, 0, 0)), to_int(plan.index_of(0, 0, 1, 0)),
          to_int(plan.index_of(0, 0, 0, 1))};
}

}  // namespace poolproof::detail::cuda_kernels
