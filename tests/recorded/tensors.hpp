// A case's tensors and the digest of a result. tests/live/tensors.py does the same in Python.
#pragma once

#include <string>
#include <vector>

#include <poolproof/plan.hpp>
#include <poolproof/tensor.hpp>

#include "recording.hpp"

namespace poolproof::recorded {

/// The weight and the bias are absent where the layer has none.
struct Inputs {
  Tensor x;
  Tensor weight{};
  Tensor bias{};
  Tensor indices{};
};

/// Contiguous tensors, whatever the layout of the plan.
[[nodiscard]] Inputs make_inputs(const Case& c, const Plan& plan);

/// The CRC-32 of a contiguous tensor's elements as 64-bit numbers, with every NaN alike.
[[nodiscard]] std::string digest(const Tensor& tensor, bool signed_zeros = true);

/// What is recorded of an output that is promised up to rounding.
struct Summary {
  double sum = 0;        ///< Of the ordinary elements, each with a random weight.
  double tolerance = 0;  ///< How far rounding moves that sum.
  std::string specials;  ///< A digest of the other elements, or "-".
};

[[nodiscard]] Summary summarise(const Case& c, std::vector<double> values);

[[nodiscard]] std::vector<double> to_doubles(const Tensor& tensor);

/// The bits of a floating-point type's mantissa, without the leading one.
[[nodiscard]] unsigned mantissa_bits(DType dtype);

}  // namespace poolproof::recorded
