// The compiled kernels give the reference's bits on every instruction set that this machine has.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <set>
#include <vector>

#include <poolproof/cpu.hpp>

#include "cases.hpp"
#include "checks.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::testing;

namespace {

constexpr Layout layouts[] = {Layout::contiguous, Layout::channels_last};

/// The cases for each width. POOLPROOF_TEST_SCALE multiplies it.
Index rounds(Index usual) {
  const char* scale = std::getenv("POOLPROOF_TEST_SCALE");
  return scale == nullptr
             ? usual
             : std::lround(std::ceil(std::strtod(scale, nullptr) * static_cast<double>(usual)));
}

Values any_values(Random& random) {
  using enum Values;
  return random.pick({ordinary, ordinary, some_special, mostly_special, mostly_special, zeros,
                      one_nan, tiny, any_bits});
}

}  // namespace

TEST_CASE("the tests reach several instruction sets") {
  std::set<std::string> names;
  for_each_instruction_set([&] { names.emplace(cpu::instruction_set()); });
  WARN("instruction sets: " << Catch::Detail::stringify(names));
  CHECK(names.contains(std::string(cpu::instruction_set())));
#if defined(__x86_64__) && !defined(__SSE4_2__)
  if (__builtin_cpu_supports("avx2")) CHECK(names.size() >= 3);
#endif
}

TEST_CASE("pooling equals the reference on random geometry") {
  Random random(1);
  std::set<detail::Order> orders;
  for (Index round = 0; round < rounds(100); ++round) {
    for (Index width = 1; width <= 70; ++width) {
      const Case drawn = random_pooling(random, width);
      orders.insert(detail::PlanAccess::pool(drawn.plan).order);
      INFO(drawn.description);
      REQUIRE(pool_mismatch(drawn.plan, any_values(random), random) == nothing);
    }
  }
  CHECK(orders.size() == 5);
}

TEST_CASE("pooling equals the reference on common windows") {
  using enum Values;
  Random random(8);
  for (Index round = 0; round < rounds(30); ++round) {
    for (Index width = 1; width <= 70; ++width) {
      const Case drawn = random_common_pooling(random, width);
      INFO(drawn.description);
      const Values values = random.pick({ordinary, ordinary, zeros, one_nan, any_values(random)});
      REQUIRE(pool_mismatch(drawn.plan, values, random) == nothing);
    }
  }
}

TEST_CASE("quantised averages equal the reference") {
  Random random(9);
  for (Index round = 0; round < rounds(12); ++round) {
    for (Index width = 1; width <= 70; ++width) {
      const Case drawn = random_quantized_pooling(random, width);
      INFO(drawn.description);
      REQUIRE(pool_mismatch(drawn.plan, Values::any_bits, random) == nothing);
    }
  }
}

TEST_CASE("8-bit pooling equals the reference across buffers and threads") {
  const auto [layer, input] = GENERATE(table<const char*, Shape>({
      {"MaxPool(kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])", {3, 90, 29, 31}},
      {"MaxPool(kernel_shape=[9, 9], pads=[4, 4, 4, 4])", {1, 3, 210, 301}},
      {"MaxPool(kernel_shape=[2, 5, 12], strides=[1, 3, 12])", {1, 70, 4, 30, 100}},
      {"MaxPool(kernel_shape=[7], strides=[5])", {1, 2, 300001}},
      {"QLinearAveragePool(kernel_shape=[3, 3], y_scale=0.7)", {1, 1, 600, 601}},
      {"QLinearGlobalAveragePool(y_scale=0.01)", {2, 1100, 17, 18}},
      {"QLinearGlobalAveragePool(y_scale=0.01)", {1, 3, 400, 401}},
  }));
  Random random(10);
  for (const Layout layout : layouts) {
    for (const DType dtype : {DType::int8, DType::uint8}) {
      const Case named = named_case(layer, input, {dtype, layout}, Target::onnxruntime());
      INFO(named.description);
      CHECK(pool_mismatch(named.plan, Values::any_bits, random, 3) == nothing);
    }
  }
}

TEST_CASE("one NaN wins, whichever thread meets it") {
  Random random(11);
  for (Index round = 0; round < rounds(12); ++round) {
    const Format format{random.pick({DType::float32, DType::bfloat16}), layouts[round % 2]};
    const Case named = named_case("max_pool2d(3, 2, 1)", {1, 16, 160, 161}, format);
    INFO(named.description);
    CHECK(pool_mismatch(named.plan, Values::one_nan, random, 3) == nothing);
  }
}

