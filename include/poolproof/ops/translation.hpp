// What the operators' translations share.
//
// Each has `node_for`, from PyTorch's attributes to a node; `read_node`, from a node's attributes
// to a checked `Node`; and `torch_layer_for`, from that to PyTorch's. Inputs have a batch axis.
#pragma once

#include <poolproof/ops/onnx_node.hpp>
#include <poolproof/ops/torch_arguments.hpp>

namespace poolproof::detail {

constexpr Dims both_sides(const Dims& padding) {
  Dims pads = padding;
  for (const Index pad : padding) pads.push_back(pad);
  return pads;
}

/// Gives `node` the windows of adaptive pooling, or, where one window is the plane, returns
/// `Global` in its place.
template <class Global, class Pool>
constexpr Result<Layer> node_for_adaptive(Pool node, Dims output_size, const Shape& input,
                                          bool may_be_global) {
  POOLPROOF_TRY(resolve_output_size(output_size, input));
  if (may_be_global && all_equal(output_size, 1)) return Layer(Global{});
  Dims padding;
  for (int i = 0; i < output_size.size(); ++i) {
    const Index size = input[i + 2];
    const Slide slide =
        size > 0 && output_size[i] > 0 ? slide_for_adaptive(size, output_size[i]) : Slide{size, 0};
    if (slide.kernel == 0 || slide.pads.begin > max_pool_pad) {
      return refused(Cause::no_operator, {"output_size", i}, " is ", output_size[i],
                     " on an input of ", size,
                     ": ONNX has no adaptive pooling, and no fixed kernel and stride give these "
                     "windows");
    }
    node.kernel_shape.push_back(slide.kernel);
    node.strides.push_back(slide.stride);
    padding.push_back(slide.pads.begin);
  }
  if (!all_equal(padding, 0)) node.pads = both_sides(padding);
  return Layer(node);
}

/// The padding that PyTorch needs for the node's windows, if it is the same on both sides.
constexpr Result<Dims> even_padding(const Node& node) {
  Dims padding;
  for (int i = 0; i < node.rank(); ++i) {
    const bool transposed = node.operation == Operation::conv_transpose;
    const Margins pads = (transposed ? node.slide(i) : node.auto_padded_slide(i)).pads;
    if (pads.begin != pads.end) {
      return refused(Cause::no_operator, {node.has_auto_pad() ? "auto_pad" : "pads"}, " pads axis ",
                     i, " by ", pads.begin, " and ", pads.end,
                     ", but PyTorch pads both sides alike");
    }
    padding.push_back(pads.begin);
  }
  return padding;
}

/// With auto_pad, the specification's sizes do not depend on ceil_mode.
constexpr bool rounds_up(const Node& node) { return node.ceil_mode == 1 && !node.has_auto_pad(); }

constexpr Status refuse_dilation_in_torch(const Node& node, std::string_view pooling) {
  if (all_equal(node.dilations, 1)) return {};
  return refused(Cause::no_operator, {"dilations"}, " is ", node.dilations,
                 ", but PyTorch has no dilated ", pooling);
}

}  // namespace poolproof::detail
