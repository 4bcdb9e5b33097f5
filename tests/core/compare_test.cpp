// Verdicts are decided in closed form. Here they are held against a walk over every cell.
#include <random>
#include <set>
#include <vector>

#include <poolproof/compare.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text.hpp>

#include "support/catch.hpp"

using namespace poolproof;

namespace {

std::vector<Index> taps_of(const Plan& plan, const Dims& at) {
  std::vector<Index> taps = {0};
  for (int axis = 0; axis < at.size(); ++axis) {
    const Window window = *plan.window(axis, at[axis]);
    std::vector<Index> wider;
    for (const Index outer : taps) {
      for (Index j = 0; j < window.count; ++j)
        wider.push_back(outer * 100 + window.first + j * window.step);
    }
    taps = wider;
  }
  return taps;
}

Verdict verdict_at(const Plan& a, const Plan& b, const Dims& at) {
  if (taps_of(a, at) != taps_of(b, at)) return Verdict::windows;
  if (!taps_of(a, at).empty() && a.divisor(at) != b.divisor(at)) return Verdict::divisor;
  return Verdict::rounding;
}

Verdict by_brute_force(const Plan& a, const Plan& b) {
  const Shape shape = a.output_shape();
  if (shape != b.output_shape()) return Verdict::shape;
  Verdict worst = Verdict::rounding;
  for (Index h = 0; h < shape[2]; ++h) {
    for (Index w = 0; w < shape[3]; ++w) worst = std::max(worst, verdict_at(a, b, {h, w}));
  }
  return worst;
}

}  // namespace

TEST_CASE("a verdict is the worst difference of any cell, and its witness shows it") {
  std::mt19937 random(1);
  const auto draw = [&](Index low, Index high) {
    return low + static_cast<Index>(random()) % (high - low + 1);
  };
  const auto pair = [&](Index low, Index high) { return Dims{draw(low, high), draw(low, high)}; };
  const std::vector<Target> targets = known_targets();
  const auto any_target = [&] {
    return targets[random() % targets.size()].with_opset(static_cast<int>(draw(18, 22)));
  };
  std::set<Verdict> seen;
  for (int i = 0; i < 60000; ++i) {
    onnx::AveragePool node{.kernel_shape = pair(1, 5),
                           .strides = pair(1, 4),
                           .dilations = draw(0, 3) == 0 ? pair(1, 3) : Dims{},
                           .ceil_mode = draw(0, 1),
                           .count_include_pad = draw(0, 1)};
    if (draw(0, 2) == 0) {
      node.auto_pad = static_cast<onnx::AutoPad>(draw(1, 3));
    } else {
      node.pads = {draw(0, 2), draw(0, 2), draw(0, 2), draw(0, 2)};
    }
    const Shape input = {1, 1, draw(1, 14), draw(1, 14)};
    const Target here = any_target();
    const Target there = any_target();
    const Result<Plan> a = plan(node, input, here);
    const Result<Plan> b = plan(node, input, there);
    if (!a || !b || a->promise() == Promise::shape || b->promise() == Promise::shape) continue;
    const Comparison found = *compare(*a, *b);
    // What fills an empty window is not visible in the windows and divisors.
    if (found.verdict() == Verdict::unknown || found.cause() == Cause::empty_window) continue;
    CAPTURE(to_string(Layer(node)), input, to_string(here), to_string(there));
    REQUIRE(std::max(found.verdict(), Verdict::rounding) == by_brute_force(*a, *b));
    if (!found.witness().empty()) REQUIRE(verdict_at(*a, *b, found.witness()) == found.verdict());
    seen.insert(found.verdict());
  }
  CHECK(seen.size() == 5);
}

TEST_CASE("passing over the middle of a long border misses no window") {
  std::mt19937 random(2);
  const auto draw = [&](Index low, Index high) {
    return low + static_cast<Index>(random()) % (high - low + 1);
  };
  int skipped = 0;
  for (int i = 0; i < 3000; ++i) {
    const Index dilation = i % 10 == 0 ? draw(1020, 1500) : draw(1, 4);
    detail::PoolAxis a{.input = draw(1, 3000),
                       .kernel = draw(1, 1 + 4000 / dilation),
                       .stride = draw(1, 3),
                       .dilation = dilation,
                       .pad_begin = draw(0, 3000)};
    a.limit = a.input + draw(0, 2000);
    a.output = 1 + (a.pad_begin + a.limit) / a.stride;
    detail::PoolAxis b = a;
    b.limit += draw(0, 1) * draw(-2, 2);
    b.kernel += draw(0, 3) / 3;
    b.outside = static_cast<detail::Outside>(draw(0, 2));
    const auto check = [&](const auto& predicate) {
      for (const detail::Representatives all :
           {detail::Representatives{a.output, 0}, {0, a.output}}) {
        REQUIRE(detail::find_window(a.output, all, predicate, detail::steps_over_stretches(a, b)) ==
                detail::find_window(a.output, all, predicate));
      }
    };
    CAPTURE(i);
    check([&](Index j) { return a.window(j).count == 0; });
    check([&](Index j) { return a.window(j).count > 0; });
    check([&](Index j) { return !detail::same_taps(a.window(j), b.window(j)); });
    check([&](Index j) { return a.window(j).count != b.window(j).padded_count; });
    check([&](Index j) { return a.window(j).padded_count != b.window(j).padded_count; });
    skipped += detail::steps_over_stretches(a, b)(a.output / 2) > 1 ? 1 : 0;
  }
  CHECK(skipped > 2000);
}

TEST_CASE("the longest border takes a few hundred windows") {
  constexpr Index pad = Index{1} << 20;
  const detail::PoolAxis axis{.input = 4 * pad,
                              .output = 4 * pad + 1,
                              .kernel = 2 * pad,
                              .pad_begin = pad,
                              .limit = 5 * pad};
  int visited = 0;
  detail::find_window(
      axis.output, detail::representatives(axis), [&](Index) { return ++visited < 0; },
      detail::steps_over_stretches(axis, axis));
  CHECK(visited < 500);
}

TEST_CASE("a verdict needs no tensor, however large the input") {
  constexpr Layer layer =
      torch::avg_pool2d({.kernel_size = 3, .stride = 2, .padding = 1, .ceil_mode = true});
  constexpr Index side = Index{1} << 30;
  constexpr Comparison found = *compare(layer, {1, 1, side, side}, Target::onnxruntime({1, 23, 2}));
  CHECK(found.cause() == Cause::whole_kernel_divisor);
  CHECK(found.witness() == Dims{side / 2, side / 2});
  CHECK_THAT(explain(found), contains("divided by 4 here and by 9 there"));
}

TEST_CASE("plans for different questions are not compared") {
  const Plan average = *plan(torch::avg_pool1d({.kernel_size = 2}), {1, 1, 4});
  CHECK_FALSE(compare(average, *plan(torch::max_pool1d({.kernel_size = 2}), {1, 1, 4})).ok());
  CHECK_FALSE(compare(average, *plan(torch::avg_pool1d({.kernel_size = 2}), {1, 1, 5})).ok());
  const Plan adaptive = *plan(torch::adaptive_avg_pool1d({.output_size = 2}), {1, 1, 4});
  CHECK_FALSE(is_finding(compare(average, adaptive)->verdict()));
}
