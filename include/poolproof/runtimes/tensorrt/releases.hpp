// How the releases of TensorRT and its ONNX parser differ.
#pragma once

#include <cstdint>

#include <poolproof/target.hpp>
#include <poolproof/verdict.hpp>

namespace poolproof::detail::tensorrt_rules {

/// The major versions whose header was read, and up to 10 its parser too. Oldest first.
inline constexpr Version known_majors[] = {{5}, {6}, {7}, {8}, {10}, {11}};

/// The releases of TensorRT-RTX that were recorded.
inline constexpr Version recorded_rtx[] = {{1, 7, 1}};

/// TensorRT's deconvolution has no output padding, so the parser has to emulate it.
enum class OutputPadding : std::uint8_t {
  ignored,  ///< What users of 5.0 to 5.1.6 reported; the parser's source does not explain it.
  clears_end_pad,  ///< The end pad becomes 0, which is right only where the two are equal.
  honoured,
};

/// TensorRT-RTX has the parser and the layers of the newest mainline release.
class Release {
 public:
  constexpr explicit Release(const Target& target)
      : is_rtx_(target.framework() == Framework::tensorrt_rtx),
        is_dynamic_(target.is_dynamic()),
        version_(is_rtx_ ? Version{} : target.version()) {}

  [[nodiscard]] constexpr bool is_rtx() const { return is_rtx_; }
  /// Whether it is given a model with open sizes.
  [[nodiscard]] constexpr bool is_dynamic() const { return is_dynamic_; }
  [[nodiscard]] constexpr bool is_since(int major, int minor = 0) const {
    return at_least(version_, {major, minor, 0});
  }

  [[nodiscard]] constexpr OutputPadding output_padding() const {
    if (is_since(7)) return OutputPadding::honoured;
    return is_since(6) ? OutputPadding::clears_end_pad : OutputPadding::ignored;
  }
  [[nodiscard]] constexpr bool has_ceil_mode() const { return is_since(6); }
  [[nodiscard]] constexpr bool has_volume_pools() const { return is_since(6); }
  [[nodiscard]] constexpr bool has_count_include_pad() const { return is_since(7); }
  [[nodiscard]] constexpr bool has_same_deconvolution() const { return is_since(7); }
  [[nodiscard]] constexpr bool has_dilated_deconvolution() const { return is_since(7, 1); }
  [[nodiscard]] constexpr bool has_uneven_volume_crops() const {
    return !is_since(7) || is_since(8, 3);
  }
  [[nodiscard]] constexpr bool counts_overhang() const { return is_since(7, 1) && !is_since(7, 2); }
  [[nodiscard]] constexpr bool has_any_average_pads() const { return is_since(8, 5); }
  [[nodiscard]] constexpr bool takes_whole_output_shape() const { return is_since(8, 5); }
  [[nodiscard]] constexpr bool refuses_pads_with_same() const { return is_since(10); }
  /// What was measured on TensorRT-RTX is taken over for the releases that it is nearest to.
  [[nodiscard]] constexpr bool is_like_rtx() const { return is_since(10); }

 private:
  bool is_rtx_;
  bool is_dynamic_;
  Version version_;
};

}  // namespace poolproof::detail::tensorrt_rules
