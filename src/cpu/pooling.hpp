// The ways to run a pooling plan. T is the type that sums are kept in. Each `pool_*` function
// returns false if it had no memory.
#pragma once

#include <cstdint>

#include <poolproof/core/pool_plan.hpp>

#include "simd/kernels.hpp"

namespace poolproof::cpu {

/// A call whose buffers have been checked, and whose output is not empty.
struct PoolCall {
  const detail::PoolPlan& plan;
  const void* input;
  void* output;
  std::int64_t* indices;  ///< May be null.
  int threads;
};

/// With one channel, or one cell in and out, the two layouts are the same memory.
constexpr bool is_planar(const detail::PoolPlan& plan) {
  return plan.format.layout == Layout::contiguous || plan.channels == 1 ||
         (plan.input_plane() == 1 && plan.output_plane() == 1);
}

/// Whether every channel has the same arithmetic.
constexpr bool channels_are_alike(const detail::PoolPlan& plan) {
  return plan.order != detail::Order::cascade_channels && plan.depthless_from >= plan.channels &&
         (plan.per_axis_from == 0 || plan.per_axis_from >= plan.channels);
}

constexpr simd::Coding coding_of(const detail::PoolPlan& plan) {
  return {plan.format.dtype, plan.adds_zero, plan.quantizer};
}

/// How the row-major order takes in a tap.
constexpr simd::Fold fold_of(const detail::PoolPlan& plan) {
  using simd::Fold;
  if (plan.reduction == detail::Reduction::maximum) {
    if (plan.take == detail::Take::greater_or_nan) return Fold::greater_or_nan;
    return plan.take == detail::Take::greater ? Fold::greater : Fold::unless_less;
  }
  if (!plan.rounds_every_step || !detail::is_16_bit(plan.format.dtype)) return Fold::add;
  return plan.format.dtype == DType::float16 ? Fold::add_float16 : Fold::add_bfloat16;
}

constexpr bool has_rounding_fold(const detail::PoolPlan& plan) {
  return fold_of(plan) == simd::Fold::add_float16 || fold_of(plan) == simd::Fold::add_bfloat16;
}

/// What the row-major order starts from, unless that is the first tap.
template <class T>
constexpr T start_of(const detail::PoolPlan& plan) {
  if (plan.reduction == detail::Reduction::average) return 0;
  if (!is_floating(plan.format.dtype)) return plan.format.dtype == DType::int8 ? -128 : 0;
  return plan.start == detail::Start::minus_infinity ? -simd::infinity<T> : simd::lowest<T>;
}

/// The index of a maximum that nothing replaced.
constexpr Index default_index(const detail::PoolPlan& plan, const detail::Cell& cell, Index plane) {
  if (plan.start != detail::Start::first_tap || cell.taps() == 0)
    return plan.start_index(plane, cell);
  return plan.index_of(plane, cell.window[0].first, cell.window[1].first, cell.window[2].first);
}

/// Any plan whose arithmetic is that of T, with channels in the lanes.
template <class T>
[[nodiscard]] bool pool_tiles(const PoolCall& call);

/// Contiguous planes with a row's outputs in the lanes: faster where `suits_rows` says so.
template <class T>
[[nodiscard]] bool pool_rows(const PoolCall& call);
template <class T>
[[nodiscard]] bool suits_rows(const PoolCall& call);

/// Contiguous planes with one in each lane: faster where it suits and rows do not.
template <class T>
[[nodiscard]] bool pool_across(const PoolCall& call);
template <class T>
[[nodiscard]] bool suits_across(const PoolCall& call);

/// Contiguous planes with a row's outputs in the lanes, for any stride and for indices.
template <class T>
[[nodiscard]] bool pool_gathered(const PoolCall& call);
template <class T>
[[nodiscard]] bool suits_gathered(const PoolCall& call);

/// Channels-last images, a whole window at a time: faster where it suits.
template <class T>
[[nodiscard]] bool pool_channels(const PoolCall& call);
template <class T>
[[nodiscard]] bool suits_channels(const PoolCall& call);

/// Whole channels-last images in `Order::cascade_channels`.
template <class T>
[[nodiscard]] bool pool_cascades(const PoolCall& call);
[[nodiscard]] bool suits_cascades(const PoolCall& call);

/// Contiguous planes that are one window each, with taps in the lanes: faster where it suits.
template <class T>
[[nodiscard]] bool pool_planes(const PoolCall& call);
template <class T>
[[nodiscard]] bool suits_planes(const PoolCall& call);

/// The maxima of contiguous 8-bit planes.
[[nodiscard]] bool pool_byte_maxima(const PoolCall& call);
[[nodiscard]] bool suits_byte_maxima(const PoolCall& call);

/// Any plan with `Requantizing::integer_sum`.
[[nodiscard]] bool pool_byte_sums(const PoolCall& call);

/// Any plan of an integer type without scales, one output at a time.
[[nodiscard]] bool pool_integers(const PoolCall& call);

}  // namespace poolproof::cpu
