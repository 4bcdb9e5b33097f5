// The same layer in the other framework's words.
#pragma once

#include <poolproof/conventions/torch.hpp>
#include <poolproof/conventions/torch_conv.hpp>
#include <poolproof/detail/onnx_node.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>

namespace poolproof {
namespace detail {

/// Checks an input shape against a layer, and gives it a batch axis if it has none.
constexpr Status add_batch_axis(const Layer& layer, Shape& input) {
  POOLPROOF_TRY(check_shape("input", input));
  if (layer.framework() != Framework::torch) return {};
  const int rank = layer.spatial_rank();
  if (rank < 1 || rank > max_spatial_rank) {
    return invalid({"spatial_rank"}, " is ", rank, ", but must be 1, 2 or 3");
  }
  if (input.size() != rank + 1 && input.size() != rank + 2) {
    return invalid({"input"}, " has shape ", input, ", of rank ", input.size(), ", but a ", rank,
                   "-D layer needs rank ", rank + 2, ", or ", rank + 1, " without a batch axis");
  }
  if (layer.is<torch::ConvTranspose>()) {
    const Dims& sizes = layer.as<torch::ConvTranspose>().output_size;
    if (!sizes.empty() && sizes.size() != rank && sizes.size() != input.size()) {
      return invalid({"output_size"}, " is ", sizes, ", but must have ", rank, " or ", input.size(),
                     " values for an input of shape ", input);
    }
  }
  if (input.size() == rank + 2) return {};
  Shape batched = 1;
  for (const Index size : input) batched.push_back(size);
  input = batched;
  return {};
}

constexpr Dims both_sides(const Dims& padding) {
  Dims pads = padding;
  for (const Index pad : padding) pads.push_back(pad);
  return pads;
}

constexpr Result<Layer> node_for(const torch::AvgPool& o, const Shape& input) {
  torch_rules::Kernel k = torch_rules::kernel_of(o);
  POOLPROOF_TRY(k.spread(input.size() - 2));
  return Layer(onnx::AveragePool{.kernel_shape = k.kernel_size,
                                 .strides = k.stride,
                                 .pads = both_sides(k.padding),
                                 .ceil_mode = o.ceil_mode ? 1 : 0,
                                 .count_include_pad = o.count_include_pad ? 1 : 0});
}

constexpr Result<Layer> node_for(const torch::MaxPool& o, const Shape& input) {
  torch_rules::Kernel k = torch_rules::kernel_of(o);
  POOLPROOF_TRY(k.spread(input.size() - 2));
  return Layer(onnx::MaxPool{.kernel_shape = k.kernel_size,
                             .strides = k.stride,
                             .pads = both_sides(k.padding),
                             .dilations = all_equal(k.dilation, 1) ? Dims{} : k.dilation,
                             .ceil_mode = o.ceil_mode ? 1 : 0,
                             .indices = o.return_indices});
}

/// Gives `node` the windows of adaptive pooling, or, where one window is the plane, returns
/// `Global` in its place.
template <class Global, class Pool>
constexpr Result<Layer> node_for_adaptive(Pool node, Dims output_size, const Shape& input,
                                          bool may_be_global) {
  POOLPROOF_TRY(torch_rules::resolve_output_size(output_size, input));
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

constexpr Result<Layer> node_for(const torch::AdaptiveAvgPool& o, const Shape& input) {
  return node_for_adaptive<onnx::GlobalAveragePool>(onnx::AveragePool{}, o.output_size, input,
                                                    true);
}

constexpr Result<Layer> node_for(const torch::AdaptiveMaxPool& o, const Shape& input) {
  return node_for_adaptive<onnx::GlobalMaxPool>(onnx::MaxPool{.indices = o.return_indices},
                                                o.output_size, input, !o.return_indices);
}

constexpr Result<Layer> node_for(torch::Conv o, const Shape& input) {
  POOLPROOF_TRY(torch_rules::spread(o, input));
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

constexpr Result<Layer> node_for(torch::ConvTranspose o, const Shape& input) {
  POOLPROOF_TRY(torch_rules::spread(o, input));
  return Layer(onnx::ConvTranspose{
      .weight = o.weight,
      .kernel_shape = spatial_sizes(o.weight),
      .strides = o.stride,
      .pads = both_sides(o.padding),
      .dilations = o.dilation,
      .group = o.groups,
      .output_padding = all_equal(o.output_padding, 0) ? Dims{} : o.output_padding});
}

/// Requires a checked input with a batch axis.
constexpr Result<Layer> node_for(const Layer& layer, const Shape& input) {
  return layer.visit([&]<class Attributes>(const Attributes& attributes) -> Result<Layer> {
    if constexpr (TorchAttributes<Attributes>) {
      return node_for(attributes, input);
    } else {
      return layer;
    }
  });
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

constexpr Result<Layer> torch_layer_for(const Node& node) {
  const int rank = node.rank();
  if (node.global) {
    if (node.is_average()) return Layer(rank, torch::AdaptiveAvgPool{1});
    return Layer(rank, torch::AdaptiveMaxPool{1});
  }
  if (node.operation == Operation::conv && node.is_upper() && all_equal(node.strides, 1)) {
    return Layer(rank, torch::Conv{node.weight, node.strides, torch::NamedPadding::same,
                                   node.dilations, node.group});
  }
  const Result<Dims> padding = even_padding(node);
  POOLPROOF_TRY(padding);
  const bool ceil_mode = node.ceil_mode == 1 && !node.has_auto_pad();
  if (node.is_average()) {
    if (!all_equal(node.dilations, 1)) {
      return refused(Cause::no_operator, {"dilations"}, " is ", node.dilations,
                     ", but PyTorch has no dilated average pooling");
    }
    return Layer(rank, torch::AvgPool{node.kernel_shape, node.strides, *padding, ceil_mode,
                                      node.count_include_pad != 0});
  }
  if (node.is_pool()) {
    return Layer(rank, torch::MaxPool{node.kernel_shape, node.strides, *padding, node.dilations,
                                      ceil_mode, node.indices});
  }
  if (node.operation == Operation::conv) {
    return Layer(rank,
                 torch::Conv{node.weight, node.strides, *padding, node.dilations, node.group});
  }
  if (node.is_same() || !node.output_shape.empty()) {
    return refused(Cause::no_operator, {node.is_same() ? "auto_pad" : "output_shape"},
                   " is set, but PyTorch's transposed convolution derives no padding");
  }
  return Layer(rank, torch::ConvTranspose{node.weight, node.strides, *padding, node.output_padding,
                                          node.group, node.dilations});
}

}  // namespace detail

/// The single standard ONNX node with a PyTorch layer's attributes, as an exporter writes it.
///
/// The node need not compute the same: `compare` says whether it does. `divisor_override` is
/// dropped. Adaptive pooling becomes the one node with the same windows on this input, and is
/// refused where there is none. An ONNX layer is returned as it is.
[[nodiscard]] constexpr Result<Layer> to_onnx(const Layer& layer, Shape input) {
  POOLPROOF_TRY(detail::add_batch_axis(layer, input));
  return detail::node_for(layer, input);
}

/// The PyTorch layer with an ONNX node's attributes, or a refusal where PyTorch has no words for
/// them. A PyTorch layer is returned as it is.
[[nodiscard]] constexpr Result<Layer> to_torch(const Layer& layer, const Shape& input) {
  if (layer.framework() == Framework::torch) return layer;
  POOLPROOF_TRY(detail::check_shape("input", input));
  detail::Node node;
  POOLPROOF_TRY(detail::read_node(layer, input, newest_opset, {}, node));
  return detail::torch_layer_for(node);
}

}  // namespace poolproof
