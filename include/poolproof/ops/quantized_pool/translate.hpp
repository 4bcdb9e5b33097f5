// A quantised average as the float node that it stands for, between its scales.
#pragma once

#include <limits>

#include <poolproof/ops/average_pool/translate.hpp>

namespace poolproof::detail {

template <class Attributes>
concept QuantizedAttributes = (Operator<Attributes>::info.quantized != QuantizedForm::none);

constexpr onnx::AveragePool real_pool(const onnx::QLinearAveragePool& o) {
  return {o.kernel_shape, o.strides, o.pads, {}, o.auto_pad, o.ceil_mode, o.count_include_pad};
}
constexpr onnx::AveragePool real_pool(const onnx::QDQAveragePool& o) { return o.pool; }
constexpr onnx::GlobalAveragePool real_pool(const onnx::QLinearGlobalAveragePool& /*o*/) {
  return {};
}
constexpr onnx::GlobalAveragePool real_pool(const onnx::QDQGlobalAveragePool& /*o*/) { return {}; }

template <QuantizedAttributes Attributes>
constexpr Status read_node(const Attributes& from, Node& node) {
  node.quantized = Operator<Attributes>::info.quantized;
  constexpr int quantize_linear_from = 10;
  POOLPROOF_TRY(node.needs_opset(quantize_linear_from, "x_scale", true));
  if constexpr (requires { from.channels_last; }) {
    if (from.channels_last != 0) {
      return unsupported({"channels_last"}, " is ", from.channels_last,
                         ", but shapes are N, C, ...; leave it out, and give the layout instead");
    }
  }
  return read_node(real_pool(from), node);
}

template <QuantizedAttributes Attributes>
constexpr Result<Layer> torch_layer_for(const Attributes& /*from*/, const Node& node) {
  return refused(Cause::no_operator, {"layer"}, " is ", node.op_type,
                 ", and no layer of PyTorch has its scales");
}

struct QuantizedParts {
  Layer pool;
  onnx::Quantization quantization;
};

/// A layer that is not quantised is its own pool.
constexpr QuantizedParts parts_of(const Layer& layer) {
  return layer.visit([&]<class Attributes>(const Attributes& attributes) -> QuantizedParts {
    if constexpr (QuantizedAttributes<Attributes>) {
      return {real_pool(attributes), attributes.quantization};
    } else {
      return {layer, {}};
    }
  });
}

constexpr Status check_scale(std::string_view attribute, double scale) {
  using Limits = std::numeric_limits<float>;
  if (scale >= double{Limits::min()} && scale <= double{Limits::max()}) return {};
  return invalid({attribute}, " must be positive, and a normal number in float32");
}

constexpr Status check_zero_point(std::string_view attribute, Index value, DType dtype) {
  const Index least = dtype == DType::int8 ? INT8_MIN : 0;
  if (value >= least && value <= least + UINT8_MAX) return {};
  return invalid({attribute}, " is ", value, ", but ", name(dtype), " holds ", least, " to ",
                 least + UINT8_MAX);
}

/// The checked scales, for the arithmetic of QuantizeLinear.
constexpr Result<Quantizer> quantizer_for(const onnx::Quantization& q, DType dtype) {
  if (element_size(dtype) != 1) {
    return refused(Cause::dtype_unsupported, {"dtype"}, " is ", name(dtype),
                   ", but a quantised average takes int8 or uint8");
  }
  POOLPROOF_TRY(check_scale("x_scale", q.x_scale));
  POOLPROOF_TRY(check_scale("y_scale", q.y_scale));
  POOLPROOF_TRY(check_zero_point("x_zero_point", q.x_zero_point, dtype));
  POOLPROOF_TRY(check_zero_point("y_zero_point", q.y_zero_point, dtype));
  return Quantizer{Requantizing::then_shift, static_cast<float>(q.x_scale),
                   static_cast<int>(q.x_zero_point), static_cast<float>(q.y_scale),
                   static_cast<int>(q.y_zero_point)};
}

}  // namespace poolproof::detail
