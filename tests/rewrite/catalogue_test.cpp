// Which entry the catalogue chooses, and what it says where it has none. The values are held
// against the real frameworks by tests/python/test_rewrite_sweep.py.
#include <string>

#include "rewrite/graphs.hpp"

namespace poolproof::testing {
namespace {

constexpr Target old_runtime = Target::onnxruntime({1, 23, 2});
constexpr Shape image = {1, 3, 64, 64};
constexpr Layer overhanging =
    torch::avg_pool2d({.kernel_size = 3, .stride = 2, .padding = 1, .ceil_mode = true});
constexpr Layer pyramid = torch::adaptive_avg_pool2d({.output_size = 6});

TEST_CASE("a node that is right is left as it is") {
  const Rewrite at_odd_size = rewrite(overhanging, Shape{1, 3, 5, 5}, old_runtime).value();
  CHECK_FALSE(at_odd_size.needed());
  CHECK(operators_of(at_odd_size) == "AveragePool");
  CHECK(attribute_of(at_odd_size.nodes()[0], "ceil_mode") == Dims{1});

  const Target fixed = Target::onnxruntime({1, 29});
  CHECK_FALSE(rewrite(overhanging, any_image, fixed)->needed());
  CHECK(rewrite(overhanging, any_image, fixed, {.portable = true})->needed());
}

TEST_CASE("an overhanging window gets a factor at a fixed size, and real zeros at any size") {
  const Rewrite fixed = rewrite(overhanging, image, old_runtime).value();
  CHECK(fixed.name() == "rescaled_pool");
  CHECK(fixed.exactness() == Exactness::rounding);

  const Rewrite dynamic = rewrite(overhanging, any_image, old_runtime).value();
  CHECK(dynamic.name() == "zero_border");
  CHECK(operators_of(dynamic) == "Pad Slice AveragePool");
  CHECK(fixed.cost() < dynamic.cost());
}

TEST_CASE("a last window that PyTorch drops is left out by the pads") {
  constexpr Layer pool = torch::max_pool2d({.kernel_size = 2, .padding = 1, .ceil_mode = true});
  const Target target = Target::onnxruntime({1, 19, 2});
  const Rewrite cheap = rewrite(pool, any_image, target, {.finite_inputs = true}).value();
  CHECK(to_string(cheap).ends_with(
      "\n  Y = MaxPool(X, kernel_shape=[2, 2], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=0)"));
  CHECK(cheap.exactness() == Exactness::finite_only);
  CHECK(rewrite(pool, any_image, target)->exactness() == Exactness::bit_identical);
}

TEST_CASE("an ONNX node has the specification's meaning, or on request PyTorch's") {
  const onnx::MaxPool node{
      .kernel_shape = {2, 2}, .strides = {2, 2}, .pads = {1, 1, 1, 1}, .ceil_mode = 1};
  const Shape input = {1, 3, 5, 5};
  const Target inference = Target::onnx_inference().with_opset(17);
  const RewriteOptions as_exported{.expected = Target::torch()};
  CHECK_FALSE(rewrite(node, input, inference)->needed());
  CHECK(rewrite(node, input, inference, as_exported)->needed());
  CHECK_FALSE(rewrite(node, input, old_runtime.with_opset(17), as_exported)->needed());
  CHECK(rewrite(node, input, old_runtime.with_opset(17))->name() == "per_axis");

  const onnx::MaxPool uneven{.kernel_shape = {2, 2}, .pads = {0, 0, 1, 1}};
  CHECK_FALSE(rewrite(uneven, input, old_runtime, as_exported).ok());
  CHECK_THAT(failure_of(rewrite(node, input, inference, {.expected = old_runtime}),
                        ErrorKind::unsupported),
             contains("expected is onnxruntime"));
}

TEST_CASE("divisor_override becomes a factor") {
  constexpr Layer sum = torch::avg_pool2d({.kernel_size = 2, .divisor_override = 1});
  const Rewrite found = rewrite(sum, any_image, Target::onnxruntime()).value();
  CHECK(operators_of(found) == "AveragePool Mul");
  CHECK(found.constants().at(0).reals == std::vector{4.0});
}

TEST_CASE("adaptive pooling has a rewrite at any size") {
  CHECK_FALSE(rewrite(pyramid, Shape{1, 3, 60, 60}, old_runtime)->needed());
  CHECK(rewrite(pyramid, image, old_runtime)->name() == "per_axis");
  CHECK(rewrite(pyramid, any_image, old_runtime)->name() == "per_axis");
  CHECK(rewrite(pyramid, any_image, old_runtime, {.exact = true})->name() == "ordered_sum");

  constexpr Layer maximum = torch::adaptive_max_pool2d({.output_size = 6, .return_indices = true});
  const Rewrite indexed = rewrite(maximum, any_image, old_runtime).value();
  CHECK(indexed.name() == "indexed_maximum");
  CHECK(indexed.outputs() == std::vector<std::string>{"Y", "Indices"});
}

TEST_CASE("output_padding comes out of the end pads, or is added behind the node") {
  torch::ConvTranspose up{.weight = {3, 3, 3, 3}, .stride = 2, .padding = 1, .output_padding = 1};
  const Target target = Target::tensorrt({5}).with_opset(9);
  const Rewrite cropped = rewrite(Layer(2, up), image, target, {.bias = false}).value();
  CHECK(cropped.inputs() == std::vector<std::string>{"X", "W"});
  CHECK(operators_of(cropped) == "ConvTranspose");
  CHECK(attribute_of(cropped.nodes()[0], "pads") == Dims{1, 1, 0, 0});
  CHECK(attribute_of(cropped.nodes()[0], "output_padding").empty());

  up.padding = 0;
  const Rewrite extended = rewrite(Layer(2, up), image, target).value();
  CHECK(operators_of(extended) == "ConvTranspose Pad Slice Unsqueeze Add");
  CHECK(extended.inputs() == std::vector<std::string>{"X", "W", "B"});
  CHECK(extended.nodes()[0].inputs == std::vector<std::string>{"X", "W"});
}

TEST_CASE("16-bit values are summed in float32") {
  const Rewrite found = rewrite(pyramid, image, old_runtime, {.dtype = DType::float16}).value();
  CHECK(attribute_of(found.nodes().front(), "to") == Dims{1});
  CHECK(attribute_of(found.nodes().back(), "to") == Dims{10});
}

TEST_CASE("where there is no exact rewrite, the error says why") {
  const auto why = [](const Layer& layer, const Target& target) {
    return failure_of(rewrite(layer, image, target, {.exact = true}), ErrorKind::unsupported);
  };
  CHECK_THAT(why(torch::adaptive_avg_pool2d({.output_size = 1}), old_runtime),
             contains("cascaded partial sums"));
  CHECK_THAT(why(torch::conv_transpose2d({.weight = {3, 3, 3, 3}}), old_runtime),
             contains("no portable order of additions"));
  CHECK_THAT(why(pyramid, Target::tensorrt({8})), contains("tensorrt adds is not known"));
  CHECK_THAT(why(pyramid, old_runtime.with_opset(10)), contains("CumSum from opset 11"));
}

TEST_CASE("where there is no rewrite, the error says why") {
  const auto why = [](const Layer& layer, const ShapeRange& input, const Target& target) {
    return failure_of(rewrite(layer, input, target), ErrorKind::unsupported);
  };
  CHECK_THAT(why(pyramid, any_image, old_runtime.with_opset(10)), contains("Range from opset 11"));
  CHECK_THAT(why(pyramid, any_image, old_runtime.with_opset(6)), contains("at least 7"));
  CHECK_THAT(why(pyramid, any_image, Target::tensorrt({7}).with_opset(11)),
             contains("this TensorRT is not known to support"));
  CHECK_THAT(
      why(onnx::AveragePool{.kernel_shape = {1, 1}, .pads = {1, 1, 1, 1}}, any_image, old_runtime),
      contains("a window holds no input"));
  const onnx::Conv same{.weight = {3, 3, 3, 3},
                        .strides = {2, 2},
                        .dilations = {2, 2},
                        .auto_pad = onnx::AutoPad::same_upper};
  CHECK_THAT(why(same, any_image, old_runtime), contains("give a fixed size"));
  CHECK_THAT(why(torch::avg_pool2d({.kernel_size = 40'000, .divisor_override = 1}), any_image,
                 old_runtime),
             contains("the limit is 32768"));
  CHECK_THAT(why(torch::avg_pool2d({.kernel_size = 5000, .stride = 1, .padding = 2500}), any_image,
                 old_runtime),
             contains("the limit is 4096"));
}

TEST_CASE("a malformed request is named") {
  const auto why = [](const ShapeRange& input, const Target& target, const RewriteOptions& asked) {
    return failure_of(rewrite(overhanging, input, target, asked), ErrorKind::invalid);
  };
  CHECK_THAT(why(any_image, Target::torch(), {}), contains("target is torch"));
  CHECK_THAT(why(any_image, old_runtime.with_opset(0), {}), contains("opset is 0"));
  CHECK_THAT(why({image, {1, 3, 8, 64}}, old_runtime, {}), contains("input[2] runs from 64 to 8"));
  CHECK_THAT(why({image, {3, 64, 64}}, old_runtime, {}), contains("differ in rank"));
  CHECK_THAT(why({{8, 8}, {8, 8}}, old_runtime, {}), contains("needs rank 4"));
  CHECK_THAT(why(any_image, old_runtime, {.zero_pad = {1, 1}}), contains("needs 4 values"));
  CHECK_THAT(why(any_image, old_runtime, {.zero_pad = {0, -1, 0, 0}}), contains("zero_pad[1]"));
}

TEST_CASE("the size of a rewrite does not follow the size of the input") {
  constexpr Layer pool = torch::adaptive_avg_pool1d({.output_size = 1'000'003});
  const bool exact = GENERATE(false, true);
  const Rewrite found =
      rewrite(pool, Shape{1, 1, Index{1} << 40}, old_runtime, {.exact = exact}).value();
  for (const RewriteConstant& constant : found.constants()) {
    CHECK(element_count(constant.shape) < 10);
  }
}

TEST_CASE("a converter can emit a rewrite with its own builder") {
  std::string emitted;
  const auto emit = [&](const auto& part) {
    if constexpr (requires { part.op_type; }) {
      emitted += part.op_type + " ";
    } else {
      emitted += part.name + " ";
    }
  };
  const Layer layer = torch::avg_pool2d({.kernel_size = 2, .divisor_override = 1});
  const Target target = Target::onnxruntime({1, 23, 2}).with_opset(13);
  const Result<Rewrite> found = rewrite(layer, Shape{1, 3, 8, 8}, target);
  if (found && found->needed()) {
    for (const RewriteConstant& constant : found->constants()) emit(constant);
    for (const RewriteNode& node : found->nodes()) emit(node);
  }
  CHECK(emitted == "c1 AveragePool Mul ");
}

}  // namespace
}  // namespace poolproof::testing
