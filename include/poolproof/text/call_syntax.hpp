// Splits a pasted call into a name and arguments, without knowing any layer.
//
// Besides Python's syntax it reads what ONNX tools print: `Op[a=1](%x)`, `Op <a: int = 1> (x)`, and
// a viewer's `name: value` lines.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/result.hpp>
#include <poolproof/text/scan.hpp>

namespace poolproof::detail {

/// The deepest nesting of brackets in a call.
inline constexpr std::size_t max_nesting = 32;

struct Argument {
  std::string keyword;  ///< Empty for a positional argument.
  std::string value;    ///< As written.
};

struct Call {
  std::string function;  ///< Without its prefixes.
  std::vector<Argument> arguments;
  bool two_outputs = false;  ///< Written `y, indices = ...`, or named `..._with_indices`.
};

constexpr std::size_t name_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && is_name_character(text[length])) ++length;
  return length;
}

inline std::string without_comments(std::string_view text) {
  std::string result;
  char quote = 0;
  bool comment = false;
  for (const char c : text) {
    if (!comment && (c == '\'' || c == '"') && (quote == 0 || quote == c)) {
      quote = quote == 0 ? c : '\0';
    }
    comment = c != '\n' && (comment || (c == '#' && quote == 0));
    if (!comment) result += c;
  }
  return result;
}

/// The position of the bracket that closes the one at the start of `text`.
inline Result<std::size_t> closing_bracket(std::string_view text) {
  constexpr std::string_view openers = "([{<";
  constexpr std::string_view closers = ")]}>";
  std::string open;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t kind = openers.find(text[i]);
    if (kind != std::string_view::npos && (text[i] != '<' || i == 0)) {
      if (open.size() == max_nesting) {
        return unsupported({"layer"}, " nests brackets deeper than ", Index{max_nesting});
      }
      open += closers[kind];
    } else if (!open.empty() && text[i] == open.back()) {
      open.pop_back();
      if (open.empty()) return i;
    } else if (closers.substr(0, 3).find(text[i]) != std::string_view::npos) {
      return invalid({"layer"}, " has an unmatched ", in_quotes(text.substr(i, 1)), " in ",
                     in_quotes(text));
    }
  }
  return invalid({"layer"}, " lacks a closing ", in_quotes(open.substr(open.size() - 1)), " in ",
                 in_quotes(text));
}

/// Whether `text` starts with `name=` or `name:`.
constexpr bool starts_with_keyword(std::string_view text) {
  text = trim(text);
  const std::size_t length = name_length(text);
  const std::string_view rest = trim(text.substr(length));
  return length > 0 && !is_digit(text[0]) && (rest.starts_with('=') || rest.starts_with(':'));
}

/// Splits at the commas outside brackets, and at line breaks that come before a keyword.
inline std::vector<std::string_view> split_items(std::string_view text) {
  std::vector<std::string_view> items;
  int depth = 0;
  std::size_t begin = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    depth += c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
    if (depth != 0 || (c != ',' && c != '\n')) continue;
    const std::string_view item = trim(text.substr(begin, i - begin));
    if (c == ',' || (!item.empty() && starts_with_keyword(text.substr(i)))) {
      items.push_back(item);
      begin = i + 1;
    }
  }
  const std::string_view last = trim(text.substr(begin));
  if (!last.empty()) items.push_back(last);
  return items;
}

inline Status read_arguments(std::string_view text, Call& call) {
  bool bare_list = false;
  for (const std::string_view item : split_items(text)) {
    if (item.empty()) return invalid({"layer"}, " has an empty argument in ", in_quotes(text));
    if (starts_with_keyword(item)) {
      const std::size_t equals = item.find('=');
      bare_list = equals == std::string_view::npos;
      call.arguments.push_back(
          {std::string(item.substr(0, name_length(item))),
           std::string(trim(item.substr((bare_list ? item.find(':') : equals) + 1)))});
    } else if (bare_list) {
      call.arguments.back().value.append(",").append(item);
    } else if (!call.arguments.empty() && !call.arguments.back().keyword.empty()) {
      return invalid({"layer"}, " has the positional argument ", in_quotes(item), " after ",
                     in_quotes(call.arguments.back().keyword), "; a list needs brackets");
    } else {
      call.arguments.push_back({{}, std::string(item)});
    }
  }
  return {};
}

/// Drops `(name):` from `print(model)`, and a prompt, `y =` or `return` from source code.
inline std::string_view without_label(std::string_view text) {
  if (text.starts_with(">>>")) text = trim(text.substr(3));
  const std::size_t label_end = text.find("):");
  if (text.starts_with('(') && label_end != std::string_view::npos) {
    return trim(text.substr(label_end + 2));
  }
  if (text.starts_with("return ")) return trim(text.substr(6));
  const std::size_t equals = text.find('=');
  const bool assigned = equals < text.find_first_of("([<\n") ||
                        (text.starts_with('%') && equals != std::string_view::npos);
  return assigned ? trim(text.substr(equals + 1)) : text;
}

inline Result<Call> read_call(std::string_view pasted) {
  const std::string cleaned = without_comments(plain_punctuation(pasted));
  std::string_view text = without_label(trim(cleaned));
  Call call;
  const std::string_view label(cleaned.data(),
                               static_cast<std::size_t>(text.data() - cleaned.data()));
  call.two_outputs = trim(label).ends_with('=') && label.find(',') != std::string_view::npos;
  while (true) {
    call.function = text.substr(0, name_length(text));
    text.remove_prefix(call.function.size());
    // An exported program names the overload too: torch.ops.aten.avg_pool2d.default.
    if (text.starts_with(".default(")) text.remove_prefix(8);
    if (!text.starts_with('.') && !text.starts_with("::")) break;
    text.remove_prefix(text[0] == '.' ? 1 : 2);
  }
  if (constexpr std::string_view suffix = "_with_indices"; call.function.ends_with(suffix)) {
    call.function.resize(call.function.size() - suffix.size());
    call.two_outputs = true;
  }
  if (call.function.empty()) {
    return invalid({"layer"}, " is ", in_quotes(trim(pasted)),
                   ", but must be a call such as avg_pool2d(kernel_size=3)");
  }
  text = trim(text);
  if (text.empty() || starts_with_keyword(text)) {
    POOLPROOF_TRY(read_arguments(text, call));
    return call;
  }
  const bool attributes_first = text[0] == '[' || text[0] == '<';
  if (text[0] == '(' || attributes_first) {
    const Result<std::size_t> end = closing_bracket(text);
    POOLPROOF_TRY(end);
    POOLPROOF_TRY(read_arguments(text.substr(1, *end - 1), call));
    text = trim(text.substr(*end + 1));
    // The node's inputs follow its attributes.
    if (attributes_first && text.starts_with('(')) return call;
    if (text.empty() || text == "," || text == ";") return call;
  }
  return invalid({"layer"}, " has unexpected text after ", in_quotes(call.function), ": ",
                 in_quotes(text));
}

}  // namespace poolproof::detail
