// The nodes that take integers to the numbers that they stand for, and back.
#pragma once

#include <vector>

#include <poolproof/rewrites/builder.hpp>

namespace poolproof::detail::rewrites {

/// A quantisation, for one element type.
struct Scales {
  onnx::Quantization values;
  DType dtype;

  /// The scale and the zero point of the input, or of the output.
  [[nodiscard]] std::vector<Value> of_input(Builder& graph) const {
    return constants(graph, values.x_scale, values.x_zero_point);
  }
  [[nodiscard]] std::vector<Value> of_output(Builder& graph) const {
    return constants(graph, values.y_scale, values.y_zero_point);
  }

 private:
  [[nodiscard]] std::vector<Value> constants(Builder& graph, double scale, Index zero_point) const {
    return {graph.scalar(DType::float32, scale),
            graph.scalar(dtype, static_cast<double>(zero_point))};
  }
};

inline Value dequantize(Builder& graph, const Value& x, const std::vector<Value>& scale_and_zero) {
  return graph.node("DequantizeLinear", {x, scale_and_zero[0], scale_and_zero[1]});
}

inline Value quantize(Builder& graph, const Value& x, const std::vector<Value>& scale_and_zero) {
  return graph.node("QuantizeLinear", {x, scale_and_zero[0], scale_and_zero[1]});
}

}  // namespace poolproof::detail::rewrites
