// Lp pooling and unpooling. The expected values are PyTorch's and ONNX Runtime's.
#include <cmath>
#include <cstdint>
#include <vector>

#include <poolproof/parse.hpp>
#include <poolproof/reference.hpp>
#include <poolproof/text.hpp>

#include "support/catch.hpp"

namespace poolproof {
namespace {

using Floats = std::vector<float>;

Floats pooled(const Layer& layer, const Floats& x, const Target& target) {
  const Plan planned = *plan(layer, {1, 1, std::ssize(x)}, target);
  Floats y(static_cast<std::size_t>(element_count(planned.output_shape())));
  reference::pool(planned, x, y).value();
  return y;
}

TEST_CASE("an odd norm keeps signs in PyTorch and drops them in ONNX") {
  const Layer sum = torch::lp_pool1d({1, 2});
  CHECK(pooled(sum, {-1, -2}, Target::torch()) == Floats{-3});
  CHECK(pooled(sum, {-1, -2}, Target::onnxruntime()) == Floats{3});
  CHECK(std::isnan(pooled(torch::lp_pool1d({3, 2}), {-1, -2}, Target::torch())[0]));
  const Comparison found = *compare(sum, {1, 1, 2}, Target::onnxruntime());
  CHECK(found.verdict() == Verdict::windows);
  CHECK(found.cause() == Cause::lp_signed_powers);
  static_assert(compare(torch::lp_pool1d({2, 2}), {1, 1, 4}, Target::onnxruntime())->verdict() ==
                Verdict::rounding);
}

TEST_CASE("PyTorch scales a window that overhangs up to the whole kernel") {
  const Layer layer = torch::lp_pool1d({2, 2, 2, true});
  CHECK(pooled(layer, {3, 4, 5}, Target::torch()) == Floats{5, std::sqrt(50.0F)});
  CHECK(pooled(layer, {3, 4, 5}, Target::onnxruntime()) == Floats{5, 5});
  const Comparison found = *compare(layer, {1, 1, 3}, Target::onnxruntime());
  CHECK(found.cause() == Cause::lp_overhang_scaled);
  CHECK(explain(found).starts_with(
      "The last window's sum of powers is scaled by 2/1 here and by 1 there"));
}

TEST_CASE("norms of different orders differ") {
  const auto of_order = [](Index p) { return *plan(onnx::GlobalLpPool{p}, {1, 1, 3}); };
  CHECK(compare(of_order(2), of_order(4))->verdict() == Verdict::windows);
}

TEST_CASE("the order of a norm is read as Python writes it") {
  for (const char* text :
       {"lp_pool2d(x, float('inf'), 2)", "lp_pool2d(math.inf, 2)",
        "LPPool2d(norm_type=inf, kernel_size=2, stride=None, ceil_mode=False)"}) {
    CHECK(*parse_layer(text) == torch::lp_pool2d({HUGE_VAL, 2}));
  }
  CHECK(*parse_layer("lp_pool2d(x, -float(\"inf\"), 2)") == torch::lp_pool2d({-HUGE_VAL, 2}));
  CHECK(*parse_layer("nn.LPPool2d(2., 3)") == torch::lp_pool2d({2, 3}));
  CHECK(parse_layer("lp_pool2d(norm_type='fro', kernel_size=2)").error().attribute() ==
        "norm_type");
  CHECK(plan(*parse_layer("lp_pool1d(0, 2)"), {1, 1, 4}).error().attribute() == "norm_type");
  CHECK(plan(*parse_layer("lp_pool1d(nan, 2)"), {1, 1, 4}).error().attribute() == "norm_type");
  CHECK(*parse_layer("F.max_unpool2d(y, indices, 2)") == torch::max_unpool2d({2}));
}

TEST_CASE("unpooling counts indices by plane in PyTorch and over the tensor in ONNX") {
  const Layer layer = torch::max_unpool1d({2});
  const Floats x = {5, 6};
  const std::vector<std::int64_t> indices = {1, 0};
  Floats y(4, 9);
  reference::unpool(*plan(layer, {1, 2, 1}), x, indices, y).value();
  CHECK(y == Floats{0, 5, 6, 0});
  reference::unpool(*plan(layer, {1, 2, 1}, Target::onnxruntime()), x, indices, y).value();
  CHECK(y == Floats{6, 5, 0, 0});
  CHECK(compare(layer, {1, 2, 1}, Target::onnxruntime())->cause() == Cause::unpool_index_numbering);
  CHECK(compare(layer, {1, 1, 9}, Target::onnxruntime())->verdict() == Verdict::identical);
}

// https://github.com/onnx/onnx/issues/2398
TEST_CASE("indices count in a larger output_shape, which the specification leaves open") {
  const Layer node = onnx::MaxUnpool{{2, 2}, {2, 2}, {}, {1, 1, 5, 5}};
  const Floats x = {5, 6, 7, 8};
  const std::vector<std::int64_t> indices = {5, 7, 13, 15};
  for (const Target& target : {Target::torch(), Target::onnxruntime()}) {
    Floats y(25);
    reference::unpool(*plan(node, {1, 1, 2, 2}, target), x, indices, y).value();
    CHECK(y[1 * 5 + 0] == 5);
    CHECK(y[1 * 5 + 1] == 0);
  }
  CHECK(plan(node, {1, 1, 2, 2})->doubt() == Cause::unpool_output_shape);
}

TEST_CASE("an index out of range is an error, and nothing is written") {
  const Plan planned = *plan(torch::max_unpool1d({2}), {1, 2, 1});
  const Floats x = {5, 6};
  for (const std::int64_t stray : {std::int64_t{2}, std::int64_t{-1}, INT64_MAX, INT64_MIN}) {
    const std::vector<std::int64_t> indices = {0, stray};
    Floats y(4, 9);
    const Status status = reference::unpool(planned, x, indices, y);
    REQUIRE(!status);
    CHECK(status.error().attribute() == "indices");
    CHECK(y == Floats(4, 9));
  }
}

}  // namespace
}  // namespace poolproof
