// The cases, their selection, and answers that are not answers.
#include <cfenv>
#include <set>
#include <stdexcept>

#include <poolproof/conformance.hpp>

#include "conformance/catalogue.hpp"
#include "conformance/generation.hpp"
#include "conformance/internal.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::conformance;

namespace {

/// FNV-1a over everything that defines the cases, and nothing that a convention decides.
std::uint64_t fingerprint(Dialect dialect, int version) {
  std::uint64_t hash = 0xcbf2'9ce4'8422'2325;
  const auto add = [&](auto value) {
    hash = (hash ^ static_cast<std::uint64_t>(value)) * 0x100'0000'01b3;
    hash ^= hash >> 32U;
  };
  for (const internal::Recipe& r : internal::catalogue(dialect, version)) {
    for (const char c : r.name) add(c);
    for (const Dims& list : {r.input, r.kernel, r.strides, r.begins, r.ends, r.dilations,
                             r.output_size, r.output_padding, internal::weight_shape(r)}) {
      add(list.size());
      for (const Index value : list) add(value);
    }
    add(r.ceil_mode);
    for (const bool flag : {r.count_include_pad, r.indices, r.column_major}) add(flag);
    add(r.auto_pad);
    add(r.divisor_override.value_or(0));
    add(r.groups);
    if (version > 1) {
      for (const char c : internal::layer_text(internal::layer_of(r))) add(c);
    }
    const internal::Operands operands = internal::operands_of(r);
    for (const internal::Cells* cells : {&operands.input, &operands.weight, &operands.bias}) {
      for (const double value : *cells) add(std::bit_cast<std::uint64_t>(value));
    }
  }
  return hash;
}

std::set<std::string> names(const Options& options) {
  std::set<std::string> result;
  for (const Case& c : cases(Target::torch(), options).value()) result.insert(c.name());
  return result;
}

/// The grade of one small case of MaxPool with indices.
Grade grade_of(const Kernel& kernel) {
  const Options one{.filter = {"max_pool1d.types.float32.2"}};
  const Report report = run(kernel, Target::torch(), one).value();
  REQUIRE(report.grades().size() == 1);
  REQUIRE(report.grades()[0].test_case().plan().has_indices());
  return report.grades()[0];
}

void check_backend(const Kernel& kernel) {
  for (const Target& claim :
       {Target::torch(), Target::onnx(), Target::onnx().with_opset(22),
        Target::onnxruntime({1, 19, 2}), Target::onnxruntime({1, 23, 2}).with_opset(19),
        Target::onnxruntime({1, 26, 0}).with_opset(22), Target::onnxruntime(),
        Target::onnxruntime().with_optimize(false)}) {
    const Report report = run(kernel, claim).value();
    INFO(report.text());
    CHECK(report.count(Outcome::passed) == std::ssize(report.grades()));
    CHECK(report.count(Outcome::passed) > 1000);
  }
}

}  // namespace

TEST_CASE("the reference passes every case", "[.][reference]") {
  check_backend(reference_kernel());
}

TEST_CASE("the CPU kernels pass every case", "[.][cpu]") {
  check_backend(cpu_kernel());
  check_backend(cpu_kernel(3));
  for (const auto& [claim, workers] :
       {std::pair(Target::torch(), 1), {Target::onnxruntime().with_opset(22), 3}}) {
    const Report report = run(cpu_kernel(workers), claim, {.suite_version = 2}).value();
    INFO(report.text());
    CHECK(report.count(Outcome::passed) == std::ssize(report.grades()));
    CHECK(report.count(Outcome::passed) > 8000);
  }
}

