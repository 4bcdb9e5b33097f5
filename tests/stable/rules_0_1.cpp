// A converter written against release 0.1: the header-only API.
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <poolproof/poolproof.hpp>

#include "support/catch.hpp"

namespace rules_0_1 {

namespace pp = poolproof;

constexpr pp::Layer ceil_pad = pp::torch::avg_pool2d({.kernel_size = 3,
                                                      .stride = 2,
                                                      .padding = 1,
                                                      .ceil_mode = true,
                                                      .count_include_pad = true,
                                                      .divisor_override = {}});
constexpr pp::Layer upsample = pp::torch::conv_transpose2d({.weight = {256, 256, 3, 3},
                                                            .stride = 2,
                                                            .padding = 1,
                                                            .output_padding = 1,
                                                            .groups = 1,
                                                            .dilation = 1,
                                                            .output_size = {}});
constexpr pp::Target old_runtime = pp::Target::onnxruntime({1, 23, 2});

static_assert(*pp::output_shape(ceil_pad, {1, 1, 4, 4}) == pp::Shape{1, 1, 3, 3});
static_assert(pp::compare(ceil_pad, {1, 1, 4, 4}, old_runtime)->verdict() == pp::Verdict::divisor);

pp::Shape shape_of(const pp::Layer& layer, const pp::Shape& input) {
  return pp::output_shape(layer, input).value();
}

TEST_CASE("0.1: PyTorch's layers") {
  using namespace pp::torch;
  const MaxPool max{.kernel_size = 2,
                    .stride = 2,
                    .padding = 0,
                    .dilation = 1,
                    .ceil_mode = true,
                    .return_indices = true};
  CHECK(shape_of(avg_pool1d({.kernel_size = 2}), {3, 8}) == pp::Shape{3, 4});
  CHECK(shape_of(avg_pool3d({.kernel_size = {1, 2, 4}}), {3, 8, 8, 8}) == pp::Shape{3, 8, 4, 2});
  CHECK(shape_of(max_pool1d(max), {1, 1, 5}) == pp::Shape{1, 1, 3});
  CHECK(shape_of(max_pool2d(max), {1, 5, 4}) == pp::Shape{1, 3, 2});
  CHECK(shape_of(max_pool3d(max), {1, 5, 4, 3}) == pp::Shape{1, 3, 2, 2});
  CHECK(shape_of(adaptive_avg_pool1d({.output_size = 6}), {1, 9}) == pp::Shape{1, 6});
  CHECK(shape_of(adaptive_avg_pool2d({.output_size = {6, none}}), {1, 9, 9}) == pp::Shape{1, 6, 9});
  CHECK(shape_of(adaptive_avg_pool3d({.output_size = 1}), {1, 2, 2, 2}) == pp::Shape{1, 1, 1, 1});
  const AdaptiveMaxPool adaptive{.output_size = 2, .return_indices = false};
  CHECK(shape_of(adaptive_max_pool1d(adaptive), {1, 9}) == pp::Shape{1, 2});
  CHECK(shape_of(adaptive_max_pool2d(adaptive), {1, 9, 9}) == pp::Shape{1, 2, 2});
  CHECK(shape_of(adaptive_max_pool3d(adaptive), {1, 9, 9, 9}) == pp::Shape{1, 2, 2, 2});
  CHECK(shape_of(conv1d({.weight = {4, 1, 3}, .stride = 1, .padding = NamedPadding::same}),
                 {1, 9}) == pp::Shape{4, 9});
  CHECK(shape_of(conv2d({.weight = {4, 1, 3, 3}, .padding = {1, 0}, .dilation = 1, .groups = 2}),
                 {2, 9, 9}) == pp::Shape{4, 9, 7});
  CHECK(shape_of(conv3d({.weight = {1, 1, 3, 3, 3}, .padding = NamedPadding::valid}),
                 {1, 3, 3, 3}) == pp::Shape{1, 1, 1, 1});
  CHECK(shape_of(conv_transpose1d({.weight = {1, 1, 3}}), {1, 4}) == pp::Shape{1, 6});
  CHECK(shape_of(upsample, {1, 256, 16, 32}) == pp::Shape{1, 256, 32, 64});
  CHECK(shape_of(conv_transpose3d({.weight = {1, 1, 1, 2, 3}}), {1, 1, 1, 1}) ==
        pp::Shape{1, 1, 2, 3});
  CHECK(shape_of(pp::Layer(1, AvgPool{.kernel_size = 2}), {3, 8}) == pp::Shape{3, 4});
}

TEST_CASE("0.1: ONNX's nodes") {
  using namespace pp::onnx;
  const std::vector<std::int64_t> kernel = {3, 3};
  const AveragePool average{.kernel_shape = kernel,
                            .strides = {2, 2},
                            .pads = {},
                            .dilations = {},
                            .auto_pad = AutoPad::same_upper,
                            .ceil_mode = 0,
                            .count_include_pad = 1};
  const MaxPool max{.kernel_shape = kernel,
                    .strides = {1, 1},
                    .pads = {1, 0, 1, 0},
                    .dilations = {1, 1},
                    .auto_pad = AutoPad::notset,
                    .ceil_mode = 0,
                    .storage_order = 1,
                    .indices = true};
  const Conv conv{.weight = {4, 1, 3, 3},
                  .kernel_shape = kernel,
                  .strides = {1, 1},
                  .pads = {},
                  .dilations = {1, 1},
                  .auto_pad = AutoPad::valid,
                  .group = 2};
  const ConvTranspose transposed{.weight = {2, 1, 3, 3},
                                 .kernel_shape = kernel,
                                 .strides = {2, 2},
                                 .pads = {1, 1, 1, 1},
                                 .dilations = {1, 1},
                                 .auto_pad = AutoPad::notset,
                                 .group = 1,
                                 .output_padding = {1, 1},
                                 .output_shape = {}};
  const pp::Shape input{1, 2, 8, 8};
  CHECK(shape_of(average, input) == pp::Shape{1, 2, 4, 4});
  CHECK(shape_of(max, input) == pp::Shape{1, 2, 8, 6});
  CHECK(shape_of(conv, input) == pp::Shape{1, 4, 6, 6});
  CHECK(shape_of(transposed, input) == pp::Shape{1, 1, 16, 16});
  CHECK(shape_of(GlobalAveragePool{}, input) == pp::Shape{1, 2, 1, 1});
  CHECK(shape_of(GlobalMaxPool{}, input) == pp::Shape{1, 2, 1, 1});
  CHECK(pp::name(AutoPad::same_lower) == "SAME_LOWER");

  const pp::Layer node = pp::to_onnx(ceil_pad, input).value();
  REQUIRE(node.is<AveragePool>());
  CHECK(node.as<AveragePool>().pads == pp::Dims{1, 1, 1, 1});
  CHECK(node.framework() == pp::Framework::onnx);
  CHECK(node.visit([](const auto& o) { return requires { o.count_include_pad; }; }));
  CHECK(pp::to_torch(node, input)->spatial_rank() == 2);
}

TEST_CASE("0.1: targets") {
  const pp::Target target = old_runtime.with_opset(19).with_optimize(false);
  CHECK(target.framework() == pp::Framework::onnxruntime);
  CHECK(target.version() == pp::Version{.major = 1, .minor = 23, .patch = 2});
  CHECK(target.opset() == 19);
  CHECK_FALSE(target.optimize());
  CHECK(pp::Target::onnx().opset() == 18);
  CHECK(pp::own_target(ceil_pad) == pp::Target::torch());
  CHECK(pp::name(pp::Target::onnx_inference().framework()) == "onnx-inference");
  CHECK(pp::known_targets(19, false).size() >= 18);
}

TEST_CASE("0.1: errors") {
  const pp::Result<pp::Shape> shape =
      pp::output_shape(pp::torch::avg_pool2d({.kernel_size = 3, .stride = 0}), {1, 1, 4, 4});
  REQUIRE_FALSE(shape.ok());
  CHECK(shape.error().kind() == pp::ErrorKind::invalid);
  CHECK(shape.error().attribute() == "stride");
  CHECK_FALSE(shape.error().message().empty());
  CHECK_THROWS_AS(shape.value(), pp::BadResult);

  const auto node = pp::to_onnx(pp::torch::adaptive_avg_pool2d({.output_size = 6}), {1, 1, 64, 64});
  REQUIRE(!node);
  CHECK(node.error().kind() == pp::ErrorKind::refused);
  CHECK(node.error().cause() == pp::Cause::no_operator);
}

TEST_CASE("0.1: plans") {
  const pp::Format format{.dtype = pp::DType::float64, .layout = pp::Layout::channels_last};
  const pp::Plan pool = pp::plan(ceil_pad, {1, 2, 4, 4}, pp::Target::torch(), format).value();
  CHECK(pool.operation() == pp::Operation::average_pool);
  CHECK(pool.spatial_rank() == 2);
  CHECK(pool.format() == format);
  CHECK(pp::element_count(pool.input_shape()) == 32);
  CHECK(pool.output_shape() == pp::Shape{1, 2, 3, 3});
  CHECK(pool.window(0, 2) == pp::Window{.first = 3, .count = 1, .step = 1, .padded_count = 2});
  CHECK(pool.divisor({2, 2}) == 4);
  CHECK(pool.promise() == pp::Promise::bits);
  CHECK(pool.evidence() == pp::Evidence::measured);
  CHECK(pool.doubt() == pp::Cause::none);
  CHECK(pool.has_values());
  CHECK_FALSE(pool.has_indices());

  const pp::Plan transposed = pp::plan(upsample, {1, 256, 16, 32}).value();
  CHECK(transposed.margins(0) == pp::Margins{.begin = 1, .end = 0});
  CHECK(transposed.weight_shape() == pp::Shape{256, 256, 3, 3});
}

TEST_CASE("0.1: comparisons") {
  const pp::Comparison found = pp::compare(ceil_pad, {1, 1, 4, 4}, old_runtime).value();
  CHECK(pp::is_finding(found.verdict()));
  CHECK(pp::name(found.verdict()) == "divisor");
  CHECK(pp::name(found.cause()) == "whole_kernel_divisor");
  CHECK(pp::name(found.evidence()) == "measured");
  CHECK(found.expected().divisor(found.witness()) != found.actual()->divisor(found.witness()));
  CHECK_FALSE(found.indices_renumbered());
  CHECK_FALSE(pp::describe(found.cause()).empty());
  CHECK(pp::explain(found, "in the model", "on the device").find("device") != std::string::npos);
  CHECK(pp::compare(found.expected(), *found.actual())->verdict() == pp::Verdict::divisor);

  const pp::Comparison shorter =
      pp::compare(upsample, {1, 256, 16, 32}, pp::Target::onnx(), pp::Target::tensorrt({5}))
          .value();
  CHECK(shorter.verdict() == pp::Verdict::shape);
  CHECK(shorter.axis().has_value());
  CHECK(shorter.actual()->output_shape() == pp::Shape{1, 256, 31, 63});
}

TEST_CASE("0.1: every size") {
  const pp::Layer layer = pp::torch::avg_pool1d({.kernel_size = 4, .ceil_mode = true});
  const pp::ShapeRange input{.min = {1, 3, 32}, .max = {1, 3, 512}};
  const pp::RangeComparison found = pp::compare_every_size(layer, input, old_runtime).value();
  CHECK(found.verdict() == pp::Verdict::divisor);
  CHECK(found.cause() == pp::Cause::whole_kernel_divisor);
  CHECK(found.evidence() == pp::Evidence::measured);
  CHECK(found.smallest_counterexample() == pp::Shape{1, 3, 33});
  CHECK(found.representative().verdict() == found.findings().at(0).verdict());
  CHECK_FALSE(found.condition().empty());
  CHECK_FALSE(found.risky_sizes(2).empty());
  CHECK(pp::output_range(layer, input, old_runtime)->max == pp::Shape{1, 3, 128});
}

TEST_CASE("0.1: rewrites") {
  const pp::RewriteOptions options{.exact = false,
                                   .dtype = pp::DType::float32,
                                   .bias = false,
                                   .zero_pad = {},
                                   .finite_inputs = false,
                                   .portable = false};
  const pp::Rewrite mend = pp::rewrite(ceil_pad, {1, 1, 4, 4}, old_runtime, options).value();
  CHECK(mend.needed());
  CHECK(mend.exactness() != pp::Exactness::finite_only);
  CHECK(mend.opset() == 18);
  CHECK(mend.cost() > 0);
  CHECK(mend.inputs() == std::vector<std::string>{"X"});
  CHECK(mend.outputs() == std::vector<std::string>{"Y"});
  CHECK(pp::to_string(mend).find(mend.name()) != std::string::npos);
  CHECK_FALSE(mend.description().empty());
  REQUIRE_FALSE(mend.nodes().empty());
  for (const pp::RewriteNode& node : mend.nodes()) {
    CHECK_FALSE((node.op_type.empty() || node.inputs.empty() || node.outputs.empty()));
    for (const pp::RewriteAttribute& attribute : node.attributes) {
      if (attribute.name != "kernel_shape") continue;
      CHECK(std::get<std::vector<pp::Index>>(attribute.value).size() == 2);
    }
  }
  for (const pp::RewriteConstant& constant : mend.constants()) {
    const bool integers = constant.dtype == pp::DType::int64;
    const auto count = integers ? constant.integers.size() : constant.reals.size();
    CHECK(std::cmp_equal(count, pp::element_count(constant.shape)));
  }

  const pp::Layer pool = pp::torch::max_pool2d({.kernel_size = 3});
  const pp::ShapeRange input{.min = {1, 1, 8, 8}, .max = {1, 1, 8, 8}};
  const pp::PadFusion fusion = pp::pad_fusion(pool, input, {1, 1, 1, 1}, old_runtime).value();
  CHECK(fusion.fused());
  CHECK(pp::is_finding(fusion.verdict()));
}

TEST_CASE("0.1: text") {
  const pp::Layer layer = pp::parse_layer("F.avg_pool2d(x, 3, 2, 1, ceil_mode=True)").value();
  CHECK(layer == ceil_pad);
  CHECK(shape_of(pp::parse_layer(pp::to_string(upsample)).value(), {256, 1, 1}) ==
        pp::Shape{256, 2, 2});
  CHECK(pp::parse_layer("Conv()", {1, 1, 3})->operation() == pp::Operation::conv);
  CHECK(pp::to_string(pp::parse_shape("torch.Size([1, 3, 8])").value()) == "1x3x8");
  CHECK(pp::to_string(pp::parse_shape_range("1x3x?x32..512").value()) == "1x3x?x32..512");
  CHECK(pp::parse_target("onnxruntime@1.23.2").value() == old_runtime);
  CHECK(pp::to_string(old_runtime) == "onnxruntime@1.23.2");
  CHECK(pp::name(pp::parse_dtype("bfloat16").value()) == "bfloat16");
  CHECK_FALSE(pp::library_version.empty());
}

}  // namespace rules_0_1
