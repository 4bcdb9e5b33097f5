// Text that can be built inside a constant expression.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <poolproof/dims.hpp>

namespace poolproof::detail {

/// An attribute, or with an axis one entry of it. Prints as `padding` or `padding[1]`.
struct Attribute {
  std::string_view name;
  int axis = -1;
};

/// Holds up to `Capacity` characters. Longer text ends in "...".
template <std::size_t Capacity>
class FixedText {
 public:
  [[nodiscard]] constexpr std::string_view view() const { return {characters_, size_}; }

  constexpr void append(std::string_view text) {
    const std::size_t start = size_;
    const bool fits = text.size() <= Capacity - start;
    const std::size_t count = fits ? text.size() : Capacity - start;
    text.copy(characters_ + start, count);
    size_ = start + count;
    if (!fits) characters_[size_ - 1] = characters_[size_ - 2] = characters_[size_ - 3] = '.';
  }

  constexpr void append(const char* text) { append(std::string_view(text)); }

  template <Size T>
  constexpr void append(T value) {
    append(static_cast<Index>(value));
  }

  constexpr void append(Index value) {
    constexpr std::size_t longest = 20;
    char digits[longest] = {};
    std::size_t first = longest;
    auto rest = static_cast<std::uint64_t>(value);
    if (value < 0) rest = 0 - rest;
    do {
      digits[--first] = static_cast<char>('0' + rest % 10);
      rest /= 10;
    } while (rest != 0);
    if (value < 0) digits[--first] = '-';
    append(std::string_view(digits + first, longest - first));
  }

  constexpr void append(Attribute attribute) {
    append(attribute.name);
    if (attribute.axis < 0) return;
    append("[");
    append(attribute.axis);
    append("]");
  }

  constexpr void append(const Dims& values) {
    append("[");
    for (int i = 0; i < values.size(); ++i) {
      if (i > 0) append(", ");
      append(values[i]);
    }
    append(values.truncated() ? ", ...]" : "]");
  }

 private:
  char characters_[Capacity] = {};
  std::size_t size_ = 0;
};

}  // namespace poolproof::detail
