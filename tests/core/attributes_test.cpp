// Layers from attribute maps, and what a plan and a comparison tell about themselves.
#include <set>
#include <string>
#include <vector>

#include <poolproof/attributes.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/text.hpp>

#include "analysis/random_layers.hpp"
#include "support/catch.hpp"

namespace poolproof {
namespace {

TEST_CASE("a name and a map make the layer that the text does") {
  CHECK(*make_layer("MaxPool", {{"kernel_shape", {3, 3}}, {"ceil_mode", 1}, {"indices", true}}) ==
        Layer(onnx::MaxPool{.kernel_shape = {3, 3}, .ceil_mode = 1, .indices = true}));
  CHECK(*make_layer("conv2d", {{"weight", std::vector<int>{4, 2, 3, 3}}, {"padding", "same"}}) ==
        *parse_layer("nn.Conv2d(2, 4, 3, padding='same')"));
  CHECK(*make_layer("lp_pool1d", {{"norm_type", 1.5}, {"kernel_size", 2}}) ==
        *parse_layer("F.lp_pool1d(x, 1.5, 2)"));
  CHECK(*make_layer("GlobalAveragePool") == Layer(onnx::GlobalAveragePool{}));
}

TEST_CASE("a bad map is an error that names the cause") {
  const auto message = [](std::string_view name, const AttributeMap& attributes) {
    return std::string(make_layer(name, attributes).error().message());
  };
  CHECK(message("MaxPoool", {}).ends_with("did you mean MaxPool?"));
  CHECK(message("MaxPool", {}) == "kernel_shape is missing");
  CHECK(message("MaxPool", {{"stride", 2}}).ends_with("did you mean strides?"));
  CHECK(message("MaxPool", {{"ceil_mode", 0.5}}) == "ceil_mode must be an integer");
  CHECK(message("MaxPool", {{"pads", 0}, {"pads", 1}}) == "pads is given twice");
  CHECK(message("MaxPool", {{"auto_pad", "SAME"}}).starts_with("auto_pad is 'SAME'"));
  CHECK(message("max_pool2d", {{"ceil_mode", 2}}) == "ceil_mode must be true or false");
  CHECK(message("avg_pool1d", {{"divisor_override", 2}}).find("not an attribute") !=
        std::string::npos);
}

TEST_CASE("every layer comes back from its map and from its text") {
  testing::RandomLayers random(4);
  std::set<std::string> names;
  for (int round = 0; round < 4000; ++round) {
    const int rank = round % 3 + 1;
    const Layer layer = (round % 4 == 0   ? random.lp_or_unpool_question(rank)
                         : round % 8 == 1 ? random.quantized_question(rank)
                                          : random.question(rank))
                            .layer;
    CAPTURE(to_string(layer));
    AttributeMap attributes = attributes_of(layer);
    if (!weight_shape(layer).empty()) attributes.emplace_back("weight", weight_shape(layer));
    if (layer.dialect() == Dialect::onnx && has_indices(layer))
      attributes.emplace_back("indices", true);
    const Layer again = *make_layer(layer_name(layer), attributes);
    REQUIRE(again == layer);
    REQUIRE(to_string(*parse_layer(to_string(layer))) == to_string(layer));
    names.insert(layer_name(layer));
  }
  CHECK(names.size() == layer_names(Dialect::torch).size() + layer_names(Dialect::onnx).size());
}

TEST_CASE("a plan tells its kernel, stride, dilation and way of dividing") {
  constexpr Plan dilated =
      *plan(torch::max_pool2d({.kernel_size = 3, .dilation = Dims{1, 2}}), {1, 1, 9, 9});
  static_assert(dilated.kernel() == Dims{3, 3} && dilated.stride() == Dims{3, 3});
  static_assert(dilated.dilation() == Dims{1, 2} && dilated.division() == Division::none);
  CHECK(plan(torch::adaptive_avg_pool1d({3}), {1, 1, 8})->kernel().empty());
  CHECK(plan(onnx::GlobalMaxPool{}, {1, 1, 4, 5})->kernel() == Dims{4, 5});
  CHECK(plan(onnx::ConvTranspose{.weight = {4, 1, 3}, .group = 2}, {1, 4, 5})->groups() == 2);

  const auto division = [](const torch::AvgPool& pool, const Target& target) {
    return plan(torch::avg_pool2d(pool), {1, 1, 4, 4}, target)->division();
  };
  CHECK(division({3, 2, 1, true}, Target::torch()) == Division::padded_cells);
  CHECK(division({3, 2, 1, true}, Target::onnxruntime({1, 23, 2})) == Division::whole_kernel);
  CHECK(division({3, 2, 1, true, false}, Target::torch()) == Division::input_cells);
  CHECK(division({3, 2, 1, true, true, 5}, Target::torch()) == Division::fixed);
}

TEST_CASE("a comparison tells how far it could look") {
  const auto compared = [](const Target& target) {
    return compare(torch::max_pool1d({.kernel_size = 2, .dilation = 1}), {1, 1, 4}, target)
        ->compared();
  };
  CHECK(compared(Target::onnxruntime()) == Compared::values);
  CHECK(compared(Target::tensorrt()) == Compared::windows);
  CHECK(compared(Target::onnx_inference()) == Compared::shapes);
  CHECK(compared(Target::onnxruntime({1, 19}).with_opset(22)) == Compared::nothing);
}

TEST_CASE("no two causes have one name or one priority") {
  std::set<std::string_view> names;
  std::set<int> priorities;
  for (const Cause cause : all_causes) {
    CHECK(names.insert(name(cause)).second);
    CHECK(priorities.insert(cause_info(cause).priority).second);
  }
}

TEST_CASE("the public factories name their own rows of the registry") {
  for (const Target& runtime : known_runtimes()) {
    CHECK(*parse_target(runtime_info(runtime).name) == runtime);
    const std::string_view spelt = name(runtime.framework());
    CHECK((spelt.empty() || spelt == runtime_info(runtime).name));
  }
}

TEST_CASE("neighbouring releases are written as a range") {
  const std::vector<Target> all = releases_of(Target::onnxruntime());
  const std::vector<Target> some = {all[0], all[1], all[3], all[all.size() - 2], all.back()};
  const std::string newest =
      to_string(all[all.size() - 2].version()) + " to " + to_string(all.back().version());
  CHECK(to_string(some, ListStyle::names) ==
        "onnxruntime@1.19.2 to 1.20.1, onnxruntime@1.22.1, onnxruntime@" + newest);
  CHECK(to_string(some, ListStyle::prose)
            .starts_with("ONNX Runtime up to 1.20 and 1.22 and from 1."));
  CHECK(to_string(all, ListStyle::prose) == "ONNX Runtime");
}

}  // namespace
}  // namespace poolproof
