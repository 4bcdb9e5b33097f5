#include "support/values.hpp"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>
#include <type_traits>

#include <poolproof/core/elements.hpp>

namespace poolproof::support {
namespace {

using detail::Wide;
using detail::with_element_type;

template <class T>
std::string shortest_text(T value) {
  char text[32];
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return "nan";
    // Left to itself, to_chars writes 100000 as 1e+05.
    const bool plain = std::abs(value) >= T{1} / 10000 && std::abs(value) < T{1 << 24};
    if (plain)
      return {text, std::to_chars(text, std::end(text), value, std::chars_format::fixed).ptr};
  }
  return {text, std::to_chars(text, std::end(text), value).ptr};
}

/// Rounds to float32 toward an odd last bit, so that rounding on to 16 bits is still correct.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (!std::isfinite(nearest) || nearest == value) return nearest;
  const auto bits = std::bit_cast<std::uint32_t>(nearest);
  return std::bit_cast<float>((std::abs(nearest) > std::abs(value) ? bits - 1 : bits) | 1U);
}

template <class T>
T nearest(double value) {
  if constexpr (sizeof(T) == 2) {
    return T(round_to_odd(value));
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
bool can_hold(double value) {
  if constexpr (std::is_integral_v<T>) {
    return value == std::trunc(value) &&
           value >= static_cast<double>(std::numeric_limits<T>::min()) &&
           value < std::ldexp(1.0, std::numeric_limits<T>::digits);
  } else {
    return true;
  }
}

}  // namespace

double element_at(ConstView view, Index i) {
  return with_element_type(view.dtype(), [&]<class T>(std::type_identity<T>) {
    return static_cast<double>(static_cast<Wide<T>>(view.as<T>()[i]));
  });
}

std::string element_text(ConstView view, Index i) {
  return with_element_type(view.dtype(), [&]<class T>(std::type_identity<T>) {
    return shortest_text(static_cast<Wide<T>>(view.as<T>()[i]));
  });
}

std::string number_text(double value) { return shortest_text(value); }

Result<Tensor> counting_tensor(const Shape& shape, DType dtype) {
  Result<Tensor> tensor = Tensor::zeros(shape, {dtype});
  if (!tensor) return tensor;
  with_element_type(dtype, [&]<class T>(std::type_identity<T>) {
    T* values = tensor->view().as<T>();
    for (Index i = 0, size = tensor->size(); i < size; ++i) {
      if constexpr (std::is_integral_v<T>) {
        values[i] = static_cast<T>(i + 1);
      } else {
        values[i] = nearest<T>(static_cast<double>(i + 1));
      }
    }
  });
  return tensor;
}

Result<Tensor> convert(const Tensor& tensor, DType dtype) {
  if (dtype == tensor.dtype()) return tensor.with_layout(tensor.format().layout);
  Result<Tensor> copy = Tensor::zeros(tensor.shape(), {dtype, tensor.format().layout});
  if (!copy) return copy;
  const ConstView from = tensor.view();
  POOLPROOF_TRY(with_element_type(dtype, [&]<class T>(std::type_identity<T>) -> Status {
    T* values = copy->view().as<T>();
    for (Index i = 0; i < from.size(); ++i) {
      const double value = element_at(from, i);
      if (!can_hold<T>(value)) {
        return Error::invalid({"dtype"}, " is ", name(dtype), ", which cannot hold element ", i,
                              ", ", element_text(from, i));
      }
      values[i] = nearest<T>(value);
    }
    return {};
  }));
  return copy;
}

}  // namespace poolproof::support
