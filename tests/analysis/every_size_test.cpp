#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <poolproof/every_size.hpp>
#include <poolproof/text.hpp>

#include "analysis/random_descriptions.hpp"
#include "analysis/random_layers.hpp"
#include "analysis/stated_condition.hpp"
#include "support/catch.hpp"

namespace {

using namespace poolproof;
using testing::Question;
using testing::RandomLayers;

constexpr Index any = max_dynamic_extent;

/// Steps to the lexicographically next shape of the range, if there is one.
bool advance(Shape& shape, const ShapeRange& range) {
  for (int a = shape.size() - 1; a >= 0; --a) {
    if (++shape[a] <= range.max[a]) return true;
    shape[a] = range.min[a];
  }
  return false;
}

std::string describe(const Question& q, const ShapeRange& range) {
  return to_string(q.layer) + " on " + to_string(range) + ", " + to_string(q.expected) +
         " against " + to_string(q.actual) + ", opset " + std::to_string(q.actual.opset());
}

std::string_view axis_names(const ShapeRange& range) {
  return range.min.size() == 3 ? "NCL" : range.min.size() == 4 ? "NCHW" : "NCDHW";
}

/// The law behind everything: a shape compares as the smallest shape of its cell does.
class CellLaw {
 public:
  CellLaw(const Question& q, const ShapeRange& range) : range_(range) {
    const detail::SizeGrid grid =
        *detail::size_grid(q.layer, range, q.expected, q.actual, q.format);
    for (std::size_t cell = 0; cell < grid.cells(); ++cell) {
      outcomes_.push_back(
          code(compare(q.layer, grid.smallest_shape(cell), q.expected, q.actual, q.format)));
    }
    for (std::size_t a = 0; a < grid.rank(); ++a) {
      const Index least = range.min[static_cast<int>(a)];
      offsets_.emplace_back(range.max[static_cast<int>(a)] - least + 1, grid.cells());
      for (const detail::SizeClass& sizes : grid.axis(a).classes) {
        for (Index n = sizes.first; n <= sizes.last; n += grid.axis(a).period) {
          offsets_[a].at(static_cast<std::size_t>(n - least)) = sizes.group * grid.stride(a);
        }
      }
    }
  }

  [[nodiscard]] bool holds(const Shape& shape, const Result<Comparison>& found) const {
    std::size_t cell = 0;
    for (int a = 0; a < shape.size(); ++a) {
      cell +=
          offsets_[static_cast<std::size_t>(a)][static_cast<std::size_t>(shape[a] - range_.min[a])];
    }
    return outcomes_.at(cell) == code(found);
  }

 private:
  static std::pair<int, int> code(const Result<Comparison>& c) {
    if (!c) return {-1, -1};
    return {static_cast<int>(c->verdict()), static_cast<int>(c->cause())};
  }

  ShapeRange range_;
  std::vector<std::pair<int, int>> outcomes_;
  std::vector<std::vector<std::size_t>> offsets_;
};

/// Whether the layer, as the other framework's side sees it, changes from shape to shape.
class Translations {
 public:
  explicit Translations(const Question& q)
      : layer_(q.layer), from_torch_(q.layer.dialect() == Dialect::torch) {
    for (const Target& side : {q.expected, q.actual}) {
      needed_ = needed_ || (runtime_info(side).dialect == Dialect::torch) != from_torch_;
    }
  }

  void add(const Shape& shape) {
    if (!needed_ || vary_) return;
    const Result<Layer> other = from_torch_ ? to_onnx(layer_, shape) : to_torch(layer_, shape);
    const Layer here = other ? *other : layer_;
    vary_ = previous_ && *previous_ != here;
    previous_ = here;
  }

  [[nodiscard]] bool vary() const { return vary_; }

