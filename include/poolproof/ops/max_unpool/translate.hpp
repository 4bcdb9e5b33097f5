// Unpooling from one dialect to the other.
#pragma once

#include <poolproof/core/unpool_plan.hpp>
#include <poolproof/ops/translation.hpp>

namespace poolproof::detail {

/// The output's size along an axis unless another is asked for: the least input from which a pool
/// with these attributes, in floor mode, gives this many cells.
constexpr Index unpooled_size(const Slide& s) {
  return (s.input - 1) * s.stride + s.kernel - s.pads.begin - s.pads.end;
}

/// Also leaves only the spatial sizes in `output_size`, and checks that they fit the input.
constexpr Status spread(torch::MaxUnpool& o, const Shape& input) {
  const int rank = input.size() - 2;
  Kernel k{o.kernel_size, o.stride, o.padding, 1, false};
  POOLPROOF_TRY(k.spread(rank));
  o = {k.kernel_size, k.stride, k.padding, o.output_size};
  for (int i = 0; i < rank; ++i)
    POOLPROOF_TRY(check_upsampling({"stride", i}, input[i + 2], o.stride[i]));
  if (o.output_size.empty()) return {};
  if (o.output_size.size() == rank + 2) o.output_size = spatial_sizes(o.output_size);
  if (o.output_size.size() != rank) {
    return invalid({"output_size"}, " is ", o.output_size, ", but must have ", rank, " or ",
                   rank + 2, " values");
  }
  POOLPROOF_TRY(check_values("output_size", o.output_size, 0));
  for (int i = 0; i < rank; ++i) {
    const Index usual = unpooled_size(
        {input[i + 2], o.kernel_size[i], o.stride[i], 1, {o.padding[i], o.padding[i]}});
    if (magnitude(o.output_size[i] - usual) < o.stride[i]) continue;
    return invalid({"output_size", i}, " is ", o.output_size[i], ", but PyTorch allows ",
                   usual - o.stride[i] + 1, " to ", usual + o.stride[i] - 1, " for an input of ",
                   input[i + 2]);
  }
  return {};
}

constexpr Result<Layer> node_for(torch::MaxUnpool o, const Shape& input) {
  POOLPROOF_TRY(spread(o, input));
  onnx::MaxUnpool node{o.kernel_size, o.stride, both_sides(o.padding)};
  if (o.output_size.empty()) return Layer(node);
  node.output_shape = {input[0], input[1]};
  for (const Index size : o.output_size) node.output_shape.push_back(size);
  return Layer(node);
}

constexpr Status read_node(const onnx::MaxUnpool& from, Node& node) {
  node.kernel_shape = from.kernel_shape;
  node.strides = from.strides;
  node.pads = from.pads;
  node.output_shape = from.output_shape;
  POOLPROOF_TRY(require_kernel(node));
  POOLPROOF_TRY(complete_windows(node));
  POOLPROOF_TRY(check_upsampling(node));
  if (node.opset >= 9) return {};
  return refused(Cause::opset_too_old, {"opset"}, " is ", node.opset,
                 ", but MaxUnpool needs opset 9");
}

/// The node's geometry as ONNX describes it, for a runtime to accept or refuse.
constexpr Result<UnpoolPlan> unpool_plan(const Node& node) {
  const Dims& wanted = node.output_shape;
  if (!wanted.empty() && (wanted.size() != node.input.size() || wanted[0] != node.input[0] ||
                          wanted[1] != node.input[1])) {
    return invalid({"output_shape"}, " is ", wanted,
                   ", but must have the rank, the batch and the channels of the input, ",
                   node.input);
  }
  UnpoolPlan plan{node.input[0], node.input[1], {}, node.rank(), node.format, Indexing::tensor};
  for (int i = 0; i < plan.rank; ++i) {
    const Slide s = node.slide(i);
    plan.spatial(i) = {s.input,  wanted.empty() ? unpooled_size(s) : wanted[i + 2],
                       s.kernel, s.stride,
                       1,        s.pads.begin};
  }
  return plan;
}

constexpr Result<Layer> torch_layer_for(const onnx::MaxUnpool& /*from*/, const Node& node) {
  POOLPROOF_TRY(unpool_plan(node));
  const Result<Dims> padding = even_padding(node);
  POOLPROOF_TRY(padding);
  return Layer(node.rank(), torch::MaxUnpool{node.kernel_shape, node.strides, *padding,
                                             spatial_sizes(node.output_shape)});
}

}  // namespace poolproof::detail
