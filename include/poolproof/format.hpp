// How a tensor's elements are stored.
#pragma once

#include <cstdint>
#include <string_view>

#include <poolproof/dims.hpp>

namespace poolproof {

/// Element types. `float16` and `bfloat16` are `Eigen::half` and `Eigen::bfloat16` in C++.
enum class DType : std::uint8_t { float32, float64, float16, bfloat16, int64, int8, uint8 };

/// Orders in memory. PyTorch's bits depend on the layout, so it is part of a plan.
enum class Layout : std::uint8_t {
  contiguous,     ///< N, C, then the spatial axes.
  channels_last,  ///< N, the spatial axes, then C.
};

/// The element type and layout that a layer's input and output share.
struct Format {
  DType dtype = DType::float32;
  Layout layout = Layout::contiguous;

  friend constexpr bool operator==(Format, Format) = default;
};

/// The bytes in one element.
[[nodiscard]] constexpr Index element_size(DType dtype) {
  constexpr Index sizes[] = {4, 8, 2, 2, 8, 1, 1};
  return sizes[static_cast<int>(dtype)];
}

/// Whether `dtype` is one of the four floating-point types.
[[nodiscard]] constexpr bool is_floating(DType dtype) { return dtype <= DType::bfloat16; }

/// The enumerator's spelling, such as "float32".
[[nodiscard]] constexpr std::string_view name(DType dtype) {
  constexpr const char* names[] = {"float32", "float64", "float16", "bfloat16",
                                   "int64",   "int8",    "uint8"};
  return names[static_cast<int>(dtype)];
}

/// The enumerator's spelling, such as "channels_last".
[[nodiscard]] constexpr std::string_view name(Layout layout) {
  return layout == Layout::contiguous ? "contiguous" : "channels_last";
}

namespace detail {

inline constexpr DType all_dtypes[] = {DType::float32,  DType::float64, DType::float16,
                                       DType::bfloat16, DType::int64,   DType::int8,
                                       DType::uint8};

constexpr bool is_16_bit(DType dtype) { return element_size(dtype) == 2; }

}  // namespace detail
}  // namespace poolproof
