// Splits a pasted call into a name and arguments, without knowing any layer.
//
// Besides Python's syntax it reads what ONNX tools print: `Op[a=1](%x)`, `Op <a: int = 1> (x)`,
// `::Op(%"x") {a=1}`, and a viewer's `name: value` lines.
#pragma once

#include <algorithm>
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
  std::string scope;     ///< The prefixes, each with a dot after it: `torch.nn.`.
  std::string function;  ///< Without them.
  std::vector<Argument> arguments;
  bool two_outputs = false;        ///< Written `y, indices = ...`, or named `..._with_indices`.
  Index inputs = 0;                ///< How many an ONNX node lists apart from its attributes.
  bool is_printed_module = false;  ///< Labelled as by `print(model)`.

  [[nodiscard]] const Argument* find(std::string_view keyword) const {
    const auto found = std::ranges::find(arguments, keyword, &Argument::keyword);
    return found == arguments.end() ? nullptr : &*found;
  }

  [[nodiscard]] bool is_in(std::string_view prefix) const {
    return std::string(".").append(scope).find(std::string(".").append(prefix).append(".")) !=
           std::string::npos;
  }
};

/// Drops comments, and hides the punctuation within strings, which hold only names and words.
inline std::string code_of(std::string_view text) {
  constexpr std::string_view punctuation = "()[]{}<>,=;";
  std::string result;
  char quote = 0;
  bool comment = false;
  for (const char c : text) {
    if (!comment && (c == '\'' || c == '"') && (quote == 0 || quote == c)) {
      quote = quote == 0 ? c : '\0';
    }
    comment = c != '\n' && (comment || (c == '#' && quote == 0));
    if (c == '\n') quote = 0;
    if (!comment) result += quote != 0 && punctuation.find(c) != std::string_view::npos ? '_' : c;
  }
  // onnx-ir assigns with an arrow, which a copy may hold without its variation selector.
  for (const std::string_view arrow : {"\xE2\xAC\x85\xEF\xB8\x8F", "\xE2\xAC\x85"}) {
    if (const std::size_t at = result.find(arrow); at != std::string::npos)
      result.replace(at, arrow.size(), "=");
  }
  return result;
}

