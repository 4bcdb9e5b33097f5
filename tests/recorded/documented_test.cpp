// The two conventions that cannot be recorded: the ONNX specification, and TensorRT.
#include <algorithm>
#include <cstddef>
#include <string>

#include <poolproof/rules.hpp>

#include "grade.hpp"
#include "kept.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::recorded;

namespace {

/// Whether the plan has values, and neither a doubt nor a known departure from the others.
bool is_plain(const Result<Plan>& plan) {
  return plan && plan->doubt() == Cause::none && plan->promise() != Promise::shape &&
         std::none_of(all_causes.begin(), all_causes.end(),
                      [&](Cause cause) { return plan->shows(cause); });
}

}  // namespace

TEST_CASE("on exact data the specification gives a runtime's answer, known differences aside") {
  const Suite& random = suite("random");
  Recording recording = recording_of(random, "onnxruntime@1.32.0");
  const Target runtime = recording.target;
  recording.target = Target::onnx();
  Grade result;
  std::size_t next = 0;
  for (const Case& c : random.cases) {
    if (!recording.covers(c)) continue;
    const std::string& answer = recording.answers.at(next++);
    if (c.palette == "w" && is_plain(plan_case(c, runtime)) &&
        is_plain(plan_case(c, recording.target))) {
      grade_case(c, recording, answer, {Backend::reference}, result);
    }
  }
  CHECK(first_mismatches(result) == "none");
  CHECK(result.bits >= 400U);
}

TEST_CASE("TensorRT gives the sizes and pads of the pooling example in NvInfer.h") {
  const auto planned = [](onnx::AutoPad auto_pad, Index ceil_mode) {
    const Dims pads = auto_pad == onnx::AutoPad::notset ? Dims{3, 3, 2, 2} : Dims{};
    const onnx::MaxPool node{.kernel_shape = {3, 3},
                             .strides = {2, 2},
                             .pads = pads,
                             .auto_pad = auto_pad,
                             .ceil_mode = ceil_mode};
    return plan(node, {1, 1, 6, 6}, Target::tensorrt()).value();
  };
  CHECK(planned(onnx::AutoPad::notset, 0).output_shape() == Shape{1, 1, 5, 5});
  CHECK(planned(onnx::AutoPad::notset, 1).output_shape() == Shape{1, 1, 5, 5});
  const Plan upper = planned(onnx::AutoPad::same_upper, 0);
  const Plan lower = planned(onnx::AutoPad::same_lower, 0);
  CHECK(upper.output_shape() == Shape{1, 1, 3, 3});
  CHECK(lower.output_shape() == Shape{1, 1, 3, 3});
  CHECK(upper.window(0, 2) == Window{.first = 4, .count = 2, .padded_count = 3});
  CHECK(lower.window(0, 0) == Window{.first = 0, .count = 2, .padded_count = 3});
}

TEST_CASE("TensorRT follows the formulas in NvInfer.h") {
  const Target target = Target::tensorrt();
  for (Index n = 3; n <= 6; ++n) {
    for (Index k = 1; k <= 3; ++k) {
      for (Index s = 1; s <= 4; ++s) {
        CAPTURE(n, k, s);
        const onnx::MaxPool pool{.kernel_shape = k, .strides = s, .pads = {1, 0}, .ceil_mode = 1};
        CHECK(*output_shape(pool, {1, 1, n}, target) == Shape{1, 1, (n + 1 - k + s - 1) / s + 1});

        const Index extent = 2 * (k - 1) + 1;
        const Index full = (n - 1) * s + extent;
        onnx::ConvTranspose node{.weight = {1, 1, k}, .strides = s, .pads = {1, 1}, .dilations = 2};
        CHECK(*output_shape(node, {1, 1, n}, target) == Shape{1, 1, full - 2});

        node.pads = {};
        node.auto_pad = onnx::AutoPad::same_upper;
        const Plan same = plan(node, {1, 1, n}, target).value();
        const Index crop = extent > s ? extent - s : 0;
        CHECK(same.output_shape() == Shape{1, 1, n * s < full ? n * s : full});
        CHECK(same.margins(0) == Margins{crop / 2, crop - crop / 2});
      }
    }
  }
}

TEST_CASE("neither is ever called measured, and TensorRT never has values") {
  for (const Case& c : suite("reports").cases) {
    CAPTURE(c.line);
    for (const Target& target : {Target::onnx(), Target::tensorrt({5}), Target::tensorrt()}) {
      const Result<Plan> planned = plan_case(c, target);
      if (!planned) continue;
      CHECK(planned->evidence() != Evidence::measured);
      if (target.framework() == Framework::tensorrt) CHECK_FALSE(planned->has_values());
    }
  }
}
