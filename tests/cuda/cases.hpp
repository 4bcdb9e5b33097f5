// Seeded cases for the kernels, and their comparison with the reference.
#pragma once

#include <optional>
#include <random>
#include <string>

#include <poolproof/layer.hpp>
#include <poolproof/plan.hpp>

#include "runner.hpp"

namespace cuda_tests {

using poolproof::Format;
using poolproof::Index;
using poolproof::Plan;
using poolproof::Shape;
using Random = std::mt19937_64;

/// What a tensor is filled with.
enum class Values : std::uint8_t {
  spread,    ///< Of many magnitudes, so that any other order of additions shows.
  whole,     ///< Small integers, whose sums are exact and whose maxima tie.
  zeros,     ///< Zeros of both signs and tiny negative numbers.
  special,   ///< Mostly NaN, infinities, zeros and the lowest value.
  rare_nan,  ///< Whole numbers, and now and then a special one.
  lowest,    ///< Almost all -inf, or an integer type's lowest value.
};

struct Case {
  Plan plan;
  std::string description;
  Values values = Values::spread;
  Setup setup{};
};

/// Nothing if the target refuses the layer, has no values for it, or gives no output.
std::optional<Case> make_case(const poolproof::Layer& layer, const Shape& input,
                              const poolproof::Target& target = {}, Format format = {});

/// The same for PyTorch's attributes, over all the spatial axes of `input`.
template <poolproof::detail::TorchAttributes Attributes>
std::optional<Case> make_case(const Attributes& attributes, const Shape& input,
                              const poolproof::Target& target = {}, Format format = {}) {
  return make_case(poolproof::Layer(input.size() - 2, attributes), input, target, format);
}

/// A tuning under which small tensors are cut into many tiles, rounds, strips and launches.
Tuning cramped_tuning(Random& random);

Case random_pool_case(Random& random);
Case random_quantized_case(Random& random);
Case random_conv_case(Random& random);

Tensor random_tensor(const Shape& shape, Format format, Values values, Random& random);

// The reference, which is slow to compile.
void reference_pool(const Plan& plan, const Tensor& input, Tensor& output, Tensor& indices);
void reference_conv_transpose(const Plan& plan, const Tensor& input, const Tensor& weight,
                              const Tensor& bias, Tensor& output);

/// Says where two tensors differ, or nothing if they have the same bits but for NaN payloads.
std::string first_difference(const Tensor& actual, const Tensor& expected);

inline const std::string no_failure;

/// Runs every variant of a case, and says how the first wrong one differs from the reference.
/// ConvTranspose of `Values::spread` is held to its error bound, and everything else to the bits.
std::string failure(const Case& test, Random& random);

}  // namespace cuda_tests
