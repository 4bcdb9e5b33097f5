// How a quantised average gets from 8-bit integers to float32, and back.
#pragma once

#include <cstdint>
#include <limits>

#include <poolproof/core/integer.hpp>

namespace poolproof::detail {

/// How an average becomes an integer. Ties round to even, and results saturate.
enum class Requantizing : std::uint8_t {
  none,         ///< The plan is not quantised.
  then_shift,   ///< round(average / y_scale) + y_zero_point, as QuantizeLinear does.
  shift_first,  ///< round(average / y_scale + y_zero_point).
  integer_sum,  ///< The taps are summed as integers, and multiplied by one factor.
};

struct Quantizer {
  Requantizing way = Requantizing::none;
  float x_scale = 1;
  int x_zero_point = 0;
  float y_scale = 1;
  int y_zero_point = 0;

  [[nodiscard]] constexpr bool is_used() const { return way != Requantizing::none; }

  [[nodiscard]] constexpr bool has_scales_of(const Quantizer& other) const {
    return is_used() == other.is_used() && x_scale == other.x_scale &&
           x_zero_point == other.x_zero_point && y_scale == other.y_scale &&
           y_zero_point == other.y_zero_point;
  }

  [[nodiscard]] constexpr float dequantize(int x) const {
    return x_scale * static_cast<float>(x - x_zero_point);
  }

  template <class T>
  [[nodiscard]] constexpr T quantize(float average) const {
    if (way != Requantizing::shift_first) return saturate<T>(average / y_scale, y_zero_point);
    const float shifted = average / y_scale + static_cast<float>(y_zero_point);
    // x86 converts what does not fit 32 bits to the lowest integer.
    return saturate<T>(shifted < 0x1p31F ? shifted : -0x1p31F, 0);
  }

  /// What `Requantizing::integer_sum` multiplies the sum of so many taps by.
  [[nodiscard]] constexpr float factor(Index taps) const {
    return x_scale / (y_scale * static_cast<float>(taps));
  }

  /// `sum` is that of the stored integers. It wraps around at 32 bits.
  [[nodiscard]] constexpr float centre(Index sum, Index taps) const {
    return static_cast<float>(static_cast<std::int32_t>(sum - taps * x_zero_point));
  }

  template <class T>
  [[nodiscard]] constexpr T quantize_sum(Index sum, Index taps) const {
    return saturate<T>(centre(sum, taps) * factor(taps), y_zero_point);
  }

 private:
  /// round(value) + shift. NaN gives the lowest value.
  template <class T>
  static constexpr T saturate(float value, int shift) {
    using Limits = std::numeric_limits<T>;
    constexpr float beyond = 1024;
    if (!(value > -beyond)) return Limits::lowest();
    if (value > beyond) return Limits::max();
    int whole = static_cast<int>(value);
    const float rest = value - static_cast<float>(whole);
    const bool odd = whole % 2 != 0;
    if (rest > 0.5F || (rest == 0.5F && odd)) ++whole;
    if (rest < -0.5F || (rest == -0.5F && odd)) --whole;
    return static_cast<T>(min(max(whole + shift, Limits::lowest()), Limits::max()));
  }
};

}  // namespace poolproof::detail
