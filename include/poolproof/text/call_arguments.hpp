// Binds a call's arguments to parameter names, and reads them as typed values.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/result.hpp>
#include <poolproof/text/call_syntax.hpp>
#include <poolproof/text/layer_fields.hpp>

namespace poolproof::detail {

/// Whether an argument is a variable or an expression, and so stands for a tensor.
inline bool is_tensor(std::string_view text) {
  return !text.empty() && !is_none(text) && !is_digit(text[0]) &&
         (is_name_character(text[0]) || text[0] == '%');
}

/// A number as Python writes it, `float('inf')` and `math.inf` included.
inline std::optional<double> to_real(std::string_view text) {
  const bool negated = text.starts_with('-');
  if (negated || text.starts_with('+')) text = trim(text.substr(1));
  if (text.starts_with("float(") && text.ends_with(')')) {
    text = trim(text.substr(6, text.size() - 7));
    if (text.size() > 2 && (text[0] == '\'' || text[0] == '"'))
      text = text.substr(1, text.size() - 2);
  }
  if (text.ends_with(".inf")) text = "inf";
  double value = 0;
  const char* first = text.data();
  const auto parsed = std::from_chars(first, first + text.size(), value);
  if (parsed.ec != std::errc{} || parsed.ptr != first + text.size()) return {};
  return negated ? -value : value;
}

/// Each reader leaves its target alone if the argument is absent, and the first error is kept.
class Arguments {
 public:
  /// Only the first `positional` of `parameters` can be given by position.
  Arguments(const Call& call, const std::vector<std::string>& parameters, std::size_t positional) {
    std::size_t next = 0;
    for (Argument argument : call.arguments) {
      if (argument.keyword.empty() && next == positional) {
        fail(invalid({"layer"}, " has the extra positional argument ", in_quotes(argument.value),
                     "; ", call.function, " takes ", static_cast<Index>(positional)));
        return;
      }
      if (argument.keyword.empty()) argument.keyword = parameters[next++];
      if (std::find(parameters.begin(), parameters.end(), argument.keyword) == parameters.end()) {
        fail(unknown_attribute(argument.keyword, call.function, parameters));
      } else if (find(argument.keyword) != nullptr) {
        fail(invalid({argument.keyword}, " is given twice"));
      }
      bound_.push_back(argument);
    }
  }

  [[nodiscard]] const Status& status() const { return status_; }

  void fail(const Error& error) {
    if (status_) status_ = error;
  }

  /// The argument as written, or null.
  [[nodiscard]] const std::string* find(std::string_view keyword) const {
    for (const Argument& argument : bound_) {
      if (argument.keyword == keyword) return &argument.value;
    }
    return nullptr;
  }

  /// The argument without quotes.
  [[nodiscard]] std::optional<std::string> word(std::string_view keyword) const {
    const std::string* value = find(keyword);
    if (value == nullptr) return {};
    return std::string(unquoted(*value));
  }

  void require(std::string_view keyword) {
    if (find(keyword) == nullptr) fail(invalid({keyword}, " is missing"));
  }

  void read(std::string_view keyword, Index& target) {
    if (const std::string* value = find(keyword)) {
      const std::string text = lower(*value);
      target = text == "true" ? 1 : text == "false" ? 0 : integer({keyword}, *value);
    }
  }

  void read(std::string_view keyword, std::optional<Index>& target) {
    const std::string* value = find(keyword);
    if (value != nullptr && !is_none(*value)) target = integer({keyword}, *value);
  }

  void read(std::string_view keyword, bool& target) {
    const std::string* value = find(keyword);
    if (value == nullptr) return;
    const std::string text = lower(*value);
    target = text == "true" || text == "1";
    if (!target && text != "false" && text != "0") {
      fail(invalid({keyword}, " is ", in_quotes(*value), ", but must be True or False"));
    }
  }

  void read(std::string_view keyword, double& target) {
    const std::string* value = find(keyword);
    if (value == nullptr) return;
    const std::optional<double> number = to_real(*value);
    if (!number)
      return fail(invalid({keyword}, " is ", in_quotes(*value), ", but must be a number"));
    target = *number;
  }

  void read(std::string_view keyword, onnx::AutoPad& target) {
    const Result<onnx::AutoPad> mode = read_auto_pad(word(keyword).value_or(""));
    if (!mode) return fail(mode.error());
    target = *mode;
  }

  void read(std::string_view keyword, torch::Padding& target) {
    if (const std::string text = word(keyword).value_or("0"); is_tensor(text)) {
      const Result<torch::NamedPadding> named = read_named_padding(text);
      if (!named) return fail(named.error());
      target = *named;
      return;
    }
    Dims sizes = 0;
    read(keyword, sizes);
    target = sizes;
  }

  /// `None` for the whole list means the default, unless `keeps_none`.
  void read(std::string_view keyword, Dims& target, bool keeps_none = false) {
    const std::string* value = find(keyword);
    if (value == nullptr || (is_none(*value) && !keeps_none)) return;
    std::string_view text = *value;
    if (text.empty()) return fail(invalid({keyword}, " has no value"));
    if (text.starts_with("torch.Size")) text = trim(text.substr(10));
    while (is_bracketed(text)) text = trim(unbracketed(text));
    const std::vector<std::string_view> items = split_items(text);
    if (items.size() > Dims::capacity) {
      return fail(invalid({keyword}, " has ", static_cast<Index>(items.size()),
                          " values, but at most ", 2 * max_spatial_rank, " can be valid"));
    }
    target = {};
    for (const std::string_view item : items) {
      const Attribute entry{keyword, items.size() > 1 ? target.size() : -1};
      target.push_back(keeps_none && is_none(item) ? torch::none : integer(entry, item));
    }
  }

 private:
  Index integer(Attribute attribute, std::string_view text) {
    if (const std::optional<Index> value = to_integer(text)) return *value;
    if (looks_like_integer(text)) {
      fail(unsupported(attribute, " is ", in_quotes(text), ", which overflows ", Index{INT64_MAX}));
    } else {
      fail(invalid(attribute, " is ", in_quotes(text), ", but must be an integer"));
    }
    return 1;
  }

  std::vector<Argument> bound_;
  Status status_;
};

}  // namespace poolproof::detail
