// Max pooling from one dialect to the other.
#pragma once

#include <poolproof/ops/translation.hpp>

namespace poolproof::detail {

constexpr Kernel kernel_of(const torch::MaxPool& o) {
  return {o.kernel_size, o.stride, o.padding, o.dilation, o.ceil_mode};
}

constexpr Result<Layer> node_for(const torch::MaxPool& o, const Shape& input) {
  Kernel k = kernel_of(o);
  POOLPROOF_TRY(k.spread(input.size() - 2));
  return Layer(onnx::MaxPool{.kernel_shape = k.kernel_size,
                             .strides = k.stride,
                             .pads = both_sides(k.padding),
                             .dilations = all_equal(k.dilation, 1) ? Dims{} : k.dilation,
                             .ceil_mode = o.ceil_mode ? 1 : 0,
                             .indices = o.return_indices});
}

constexpr Result<Layer> node_for(const torch::AdaptiveMaxPool& o, const Shape& input) {
  return node_for_adaptive<onnx::GlobalMaxPool>(onnx::MaxPool{.indices = o.return_indices},
                                                o.output_size, input, !o.return_indices);
}

constexpr Status read_node(const onnx::MaxPool& from, Node& node) {
  node.storage_order = from.storage_order;
  node.indices = from.indices;
  POOLPROOF_TRY(read_pool(from, Reduction::maximum, node));
  POOLPROOF_TRY(node.needs_opset(10, "ceil_mode", node.ceil_mode != 0));
  POOLPROOF_TRY(node.needs_opset(8, "storage_order", node.storage_order != 0));
  POOLPROOF_TRY(node.needs_opset(8, "indices", node.indices));
  return node.needs_opset(10, "dilations", node.has_dilations);
}

constexpr Status read_node(onnx::GlobalMaxPool /*from*/, Node& node) {
  return read_global_pool(Reduction::maximum, node);
}

constexpr Result<Layer> torch_layer_for(const onnx::MaxPool& /*from*/, const Node& node) {
  const Result<Dims> padding = even_padding(node);
  POOLPROOF_TRY(padding);
  return Layer(node.rank(), torch::MaxPool{node.kernel_shape, node.strides, *padding,
                                           node.dilations, rounds_up(node), node.indices});
}

constexpr Result<Layer> torch_layer_for(onnx::GlobalMaxPool /*from*/, const Node& node) {
  return Layer(node.rank(), torch::AdaptiveMaxPool{1});
}

}  // namespace poolproof::detail
