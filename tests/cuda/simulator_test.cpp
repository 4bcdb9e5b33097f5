// The simulator itself: it reaches every kernel, and it finds the bugs that it is meant to.
#include "simulator.hpp"

#include <string>
#include <utility>

#include <poolproof/conformance.hpp>

#include "cases.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace cuda_tests;

namespace {

constexpr Format interleaved = {DType::float32, Layout::channels_last};

std::string failure_with(const Faults& planted, const Case& test) {
  Random random(4);
  faults() = planted;
  std::string found = failure(test, random);
  faults() = {};
  return found;
}

void check_barriers(const Case& test, int barriers) {
  CAPTURE(test.description);
  REQUIRE(failure_with({}, test) == no_failure);
  for (int barrier = 0; barrier < barriers; ++barrier) {
    CAPTURE(barrier);
    CHECK_THAT(failure_with({.missing_barrier = barrier}, test), contains("differs"));
  }
}

Case tiled_case() { return make_case(torch::AvgPool{5, 2, 2}, {1, 2, 15, 15}).value(); }

conformance::Answer simulated(const conformance::Case& test) {
  const Plan& plan = test.plan();
  if (!test.needs_values()) return {plan.output_shape()};
  if (plan.operation() == Operation::lp_pool || plan.operation() == Operation::max_unpool) {
    return conformance::Answer::unsupported();
  }
  Tensor output = *Tensor::zeros(plan.output_shape(), plan.format());
  Tensor indices;
  if (plan.has_indices())
    indices = *Tensor::zeros(output.shape(), {DType::int64, plan.format().layout});
  if (output.size() == 0) return conformance::Answer(std::move(output), std::move(indices));
  if (plan.operation() == Operation::conv_transpose) {
    run(detail::PlanAccess::conv(plan), {}, test.input(), test.weight(), test.bias(), output);
  } else {
    run(detail::PlanAccess::pool(plan), {}, test.input(), output, indices);
  }
  return conformance::Answer(std::move(output), std::move(indices));
}

}  // namespace

TEST_CASE("the simulated kernels pass every case of the conformance suite", "[conformance]") {
  for (const Target& claim : {Target::torch(), Target::onnxruntime().with_opset(22)}) {
    const conformance::Report report = conformance::run(simulated, claim).value();
    INFO(report.text());
    CHECK(report.count(conformance::Outcome::passed) == std::ssize(report.grades()));
  }
}

// All of it takes minutes under the sanitizers: POOLPROOF_SUITE_SHARDS=1.
TEST_CASE("the simulated kernels pass a share of suite 2", "[conformance]") {
  const char* shards = std::getenv("POOLPROOF_SUITE_SHARDS");
  for (const Target& claim : {Target::torch(), Target::onnxruntime().with_opset(22)}) {
    const conformance::Options options{
        .shards = shards != nullptr ? std::stoi(shards) : 61, .suite_version = 2, .min_run = 0.6};
    const conformance::Report report = conformance::run(simulated, claim, options).value();
    INFO(report.text());
    CHECK(report.ok());
    CHECK(report.count(conformance::Outcome::open) == 0);
  }
}

TEST_CASE("the simulator notices each barrier that is removed", "[faults]") {
  check_barriers(make_case(torch::AdaptiveAvgPool{1}, {1, 2, 14, 14}).value(), 2);
  check_barriers(make_case(torch::AdaptiveAvgPool{1}, {1, 2, 40, 40}).value(), 2);
  check_barriers(make_case(torch::AdaptiveMaxPool{1}, {1, 16, 40, 40}).value(), 2);
  Case pieces = make_case(onnx::GlobalAveragePool{}, {1, 1, 90, 90}, Target::onnxruntime()).value();
  check_barriers(pieces, 4);
  check_barriers(tiled_case(), 1);
  Case products = make_case(torch::ConvTranspose{{40, 8, 1, 1}}, {1, 40, 8, 8}).value();
  products.values = Values::whole;
  check_barriers(products, 4);
  check_barriers(make_case(torch::ConvTranspose{{16, 32, 3, 3}, 2}, {1, 16, 7, 7}).value(), 4);
}

TEST_CASE("the simulator notices a window that is one tap too long", "[faults]") {
  for (const Index side : {3, 5}) {
    const torch::AvgPool layer = {side, 2, {0, side / 2}, false, false};
    const Case test = make_case(layer, {1, 2, 18, 15}).value();
    REQUIRE(failure_with({}, test) == no_failure);
    CHECK_THAT(failure_with({.extra_taps = 1}, test), contains("differs"));
  }
}

// CTest runs each of these alone, and expects the sanitizer to stop it.

TEST_CASE("shared memory one byte short", "[.]") {
  FAIL(failure_with({.missing_shared_bytes = 1}, tiled_case()));
}

TEST_CASE("tap past the end of the input", "[.]") {
  const Case test = make_case(torch::AvgPool{3, 2, 1}, {1, 4, 15, 15}, {}, interleaved).value();
  FAIL(failure_with({.extra_taps = 1}, test));
}

// CTest runs this with the tests of the kernels in the order of their names, so that it comes last.
TEST_CASE("when all is done every kernel that the library holds has run", "[.][coverage]") {
  for (const auto& [kernel, count] : launch_counts()) {
    CAPTURE(kernel);
    CHECK(count > 0);
  }
}
