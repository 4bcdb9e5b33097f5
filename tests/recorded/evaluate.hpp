// Runs a plan on contiguous tensors, whatever the plan's own layout.
#pragma once

#include <cstdint>
#include <vector>

#include <poolproof/plan.hpp>
#include <poolproof/tensor.hpp>

#include "tensors.hpp"

namespace poolproof::recorded {

enum class Backend : std::uint8_t { reference, cpu };

struct Outputs {
  Tensor y;
  Tensor indices{};
};

/// The library has no kernel for forward convolution, so on either back end a plain one here shows
/// whether the plan's padding is right.
[[nodiscard]] Outputs evaluate(const Plan& plan, const Inputs& inputs, Backend backend);

/// For each output of a ConvTranspose, how far two orders of summation can lie apart.
[[nodiscard]] std::vector<double> error_bounds(const Plan& plan, const Inputs& inputs);

/// An Lp pool of the magnitudes in double, which is the scale of its rounding errors.
[[nodiscard]] std::vector<double> norms_of_magnitudes(const Plan& plan, const Inputs& inputs);

}  // namespace poolproof::recorded
