#include "conformance/generation.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "conformance/random.hpp"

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
    case Data::peaks:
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

Cells shuffled_cells(Data data, DType dtype, Index size, Random& random) {
  Cells cells;
  for (Index i = 0; i < size; ++i) {
    cells.push_back(static_cast<double>(i + 1));
    std::swap(cells.back(), cells[static_cast<std::size_t>(random.between(0, i))]);
  }
  for (double& value : cells) value = cell(data, dtype, value, random);
  return cells;
}

/// Draws `Data::peaks`, from one random word for each cell.
class Peaks {
 public:
  Peaks(const Recipe& r, Random& random) : r_(r), random_(random) {
    const Index plane = element_count(r.input) / std::max<Index>(r.input[0] * r.input[1], 1);
    const Index outputs = std::max<Index>(element_count(r.output_size), 1);
    plane_ = std::max<Index>(plane, 1);
    if (r.is_pool())
      taps_ = std::max<Index>(r.is_adaptive() ? plane / outputs : element_count(r.kernel), 1);
    digits_ = precision_of(r.format.dtype).digits;
    // Sums and squares must stay within float16.
    const Index tallest = r.operation == Operation::lp_pool  ? 2
                          : r.format.dtype == DType::float16 ? 16
                                                             : 1024;
    height_ = static_cast<double>(
        std::bit_floor(static_cast<std::uint64_t>(std::clamp<Index>(taps_ / 8, 1, tallest))));
    // PyTorch's root of a negative sum is NaN, which would show nothing.
    positive_ = r.dialect == Dialect::torch && r.norm != 1 && std::fmod(r.norm, 2) != 0;
  }

  /// Every third plane is negative. In every second one, the last or the first cell is the
  /// greatest.
  Cells input() {
    Cells cells(static_cast<std::size_t>(element_count(r_.input)));
    Index number = random_.between(0, 11);
    for (auto cell = cells.begin(); cell != cells.end(); ++number) {
      const Index summit = number % 2 != 0 || taps_ < 16 ? -1 : number % 4 == 0 ? plane_ - 1 : 0;
      for (Index i = 0; i < plane_; ++i) *cell++ = pooled(number % 3 == 0, i == summit);
    }
    return cells;
  }

  /// Terms of either sign, so that one that is lost shows beside the sum. Long sums of 16 bits get
  /// 1 and -1, which add exactly, since the bound would hide a term.
  Cells terms(Index size) {
    const Index count = element_count(weight_shape(r_)) / r_.output_channels;
    Cells cells(static_cast<std::size_t>(size));
    for (double& cell : cells) {
      const std::uint64_t word = random_.word();
      cell = ((word & 1U) != 0 ? -1 : 1) * (digits_ < 16 && count > 64 ? 1 : significand(word));
    }
    return cells;
  }

 private:
  [[nodiscard]] double significand(std::uint64_t word) const {
    const auto kept = static_cast<unsigned>(digits_ - 1);
    return 1 + static_cast<double>(word >> (64U - kept)) / static_cast<double>(1ULL << kept);
  }

  double pooled(bool is_negative, bool is_summit) {
    const std::uint64_t word = random_.word();
    const bool is_peak = static_cast<Index>(random_.word() >> 40U) * taps_ < (Index{3} << 24U);
    const DType dtype = r_.format.dtype;
    if (element_size(dtype) == 1) {
      const std::uint64_t level = is_summit ? 255
                                  : is_peak ? word % 255
                                            : word % 64 + (is_negative ? 0 : 96);
      return static_cast<double>(level) - (dtype == DType::int8 ? 128 : 0);
    }
    double size = significand(word) * static_cast<double>(1U << (word & 3U)) / 4;
    if (is_summit) size = 4;
    // Among negative numbers, the peaks are those nearest to zero.
    const bool all_negative = is_negative && !positive_;
    if (all_negative && r_.operation == Operation::max_pool) {
      size = is_summit ? 0.125 / height_ : is_peak ? size / height_ : size;
    } else if (is_peak || is_summit) {
      size *= height_;
    }
    if (dtype == DType::int64) size = std::floor(size * 0x1p30);
    return all_negative || (!positive_ && !is_summit && (word & 12U) == 0) ? -size : size;
  }

  const Recipe& r_;
  Random& random_;
  Index plane_ = 1;
  Index taps_ = 1;
  int digits_ = 0;
  double height_ = 1;
  bool positive_ = false;
};

const std::string& seed_of(const Recipe& recipe) {
  return recipe.seed.empty() ? recipe.name : recipe.seed;
}

}  // namespace

Operands operands_of(const Recipe& recipe) {
  Random random(seed_of(recipe));
  Peaks peaks(recipe, random);
  const auto draw = [&](Index size) {
    if (recipe.data != Data::peaks)
      return shuffled_cells(recipe.data, recipe.format.dtype, size, random);
    return recipe.is_conv() ? peaks.terms(size) : peaks.input();
  };
  Operands operands;
  operands.input = draw(element_count(recipe.input));
  if (recipe.is_conv()) operands.weight = draw(element_count(weight_shape(recipe)));
  if (recipe.bias) operands.bias = draw(recipe.output_channels);
  return operands;
}

void add_indices(const Recipe& recipe, const Plan& plan, Operands& operands) {
  Random random(seed_of(recipe) + " indices");
  const Shape output = plan.output_shape();
  const Index planes = output[0] * output[1];
  operands.indices.assign(operands.input.size(), 0);
  if (element_count(output) <= 0 || plan.index_limit() == 0) return;
  const Index inputs = element_count(recipe.input) / planes;
  const Index outputs = element_count(output) / planes;
  const bool counts_planes = plan.index_limit() > outputs;
  std::vector<Index> source;
  for (Index plane = 0; plane < planes; ++plane) {
    source.assign(static_cast<std::size_t>(outputs), -1);
    for (Index i = plane * inputs; i < (plane + 1) * inputs; ++i) {
      Index position = 0;
      Index rest = i;
      Index step = 1;
      for (int a = recipe.rank() - 1; a >= 0; --a) {
        const Index start = rest % recipe.input[a + 2] * recipe.strides[a] - recipe.begins[a];
        const Index tap = start + random.between(0, recipe.kernel[a] - 1);
        position += step * std::clamp<Index>(tap, 0, output[a + 2] - 1);
        step *= output[a + 2];
        rest /= recipe.input[a + 2];
      }
      Index& first = source[static_cast<std::size_t>(position)];
      if (first < 0) first = i;
      const auto cell = static_cast<std::size_t>(i);
      operands.input[cell] = operands.input[static_cast<std::size_t>(first)];
      operands.indices[cell] =
          static_cast<double>(position + (counts_planes ? plane * outputs : 0));
    }
  }
}

}  // namespace poolproof::conformance::internal
