// The C API gives the C++ library's answers, and an error for whatever is null or of a wrong size.
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/poolproof.h>

#include "support/catch.hpp"

namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// "kind: attribute", or nothing for success.
std::string outcome(poolproof_error* made) {
  const Owned<poolproof_error> error(made, poolproof_error_free);
  if (!error) return "";
  CHECK(!std::string_view(poolproof_error_message(made)).empty());
  return std::string(poolproof_error_kind(made)) + ": " + poolproof_error_attribute(made);
}

Owned<poolproof_layer> layer_of(const char* text) {
  poolproof_layer* layer = nullptr;
  REQUIRE(outcome(poolproof_layer_parse(text, nullptr, &layer)).empty());
  return {layer, poolproof_layer_free};
}

Owned<poolproof_plan> plan_of(const char* text, const poolproof_dims& shape) {
  poolproof_plan* plan = nullptr;
  REQUIRE(outcome(poolproof_plan_create(layer_of(text).get(), &shape, nullptr, POOLPROOF_FLOAT32,
                                        POOLPROOF_CONTIGUOUS, &plan))
              .empty());
  return {plan, poolproof_plan_free};
}

TEST_CASE("max pooling, unpooling and ConvTranspose give PyTorch's values") {
  const std::vector<float> x = {1, 5, 3, 2};
  std::vector<float> y(2);
  std::vector<float> back(4);
  std::vector<std::int64_t> indices(2);
  const auto pool = plan_of("max_pool1d(2, return_indices=True)", {3, {1, 1, 4}});
  CHECK(outcome(poolproof_pool(pool.get(), x.data(), 16, y.data(), 8, indices.data(), 16, 2))
            .empty());
  CHECK(y == std::vector<float>{5, 3});
  CHECK(indices == std::vector<std::int64_t>{1, 2});

  const auto unpool = plan_of("max_unpool1d(2)", {3, {1, 1, 2}});
  CHECK(outcome(poolproof_unpool(unpool.get(), y.data(), 8, indices.data(), 16, back.data(), 16, 1))
            .empty());
  CHECK(back == std::vector<float>{0, 5, 3, 0});

  const auto up = plan_of("ConvTranspose1d(1, 1, 2, 2)", {3, {1, 1, 2}});
  const float bias = 1;
  CHECK(outcome(poolproof_conv_transpose(up.get(), y.data(), 8, x.data(), 8, &bias, 4, back.data(),
                                         16, 1))
            .empty());
  CHECK(back == std::vector<float>{6, 26, 4, 16});
}

TEST_CASE(
    "a buffer that is null, misaligned or of another size is an error, and nothing is written") {
  const auto plan = plan_of("avg_pool1d(2)", {3, {1, 1, 4}});
  const std::vector<float> x(5, 1);
  std::vector<float> y(2, 7);
  std::int64_t indices[2];
  const auto pool = [&](const void* input, std::size_t size, std::size_t output_size, int threads) {
    return outcome(
        poolproof_pool(plan.get(), input, size, y.data(), output_size, nullptr, 0, threads));
  };
  CHECK(pool(nullptr, 16, 8, 1).starts_with("invalid: input"));
  CHECK(pool(x.data(), 4, 8, 1).starts_with("invalid: input"));
  CHECK(pool(x.data(), 20, 8, 1).starts_with("invalid: input"));
  CHECK(pool(reinterpret_cast<const char*>(x.data()) + 1, 16, 8, 1).starts_with("invalid: input"));
  CHECK(pool(x.data(), 16, 4, 1).starts_with("invalid: output"));
  CHECK(pool(x.data(), 16, 8, 0) == "invalid: threads");
  CHECK(outcome(poolproof_pool(plan.get(), x.data(), 16, y.data(), 8, indices, 16, 1))
            .starts_with("invalid: indices"));
  CHECK(!outcome(poolproof_unpool(plan.get(), x.data(), 16, indices, 16, y.data(), 8, 1)).empty());
  CHECK(!outcome(poolproof_conv_transpose(plan.get(), x.data(), 16, x.data(), 8, nullptr, 0,
                                          y.data(), 8, 1))
             .empty());
  CHECK(y == std::vector<float>{7, 7});
}

