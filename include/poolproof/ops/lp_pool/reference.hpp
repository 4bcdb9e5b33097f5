// The reference's norms. Powers are kept in the type that the frameworks keep them in, so they
// overflow where theirs do.
#pragma once

#include <cmath>

#include <poolproof/ops/average_pool/reference.hpp>

#if defined(__clang__)
#pragma float_control(precise, on, push)
#endif

namespace poolproof::detail::reference_kernels {

/// The greatest or the least magnitude, or NaN if there is one. Requires a tap.
template <class W>
W extreme_magnitude(Stream<W> taps, bool greatest) {
  W best = std::fabs(taps[0]);
  for (Index i = 1; i < taps.size; ++i) {
    const W tap = std::fabs(taps[i]);
    if (std::isnan(tap) || (greatest ? tap > best : tap < best)) best = tap;
  }
  return best;
}

/// PyTorch takes a power of 1/2 or -1/2 with sqrt, which unlike pow makes NaN of -infinity. It
/// does not in float16.
template <class W>
W power_of(W base, double exponent, DType dtype) {
  if (exponent == 0.5 && dtype != DType::float16) return std::sqrt(base);
  if (exponent == -0.5 && dtype != DType::float16) return 1 / std::sqrt(base);
  return std::pow(base, static_cast<W>(exponent));
}

template <class T>
Wide<T> norm(const PoolPlan& plan, const Cell& cell, Stream<Wide<T>> taps) {
  using W = Wide<T>;
  if (plan.extreme != 0) return extreme_magnitude(taps, plan.extreme > 0);
  if (taps.size == 0 && plan.empty == Empty::zero && plan.power > 0) return 0;
  // PyTorch also rounds an exponent to a 16-bit type.
  const auto raised = [&](W base, double exponent) {
    const double rounded =
        plan.rounds_every_step ? after_step<T>(plan, static_cast<W>(exponent)) : exponent;
    return after_step<T>(plan, power_of(base, rounded, plan.format.dtype));
  };
  W total = 0;
  for (Index i = 0; i < taps.size; ++i)
    total += raised(plan.magnitudes ? std::fabs(taps[i]) : taps[i], plan.power);
  if (plan.scales) {
    // Adding 0 turns -0 into +0, as PyTorch's product of sign and magnitude does.
    const W mean = after_step<T>(plan, total / static_cast<W>(plan.divisor_of(cell))) + W{0};
    total = after_step<T>(plan, mean * static_cast<W>(plan.kernel_taps()));
  }
  return raised(total, 1 / plan.power);
}

}  // namespace poolproof::detail::reference_kernels

#if defined(__clang__)
#pragma float_control(pop)
#endif
