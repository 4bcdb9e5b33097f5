// Reads a shape as people and tools write it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/result.hpp>
#include <poolproof/text/scan.hpp>

namespace poolproof::detail {

inline Result<Index> read_size(int axis, std::string_view text) {
  const std::optional<Index> size = to_integer(trim(text));
  if (size && *size >= 0) return *size;
  if (!size && looks_like_integer(trim(text))) {
    return unsupported({"shape", axis}, " is ", in_quotes(text), ", which overflows ",
                       Index{INT64_MAX});
  }
  return invalid({"shape", axis}, " is ", in_quotes(text),
                 ", but must be a size of at least 0, a range such as 32..512, or ?");
}

/// Where sizes are joined by a bare x, which a word may hold too, only these are names.
inline bool is_usual_axis_name(std::string_view text) {
  constexpr std::string_view usual[] = {"batch",  "batch_size", "channels", "depth",
                                        "height", "width",      "length"};
  return is_name(text) && (text.size() == 1 || std::ranges::count(usual, lower(text)) > 0);
}

inline bool is_unknown_size(std::string_view text) {
  return text == "?" || text == "*" || text == "-1" || is_none(text) || is_usual_axis_name(text);
}

inline Status read_axis(std::string_view text, ShapeRange& range) {
  const int axis = range.min.size();
  if (axis == Dims::capacity) {
    return unsupported({"shape"}, " has more than ", Dims::capacity, " axes");
  }
  if (is_unknown_size(text)) {
    range.min.push_back(1);
    range.max.push_back(max_dynamic_extent);
    return {};
  }
  const std::size_t dots = text.find("..");
  const Result<Index> low = read_size(axis, text.substr(0, dots));
  POOLPROOF_TRY(low);
  const Result<Index> high =
      dots == std::string_view::npos ? low : read_size(axis, text.substr(dots + 2));
  POOLPROOF_TRY(high);
  if (*low > *high) return invalid({"shape", axis}, " is ", in_quotes(text), ", an empty range");
  range.min.push_back(*low);
  range.max.push_back(*high);
  return {};
}

/// Reads one size, or several that an x joins.
inline Status read_joined_axes(std::string_view text, ShapeRange& range) {
  std::string joined(text);
  std::ranges::replace(joined, 'X', 'x');
  for (const std::string_view size : split_at(joined, "x")) POOLPROOF_TRY(read_axis(size, range));
  return {};
}

/// Drops what tools write before the bracket. Any other element type would go unheeded.
inline Result<std::string_view> without_shape_prefix(std::string_view text) {
  // A name, as in input:1x3x8x8.
  if (text.substr(name_length(text), 1) == ":") text = trim(text.substr(name_length(text) + 1));
  if (text.starts_with('<') && text.ends_with('>')) text = text.substr(1, text.size() - 2);
  const std::size_t open = text.find_first_of("[(");
  if (open == 0 || open == std::string_view::npos) return text;
  const std::string_view prefix = trim(text.substr(0, std::min(open, text.find(','))));
  for (const std::string_view known :
       {"torch.size", "size", "float32", "float", "f32", "torch.randn", "torch.rand"}) {
    if (lower(prefix) == known) return text.substr(open);
  }
  if (!is_name(prefix)) return text;
  return invalid({"shape"}, " starts with ", in_quotes(prefix),
                 "; give the sizes alone, and an element type other than float32 as the dtype");
}

inline Result<ShapeRange> read_shape_range(std::string_view pasted) {
  std::string plain = plain_punctuation(pasted);
  std::ranges::replace_if(plain, is_space, ' ');
  const Result<std::string_view> bare = without_shape_prefix(trim(plain));
  POOLPROOF_TRY(bare);
  std::string_view text = *bare;
  const bool is_list = text.starts_with('[');
  while (is_bracketed(text)) text = trim(unbracketed(text));
  text = text.substr(0, text.find(", strides="));  // TorchScript goes on with other properties.
  if (text.ends_with(',')) text = trim(text.substr(0, text.size() - 1));
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  const bool has_x = has("x") || has("X");
  const std::string_view times = has(" X ") && !has(" x ") ? " X " : " x ";
  const std::string_view separator = has(",") ? "," : has_x ? times : " ";
  const std::vector<std::string_view> items = split_at(text, separator);
  ShapeRange range;
  for (const std::string_view item : items) {
    // A string in a list of sizes is a symbol or an expression.
    if (const std::string_view inner = unquoted(item); inner != item && has(",")) {
      POOLPROOF_TRY(read_axis(looks_like_integer(inner) ? inner : "?", range));
      continue;
    }
    ShapeRange longer = range;
    const Status status = read_joined_axes(item, longer);
    if (items.size() > 1 && separator != " " && is_name(item) && (is_list || !status)) {
      POOLPROOF_TRY(read_axis("?", range));
      continue;
    }
    POOLPROOF_TRY(status);
    range = longer;
  }
  return range;
}

}  // namespace poolproof::detail
