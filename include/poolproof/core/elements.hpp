// From a run-time DType to C++ element types. This is where Eigen's 16-bit floats come in.
#pragma once

#if __has_include(<Eigen/Core>)
#include <Eigen/Core>
#elif __has_include(<eigen3/Eigen/Core>)
#include <eigen3/Eigen/Core>
#else
#error "poolproof's reference kernels need Eigen 3.4 or later; <poolproof/rules.hpp> does not."
#endif

#include <cstdint>
#include <type_traits>

#include <poolproof/format.hpp>

namespace poolproof::detail {

/// The type that elements of type T are summed and compared in.
template <class T>
using Wide = std::conditional_t<sizeof(T) == 2, float, T>;

/// Calls `function` with a `std::type_identity` of the element type.
template <class Function>
decltype(auto) with_element_type(DType dtype, const Function& function) {
  switch (dtype) {
    case DType::float64:
      return function(std::type_identity<double>{});
    case DType::float16:
      return function(std::type_identity<Eigen::half>{});
    case DType::bfloat16:
      return function(std::type_identity<Eigen::bfloat16>{});
    case DType::int64:
      return function(std::type_identity<std::int64_t>{});
    case DType::int8:
      return function(std::type_identity<std::int8_t>{});
    case DType::uint8:
      return function(std::type_identity<std::uint8_t>{});
    case DType::float32:
      break;
  }
  return function(std::type_identity<float>{});
}

}  // namespace poolproof::detail
