// A converter written against the release that added attribute maps, Lp pooling and unpooling.
#include <cstdint>
#include <vector>

#include <poolproof/poolproof.hpp>

#include "support/catch.hpp"

namespace operators_0_2 {

namespace pp = poolproof;

TEST_CASE("0.2: a layer from a map, and what its plan and its comparison tell") {
  const pp::Layer layer =
      *pp::make_layer("AveragePool", {{"kernel_shape", {3, 3}}, {"strides", {2, 2}}});
  CHECK(pp::layer_name(layer) == "AveragePool");
  CHECK(layer.dialect() == pp::Dialect::onnx);
  CHECK(*pp::attributes_of(layer)[1].second.get_if<pp::Dims>() == pp::Dims{2, 2});
  const pp::Plan plan = *pp::plan(*pp::with_attributes(layer, {{"ceil_mode", 1}}), {1, 1, 8, 8});
  CHECK(plan.kernel() == pp::Dims{3, 3});
  CHECK(plan.stride() == pp::Dims{2, 2});
  CHECK(plan.dilation() == pp::Dims{1, 1});
  CHECK(plan.division() == pp::Division::input_cells);
  CHECK(pp::compare(layer, {1, 1, 8, 8}, pp::Target::onnx_inference())->compared() ==
        pp::Compared::shapes);
  CHECK(pp::runtime_info(pp::default_runtime()).dialect == pp::Dialect::onnx);
  CHECK(pp::known_runtimes().size() >= 5);
}

TEST_CASE("0.2: a node against the layer that it was exported from") {
  const pp::Layer node = pp::onnx::AveragePool{.kernel_shape = {2}, .strides = {2}};
  const pp::ShapeRange input = pp::ShapeRange::from({1, 1, -1});
  const pp::Baseline baseline = *pp::baseline_for(node, input, 18);
  const pp::Layer meant = pp::torch::adaptive_avg_pool1d({.output_size = 1});
  const auto found =
      *pp::find_counterexample({meant, pp::Target::torch()}, {node, baseline.target}, input);
  CHECK(found->expected().input_shape() == pp::Shape{1, 1, 3});
  CHECK(pp::pad_barrier(pp::Target::onnxruntime())->name() == "pad_barrier");
}

TEST_CASE("0.2: Lp pooling and unpooling") {
  const std::vector<float> x = {3, 4};
  std::vector<float> y(1);
  const pp::Layer norm = pp::torch::lp_pool1d({.norm_type = 2, .kernel_size = 2});
  CHECK(pp::cpu::pool(*pp::plan(norm, {1, 1, 2}), x, y).ok());
  CHECK(y[0] == 5);

  const std::vector<std::int64_t> indices = {1, 2};
  std::vector<float> z(4);
  const pp::Layer unpool = pp::onnx::MaxUnpool{.kernel_shape = {2}, .strides = {2}};
  CHECK(pp::cpu::unpool(*pp::plan(unpool, {1, 1, 2}), x, indices, z).ok());
  CHECK(z == std::vector<float>{0, 3, 4, 0});
}

}  // namespace operators_0_2
