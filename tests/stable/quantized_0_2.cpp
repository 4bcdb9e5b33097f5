// Quantised averages, and what a target loads, as release 0.2 offers them.
#include <poolproof/poolproof.hpp>

#include "support/catch.hpp"

TEST_CASE("0.2: quantised averages") {
  namespace pp = poolproof;
  const pp::Target runtime = pp::Target::onnxruntime({1, 23, 2}).with_opset(19);
  const pp::onnx::Quantization scales{
      .x_scale = 0.5, .x_zero_point = 9, .y_scale = 0.5, .y_zero_point = 9};
  const pp::Layer one = pp::onnx::QLinearAveragePool{.kernel_shape = 2,
                                                     .strides = 2,
                                                     .ceil_mode = 1,
                                                     .count_include_pad = 1,
                                                     .quantization = scales};
  const pp::Layer three =
      pp::onnx::QDQAveragePool{.pool = {.kernel_shape = 2}, .quantization = scales};
  for (const pp::Layer& layer : {one, three, pp::Layer(pp::onnx::QLinearGlobalAveragePool{scales}),
                                 pp::Layer(pp::onnx::QDQGlobalAveragePool{scales})}) {
    CHECK(layer.is_quantized());
    CHECK(pp::plan(layer, {1, 1, 3}, runtime, {pp::default_dtype(layer)})->is_quantized());
  }
  const pp::RewriteOptions options{
      .dtype = pp::DType::uint8, .expected = pp::Target::torch(), .nonnegative_inputs = false};
  CHECK(pp::rewrite(one, {1, 1, 3}, runtime, options)->nodes().back().domain == "com.microsoft");
  CHECK(pp::name(pp::Cause::fused_dilations) == "fused_dilations");
  CHECK(pp::name(pp::Cause::index_lost) == "index_lost");

  CHECK(pp::fuses_quantized_pools(runtime));
  CHECK(pp::newest_ir_version(runtime) == 11);
  CHECK(pp::has_domain(runtime, "com.microsoft"));
  CHECK(pp::has_operator(runtime, "QLinearConv"));
  CHECK(pp::loads_dequantized_maximum(runtime, pp::DType::uint8, false));
  CHECK(runtime.with_blocked_channels(true).blocked_channels());
}
