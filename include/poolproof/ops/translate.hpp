// From any layer to its operator's translation.
#pragma once

#include <poolproof/ops/average_pool/translate.hpp>
#include <poolproof/ops/conv/translate.hpp>
#include <poolproof/ops/conv_transpose/translate.hpp>
#include <poolproof/ops/lp_pool/translate.hpp>
#include <poolproof/ops/max_pool/translate.hpp>
#include <poolproof/ops/max_unpool/translate.hpp>
#include <poolproof/ops/quantized_pool/translate.hpp>

namespace poolproof::detail {

/// Checks an input shape against a layer, and gives it a batch axis if it has none.
constexpr Status add_batch_axis(const Layer& layer, Shape& input) {
  POOLPROOF_TRY(check_shape("input", input));
  if (layer.dialect() != Dialect::torch) return {};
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

/// Requires a checked input with a batch axis.
constexpr Result<Layer> onnx_layer_for(const Layer& layer, const Shape& input) {
  return layer.visit([&]<class Attributes>(const Attributes& attributes) -> Result<Layer> {
    if constexpr (TorchAttributes<Attributes>) {
      return node_for(attributes, input);
    } else {
      return layer;
    }
  });
}

/// A node with the layer's windows. Unlike `onnx_layer_for`, it does not fail for a norm that ONNX
/// lacks.
constexpr Result<Layer> node_with_windows_of(const Layer& layer, const Shape& input) {
  if (!layer.is<torch::LpPool>()) return onnx_layer_for(layer, input);
  torch::LpPool squares = layer.as<torch::LpPool>();
  squares.norm_type = 2;
  return node_for(squares, input);
}

/// Reads and completes an ONNX layer into `node`.
constexpr Status read_layer_node(const Layer& layer, const Shape& input, int opset, Format format,
                                 Node& node) {
  POOLPROOF_TRY(begin_node(layer, input, opset, format, node));
  return layer.visit([&]<class Attributes>(const Attributes& attributes) -> Status {
    if constexpr (OnnxAttributes<Attributes>) {
      return read_node(attributes, node);
    } else {
      return invalid({"layer"}, " is not an ONNX node");
    }
  });
}

}  // namespace poolproof::detail
