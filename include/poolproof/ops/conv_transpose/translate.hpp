// Transposed convolution from one dialect to the other.
#pragma once

#include <poolproof/ops/translation.hpp>

namespace poolproof::detail {

/// Also turns `output_size` into the `output_padding` that gives it.
constexpr Status spread(torch::ConvTranspose& o, const Shape& input) {
  const int rank = input.size() - 2;
  POOLPROOF_TRY(spread_convolution(o, rank));
  POOLPROOF_TRY(per_axis("padding", o.padding, rank, 0));
  POOLPROOF_TRY(per_axis("output_padding", o.output_padding, rank, 0));
  for (int i = 0; i < rank; ++i) {
    POOLPROOF_TRY(check_upsampling({"stride", i}, input[i + 2], o.stride[i]));
  }
  if (o.output_size.empty()) return {};
  const int skipped = o.output_size.size() - rank;
  if (skipped < 0 || skipped > 2) {
    return invalid({"output_size"}, " is ", o.output_size, ", but must have ", rank,
                   " values, or be a whole shape");
  }
  for (int i = 0; i < rank; ++i) {
    const ConvAxis axis{input[i + 2], 1, o.weight[i + 2], o.stride[i], o.dilation[i]};
    const Index least = axis.uncropped() - 2 * o.padding[i];
    const Index wanted = o.output_size[skipped + i];
    if (wanted < least || wanted >= least + axis.stride) {
      return invalid({"output_size", skipped + i}, " is ", wanted, ", but PyTorch allows ", least,
                     " to ", least + axis.stride - 1, " for an input of ", axis.input);
    }
    o.output_padding[i] = wanted - least;
  }
  return {};
}

constexpr Result<Layer> node_for(torch::ConvTranspose o, const Shape& input) {
  POOLPROOF_TRY(spread(o, input));
  return Layer(onnx::ConvTranspose{
      .weight = o.weight,
      .kernel_shape = spatial_sizes(o.weight),
      .strides = o.stride,
      .pads = both_sides(o.padding),
      .dilations = o.dilation,
      .group = o.groups,
      .output_padding = all_equal(o.output_padding, 0) ? Dims{} : o.output_padding});
}

/// A negative output_padding passes, since some runtimes take it.
constexpr Status read_node(const onnx::ConvTranspose& from, Node& node) {
  node.output_padding = from.output_padding;
  node.output_shape = from.output_shape;
  POOLPROOF_TRY(read_convolution(from, node));
  POOLPROOF_TRY(complete_list("output_padding", node.output_padding, node.rank(), 0, -max_extent));
  return check_upsampling(node);
}

constexpr Result<Layer> torch_layer_for(const onnx::ConvTranspose& /*from*/, const Node& node) {
  const Result<Dims> padding = even_padding(node);
  POOLPROOF_TRY(padding);
  if (node.is_same() || !node.output_shape.empty()) {
    return refused(Cause::no_operator, {node.is_same() ? "auto_pad" : "output_shape"},
                   " is set, but PyTorch's transposed convolution derives no padding");
  }
  return Layer(node.rank(), torch::ConvTranspose{node.weight, node.strides, *padding,
                                                 node.output_padding, node.group, node.dilations});
}

}  // namespace poolproof::detail
