// Ways to look at a rewrite, for the tests of the catalogue.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <poolproof/rewrite.hpp>

#include "support/catch.hpp"

namespace poolproof::testing {

/// One channel count, and any height and width.
inline constexpr ShapeRange any_image{{1, 3, 1, 1}, {1, 3, max_dynamic_extent, max_dynamic_extent}};

/// The operators in their order, as in "Pad Slice AveragePool".
inline std::string operators_of(const Rewrite& rewrite) {
  std::string text;
  for (const RewriteNode& node : rewrite.nodes()) {
    text.append(text.empty() ? "" : " ").append(node.op_type);
  }
  return text;
}

/// The values of an INT or INTS attribute, or none if the node lacks it.
inline Dims attribute_of(const RewriteNode& node, std::string_view name) {
  for (const RewriteAttribute& attribute : node.attributes) {
    if (attribute.name != name) continue;
    if (const Index* value = std::get_if<Index>(&attribute.value)) return *value;
    return std::get<std::vector<Index>>(attribute.value);
  }
  return {};
}

/// The message of a failure, which must be of this kind.
template <class T>
std::string failure_of(const Result<T>& result, ErrorKind kind) {
  REQUIRE_FALSE(result.ok());
  CHECK(result.error().kind() == kind);
  return std::string(result.error().message());
}

}  // namespace poolproof::testing
