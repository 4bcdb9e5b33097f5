#include "support/escape.hpp"

#include <cstddef>

namespace poolproof::support {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t length = 0;  ///< 0 where the text does not start with valid UTF-8.
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < length) return {};
  char32_t code = lead & (0x7FU >> length);
  for (const char c : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte & 0xC0U) != 0x80) return {};
    code = code << 6U | (byte & 0x3FU);
  }
  constexpr char32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < least[length] || code > 0x10FFFF || surrogate) return {};
  return {code, length};
}

/// Controls, line separators, the marks that change text direction, and what XML forbids.
bool is_unsafe(char32_t code) {
  const auto within = [&](char32_t low, char32_t high) { return code >= low && code <= high; };
  return code < 0x20 || within(0x7F, 0x9F) || code == 0x61C || within(0x200E, 0x200F) ||
         within(0x2028, 0x202E) || within(0x2066, 0x2069) || within(0xFFFE, 0xFFFF);
}

std::string escape_sequence(char32_t code) {
  const int digits = code <= 0xFF ? 2 : 4;
  std::string text = digits == 2 ? "\\x" : "\\u";
  for (int i = digits - 1; i >= 0; --i) text += "0123456789abcdef"[(code >> (4 * i)) & 0xFU];
  return text;
}

std::string escape_unsafe(std::string_view text, bool keep_line_breaks) {
  std::string result;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    if (length == 0) {
      result += escape_sequence(static_cast<unsigned char>(text[0]));
    } else if (is_unsafe(code) && (code != '\n' || !keep_line_breaks)) {
      result += escape_sequence(code);
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) { return escape_unsafe(text, false); }

std::string markup_escaped(std::string_view text) {
  constexpr std::string_view markup = "&<>\"'";
  constexpr const char* entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string result;
  for (const char c : escape_unsafe(text, true)) {
    const std::size_t kind = markup.find(c);
    if (kind == std::string_view::npos) {
      result += c;
    } else {
      result += entities[kind];
    }
  }
  return result;
}

}  // namespace poolproof::support
