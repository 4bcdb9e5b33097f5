#include "tensors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include <poolproof/core/elements.hpp>

namespace poolproof::recorded {
namespace {

static_assert(std::endian::native == std::endian::little, "digests are of little-endian bytes");

/// Output `i` of SplitMix64.
std::uint64_t noise(std::uint64_t seed, Index i) {
  std::uint64_t z = static_cast<std::uint64_t>(i + 1) * 0x9E3779B97F4A7C15U + seed;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
  return z ^ (z >> 31U);
}

std::uint64_t float_bits(char letter, DType dtype, std::uint64_t z) {
  const unsigned width = mantissa_bits(dtype);
  const std::uint64_t minus = std::uint64_t{1} << (8 * element_size(dtype) - 1);
  const std::uint64_t infinity = minus - (std::uint64_t{1} << width);
  const std::uint64_t sign = ((z >> 8U) & 1U) * minus;
  const std::uint64_t mantissa = z >> (64 - width);
  switch (letter) {
    case 'r':
      return sign | (((infinity >> (width + 1)) - 4 + ((z >> 9U) & 7U)) << width) | mantissa;
    case 'z':
      return sign;
    case 't':
      return sign | 1U;
    case 's':
      return sign | mantissa;
    case 'M':
      return sign | (infinity - 1);
    case 'Z':
      return minus;
    case 'I':
      return infinity;
    case 'i':
      return minus | infinity;
    case 'm':
      return minus | (infinity - 1);
    case 'N':
      return infinity | (std::uint64_t{1} << (width - 1));
    default:
      throw std::runtime_error(std::string("a palette has no letter ") + letter);
  }
}

template <class T>
T element(char letter, std::uint64_t z, Index i) {
  if (letter == 'c' || letter == 'w') {
    const Index reach = sizeof(T) == 2 ? 2 : 8;
    const Index whole =
        letter == 'c' ? i + 1 : static_cast<Index>(z >> 8U) % (2 * reach + 1) - reach;
    return static_cast<T>(static_cast<detail::Wide<T>>(whole));
  }
  if constexpr (std::is_integral_v<T>) {
    return letter == 'm' ? std::numeric_limits<T>::min()
                         : static_cast<T>(static_cast<Index>(z) >> 16);
  } else {
    const std::uint64_t bits = float_bits(letter, dtype_of<T>, z);
    T value;
    std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
    return value;
  }
}

Tensor fill(const Case& c, const Shape& shape, std::uint64_t stream) {
  Tensor tensor = Tensor::zeros(shape, {c.format.dtype}).value();
  detail::with_element_type(c.format.dtype, [&]<class T>(std::type_identity<T>) {
    T* values = tensor.view().as<T>();
    for (Index i = 0; i < tensor.size(); ++i) {
      const std::uint64_t z = noise(c.seed + stream, i);
      const std::uint64_t slot = c.seed != 0 ? z & 255U : static_cast<std::uint64_t>(i);
      values[i] = element<T>(c.palette[slot % c.palette.size()], z, i);
    }
  });
  return tensor;
}

template <class Number>
std::vector<Number> widen(const Tensor& tensor) {
  std::vector<Number> wide(static_cast<std::size_t>(tensor.size()));
  detail::with_element_type(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
    const T* values = tensor.view().as<T>();
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 elements are numbers, not characters.
    for (Number& value : wide) value = static_cast<Number>(static_cast<detail::Wide<T>>(*values++));
  });
  return wide;
}

template <class Number>
std::string checksum_of(const std::vector<Number>& values) {
  return checksum({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number)});
}

std::string digest_of(std::vector<double> values, bool signed_zeros) {
  for (double& value : values) {
    if (std::isnan(value)) value = std::numeric_limits<double>::quiet_NaN();
    if (value == 0 && !signed_zeros) value = 0;
  }
  return checksum_of(values);
}

}  // namespace

unsigned mantissa_bits(DType dtype) {
  if (detail::is_16_bit(dtype)) return dtype == DType::float16 ? 10 : 7;
  return dtype == DType::float32 ? 23 : 52;
}

Inputs make_inputs(const Case& c, const Plan& plan) {
  Inputs inputs{fill(c, c.input, 0)};
  if (plan.operation() == Operation::max_unpool) {
    inputs.indices = Tensor::zeros(c.input, {DType::int64}).value();
    const auto limit = static_cast<std::uint64_t>(std::max<Index>(c.index_limit, 1));
    for (Index i = 0; i < inputs.indices.size(); ++i) {
      inputs.indices.view().as<Index>()[i] =
          static_cast<Index>((noise(c.seed + 1, i) >> 8U) % limit);
    }
  }
  if (!is_convolution(plan.operation())) return inputs;
  inputs.weight = fill(c, plan.weight_shape(), 1);
  if (c.bias) inputs.bias = fill(c, plan.output_channels(), 2);
  return inputs;
}

std::vector<double> to_doubles(const Tensor& tensor) { return widen<double>(tensor); }

std::string digest(const Tensor& tensor, bool signed_zeros) {
  if (!is_floating(tensor.dtype())) return checksum_of(widen<std::int64_t>(tensor));
  return digest_of(to_doubles(tensor), signed_zeros);
}

Summary summarise(const Case& c, std::vector<double> values) {
  constexpr double lowest = std::numeric_limits<float>::lowest();
  Summary summary{.specials = "-"};
  double squares = 0;
  bool has_specials = false;
  Index i = 0;
  for (double& value : values) {
    const std::uint64_t z = noise(0, i++);
    // Which very low number stands for a maximum of -infinity is not promised.
    if (value <= -0x1p24 && c.palette.find('i') != std::string::npos) value = -HUGE_VAL;
    if (!(std::abs(value) < -lowest)) {
      has_specials = true;
      continue;
    }
    const double term = value * (1 + static_cast<double>(z >> 56U) / 256);
    summary.sum += (z & 1U) != 0 ? -term : term;
    squares += term * term;
    value = 0;
  }
  // A forward Conv only has to show its windows, and may be computed by Winograd's method.
  const double precision = c.layer.operation() == Operation::conv ? 1e-3 : 1e-5;
  summary.tolerance = precision * (1 + std::sqrt(squares));
  if (has_specials) summary.specials = digest_of(values, true);
  return summary;
}

}  // namespace poolproof::recorded
