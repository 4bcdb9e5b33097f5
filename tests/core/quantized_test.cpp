// Quantised averages, on values worked out by hand. The recordings hold them against the runtime.
#include <cstdint>
#include <string>
#include <vector>

#include <poolproof/compare.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/reference.hpp>

#include "support/catch.hpp"

using namespace poolproof;

namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr Format bytes = {DType::uint8};
constexpr Target runtime = Target::onnxruntime({1, 32, 0}).with_opset(19);
constexpr onnx::AveragePool overhanging = {
    .kernel_shape = 2, .strides = 2, .ceil_mode = 1, .count_include_pad = 1};

Bytes averaged(const Layer& layer, const Bytes& x, const Target& target) {
  const Plan planned = plan(layer, {1, 1, std::ssize(x)}, target, bytes).value();
  Bytes y(static_cast<std::size_t>(element_count(planned.output_shape())));
  reference::pool(planned, x, y).value();
  return y;
}

}  // namespace

TEST_CASE("the optimiser changes the divisor of a quantised average") {
  const Layer layer = onnx::QDQAveragePool{overhanging};
  CHECK(averaged(layer, {10, 20, 30}, Target::torch()) == Bytes{15, 30});
  CHECK(averaged(layer, {10, 20, 30}, runtime.with_optimize(false)) == Bytes{15, 30});
  CHECK(averaged(layer, {10, 20, 30}, runtime) == Bytes{15, 15});
  CHECK(compare(layer, {1, 1, 3}, Target::torch(), runtime, bytes)->cause() ==
        Cause::whole_kernel_divisor);
}

TEST_CASE("a tie rounds to even before or after the zero point is added") {
  // With the zero point 1, the integers 2 and 3 stand for 1 and 2.
  const Layer layer = onnx::QDQAveragePool{{.kernel_shape = 2}, {1, 1, 1, 1}};
  CHECK(averaged(layer, {2, 3, 2}, runtime.with_optimize(false)) == Bytes{3, 3});
  CHECK(averaged(layer, {2, 3, 2}, runtime) == Bytes{2, 2});
  CHECK(averaged(layer, {2, 3}, runtime) == Bytes{3});
  CHECK(compare(layer, {1, 1, 3}, Target::torch(), runtime, bytes)->verdict() == Verdict::rounding);
}

TEST_CASE("a quantised average saturates") {
  CHECK(averaged(onnx::QLinearGlobalAveragePool{{1, 100, 0.25, 10}}, {200}, runtime) == Bytes{255});
  CHECK(averaged(onnx::QLinearGlobalAveragePool{{1, 100, 0.25, 10}}, {0}, runtime) == Bytes{0});
}

TEST_CASE("layers with other scales are not alike") {
  const auto with_scale = [](double scale) {
    return plan(onnx::QLinearGlobalAveragePool{{.y_scale = scale}}, {1, 1, 4}, runtime, bytes)
        .value();
  };
  CHECK(compare(with_scale(1), with_scale(1))->verdict() == Verdict::identical);
  CHECK(is_finding(compare(with_scale(1), with_scale(2))->verdict()));
}

TEST_CASE("bad scales, zero points and types are errors that name them") {
  const auto blamed = [](const char* text, DType dtype) {
    return std::string(
        plan(parse_layer(text).value(), {1, 1, 4}, runtime, {dtype}).error().attribute());
  };
  CHECK(blamed("QLinearGlobalAveragePool(x_scale=0)", DType::uint8) == "x_scale");
  CHECK(blamed("QLinearGlobalAveragePool(y_scale=1e39)", DType::uint8) == "y_scale");
  CHECK(blamed("QLinearGlobalAveragePool(x_zero_point=128)", DType::int8) == "x_zero_point");
  CHECK(blamed("QLinearGlobalAveragePool(channels_last=1)", DType::int8) == "channels_last");
  CHECK(blamed("QDQGlobalAveragePool()", DType::float32) == "dtype");
  CHECK(default_dtype(onnx::QDQGlobalAveragePool{{.x_zero_point = -1}}) == DType::int8);
}
