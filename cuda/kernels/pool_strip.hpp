// The commonest small windows, straight from global memory. A thread takes one column of outputs
// down a strip of rows. It loads all the strip's taps into registers at once, so that the loads
// overlap and the windows share them.
//
// No load is conditional. One that would miss the input reads the nearest tap of the same window
// instead, which a maximum does not notice and an average replaces with zero.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "device.hpp"
#include "geometry.hpp"
#include "reducers.hpp"
#include "strips.hpp"
#include "tap.hpp"

namespace poolproof::detail::cuda_kernels {

/// Windows of exactly `Rows` rows that lie `Stride` rows apart, and of at most `Columns` columns.
template <int Rows, int Columns, int Stride>
struct StripShape {
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
  static constexpr int stride = Stride;

  static bool fits(const PoolPlan& plan) {
    const auto dense = [](const PoolAxis& axis) { return !axis.adaptive && axis.dilation == 1; };
    return std::all_of(plan.axis, plan.axis + 3, dense) && plan.axis[1].kernel == Rows &&
           plan.axis[1].stride == Stride && most_taps(plan.axis[2]) <= Columns;
  }
};

/// For `Maximum`, and for an `Average` that divides once by a count of taps.
template <class Reducer, class Shape>
struct PoolStrip : SinglePhase<PoolStrip<Reducer, Shape>> {
  using T = typename Reducer::Element;
  static constexpr int lanes = Reducer::lanes;
  static constexpr int max_threads = 128;
  static constexpr int registers = lanes > 1                                ? 128
                                   : Shape::rows > 3                        ? 96
                                   : std::is_same_v<Reducer, Average<T, 1>> ? 64
                                                                            : 80;

  /// The outputs of a strip. Many networks' sizes are multiples of 7.
  static constexpr int outputs =
      lanes == 1 ? (Shape::stride == 1 && Shape::rows <= 3 ? 7 : 4) : (Shape::stride == 1 ? 4 : 2);

  const T* input;
  Strips layout;
  Steps steps;  ///< Between neighbouring taps in memory.
  Reducer reducer;

  POOLPROOF_DEVICE void work(const Thread& thread) const {
    if (!layout.has_work(thread)) return;
    const Strip strip = layout.strip_of<true>(thread, lanes);
    const Axis& height = layout.axis[1];
    const int top = strip.first_row * Shape::stride - height.pad_begin;
    Running running[std::size_t{outputs}];
    POOLPROOF_UNROLL
    for (Running& each : running) each = reducer.begin();
    int d = 0;
    POOLPROOF_NO_UNROLL
    do {
      add_slice(strip, d, top, running);
    } while (++d < strip.depth.count);

    const int count = least(outputs, height.output - strip.first_row);
    bool certain = true;
    POOLPROOF_UNROLL
    for (int i = 0; i < outputs; ++i) {
      if (i >= count) break;
      const int target = layout.target(strip, strip.first_row + i);
      if constexpr (averages) {
        const int rows = height.dense_span(strip.first_row + i, Shape::rows).counted;
        reducer.finish(running[i],
                       static_cast<Wide<T>>(strip.depth.counted * strip.columns.counted * rows),
                       target);
      } else {
        certain &= running[i].is_certain();
        store(reducer.output + target, running[i].result());
      }
    }
    if constexpr (!averages) {
      if (!certain) settle(strip, count);
    }
  }

 private:
  using Running = typename Reducer::Running;
  static constexpr bool averages = std::is_same_v<Reducer, Average<T, lanes>>;
  static constexpr int inputs = (outputs - 1) * Shape::stride + Shape::rows;

  POOLPROOF_DEVICE void add_slice(const Strip& strip, int d, int top, Running* running) const {
    const int last_row = layout.axis[1].stop - 1;
    Tap<T, lanes> tap[std::size_t{inputs}][std::size_t{Shape::columns}];
    const T* column[std::size_t{Shape::columns}];
    std::uint32_t real_column[std::size_t{Shape::columns}];
    POOLPROOF_UNROLL
    for (int w = 0; w < Shape::columns; ++w) {
      column[w] = kept(input + steps.at(d, 0, least(w, strip.columns.count - 1), strip.source));
      real_column[w] = w == 0 ? ~0U : mask_if(w < strip.columns.count);
    }
    POOLPROOF_UNROLL
    for (int h = 0; h < inputs; ++h) {
      const int row = most(least(top + h, last_row), 0) * steps.h;
      POOLPROOF_UNROLL
      for (int w = 0; w < Shape::columns; ++w) tap[h][w] = Tap<T, lanes>::at(column[w] + row);
    }
    POOLPROOF_UNROLL
    for (int h = 0; h < inputs; ++h) {
      const std::uint32_t real_row =
          mask_if(static_cast<unsigned>(top + h) <= static_cast<unsigned>(last_row));
      POOLPROOF_UNROLL
      for (int w = 0; w < Shape::columns; ++w) {
        if constexpr (averages) tap[h][w].mask(real_row & real_column[w]);
        POOLPROOF_UNROLL
        for (int i = 0; i < outputs; ++i) {
          const int along = h - i * Shape::stride;
          if (along >= 0 && along < Shape::rows) running[i].add(tap[h][w], true);
        }
      }
    }
  }

  /// Goes over the strip's maxima again.
  POOLPROOF_DEVICE void settle(const Strip& strip, int count) const {
    POOLPROOF_NO_UNROLL
    for (int h = strip.first_row; h < strip.first_row + count; ++h) {
      const Span rows = layout.axis[1].dense_span(h, Shape::rows);
      const Box box = {strip.depth.count, rows.count, strip.columns.count, 0, 0, 0};
      reducer.settle(input + layout.source(strip, rows.first), box, steps, layout.target(strip, h));
    }
  }
};

}  // namespace poolproof::detail::cuda_kernels
