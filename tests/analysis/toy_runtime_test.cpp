// A descriptor and its row in the registry are all that a new runtime needs.
#include "analysis/toy_runtime.hpp"

#include <string>
#include <type_traits>

#include <poolproof/every_size.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/rewrite.hpp>
#include <poolproof/text.hpp>

#include "support/catch.hpp"

namespace {

using namespace poolproof;

const Layer pool = torch::max_pool1d({.kernel_size = 2, .ceil_mode = true});
const ShapeRange any_length = ShapeRange::from({1, 1, -1});

template <auto Make>
concept Constant = requires { typename std::bool_constant<(Make(), true)>; };

constexpr const detail::Runtime& toy = detail::toy_rules::descriptor;

// Whatever could claim something has to be given.
static_assert(Constant<[] {
  return detail::Runtime{toy.info,        toy.evidence, toy.plan, toy.size_dependence,
                         toy.has_feature, false,        nullptr,  std::nullopt,
                         nullptr};
}>);
static_assert(!Constant<[] {
  return detail::Runtime{.info = toy.info,
                         .evidence = toy.evidence,
                         .plan = toy.plan,
                         .has_feature = toy.has_feature,
                         .adds_in_order = false,
                         .fuse_pad = nullptr,
                         .quantized = std::nullopt,
                         .newest_ir_version = nullptr};
}>);
static_assert(!std::is_default_constructible_v<detail::Provenance>);
static_assert(!std::is_constructible_v<detail::Provenance, Evidence>);

TEST_CASE("it has names and releases, and is listed only when asked for") {
  const Target newest = *parse_target("plaything");
  CHECK(newest == known_runtimes().back());
  CHECK(to_string(newest) == "toy@2.0");
  CHECK(to_string(releases_of(newest), ListStyle::titles) == "Toy 1.0 to 2.0");
  for (const Target& target : known_targets()) CHECK(target.framework() != newest.framework());
}

TEST_CASE("it gets verdicts, with its own evidence") {
  const Comparison old = *compare(pool, {1, 1, 5}, *parse_target("toy@1.0"));
  CHECK(old.verdict() == Verdict::shape);
  CHECK(old.cause() == Cause::ceil_mode_ignored);
  CHECK(old.evidence() == Evidence::reported);
  CHECK(compare(pool, {1, 1, 5}, *parse_target("toy"))->verdict() == Verdict::identical);
}

TEST_CASE("every-size answers see its threshold") {
  const RangeComparison found = *compare_every_size(pool, any_length, *parse_target("toy"));
  CHECK(found.smallest_counterexample() == Shape{1, 1, 1001});
  CHECK(found.condition().find("1001") != std::string::npos);
  CHECK(compare_every_size(pool, {{1, 1, 1}, {1, 1, 1000}}, *parse_target("toy"))
            ->findings()
            .empty());
}

TEST_CASE("it gets rewrites where it needs them, made of the operators that it has") {
  const Target target = *parse_target("toy");
  CHECK(!rewrite(pool, Shape{1, 1, 999}, target)->needed());
  const Rewrite fixed = *rewrite(pool, any_length, target);
  CHECK(fixed.name() == "explicit_pads");
  // Keeping NaN in place would take Where.
  CHECK(fixed.exactness() == Exactness::finite_only);
  CHECK(to_string(fixed).find(
            "MaxPool(X, kernel_shape=[2], strides=[2], pads=[0, 1], ceil_mode=0)") !=
        std::string::npos);
  CHECK(!rewrite(torch::adaptive_avg_pool1d({3}), Shape{1, 1, 8}, target, {.exact = true}));
}

TEST_CASE("its fusion is judged past its threshold too") {
  const Layer average = torch::avg_pool1d({.kernel_size = 3});
  const Target target = *parse_target("toy");
  CHECK(!is_finding(pad_fusion(average, {{1, 1, 3}, {1, 1, 900}}, {1, 1}, target)->verdict()));
  CHECK(pad_fusion(average, any_length, {1, 1}, target)->verdict() == Verdict::refused);
  CHECK(rewrite(average, any_length, target, {.zero_pad = {1, 1}})->needed());
}

TEST_CASE("it changes no rewrite for another target") {
  CHECK(!rewrite(pool, any_length, Target::onnxruntime().with_opset(22), {.portable = true})
             ->needed());
}

}  // namespace
