// Described back ends, as release 0.2 offers them.
#include <poolproof/conformance.hpp>
#include <poolproof/description.hpp>
#include <poolproof/description_file.hpp>
#include <poolproof/onnx_types.hpp>
#include <poolproof/rewrite.hpp>

#include "support/catch.hpp"

TEST_CASE("0.2: described back ends") {
  namespace pp = poolproof;
  const pp::Description description = {.name = "mine",
                                       .operators = {"AveragePool", "MaxPool", "Slice"},
                                       .ranks = {2},
                                       .rounding = {pp::Rounding::ceil},
                                       .last_window = pp::LastWindow::dropped_if_padded,
                                       .pads = pp::Pads::even,
                                       .divisors = {pp::Counted::padded},
                                       .dilations = {"MaxPool"},
                                       .groups = {},
                                       .output_padding = false,
                                       .min_window = 1,
                                       .pad_any_value = true,
                                       .short_outputs = true};
  const pp::Target target = pp::described_target(description).value();
  CHECK(target.is_described());
  CHECK(*pp::description_of(target) == description);
  CHECK(!pp::describable_operators().empty());

  // Format version 1.
  CHECK(pp::parse_description(R"({"format_version": 1, "name": "mine", "comment": "",
    "operators": ["AveragePool", "MaxPool", "Slice"], "ranks": [2], "rounding": "ceil",
    "last_window": "dropped_if_padded", "pads": "even", "divisors": ["padded"],
    "dilations": ["MaxPool"], "groups": [], "output_padding": false, "min_window": 1,
    "pad_any_value": true, "short_outputs": true})")
            .value() == target);
  CHECK(pp::read_target(pp::to_json(description)).value() == target);
  CHECK(pp::read_targets(pp::target_source(target))->front() == target);
  for (const char* name : {"litert", "onednn", "xnnpack"}) CHECK(pp::read_target(name).ok());
  CHECK(pp::shipped_descriptions().size() >= 3);

  const pp::Layer layer = pp::torch::max_pool2d({.kernel_size = 3, .stride = 2, .padding = 1});
  const pp::ShapeRange input{{1, 1, 4, 4}, {1, 1, 4, 4}};
  CHECK(pp::compare(layer, input.min, target)->cause() == pp::Cause::ceil_mode_always);
  const pp::Parameters p = pp::parameters_for(layer, input, target).value();
  CHECK(p == pp::Parameters{.kernel = {3, 3},
                            .strides = {2, 2},
                            .dilations = {1, 1},
                            .padding = pp::PaddingMode::explicit_pads,
                            .pads_begin = {1, 1},
                            .pads_end = {1, 1},
                            .rounding = pp::Rounding::ceil,
                            .divisor = pp::Counted::input,
                            .groups = 1,
                            .output_padding = {}});
  CHECK(!pp::to_string(p, "MaxPool").empty());
  const pp::RewriteNode first = pp::rewrite(layer, input, target)->nodes()[0];
  CHECK((first.parameters && !first.is_folded));

  namespace suite = pp::conformance;
  const auto cases = suite::cases(target, {.filter = {"AveragePool2d"}}).value();
  const suite::Proposal proposal =
      suite::propose_description(suite::reference_kernel(), cases, "again").value();
  CHECK(proposal.description.rounding == description.rounding);
  CHECK((proposal.asked > 0 && proposal.unexplained.empty()));
  CHECK(!suite::describe_folder("no such folder").ok());

  CHECK(pp::dtype_from_onnx(pp::onnx_type(pp::DType::float16)).value() == pp::DType::float16);
}
