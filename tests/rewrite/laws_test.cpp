// What holds of every rewrite, over seeded random layers and all targets.
#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/random_layers.hpp"
#include "rewrite/graphs.hpp"

namespace poolproof::testing {
namespace {

struct Answered {
  int seed;
  Layer layer;
  ShapeRange input;
  Target target;
  RewriteOptions options;
  Result<Rewrite> found;
};

Answered answer(int seed) {
  RandomLayers random(static_cast<std::uint64_t>(seed));
  const int rank = static_cast<int>(random.between(1, 3));
  const Question question =
      seed % 8 == 7 ? random.lp_or_unpool_question(rank) : random.question(rank);
  ShapeRange input{{1, conv_channels}, {1, conv_channels}};
  const bool dynamic = random.one_in(4);
  for (int i = 0; i < rank; ++i) {
    const Index size = random.between(4, 48);
    input.min.push_back(size);
    input.max.push_back(dynamic && i == 0 ? size + 100 : size);
  }
  Target target = question.actual;
  if (runtime_info(target).dialect == Dialect::torch) target = Target::tensorrt({8}).with_opset(13);
  const RewriteOptions options{.exact = random.one_in(4),
                               .dtype = question.format.dtype,
                               .finite_inputs = random.one_in(3),
                               .portable = random.one_in(3)};
  return {seed,   question.layer, input,
          target, options,        rewrite(question.layer, input, target, options)};
}

const std::vector<Answered>& answers() {
  static const std::vector<Answered> all = [] {
    std::vector<Answered> made;
    constexpr int count = 20'000;
    made.reserve(count);
    for (int seed = 0; seed < count; ++seed) made.push_back(answer(seed));
    return made;
  }();
  return all;
}

TEST_CASE("the random layers reach every entry of the catalogue") {
  std::set<std::string> names;
  for (const Answered& each : answers()) {
    if (each.found) names.insert(each.found->name());
  }
  CHECK(names == std::set<std::string>{"as_2d", "padded_input", "explicit_pads", "extended_output",
                                       "indexed_maximum", "lp_as_average", "scatter", "ordered_sum",
                                       "per_axis", "plain", "rescaled_pool", "zero_border"});
}

TEST_CASE("each tensor is written once, before it is read, and none is left unread") {
  for (const Answered& each : answers()) {
    if (!each.found) continue;
    const Rewrite& graph = *each.found;
    CAPTURE(each.seed, to_string(graph));
    std::map<std::string, bool> is_read;
    for (const std::string& name : graph.inputs()) is_read[name] = false;
    for (const RewriteConstant& constant : graph.constants()) {
      REQUIRE(is_read.emplace(constant.name, false).second);
      REQUIRE(std::ssize(constant.integers) + std::ssize(constant.reals) ==
              element_count(constant.shape));
    }
    for (const RewriteNode& node : graph.nodes()) {
      for (const std::string& name : node.inputs) is_read.at(name) = true;
      for (const std::string& name : node.outputs) REQUIRE(is_read.emplace(name, false).second);
    }
    for (const std::string& name : graph.outputs()) is_read.at(name) = true;
    for (const auto& [name, read] : is_read) {
      if (!read) FAIL("nothing reads " << name);
    }
  }
}

TEST_CASE("a rewrite keeps the opset, and has the label that was asked for") {
  for (const Answered& each : answers()) {
    if (!each.found) continue;
    CAPTURE(each.seed, to_string(*each.found));
    REQUIRE(each.found->opset() == each.target.opset());
    if (!each.options.exact) continue;
    const Exactness label = each.found->exactness();
    REQUIRE((label == Exactness::bit_identical ||
             (label == Exactness::finite_only && each.options.finite_inputs)));
  }
}

TEST_CASE("at a fixed size, a rewrite is needed exactly where the comparison has a finding") {
  for (const Answered& each : answers()) {
    const bool by_default = !each.options.exact && !each.options.portable;
    if (!each.found || !by_default || !each.input.is_static()) continue;
    if (each.layer.is<torch::AdaptiveMaxPool>()) continue;
    // The comparison does not know that the index of a window of zeros can be lost in uint8.
    if (each.found->outputs().size() == 2 && !is_floating(each.options.dtype)) continue;
    CAPTURE(each.seed, to_string(*each.found));
    const Comparison compared =
        compare(each.layer, each.input.min, each.target, {each.options.dtype}).value();
    REQUIRE(each.found->needed() == is_finding(compared.verdict()));
  }
}

TEST_CASE("no pool in a rewrite has ceil_mode or auto_pad, or follows a Pad") {
  for (const Answered& each : answers()) {
    if (!each.found || !each.found->needed()) continue;
    CAPTURE(each.seed, to_string(*each.found));
    std::set<std::string> padded;
    for (const RewriteNode& node : each.found->nodes()) {
      if (node.op_type == "Pad") padded.insert(node.outputs[0]);
      if (node.op_type.ends_with("Pool")) REQUIRE_FALSE(padded.contains(node.inputs[0]));
      for (const RewriteAttribute& attribute : node.attributes) {
        if (attribute.name == "ceil_mode") REQUIRE(std::get<Index>(attribute.value) == 0);
        REQUIRE((attribute.name != "auto_pad" && attribute.name != "output_padding" &&
                 attribute.name != "output_shape"));
      }
    }
  }
}

TEST_CASE("an old TensorRT gets no operator that its parser lacks") {
  int seen = 0;
  for (const Answered& each : answers()) {
    const bool old =
        each.target.framework() == Framework::tensorrt && each.target.version().major < 7;
    if (!each.found || !each.found->needed() || !old) continue;
    CAPTURE(each.seed, to_string(*each.found));
    ++seen;
    for (const RewriteNode& node : each.found->nodes()) {
      for (const char* later : {"CumSum", "Greater", "Less", "Range", "Shape", "Where"}) {
        REQUIRE(node.op_type != later);
      }
    }
  }
  CHECK(seen > 20);
}

TEST_CASE("extreme attributes and sizes give an error, or a rewrite within the limits") {
  constexpr Index values[] = {
      0, 1, 1, 2, 3, 7, 1000, 32'767, 2'000'000, Index{1} << 31, Index{1} << 56, INT64_MAX, -1};
  RandomLayers random(1);
  const auto any = [&] { return values[random.between(0, std::ssize(values) - 1)]; };
  int rewritten = 0;
  for (int i = 0; i < 1500; ++i) {
    const Layer layers[] = {
        torch::avg_pool2d({{any(), 2}, {any(), 1}, {any(), 0}, true, true, any()}),
        torch::max_pool1d({any(), any(), any(), any(), true, random.one_in(2)}),
        torch::adaptive_avg_pool2d({{any(), any()}}),
        torch::adaptive_max_pool1d({any(), random.one_in(2)}),
        torch::conv_transpose1d({{1, 1, any()}, any(), any(), any(), 1, any()}),
        onnx::AveragePool{{any()}, {any()}, {any(), any()}, {any()}, {}, 1, 1}};
    const Layer& layer = layers[i % std::ssize(layers)];
    ShapeRange input{{1, 1}, {1, 1}};
    for (int axis = 0; axis < std::max(layer.spatial_rank(), 1); ++axis) {
      const Index size = any();
      input.min.push_back(random.one_in(3) ? 1 : size);
      input.max.push_back(size);
    }
    RewriteOptions options{.exact = random.one_in(3), .portable = random.one_in(2)};
    if (random.one_in(5)) options.zero_pad = Dims::repeat(2 * (input.min.size() - 2), any());
    CAPTURE(i);
    const Result<Rewrite> found =
        rewrite(layer, input, Target::onnxruntime({1, 23, 2}).with_opset(19), options);
    if (!found) {
      REQUIRE_FALSE(found.error().message().empty());
      continue;
    }
    rewritten += found->needed() ? 1 : 0;
    Index stored = 0;
    for (const RewriteConstant& constant : found->constants()) {
      stored += element_count(constant.shape);
    }
    REQUIRE(std::ssize(found->nodes()) <= max_rewrite_nodes);
    REQUIRE(stored <= max_rewrite_constants);
  }
  CHECK(rewritten > 100);
}

}  // namespace
}  // namespace poolproof::testing
