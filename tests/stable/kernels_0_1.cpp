// A runtime written against release 0.1: the kernels, diff and the conformance suite.
#include <cstdint>
#include <filesystem>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <poolproof/conformance.hpp>
#include <poolproof/cpu.hpp>
#include <poolproof/cuda.hpp>
#include <poolproof/diff.hpp>
#include <poolproof/reference.hpp>
#include <poolproof/rules.hpp>

#include "support/catch.hpp"

namespace kernels_0_1 {

namespace pp = poolproof;
namespace suite = poolproof::conformance;

// The CUDA calls need a GPU, so only their signatures are held.
template <class Plan>
constexpr bool has_cuda_calls = requires(const Plan& plan, float* device, CUstream_st* stream) {
  pp::cuda::available().ok();
  pp::cuda::pool(plan, pp::ConstView(device, 16), pp::View(device, 9), {}, {.stream = stream}).ok();
  pp::cuda::conv_transpose(plan, {device, 1}, {device, 1}, {}, {device, 1}).ok();
};
static_assert(has_cuda_calls<pp::Plan>);

TEST_CASE("0.1: pooling kernels and diff") {
  const pp::Layer layer =
      pp::torch::avg_pool2d({.kernel_size = 3, .stride = 2, .padding = 1, .ceil_mode = true});
  std::vector<float> x(16);
  std::iota(x.begin(), x.end(), 1.0F);
  std::vector<float> expected(9);
  REQUIRE(pp::reference::pool(*pp::plan(layer, {1, 1, 4, 4}), std::span(x), expected).ok());
  CHECK(expected == std::vector<float>{14.0F / 9, 30.0F / 9, 2, 57.0F / 9, 11, 6, 4.5F, 7.5F, 4});

  const pp::Plan old = pp::plan(layer, {1, 1, 4, 4}, pp::Target::onnxruntime({1, 23, 2})).value();
  pp::Tensor actual = pp::Tensor::zeros(old.output_shape(), old.format()).value();
  const pp::Status status = pp::cpu::pool(old, {x.data(), x.size()}, actual, {}, {.threads = 2});
  REQUIRE(status.ok());
  CHECK(actual.view().as<float>()[8] == 16.0F / 9);
  CHECK(actual.with_layout(pp::Layout::channels_last)->size() == 9);
  CHECK_FALSE(pp::cpu::instruction_set().empty());

  const pp::Tolerance tolerance{.atol = 1, .rtol = 0, .ulp = 0, .signed_zeros = false};
  const pp::Diff found = pp::diff(expected, actual.view(), actual.shape(), tolerance).value();
  CHECK_FALSE(found.ok());
  CHECK(found.size() == 9);
  CHECK(found.differing() == 5);
  CHECK(found.exceeding() == 4);
  CHECK(found.nan_mismatches() + found.infinity_mismatches() == 0);
  CHECK(found.border_only());
  CHECK(found.first()->position == pp::Dims{0, 0, 1, 2});
  CHECK(found.max_absolute()->amount == 2.5);
  CHECK(found.max_relative()->expected == 4);
  CHECK(found.max_ulp()->actual < 4);
  CHECK(pp::diff(actual, actual)->ok());
}

TEST_CASE("0.1: indices and ConvTranspose") {
  const std::vector<double> x = {1, 5, 3, 2};
  const pp::Format format{.dtype = pp::DType::float64};
  const pp::Layer max = pp::torch::max_pool1d({.kernel_size = 2, .return_indices = true});
  std::vector<double> y(2);
  std::vector<std::int64_t> indices(2);
  pp::cpu::pool(*pp::plan(max, {1, 1, 4}, pp::Target::torch(), format), x, y, indices).value();
  CHECK(indices == std::vector<std::int64_t>{1, 2});

  const pp::Layer layer = pp::torch::conv_transpose1d({.weight = {1, 1, 2}});
  const pp::Plan plan = pp::plan(layer, {1, 1, 4}, pp::Target::torch(), format).value();
  const std::vector<double> weight = {1, 2};
  const std::vector<double> bias = {10};
  y.resize(5);
  pp::reference::conv_transpose(plan, x, weight, {}, y).value();
  CHECK(y == std::vector<double>{1, 7, 13, 8, 4});
  pp::cpu::conv_transpose(plan, x, weight, bias, y, {.threads = 1}).value();
  CHECK(y == std::vector<double>{11, 17, 23, 18, 14});
}

TEST_CASE("0.1: the conformance suite") {
  pp::Index done = 0;
  const suite::Options options{.promise = pp::Promise::bits,
                               .filter = {"avg_pool2d"},
                               .exclude = {"float16"},
                               .shard = 1,
                               .shards = 2,
                               .suite_version = 1,
                               .label = "mine",
                               .progress = [&](pp::Index count, pp::Index) { done = count; }};
  const pp::Target claim = pp::Target::torch();
  const std::vector<suite::Case> cases = suite::cases(claim, options).value();

  const suite::Kernel zeros = [](const suite::Case& c) {
    if (c.format().layout != pp::Layout::contiguous) return suite::Answer::unsupported("layout");
    if (!c.needs_values()) return suite::Answer(c.plan().output_shape());
    if (c.weight().size() + c.bias().size() > 0) return suite::Answer::error(c.name());
    return suite::Answer(pp::Tensor::zeros(c.plan().output_shape(), c.input().format()).value());
  };
  const suite::Report report = suite::run(zeros, claim, options).value();
  CHECK_FALSE(report.ok());
  CHECK(std::cmp_equal(done, cases.size()));
  CHECK(report.grades().size() == cases.size());
  CHECK(report.count(suite::Outcome::unsupported) > 0);
  const suite::Finding& finding = report.findings().at(0);
  CHECK(finding.count() > 0);
  CHECK(suite::name(finding.smallest().outcome()) == "failed");
  CHECK(finding.smallest().test_case().layer().is<pp::torch::AvgPool>() !=
        finding.smallest().test_case().layer().is<pp::torch::AdaptiveAvgPool>());
  for (const std::string& text : {finding.summary(), finding.smallest().message(),
                                  finding.smallest().diagnosis(), report.text(), report.json()}) {
    CHECK_FALSE(text.empty());
  }
  CHECK(report.junit().find("<testcase") != std::string::npos);

  const suite::Kernel planned = suite::plan_kernel(
      [](const pp::Plan& plan, pp::ConstView input, pp::View output, pp::View indices) {
        return pp::cpu::pool(plan, input, output, indices);
      });
  for (const suite::Kernel& kernel : {planned, suite::reference_kernel(), suite::cpu_kernel(2)}) {
    CHECK(suite::run(kernel, claim, options)->ok());
  }

  const std::filesystem::path folder = "stable_cases_0_1";
  std::filesystem::remove_all(folder);
  CHECK(suite::write_folder(folder, claim, options).value() == done);
  CHECK(suite::grade_folder(folder)->count(suite::Outcome::failed) == done);
  std::filesystem::remove_all(folder);
}

}  // namespace kernels_0_1
