// Two layers against each other at every size, and the baseline of a node.
#include <optional>

#include <poolproof/baseline.hpp>
#include <poolproof/counterexample.hpp>
#include <poolproof/text.hpp>

#include "analysis/random_layers.hpp"
#include "support/catch.hpp"

namespace {

using namespace poolproof;

const ShapeRange every_image = ShapeRange::from({1, 3, -1, -1});

/// Small attributes, so that two layers are often equal or nearly so.
Layer small_average(testing::RandomLayers& random) {
  const auto pair = [&](Index least, Index most) {
    return Dims{random.one_in(3) ? random.between(least, most) : least,
                random.between(least, most)};
  };
  if (random.one_in(6)) return torch::adaptive_avg_pool2d({pair(1, 2)});
  torch::AvgPool pool{pair(2, 3), pair(1, 2), pair(0, 1), random.one_in(3), !random.one_in(4)};
  if (random.one_in(10)) pool.divisor_override = 4;
  return torch::avg_pool2d(pool);
}

TEST_CASE("the counterexample of two layers is as small as brute force finds it") {
  testing::RandomLayers random(1);
  int agreeing = 0;
  int later = 0;
  for (int round = 0; round < 1500; ++round) {
    const Layer a = small_average(random);
    const Layer b = small_average(random);
    const Index least = random.between(1, 6);
    const ShapeRange range{{1, 1, least, least}, {1, 1, 24, 24}};
    CAPTURE(to_string(a), to_string(b), least);
    std::optional<Index> fewest;
    std::optional<Index> first;
    for (Index h = least; h <= 24; ++h) {
      for (Index w = least; w <= 24; ++w) {
        const Result<Plan> x = plan(a, {1, 1, h, w});
        const Result<Plan> y = plan(b, {1, 1, h, w});
        if (!x || !y) continue;
        first = first.value_or(h * w);
        if (is_finding(compare(*x, *y)->verdict()))
          fewest = std::min(fewest.value_or(h * w), h * w);
      }
    }
    const std::optional<Comparison> found =
        *find_counterexample({a, Target::torch()}, {b, Target::torch()}, range);
    REQUIRE(found.has_value() == fewest.has_value());
    if (found) CHECK(element_count(found->expected().input_shape()) == *fewest);
    agreeing += fewest ? 0 : 1;
    later += fewest > first ? 1 : 0;
  }
  CHECK(agreeing >= 10);
  CHECK(later >= 30);
}

/// Nodes that the specification takes on inputs too small for a window, or with windows in the
/// pads.
Layer small_node(testing::RandomLayers& random, Index kind) {
  const auto pair = [&](Index least, Index most) {
    return Dims{random.one_in(4) ? random.between(least, most) : most, most};
  };
  Dims pads = {2, 1, 0, 0};
  pads[static_cast<int>(random.between(0, 3))] = random.between(0, 2);
  if (random.one_in(3)) pads = {pads[2], pads[3], pads[0], pads[1]};
  if (kind == 0)
    return onnx::AveragePool{{1, 2}, pair(1, 3), pads, {}, {}, 1, random.between(0, 1)};
  if (kind == 1) return onnx::LpPool{{4, 4}, pair(1, 2), pads, {}, {}, 0, random.between(1, 2)};
  if (kind == 2) return onnx::Conv{.weight = {2, 2, 4, 4}, .pads = pads};
  if (random.one_in(2)) return torch::max_unpool2d({2, 2, 1});
  return onnx::MaxUnpool{{2, 2}, {2, 2}, random.one_in(2) ? pads : Dims{1, 1, 1, 1}};
}

TEST_CASE("an axis with no output, or none that reads input, hides no difference") {
  testing::RandomLayers random(2);
  int agreeing = 0;
  for (int round = 0; round < 2000; ++round) {
    const Layer a = small_node(random, round % 4);
    const Layer b = small_node(random, round % 4);
    const LayerOnTarget x{a, own_target(a, 22)};
    const LayerOnTarget y{b, own_target(b, 22)};
    CAPTURE(to_string(a), to_string(b));
    bool differs = false;
    for (Index cell = 0; cell < 144; ++cell) {
      const Shape shape{1, 2, cell / 12 + 1, cell % 12 + 1};
      const Result<Plan> p = plan(a, shape, x.target);
      const Result<Plan> q = plan(b, shape, y.target);
      differs = differs || (p && q && is_finding(compare(*p, *q)->verdict()));
    }
    REQUIRE(find_counterexample(x, y, {{1, 2, 1, 1}, {1, 2, 12, 12}})->has_value() == differs);
    agreeing += differs ? 0 : 1;
  }
  CHECK(agreeing >= 100);
}

TEST_CASE("a difference that shows only far past the kernel, and on one axis, is found") {
  // Both give one window until a second one fits.
  const Layer meant = torch::avg_pool2d({.kernel_size = 2, .stride = Dims{2, 500}});
  const Layer node = onnx::AveragePool{.kernel_shape = {2, 2}, .strides = {2, 501}};
  const auto found =
      *find_counterexample({meant, Target::torch()}, {node, Target::torch()}, every_image);
  REQUIRE(found);
  CHECK(found->verdict() == Verdict::shape);
  CHECK(found->expected().input_shape() == Shape{1, 3, 2, 502});
}

TEST_CASE("a large frozen kernel needs no more than its own length in comparisons") {
  const Layer node = onnx::AveragePool{.kernel_shape = {999, 999}, .strides = {999, 999}};
  const auto found = *find_counterexample({torch::adaptive_avg_pool2d({1}), Target::torch()},
                                          {node, Target::torch()}, every_image);
  REQUIRE(found);
  CHECK(found->expected().input_shape() == Shape{1, 3, 999, 1000});
}

TEST_CASE("layers that cannot be compared are an error, and never agree") {
  const LayerOnTarget whole_plane{torch::adaptive_avg_pool2d({{torch::none, 1}}), Target::torch()};
  const LayerOnTarget last_axis{onnx::GlobalAveragePool{}, Target::torch()};
  CHECK(!find_counterexample(whole_plane, last_axis, ShapeRange::from({3, -1, -1})));
  CHECK(!find_counterexample(whole_plane, {onnx::GlobalMaxPool{}, Target::torch()}, every_image));
}

TEST_CASE("a node's baseline is PyTorch only where it can be the export of a layer") {
  CHECK(baseline_for(onnx::MaxPool{.kernel_shape = {3, 3}}, every_image, 17)->target ==
        Target::torch());
  const Layer uneven = onnx::MaxPool{.kernel_shape = {3, 40}, .pads = {0, 0, 1, 0}};
  const Baseline baseline = *baseline_for(uneven, every_image, 17);
  CHECK(baseline.target == Target::onnx().with_opset(17));
  CHECK(baseline.input.min == Shape{1, 3, 2, 40});
  CHECK(baseline_for(onnx::LpPool{.kernel_shape = {2, 2}}, every_image, 18)->target ==
        Target::onnx());
  CHECK(baseline_for(onnx::MaxUnpool{{2, 2}}, every_image, 18)->target == Target::onnx());
}

}  // namespace
