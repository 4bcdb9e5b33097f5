// The reference's quantised average.
#pragma once

#include <vector>

#include <poolproof/ops/average_pool/reference.hpp>

#if defined(__clang__)
#pragma float_control(precise, on, push)
#endif

namespace poolproof::detail::reference_kernels {

/// `reals` is room for the dequantised taps.
template <class T>
T quantized_average(const PoolPlan& plan, const Cell& cell, Index channel, Stream<T> taps,
                    std::vector<float>& reals) {
  const Quantizer& quantizer = plan.quantizer;
  if (quantizer.way == Requantizing::integer_sum) {
    Index total = 0;
    for (Index i = 0; i < taps.size; ++i) total += taps[i];
    return quantizer.quantize_sum<T>(total, taps.size);
  }
  reals.clear();
  for (Index i = 0; i < taps.size; ++i) reals.push_back(quantizer.dequantize(taps[i]));
  return quantizer.quantize<T>(average<float>(plan, cell, channel, {reals.data(), taps.size}));
}

}  // namespace poolproof::detail::reference_kernels

#if defined(__clang__)
#pragma float_control(pop)
#endif