 private:
  Layer layer_;
  bool from_torch_;
  bool needed_ = false;
  bool vary_ = false;
  std::optional<Layer> previous_;
};

struct Tally {
  int answered = 0;
  int always = 0;
  int sometimes = 0;
  int cut_short = 0;
};

void check_against_brute_force(Question q, const ShapeRange& range, Tally& tally) {
  INFO(describe(q, range));
  const auto answer = compare_every_size(q.layer, range, q.expected, q.actual, q.format);
  for (Target* side : {&q.expected, &q.actual}) *side = target_for_range(*side, q.layer, range);
  const std::string condition =
      answer && !answer->findings().empty() ? answer->condition() : "the same at every size";
  INFO((answer ? condition : std::string(answer.error().message())));
  REQUIRE((answer || answer.error().kind() != ErrorKind::unsupported));
  const testing::StatedCondition stated(condition, axis_names(range));
  const CellLaw law(q, range);

  std::optional<Shape> smallest;
  std::optional<Verdict> worst;
  std::optional<ShapeRange> outputs;
  bool one_rank = true;
  Translations translations(q);
  Shape shape = range.min;
  do {
    const Result<Comparison> found = compare(q.layer, shape, q.expected, q.actual, q.format);
    if (!law.holds(shape, found)) FAIL(to_string(shape) << " is unlike the rest of its cell");
    if (!found) continue;
    translations.add(shape);
    const bool differs = is_finding(found->verdict());
    if (stated.holds(shape) != differs && (stated.complete() || !differs)) {
      FAIL("the condition is wrong about " << to_string(shape));
    }
    if (differs && (!smallest || element_count(shape) < element_count(*smallest))) smallest = shape;
    worst = worse(worst.value_or(Verdict::identical), found->verdict());
    one_rank = one_rank && found->expected().doubt() != Cause::no_rule &&
               detail::widen(outputs, found->expected().output_shape());
  } while (advance(shape, range));

  REQUIRE(answer.ok() == worst.has_value());
  const Result<ShapeRange> hull = output_range(q.layer, range, q.expected, q.format);
  REQUIRE(hull.ok() == (worst && one_rank));
  if (hull) CHECK(to_string(*hull) == to_string(*outputs));
  if (!answer) return;
  REQUIRE(answer->smallest_counterexample() == smallest);
  CHECK(answer->worst() == *worst);
  CHECK(answer->node_varies() == translations.vary());
  if (smallest) {
    const Comparison there = *compare(q.layer, *smallest, q.expected, q.actual, q.format);
    CHECK(answer->verdict() == there.verdict());
    CHECK(answer->cause() == there.cause());
    CHECK(answer->evidence() == there.evidence());
  } else {
    CHECK(answer->verdict() == *worst);
    CHECK(answer->condition().starts_with(condition));
  }
  ++tally.answered;
  tally.always += smallest && condition.ends_with("every size") ? 1 : 0;
  tally.sometimes += condition.ends_with("every size") ? 0 : 1;
  tally.cut_short += stated.complete() ? 0 : 1;
}

/// Each spatial axis runs from 1 to `others`, but one of them to 300.
ShapeRange up_to_300(RandomLayers& random, const Layer& layer, int rank, Index others) {
  const bool pools = is_pooling(layer.operation());
  const Index channels = pools ? random.between(0, 2) * 8 : testing::conv_channels;
  ShapeRange range{{1, std::max<Index>(channels, 1)}, {1, std::max<Index>(channels, 1)}};
  const Index long_axis = random.between(0, rank - 1);
  for (int i = 0; i < rank; ++i) {
    range.min.push_back(1);
    range.max.push_back(i == long_axis ? 300 : others);
  }
  return range;
}

void check_layers_up_to_300(int whole_squares_one_in) {
  RandomLayers random(1);
  Tally tally;
  while (tally.answered < 2000) {
    const int rank = random.one_in(10) ? 3 : static_cast<int>(random.between(1, 2));
    const Question q = random.question(rank);
    const Index others = rank == 3 ? 5 : random.one_in(whole_squares_one_in) ? 300 : 10;
    check_against_brute_force(q, up_to_300(random, q.layer, rank, others), tally);
  }
  CHECK(tally.sometimes > 300);
  CHECK(tally.always > 100);
  CHECK(tally.cut_short < 10);
}

TEST_CASE("2,000 random layers agree with brute force over sizes 1 to 300") {
  check_layers_up_to_300(40);
}

TEST_CASE("the same with every 2-D layer on all 300 x 300 sizes", "[.slow]") {
  check_layers_up_to_300(1);
}

TEST_CASE("each release of each runtime agrees with brute force, on any batch and channels") {
  RandomLayers random(6);
  for (const Target& target : every_target()) {
    Tally tally;
    while (tally.answered < (runtime_info(target).by_default ? 20 : 150)) {
      const int rank = static_cast<int>(random.between(1, 3));
      Question q = random.one_in(10) ? random.lp_or_unpool_question(rank) : random.question(rank);
      q.format = {};
      q.actual = q.actual.with_runtime(target.framework(), target.version());
      ShapeRange range{{1, 1}, {2, rank == 3 ? 6 : 2}};
      const Index long_axis = random.between(0, rank - 1);
      for (int i = 0; i < rank; ++i) {
        range.min.push_back(i == long_axis || rank == 2 ? 1 : random.between(1, 8));
        range.max.push_back(i == long_axis ? 60 : rank == 2 ? 8 : range.min[i + 2]);
      }
      check_against_brute_force(q, range, tally);
    }
  }
}

TEST_CASE("described back ends agree with brute force") {
  RandomLayers random(7);
  Tally tally;
  while (tally.answered < 3000) {
    const int rank = static_cast<int>(random.between(1, 2));
    Question q = random.question(rank);
    q.format = {};
    q.actual = testing::random_back_end(random).with_opset(q.actual.opset());
    check_against_brute_force(q, up_to_300(random, q.layer, rank, 4), tally);
  }
  CHECK(tally.sometimes > 300);
}

TEST_CASE("Lp pooling and unpooling agree with brute force") {
  RandomLayers random(3);
  Tally tally;
  while (tally.answered < 400) {
    const int rank = static_cast<int>(random.between(1, 2));
    ShapeRange range{{1, 1, 1}, {3, 3, rank == 1 ? 300 : 60}};
    if (rank == 2) range = {{1, 1, 1, 1}, {2, 3, 60, 25}};
    check_against_brute_force(random.lp_or_unpool_question(rank), range, tally);
  }
  CHECK(tally.sometimes > 50);
}

TEST_CASE("quantised averages agree with brute force") {
  RandomLayers random(5);
  Tally tally;
  while (tally.answered < 300) {
    const int rank = static_cast<int>(random.between(1, 2));
    ShapeRange range{{1, 1, 1}, {1, 1, 300}};
    if (rank == 2) range = {{1, 1, 1, 1}, {1, 1, 60, 25}};
    check_against_brute_force(random.quantized_question(rank), range, tally);
  }
  CHECK(tally.sometimes > 20);
}

TEST_CASE("unknown batch and channels, and empty axes, agree with brute force") {
  RandomLayers random(2);
  Tally tally;
  while (tally.answered < 120) {
    const Index least = random.between(0, 1);
    const Index size = random.between(1, 9);
    const ShapeRange range{{least, least, least, size}, {2, 50, 6, size + 3}};
    check_against_brute_force(random.question(2), range, tally);
  }
}

TEST_CASE("ranges across the runtimes' thresholds agree with brute force") {
  constexpr Target in_float[] = {Target::onnxruntime({1, 20}), Target::onnxruntime(),
                                 Target::onnx_inference({1, 22})};
  RandomLayers random(3);
  Tally tally;
  for (const Index centre : {Index{2045}, any, any + any / 4, 2 * any}) {
    for (int i = 0; i < 250; ++i) {
      Question q = random.question(2);
      if (centre >= any) q.actual = in_float[i % 3].with_opset(q.actual.opset());
      const ShapeRange range{{1, 2, 2, centre - 60}, {1, 2, 5, centre + 60}};
      check_against_brute_force(q, range, tally);
    }
  }
  CHECK(tally.answered > 500);
}

TEST_CASE("shape inference takes any channels that the groups divide") {
  const Layer layer = onnx::ConvTranspose{.weight = {6, 2, 3}, .strides = 2, .group = 3};
  Tally tally;
  check_against_brute_force({layer, Target::onnx_inference(), Target::onnxruntime(), {}},
                            {{1, 0, 1}, {1, 40, 4}}, tally);
  CHECK(tally.sometimes == 1);
}

TEST_CASE("no threshold hides below 5,000") {
  RandomLayers random(4);
  Tally tally;
  while (tally.answered < 150) {
    const int axis = random.one_in(2) ? 3 : static_cast<int>(random.between(0, 2));
    ShapeRange range{{1, 2, 6, 6}, {1, 2, 6, 6}};
    range.min[axis] = 1;
    range.max[axis] = 5000;
    check_against_brute_force(random.question(2), range, tally);
  }
}

TEST_CASE("the condition for ? holds at random large shapes") {
  RandomLayers random(5);
  const ShapeRange range{{1, 1, 1, 1}, {any, any, any, any}};
  int checked = 0;
  for (int i = 0; i < 200; ++i) {
    const Question q = random.question(2);
    const auto answer = compare_every_size(q.layer, range, q.expected, q.actual, q.format);
    if (!answer) continue;
    INFO(describe(q, range) << ": " << answer->condition());
    const testing::StatedCondition stated(answer->condition(), "NCHW");
    for (int j = 0; j < 200 && stated.complete(); ++j) {
      const Shape shape{random.between(1, 9), random.one_in(2) ? 2 : random.between(1, 2000),
                        random.between(1, any), random.between(1, any)};
      const Result<Comparison> found =
          compare(q.layer, shape, target_for_range(q.expected, q.layer, range),
                  target_for_range(q.actual, q.layer, range), q.format);
      if (!found) continue;
      if (stated.holds(shape) != is_finding(found->verdict())) FAIL(to_string(shape));
      ++checked;
    }
  }
  CHECK(checked > 20'000);
}

constexpr ShapeRange any_image{{1, 3, 1, 1}, {1, 3, any, any}};
constexpr Target old_runtime = Target::onnxruntime({1, 23, 2});

TEST_CASE("a ceil_mode average differs unless the stride divides the size") {
  const Layer layer = torch::avg_pool2d({.kernel_size = 4, .ceil_mode = true});
  const RangeComparison old = *compare_every_size(layer, any_image, old_runtime);
  CHECK(old.condition() == "differs when H mod 4 is not 0, or when W mod 4 is not 0");
  CHECK(old.smallest_counterexample() == Shape{1, 3, 1, 1});
  CHECK(old.cause() == Cause::whole_kernel_divisor);

  const RangeComparison fixed = *compare_every_size(layer, any_image, Target::onnxruntime());
  CHECK(fixed.condition() == "the same at every size");
  CHECK(!fixed.smallest_counterexample());
  CHECK(fixed.findings().empty());
}

TEST_CASE("adaptive pooling that is right at every size may need another node at each") {
  const auto ask = [](Index outputs) {
    return *compare_every_size(torch::adaptive_avg_pool2d({outputs}), any_image, Target::onnx());
  };
  CHECK(ask(2).node_varies());
  CHECK(ask(2).condition() == "the same at every size, but no one node serves them all");
  CHECK(!ask(1).node_varies());
  CHECK(ask(1).condition() == "the same at every size");
}

TEST_CASE("findings list each cause, and risky sizes reach them") {
  const Layer layer =
      torch::avg_pool2d({.kernel_size = 3, .stride = 2, .padding = 1, .ceil_mode = true});
  const RangeComparison answer = *compare_every_size(layer, {{1, 1, 32, 32}, {8, 64, 512, 512}},
                                                     Target::onnxruntime({1, 26}).with_opset(19));
  CHECK(answer.condition() ==
        "differs when C mod 8 is 0 and H mod 2 is 0, or when C mod 8 is 0 and W mod 2 is 0");
  REQUIRE(answer.findings().size() == 2);
  CHECK(answer.findings()[0].cause() == Cause::cpu_dependent);
  CHECK(answer.findings()[1].cause() == Cause::whole_kernel_divisor);
  const std::vector<Index> channels = answer.risky_sizes(1);
  for (const Index size : {1, 8, 16})
    CHECK(std::count(channels.begin(), channels.end(), size) == 1);
  CHECK(answer.risky_sizes(3) == std::vector<Index>{32, 33});
  CHECK(answer.risky_sizes(4).empty());
  CHECK(answer.risky_sizes(-1).empty());
}

TEST_CASE("a weight and an output_size pin the axes that they fit") {
  const Layer layer = torch::conv_transpose1d(
      {.weight = {640, 4, 3}, .stride = 2, .padding = 1, .output_size = 100'000});
  const RangeComparison answer =
      *compare_every_size(layer, {{1, 1}, {any, any}}, Target::tensorrt({5}));
  CHECK(answer.smallest_counterexample() == Shape{640, 50'000});
  CHECK(answer.condition() == "differs at every size");
  CHECK(to_string(*output_range(layer, {{1, 1}, {any, any}})) == "4x100000");
}

TEST_CASE("a large kernel without padding gets an answer") {
  const Layer layer = torch::avg_pool2d({.kernel_size = 5000, .ceil_mode = true});
  CHECK(compare_every_size(layer, any_image, old_runtime)->condition() ==
        "differs when H mod 5000 is not 0, or when W mod 5000 is not 0");
}

TEST_CASE("too many cases are an unsupported error") {
  const Index huge = Index{1} << 30;
  for (const Layer& layer :
       {torch::max_pool2d({.kernel_size = 1, .stride = huge}),
        torch::max_pool2d({.kernel_size = 999, .padding = 1}),
        torch::max_pool2d({.kernel_size = 1 << 21, .stride = 1, .padding = 1 << 20}),
        torch::adaptive_avg_pool2d({huge}),
        torch::conv2d(
            {.weight = {3, 3, 2, 2}, .stride = max_extent, .dilation = max_extent / 2})}) {
    const auto answer = compare_every_size(layer, any_image, old_runtime);
    REQUIRE(!answer);
    CHECK(answer.error().kind() == ErrorKind::unsupported);
    CHECK_THAT(std::string(answer.error().message()), contains("narrower range"));
  }
}

TEST_CASE("bad ranges and layers name the cause") {
  const auto message = [](const Layer& layer, const ShapeRange& range) {
    const auto answer = compare_every_size(layer, range, old_runtime);
    return answer ? std::string() : std::string(answer.error().message());
  };
  const Layer pool = torch::max_pool1d({.kernel_size = 9});
  CHECK_THAT(message(pool, {{1, 1, 5}, {1, 1, 4}}), contains("holds no size"));
  CHECK_THAT(message(pool, {{1, 1, 5}, {1, 1}}), contains("differ in rank"));
  CHECK_THAT(message(pool, {{1, 1, -1}, {1, 1, 4}}), contains("at least 0"));
  CHECK_THAT(message(pool, {}), contains("rank"));
  CHECK_THAT(message(pool, {{1, 1, 1}, {1, 1, 8}}), contains("kernel_size[0] spans 9"));
  CHECK_THAT(message(torch::max_pool2d({.kernel_size = 2, .stride = 0}), any_image),
             contains("stride[0] is 0"));
}

}  // namespace
