// How two tensors differ. It needs Eigen's headers and nothing to link.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <poolproof/core/buffers.hpp>
#include <poolproof/core/elements.hpp>
#include <poolproof/core/float_state.hpp>
#include <poolproof/result.hpp>
#include <poolproof/tensor.hpp>
#include <poolproof/view.hpp>

namespace poolproof {

/// What `diff` lets pass: nothing by default. Two finite cells agree if they are at most `ulp`
/// steps apart, or if |actual - expected| <= atol + rtol * |expected|. Every NaN agrees with every
/// NaN, and an infinity only with itself.
struct Tolerance {
  double atol = 0;
  double rtol = 0;
  Index ulp = 0;              ///< Steps between neighbouring values of the element type.
  bool signed_zeros = false;  ///< Whether -0 and +0 differ, whatever the other members say.
};

/// One cell at which two tensors differ, and by how much.
struct CellDifference {
  Dims position{};  ///< In N, C, spatial order, whatever the layout.
  double expected = 0;
  double actual = 0;
  double amount = 0;  ///< In the measure that was asked for.
};

namespace detail {
class DiffBuilder;
}  // namespace detail

/// The result of `diff`.
class Diff {
 public:
  /// Whether every cell is within the tolerance.
  [[nodiscard]] bool ok() const { return exceeding_ == 0; }

  /// The number of cells in each tensor.
  [[nodiscard]] Index size() const { return size_; }

  /// The cells that differ at all.
  [[nodiscard]] Index differing() const { return differing_; }

  /// The cells past the tolerance, which include the mismatches of NaN and infinity.
  [[nodiscard]] Index exceeding() const { return exceeding_; }

  /// The cells that are NaN on one side only.
  [[nodiscard]] Index nan_mismatches() const { return nan_mismatches_; }

  /// The other cells that differ and are infinite on at least one side.
  [[nodiscard]] Index infinity_mismatches() const { return infinity_mismatches_; }

  /// The first cell in memory that is past the tolerance, with its absolute difference.
  [[nodiscard]] const std::optional<CellDifference>& first() const { return first_; }

  /// The largest |actual - expected|. This and the next two look at pairs of finite cells only, and
  /// give nothing if all of those are equal.
  [[nodiscard]] const std::optional<CellDifference>& max_absolute() const { return absolute_; }

  /// The largest |actual - expected| / |expected|, which is infinite where 0 was expected.
  [[nodiscard]] const std::optional<CellDifference>& max_relative() const { return relative_; }

  /// The most steps between two cells, counted in values of the element type.
  [[nodiscard]] const std::optional<CellDifference>& max_ulp() const { return ulp_; }

  /// Whether cells are past the tolerance, and each is first or last along a spatial axis, where
  /// padding and ceil_mode act. Those are the axes after N and C, or all axes below rank 3. Axes of
  /// size 1 do not count, and a tensor that is all border gives false.
  [[nodiscard]] bool border_only() const { return exceeding_ > 0 && has_interior_ && !inside_; }

 private:
  friend class detail::DiffBuilder;

  Index size_ = 0;
  Index differing_ = 0;
  Index exceeding_ = 0;
  Index nan_mismatches_ = 0;
  Index infinity_mismatches_ = 0;
  std::optional<CellDifference> first_;
  std::optional<CellDifference> absolute_;
  std::optional<CellDifference> relative_;
  std::optional<CellDifference> ulp_;
  bool has_interior_ = true;
  bool inside_ = false;
};

namespace detail {

/// An element, classified by its bits so that a caller's -ffast-math cannot hide a NaN.
struct DiffElement {
  double value = 0;
  std::int64_t ordinal = 0;  ///< Neighbouring values have neighbouring ordinals; both zeros have 0.
  bool negative = false;
  bool nan = false;
  bool infinite = false;
};

template <class T>
DiffElement read_element(const T* element) {
  if constexpr (std::is_integral_v<T>) {
    return {static_cast<double>(*element), *element, Index{*element} < 0};
  } else {
    using Narrow = std::conditional_t<sizeof(T) == 2, std::int16_t, std::int32_t>;
    using Bits = std::conditional_t<sizeof(T) == 8, std::int64_t, Narrow>;
    constexpr std::int64_t infinity = dtype_of<T> == DType::float64   ? 0x7ff0'0000'0000'0000
                                      : dtype_of<T> == DType::float32 ? 0x7f80'0000
                                      : dtype_of<T> == DType::float16 ? 0x7c00
                                                                      : 0x7f80;
    Bits bits = 0;
    std::memcpy(&bits, element, sizeof(bits));
    const std::int64_t magnitude = bits & std::numeric_limits<Bits>::max();
    return {static_cast<double>(static_cast<Wide<T>>(*element)), bits < 0 ? -magnitude : magnitude,
            bits<0, magnitude> infinity, magnitude == infinity};
  }
}

class DiffBuilder {
 public:
  DiffBuilder(const Shape& shape, Format format, const Tolerance& tolerance)
      : shape_(shape), format_(format), tolerance_(tolerance) {
    diff_.size_ = element_count(shape);
    bool extended = false;
    for (int i = first_spatial_axis(); i < shape.size(); ++i) {
      extended = extended || shape[i] > 1;
      if (shape[i] == 2) diff_.has_interior_ = false;
    }
    if (!extended) diff_.has_interior_ = false;
  }