TEST_CASE("the cases of suite version 1 never change") {
  CHECK(fingerprint(Dialect::torch, 1) == 0x370a'77d2'65e9'28ea);
  CHECK(fingerprint(Dialect::onnx, 1) == 0x9af6'7565'2bb0'2e66);
}

TEST_CASE("the cases of suite version 2 never change") {
  CHECK(fingerprint(Dialect::torch, 2) == 0x6ce8'73e4'e5c0'ca43);
  CHECK(fingerprint(Dialect::onnx, 2) == 0x221c'addd'74cd'2df3);
}

TEST_CASE("suite 2 has the cases of suite 1, and empty outputs in a group of their own") {
  for (const Target& claim : internal::all_targets(19, true)) {
    std::set<std::string> second;
    Index empty = 0;
    for (const Case& c : cases(claim, {.suite_version = 2}).value()) {
      CAPTURE(c.line());
      const bool is_in_group = c.name().find(".empty.") != std::string::npos;
      const bool is_inferred = internal::info_of(claim).kind == RuntimeKind::shape_inference;
      REQUIRE((is_in_group || is_inferred || element_count(c.plan().output_shape()) > 0));
      second.insert(c.name());
      empty += is_in_group ? 1 : 0;
    }
    const std::vector<Case> first = cases(claim).value();
    CHECK(std::count_if(first.begin(), first.end(),
                        [&](const Case& c) { return !second.contains(c.name()); }) <= empty);
  }
}

TEST_CASE("the cases reach every cause") {
  const int version = GENERATE(1, 2);
  std::set<std::string_view> missed;
  for (const Cause cause : all_causes) missed.insert(name(cause));
  for (const Target& claim :
       {Target::torch().with_opset(7), Target::torch(), Target::onnx().with_opset(10),
        Target::onnx(), Target::onnx().with_opset(22), Target::onnxruntime({1, 23, 2})}) {
    const std::vector<Target> targets = internal::all_targets(claim.opset(), true);
    for (const Case& c : cases(claim, {.suite_version = version}).value()) {
      if (element_count(c.plan().input_shape()) > 2000 && version == 2) continue;
      missed.erase(name(c.plan().doubt()));
      for (const Target& target : targets) {
        const Result<Plan> other =
            internal::plan_of(internal::Access::data(c).recipe, target, c.format().dtype);
        missed.erase(
            name(other ? internal::difference(c.plan(), *other).second : other.error().cause()));
      }
    }
  }
  // No convention has these: two stand for differences without a name, and the others are
  // mistakes of the wrong kernels.
  for (const Cause cause : {Cause::other_windows, Cause::other_divisor, Cause::adaptive_windows,
                            Cause::ceil_mode_always}) {
    missed.erase(name(cause));
  }
  // It takes a window of 100,000 cells.
  missed.erase(name(Cause::window_too_large));
  CAPTURE(missed);
  if (version == 2) {
    CHECK(missed.empty());
    return;
  }
  // Suite version 1 is fixed, and has no Lp pooling, unpooling or quantised averages.
  CHECK(missed == std::set<std::string_view>{"fused_dilations", "lp_overhang_scaled",
                                             "lp_signed_powers", "output_shape_too_small",
                                             "shape_not_inferred", "unpool_index_numbering",
                                             "unpool_output_shape"});
}

TEST_CASE("the cases do not depend on the caller's rounding mode") {
  std::fesetround(FE_UPWARD);
  const Report report = run(reference_kernel(), Target::torch(), {.filter = {"types"}}).value();
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(report.ok());
  CHECK(mode == FE_UPWARD);
}

TEST_CASE("the cases cover every type and layout, and are in the claim's words") {
  for (const Target& claim : {Target::torch(), Target::onnx().with_opset(22)}) {
    std::set<std::string> seen;
    std::set<std::pair<DType, Layout>> formats;
    for (const Case& c : cases(claim).value()) {
      REQUIRE(c.layer().framework() == claim.framework());
      REQUIRE(seen.insert(c.name()).second);
      formats.emplace(c.format().dtype, c.format().layout);
    }
    // ONNX pools no int64.
    CHECK(formats.size() == (claim.framework() == Framework::torch ? 14 : 12));
  }
}

TEST_CASE("shards divide the filtered cases among them") {
  const std::set<std::string> all = names({.filter = {"lanes", "conv"}, .exclude = {"3d"}});
  for (const std::string& name : all) {
    REQUIRE((name.find("lanes") != name.npos || name.find("conv") != name.npos));
    REQUIRE(name.find("3d") == name.npos);
  }
  std::multiset<std::string> gathered;
  for (int shard = 1; shard <= 3; ++shard) {
    const auto part =
        names({.filter = {"lanes", "conv"}, .exclude = {"3d"}, .shard = shard, .shards = 3});
    CHECK(part.size() >= all.size() / 3);
    gathered.insert(part.begin(), part.end());
  }
  CHECK(std::equal(all.begin(), all.end(), gathered.begin(), gathered.end()));
}

TEST_CASE("a whole name picks that case alone") {
  const std::string name = "avg_pool2d.sweep.float32.1";
  CHECK(names({.filter = {name}}) == std::set{name});
  CHECK(names({.filter = {name.substr(1)}}).size() > 1);
  CHECK(names({.exclude = {name}}).size() == names({}).size() - 1);
}

TEST_CASE("bad options are errors that say why") {
  const auto message = [](const Target& claim, const Options& options) {
    return std::string(cases(claim, options).error().message());
  };
  CHECK_THAT(message({}, {.filter = {"softmax"}}), contains("filter leaves no case"));
  CHECK_THAT(message({}, {.shard = 0}), contains("shard is 0 of 1"));
  CHECK_THAT(message({}, {.shard = 1, .shards = 0}), contains("shard is 1 of 0"));
  CHECK_THAT(message({}, {.suite_version = 3}), contains("suite_version is 3"));
  CHECK_THAT(message(Target::onnxruntime({1, 19}).with_opset(22), {}), contains("opset is 22"));
  CHECK_FALSE(run({}, Target::torch()).ok());
}

TEST_CASE("progress is reported after each case") {
  Index calls = 0;
  Index expected_total = 0;
  const Options options{.filter = {"empty"}, .progress = [&](Index done, Index total) {
                          CHECK(done == ++calls);
                          expected_total = total;
                        }};
  CHECK(run(reference_kernel(), Target::torch(), options)->ok());
  CHECK(calls == 4);
  CHECK(expected_total == 4);
}

TEST_CASE("a kernel that declines everything has not passed") {
  const Report report = run([](const Case&) { return Answer::unsupported("todo"); }, {}).value();
  CHECK(report.count(Outcome::failed) == 0);
  CHECK_FALSE(report.ok());
  CHECK_THAT(report.text(), contains("no case passed"));
}

TEST_CASE("an answer that does not hold together fails its case") {
  const std::vector<float> values(30);
  const std::vector<double> doubles(30);
  const std::vector<Index> indices(30);
  const auto message = [](const Shape& shape, ConstView v, ConstView i) {
    const Grade grade = grade_of([&](const Case&) { return Answer(shape, v, i); });
    CHECK(grade.outcome() == Outcome::failed);
    return grade.message();
  };
  CHECK_THAT(message({2, 3, 4}, values, indices), contains("values: there are 30"));
  CHECK_THAT(message({2, -3, -5}, values, indices), contains("values: there are 30"));
  CHECK_THAT(message({2, 3, 5}, {}, {}), contains("values: there are 0"));
  CHECK_THAT(message({2, 3, 5}, values, {}), contains("indices: there are 0"));
  CHECK_THAT(message({2, 3, 5}, doubles, indices), contains("are float64, but must be float32"));
  CHECK_THAT(message({2, 3, 5}, {nullptr, 30, DType::float32}, {}), contains("null pointer"));
  CHECK(message({3, 2, 5}, values, indices) == "the shape is 3x2x5, expected 2x3x5");
  CHECK(message(30, values, indices) == "the shape is 30, expected 2x3x5");
}

TEST_CASE("an exception, an error status or an unwritten output fails its case") {
  const Grade thrown = grade_of([](const Case&) -> Answer { throw std::runtime_error("boom"); });
  CHECK(thrown.diagnosis() == "error");
  CHECK(thrown.message() == "exception: boom");

  const auto outcome = [](const Status& status) {
    return grade_of(plan_kernel([&](const Plan&, ConstView, View, View) { return status; }))
        .outcome();
  };
  CHECK(outcome({}) == Outcome::failed);
  CHECK(outcome(Error(ErrorKind::system, Cause::none, "device", "lost")) == Outcome::failed);
  CHECK(outcome(Error(ErrorKind::unsupported, Cause::none, "rank", "no")) == Outcome::unsupported);
  CHECK(grade_of(plan_kernel({})).outcome() == Outcome::unsupported);
}

TEST_CASE("a kernel's own words stay plain text in every report") {
  const Kernel kernel = [](const Case&) { return Answer::error("<b>\x1b[2J\"\xff"); };
  const Report report = run(kernel, {}, {.filter = {"empty"}, .label = "a&\x07"}).value();
  for (const std::string& text : {report.text(), report.json(), report.junit()}) {
    CHECK(text.find_first_of("\x1b\x07\xff") == text.npos);
  }
  CHECK_THAT(report.junit(), contains("message=\"&lt;b&gt;"));
  CHECK_THAT(report.junit(), contains("tests=\"4\" failures=\"4\""));
}
