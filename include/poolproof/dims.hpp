// Sizes, lists of sizes, and shapes.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>

namespace poolproof {

/// Every size, position and count. Planning checks for overflow, so kernels need not.
using Index = std::int64_t;

/// The most spatial axes that a layer may have.
inline constexpr int max_spatial_rank = 3;

/// The largest size of one axis, and the largest magnitude of an attribute.
inline constexpr Index max_extent = Index{1} << 56;

/// The largest pad on one side of a pooled axis.
inline constexpr Index max_pool_pad = Index{1} << 20;

/// A short list of integers that needs no heap: a shape, or an attribute with a value per axis.
///
/// It converts from one integer, a braced list, or any range of integers. A list that is longer
/// than `capacity` keeps its first `capacity` values, and every rule refuses a list of that length.
class Dims {
 public:
  /// More values than any valid shape or attribute has.
  static constexpr int capacity = 8;

  constexpr Dims() = default;
  constexpr Dims(Index value) { push_back(value); }
  constexpr Dims(std::initializer_list<Index> values) {
    for (const Index value : values) push_back(value);
  }

  template <class Range>
    requires requires(const Range& range) {
      requires std::integral<decltype(+*range.begin())>;
      requires sizeof(*range.begin()) > 1;  // Text is not a list of sizes.
    }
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
  [[nodiscard]] constexpr const Index* begin() const { return values_; }
  [[nodiscard]] constexpr const Index* end() const { return values_ + size_; }
  [[nodiscard]] constexpr Index* begin() { return values_; }
  [[nodiscard]] constexpr Index* end() { return values_ + size_; }

  /// Requires 0 <= i < size().
  [[nodiscard]] constexpr Index operator[](int i) const { return values_[i]; }
  [[nodiscard]] constexpr Index& operator[](int i) { return values_[i]; }

  /// Appends a value, unless the list is full.
  constexpr void push_back(Index value) {
    if (size_ < capacity) values_[size_++] = value;
  }

  friend constexpr bool operator==(const Dims&, const Dims&) = default;

 private:
  Index values_[capacity] = {};
  int size_ = 0;
};

/// The sizes of a tensor in N, C, spatial order, whatever its layout in memory.
using Shape = Dims;

/// The number of elements in a shape, or -1 if a size is negative or the product overflows.
[[nodiscard]] constexpr Index element_count(const Shape& shape) {
  Index count = 1;
  bool empty = false;
  for (const Index size : shape) {
    // Zero sizes stay out of the product, so that no stride of an empty tensor overflows either.
    if (size == 0) {
      empty = true;
    } else if (size < 0 || __builtin_mul_overflow(count, size, &count)) {
      return -1;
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

  /// Whether the family has a single member.
  [[nodiscard]] constexpr bool is_static() const { return min == max; }

  friend constexpr bool operator==(const ShapeRange&, const ShapeRange&) = default;
};

}  // namespace poolproof
