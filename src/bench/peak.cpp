#include "bench/peak.hpp"

#include <algorithm>
#include <chrono>

#include "cpu/simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peak.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::bench::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Returns the number of operations. Twelve chains cover the latency of two units.
template <class T, bool Products>
double spin_chains() {
  constexpr int chains = 12;
  constexpr int steps = 100'000;
  const hn::ScalableTag<T> d;
  volatile T opaque = 0.5;
  const auto term = hn::Set(d, opaque);
  decltype(hn::Zero(d)) sums[chains];
  POOLPROOF_UNROLL
  for (auto& sum : sums) sum = hn::Set(d, opaque);
  for (int step = 0; step < steps; ++step) {
    POOLPROOF_UNROLL
    for (auto& sum : sums) sum = Products ? hn::MulAdd(sum, term, term) : hn::Add(sum, term);
  }
  POOLPROOF_UNROLL
  for (const auto& sum : sums) opaque = hn::GetLane(hn::SumOfLanes(d, sum));
  return static_cast<double>(hn::Lanes(d)) * chains * steps * (Products ? 2 : 1);
}

double spin(bool is_double, bool products) {
  if (is_double) return products ? spin_chains<double, true>() : spin_chains<double, false>();
  return products ? spin_chains<float, true>() : spin_chains<float, false>();
}

}  // namespace
}  // namespace poolproof::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::bench {

HWY_EXPORT(spin);

double measure_peak(bool is_double, bool products) {
  using Clock = std::chrono::steady_clock;
  constexpr int tries = 40;
  double best = 0;
  for (int i = 0; i < tries; ++i) {
    const auto start = Clock::now();
    const double operations = HWY_DYNAMIC_DISPATCH(spin)(is_double, products);
    best = std::max(best, operations / std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

}  // namespace poolproof::bench
#endif
