// Non-owning views of tensors: what every back end's kernels take.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <poolproof/dims.hpp>
#include <poolproof/format.hpp>

// NOLINTBEGIN(readability-identifier-naming): these names are Eigen's.
namespace Eigen {
struct half;
struct bfloat16;
}  // namespace Eigen
// NOLINTEND(readability-identifier-naming)

namespace poolproof {

namespace detail {
struct ViewAccess;
}  // namespace detail

/// The C++ types that kernels take as elements.
template <class T>
concept Element =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, Eigen::half> ||
    std::same_as<T, Eigen::bfloat16> || std::same_as<T, std::int64_t> ||
    std::same_as<T, std::int8_t> || std::same_as<T, std::uint8_t>;

/// The `DType` of a C++ element type.
template <Element T>
inline constexpr DType dtype_of = std::same_as<T, float>             ? DType::float32
                                  : std::same_as<T, double>          ? DType::float64
                                  : std::same_as<T, Eigen::half>     ? DType::float16
                                  : std::same_as<T, Eigen::bfloat16> ? DType::bfloat16
                                  : std::same_as<T, std::int64_t>    ? DType::int64
                                  : std::same_as<T, std::int8_t>     ? DType::int8
                                                                     : DType::uint8;

/// A dense block of elements that someone else owns. Use `ConstView` and `View`.
///
/// It converts from anything with `data()` and `size()`: a `std::vector`, `std::span`, or an Eigen
/// tensor, matrix or map. Nothing is copied. The plan says how the elements are laid out. An Eigen
/// tensor's dimensions are checked against that, slowest first: a row-major one is indexed
/// (N, C, H, W) and a column-major one (W, H, C, N).
template <class Void>
class BasicView {
 public:
  /// No tensor, for an optional argument.
  constexpr BasicView() = default;

  /// `size` elements of type `dtype`, such as device memory or another library's 16-bit floats.
  constexpr BasicView(Void* data, Index size, DType dtype)
      : data_(data), size_(size), dtype_(dtype) {}

  template <class T, std::integral Size>
    requires Element<std::remove_const_t<T>> && std::convertible_to<T*, Void*>
  constexpr BasicView(T* data, Size size)
      : BasicView(data, static_cast<Index>(size), dtype_of<std::remove_const_t<T>>) {}

  template <class Container>
    requires requires(Container& c) {
      requires Element<std::remove_cvref_t<decltype(*c.data())>>;
      { c.data() } -> std::convertible_to<Void*>;
      c.size();
    }
  constexpr BasicView(Container&& container)  // NOLINT(bugprone-forwarding-reference-overload)
      : BasicView(container.data(), container.size()) {
    using Plain = std::remove_cvref_t<Container>;
    if constexpr (requires { container.dimension(0) + Plain::NumIndices + int{Plain::Layout}; }) {
      constexpr int rank = static_cast<int>(Plain::NumIndices);
      constexpr bool row_major = int{Plain::Layout} != 0;
      for (int i = 0; i < rank; ++i) {
        extents_.push_back(
            container.dimensions()[static_cast<unsigned>(row_major ? i : rank - 1 - i)]);
      }
    } else if constexpr (requires { container.innerStride() + container.outerStride(); }) {
      dense_ = (container.innerSize() <= 1 || container.innerStride() == 1) &&
               (container.outerSize() <= 1 || container.outerStride() == container.innerSize());
      if (container.rows() > 1 && container.cols() > 1) row_length_ = container.innerSize();
    }
  }

  /// A `View` is also a `ConstView`.
  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  constexpr BasicView(const BasicView<Other>& other)
      : data_(other.data_),
        size_(other.size_),
        extents_(other.extents_),
        row_length_(other.row_length_),
        dtype_(other.dtype_),
        dense_(other.dense_) {}

  [[nodiscard]] constexpr Void* data() const { return data_; }
  [[nodiscard]] constexpr Index size() const { return size_; }
  [[nodiscard]] constexpr DType dtype() const { return dtype_; }

  /// Whether this is the default, absent view.
  [[nodiscard]] constexpr bool absent() const { return data_ == nullptr && size_ == 0; }

  /// The elements as `T`, or null if they have another type.
  template <Element T>
  [[nodiscard]] auto* as() const {
    using Pointee = std::conditional_t<std::is_const_v<Void>, const T, T>;
    return dtype_ == dtype_of<T> ? static_cast<Pointee*>(data_) : nullptr;
  }

 private:
  template <class>
  friend class BasicView;
  friend struct detail::ViewAccess;

  Void* data_ = nullptr;
  Index size_ = 0;
  Dims extents_;          // An Eigen tensor's dimensions, slowest first.
  Index row_length_ = 0;  // The length of an Eigen matrix's contiguous direction.
  DType dtype_ = DType::float32;
  bool dense_ = true;
};

/// A tensor that a kernel reads.
using ConstView = BasicView<const void>;

/// A tensor that a kernel writes.
using View = BasicView<void>;

}  // namespace poolproof

#endif