TEST_CASE("pooling equals the reference across tiles and threads") {
  struct Large {
    const char* layer;
    Shape input;
    Target target = Target::torch();
  };
  const Target runtime = Target::onnxruntime().with_optimize(false);
  const Large large = GENERATE_COPY(values<Large>({
      {"avg_pool2d(3, 2, 1, ceil_mode=True)", {3, 23, 57, 61}},
      {"avg_pool2d(3, 1, 1, count_include_pad=False)", {1, 1, 400, 401}},
      {"avg_pool1d(7, 5, 3)", {1, 3, 50001}},
      {"avg_pool1d(9, 2, 4)", {1, 1, 300001}},
      {"avg_pool2d(11, 1, 5)", {1, 1, 380, 401}},
      {"avg_pool2d(8)", {1, 1, 700, 701}},
      {"max_pool3d(5, 1, 2)", {1, 2, 9, 120, 130}},
      {"adaptive_max_pool2d((9, 3), return_indices=True)", {1, 7, 150, 301}},
      {"avg_pool2d(2)", {1, 2100, 9, 8}},
      {"max_pool2d(3, 2, 1, return_indices=True)", {1, 70, 50, 41}},
      {"max_pool2d(2, 30, 1, dilation=60)", {1, 17, 100, 100}},
      {"max_pool2d(13, 1, 6)", {1, 3, 210, 301}},
      {"max_pool2d(3, 2, 1)", {3, 67, 30, 31}},
      {"avg_pool2d((3, 5), (1, 5), 1)", {1, 37, 60, 240}},
      {"adaptive_avg_pool2d((7, 239))", {1, 35, 300, 13}},
      {"max_pool3d(3, 2, 1)", {1, 18, 20, 21, 22}},
      {"adaptive_avg_pool2d((2, 3))", {1, 18, 90, 125}},
      {"adaptive_avg_pool2d((150, 200))", {1, 5, 7, 9}},
      {"adaptive_avg_pool3d((2, 5, 3))", {1, 19, 21, 22, 23}},
      {"adaptive_max_pool2d(1, return_indices=True)", {1, 19, 90, 91}},
      {"adaptive_avg_pool2d(1)", {1, 37, 67, 69}},
      {"adaptive_avg_pool2d(1)", {1, 2, 400, 401}},
      {"adaptive_avg_pool2d(1)", {2, 2100, 7, 7}},
      {"adaptive_avg_pool2d(1)", {2, 3, 0, 5}},
      {"GlobalMaxPool()", {1, 19, 90, 91}, runtime},
      {"AveragePool(kernel_shape=[20, 20, 20], strides=[9, 9, 2])", {1, 5, 30, 30, 24}, runtime},
      {"MaxPool(kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])", {1, 3, 99, 601}, runtime},
  }));
  Random random(2);
  for (const Layout layout : layouts) {
    for (const DType dtype : {DType::float32, DType::float16}) {
      const Case named = named_case(large.layer, large.input, {dtype, layout}, large.target);
      INFO(named.description);
      CHECK(pool_mismatch(named.plan, Values::ordinary, random, 3) == nothing);
    }
  }
}

TEST_CASE("cascades of more than 2^19 rows use longer blocks") {
  const Layout layout = GENERATE(Layout::contiguous, Layout::channels_last);
  const Shape input =
      layout == Layout::contiguous ? Shape{1, 1, 8400, 1001} : Shape{1, 2, 2100, 1001};
  const Case named = named_case("adaptive_avg_pool2d(1)", input, {DType::float64, layout});
  Random random(3);
  CHECK(pool_mismatch(named.plan, Values::ordinary, random) == nothing);
}

TEST_CASE("every 16-bit value survives, and every tie rounds to even") {
  const DType dtype = GENERATE(DType::float16, DType::bfloat16);
  const char* layer = GENERATE("max_pool1d(1)", "avg_pool1d(2, 1)");
  std::vector<std::uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  const ConstView input(bits.data(), 1 << 16, dtype);
  const Plan plan = named_case(layer, {1, 1, input.size()}, {dtype}).plan;
  const Guarded expected(element_count(plan.output_shape()), dtype);
  const Guarded actual(element_count(plan.output_shape()), dtype);
  reference_pool(plan, input, expected.view());
  for_each_instruction_set([&] {
    CAPTURE(cpu::instruction_set());
    cpu::pool(plan, input, actual.view()).value();
    CHECK(difference(expected.view(), actual.view()) == nothing);
  });
}

TEST_CASE("ConvTranspose equals the reference where sums are exact") {
  Random random(4);
  for (Index round = 0; round < rounds(8); ++round) {
    for (Index width = 1; width <= 70; ++width) {
      const Case drawn = random_conv_transpose(random, width);
      const Values values = random.pick({Values::small_integers, Values::integers_and_infinities});
      INFO(drawn.description);
      REQUIRE(conv_transpose_mismatch(drawn.plan, values, random) == nothing);
    }
  }
}

