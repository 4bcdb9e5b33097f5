// How a tensor's elements are stored.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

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

/// Every element type. The list grows with later releases.
inline constexpr DType all_dtypes[] = {DType::float32,  DType::float64, DType::float16,
                                       DType::bfloat16, DType::int64,   DType::int8,
                                       DType::uint8};

namespace detail {

struct DTypeInfo {
  const char* name = "";
  Index size = 1;
  bool floating = false;
};

constexpr DTypeInfo dtype_info(DType dtype) {
  switch (dtype) {
    case DType::float32:
      return {"float32", 4, true};
    case DType::float64:
      return {"float64", 8, true};
    case DType::float16:
      return {"float16", 2, true};
    case DType::bfloat16:
      return {"bfloat16", 2, true};
    case DType::int64:
      return {"int64", 8, false};
    case DType::int8:
      return {"int8", 1, false};
    case DType::uint8:
      return {"uint8", 1, false};
  }
  return {};
}

constexpr bool is_16_bit(DType dtype) { return dtype_info(dtype).size == 2; }

}  // namespace detail

/// The bytes in one element.
[[nodiscard]] constexpr Index element_size(DType dtype) { return detail::dtype_info(dtype).size; }

/// Whether `dtype` is one of the four floating-point types.
[[nodiscard]] constexpr bool is_floating(DType dtype) { return detail::dtype_info(dtype).floating; }

/// The enumerator's spelling, such as "float32".
[[nodiscard]] constexpr std::string_view name(DType dtype) {
  return detail::dtype_info(dtype).name;
}

/// The enumerator's spelling, such as "channels_last".
[[nodiscard]] constexpr std::string_view name(Layout layout) {
  return layout == Layout::contiguous ? "contiguous" : "channels_last";
}

}  // namespace poolproof

#endif
