// What a converter puts into the descriptor of a back end that `<poolproof/description.hpp>`
// describes.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstdint>
#include <string_view>

#include <poolproof/dims.hpp>

namespace poolproof {

/// How the number of windows is rounded.
enum class Rounding : std::uint8_t { floor, ceil };

/// Which cells of a window count toward an average's divisor.
enum class Counted : std::uint8_t {
  input,   ///< Those of the input: count_include_pad = 0.
  padded,  ///< Those of the input and its padding, as with PyTorch's count_include_pad.
  kernel,  ///< All, also past the padding.
};

/// How a descriptor states its padding.
enum class PaddingMode : std::uint8_t {
  explicit_pads,
  same,   ///< TensorFlow's SAME, which puts an odd cell at the end.
  valid,  ///< None.
};

/// One pooling or convolution call. Each list has a value for each spatial axis.
struct Parameters {
  Dims kernel{};
  Dims strides{};
  Dims dilations{};
  PaddingMode padding = PaddingMode::explicit_pads;
  /// What is padded, or cropped from a ConvTranspose. For `same` on a dynamic axis it varies.
  Dims pads_begin{};
  Dims pads_end{};
  Rounding rounding = Rounding::floor;
  Counted divisor = Counted::input;  ///< For an average.
  Index groups = 1;
  Dims output_padding{};  ///< Empty unless it is a ConvTranspose.

  friend constexpr bool operator==(const Parameters&, const Parameters&) = default;
};

/// @name The spellings in JSON
/// @{
[[nodiscard]] constexpr std::string_view name(Rounding rounding) {
  return rounding == Rounding::floor ? "floor" : "ceil";
}
[[nodiscard]] constexpr std::string_view name(Counted counted) {
  return counted == Counted::input ? "input" : counted == Counted::padded ? "padded" : "kernel";
}
[[nodiscard]] constexpr std::string_view name(PaddingMode mode) {
  return mode == PaddingMode::same ? "same" : mode == PaddingMode::valid ? "valid" : "explicit";
}
/// @}

}  // namespace poolproof

#endif
