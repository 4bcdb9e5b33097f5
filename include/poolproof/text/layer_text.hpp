// Writes a layer as the call that its framework would take.
#pragma once

#include <charconv>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/attributes.hpp>

namespace poolproof::detail {

inline std::string join(const Dims& values, std::string_view separator) {
  std::string text;
  for (const Index value : values) {
    if (!text.empty()) text += separator;
    text += value == torch::none ? "None" : std::to_string(value);
  }
  return text;
}

/// The shortest text that reads back as `value`.
inline std::string real_text(double value) {
  char buffer[32];
  return {buffer, std::to_chars(buffer, std::end(buffer), value).ptr};
}

inline std::string value_text(const AttributeValue& value, Dialect dialect) {
  if (const auto* number = value.get_if<Index>()) return std::to_string(*number);
  if (const auto* flag = value.get_if<bool>()) return *flag ? "True" : "False";
  if (const auto* real = value.get_if<double>()) return real_text(*real);
  if (const auto* word = value.get_if<std::string>())
    return std::string("'").append(*word).append("'");
  const Dims& list = *value.get_if<Dims>();
  const bool python = dialect == Dialect::torch;
  if (python && list.size() == 1) return join(list, "");
  return std::string(python ? "(" : "[").append(join(list, ", ")).append(python ? ")" : "]");
}

/// What a node's absent list stands for. It stays out where writing it would change the node's
/// meaning: pads beside auto_pad, and a pool's dilations, which old opsets do not have.
inline Dims printed_default(const Field& field, const std::vector<Field>& fields) {
  const Dims weight = list_named(fields, "weight");
  const int rank = weight.empty() ? list_named(fields, "kernel_shape").size() : weight.size() - 2;
  if (field.has(Field::printed_as_ones)) return Dims::repeat(rank, 1);
  if (field.has(Field::printed_as_zeros)) return Dims::repeat(rank, 0);
  for (const Field& other : fields) {
    const auto* auto_pad = std::get_if<onnx::AutoPad*>(&other.member);
    if (auto_pad != nullptr && **auto_pad != onnx::AutoPad::notset) return {};
  }
  return Dims::repeat(field.has(Field::printed_as_no_pads) ? 2 * rank : 0, 0);
}

/// Empty for a field that is not written.
inline std::string field_text(const Field& field, const std::vector<Field>& fields,
                              const Layer& layer) {
  const std::optional<AttributeValue> value = value_of(field, fields);
  if (layer.dialect() == Dialect::torch) {
    if (value) return value_text(*value, Dialect::torch);
    return field.has(Field::from_2d) && layer.spatial_rank() > 1 ? "None" : "";
  }
  if (field.has(Field::second_output) && value == AttributeValue(false)) return {};
  if (value) return value_text(*value, Dialect::onnx);
  const Dims filled = printed_default(field, fields);
  return filled.empty() ? "" : value_text(filled, Dialect::onnx);
}

inline std::string call_text(Layer layer) {
  std::string text = layer_name(layer).append("(");
  const std::vector<Field> fields = fields_of(layer);
  for (const Field& field : fields) {
    const std::string value = field_text(field, fields, layer);
    if (value.empty()) continue;
    text.append(text.back() == '(' ? "" : ", ").append(field.name).append("=").append(value);
  }
  return text.append(")");
}

}  // namespace poolproof::detail
