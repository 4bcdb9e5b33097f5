#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include <poolproof/reference.hpp>

#include "cases.hpp"

namespace cuda_tests {
namespace {

using namespace poolproof;
using detail::PlanAccess;
using detail::Wide;
using detail::with_element_type;

template <class T>
T random_value(Values values, Random& random) {
  using W = Wide<T>;
  using Limits = std::numeric_limits<T>;
  const std::uint64_t bits = random();
  const auto whole = static_cast<T>(static_cast<W>(static_cast<int>(bits % 7) - 3));
  if constexpr (std::is_integral_v<T>) {
    if (values == Values::lowest) return Limits::lowest();
    return values == Values::spread ? static_cast<T>(bits) : whole;
  } else {
    const auto of = [](double value) { return static_cast<T>(static_cast<W>(value)); };
    const T special[] = {of(0.0),
                         of(-0.0),
                         -Limits::denorm_min(),
                         of(-1),
                         Limits::quiet_NaN(),
                         Limits::infinity(),
                         -Limits::infinity(),
                         Limits::lowest(),
                         of(2)};
    const std::uint64_t choice = bits >> 8;
    switch (values) {
      case Values::spread:
        return of(std::ldexp(static_cast<double>(bits >> 11) * 0x1p-52 - 1,
                             static_cast<int>(bits % 8) - 4));
      case Values::zeros:
        return special[choice % 3];
      case Values::special:
        return special[choice % 9];
      case Values::rare_nan:
        return choice % 200 == 0 ? special[4 + choice / 200 % 3] : whole;
      case Values::lowest:
        return special[choice % 40 == 0 ? 7 : 6];
      case Values::whole:
        break;
    }
    return whole;
  }
}

double element(const Tensor& tensor, Index i) {
  return with_element_type(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
    return static_cast<double>(static_cast<Wide<T>>(tensor.view().as<T>()[i]));
  });
}

std::string describe(const Tensor& actual, const Tensor& expected, Index i) {
  return "element " + std::to_string(i) + " differs: " + std::to_string(element(actual, i)) +
         " for " + std::to_string(element(expected, i));
}

Tensor zeros(const Shape& shape, Format format) { return *Tensor::zeros(shape, format); }

/// A float64 tensor of the elements, or of their magnitudes.
Tensor in_double(const Tensor& tensor, bool magnitudes) {
  if (tensor.size() == 0) return {};
  Tensor copy = zeros(tensor.shape(), {DType::float64, tensor.format().layout});
  for (Index i = 0; i < tensor.size(); ++i) {
    copy.view().as<double>()[i] = magnitudes ? std::abs(element(tensor, i)) : element(tensor, i);
  }
  return copy;
}

struct Operands {
  Tensor input;
  Tensor weight;
  Tensor bias;

