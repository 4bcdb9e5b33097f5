// Each deliberately wrong kernel must be caught, and called by its name.
#include <algorithm>

#include <poolproof/conformance.hpp>
#include <poolproof/cpu.hpp>

#include "conformance/internal.hpp"
#include "naive.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::conformance;
using naive::Bug;

namespace {

constexpr Target opset_22 = Target::onnx().with_opset(22);

Report report_on(Bug bug, const Target& claim = Target::torch(), const Options& options = {}) {
  return run(naive::kernel(bug), claim, options).value();
}

}  // namespace

TEST_CASE("without a bug, the naive kernels pass") {
  const Report on_torch = report_on(Bug::none);
  const Report on_opset_22 = report_on(Bug::none, opset_22);
  const Report on_opset_18 = run(naive::kernel(Bug::none, false), Target::onnx()).value();
  for (const Report* report : {&on_torch, &on_opset_22, &on_opset_18}) {
    INFO(report->text());
    CHECK(report->ok());
    CHECK(report->count(Outcome::passed) > 600);
    CHECK(report->count(Outcome::unsupported) > 600);
  }
}

TEST_CASE("each wrong kernel is caught and diagnosed") {
  struct Row {
    Bug bug;
    const char* diagnosis;
    Target claim = Target::torch();
  };
  const Row row = GENERATE(values<Row>({
      {Bug::whole_kernel_divisor, "whole_kernel_divisor"},
      {Bug::keeps_last_window, "last_window_kept"},
      {Bug::keeps_last_window, "last_window_kept", opset_22},
      {Bug::floors_always, "ceil_mode_ignored"},
      {Bug::never_counts_padding, "count_include_pad_ignored"},
      {Bug::always_counts_padding, "padding_always_counted"},
      {Bug::ignores_divisor_override, "divisor_override_dropped"},
      {Bug::sums_in_16_bits, "narrow_accumulator"},
      {Bug::sums_in_16_bits, "narrow_accumulator", opset_22},
      {Bug::multiplies_by_reciprocal, "reciprocal_multiply"},
      {Bug::sums_backwards, "arithmetic"},
      {Bug::flushes_subnormals, "subnormals_flushed"},
      {Bug::pads_maxima_with_zero, "padding_as_zero"},
      {Bug::maximum_starts_at_zero, "maximum_starts_at_zero"},
      {Bug::maximum_starts_at_lowest, "infinity_lost"},
      {Bug::skips_nan, "nan_dropped"},
      {Bug::takes_last_tie, "tie_order"},
      {Bug::other_index_numbering, "index_numbering"},
      {Bug::other_index_numbering, "index_numbering", opset_22},
      {Bug::ignores_dilation, "dilation_ignored"},
      {Bug::fixed_adaptive_windows, "adaptive_windows"},
      {Bug::mirrors_same_padding, "same_padding_mirrored", opset_22},
      {Bug::same_ignores_dilation, "same_ignores_dilation", opset_22},
      {Bug::swaps_pads, "pads_swapped", opset_22},
      {Bug::ignores_output_padding, "output_padding_ignored"},
      {Bug::forgets_bias, "bias_ignored"},
      {Bug::flips_weights, "kernel_flipped"},
      {Bug::ignores_layout, "layout_ignored"},
      {Bug::skips_last_of_17_columns, "undiagnosed"},
  }));
  const Report report = report_on(row.bug, row.claim);
  INFO(row.diagnosis << "\n" << report.text());
  REQUIRE_FALSE(report.ok());
  const Finding& finding = report.findings().at(0);
  CHECK(finding.smallest().diagnosis() == row.diagnosis);
  // One bug must not be scattered over many explanations.
  CHECK(10 * finding.count() >= 9 * report.count(Outcome::failed));
}

TEST_CASE("a finding shows its smallest case, and says who else does that") {
  const Report report = report_on(Bug::whole_kernel_divisor);
  REQUIRE(report.findings().size() == 1);
  const Finding& finding = report.findings()[0];
  CHECK(finding.summary() ==
        "divides by the whole kernel, as ONNX Runtime up to 1.28 does at opset 18");
  CHECK(finding.smallest().test_case().input().size() == 1);
  CHECK(finding.smallest().message() ==
        "output[0, 0, 0, 0] is 0.5, expected 1 (1 of 1 cells wrong)");
}

