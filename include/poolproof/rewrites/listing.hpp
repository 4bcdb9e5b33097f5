// A rewrite as lines of text.
#pragma once

#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <poolproof/rewrite_types.hpp>

namespace poolproof::detail::rewrites {

/// Longer constants are shown by their shape alone.
inline constexpr Index max_listed_values = 12;

inline std::string text_of(Index value) { return std::to_string(value); }
inline std::string text_of(const std::string& value) { return value; }

inline std::string text_of(double value) {
  constexpr int digits = 7;
  char buffer[32];
  const auto end =
      std::to_chars(buffer, std::end(buffer), value, std::chars_format::general, digits);
  return {buffer, end.ptr};
}

inline std::string text_of(float value) { return text_of(static_cast<double>(value)); }

template <class T>
std::string joined(const std::vector<T>& values, const char* separator = ", ") {
  std::string text;
  for (const T& value : values) text.append(text.empty() ? "" : separator).append(text_of(value));
  return text;
}

template <class T>
std::string text_of(const std::vector<T>& values) {
  return std::string("[").append(joined(values)).append("]");
}

inline std::string text_of(const RewriteConstant& constant) {
  std::string values =
      is_floating(constant.dtype) ? joined(constant.reals) : joined(constant.integers);
  if (constant.shape.empty()) return values;
  const bool is_short = element_count(constant.shape) <= max_listed_values;
  std::string text = std::string("[").append(is_short ? values : "...").append("]");
  if (is_short && constant.shape.size() == 1) return text;
  const std::vector<Index> sizes(constant.shape.begin(), constant.shape.end());
  return text.append(" as ").append(joined(sizes, "x"));
}

/// "Y = Op(X, [1, 2], name=3)", with constants written in place.
inline std::string line_of(const RewriteNode& node, const Rewrite& rewrite) {
  std::vector<std::string> arguments = node.inputs;
  for (std::string& argument : arguments) {
    for (const RewriteConstant& constant : rewrite.constants()) {
      if (constant.name == argument) argument = text_of(constant);
    }
  }
  for (const RewriteAttribute& attribute : node.attributes) {
    const std::string value = std::visit([](const auto& v) { return text_of(v); }, attribute.value);
    arguments.push_back(attribute.name + "=" + value);
  }
  return joined(node.outputs) + " = " + node.op_type + "(" + joined(arguments) + ")";
}

}  // namespace poolproof::detail::rewrites