TEST_CASE("each pointer that is needed is an error when it is null") {
  const auto layer = layer_of("avg_pool1d(2)");
  const poolproof_dims shape = {3, {1, 1, 4}};
  const poolproof_dims position = {1, {0}};
  const auto plan = plan_of("avg_pool1d(2)", shape);
  poolproof_range range = {shape, shape};
  poolproof_dims dims;
  poolproof_window window;
  std::int64_t divisor = 0;
  poolproof_target* made = nullptr;
  REQUIRE(outcome(poolproof_target_parse("onnx", 0, 0, &made)).empty());
  const Owned<poolproof_target> target(made, poolproof_target_free);
  poolproof_layer* no_layer = nullptr;
  poolproof_plan* no_plan = nullptr;
  poolproof_comparison* no_comparison = nullptr;
  poolproof_rewrite* no_rewrite = nullptr;
  const poolproof_attribute nameless{};
  const poolproof_attribute listless = {"kernel_shape", POOLPROOF_INTS, 0, nullptr, 2, 0, nullptr};

  for (int null = 0; null < 3; ++null) {
    CAPTURE(null);
    const auto arg = [&](int place, auto* pointer) { return place == null ? nullptr : pointer; };
    const auto fails = [](poolproof_error* error) { CHECK(outcome(error).starts_with("invalid")); };
    fails(poolproof_output_range(arg(0, layer.get()), arg(1, &range), nullptr, 1, arg(2, &range)));
    fails(poolproof_plan_create(arg(0, layer.get()), arg(1, &shape), nullptr, 1, 0,
                                arg(2, &no_plan)));
    fails(poolproof_plan_divisor(arg(0, plan.get()), arg(1, &position), arg(2, &divisor)));
    fails(poolproof_rewrite_create(arg(0, layer.get()), arg(1, &range), nullptr, made, 1, 0,
                                   arg(2, &no_rewrite)));
    fails(poolproof_compare(arg(0, layer.get()), arg(1, &range), nullptr, made, 1,
                            arg(2, &no_comparison)));
    fails(poolproof_layer_create("MaxPool",
                                 null == 0   ? nullptr
                                 : null == 1 ? &nameless
                                             : &listless,
                                 1, &no_layer));
    if (null == 2) continue;
    fails(poolproof_range_parse(arg(0, "1x1x4"), arg(1, &range)));
    fails(poolproof_range_from(arg(0, &shape), arg(1, &range)));
    fails(poolproof_layer_parse(arg(0, "avg_pool1d(2)"), nullptr, arg(1, &no_layer)));
    fails(poolproof_layer_create(arg(0, "GlobalMaxPool"), nullptr, 0, arg(1, &no_layer)));
    fails(poolproof_target_parse(arg(0, "onnx"), 0, 0, arg(1, &made)));
    fails(poolproof_plan_output_shape(arg(0, plan.get()), arg(1, &dims)));
    fails(poolproof_plan_window(arg(0, plan.get()), 0, 0, arg(1, &window)));
  }
  CHECK(made == target.get());
  CHECK((no_layer == nullptr && no_plan == nullptr && no_comparison == nullptr &&
         no_rewrite == nullptr));
  CHECK(std::string_view(poolproof_layer_text(nullptr)).empty());
}

TEST_CASE("counts, types, flags and positions out of range are errors") {
  const auto layer = layer_of("avg_pool1d(2)");
  const auto plan = plan_of("avg_pool1d(2)", {3, {1, 1, 4}});
  const auto create = [&](const poolproof_dims& shape, int dtype, int layout) {
    poolproof_plan* none = nullptr;
    return outcome(poolproof_plan_create(layer.get(), &shape, nullptr, dtype, layout, &none));
  };
  CHECK(create({-1, {}}, 1, 0).starts_with("invalid: input"));
  CHECK(create({9, {}}, 1, 0).starts_with("invalid: input"));
  CHECK(!create({3, {1, 1, 4}}, 8, 0).empty());
  CHECK(create({3, {1, 1, 4}}, 1, 2) == "invalid: layout");
  poolproof_window window;
  CHECK(outcome(poolproof_plan_window(plan.get(), 1, 0, &window)).starts_with("invalid"));
  CHECK(outcome(poolproof_plan_window(plan.get(), 0, 2, &window)) == "invalid: output");
  std::int64_t divisor = 0;
  for (const poolproof_dims& position : {poolproof_dims{1, {2}}, poolproof_dims{2, {0, 0}}})
    CHECK(outcome(poolproof_plan_divisor(plan.get(), &position, &divisor)) == "invalid: position");
  poolproof_target* none = nullptr;
  CHECK(outcome(poolproof_target_parse("onnx", 0, 2, &none)) == "invalid: flags");
  CHECK(!outcome(poolproof_target_parse("onnx", -3, 0, &none)).empty());
  CHECK(outcome(poolproof_target_parse("missing.json", 0, 0, &none)).starts_with("system"));
}

}  // namespace
