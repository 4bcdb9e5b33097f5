// Layers, shapes, targets and element types from text, in the forms that people paste.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <string>
#include <string_view>
#include <vector>

#include <poolproof/format.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text/call_forms.hpp>
#include <poolproof/text/call_signatures.hpp>
#include <poolproof/text/scan.hpp>
#include <poolproof/text/shape_syntax.hpp>
#include <poolproof/text/target_syntax.hpp>

namespace poolproof {
namespace detail {

inline Status check_length(std::string_view attribute, std::string_view text) {
  if (text.size() <= max_text_length) return {};
  return unsupported({attribute}, " has ", static_cast<Index>(text.size()),
                     " characters, but the limit is ", Index{max_text_length});
}

}  // namespace detail

/// Reads a call such as `F.avg_pool2d(x, 3, stride=2)`, `(pool): MaxPool2d(kernel_size=3)` or
/// `AveragePool(kernel_shape=[3, 3])`; `onnx.helper.make_node(...)`; or a line of a graph as
/// TorchScript, torch.export or onnx-ir prints it. Values are checked when the layer is planned.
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

/// Reads `1x3x?x32..512`. Commas, brackets and `torch.Size([...])` mean the same. A name, `None`
/// and -1 are unknown sizes, as in `Nx3xHxW` and `float[batch,3,224,224]`.
[[nodiscard]] inline Result<ShapeRange> parse_shape_range(std::string_view text) {
  POOLPROOF_TRY(detail::check_length("shape", text));
  return detail::read_shape_range(text);
}

/// Reads a shape whose sizes are all fixed.
[[nodiscard]] inline Result<Shape> parse_shape(std::string_view text) {
  const Result<ShapeRange> range = parse_shape_range(text);
  POOLPROOF_TRY(range);
  if (range->is_static()) return range->min;
  return detail::invalid({"shape"}, " is ", detail::in_quotes(text),
                         ", but must have fixed sizes here");
}

/// Reads a runtime's name or alias, and its version if there is one: `torch@2.13`, `PyTorch 2.13`.
/// A version that the runtime's numbering cannot reach is an error.
[[nodiscard]] inline Result<Target> parse_target(std::string_view text) {
  POOLPROOF_TRY(detail::check_length("target", text));
  return detail::read_runtime_and_version(detail::plain_punctuation(text));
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
  const detail::Argument* bias = call->find("bias");
  const bool lacks_bias = bias != nullptr ? bias->value == "False"
                                          : call->function.starts_with("Conv") && call->inputs == 2;
  return target
      .with_default_omitted(call->function.ends_with("AveragePool") &&
                            call->find("count_include_pad") == nullptr)
      .with_bias(!lacks_bias);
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
