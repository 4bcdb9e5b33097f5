// Average pooling from one dialect to the other.
#pragma once

#include <poolproof/ops/translation.hpp>

namespace poolproof::detail {

constexpr Kernel kernel_of(const torch::AvgPool& o) {
  return {o.kernel_size, o.stride, o.padding, 1, o.ceil_mode};
}

constexpr Result<Layer> node_for(const torch::AvgPool& o, const Shape& input) {
  Kernel k = kernel_of(o);
  POOLPROOF_TRY(k.spread(input.size() - 2));
  return Layer(onnx::AveragePool{.kernel_shape = k.kernel_size,
                                 .strides = k.stride,
                                 .pads = both_sides(k.padding),
                                 .ceil_mode = o.ceil_mode ? 1 : 0,
                                 .count_include_pad = o.count_include_pad ? 1 : 0});
}

constexpr Result<Layer> node_for(const torch::AdaptiveAvgPool& o, const Shape& input) {
  return node_for_adaptive<onnx::GlobalAveragePool>(onnx::AveragePool{}, o.output_size, input,
                                                    true);
}

constexpr Status read_node(const onnx::AveragePool& from, Node& node) {
  node.count_include_pad = from.count_include_pad;
  POOLPROOF_TRY(read_pool(from, Reduction::average, node));
  POOLPROOF_TRY(node.needs_opset(10, "ceil_mode", node.ceil_mode != 0));
  POOLPROOF_TRY(node.needs_opset(7, "count_include_pad", node.count_include_pad != 0));
  return node.needs_opset(19, "dilations", node.has_dilations);
}

constexpr Status read_node(onnx::GlobalAveragePool /*from*/, Node& node) {
  return read_global_pool(Reduction::average, node);
}

constexpr Result<Layer> torch_layer_for(const onnx::AveragePool& /*from*/, const Node& node) {
  const Result<Dims> padding = even_padding(node);
  POOLPROOF_TRY(padding);
  POOLPROOF_TRY(refuse_dilation_in_torch(node, "average pooling"));
  return Layer(node.rank(), torch::AvgPool{node.kernel_shape, node.strides, *padding,
                                           rounds_up(node), node.count_include_pad != 0});
}

constexpr Result<Layer> torch_layer_for(onnx::GlobalAveragePool /*from*/, const Node& node) {
  return Layer(node.rank(), torch::AdaptiveAvgPool{1});
}

}  // namespace poolproof::detail
