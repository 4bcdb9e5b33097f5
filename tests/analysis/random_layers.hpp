// Seeded random layers and targets, weighted toward the corners where conventions differ.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include <poolproof/format.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/targets.hpp>

namespace poolproof::testing {

/// A layer and the two sides to compare.
struct Question {
  Layer layer;
  Target expected;
  Target actual;
  Format format;
};

/// Convolutions take this many input channels.
inline constexpr Index conv_channels = 2;

class RandomLayers {
 public:
  explicit RandomLayers(std::uint64_t seed) : engine_(seed) {}

  /// The standard distributions differ between libraries, and the cases should not.
  Index between(Index least, Index most) {
    return least + static_cast<Index>(engine_() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool one_in(Index count) { return between(1, count) == 1; }

  /// About an average, a maximum or a convolution.
  Question question(int rank) {
    begin(rank);
    return about(one_in(2) ? torch_layer() : onnx_layer());
  }

  Question lp_or_unpool_question(int rank) {
    begin(rank);
    Question q = about(one_in(2) ? lp_pool() : max_unpool());
    if (q.format.dtype != DType::float16) q.format.dtype = DType::float32;
    return q;
  }

  Question quantized_question(int rank) {
    begin(rank);
    const onnx::Quantization scales = {0.1, between(0, 127), one_in(2) ? 0.1 : 0.25,
                                       between(0, 127)};
    auto pool = sliding_node<onnx::AveragePool>();
    pool.count_include_pad = between(0, 1);
    const Layer layers[] = {
        onnx::QDQAveragePool{pool, scales},
        onnx::QLinearAveragePool{pool.kernel_shape, pool.strides, pool.pads, pool.auto_pad,
                                 pool.ceil_mode, pool.count_include_pad, scales},
        onnx::QDQGlobalAveragePool{scales}, onnx::QLinearGlobalAveragePool{scales}};
    Question q = about(layers[between(0, 1) + (one_in(8) ? 2 : 0)]);
    q.format.dtype = one_in(2) ? DType::int8 : DType::uint8;
    return q;
  }

 private:
  void begin(int rank) {
    rank_ = rank;
    scale_ = one_in(6) ? between(6, 40) : between(2, 5);
  }

  Question about(const Layer& layer) {
    constexpr int opsets[] = {10, 11, 18, 18, 19, 19, 21, 22};
    const int opset = opsets[between(0, 7)];
    const Target expected = one_in(4) ? target(opset) : own_target(layer, opset);
    Format format;
    if (one_in(5)) format.layout = Layout::channels_last;
    if (one_in(8)) format.dtype = DType::float16;
    const Target actual = target(opset);
    const bool any_type =
        is_pooling(layer.operation()) && has_every_type(expected) && has_every_type(actual);
    if (any_type && one_in(5)) {
      format = {all_dtypes[between(1, 6)], static_cast<Layout>(between(0, 1))};
    }
    return {layer, expected, actual, format};
  }

  /// Any listed release of any runtime in the registry.
  Target target(int opset) {
    const bool optimize = !one_in(4);
    const std::vector<Target> targets = every_target(opset, optimize);
    const Target drawn = targets[static_cast<std::size_t>(between(0, std::ssize(targets) - 1))];
    return one_in(3) ? drawn.with_producer(torch_producer).with_default_omitted(one_in(2)) : drawn;
  }

  /// Whether the rules have an answer, if only a refusal, for each element type.
  static bool has_every_type(const Target& target) {
    const Result<Plan> planned = plan(torch::max_pool1d({.kernel_size = 1}), {1, 1, 1},
                                      target.with_opset(default_opset), {DType::float64});
    return planned || planned.error().kind() != ErrorKind::unsupported;
  }

  Dims per_axis(Index least, Index most) {
    Dims values;
    for (int i = 0; i < rank_; ++i) values.push_back(between(least, most));
    return values;
  }
  Dims sizes() { return per_axis(1, scale_); }
  Dims strides() { return one_in(3) ? per_axis(1, 2) : sizes(); }
  Dims dilations() { return per_axis(1, one_in(3) ? 3 : 1); }

  static Shape weight(const Dims& kernel) {
    Shape shape{conv_channels, conv_channels};
    for (const Index size : kernel) shape.push_back(size);
    return shape;
  }

  Dims below(const Dims& limits) {
    Dims values;
    for (const Index limit : limits) values.push_back(between(0, limit - 1));
    return values;
  }

  Dims output_size() {
    Dims sizes = per_axis(1, one_in(4) ? 1 : 9);
    if (one_in(5)) sizes[static_cast<int>(between(0, rank_ - 1))] = torch::none;
    return sizes;
  }

  Layer torch_layer() {
    const Dims kernel = sizes();
    const Dims stride = strides();
    const bool padded = !one_in(3);
    Dims padding;
    for (const Index size : kernel) padding.push_back(padded ? between(0, size / 2) : 0);
    const Index kind = between(0, 9);
    if (kind < 4) {
      torch::AvgPool pool{kernel, stride, padding, !one_in(4), !one_in(3)};
      if (rank_ > 1 && one_in(6)) pool.divisor_override = one_in(2) ? element_count(kernel) : 4;
      return {rank_, pool};
    }
    if (kind < 6) {
      return {rank_, torch::MaxPool{kernel, stride, padding, dilations(), !one_in(4), one_in(5)}};
    }
    if (kind == 6) return {rank_, torch::AdaptiveAvgPool{output_size()}};
    if (kind == 7 && one_in(2)) return {rank_, torch::AdaptiveMaxPool{output_size(), one_in(3)}};
    if (kind == 7) return {rank_, torch::Conv{weight(kernel), stride, padding, dilations()}};
    torch::ConvTranspose up{weight(kernel), stride, per_axis(0, scale_), per_axis(0, 2)};
    up.dilation = dilations();
    if (rank_ == 1 && one_in(3)) up.output_size = per_axis(1, 200);
    return {rank_, up};
  }

  template <class Node>
  Node sliding_node() {
    Node node;
    node.kernel_shape = sizes();
    node.strides = strides();
    if (one_in(3)) node.dilations = per_axis(1, 3);
    if (one_in(2)) node.auto_pad = static_cast<onnx::AutoPad>(between(1, 3));
    if (node.auto_pad == onnx::AutoPad::notset ? !one_in(4) : one_in(10)) {
      node.pads = below(node.kernel_shape);
      for (const Index pad : below(node.kernel_shape)) node.pads.push_back(pad);
      if (one_in(6)) node.pads[static_cast<int>(between(0, 2 * rank_ - 1))] = between(-3, 9);
    }
    if constexpr (requires { node.weight; }) node.weight = weight(node.kernel_shape);
    if constexpr (requires { node.ceil_mode; }) node.ceil_mode = between(0, 1);
    return node;
  }

  Layer onnx_layer() {
    const Index kind = between(0, 19);
    if (kind < 8) {
      auto node = sliding_node<onnx::AveragePool>();
      node.count_include_pad = between(0, 1);
      return node;
    }
    if (kind < 12) {
      auto node = sliding_node<onnx::MaxPool>();
      node.indices = one_in(6);
      return node;
    }
    if (kind < 14) return sliding_node<onnx::Conv>();
    if (kind == 14) return one_in(2) ? Layer(onnx::GlobalMaxPool{}) : onnx::GlobalAveragePool{};
    auto node = sliding_node<onnx::ConvTranspose>();
    if (one_in(2)) node.output_padding = one_in(4) ? per_axis(0, 3) : below(node.strides);
    if (one_in(2)) node.output_shape = per_axis(1, one_in(2) ? 20 : 280);
    return node;
  }

  Layer lp_pool() {
    const Index p = between(1, 4);
    if (one_in(2))
      return {rank_, torch::LpPool{one_in(8) ? 1.5 : static_cast<double>(p), sizes(), strides(),
                                   !one_in(3)}};
    if (one_in(6)) return onnx::GlobalLpPool{p};
    auto node = sliding_node<onnx::LpPool>();
    node.p = p;
    return node;
  }

  Layer max_unpool() {
    const Dims kernel = sizes();
    const Dims stride = strides();
    const Dims wanted = one_in(2) ? Dims{} : per_axis(1, one_in(2) ? 20 : 280 / rank_);
    if (one_in(2))
      return {rank_, torch::MaxUnpool{kernel, stride, one_in(2) ? below(kernel) : 0, wanted}};
    onnx::MaxUnpool node{kernel, stride, below(kernel)};
    for (const Index pad : below(kernel)) node.pads.push_back(pad);
    if (!wanted.empty()) node.output_shape = {between(1, 2), conv_channels};
    for (const Index size : wanted) node.output_shape.push_back(size);
    return node;
  }

  std::mt19937_64 engine_;
  int rank_ = 1;
  Index scale_ = 3;  ///< The largest kernel and stride of the current layer.
};

}  // namespace poolproof::testing
