// The kinds of layer that libraries write a kernel for, and a recipe of each at any size.
#pragma once

#include <cstdint>
#include <vector>

#include "conformance/catalogue.hpp"

namespace poolproof::conformance::internal {

enum class Family : std::uint8_t {
  average,
  maximum,
  indexed_maximum,
  adaptive_average,
  adaptive_maximum,
  indexed_adaptive_maximum,
  global_average,
  global_maximum,
  norm,
  global_norm,
  unpool,
  narrowing,  ///< ConvTranspose from the given channels to three.
  widening,   ///< From three to the given ones.
  dense,      ///< From the given ones to as many.
  depthwise,
  quantized,
  global_quantized,
};

/// A family in one format.
struct Variant {
  Family family;
  Format format;
};

/// Every family in every type that some convention has for it, in both layouts.
[[nodiscard]] std::vector<Variant> all_variants();

[[nodiscard]] bool has_kernel_size(Family family);

/// The same along every axis.
struct Stencil {
  Index kernel = 1;
  Index stride = 1;
  Index pad = 0;
  bool ceil_mode = false;
};

/// A layer whose input and output both have at least `shape`, or as much of it as the family has.
[[nodiscard]] Recipe sized(const Variant& variant, Stencil stencil, const Shape& shape,
                           Random& random);

}  // namespace poolproof::conformance::internal
