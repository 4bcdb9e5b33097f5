// Convolution from one dialect to the other.
#pragma once

#include <poolproof/ops/translation.hpp>

namespace poolproof::detail {

constexpr Status spread(torch::Conv& o, const Shape& input) {
  const int rank = input.size() - 2;
  POOLPROOF_TRY(spread_convolution(o, rank));
  if (o.padding.named()) return {};
  Dims sizes = o.padding.sizes();
  POOLPROOF_TRY(per_axis("padding", sizes, rank, 0));
  o.padding = sizes;
  return {};
}

constexpr Result<Layer> node_for(torch::Conv o, const Shape& input) {
  POOLPROOF_TRY(spread(o, input));
  onnx::Conv node{.weight = o.weight,
                  .kernel_shape = spatial_sizes(o.weight),
                  .strides = o.stride,
                  .dilations = o.dilation,
                  .group = o.groups};
  if (!o.padding.named()) {
    node.pads = both_sides(o.padding.sizes());
  } else {
    const bool same = o.padding.named() == torch::NamedPadding::same;
    node.auto_pad = same ? onnx::AutoPad::same_upper : onnx::AutoPad::valid;
  }
  return Layer(node);
}

constexpr Status read_node(const onnx::Conv& from, Node& node) {
  return read_convolution(from, node);
}

constexpr Result<Layer> torch_layer_for(const onnx::Conv& /*from*/, const Node& node) {
  torch::Conv conv{node.weight, node.strides, torch::NamedPadding::same, node.dilations,
                   node.group};
  if (node.is_upper() && all_equal(node.strides, 1)) return Layer(node.rank(), conv);
  const Result<Dims> padding = even_padding(node);
  POOLPROOF_TRY(padding);
  conv.padding = *padding;
  return Layer(node.rank(), conv);
}

}  // namespace poolproof::detail