  /// Takes in the cells at `offset` in memory.
  void add(Index offset, const DiffElement& expected, const DiffElement& actual) {
    if (expected.nan && actual.nan) return;
    const bool equal = expected.ordinal == actual.ordinal;
    if (equal && (expected.negative == actual.negative || !tolerance_.signed_zeros)) return;
    ++diff_.differing_;
    CellDifference cell{position_of(offset), expected.value, actual.value,
                        std::fabs(actual.value - expected.value)};
    if (expected.nan || actual.nan) {
      ++diff_.nan_mismatches_;
    } else if (expected.infinite || actual.infinite) {
      ++diff_.infinity_mismatches_;
    } else if (!equal && measure(cell, expected.ordinal, actual.ordinal)) {
      return;
    }
    if (diff_.exceeding_++ == 0) diff_.first_ = cell;
    if (!is_on_border(cell.position)) diff_.inside_ = true;
  }

  [[nodiscard]] const Diff& result() const { return diff_; }

 private:
  /// Updates the maxima with two finite, unequal cells, and says whether they are within tolerance.
  bool measure(CellDifference& cell, std::int64_t expected, std::int64_t actual) {
    const std::uint64_t steps = static_cast<std::uint64_t>(max(expected, actual)) -
                                static_cast<std::uint64_t>(min(expected, actual));
    // Two int64 values can differ and still be the same double.
    if (!is_floating(format_.dtype)) cell.amount = static_cast<double>(steps);
    const auto keep_largest = [&](std::optional<CellDifference>& largest, double amount) {
      if (!largest || amount > largest->amount) {
        largest = {cell.position, cell.expected, cell.actual, amount};
      }
    };
    keep_largest(diff_.absolute_, cell.amount);
    keep_largest(diff_.relative_, cell.amount / std::fabs(cell.expected));
    keep_largest(diff_.ulp_, static_cast<double>(steps));
    return std::cmp_less_equal(steps, tolerance_.ulp) ||
           cell.amount <= tolerance_.atol + tolerance_.rtol * std::fabs(cell.expected);
  }

  [[nodiscard]] int first_spatial_axis() const { return shape_.size() < 3 ? 0 : 2; }

  [[nodiscard]] Dims position_of(Index offset) const {
    Dims position = shape_;
    const auto take = [&](int axis) {
      position[axis] = offset % shape_[axis];
      offset /= shape_[axis];
    };
    const bool channels_last = format_.layout == Layout::channels_last && shape_.size() >= 3;
    if (channels_last) take(1);
    for (int axis = shape_.size() - 1; axis >= 0; --axis) {
      if (axis != 1 || !channels_last) take(axis);
    }
    return position;
  }

  [[nodiscard]] bool is_on_border(const Dims& position) const {
    for (int i = first_spatial_axis(); i < shape_.size(); ++i) {
      if (shape_[i] > 1 && (position[i] == 0 || position[i] == shape_[i] - 1)) return true;
    }
    return false;
  }

  Shape shape_;
  Format format_;
  Tolerance tolerance_;
  Diff diff_;
};

inline Status check_tolerance(const Tolerance& tolerance) {
  const auto check = [](std::string_view attribute, const double& value) -> Status {
    const DiffElement element = read_element(&value);
    if (!element.nan && !element.infinite && element.ordinal >= 0) return {};
    return invalid({attribute}, " must be a finite number, 0 or more");
  };
  POOLPROOF_TRY(check("atol", tolerance.atol));
  POOLPROOF_TRY(check("rtol", tolerance.rtol));
  if (tolerance.ulp < 0) return invalid({"ulp"}, " is ", tolerance.ulp, ", but must be 0 or more");
  return {};
}

}  // namespace detail

/// Compares two buffers of one element type, which hold a tensor of `shape` in `layout`.
///
/// It fails if their sizes or types do not match, or if a tolerance is negative.
[[nodiscard]] inline Result<Diff> diff(ConstView expected, ConstView actual, const Shape& shape,
                                       const Tolerance& tolerance = {},
                                       Layout layout = Layout::contiguous) {
  POOLPROOF_TRY(detail::check_tolerance(tolerance));
  POOLPROOF_TRY(detail::check_shape("shape", shape));
  if (actual.dtype() != expected.dtype()) {
    return detail::invalid({"actual"}, " holds ", name(actual.dtype()), ", but expected holds ",
                           name(expected.dtype()));
  }
  const Format format{expected.dtype(), layout};
  POOLPROOF_TRY(detail::check_view("expected", expected, shape, format));
  POOLPROOF_TRY(detail::check_view("actual", actual, shape, format));
  const detail::DefaultFloatState state;
  detail::DiffBuilder builder(shape, format, tolerance);
  detail::with_element_type(format.dtype, [&]<class T>(std::type_identity<T>) {
    for (Index i = 0; i < expected.size(); ++i) {
      builder.add(i, detail::read_element(expected.as<T>() + i),
                  detail::read_element(actual.as<T>() + i));
    }
  });
  return builder.result();
}

/// Compares two tensors, whose layouts may differ. It fails if their shapes or types do.
[[nodiscard]] inline Result<Diff> diff(const Tensor& expected, const Tensor& actual,
                                       const Tolerance& tolerance = {}) {
  if (actual.shape() != expected.shape()) {
    return detail::invalid({"actual"}, " has shape ", actual.shape(), ", but expected has ",
                           expected.shape());
  }
  const Layout layout = expected.format().layout;
  if (actual.format().layout == layout) {
    return diff(expected.view(), actual.view(), expected.shape(), tolerance, layout);
  }
  const Result<Tensor> reordered = actual.with_layout(layout);
  POOLPROOF_TRY(reordered);
  return diff(expected.view(), reordered->view(), expected.shape(), tolerance, layout);
}

}  // namespace poolproof

#endif
