// The same layer in the other dialect.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <poolproof/layer.hpp>
#include <poolproof/ops/translate.hpp>
#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>

namespace poolproof {

/// The single standard ONNX node with a PyTorch layer's attributes.
///
/// The node need not compute the same: `compare` says whether it does. `divisor_override` is
/// dropped. Adaptive pooling becomes the one node with the same windows on this input, and is
/// refused where there is none. An ONNX layer is returned as it is.
[[nodiscard]] constexpr Result<Layer> to_onnx(const Layer& layer, Shape input) {
  POOLPROOF_TRY(detail::add_batch_axis(layer, input));
  return detail::onnx_layer_for(layer, input);
}

/// The PyTorch layer with an ONNX node's attributes, or a refusal where PyTorch has no words for
/// them. A PyTorch layer is returned as it is.
[[nodiscard]] constexpr Result<Layer> to_torch(const Layer& layer, const Shape& input) {
  if (layer.dialect() == Dialect::torch) return layer;
  POOLPROOF_TRY(detail::check_shape("input", input));
  detail::Node node;
  POOLPROOF_TRY(detail::read_layer_node(layer, input, newest_opset, {}, node));
  return layer.visit([&]<class Attributes>(const Attributes& attributes) -> Result<Layer> {
    if constexpr (detail::OnnxAttributes<Attributes>) {
      return detail::torch_layer_for(attributes, node);
    } else {
      return layer;
    }
  });
}

}  // namespace poolproof

#endif
