#include "cases.hpp"

#include <initializer_list>

#include <poolproof/rules.hpp>
#include <poolproof/text.hpp>

namespace cuda_tests {
namespace {

using namespace poolproof;

Index between(Random& random, Index low, Index high) {
  return low + static_cast<Index>(random() % static_cast<std::uint64_t>(high - low + 1));
}

bool one_in(Random& random, Index chances) { return between(random, 1, chances) == 1; }

template <class T>
T pick(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random() % choices.size()];
}

Dims each_between(Random& random, int rank, Index low, Index high) {
  Dims values;
  for (int i = 0; i < rank; ++i) values.push_back(between(random, low, high));
  return values;
}

Format random_format(Random& random) {
  const DType floating =
      pick(random, {DType::float32, DType::float64, DType::float16, DType::bfloat16});
  const DType integer = pick(random, {DType::int64, DType::int8, DType::uint8});
  return {one_in(random, 10) ? integer : floating,
          one_in(random, 2) ? Layout::contiguous : Layout::channels_last};
}

Target random_onnx_target(Random& random) {
  const Target target = pick(random, {Target::onnx(), Target::onnxruntime(), Target::onnxruntime(),
                                      Target::onnxruntime({1, 17}), Target::onnxruntime({1, 23})});
  const int opset = pick(random, {12, 18, 19, 22});
  return target.with_opset(opset).with_optimize(one_in(random, 2));
}

Layer random_torch_pool(Random& random, int rank) {
  const Dims kernel = each_between(random, rank, 1, pick<Index>(random, {2, 3, 3, 4, 6, 13}));
  const Dims stride = each_between(random, rank, 1, pick<Index>(random, {1, 2, 3, 9}));
  const Dims outputs = each_between(random, rank, 1, pick<Index>(random, {1, 3, 12}));
  const Dims dilation = each_between(random, rank, 1, one_in(random, 4) ? 4 : 1);
  Dims padding;
  for (const Index size : kernel) padding.push_back(between(random, 0, size / 2));
  std::optional<Index> divisor;
  if (one_in(random, 6)) divisor = pick<Index>(random, {-1, -3, 7, 16777217});
  switch (between(random, 0, 6)) {
    case 0:
    case 1:
      return {rank, torch::AvgPool{kernel, stride, padding, one_in(random, 2), one_in(random, 2),
                                   divisor}};
    case 2:
    case 3:
    case 4:
      return {rank, torch::MaxPool{kernel, stride, padding, dilation, one_in(random, 2),
                                   one_in(random, 2)}};
    case 5:
      return {rank, torch::AdaptiveAvgPool{outputs}};
    default:
      return {rank, torch::AdaptiveMaxPool{outputs, one_in(random, 2)}};
  }
}

Layer random_onnx_pool(Random& random, int rank) {
  const auto largest = pick<Index>(random, {2, 3, 5});
  const Dims kernel = each_between(random, rank, 1, largest);
  const Dims strides = each_between(random, rank, 1, pick<Index>(random, {2, 4}));
  const Dims dilations = one_in(random, 4) ? each_between(random, rank, 1, 4) : Dims{};
  const auto auto_pad = static_cast<onnx::AutoPad>(one_in(random, 4) ? between(random, 1, 3) : 0);
  Dims pads;
  for (int i = 0; i < 2 * rank && auto_pad == onnx::AutoPad::notset; ++i) {
    pads.push_back(between(random, 0, kernel[i % rank] - (one_in(random, 8) ? 0 : 1)));
  }
  if (one_in(random, 8)) {
    return one_in(random, 2) ? Layer(onnx::GlobalAveragePool{}) : Layer(onnx::GlobalMaxPool{});
  }
  const Index ceil_mode = between(random, 0, 1);
  const Index flag = between(random, 0, 1);
  if (one_in(random, 2)) {
    return onnx::AveragePool{kernel, strides, pads, dilations, auto_pad, ceil_mode, flag};
  }
  return onnx::MaxPool{kernel,   strides,   pads, dilations,
                       auto_pad, ceil_mode, flag, one_in(random, 2)};
}

/// Sizes that make rows of 128 bytes come up often, because tiles treat those differently.
Shape random_input(Random& random, int rank, Index channels, Index elements) {
  while (true) {
    Shape shape = {between(random, 1, 3), channels};
    for (int i = 0; i < rank; ++i) {
      const auto longest = pick<Index>(random, {4, 12, 24, 200});
      shape.push_back(one_in(random, 8) ? pick<Index>(random, {8, 16, 32, 64})
                                        : between(random, 1, longest));
    }
    if (element_count(shape) <= elements) return shape;
  }
}

Setup random_setup(Random& random) {
  Setup setup;
  if (one_in(random, 2)) setup.tuning = cramped_tuning(random);
  if (one_in(random, 5)) setup.input_skew = static_cast<int>(between(random, 1, 7));
  if (one_in(random, 10)) setup.output_skew = 1;
  return setup;
}

}  // namespace

