// Character-level help for the parsers. Nothing here depends on the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <poolproof/dims.hpp>

namespace poolproof::detail {

/// The longest layer, shape or target text that the parsers read.
inline constexpr std::size_t max_text_length = 16384;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

/// Letters, digits, '_', and the bytes of any non-ASCII character.
constexpr bool is_name_character(char c) {
  return is_digit(c) || c == '_' || (to_lower(c) >= 'a' && to_lower(c) <= 'z') ||
         static_cast<unsigned char>(c) >= 0x80;
}

inline std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = to_lower(c);
  return result;
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

constexpr std::size_t name_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && is_name_character(text[length])) ++length;
  return length;
}

constexpr bool is_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && name_length(text) == text.size();
}

inline bool is_none(std::string_view text) { return lower(text) == "none" || text == "null"; }

constexpr bool is_bracketed(std::string_view text) {
  return text.size() >= 2 && ((text.front() == '(' && text.back() == ')') ||
                              (text.front() == '[' && text.back() == ']') ||
                              (text.front() == '{' && text.back() == '}'));
}

constexpr std::string_view unbracketed(std::string_view text) {
  return is_bracketed(text) ? text.substr(1, text.size() - 2) : text;
}

/// What a Python string or bytes literal holds. Any other text comes back as it is.
constexpr std::string_view unquoted(std::string_view text) {
  const std::string_view literal = text.substr(text.starts_with('b') ? 1 : 0);
  const bool has_quotes = literal.size() >= 2 && (literal[0] == '\'' || literal[0] == '"') &&
                          literal.back() == literal[0];
  return has_quotes ? literal.substr(1, literal.size() - 2) : text;
}

/// The trimmed pieces between the occurrences of `separator`.
inline std::vector<std::string_view> split_at(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text = trim(text.substr(end + separator.size()));
  }
}

/// Undoes what web pages and word processors do to pasted code.
inline std::string plain_punctuation(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> replacements[] = {{"\xC2\xA0", " "},
                                                                            {"\xEF\xBB\xBF", ""},
                                                                            {"\xE2\x80\x8B", ""},
                                                                            {"\xE2\x80\x98", "'"},
                                                                            {"\xE2\x80\x99", "'"},
                                                                            {"\xE2\x80\x9C", "\""},
                                                                            {"\xE2\x80\x9D", "\""},
                                                                            {"\xC3\x97", "x"},
                                                                            {"\\\r\n", " "},
                                                                            {"\\\n", " "},
                                                                            {"`", ""}};
  std::string result;
  while (!text.empty()) {
    const auto* found =
        std::find_if(std::begin(replacements), std::end(replacements),
                     [&](const auto& pair) { return text.starts_with(pair.first); });
    const bool replaced = found != std::end(replacements);
    result += replaced ? found->second : text.substr(0, 1);
    text.remove_prefix(replaced ? found->first.size() : 1);
  }
  return result;
}

/// The start of `text` in quotes, fit to print: short, and printable ASCII only.
inline std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 48;
  std::string result = "'";
  for (const char c : text.substr(0, longest)) {
    result += c >= ' ' && c <= '~' ? c : is_space(c) ? ' ' : '?';
  }
  return result + (text.size() > longest ? "...'" : "'");
}

/// Whether `text` is written as a decimal integer, however large.
constexpr bool looks_like_integer(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Nothing unless all of `text` is an integer of a magnitude below 2^63.
inline std::optional<Index> to_integer(std::string_view text) {
  if (!looks_like_integer(text)) return {};
  if (text.starts_with('+')) text.remove_prefix(1);
  Index value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec != std::errc{} || value == INT64_MIN) return {};
  return value;
}

inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = j;
  for (std::size_t i = 0; i < a.size(); ++i) {
    std::size_t diagonal = std::exchange(row[0], i + 1);
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + (to_lower(a[i]) == to_lower(b[j]) ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replaced, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

/// "; did you mean X?" for the nearest candidate, or else "; expected one of: ..." for a few.
inline std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t most_listed = 12;
  word = word.substr(0, 64);
  const std::string* best = nullptr;
  std::size_t least = std::max<std::size_t>(2, word.size() * 2 / 5) + 1;
  std::string all;
  for (const std::string& candidate : candidates) {
    const bool extends = word.size() >= 3 && candidate.starts_with(word.substr(0, word.size() - 1));
    const std::size_t distance = std::min(edit_distance(word, candidate), extends ? 2 : least);
    if (distance < least) {
      least = distance;
      best = &candidate;
    }
    all.append(all.empty() ? "; expected one of: " : ", ").append(candidate);
  }
  if (best != nullptr) return std::string("; did you mean ").append(*best) + "?";
  return candidates.size() <= most_listed ? all : std::string();
}

}  // namespace poolproof::detail