TEST_CASE("ConvTranspose is exact across tiles and threads") {
  const auto [layer, input] = GENERATE(table<const char*, Shape>({
      {"ConvTranspose2d(3, 50, 3, stride=2, padding=1, output_padding=1)", {1, 3, 33, 37}},
      {"ConvTranspose2d(700, 3, 2, stride=3, dilation=2)", {1, 700, 15, 17}},
      {"ConvTranspose2d(9, 150, 3, stride=2)", {2, 9, 12, 13}},
      {"ConvTranspose1d(2, 40, 5, stride=3, padding=7, groups=2)", {2, 2, 2501}},
      {"ConvTranspose2d(600, 600, 4, stride=2, padding=1, groups=600)", {2, 600, 9, 10}},
      {"ConvTranspose2d(256, 9, 2, stride=20, dilation=7)", {5, 256, 3, 4}},
      {"ConvTranspose2d(5, 1, 4, stride=4)", {1, 5, 70, 71}},
      {"ConvTranspose3d(2, 24, 2, stride=2, padding=1)", {1, 2, 11, 12, 13}},
  }));
  Random random(5);
  for (const Layout layout : layouts) {
    const Case named = named_case(layer, input, {DType::float32, layout});
    INFO(named.description);
    CHECK(conv_transpose_mismatch(named.plan, Values::small_integers, random, 3) == nothing);
  }
}

TEST_CASE("ConvTranspose rounds within its bound, and alike on any number of threads") {
  const char* layer =
      GENERATE("ConvTranspose2d(90, 20, 3, stride=2)", "ConvTranspose2d(90, 5, 3, stride=2)");
  const Plan plan = named_case(layer, {1, 90, 30, 31}).plan;
  const auto tensor = [](const Shape& shape) {
    return std::vector<float>(static_cast<std::size_t>(element_count(shape)));
  };
  auto input = tensor(plan.input_shape());
  auto weight = tensor(plan.weight_shape());
  auto expected = tensor(plan.output_shape());
  auto magnitudes = expected;
  auto widest = expected;
  auto actual = expected;
  Random random(6);
  fill(input, Values::ordinary, random);
  fill(weight, Values::ordinary, random);
  reference_conv_transpose(plan, input, weight, {}, expected);
  const auto absolute = [](std::vector<float> values) {
    for (float& value : values) value = std::abs(value);
    return values;
  };
  reference_conv_transpose(plan, absolute(input), absolute(weight), {}, magnitudes);
  cpu::conv_transpose(plan, input, weight, {}, widest).value();

  for_each_instruction_set([&] {
    const std::string_view set = cpu::instruction_set();
    CAPTURE(set);
    auto alone = actual;
    cpu::conv_transpose(plan, input, weight, {}, alone).value();
    double worst = 0;
    for (std::size_t i = 0; i < alone.size(); ++i) {
      worst = std::max(worst, std::abs(double{alone[i]} - expected[i]) / magnitudes[i]);
    }
    CHECK(worst <= (90 + 9 + 1) * 0x1p-24);  // Far inside the promised bound.
    if (set != "SSE4" && set != "scalar") CHECK(difference(widest, alone) == nothing);
    for (const int threads : {2, 7}) {
      cpu::conv_transpose(plan, input, weight, {}, actual, {threads}).value();
      CHECK(difference(alone, actual) == nothing);
    }
  });
}

// It needs 12 GB of memory, so it runs only when asked for by its tag.
TEST_CASE("a tensor of more than 2^31 elements is right", "[.huge]") {
  constexpr Index images = 257;
  const Shape image{1, 32, 512, 515};
  const Index image_size = element_count(image);
  REQUIRE((images - 1) * image_size > Index{1} << 31);
  const Guarded input(images * image_size, DType::float32);
  auto* data = input.view().as<float>();
  for (Index i = 0; i < input.view().size(); ++i) data[i] = static_cast<float>(i % 1000003) / 7;

  for (const Layout layout : layouts) {
    for (const char* layer : {"avg_pool2d(3, 2, 1, ceil_mode=True)", "max_pool2d((3, 4), (5, 4))",
                              "max_pool2d(5, 5)", "adaptive_avg_pool2d(1)"}) {
      CAPTURE(layer, name(layout));
      const Plan one = named_case(layer, image, {DType::float32, layout}).plan;
      const Plan all = named_case(layer, {images, 32, 512, 515}, one.format()).plan;
      const Index size = element_count(one.output_shape());
      const Guarded expected(size, DType::float32);
      const Guarded actual(images * size, DType::float32);
      cpu::pool(all, input.view(), actual.view(), {}, {2}).value();
      // The reference takes too long for every image. Element 2^31 lies in number 254.
      for (const Index n : {0, 127, 253, 254, 255, 256}) {
        reference_pool(one, {data + n * image_size, image_size}, expected.view());
        CHECK(difference(expected.view(), {actual.view().as<float>() + n * size, size}) == nothing);
      }
    }
  }
}
