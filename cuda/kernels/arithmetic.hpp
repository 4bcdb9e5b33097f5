// The steps of a plan's arithmetic that several kernels share.
#pragma once

#include <cstdint>
#include <limits>

#include <poolproof/core/pool_plan.hpp>

#include "device.hpp"

namespace poolproof::detail::cuda_kernels {

/// Whether `tap` replaces the running maximum. Written without branches, for any of the rules.
template <class W>
POOLPROOF_DEVICE bool takes(Take rule, W running, W tap) {
  const bool unless_less = (rule == Take::unless_less) & !(running > tap);
  const bool as_nan = (rule == Take::greater_or_nan) & is_nan(tap);
  return (tap > running) | as_nan | unless_less;
}

template <class W>
POOLPROOF_DEVICE W larger(Take rule, W running, W tap) {
  return takes(rule, running, tap) ? tap : running;
}

/// What a maximum starts as, unless that is the first tap.
template <class W>
POOLPROOF_DEVICE W least_value(Start start) {
  using Limits = std::numeric_limits<W>;
  if constexpr (Limits::has_infinity) {
    if (start == Start::minus_infinity) return -Limits::infinity();
  }
  return Limits::lowest();
}

/// Turns a sum into an average, for plans that do not round every step.
template <class T>
struct Quotient {
  Wide<T> fixed = 1;
  bool is_fixed = false;       ///< Otherwise each window has its own divisor.
  Wide<T> zero = -Wide<T>{0};  ///< Added to the rounded result. -0 changes nothing.

  static constexpr Wide<T> zero_of(const PoolPlan& plan) {
    return plan.adds_zero ? Wide<T>{0} : -Wide<T>{0};
  }

  static Quotient of(const PoolPlan& plan) {
    return {static_cast<Wide<T>>(plan.fixed_divisor), plan.divisor == Divisor::fixed,
            zero_of(plan)};
  }

  /// For a plan whose one window is the whole plane.
  static Quotient of_whole_plane(const PoolPlan& plan) {
    return {static_cast<Wide<T>>(plan.divisor_of(plan.cell(0, 0, 0))), true, zero_of(plan)};
  }

  [[nodiscard]] POOLPROOF_DEVICE Wide<T> divisor(int counted) const {
    return is_fixed ? fixed : static_cast<Wide<T>>(counted);
  }

  [[nodiscard]] POOLPROOF_DEVICE T finish(Wide<T> quotient) const {
    return narrow<T>(widen(narrow<T>(quotient)) + zero);
  }

  [[nodiscard]] POOLPROOF_DEVICE T divide_by_fixed(Wide<T> sum) const {
    return finish(sum / fixed);
  }
};

/// The base-2 logarithm of the length of a cascade's segments, for a stream of `size` items.
constexpr int cascade_shift(Index size) {
  int shift = 4;
  while (shift < 15 && size > Index{1} << (4 * shift + 3)) ++shift;
  return shift;
}

/// The upper levels of a cascaded sum. The lowest level is the sum of one segment; those sums are
/// independent of each other, so any thread may work them out.
template <class W>
struct Cascade {
  W level[3] = {};

  /// Takes in the sum of whole segment `number`, counted from 1.
  template <class I>
  POOLPROOF_DEVICE void add(W segment, I number, int shift) {
    const I mask = (I{1} << shift) - 1;
    level[0] += segment;
    if ((number & mask) != 0) return;
    level[1] += level[0];
    level[0] = 0;
    if ((number >> shift & mask) != 0) return;
    level[2] += level[1];
    level[1] = 0;
  }

  /// `rest` is the sum of the items after the last whole segment.
  [[nodiscard]] POOLPROOF_DEVICE W total(W rest) const {
    return ((rest + level[0]) + level[1]) + level[2];
  }
};

/// One step of the four-lane order, within a lane or between lanes.
template <class W>
POOLPROOF_DEVICE W lane_step(Reduction reduction, Take rule, W running, W next) {
  return reduction == Reduction::average ? running + next : larger(rule, running, next);
}

template <class W>
POOLPROOF_DEVICE W join_four_lanes(Reduction reduction, const W* lane) {
  const auto join = [&](W a, W b) { return lane_step(reduction, Take::unless_less, a, b); };
  return join(join(lane[0], lane[2]), join(lane[1], lane[3]));
}

}  // namespace poolproof::detail::cuda_kernels
