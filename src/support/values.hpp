// A tensor's elements one by one, whatever their type.
#pragma once

#include <string>

#include <poolproof/result.hpp>
#include <poolproof/tensor.hpp>

namespace poolproof::support {

/// Element `i` in memory order. Exact, but for an int64 past 2^53.
[[nodiscard]] double element_at(ConstView view, Index i);

/// The shortest text that reads back as element `i`: "1.5555556", "-inf", "nan", "42". The 16-bit
/// types print as the float32 with their value. No locale has a say.
[[nodiscard]] std::string element_text(ConstView view, Index i);

/// The shortest text that reads back as `value`.
[[nodiscard]] std::string number_text(double value);

/// A contiguous tensor of 1, 2, 3, ..., rounded to `dtype`; the 8-bit types wrap around.
[[nodiscard]] Result<Tensor> counting_tensor(const Shape& shape, DType dtype = DType::float32);

/// A copy with another element type. Floating-point types round to nearest; a value that an integer
/// type cannot hold is an error.
[[nodiscard]] Result<Tensor> convert(const Tensor& tensor, DType dtype);

}  // namespace poolproof::support
