// The kernels against the reference. The simulator's program and the GPU's both hold these tests.
#include <cstdlib>
#include <initializer_list>
#include <set>
#include <string>
#include <utility>

#include "cases.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace cuda_tests;

namespace {

constexpr DType floating_types[] = {DType::float32, DType::float64, DType::float16,
                                    DType::bfloat16};

/// POOLPROOF_CUDA_SAMPLES multiplies the number of random cases.
int samples(int usual) {
  const char* factor = std::getenv("POOLPROOF_CUDA_SAMPLES");
  return factor == nullptr ? usual : usual * std::stoi(factor);
}

/// Checks a layer in both layouts, with the real tuning and with a cramped one.
template <class Attributes>
void check(const Attributes& layer, const Shape& input, const Target& target, DType dtype,
           std::initializer_list<Values> patterns = {Values::spread}) {
  Random random(static_cast<std::uint64_t>(element_count(input)));
  for (const Layout layout : {Layout::contiguous, Layout::channels_last}) {
    Case test = make_case(layer, input, target, {dtype, layout}).value();
    for (const Values values : patterns) {
      test.values = values;
      test.setup = {};
      REQUIRE(failure(test, random) == no_failure);
      test.setup = {.tuning = cramped_tuning(random), .input_skew = 3};
      REQUIRE(failure(test, random) == no_failure);
    }
  }
}

}  // namespace

TEST_CASE("pooling has the reference's bits under every convention", "[kernels]") {
  Random random(1);
  std::set<detail::Order> orders;
  std::set<detail::Indexing> indexings;
  for (int i = 0; i < samples(2500); ++i) {
    const Case test = random_pool_case(random);
    orders.insert(detail::PlanAccess::pool(test.plan).order);
    indexings.insert(detail::PlanAccess::pool(test.plan).indexing);
    CAPTURE(i);
    REQUIRE(failure(test, random) == no_failure);
  }
  CHECK(orders.size() == 5);
  CHECK(indexings.size() == 4);
}

TEST_CASE("quantised averages have the reference's integers", "[kernels]") {
  Random random(12);
  std::set<detail::Requantizing> ways;
  for (int i = 0; i < samples(500); ++i) {
    const Case test = random_quantized_case(random);
    ways.insert(detail::PlanAccess::pool(test.plan).quantizer.way);
    CAPTURE(i);
    REQUIRE(failure(test, random) == no_failure);
  }
  CHECK(ways.size() == 3);
}

TEST_CASE("each shape of window has a kernel for each type", "[kernels][tuned]") {
  for (const DType dtype : floating_types) {
    for (const auto& [kernel, stride] :
         std::initializer_list<std::pair<Dims, Index>>{{4, 3},
                                                       {{1, 4}, 2},
                                                       {{2, 2}, 2},
                                                       {{2, 2}, 1},
                                                       {{3, 3}, 2},
                                                       {{3, 3}, 1},
                                                       {{3, 3}, 3},
                                                       {{5, 5}, 1},
                                                       {{2, 11}, 2}}) {
      const bool flat = kernel.size() == 1;
      const Shape input = flat ? Shape{9, 8, 13} : Shape{1, 8, 9, 13};
      const Dims padding = flat ? Dims{1} : Dims{kernel[0] / 2, 1};
      check(torch::AvgPool{kernel, stride, padding, true}, input, {}, dtype);
      for (const bool indices : {false, true}) {
        check(torch::MaxPool{kernel, stride, padding, 1, true, indices}, input, {}, dtype,
              {Values::whole, Values::zeros});
      }
    }
  }
}

TEST_CASE("global averages keep their order of additions at every level of the cascade",
          "[kernels][tuned]") {
  const torch::AdaptiveAvgPool mean = {1};
  for (const DType dtype : floating_types) {
    for (const Index size : {3, 49, 543, 544, 1100}) check(mean, {1, 37, size}, {}, dtype);
  }
  for (const Index size : {8191, 8192, 8800}) check(mean, {1, 5, size}, {}, DType::float32);
  check(mean, {1, 5, 16500}, {}, DType::float64);
  // The top level, and then segments of 32.
  Random random(2);
  const Format interleaved = {DType::float32, Layout::channels_last};
  CHECK(failure(make_case(mean, {1, 1, 140001}).value(), random) == no_failure);
  CHECK(failure(make_case(mean, {1, 4, 524400}, {}, interleaved).value(), random) == no_failure);
}

TEST_CASE("planes that outgrow shared memory are pooled in pieces", "[kernels][tuned]") {
  const Shape input = {1, 2, 70, 131};
  const Target runtime = Target::onnxruntime();
  for (const DType dtype : {DType::float32, DType::float16}) {
    check(onnx::GlobalAveragePool{}, input, runtime, dtype);
    check(onnx::GlobalMaxPool{}, input, runtime, dtype, {Values::zeros, Values::rare_nan});
    check(torch::AvgPool{{70, 131}}, input, {}, dtype);
    check(torch::AdaptiveAvgPool{{3, 2}}, input, {}, dtype);
  }
}

TEST_CASE("a global maximum reports the first greatest value, or the last NaN",
          "[kernels][tuned]") {
  for (const DType dtype : floating_types) {
    for (const Shape& input : {Shape{2, 3, 9, 130}, Shape{1, 35, 16, 17}}) {
      check(torch::AdaptiveMaxPool{1, true}, input, {}, dtype,
            {Values::spread, Values::zeros, Values::rare_nan, Values::lowest});
    }
  }
}

TEST_CASE("a plane without elements averages to NaN", "[kernels]") {
  check(torch::AdaptiveAvgPool{1}, {2, 3, 0, 4}, {}, DType::float32);
}

TEST_CASE("attributes past 32 bits do not wrap around", "[kernels]") {
  const Index huge = Index{1} << 33;
  check(onnx::MaxPool{{2}, {huge}}, {1, 4, 9}, Target::onnx(), DType::float32);
  check(onnx::MaxPool{{1, 2}, {}, {}, {huge, 1}}, {1, 4, 3, 9}, Target::onnx(), DType::float32);
  check(torch::MaxPool{{1, 2}, 1, 0, {1 << 29, 1}, false, true}, {1, 4, 3, 9}, {}, DType::float32);
  check(torch::AvgPool{1 << 17, 1 << 17, 1 << 16}, {1, 4, 3, 5}, {}, DType::float32);
  check(torch::AdaptiveMaxPool{47000}, {1, 1, 47001}, {}, DType::float32);
}

TEST_CASE("ConvTranspose with stride 2 has a kernel for each size and type", "[kernels][tuned]") {
  for (const Index side : {2, 3, 4}) {
    for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
      const torch::ConvTranspose grouped = {{16, 5, side, side}, 2, {1, side - 1}, {1, 0}, 2};
      check(grouped, {1, 16, 3, 4}, {}, dtype, {Values::whole, Values::rare_nan});
    }
    check(torch::ConvTranspose{{16, 35, side, side}, 2, {0, 1}}, {2, 16, 5, 6}, {}, DType::float32);
  }
}

TEST_CASE("ConvTranspose is exact on whole numbers, and otherwise within its bound",
          "[kernels][tuned]") {
  Random random(3);
  for (int i = 0; i < samples(120); ++i) {
    CAPTURE(i);
    REQUIRE(failure(random_conv_case(random), random) == no_failure);
  }
}