  [[nodiscard]] Tensor convolve_in_double(const Plan& plan, bool magnitudes) const {
    detail::ConvPlan wide = PlanAccess::conv(plan);
    wide.format.dtype = DType::float64;
    Tensor output = zeros(plan.output_shape(), wide.format);
    reference::conv_transpose(PlanAccess::make(wide, {Evidence::assumed, Promise::rounding}),
                              in_double(input, magnitudes), in_double(weight, magnitudes),
                              in_double(bias, magnitudes), output)
        .value();
    return output;
  }
};

/// A bound on the distance from the exact sum, within the documented one. In float64 the reference
/// errs as much as the kernel may.
std::string past_error_bound(const Plan& plan, const Operands& operands, const Tensor& actual) {
  const detail::ConvPlan& conv = PlanAccess::conv(plan);
  const Tensor exact = operands.convolve_in_double(plan, false);
  const Tensor magnitude = operands.convolve_in_double(plan, true);
  const DType dtype = conv.format.dtype;
  const Index terms = conv.input_channels / conv.groups * conv.kernel_plane() + 1;
  const double per_term = dtype == DType::float64 ? 2 * 0x1p-53 : 0x1p-24;
  const double last = dtype == DType::float16 ? 0x1p-11 : dtype == DType::bfloat16 ? 0x1p-8 : 0;
  const double underflow = dtype == DType::float16 ? 0x1p-25 : 0;
  for (Index i = 0; i < actual.size(); ++i) {
    const double bound = static_cast<double>(terms + 1) * per_term * element(magnitude, i) +
                         last * std::abs(element(actual, i)) + underflow;
    if (!(std::abs(element(actual, i) - element(exact, i)) <= bound)) {
      return describe(actual, exact, i);
    }
  }
  return {};
}

std::string conv_failure(const Case& test, Random& random) {
  const Plan& plan = test.plan;
  const Format dense = {plan.format().dtype};
  const Operands operands = {
      random_tensor(plan.input_shape(), plan.format(), test.values, random),
      random_tensor(plan.weight_shape(), dense, test.values, random),
      random() % 2 == 0 ? Tensor()
                        : random_tensor(plan.output_shape()[1], dense, test.values, random)};
  const auto& [input, weight, bias] = operands;
  Tensor expected = zeros(plan.output_shape(), plan.format());
  reference_conv_transpose(plan, input, weight, bias, expected);
  for (const Setup& setup : variants(test.setup)) {
    Tensor actual = zeros(plan.output_shape(), plan.format());
    run(PlanAccess::conv(plan), setup, input, weight, bias, actual);
    std::string difference = test.values == Values::spread
                                 ? past_error_bound(plan, operands, actual)
                                 : first_difference(actual, expected);
    if (!difference.empty()) return difference;
  }
  return {};
}

std::string pool_failure(const Case& test, Random& random) {
  const Plan& plan = test.plan;
  const Tensor input = random_tensor(plan.input_shape(), plan.format(), test.values, random);
  const bool wants_indices = plan.has_indices() && random() % 8 != 0;
  const auto new_indices = [&] {
    return wants_indices ? zeros(plan.output_shape(), {DType::int64, plan.format().layout})
                         : Tensor();
  };
  Tensor expected = zeros(plan.output_shape(), plan.format());
  Tensor expected_indices = new_indices();
  reference_pool(plan, input, expected, expected_indices);
  for (const Setup& setup : variants(test.setup)) {
    Tensor actual = zeros(plan.output_shape(), plan.format());
    Tensor indices = new_indices();
    run(PlanAccess::pool(plan), setup, input, actual, indices);
    if (std::string found = first_difference(actual, expected); !found.empty()) return found;
    if (const std::string found = first_difference(indices, expected_indices); !found.empty()) {
      return "in the indices, " + found;
    }
  }
  return {};
}

}  // namespace

Tensor random_tensor(const Shape& shape, Format format, Values values, Random& random) {
  Tensor tensor = zeros(shape, format);
  with_element_type(format.dtype, [&]<class T>(std::type_identity<T>) {
    T* const data = tensor.view().as<T>();
    for (Index i = 0; i < tensor.size(); ++i) data[i] = random_value<T>(values, random);
  });
  return tensor;
}

void reference_pool(const Plan& plan, const Tensor& input, Tensor& output, Tensor& indices) {
  reference::pool(plan, input, output, indices).value();
}

void reference_conv_transpose(const Plan& plan, const Tensor& input, const Tensor& weight,
                              const Tensor& bias, Tensor& output) {
  reference::conv_transpose(plan, input, weight, bias, output).value();
}

std::string first_difference(const Tensor& actual, const Tensor& expected) {
  const Index width = element_size(actual.dtype());
  const auto* const a = static_cast<const char*>(actual.view().data());
  const auto* const b = static_cast<const char*>(expected.view().data());
  for (Index i = 0; i < actual.size(); ++i) {
    if (std::memcmp(a + i * width, b + i * width, static_cast<std::size_t>(width)) == 0) continue;
    if (std::isnan(element(actual, i)) && std::isnan(element(expected, i))) continue;
    return describe(actual, expected, i);
  }
  return {};
}

std::string failure(const Case& test, Random& random) {
  const std::string found =
      PlanAccess::is_pool(test.plan) ? pool_failure(test, random) : conv_failure(test, random);
  return found.empty() ? found : test.description + ": " + found;
}

}  // namespace cuda_tests
