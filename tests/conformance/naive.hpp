// 2-D kernels as anyone might write them, each of which can be given a bug. They work from the
// layer's attributes alone: no plan, and nothing that the diagnosis uses.
#pragma once

#include <cstdint>

#include <poolproof/conformance.hpp>

namespace naive {

enum class Bug : std::uint8_t {
  none,
  whole_kernel_divisor,
  keeps_last_window,
  floors_always,
  never_counts_padding,
  always_counts_padding,
  ignores_divisor_override,
  sums_in_16_bits,
  multiplies_by_reciprocal,
  sums_backwards,
  flushes_subnormals,
  pads_maxima_with_zero,
  maximum_starts_at_zero,
  maximum_starts_at_lowest,
  skips_nan,
  takes_last_tie,
  other_index_numbering,
  ignores_dilation,
  fixed_adaptive_windows,
  mirrors_same_padding,
  same_ignores_dilation,
  swaps_pads,
  ignores_output_padding,
  forgets_bias,
  flips_weights,
  ignores_layout,
  skips_last_of_17_columns,
};

/// Takes float32, and float16 for average pooling. `drops_last_window` is for ONNX nodes.
poolproof::conformance::Kernel kernel(Bug bug, bool drops_last_window = true);

}  // namespace naive
