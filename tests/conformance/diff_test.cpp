#include <cfloat>
#include <cmath>
#include <vector>

#include <poolproof/diff.hpp>

#include "support/catch.hpp"

using namespace poolproof;

namespace {

template <class T>
Diff diff_of(const std::vector<T>& expected, const std::vector<T>& actual,
             const Tolerance& tolerance = {}) {
  return diff(expected, actual, std::ssize(expected), tolerance).value();
}

/// Whether a difference at `offset` alone lies on the border.
bool is_border(const Shape& shape, std::size_t offset, Layout layout = Layout::contiguous) {
  const std::vector<float> zeros(static_cast<std::size_t>(element_count(shape)));
  std::vector<float> other = zeros;
  other.at(offset) = 1;
  return diff(zeros, other, shape, {}, layout)->border_only();
}

}  // namespace

TEST_CASE("diff finds each largest difference, and where it is") {
  const Diff d = diff_of<float>({1000, 0.5F, 1, 1.5F, 7}, {1001, 0.75F, 1.4375F, 1.5F, 7});
  CHECK_FALSE(d.ok());
  CHECK(d.size() == 5);
  CHECK(d.differing() == 3);
  CHECK(d.max_absolute()->position == Dims{0});
  CHECK(d.max_absolute()->amount == 1);
  CHECK(d.max_relative()->position == Dims{1});
  CHECK(d.max_relative()->amount == 0.5);
  CHECK(d.max_ulp()->amount == 1 << 22);
  CHECK(d.max_ulp()->expected == 0.5);
  CHECK(d.max_ulp()->actual == 0.75);
}

TEST_CASE("diff is exact unless it is given a tolerance") {
  const std::vector<float> expected = {100};
  const std::vector<float> actual = {std::nextafter(std::nextafter(100.0F, 200.0F), 200.0F)};
  const double gap = 2 * 0x1p-17;
  CHECK_FALSE(diff_of(expected, actual).ok());
  CHECK_FALSE(diff_of(expected, actual, {.ulp = 1}).ok());
  CHECK(diff_of(expected, actual, {.ulp = 2}).ok());
  CHECK(diff_of(expected, actual, {.atol = gap}).ok());
  CHECK_FALSE(diff_of(expected, actual, {.atol = 0.6 * gap}).ok());
  CHECK_FALSE(diff_of(expected, actual, {.rtol = 0.006 * gap}).ok());
  const Diff both = diff_of(expected, actual, {.atol = 0.6 * gap, .rtol = 0.006 * gap});
  CHECK(both.ok());
  CHECK(both.differing() == 1);
  CHECK_FALSE(both.first());
}

TEST_CASE("no tolerance excuses a NaN or an infinity") {
  const Diff d = diff_of<float>({NAN, NAN, 1, INFINITY, INFINITY, FLT_MAX},
                                {-NAN, 1, NAN, INFINITY, -INFINITY, INFINITY},
                                {.atol = DBL_MAX, .ulp = INT64_MAX});
  CHECK(d.nan_mismatches() == 2);
  CHECK(d.infinity_mismatches() == 2);
  CHECK(d.exceeding() == 4);
  CHECK(d.first()->position == Dims{1});
  CHECK_FALSE(d.max_absolute());
}

TEST_CASE("zeros are equal unless their sign is asked for") {
  CHECK(diff_of<double>({0.0}, {-0.0}).differing() == 0);
  CHECK_FALSE(diff_of<double>({0.0}, {-0.0}, {.atol = 1, .signed_zeros = true}).ok());
  CHECK(diff_of<double>({-DBL_TRUE_MIN}, {DBL_TRUE_MIN}).max_ulp()->amount == 2);
  CHECK(std::isinf(diff_of<double>({0}, {1}).max_relative()->amount));
}

TEST_CASE("steps are those of the element type") {
  using Eigen::bfloat16;
  using Eigen::half;
  CHECK(diff_of<half>({half(1.0F)}, {half(2.0F)}).max_ulp()->amount == 1024);
  CHECK(diff_of<bfloat16>({bfloat16(1.0F)}, {bfloat16(2.0F)}).max_ulp()->amount == 128);
  CHECK(diff_of<half>({half(NAN)}, {half(INFINITY)}).nan_mismatches() == 1);
  CHECK(diff_of<std::int8_t>({-128}, {127}).max_absolute()->amount == 255);
  CHECK(diff_of<Index>({INT64_MAX}, {INT64_MAX - 1}).max_absolute()->amount == 1);
  CHECK_FALSE(diff_of<Index>({INT64_MIN}, {INT64_MAX}, {.ulp = INT64_MAX}).ok());
}

TEST_CASE("the border is the first and last cell of each spatial axis") {
  CHECK(is_border({1, 1, 3, 3}, 5));
  CHECK_FALSE(is_border({1, 1, 3, 3}, 4));
  CHECK_FALSE(is_border({2, 2, 1, 5}, 2));
  CHECK(is_border({2, 2, 1, 5}, 4));
  CHECK_FALSE(is_border({1, 1, 2, 5}, 0));
  CHECK_FALSE(is_border({4, 4, 1, 1}, 0));
  CHECK(is_border({1, 2, 3}, 1, Layout::channels_last));
  CHECK_FALSE(is_border({1, 2, 3}, 3, Layout::channels_last));
}

TEST_CASE("tensors are compared cell by cell, whatever their layouts") {
  Tensor expected = Tensor::zeros({1, 2, 3}).value();
  expected.view().as<float>()[1] = 5;
  Tensor actual = expected.with_layout(Layout::channels_last).value();
  CHECK(diff(expected, actual)->ok());
  actual.view().as<float>()[1] = 6;
  CHECK(diff(expected, actual)->first()->position == Dims{0, 1, 0});
  CHECK(diff(actual, expected)->first()->position == Dims{0, 1, 0});
  CHECK(diff(*Tensor::zeros({0, 3}), *Tensor::zeros({0, 3}))->ok());
}

TEST_CASE("diff refuses what it cannot compare") {
  const std::vector<float> floats(6);
  const std::vector<double> doubles(6);
  const auto message = [](const Result<Diff>& d) { return std::string(d.error().message()); };
  CHECK_THAT(message(diff(floats, doubles, 6)), contains("actual holds float64"));
  CHECK_THAT(message(diff(floats, floats, 7)), contains("expected has 6 elements"));
  CHECK_THAT(message(diff(floats, floats, 6, {.atol = -1})), contains("atol"));
  CHECK_THAT(message(diff(floats, floats, 6, {.rtol = NAN})), contains("rtol"));
  CHECK_THAT(message(diff(floats, floats, 6, {.ulp = -1})), contains("ulp is -1"));
  CHECK_THAT(message(diff(*Tensor::zeros({2, 3}), *Tensor::zeros({3, 2}))), contains("has shape"));
}