/// `text` without what lies in brackets, such as the types of `%y : Float(1, 4), %i<INT64,[4]>`.
/// Every position stays.
inline std::string outside_brackets(std::string_view text) {
  std::string result(text);
  int depth = 0;
  for (char& c : result) {
    const bool closes = c == ')' || c == ']' || c == '}' || c == '>';
    depth += c == '(' || c == '[' || c == '{' || c == '<' ? 1 : closes ? -1 : 0;
    if (depth > 0 || closes) c = ' ';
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

/// How many values a list of a node's inputs or outputs has, without the empty names at its end.
inline Index count_values(std::string_view list) {
  const std::string names = outside_brackets(list);
  std::vector<std::string_view> items = split_items(names);
  const auto is_absent = [](std::string_view item) {
    return is_none(item) || unquoted(item.substr(item.starts_with('%') ? 1 : 0)).empty();
  };
  while (!items.empty() && is_absent(items.back())) items.pop_back();
  return static_cast<Index>(items.size());
}

/// Drops `(name):` from `print(model)`; a prompt, `y =` or `return` from source code; and the line
/// number and the typed outputs from a line of a graph.
inline std::string_view without_label(std::string_view text, Call& call) {
  if (text.starts_with(">>>")) text = trim(text.substr(3));
  if (const std::size_t bar = text.find('|');
      bar != std::string_view::npos && looks_like_integer(trim(text.substr(0, bar))))
    text = trim(text.substr(bar + 1));
  // ONNX's text format puts the node's name first, in brackets.
  if (const std::size_t end = text.find("] "); text.starts_with('[') &&
                                               end != std::string_view::npos &&
                                               !trim(text.substr(end + 1)).starts_with('='))
    text = trim(text.substr(end + 1));
  const std::size_t label_end = text.find("):");
  if (text.starts_with('(') && label_end != std::string_view::npos) {
    text = trim(text.substr(label_end + 2));
    call.is_printed_module = true;
    // A list of equal modules is printed once, as `3 x Module(...)`.
    const std::size_t times = text.find(" x ");
    const bool repeats =
        times != std::string_view::npos && looks_like_integer(text.substr(0, times));
    return repeats ? trim(text.substr(times + 3)) : text;
  }
  if (text.starts_with("return ")) return trim(text.substr(6));
  const std::size_t equals = outside_brackets(text).find('=');
  if (equals == std::string_view::npos) return text;
  const std::string_view label = trim(text.substr(0, equals));
  const bool is_annotated =
      starts_with_keyword(label) && label.find("::") == std::string_view::npos;
  if (!label.starts_with('%') && !is_annotated && !is_bracketed(label) &&
      label.find_first_of("([<\n") != std::string_view::npos)
    return text;
  call.two_outputs = count_values(unbracketed(label)) > 1;
  return trim(text.substr(equals + 1));
}

/// Reads the dotted name at the start of `text`, and returns what follows it.
inline std::string_view read_name(std::string_view text, Call& call) {
  call.scope.clear();
  while (true) {
    call.function = text.substr(0, name_length(text));
    text.remove_prefix(call.function.size());
    // An exported program names the overload too: torch.ops.aten.avg_pool2d.default.
    if (text.starts_with('.') && (call.scope.ends_with("aten.") || text.starts_with(".default(")))
      text.remove_prefix(1 + name_length(text.substr(1)));
    if (!text.starts_with('.') && !text.starts_with("::")) break;
    text.remove_prefix(text[0] == '.' ? 1 : 2);
    call.scope.append(call.function).append(".");
  }
  if (constexpr std::string_view suffix = "_with_indices"; call.function.ends_with(suffix)) {
    call.function.resize(call.function.size() - suffix.size());
    call.two_outputs = true;
  }
  return trim(text);
}

/// Takes the bracket at the start of `text` off it, and returns what the bracket holds.
inline Result<std::string_view> take_bracket(std::string_view& text) {
  const Result<std::size_t> end = closing_bracket(text);
  POOLPROOF_TRY(end);
  const std::string_view inside = text.substr(1, *end - 1);
  text = trim(text.substr(*end + 1));
  return inside;
}

/// Whether `text` only ends a statement. Generated code also frees values there: `;  x = None`.
constexpr bool ends_statement(std::string_view text) {
  return text.empty() || text == "," || text == ";" ||
         (text.starts_with(';') && text.ends_with("= None") &&
          text.find('(') == std::string_view::npos);
}

/// The call as it is written. `read_call` also unwraps one that builds or describes another.
inline Result<Call> split_call(std::string_view pasted) {
  const std::string code = code_of(plain_punctuation(pasted));
  Call call;
  std::string_view text = read_name(without_label(trim(code), call), call);
  if (call.function.empty()) {
    return invalid({"layer"}, " is ", in_quotes(trim(pasted)),
                   ", but must be a call such as avg_pool2d(kernel_size=3)");
  }
  if (text.empty() || starts_with_keyword(text)) {
    POOLPROOF_TRY(read_arguments(text, call));
    return call;
  }
  if (const char opener = text[0]; opener == '(' || opener == '[' || opener == '<') {
    const Result<std::string_view> first = take_bracket(text);
    POOLPROOF_TRY(first);
    const bool inputs_first = opener == '(' && (text.starts_with('{') || first->starts_with("%\""));
    if (inputs_first) {
      call.inputs = count_values(*first);
    } else {
      POOLPROOF_TRY(read_arguments(*first, call));
    }
    if (text.starts_with(opener == '(' ? '{' : '(')) {
      const Result<std::string_view> second = take_bracket(text);
      POOLPROOF_TRY(second);
      if (inputs_first || call.function == "call_function") {
        POOLPROOF_TRY(read_arguments(*second, call));
      } else {
        call.inputs = count_values(*second);
        // A printer may go on with a type or a scope, but the next line is another node.
        if (text.find('\n') == std::string_view::npos) return call;
      }
    } else if (opener == '[' && looks_like_integer(trim(*first))) {
      return invalid({"layer"}, " picks an output of ", in_quotes(call.function),
                     "; give the line that calls it");
    }
    // A module may be applied at once: nn.AvgPool2d(3)(x). A second argument might change it.
    if (opener == '(' && text.starts_with('(') && text.find(',') == std::string_view::npos)
      POOLPROOF_TRY(take_bracket(text));
    if (ends_statement(text)) return call;
  }
  return invalid({"layer"}, " has unexpected text after ", in_quotes(call.function), ": ",
                 in_quotes(text));
}

}  // namespace poolproof::detail
