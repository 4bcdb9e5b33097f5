// Layers, shapes, targets and element types from text, in the forms that people paste.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/format.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text/call_signatures.hpp>
#include <poolproof/text/scan.hpp>

namespace poolproof {
namespace detail {

inline Status check_length(std::string_view attribute, std::string_view text) {
  if (text.size() <= max_text_length) return {};
  return unsupported({attribute}, " has ", static_cast<Index>(text.size()),
                     " characters, but the limit is ", Index{max_text_length});
}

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

/// With `named`, a word such as `batch_size` is an unknown size.
inline Status read_axis(std::string_view text, bool named, ShapeRange& range) {
  const int axis = range.min.size();
  if (axis == Dims::capacity) {
    return unsupported({"shape"}, " has more than ", Dims::capacity, " axes");
  }
  const bool is_name = !text.empty() && !is_digit(text[0]) && name_length(text) == text.size();
  if (text == "?" || is_none(text) || (named && is_name)) {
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

inline Result<Version> read_version(std::string_view text) {
  // What follows the numbers, as in 2.13.0+cpu, 1.24.0.dev1 or 8.6.1.6, changes nothing.
  std::string_view rest = text.substr(0, text.find('+'));
  if (rest.starts_with('v')) rest.remove_prefix(1);
  Version version;
  for (int* part : {&version.major, &version.minor, &version.patch}) {
    const std::size_t dot = rest.find('.');
    const std::size_t end = part == &version.patch ? rest.find_first_not_of("0123456789") : dot;
    const Index number = to_integer(rest.substr(0, end)).value_or(-1);
    if (number < 0 || number > 99999999) {
      return invalid({"target"}, " has the version ", in_quotes(text),
                     ", but needs numbers such as 1.23.2");
    }
    *part = static_cast<int>(number);
    if (dot == std::string_view::npos) break;
    rest.remove_prefix(dot + 1);
  }
  return version;
}

/// Whether `word` is a runtime's name and more, as in NAME-gpu.
inline bool is_variant_of(std::string_view word, const RuntimeInfo& info) {
  const auto extends = [&](std::string_view known) {
    return word.starts_with(known) && word.find_first_of("-_:/+.[( ", known.size()) == known.size();
  };
  return extends(info.name) || std::any_of(info.aliases.begin(), info.aliases.end(), extends);
}

/// Only a slip of the pen gets a suggestion: another runtime, or another back end of a known one,
/// does not behave as the one whose name is nearest.
inline Error unknown_target(std::string_view text, const std::string& word) {
  std::vector<std::string> names;
  std::string known;
  for (const Target& runtime : known_runtimes()) {
    const RuntimeInfo& info = runtime_info(runtime);
    names.emplace_back(info.name);
    if (is_variant_of(word, info) && !info.scope.empty())
      known = std::string("Those for ").append(info.title).append(" are for ").append(info.scope);
  }
  const bool is_other = !known.empty() || word.ends_with("provider") ||
                        std::ranges::count(unmodelled_runtimes, word) > 0;
  const auto is_near = [&](const std::string& name) {
    return edit_distance(std::string_view(word).substr(0, 64), name) <=
               (name.size() > 4 ? 2U : 1U) ||
           (word.size() >= 3 && name.starts_with(word));
  };
  if (word.empty() || (!is_other && std::any_of(names.begin(), names.end(), is_near)))
    return invalid({"target"}, " ", in_quotes(text), " is not known", suggestion(word, names));
  for (std::size_t i = 0, count = known.empty() ? names.size() : 0; i < count; ++i)
    known.append(i == 0 ? "It has " : ", ").append(names[i]);
  return invalid({"target"}, " ", in_quotes(text), " is not known: poolproof has no rules for it. ",
                 known,
                 ". The conformance suite (poolproof conform) measures any other, and a .json file "
                 "can describe one");
}

}  // namespace detail

/// Reads a call such as `F.avg_pool2d(x, 3, stride=2)`, `(pool): MaxPool2d(kernel_size=3)` or
/// `AveragePool(kernel_shape=[3, 3])`. Values are checked later, when the layer is planned.
///
/// A convolution takes its weight's shape from a module's arguments, from `weight=(...)` in the
/// text, or from `weight`; where several give it, they must agree. `indices=True` gives an ONNX
/// MaxPool its second output.
[[nodiscard]] inline Result<Layer> parse_layer(std::string_view text, const Shape& weight = {}) {
  POOLPROOF_TRY(detail::check_length("layer", text));
  const Result<detail::Call> call = detail::read_call(text);
  POOLPROOF_TRY(call);
  Result<Layer> layer = detail::read_layer(*call, weight);
  if (layer && !weight.empty() && !is_convolution(layer->operation())) {
    return detail::invalid({"weight"}, " is given, but ", call->function, " has none");
  }
  return layer;
}

/// Reads `1x3x?x32..512`. Commas, brackets and `torch.Size([...])` mean the same. In an ONNX
/// viewer's `float32[batch,3,224,224]`, a name is an unknown size.
[[nodiscard]] inline Result<ShapeRange> parse_shape_range(std::string_view text) {
  POOLPROOF_TRY(detail::check_length("shape", text));
  const std::string plain = detail::plain_punctuation(text);
  std::string_view rest = detail::trim(plain);
  for (const std::string_view prefix : {"torch.Size", "Size", "tensor:", "float32"}) {
    if (rest.starts_with(prefix)) rest = detail::trim(rest.substr(prefix.size()));
  }
  const bool named = rest.starts_with('[') && rest.find(',') != std::string_view::npos;
  while (detail::is_bracketed(rest)) rest = detail::trim(rest.substr(1, rest.size() - 2));
  if (rest.ends_with(',')) rest = detail::trim(rest.substr(0, rest.size() - 1));
  const bool separated = rest.find_first_of(",xX") != std::string_view::npos;
  const std::string_view separators = named ? "," : separated ? ",xX" : " \t\r\n";
  ShapeRange range;
  while (true) {
    const std::size_t end = rest.find_first_of(separators);
    POOLPROOF_TRY(detail::read_axis(detail::trim(rest.substr(0, end)), named, range));
    if (end == std::string_view::npos) return range;
    rest = detail::trim(rest.substr(end + 1));
  }
}

/// Reads a shape whose sizes are all fixed.
[[nodiscard]] inline Result<Shape> parse_shape(std::string_view text) {
  const Result<ShapeRange> range = parse_shape_range(text);
  POOLPROOF_TRY(range);
  if (range->is_static()) return range->min;
  return detail::invalid({"shape"}, " is ", detail::in_quotes(text),
                         ", but must have fixed sizes here");
}

/// Reads a runtime's name or alias, and a version after `@` if there is one: `torch@2.13`.
[[nodiscard]] inline Result<Target> parse_target(std::string_view text) {
  POOLPROOF_TRY(detail::check_length("target", text));
  const std::size_t at = text.find_first_of("@=");
  const std::string word = detail::lower(detail::trim(text.substr(0, at)));
  for (const Target& runtime : known_runtimes()) {
    const RuntimeInfo& info = runtime_info(runtime);
    const bool is_alias =
        std::find(info.aliases.begin(), info.aliases.end(), word) != info.aliases.end();
    if (info.name != word && !is_alias) continue;
    if (at == std::string_view::npos) return runtime;
    if (info.kind == RuntimeKind::specification) {
      return detail::invalid({"target"}, " is ", detail::in_quotes(text),
                             ", but the specification has opsets and no versions");
    }
    const std::size_t start = at + (text.substr(at).starts_with("==") ? 2 : 1);
    std::string_view number = detail::trim(text.substr(start));
    if (number.starts_with(info.version_prefix)) number.remove_prefix(info.version_prefix.size());
    const Result<Version> version = detail::read_version(number);
    POOLPROOF_TRY(version);
    return Target(runtime.framework(), *version);
  }
  return detail::unknown_target(text, word);
}

/// The same, where `all` stands for `every_target()`.
[[nodiscard]] inline Result<std::vector<Target>> parse_targets(std::string_view text) {
  if (detail::lower(detail::trim(text)) == "all") return every_target();
  const Result<Target> target = parse_target(text);
  POOLPROOF_TRY(target);
  return std::vector{*target};
}

/// `target` for what `text` says of its node and a `Layer` does not hold: that an attribute is left
/// out, or that there is no bias.
[[nodiscard]] inline Target target_for_text(const Target& target, std::string_view text) {
  const Result<detail::Call> call = detail::read_call(text);
  if (!call) return target;
  std::string bare(text);
  std::erase(bare, ' ');
  return target
      .with_default_omitted(call->function.ends_with("AveragePool") &&
                            bare.find("count_include_pad") == std::string::npos)
      .with_bias(bare.find("bias=False") == std::string::npos);
}

/// Reads the value of an `auto_pad` attribute, such as `SAME_UPPER`. Empty text is `NOTSET`.
[[nodiscard]] inline Result<onnx::AutoPad> parse_auto_pad(std::string_view text) {
  POOLPROOF_TRY(detail::check_length("auto_pad", text));
  return detail::read_auto_pad(text);
}

/// Reads `float32`, `torch.bfloat16`, `double` and the like.
[[nodiscard]] inline Result<DType> parse_dtype(std::string_view text) {
  POOLPROOF_TRY(detail::check_length("dtype", text));
  const std::string word = detail::lower(detail::trim(text.substr(text.rfind('.') + 1)));
  constexpr std::pair<std::string_view, DType> aliases[] = {
      {"float", DType::float32}, {"fp32", DType::float32}, {"double", DType::float64},
      {"fp64", DType::float64},  {"half", DType::float16}, {"fp16", DType::float16},
      {"bf16", DType::bfloat16}, {"long", DType::int64},   {"byte", DType::uint8}};
  for (const auto& [alias, dtype] : aliases) {
    if (alias == word) return dtype;
  }
  std::vector<std::string> names;
  for (const DType dtype : all_dtypes) {
    if (names.emplace_back(name(dtype)) == word) return dtype;
  }
  return detail::invalid({"dtype"}, " ", detail::in_quotes(text), " is not supported",
                         detail::suggestion("", names));
}

}  // namespace poolproof

#endif
