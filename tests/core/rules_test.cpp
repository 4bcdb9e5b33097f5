// Planning as a converter author meets it. The values of the rules are tested in tests/recorded.
#include <array>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <poolproof/rules.hpp>
#include <poolproof/targets.hpp>

#include "support/catch.hpp"

using namespace poolproof;

namespace {

constexpr Layer upsample = torch::conv_transpose2d(
    {.weight = {256, 256, 3, 3}, .stride = 2, .padding = 1, .output_padding = 1});

static_assert(*output_shape(upsample, {1, 256, 16, 32}) == Shape{1, 256, 32, 64});
static_assert(*output_shape(upsample, {1, 256, 16, 32}, Target::tensorrt({5})) ==
              Shape{1, 256, 31, 63});
static_assert(output_shape(torch::avg_pool2d({.kernel_size = 3, .stride = 0}), {1, 1, 4, 4})
                  .error()
                  .attribute() == "stride");
static_assert(std::is_trivially_copyable_v<Plan> && std::is_trivially_copyable_v<Error>);

std::string message_of(const Result<Shape>& result) {
  REQUIRE_FALSE(result.ok());
  return std::string(result.error().message());
}

}  // namespace

TEST_CASE("an error names the attribute, its value and the limit") {
  const Shape input = {1, 1, 8, 8};
  CHECK(message_of(output_shape(torch::avg_pool2d({.kernel_size = 3, .padding = {1, 2}}), input)) ==
        "padding[1] is 2, but PyTorch allows at most 1 for kernel_size[1] = 3");
  CHECK(message_of(output_shape(torch::max_pool2d({.kernel_size = 3, .stride = 0}), input)) ==
        "stride[0] is 0, but must be at least 1");
  CHECK_THAT(message_of(output_shape(torch::avg_pool2d({.kernel_size = 3}), {8, 8})),
             contains("rank 2") && contains("rank 4"));
  CHECK_THAT(message_of(output_shape(onnx::MaxPool{.kernel_shape = {2, 2}, .pads = {1, 1}}, input)),
             contains("pads") && contains("4"));
}

TEST_CASE("sizes that overflow are errors on every target") {
  const Index huge = Index{1} << 40;
  for (const Target& target : known_targets()) {
    CHECK_THAT(
        message_of(output_shape(torch::avg_pool2d({.kernel_size = 1}), {huge, huge, 1, 1}, target)),
        contains("overflow"));
    CHECK_THAT(
        message_of(output_shape(torch::conv_transpose1d({.weight = {1, 1, 3}, .stride = huge}),
                                {1, 1, huge}, target)),
        contains("stride") && contains("overflow"));
  }
}

TEST_CASE("reading a failed result throws its error") {
  const Result<Shape> failed = output_shape(torch::avg_pool1d({.kernel_size = 0}), {1, 1, 4});
  CHECK_THROWS_AS(failed.value(), BadResult);
  CHECK_THROWS_WITH(*failed, contains("kernel_size"));
}

TEST_CASE("shapes come from any range of integers") {
  CHECK(Shape(std::vector<std::int64_t>{1, 2, 3}) == Shape{1, 2, 3});
  CHECK(Shape(std::array<int, 2>{4, 5}) == Shape{4, 5});
  const int array[] = {6, 7};
  CHECK(Shape(array) == Shape{6, 7});
  CHECK(torch::Conv{.padding = std::vector<int>{1, 2}}.padding.sizes() == Dims{1, 2});
  STATIC_REQUIRE_FALSE(std::is_convertible_v<double, Dims>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<bool, Dims>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<const char (&)[4], Dims>);
  const std::vector<int> too_long(9, 1);
  CHECK(element_count(too_long) == -1);
  CHECK_FALSE(output_shape(onnx::GlobalAveragePool{}, too_long).ok());
}

TEST_CASE("negative sizes are unknown, and an upsampled range can be clamped") {
  const ShapeRange range = ShapeRange::from({-1, 3, 0});
  CHECK(range == ShapeRange{{1, 3, 0}, {max_dynamic_extent, 3, 0}});
  const Index large = 2 * max_dynamic_extent;
  CHECK(ShapeRange{{2, large}, {large, large}}.clamped().max == Shape{max_dynamic_extent, large});
}

TEST_CASE("versions are ordered with a missing part last") {
  STATIC_REQUIRE(Version{1, 9, 5} < Version{1, 10, 0});
  STATIC_REQUIRE(Version{1, 23, 2} < Version{1, 23});
  STATIC_REQUIRE(Version{1, 23} < Version{1, 24, 0});
}

TEST_CASE("a pool's margins resolve auto_pad and ceil_mode") {
  const onnx::MaxPool same{.kernel_shape = {4}, .auto_pad = onnx::AutoPad::same_lower};
  CHECK(plan(same, {1, 1, 9})->margins(0) == Margins{2, 1});
  const Layer ceil = torch::max_pool1d({.kernel_size = 4, .ceil_mode = true});
  CHECK(plan(ceil, {1, 1, 9})->margins(0) == Margins{0, 3});
  CHECK_FALSE(plan(torch::adaptive_avg_pool1d({.output_size = 2}), {1, 1, 9})->margins(0));
}

TEST_CASE("an unbatched input keeps its rank on every target") {
  const Layer layer = torch::max_pool2d({.kernel_size = 2});
  for (const Target& target : known_targets()) {
    CHECK(*output_shape(layer, {3, 8, 6}, target) == Shape{3, 4, 3});
  }
}

TEST_CASE("adaptive windows leave no input unread") {
  const Index inputs = GENERATE(range(1, 20));
  const Index outputs = GENERATE(range(1, 20));
  const Plan planned = *plan(torch::adaptive_avg_pool1d({.output_size = outputs}), {1, 1, inputs});
  Index covered = 0;
  for (Index i = 0; i < outputs; ++i) {
    const Window window = *planned.window(0, i);
    REQUIRE(window.first <= covered);
    covered = window.first + window.count;
  }
  CHECK(covered == inputs);
  CHECK_FALSE(planned.window(0, outputs).has_value());
  CHECK_FALSE(planned.window(1, 0).has_value());
}

TEST_CASE("a version that was not recorded is marked as assumed") {
  const Layer layer = torch::avg_pool2d({.kernel_size = 2});
  const auto evidence = [&](Version version) {
    return plan(layer, {1, 1, 4, 4}, Target::onnxruntime(version))->evidence();
  };
  CHECK(evidence({1, 23, 2}) == Evidence::measured);
  CHECK(evidence({1, 23, 0}) == Evidence::assumed);
  CHECK(evidence({1, 18}) == Evidence::assumed);
  CHECK(evidence({2, 0}) == Evidence::assumed);
}