std::optional<Case> make_case(const Layer& layer, const Shape& input, const Target& target,
                              Format format) {
  const Result<Plan> made = plan(layer, input, target, format);
  if (!made || !made->has_values() || element_count(made->output_shape()) <= 0) return {};
  return Case{*made, to_string(layer) + " on " + to_string(input) + " as " + to_string(target) +
                         ", " + std::string(name(format.dtype)) + ", " +
                         std::string(name(format.layout))};
}

Tuning cramped_tuning(Random& random) {
  return {.launch_elements = pick<Index>(random, {1000, 1 << 20, 1 << 20}),
          .general_blocks = pick(random, {1, 3}),
          .busy_blocks = pick(random, {1, 1, 4}),
          .tile_bytes = pick(random, {128, 512, 2048, 16384}),
          .max_tile_bytes = pick(random, {512, 4096, 48 << 10}),
          .tile_threads = pick(random, {32, 64, 256}),
          .strip_rows = pick(random, {2, 5}),
          .direct_threads = pick(random, {32, 128}),
          .global_threads = pick(random, {32, 96, 512}),
          .tile_count = pick(random, {1, 4})};
}

Case random_quantized_case(Random& random) {
  while (true) {
    const int rank = pick(random, {1, 2, 2, 3});
    const Format format = {pick(random, {DType::int8, DType::uint8}), random_format(random).layout};
    const Index least = format.dtype == DType::int8 ? -128 : 0;
    const auto scale = [&] { return pick(random, {1.0, 0.1, 0.0234, 0.5}); };
    const onnx::Quantization scales = {scale(), between(random, least, least + 255), scale(),
                                       between(random, least, least + 255)};
    const Layer pool = random_onnx_pool(random, rank);
    if (pool.operation() != Operation::average_pool) continue;
    const Layer layer = pool.is_global()
                            ? Layer(onnx::QDQGlobalAveragePool{scales})
                            : onnx::QDQAveragePool{pool.as<onnx::AveragePool>(), scales};
    const Target target = one_in(random, 4) ? Target::torch() : random_onnx_target(random);
    std::optional<Case> test = make_case(
        layer, random_input(random, rank, pick<Index>(random, {1, 3, 16}), 2000), target, format);
    if (!test) continue;
    test->setup = random_setup(random);
    return *test;
  }
}

Case random_pool_case(Random& random) {
  while (true) {
    const int rank = pick(random, {1, 2, 2, 3});
    const bool on_torch = !one_in(random, 3);
    const Layer layer = on_torch ? random_torch_pool(random, rank) : random_onnx_pool(random, rank);
    const Target target = on_torch ? Target::torch() : random_onnx_target(random);
    const Format format = random_format(random);
    const auto channels = pick<Index>(random, {1, 2, 3, 5, 8, 8, 8, 12, 16, 16, 24, 37});
    std::optional<Case> test =
        make_case(layer, random_input(random, rank, channels, 4000), target, format);
    if (!test || element_count(test->plan.output_shape()) > 4000) continue;
    const bool averages = layer.operation() == Operation::average_pool;
    test->values =
        averages && one_in(random, 2) ? Values::spread : static_cast<Values>(between(random, 0, 5));
    test->setup = random_setup(random);
    return *test;
  }
}

Case random_conv_case(Random& random) {
  while (true) {
    const int rank = pick(random, {1, 2, 2, 3});
    const Index groups = between(random, 1, 3);
    Shape weight = {groups * pick<Index>(random, {1, 2, 3, 9, 33}),
                    pick<Index>(random, {1, 2, 4, 11, 35})};
    for (const Index size : each_between(random, rank, 1, 4)) weight.push_back(size);
    const Dims stride = each_between(random, rank, 1, pick<Index>(random, {2, 5}));
    const Dims dilation = each_between(random, rank, 1, pick<Index>(random, {1, 1, 6}));
    const Dims extra = each_between(random, rank, 0, 1);
    const bool on_torch = one_in(random, 2);
    const Dims pads = each_between(random, on_torch ? rank : 2 * rank, 0, 2);
    const bool same = one_in(random, 3);
    const Layer layer =
        on_torch
            ? Layer(rank, torch::ConvTranspose{weight, stride, pads, extra, groups, dilation})
            : Layer(onnx::ConvTranspose{weight,
                                        {},
                                        stride,
                                        same ? Dims{} : pads,
                                        dilation,
                                        same ? onnx::AutoPad::same_upper : onnx::AutoPad::notset,
                                        groups,
                                        extra});
    const Target target = on_torch ? Target::torch() : random_onnx_target(random);
    const Format format = random_format(random);
    std::optional<Case> test =
        make_case(layer, random_input(random, rank, weight[0], 3000), target, format);
    if (!test || element_count(test->plan.output_shape()) > 6000) continue;
    // A tile costs the same however little of it is used.
    if (element_count(weight) / weight[1] / weight[0] * groups > 32) continue;
    test->values = pick(random, {Values::whole, Values::whole, Values::rare_nan, Values::spread});
    test->setup = random_setup(random);
    return *test;
  }
}

}  // namespace cuda_tests
