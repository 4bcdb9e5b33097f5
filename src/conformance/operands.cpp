#include "conformance/operands.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>
#include <utility>

#include "conformance/random.hpp"
#include "support/values.hpp"

namespace poolproof::conformance::internal {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

double random_sign(Random& random) { return random.one_in(2) ? -1 : 1; }

/// A value in [1, 2) that uses every digit of the type.
double random_significand(Random& random, int digits) {
  const Index one = Index{1} << (digits - 1);
  return static_cast<double>(random.between(one, 2 * one - 1)) / static_cast<double>(one);
}

double random_value(Random& random, DType dtype) {
  if (dtype == DType::int64) return static_cast<double>(random.between(-(1LL << 40), 1LL << 40));
  if (dtype == DType::int8) return static_cast<double>(random.between(-128, 127));
  if (dtype == DType::uint8) return static_cast<double>(random.between(0, 255));
  const double significand = random_significand(random, precision_of(dtype).digits);
  const auto exponent = static_cast<int>(random.between(-2, 2));
  // Mostly positive, so that sums grow.
  return std::ldexp(random.one_in(4) ? -significand : significand, exponent);
}

/// One cell. `count` is its number in a shuffled 1, 2, 3, ...
double cell(Data data, DType dtype, double count, Random& random) {
  const double sign = random_sign(random);
  switch (data) {
    case Data::counting:
      break;
    case Data::mixed_signs:
      return sign * count;
    case Data::random:
      return random_value(random, dtype);
    case Data::small:
      return sign * static_cast<double>(random.between(1, 3));
    case Data::negative:
      return -count;
    case Data::ties:
      return static_cast<double>(random.between(1, 2));
    case Data::zeros:
      return random.one_in(8) ? 0.0 : -0.0;
    case Data::nan:
      return random.one_in(8) ? std::numeric_limits<double>::quiet_NaN()
                              : random_value(random, dtype);
    case Data::infinities:
      return random.one_in(8) ? sign * infinity : count;
    case Data::minus_infinity:
      return random.one_in(16) ? count : -infinity;
    case Data::subnormal:
      return sign * static_cast<double>(random.between(1, 100)) / 128 *
             precision_of(dtype).smallest_normal;
    case Data::huge:
      return sign * precision_of(dtype).largest / (random.one_in(2) ? 1 : 2);
  }
  return count;
}

Cells cells_of(Data data, DType dtype, Index size, Random& random) {
  Cells cells;
  for (Index i = 0; i < size; ++i) {
    cells.push_back(static_cast<double>(i + 1));
    std::swap(cells.back(), cells[static_cast<std::size_t>(random.between(0, i))]);
  }
  for (double& value : cells) value = cell(data, dtype, value, random);
  return cells;
}

}  // namespace

double Precision::roundoff() const { return std::ldexp(1.0, -digits); }

Precision precision_of(DType dtype) {
  if (dtype == DType::float16) return {11, 0x1p-14, 65504};
  if (dtype == DType::bfloat16) return {8, FLT_MIN, 0x1.fep127};
  if (dtype == DType::float32) return {FLT_MANT_DIG, FLT_MIN, FLT_MAX};
  return {DBL_MANT_DIG, DBL_MIN, DBL_MAX};
}

Operands operands_of(const Recipe& recipe) {
  Random random(recipe.name);
  const auto draw = [&](Index size) {
    return cells_of(recipe.data, recipe.format.dtype, size, random);
  };
  Operands operands;
  operands.input = draw(element_count(recipe.input));
  if (!recipe.is_pool()) operands.weight = draw(element_count(weight_shape(recipe)));
  if (recipe.bias) operands.bias = draw(recipe.output_channels);
  return operands;
}

Cells cells_of(const Tensor& tensor) {
  if (tensor.format().layout != Layout::contiguous) {
    return cells_of(tensor.with_layout(Layout::contiguous).value());
  }
  const ConstView view = tensor.view();
  Cells cells;
  cells.reserve(static_cast<std::size_t>(view.size()));
  for (Index i = 0; i < view.size(); ++i) cells.push_back(support::element_at(view, i));
  return cells;
}

Tensor tensor_of(const Cells& cells, const Shape& shape, Format format) {
  Tensor tensor = Tensor::zeros(shape, {DType::float64}).value();
  std::copy(cells.begin(), cells.end(), tensor.view().as<double>());
  if (format.dtype != DType::float64) tensor = support::convert(tensor, format.dtype).value();
  if (format.layout != Layout::contiguous) tensor = tensor.with_layout(format.layout).value();
  return tensor;
}

}  // namespace poolproof::conformance::internal
