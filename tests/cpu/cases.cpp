#include "cases.hpp"

#include <algorithm>
#include <optional>

#include <poolproof/parse.hpp>
#include <poolproof/rules.hpp>
#include <poolproof/text.hpp>

namespace poolproof::testing {
namespace {

/// One value from `low` to `high` for each of `count` axes.
Dims draw(Random& random, int count, Index low, Index high) {
  Dims values;
  for (int i = 0; i < count; ++i) values.push_back(random.between(low, high));
  return values;
}

/// Mostly small, so that the cases are quick.
Dims draw_small(Random& random, int count, Index low, Index usual, Index high) {
  return draw(random, count, low, random.one_in(4) ? high : usual);
}

Shape draw_shape(Random& random, int rank, Index channels, Index width) {
  Shape shape{random.between(1, 2), channels};
  for (int i = 1; i < rank; ++i) shape.push_back(random.between(1, rank == 2 ? 12 : 6));
  shape.push_back(width);
  return shape;
}

Format draw_format(Random& random, bool with_integers) {
  DType dtype = random.pick({DType::float32, DType::float32, DType::float32, DType::float64,
                             DType::float16, DType::bfloat16});
  if (with_integers && random.one_in(5))
    dtype = random.pick({DType::int64, DType::int8, DType::uint8});
  return {dtype, random.pick({Layout::contiguous, Layout::contiguous, Layout::channels_last})};
}

Target draw_onnx_target(Random& random) {
  const Target target = random.pick({Target::onnx(), Target::onnxruntime(), Target::onnxruntime(),
                                     Target::onnxruntime({1, 18}), Target::onnxruntime({1, 23})});
  return target.with_opset(random.pick({18, 18, 19, 22})).with_optimize(random.one_in(2));
}

onnx::AutoPad draw_auto_pad(Random& random) {
  using enum onnx::AutoPad;
  return random.one_in(5) ? random.pick({same_upper, same_lower, valid}) : notset;
}

Layer draw_torch_pool(Random& random, int rank) {
  const Dims kernel = draw_small(random, rank, 1, 4, 9);
  const Dims stride = draw_small(random, rank, 1, 4, 7);
  Dims padding;
  for (const Index size : kernel) padding.push_back(random.between(0, size / 2));
  const Dims outputs = random.one_in(3) ? Dims(1) : draw_small(random, rank, 1, 7, 20);
  switch (random.between(0, 6)) {
    case 0:
    case 1: {
      torch::AvgPool pool{kernel, stride, padding, random.one_in(2), random.one_in(2)};
      if (rank > 1 && random.one_in(5)) pool.divisor_override = random.pick({-3, -1, 7, 1000003});
      return {rank, pool};
    }
    case 2:
    case 3:
      return {rank, torch::MaxPool{kernel, stride, padding, draw_small(random, rank, 1, 1, 4),
                                   random.one_in(2), random.one_in(3)}};
    case 4:
      return {rank, torch::AdaptiveMaxPool{outputs, random.one_in(2)}};
    default:
      return {rank, torch::AdaptiveAvgPool{outputs}};
  }
}

Layer draw_onnx_pool(Random& random, int rank) {
  if (random.one_in(8)) {
    return random.one_in(2) ? Layer(onnx::GlobalAveragePool{}) : Layer(onnx::GlobalMaxPool{});
  }
  const Dims kernel = draw_small(random, rank, 1, 4, 9);
  const Dims strides = draw_small(random, rank, 1, 2, 6);
  const Dims dilations = random.one_in(4) ? draw(random, rank, 1, 4) : Dims();
  const onnx::AutoPad auto_pad = draw_auto_pad(random);
  Dims pads;
  for (int i = 0; auto_pad == onnx::AutoPad::notset && i < 2 * rank; ++i) {
    pads.push_back(random.between(random.one_in(12) ? -2 : 0, kernel[i % rank] - 1));
  }
  const Index ceil_mode = random.between(0, 1);
  const Index flag = random.between(0, 1);
  if (random.one_in(2))
    return onnx::AveragePool{kernel, strides, pads, dilations, auto_pad, ceil_mode, flag};
  return onnx::MaxPool{kernel,   strides,   pads, dilations,
                       auto_pad, ceil_mode, flag, random.one_in(3)};
}

Case described(const Plan& plan, const Layer& layer, const Target& target) {
  const Format format = plan.format();
  return {plan, to_string(layer) + " on " + to_string(plan.input_shape()) + " " +
                    std::string(name(format.dtype)) + " " + std::string(name(format.layout)) +
                    " as " + to_string(target) + " opset " + std::to_string(target.opset()) +
                    (target.optimize() ? "" : " unoptimised")};
}

std::optional<Case> if_it_has_values(const Layer& layer, const Shape& input, const Target& target,
                                     Format format) {
  const Result<Plan> planned = plan(layer, input, target, format);
  if (!planned || !planned->has_values()) return {};
  return described(*planned, layer, target);
}

}  // namespace

Case named_case(std::string_view layer, const Shape& input, Format format, const Target& target) {
  const Layer parsed = parse_layer(layer).value();
  return described(plan(parsed, input, target, format).value(), parsed, target);
}

Case random_pooling(Random& random, Index width) {
  for (;;) {
    const int rank = random.pick({1, 2, 2, 3});
    const Index channels = random.one_in(3) ? random.pick({16, 32, 37, 70}) : random.between(1, 9);
    const Shape input = draw_shape(random, rank, channels, width);
    const bool is_torch = random.one_in(2);
    const Layer layer = is_torch ? draw_torch_pool(random, rank) : draw_onnx_pool(random, rank);
    const Target target = is_torch ? Target::torch() : draw_onnx_target(random);
    if (element_count(input) > 300 * (width + 10)) continue;
    if (auto found = if_it_has_values(layer, input, target, draw_format(random, true)))
      return *found;
  }
}

Case random_quantized_pooling(Random& random, Index width) {
  for (;;) {
    const int rank = random.pick({1, 2, 2, 3});
    const Index channels = random.one_in(2) ? random.pick({16, 37, 70}) : random.between(1, 9);
    const Shape input = draw_shape(random, rank, channels, width);
    const bool is_signed = random.one_in(2);
    const auto list = [](const Dims& values) {
      std::string text = "[";
      for (const Index value : values) text += std::to_string(value) + ",";
      return text + "], ";
    };
    std::string text = random.pick({"QLinear", "QDQ"});
    if (random.one_in(3)) {
      text += "GlobalAveragePool(";
    } else {
      text += "AveragePool(kernel_shape=" + list(draw_small(random, rank, 1, 3, 7));
      text += "strides=" + list(draw_small(random, rank, 1, 2, 6));
      text += "pads=" + list(draw(random, 2 * rank, 0, 1));
      text += random.pick({"", "ceil_mode=1, ", "count_include_pad=1, "});
    }
    for (const std::string side : {"x", "y"}) {
      text += side + "_scale=" + random.pick({"1", "0.5", "0.1", "0.037", "1e-9"}) + ", ";
      text += side +
              "_zero_point=" + std::to_string(random.between(0, 255) - (is_signed ? 128 : 0)) +
              ", ";
    }
    const Format format{is_signed ? DType::int8 : DType::uint8, draw_format(random, false).layout};
    const Result<Layer> layer = parse_layer(text + ")");
    if (element_count(input) > 300 * (width + 10)) continue;
    if (auto found = if_it_has_values(layer.value(), input, draw_onnx_target(random), format))
      return *found;
  }
}

Case random_common_pooling(Random& random, Index width) {
  for (;;) {
    const Index size = random.pick({2, 3, 3, 3, 5, 9});
    const Dims kernel{size, random.one_in(8) ? random.between(1, 9) : size};
    const Index stride = size == 2 ? 2 : random.between(1, 2);
    const Index pad = random.between(0, std::min(kernel[0], kernel[1]) / 2);
    const bool ceil_mode = random.one_in(2);
    const Dims pads = draw(random, 4, random.one_in(8) ? -1 : 0, size - 1);
    const Layer layers[] = {
        {2, torch::AvgPool{kernel, stride, pad, ceil_mode, random.one_in(2)}},
        {2, torch::MaxPool{kernel, stride, pad, 1, ceil_mode}},
        onnx::AveragePool{kernel, {stride, stride}, pads, {}, {}, Index{ceil_mode}},
        onnx::MaxPool{kernel, {stride, stride}, pads, {}, {}, Index{ceil_mode}}};
    const Index which = random.pick({0, 0, 1, 1, 2, 3});
    const Index channels = random.one_in(3) ? random.pick({17, 64, 83}) : random.between(1, 9);
    const Shape input{1, channels, random.between(1, channels > 2 ? 12 : 150), width};
    const Target target = which < 2 ? Target::torch() : draw_onnx_target(random);
    if (auto found = if_it_has_values(layers[which], input, target, draw_format(random, true))) {
      return *found;
    }
  }
}

Case random_conv_transpose(Random& random, Index width) {
  for (;;) {
    const int rank = random.pick({1, 2, 2, 3});
    const bool is_depthwise = random.one_in(5);
    const Index groups = is_depthwise ? random.pick({8, 19, 70}) : random.pick({1, 1, 2, 3});
    const Index channels =
        groups * (is_depthwise ? 1 : random.between(1, random.one_in(4) ? 20 : 3));
    const Index outputs =
        random.one_in(2) ? random.between(1, 7) : random.pick({8, 16, 21, 40, 70});
    Shape weight{channels, is_depthwise ? 1 : outputs};
    for (const Index size : draw(random, rank, 1, 4)) weight.push_back(size);
    const Shape input = draw_shape(random, rank, channels, width);
    const Dims stride = draw_small(random, rank, 1, 2, 5);
    const Dims dilation = draw_small(random, rank, 1, 1, 3);
    Dims extra;
    for (const Index step : stride) extra.push_back(random.between(0, step - 1));
    const bool is_torch = random.one_in(2);
    const onnx::AutoPad auto_pad = draw_auto_pad(random);
    const Dims pads = auto_pad == onnx::AutoPad::notset ? draw(random, 2 * rank, 0, 3) : Dims();
    const Layer layer =
        is_torch ? Layer(rank, torch::ConvTranspose{weight, stride, draw(random, rank, 0, 2), extra,
                                                    groups, dilation})
                 : onnx::ConvTranspose{weight, {}, stride, pads, dilation, auto_pad, groups, extra};
    const Target target = is_torch ? Target::torch() : draw_onnx_target(random);
    const auto found = if_it_has_values(layer, input, target, draw_format(random, false));
    if (found && element_count(found->plan.output_shape()) < 500 * (width + 10)) return *found;
  }
}

}  // namespace poolproof::testing
