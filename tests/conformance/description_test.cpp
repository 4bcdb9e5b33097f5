// Description files, and the descriptions that the suite proposes.
#include <algorithm>
#include <string>

#include <poolproof/conformance.hpp>
#include <poolproof/description.hpp>
#include <poolproof/description_file.hpp>
#include <poolproof/text.hpp>

#include "analysis/random_descriptions.hpp"
#include "naive.hpp"
#include "support/catch.hpp"

namespace poolproof::conformance {
namespace {

TEST_CASE("a description survives its file") {
  testing::RandomLayers random(1);
  for (int i = 0; i < 200; ++i) {
    const Target target = testing::random_back_end(random);
    CHECK(read_target(target_source(target)).value() == target);
  }
  for (const std::string& name : shipped_descriptions())
    CHECK(description_of(read_target(name).value())->name == name);
}

TEST_CASE("a fault in a description file names its key") {
  const std::string start = R"({"format_version": 1, "name": "x", "operators": ["MaxPool"], )";
  const std::pair<std::string, std::string_view> wrong[] = {
      {start + R"("roundng": "ceil"})", "roundng"},
      {start + R"("rounding": "up"})", "rounding"},
      {start + R"("pads": ["even"]})", "pads"},
      {start + R"("ranks": [-2]})", "ranks"},
      {start + R"("output_padding": 1})", "output_padding"},
      {start + R"("last_window": "kept"})", "last_window"},
      {start + R"("name": "y"})", "name"},
      {R"({"name": "x", "operators": ["MaxPool"]})", "format_version"},
      {R"({"format_version": 2, "name": "x", "operators": []})", "format_version"},
      {start, "description"}};
  for (const auto& [text, key] : wrong) {
    CAPTURE(text);
    const Result<Target> target = parse_description(text);
    REQUIRE_FALSE(target.ok());
    CHECK(target.error().attribute() == key);
  }
}

TEST_CASE("the proposed description has the kernel's conventions") {
  const std::vector<Case> all =
      cases(Target::onnx().with_opset(22), {.filter = {"Pool2d"}}).value();
  const auto proposed = [&](naive::Bug bug, bool drops_last_window = true) {
    const Proposal found = propose_description(naive::kernel(bug, drops_last_window), all).value();
    CAPTURE(to_json(found.description));
    CHECK(found.asked > 100);
    for (const Case& missed : found.unexplained)
      FAIL_CHECK(to_string(missed.layer()) << " on " << to_string(missed.plan().input_shape()));
    CHECK(found.description.ranks == std::vector{2});
    return found.description;
  };
  const Description right = proposed(naive::Bug::none);
  CHECK(right.rounding == std::vector{Rounding::floor, Rounding::ceil});
  CHECK(right.last_window == LastWindow::dropped);
  CHECK(right.divisors == std::vector{Counted::input, Counted::padded});
  CHECK(proposed(naive::Bug::none, false).last_window == LastWindow::kept);
  CHECK(proposed(naive::Bug::floors_always).rounding == std::vector{Rounding::floor});
  CHECK(proposed(naive::Bug::never_counts_padding).divisors == std::vector{Counted::input});
  CHECK(proposed(naive::Bug::whole_kernel_divisor).divisors ==
        std::vector{Counted::input, Counted::kernel});

  // No description has this bug, and the proposal does not hide that.
  CHECK(!propose_description(naive::kernel(naive::Bug::swaps_pads), all)->unexplained.empty());
}

TEST_CASE("what a kernel declines does not outweigh its answers") {
  const std::vector<Case> all =
      cases(Target::onnx().with_opset(22), {.filter = {"Pool2d"}}).value();
  const auto only = [&](naive::Bug bug, bool (*takes)(const std::string&)) {
    const Kernel whole = naive::kernel(bug);
    const Kernel part = [&](const Case& c) {
      return takes(to_string(c.layer())) ? whole(c) : Answer::unsupported();
    };
    const Proposal found = propose_description(part, all).value();
    CAPTURE(to_json(found.description));
    for (const Case& missed : found.unexplained)
      FAIL_CHECK(to_string(missed.layer()) << " on " << to_string(missed.plan().input_shape()));
    CHECK(found.declined > 0);
    return found.description;
  };
  const Description up = only(naive::Bug::none, [](const std::string& layer) {
    return layer.find("ceil_mode=1") != std::string::npos &&
           layer.find("NOTSET") != std::string::npos;
  });
  CHECK(up.operators == std::vector<std::string>{"AveragePool", "MaxPool"});
  CHECK(up.rounding == std::vector{Rounding::ceil});
  const Description whole = only(naive::Bug::whole_kernel_divisor, [](const std::string& layer) {
    return layer.find("count_include_pad=1") != std::string::npos &&
           layer.find("NOTSET") != std::string::npos;
  });
  CHECK(whole.divisors == std::vector{Counted::kernel});
}

TEST_CASE("a kernel is held to the description that it claims") {
  Description d{.operators = {"AveragePool"}, .ranks = {2}, .divisors = {Counted::input}};
  d.rounding = {Rounding::floor, Rounding::ceil};
  const Target claim = described_target(d).value();
  const Options options = {.promise = Promise::rounding};
  CHECK(run(naive::kernel(naive::Bug::never_counts_padding), claim, options)->ok());
  CHECK_FALSE(run(naive::kernel(naive::Bug::none), claim, options)->ok());
}

}  // namespace
}  // namespace poolproof::conformance
