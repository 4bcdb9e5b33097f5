// JSON for poolproof's values. Slow to compile, so include it only in files that write JSON.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include <poolproof/dims.hpp>

namespace poolproof::support {

/// Keys keep the order in which they were added.
using Json = nlohmann::ordered_json;

[[nodiscard]] inline Json json_of(const Dims& values) {
  Json array = Json::array();
  for (const Index value : values) array.push_back(value);
  return array;
}

/// One line of ASCII, or indented lines. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace poolproof::support
