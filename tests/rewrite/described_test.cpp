// Back ends that users describe. tests/live/lower_layers.py runs the lowered layers.
#include <string>
#include <vector>

#include <poolproof/description.hpp>
#include <poolproof/parse.hpp>

#include "rewrite/graphs.hpp"

namespace poolproof::testing {
namespace {

Target floor_only() {
  return *described_target({.name = "floor-only", .operators = {"MaxPool", "Pad"}});
}

TEST_CASE("a back end without ceil mode gets the padding that makes up for it") {
  const Layer layer = torch::max_pool2d({.kernel_size = 2, .stride = 2, .ceil_mode = true});
  const Comparison found = *compare(layer, {1, 1, 5, 5}, floor_only());
  CHECK(found.cause() == Cause::ceil_mode_ignored);
  CHECK(found.evidence() == Evidence::reported);
  CHECK(found.actual()->output_shape() == Shape{1, 1, 2, 2});

  const Rewrite lowered = *rewrite(layer, {1, 1, 5, 5}, floor_only());
  REQUIRE(operators_of(lowered) == "MaxPool");
  const Parameters p = lowered.nodes()[0].parameters.value_or(Parameters());
  CHECK(p.pads_begin == Dims{0, 0});
  CHECK(p.pads_end == Dims{1, 1});
  CHECK(p.rounding == Rounding::floor);
}

TEST_CASE("a back end that always rounds up has its extra window cut off") {
  const Target caffe = *described_target({.name = "caffe",
                                          .operators = {"MaxPool", "Slice"},
                                          .rounding = {Rounding::ceil},
                                          .last_window = LastWindow::dropped_if_padded,
                                          .pads = Pads::even});
  const Layer layer = torch::max_pool2d({.kernel_size = 3, .stride = 2, .padding = 1});
  const Comparison found = *compare(layer, {1, 1, 4, 4}, caffe);
  CHECK(found.cause() == Cause::ceil_mode_always);
  CHECK(found.actual()->output_shape() == Shape{1, 1, 3, 3});
  CHECK(operators_of(*rewrite(layer, {1, 1, 4, 4}, caffe)) == "MaxPool Slice");
  CHECK(parameters_for(layer, {{1, 1, 5, 5}, {1, 1, 5, 5}}, caffe)->rounding == Rounding::ceil);
}

TEST_CASE("a back end without groups gets a ConvTranspose for each group") {
  const Target plain = *described_target({.operators = {"ConvTranspose", "Slice", "Concat"}});
  const Layer layer = *parse_layer("ConvTranspose2d(2, 2, 4, 2, 1, groups=2, bias=False)");
  CHECK(compare(layer, {1, 2, 1, 2}, plain)->verdict() == Verdict::refused);
  const Rewrite lowered = *rewrite(layer, {1, 2, 1, 2}, plain, {.bias = false});
  int calls = 0;
  for (const RewriteNode& node : lowered.nodes()) {
    if (node.parameters && node.parameters->groups == 1) ++calls;
    CHECK(node.is_folded == (node.inputs[0] == "W"));
  }
  CHECK(calls == 2);
}

TEST_CASE("a rewrite uses only the operators at hand") {
  const Target bare = *described_target({.operators = {"ConvTranspose"}});
  const Layer layer = *parse_layer("ConvTranspose2d(2, 2, 4, 2, 1, groups=2)");
  CHECK(!failure_of(rewrite(layer, {1, 2, 1, 2}, bare), ErrorKind::unsupported).empty());
}

TEST_CASE("a contradiction in a description names the member") {
  const std::vector<std::string> pool = {"MaxPool"};
  const std::pair<Description, std::string_view> wrong[] = {
      {{.name = "ONNXRuntime", .operators = pool}, "name"},
      {{.name = "a b", .operators = pool}, "name"},
      {{}, "operators"},
      {{.operators = {"MaxPol"}}, "operators"},
      {{.operators = pool, .ranks = {4}}, "ranks"},
      {{.operators = pool, .rounding = {}}, "rounding"},
      {{.operators = pool, .rounding = {Rounding::ceil}, .pads = Pads::same_valid}, "rounding"},
      {{.operators = pool, .last_window = LastWindow::kept}, "last_window"},
      {{.operators = pool, .divisors = {}}, "divisors"},
      {{.operators = pool, .dilations = {"Conv"}}, "dilations"},
      {{.operators = pool, .groups = pool}, "groups"},
      {{.operators = pool, .output_padding = true}, "output_padding"},
      {{.operators = pool, .min_window = 0}, "min_window"}};
  for (const auto& [description, key] : wrong) {
    CAPTURE(key);
    const Result<Target> target = described_target(description);
    CHECK(failure_of(target, ErrorKind::invalid).starts_with(key));
  }
}

TEST_CASE("equal descriptions are one target, and others with the same name are not") {
  CHECK(floor_only() == floor_only());
  CHECK(floor_only() != *described_target({.name = "floor-only", .operators = {"MaxPool"}}));
  CHECK(description_of(Target::onnx()) == nullptr);
}

}  // namespace
}  // namespace poolproof::testing
