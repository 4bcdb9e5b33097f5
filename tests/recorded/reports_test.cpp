// Layers from public bug reports. recorded_test.cpp replays their values.
#include <cstddef>
#include <string_view>
#include <vector>

#include <poolproof/compare.hpp>
#include <poolproof/every_size.hpp>

#include "grade.hpp"
#include "kept.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::recorded;

namespace {

/// What a public report comes down to: its first layer, on two targets.
struct Finding {
  std::string_view report;
  Target expected;
  Target actual;
  Verdict verdict;
  Cause cause;
};

std::vector<Finding> findings() {
  const Target torch = Target::torch();
  const Target onnx = Target::onnx();
  const Target inference = Target::onnx_inference({1, 22});
  const auto runtime = [](int minor) { return Target::onnxruntime({1, minor}); };
  using V = Verdict;
  using C = Cause;
  return {
      {"avgpool-ceil-tiny-input", torch, runtime(19), V::shape, C::last_window_kept},
      {"maxpool-ceil-kernel-one", torch, inference, V::shape, C::last_window_kept},
      {"maxpool-ceil-openvino", onnx, runtime(19), V::refused, C::opset_too_new},
      {"avgpool1d-ceil-overhang-divisor", torch, runtime(26), V::divisor, C::whole_kernel_divisor},
      {"avgpool-divisor-override", torch, onnx, V::divisor, C::divisor_override_dropped},
      {"avgpool-valid-dilated", onnx, runtime(30), V::rounding, C::arithmetic},
      {"conv-same-dilated", torch, runtime(30), V::refused, C::dilated_same_conv},
      {"maxpool-same-negative-pad", onnx, runtime(30), V::refused, C::negative_same_pad},
      {"maxpool1d-window-exceeds-input", runtime(19), runtime(26), V::shape,
       C::kernel_exceeds_input},
      {"avgpool-pad-not-below-kernel", onnx, runtime(30), V::refused, C::pad_too_large},
      {"adaptive-avg-12-to-7", torch, onnx, V::refused, C::no_operator},
      {"adaptive-max-5-to-3", torch, onnx, V::identical, C::none},
      {"maxpool-same-dynamic-width", onnx, runtime(30), V::identical, C::none},
      {"convtranspose3d-same-dynamic-depth", onnx, inference, V::identical, C::none},
      {"maxpool-indices-column-major", onnx, runtime(30), V::identical, C::none},
      {"maxpool1d-indices-per-plane", torch, runtime(30), V::identical, C::none},
      {"maxpool1d-nan", torch, runtime(30), V::identical, C::none},
      {"convtranspose-output-padding-below-dilation", torch, runtime(26), V::unknown, C::garbage},
      {"convtranspose-output-padding-illegal", inference, torch, V::refused,
       C::output_padding_limit},
      {"convtranspose-output-padding-dropped", onnx, Target::tensorrt({5}), V::shape,
       C::output_padding_ignored},
      {"convtranspose-output-shape-full-rank", runtime(26), runtime(30), V::refused,
       C::attribute_unsupported},
      {"convtranspose-group-not-dividing", inference, runtime(30), V::refused,
       C::attribute_unsupported},
      {"avgpool-half-accumulator", torch, runtime(30), V::identical, C::none},
  };
}

/// The report's first layer, with the opset of its node.
Case case_of(std::string_view report) {
  std::vector<Case> found;
  for (const Case& c : suite("reports").cases) {
    if (split_words(c.comment).at(0) == report) found.push_back(c);
  }
  Case first = found.at(0);
  first.opset = found.back().opset;
  return first;
}

}  // namespace

TEST_CASE("each public report gets its verdict and cause") {
  for (const Finding& finding : findings()) {
    const Case c = case_of(finding.report);
    CAPTURE(c.comment);
    const Result<Comparison> result =
        compare(c.layer, c.input, finding.expected.with_opset(c.opset),
                finding.actual.with_opset(c.opset), c.format);
    REQUIRE(result.ok());
    CHECK(result->verdict() == finding.verdict);
    CHECK(result->cause() == finding.cause);
  }
}

TEST_CASE("a report's PyTorch layer gets the answers that were recorded for its node") {
  const Suite& reports = suite("reports");
  std::size_t pairs = 0;
  for (std::size_t i = 1; i < reports.cases.size(); ++i) {
    const Case& layer = reports.cases[i - 1];
    const Case& node = reports.cases[i];
    if (layer.comment != node.comment) continue;
    CAPTURE(node.comment);
    for (const Recording& recording : reports.recordings) {
      if (!recording.covers(node)) continue;
      Case translated = node;
      translated.layer = layer.layer;
      Grade result;
      grade_case(translated, recording, answer_to(reports, recording, i), {Backend::reference},
                 result);
      CHECK(first_mismatches(result) == "none");
    }
    ++pairs;
  }
  CHECK(pairs == 9);
}

// The shapes are what onnx 1.22.0 infers: ?x1x48x? and ?x1x?x16x16.
TEST_CASE("the reports with a dynamic size keep their other sizes") {
  const auto inferred = [](std::string_view report, const ShapeRange& input) {
    const Case c = case_of(report);
    return output_range(c.layer, input, Target::onnx_inference({1, 22}).with_opset(c.opset))
        .value();
  };
  CHECK(inferred("maxpool-same-dynamic-width", {{1, 1, 48, 1}, {9, 1, 48, 999}}) ==
        ShapeRange{{1, 1, 48, 1}, {9, 1, 48, 999}});
  CHECK(inferred("convtranspose3d-same-dynamic-depth", {{1, 1, 1, 8, 8}, {9, 1, 999, 8, 8}}) ==
        ShapeRange{{1, 1, 1, 16, 16}, {9, 1, 999, 16, 16}});
}
