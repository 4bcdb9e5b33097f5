// Text from outside, made safe to show. Bytes that are not UTF-8 never pass through.
#pragma once

#include <string>
#include <string_view>

namespace poolproof::support {

/// For a terminal: control characters, and those that reorder text, become `\x1b` or `\u202e`.
[[nodiscard]] std::string printable(std::string_view text);

/// For the text or an attribute of XML or HTML: `printable`, with entities for markup. Line breaks
/// are kept.
[[nodiscard]] std::string markup_escaped(std::string_view text);

}  // namespace poolproof::support
