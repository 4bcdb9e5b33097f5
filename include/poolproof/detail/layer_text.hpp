// Writes a layer as the call that its framework would take.
#pragma once

#include <string>
#include <string_view>

#include <poolproof/layer.hpp>

namespace poolproof::detail {

inline std::string join(const Dims& values, std::string_view separator) {
  std::string text;
  for (const Index value : values) {
    if (!text.empty()) text += separator;
    text += value == torch::none ? "None" : std::to_string(value);
  }
  return text;
}

class CallWriter {
 public:
  /// `rank` is 0 for an ONNX node.
  CallWriter(std::string_view function, int rank) : text_(function), python_(rank != 0) {
    if (python_) text_ += std::to_string(rank) + "d";
    text_ += '(';
  }

  CallWriter& word(std::string_view attribute, std::string_view value) {
    if (text_.back() != '(') text_ += ", ";
    text_.append(attribute).append("=").append(value);
    return *this;
  }

  CallWriter& flag(std::string_view attribute, bool value) {
    return word(attribute, value ? "True" : "False");
  }

  CallWriter& number(std::string_view attribute, Index value) {
    return word(attribute, std::to_string(value));
  }

  /// An empty list is left out.
  CallWriter& list(std::string_view attribute, const Dims& values) {
    if (values.empty()) return *this;
    const std::string items = join(values, ", ");
    if (python_ && values.size() == 1) return word(attribute, items);
    return word(attribute, std::string(python_ ? "(" : "[").append(items) + (python_ ? ")" : "]"));
  }

  [[nodiscard]] std::string finish() const { return text_ + ")"; }

 private:
  std::string text_;
  bool python_;
};

template <class Options>
CallWriter begin_torch_pool(std::string_view function, int rank, const Options& o) {
  CallWriter call(function, rank);
  call.list("kernel_size", o.kernel_size);
  call.list("stride", o.stride.empty() ? o.kernel_size : o.stride).list("padding", o.padding);
  return call;
}

inline std::string call_text(const torch::AvgPool& o, int rank) {
  CallWriter call = begin_torch_pool("avg_pool", rank, o);
  call.flag("ceil_mode", o.ceil_mode).flag("count_include_pad", o.count_include_pad);
  if (o.divisor_override) return call.number("divisor_override", *o.divisor_override).finish();
  return (rank > 1 ? call.word("divisor_override", "None") : call).finish();
}

inline std::string call_text(const torch::MaxPool& o, int rank) {
  CallWriter call = begin_torch_pool("max_pool", rank, o);
  call.list("dilation", o.dilation).flag("ceil_mode", o.ceil_mode);
  return call.flag("return_indices", o.return_indices).finish();
}

inline std::string call_text(const torch::AdaptiveAvgPool& o, int rank) {
  return CallWriter("adaptive_avg_pool", rank).list("output_size", o.output_size).finish();
}

inline std::string call_text(const torch::AdaptiveMaxPool& o, int rank) {
  CallWriter call("adaptive_max_pool", rank);
  return call.list("output_size", o.output_size).flag("return_indices", o.return_indices).finish();
}

inline std::string call_text(const torch::Conv& o, int rank) {
  CallWriter call("conv", rank);
  call.list("weight", o.weight).list("stride", o.stride);
  if (o.padding.named()) {
    call.word("padding", o.padding.named() == torch::NamedPadding::same ? "'same'" : "'valid'");
  } else {
    call.list("padding", o.padding.sizes());
  }
  return call.list("dilation", o.dilation).number("groups", o.groups).finish();
}

inline std::string call_text(const torch::ConvTranspose& o, int rank) {
  CallWriter call("conv_transpose", rank);
  call.list("weight", o.weight).list("stride", o.stride).list("padding", o.padding);
  call.list("output_padding", o.output_padding).number("groups", o.groups);
  return call.list("dilation", o.dilation).list("output_size", o.output_size).finish();
}

/// A default is left out where writing it would change the node's meaning: pads beside auto_pad,
/// and a pool's dilations, which old opsets do not have.
template <class Node>
CallWriter begin_node(std::string_view op_type, const Node& node, const Shape& weight = {}) {
  const int rank = weight.empty() ? node.kernel_shape.size() : weight.size() - 2;
  const auto filled = [](const Dims& values, int count, Index fallback) {
    return values.empty() ? Dims::repeat(count, fallback) : values;
  };
  CallWriter call(op_type, 0);
  call.list("weight", weight).list("kernel_shape", node.kernel_shape);
  call.list("strides", filled(node.strides, rank, 1));
  call.list("pads", filled(node.pads, node.auto_pad == onnx::AutoPad::notset ? 2 * rank : 0, 0));
  call.list("dilations", filled(node.dilations, weight.empty() ? 0 : rank, 1));
  call.word("auto_pad", std::string("'").append(name(node.auto_pad)) + "'");
  return call;
}

inline std::string call_text(const onnx::AveragePool& node, int /*rank*/) {
  CallWriter call = begin_node("AveragePool", node);
  call.number("ceil_mode", node.ceil_mode);
  return call.number("count_include_pad", node.count_include_pad).finish();
}

inline std::string call_text(const onnx::MaxPool& node, int /*rank*/) {
  CallWriter call = begin_node("MaxPool", node);
  call.number("ceil_mode", node.ceil_mode).number("storage_order", node.storage_order);
  return (node.indices ? call.flag("indices", true) : call).finish();
}

inline std::string call_text(onnx::GlobalAveragePool /*node*/, int /*rank*/) {
  return "GlobalAveragePool()";
}

inline std::string call_text(onnx::GlobalMaxPool /*node*/, int /*rank*/) {
  return "GlobalMaxPool()";
}

inline std::string call_text(const onnx::Conv& node, int /*rank*/) {
  return begin_node("Conv", node, node.weight).number("group", node.group).finish();
}

inline std::string call_text(const onnx::ConvTranspose& node, int /*rank*/) {
  CallWriter call = begin_node("ConvTranspose", node, node.weight);
  const Dims zeros = Dims::repeat(node.weight.size() - 2, 0);
  call.number("group", node.group);
  call.list("output_padding", node.output_padding.empty() ? zeros : node.output_padding);
  return call.list("output_shape", node.output_shape).finish();
}

}  // namespace poolproof::detail
