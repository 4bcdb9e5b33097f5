// Sizes, lists of sizes, and shapes.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

namespace poolproof {

/// Every size, position and count. Planning checks for overflow, so kernels need not.
using Index = std::int64_t;

/// The most spatial axes that a layer may have.
inline constexpr int max_spatial_rank = 3;

/// The largest size of one axis, and the largest magnitude of an attribute.
inline constexpr Index max_extent = Index{1} << 56;

/// The largest pad on one side of a pooled axis.
inline constexpr Index max_pool_pad = Index{1} << 20;

namespace detail {

/// Neither a truth value nor a character is a size.
template <class T>
concept Size = std::integral<T> && sizeof(T) > 1;

/// A container or an array of sizes.
template <class Range>
concept Sizes =
    (std::is_array_v<Range> && Size<std::remove_extent_t<Range>>) ||
    requires(const Range& range) { requires Size<std::remove_cvref_t<decltype(*range.begin())>>; };

}  // namespace detail

/// A short list of integers that needs no heap: a shape, or an attribute with a value per axis.
///
/// It converts from one integer, a braced list, or any range of integers. A list that is longer
/// than `capacity` keeps its first `capacity` values and is `truncated()`. Every call refuses it.
class Dims {
 public:
  /// More values than any valid shape or attribute has.
  static constexpr int capacity = 8;

  constexpr Dims() = default;
  template <detail::Size T>
  constexpr Dims(T value) {
    push_back(static_cast<Index>(value));
  }
  constexpr Dims(std::initializer_list<Index> values) {
    for (const Index value : values) push_back(value);
  }

  template <detail::Sizes Range>
  constexpr Dims(const Range& values) {
    for (const auto value : values) push_back(static_cast<Index>(value));
  }

  /// `count` copies of `value`.
  [[nodiscard]] static constexpr Dims repeat(int count, Index value) {
    Dims result;
    for (int i = 0; i < count; ++i) result.push_back(value);
    return result;
  }

  [[nodiscard]] constexpr int size() const { return size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] constexpr bool truncated() const { return truncated_; }
  [[nodiscard]] constexpr const Index* data() const { return values_; }
  [[nodiscard]] constexpr const Index* begin() const { return values_; }
  [[nodiscard]] constexpr const Index* end() const { return values_ + size_; }
  [[nodiscard]] constexpr Index* begin() { return values_; }
  [[nodiscard]] constexpr Index* end() { return values_ + size_; }

  /// Requires 0 <= i < size().
  [[nodiscard]] constexpr Index operator[](int i) const { return values_[i]; }
  [[nodiscard]] constexpr Index& operator[](int i) { return values_[i]; }

  /// Requires !empty().
  [[nodiscard]] constexpr Index back() const { return values_[size_ - 1]; }

  /// Appends a value. A full list becomes `truncated()`.
  constexpr void push_back(Index value) {
    truncated_ = size_ == capacity;
    if (!truncated_) values_[size_++] = value;
  }

  friend constexpr bool operator==(const Dims&, const Dims&) = default;

 private:
  Index values_[capacity] = {};
  int size_ = 0;
  bool truncated_ = false;
};

/// The sizes of a tensor in N, C, spatial order, whatever its layout in memory.
using Shape = Dims;

namespace detail {

/// Requires a, b >= 0. nvcc has no constexpr builtin for it.
constexpr bool product_overflows(Index a, Index b) {
  return (a > INT32_MAX || b > INT32_MAX) && a != 0 && b > INT64_MAX / a;
}

}  // namespace detail

/// The number of elements in a shape, or -1 if it is truncated, a size is negative or the product
/// overflows.
[[nodiscard]] constexpr Index element_count(const Shape& shape) {
  if (shape.truncated()) return -1;
  Index count = 1;
  bool empty = false;
  for (const Index size : shape) {
    // Zero sizes stay out of the product, so that no stride of an empty tensor overflows either.
    if (size == 0) {
      empty = true;
    } else if (size < 0 || detail::product_overflows(count, size)) {
      return -1;
    } else {
      count *= size;
    }
  }
  return empty ? 0 : count;
}

/// The largest size that `?` stands for. Past it, old runtimes compute sizes in float.
inline constexpr Index max_dynamic_extent = Index{1} << 23;

/// A family of shapes: axis i takes any size from `min[i]` to `max[i]`, both included.
struct ShapeRange {
  Shape min{};
  Shape max{};

  /// The given sizes, where a negative one is unknown: any size from 1 to `max_dynamic_extent`.
  [[nodiscard]] static constexpr ShapeRange from(const Shape& sizes) {
    ShapeRange range{sizes, sizes};
    for (int i = 0; i < sizes.size(); ++i) {
      if (sizes[i] >= 0) continue;
      range.min[i] = 1;
      range.max[i] = max_dynamic_extent;
    }
    return range;
  }

  /// The same with no varying axis reaching past `max_dynamic_extent`, unless it starts there. It
  /// keeps an upsampled unknown size fit to be the next layer's input.
  [[nodiscard]] constexpr ShapeRange clamped() const {
    ShapeRange range = *this;
    for (int i = 0; i < min.size() && i < max.size(); ++i) {
      const bool crosses = min[i] < max_dynamic_extent && max[i] > max_dynamic_extent;
      if (crosses) range.max[i] = max_dynamic_extent;
    }
    return range;
  }

  /// Whether the family has a single member.
  [[nodiscard]] constexpr bool is_static() const { return min == max; }

  friend constexpr bool operator==(const ShapeRange&, const ShapeRange&) = default;
};

}  // namespace poolproof

#endif
