// The ways of asking for padding that are not lists of sizes.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include <poolproof/dims.hpp>

namespace poolproof {
namespace torch {

/// The strings that a forward convolution takes for `padding`.
enum class NamedPadding : std::uint8_t { valid, same };

/// PyTorch's spelling: "valid" or "same".
[[nodiscard]] constexpr std::string_view name(NamedPadding padding) {
  return padding == NamedPadding::same ? "same" : "valid";
}

/// A forward convolution's `padding`: sizes, or a `NamedPadding`.
class Padding {
 public:
  template <std::convertible_to<Dims> Sizes>
  constexpr Padding(const Sizes& sizes) : sizes_(sizes) {}
  constexpr Padding(std::initializer_list<Index> sizes) : sizes_(sizes) {}
  constexpr Padding(NamedPadding named) : sizes_(0), named_(named) {}

  /// Zero when the padding is named.
  [[nodiscard]] constexpr const Dims& sizes() const { return sizes_; }
  [[nodiscard]] constexpr std::optional<NamedPadding> named() const { return named_; }

  friend constexpr bool operator==(const Padding&, const Padding&) = default;

 private:
  Dims sizes_;
  std::optional<NamedPadding> named_;
};

}  // namespace torch

namespace onnx {

/// The values of `auto_pad`.
enum class AutoPad : std::uint8_t { notset, same_upper, same_lower, valid };

/// ONNX's spelling, such as "SAME_UPPER".
[[nodiscard]] constexpr std::string_view name(AutoPad auto_pad) {
  switch (auto_pad) {
    case AutoPad::notset:
      return "NOTSET";
    case AutoPad::same_upper:
      return "SAME_UPPER";
    case AutoPad::same_lower:
      return "SAME_LOWER";
    case AutoPad::valid:
      return "VALID";
  }
  return {};
}

}  // namespace onnx

using onnx::name;
using torch::name;

}  // namespace poolproof
