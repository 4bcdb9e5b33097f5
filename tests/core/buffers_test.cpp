// What the kernels take as tensors, and what they refuse.
#include <algorithm>
#include <cfenv>
#include <numeric>
#include <span>
#include <vector>

#include <unsupported/Eigen/CXX11/Tensor>

#include <poolproof/reference.hpp>
#include <poolproof/rules.hpp>
#include <poolproof/tensor.hpp>

#include "support/catch.hpp"

using namespace poolproof;

namespace {

constexpr Layer halve = torch::avg_pool2d({.kernel_size = 2});
constexpr Plan halve_4x6 = *plan(halve, {1, 1, 4, 6});

std::vector<float> counting(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

std::string complaint_of(const Status& status) {
  return status ? "no error" : std::string(status.error().message());
}

}  // namespace

TEST_CASE("Eigen tensors, matrices and maps are used in place") {
  std::vector<float> values = counting(24);
  const std::vector<float> expected = {4.5, 6.5, 8.5, 16.5, 18.5, 20.5};

  const Eigen::TensorMap<Eigen::Tensor<const float, 4, Eigen::RowMajor>> input(values.data(), 1, 1,
                                                                               4, 6);
  Eigen::Tensor<float, 4> column_major(3, 2, 1, 1);
  CHECK(ConstView(input).data() == values.data());
  REQUIRE(reference::pool(halve_4x6, input, column_major).ok());
  CHECK(std::equal(expected.begin(), expected.end(), column_major.data()));

  using Image = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Image output(2, 3);
  REQUIRE(reference::pool(halve_4x6, Eigen::Map<const Image>(values.data(), 4, 6), output).ok());
  CHECK(std::equal(expected.begin(), expected.end(), output.data()));
}

TEST_CASE("an Eigen object in another order than the plan's is refused") {
  std::vector<float> output(6);
  const Eigen::Tensor<float, 4> column_major(1, 1, 4, 6);
  CHECK_THAT(complaint_of(reference::pool(halve_4x6, column_major, output)),
             contains("column-major"));
  const Eigen::MatrixXf wide = Eigen::MatrixXf::Zero(8, 4);
  CHECK_THAT(complaint_of(reference::pool(halve_4x6, wide.topRows(6), output)), contains("input"));
}

TEST_CASE("a wrong buffer is an error, and nothing is written") {
  std::vector<float> input = counting(24);
  std::vector<float> output(7, -1);
  const View six(output.data(), 6);
  CHECK_THAT(complaint_of(reference::pool(halve_4x6, input, output)),
             contains("output") && contains("7") && contains("6"));
  CHECK_THAT(complaint_of(reference::pool(halve_4x6, std::span(input).first(23), six)),
             contains("input") && contains("23"));
  CHECK_THAT(complaint_of(reference::pool(halve_4x6, std::vector<double>(24), six)),
             contains("float64"));
  CHECK_THAT(complaint_of(reference::pool(halve_4x6, {nullptr, 24, DType::float32}, six)),
             contains("null"));
  CHECK(complaint_of(reference::pool(halve_4x6, input, {input.data() + 18, 6})) ==
        "output overlaps input in memory");
  std::vector<std::int64_t> indices(6);
  CHECK_THAT(complaint_of(reference::pool(halve_4x6, input, six, indices)), contains("indices"));
  CHECK_THAT(complaint_of(reference::conv_transpose(halve_4x6, input, input, {}, six)),
             contains("plan"));
  CHECK_THAT(
      complaint_of(reference::pool(*plan(halve, {1, 1, 4, 6}, Target::tensorrt()), input, six)),
      contains("sizes only"));
  CHECK(output == std::vector<float>(7, -1));
  CHECK(input == counting(24));
}

TEST_CASE("the caller's rounding mode has no effect, and is kept") {
  const Plan thirds = *plan(torch::avg_pool1d({.kernel_size = 3}), {1, 1, 3});
  const std::vector<float> input = {1, 0, 0};
  std::vector<float> output(1);
  std::fesetround(FE_DOWNWARD);
  const Status status = reference::pool(thirds, input, output);
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  REQUIRE(status.ok());
  CHECK(mode == FE_DOWNWARD);
  CHECK(output[0] == 0x1.555556p-2F);
}

TEST_CASE("a tensor changes its layout and keeps its elements") {
  Tensor tensor = *Tensor::zeros({1, 2, 3});
  std::iota(tensor.view().as<float>(), tensor.view().as<float>() + 6, 1.0F);
  const auto elements = [](const Tensor& t) {
    return std::vector<float>(t.view().as<float>(), t.view().as<float>() + t.size());
  };
  const Tensor last = *tensor.with_layout(Layout::channels_last);
  CHECK(elements(last) == std::vector<float>{1, 4, 2, 5, 3, 6});
  CHECK(elements(*last.with_layout(Layout::contiguous)) == counting(6));
  CHECK_FALSE(Tensor::zeros({2, -1}).ok());
}
