// Integer helpers for the rules.
#pragma once

#include <poolproof/dims.hpp>

namespace poolproof::detail {

constexpr Index min(Index a, Index b) { return a < b ? a : b; }
constexpr Index max(Index a, Index b) { return a < b ? b : a; }

constexpr Index magnitude(Index value) { return max(value, -value); }

/// Division that rounds down, also for a negative `a`. Requires b > 0.
constexpr Index floor_div(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }

/// Division that rounds up, also for a negative `a`. Requires b > 0.
constexpr Index ceil_div(Index a, Index b) { return a / b + (a % b > 0 ? 1 : 0); }

/// Whether a * b stays within max_extent. Requires a, b >= 0.
constexpr bool product_fits(Index a, Index b) {
  return !product_overflows(a, b) && a * b <= max_extent;
}

/// The distance that a kernel spans, first and last tap included.
constexpr Index dilated_extent(Index kernel, Index dilation) { return (kernel - 1) * dilation + 1; }

constexpr bool all_equal(const Dims& values, Index expected) {
  for (const Index value : values) {
    if (value != expected) return false;
  }
  return true;
}

}  // namespace poolproof::detail
