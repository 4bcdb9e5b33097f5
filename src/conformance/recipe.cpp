// A recipe in its framework's words.
#include <algorithm>

#include <poolproof/attributes.hpp>

#include "conformance/catalogue.hpp"

namespace poolproof::conformance::internal {
namespace {

bool all_are(const Dims& values, Index wanted) {
  return std::count(values.begin(), values.end(), wanted) == values.size();
}

Layer torch_layer(const Recipe& r) {
  const int rank = r.rank();
  const bool ceil_mode = r.ceil_mode != 0;
  switch (r.operation) {
    case Operation::average_pool:
      if (r.is_adaptive()) return {rank, torch::AdaptiveAvgPool{r.output_size}};
      return {rank, torch::AvgPool{r.kernel, r.strides, r.begins, ceil_mode, r.count_include_pad,
                                   r.divisor_override}};
    case Operation::max_pool:
      if (r.is_adaptive()) return {rank, torch::AdaptiveMaxPool{r.output_size, r.indices}};
      return {rank,
              torch::MaxPool{r.kernel, r.strides, r.begins, r.dilations, ceil_mode, r.indices}};
    case Operation::conv_transpose:
      return {rank, torch::ConvTranspose{weight_shape(r), r.strides, r.begins, r.output_padding,
                                         r.groups, r.dilations}};
    case Operation::conv:
    case Operation::lp_pool:  // The catalogue has neither of these.
    case Operation::max_unpool:
      break;
  }
  torch::Conv conv{weight_shape(r), r.strides, r.begins, r.dilations, r.groups};
  if (r.auto_pad == onnx::AutoPad::same_upper) conv.padding = torch::NamedPadding::same;
  if (r.auto_pad == onnx::AutoPad::valid) conv.padding = torch::NamedPadding::valid;
  return {rank, conv};
}

template <class Node>
Layer with_geometry(Node node, const Recipe& r) {
  node.kernel_shape = r.kernel;
  node.strides = r.strides;
  node.auto_pad = r.auto_pad;
  if (!all_are(r.dilations, 1)) node.dilations = r.dilations;
  const bool derived = r.auto_pad != onnx::AutoPad::notset || !r.output_size.empty();
  if (!derived || !all_are(r.begins, 0)) {
    node.pads = r.begins;
    for (const Index pad : r.ends) node.pads.push_back(pad);
  }
  return node;
}

Layer onnx_layer(const Recipe& r) {
  switch (r.operation) {
    case Operation::average_pool:
      if (r.is_adaptive()) return onnx::GlobalAveragePool{};
      return with_geometry(onnx::AveragePool{.ceil_mode = r.ceil_mode,
                                             .count_include_pad = r.count_include_pad ? 1 : 0},
                           r);
    case Operation::max_pool:
      if (r.is_adaptive()) return onnx::GlobalMaxPool{};
      return with_geometry(onnx::MaxPool{.ceil_mode = r.ceil_mode,
                                         .storage_order = r.column_major ? 1 : 0,
                                         .indices = r.indices},
                           r);
    case Operation::conv:
      return with_geometry(onnx::Conv{.weight = weight_shape(r), .group = r.groups}, r);
    case Operation::conv_transpose:
    case Operation::lp_pool:  // The catalogue has neither of these.
    case Operation::max_unpool:
      break;
  }
  onnx::ConvTranspose node{
      .weight = weight_shape(r), .group = r.groups, .output_shape = r.output_size};
  if (!all_are(r.output_padding, 0)) node.output_padding = r.output_padding;
  return with_geometry(node, r);
}

}  // namespace

std::string function_name(const Recipe& recipe) { return layer_name(layer_of(recipe)); }

Layer layer_of(const Recipe& recipe) {
  return recipe.dialect == Dialect::torch ? torch_layer(recipe) : onnx_layer(recipe);
}

Shape weight_shape(const Recipe& recipe) {
  if (recipe.is_pool()) return {};
  Shape shape = recipe.operation == Operation::conv
                    ? Shape{recipe.output_channels, recipe.input[1] / recipe.groups}
                    : Shape{recipe.input[1], recipe.output_channels / recipe.groups};
  for (const Index size : recipe.kernel) shape.push_back(size);
  return shape;
}

}  // namespace poolproof::conformance::internal