TEST_CASE("a fault that the passed cases speak against comes last") {
  // On these cases ignoring auto_pad gives the same wrong shapes, but it would fail many others.
  const Kernel as_runtime = [](const Case& c) {
    const internal::Recipe& recipe = internal::Access::data(c).recipe;
    const Result<Plan> plan = internal::plan_of(recipe, Target::onnxruntime(), DType::float32);
    return plan ? Answer(plan->output_shape()) : Answer::unsupported();
  };
  const std::string text = run(as_runtime, opset_22, {.promise = Promise::shape})->text();
  CHECK_THAT(text, contains("FAILED same_transpose_short"));
  CHECK_THAT(text, contains("FAILED ceil_mode_with_auto_pad"));
  CHECK_THAT(text, !contains("auto_pad_ignored"));

  const Kernel floors_one = [](const Case& c) {
    const bool chosen = c.name().starts_with("max_pool2d.padding");
    return naive::kernel(chosen ? Bug::floors_always : Bug::none)(c);
  };
  CHECK(run(floors_one, Target::torch())->findings().at(0).summary() ==
        "in a few cases, ignores ceil_mode");
}

TEST_CASE("float64 that went through float32 is diagnosed") {
  const Kernel kernel = plan_kernel([](const Plan& plan, ConstView x, View y, View indices) {
    const Status status = cpu::pool(plan, x, y, indices);
    for (Index i = 0; i < y.size(); ++i) y.as<double>()[i] = static_cast<float>(y.as<double>()[i]);
    return status;
  });
  const Report report =
      run(kernel, {}, {.promise = Promise::rounding, .filter = {"float64"}}).value();
  INFO(report.text());
  REQUIRE(report.findings().size() == 1);
  CHECK(report.findings()[0].summary() == "computes float64 with the precision of float32");
}

TEST_CASE("lacking a quirk of the claim is not called having it") {
  const Report report =
      report_on(Bug::none, Target::onnxruntime({1, 23, 2}), {.filter = {"sweep"}});
  CHECK_THAT(report.text(), contains("leaves a window's overhang out of the divisor, as PyTorch"));
}

TEST_CASE("claiming only rounding allows other arithmetic, but no other result") {
  const Options rounding{.promise = Promise::rounding};
  for (const Bug bug : {Bug::multiplies_by_reciprocal, Bug::sums_backwards, Bug::takes_last_tie,
                        Bug::flushes_subnormals}) {
    const Report report = report_on(bug, Target::torch(), rounding);
    INFO(report.text());
    CHECK(report.ok());
  }
  for (const Bug bug : {Bug::whole_kernel_divisor, Bug::sums_in_16_bits, Bug::skips_nan}) {
    CHECK_FALSE(report_on(bug, Target::torch(), rounding).ok());
  }
}

TEST_CASE("claiming only shapes allows any values") {
  const Options shapes{.promise = Promise::shape};
  CHECK(report_on(Bug::whole_kernel_divisor, Target::torch(), shapes).ok());
  CHECK_FALSE(report_on(Bug::keeps_last_window, Target::torch(), shapes).ok());
}

TEST_CASE("what the specification leaves open is reported, but does not fail") {
  for (const auto& [bug, diagnosis] : {std::pair{Bug::whole_kernel_divisor, "whole_kernel_divisor"},
                                       std::pair{Bug::skips_nan, "nan_dropped"}}) {
    const Report report = report_on(bug, opset_22, {.exclude = {"padding"}});
    INFO(report.text());
    CHECK(report.ok());
    CHECK(report.findings().at(0).smallest().outcome() == Outcome::open);
    CHECK(report.findings().at(0).smallest().diagnosis() == diagnosis);
  }
}

TEST_CASE("a doubt about some cells does not excuse the others") {
  const Report report = report_on(Bug::never_counts_padding, opset_22);
  CHECK(std::any_of(report.grades().begin(), report.grades().end(), [](const Grade& grade) {
    return grade.test_case().plan().doubt() == Cause::overhang_divisor &&
           grade.outcome() == Outcome::failed;
  }));
}
