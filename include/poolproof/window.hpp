// What one output reads.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <poolproof/dims.hpp>

namespace poolproof {

/// Along one axis, a pooled output reads the inputs `first + j * step` for j in [0, count).
struct Window {
  Index first = 0;
  Index count = 0;
  Index step = 1;
  Index padded_count = 0;  ///< The taps that count toward a divisor that includes padding.

  friend constexpr bool operator==(Window, Window) = default;
};

/// The cells that a layer adds or removes at the two ends of one axis.
///
/// Pooling and forward convolution pad their input by these amounts, and a negative one skips
/// input. ConvTranspose crops them from its full-length output, and a negative one adds cells that
/// hold only the bias.
struct Margins {
  Index begin = 0;
  Index end = 0;

  friend constexpr bool operator==(Margins, Margins) = default;
};

}  // namespace poolproof

#endif
