// Comparisons and output shapes over a range of input shapes, and the baselines of nodes.

#include <utility>

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <poolproof/baseline.hpp>
#include <poolproof/counterexample.hpp>
#include <poolproof/every_size.hpp>

#include "common.hpp"

namespace poolproof::python {

void bind_every_size(nb::module_& module) {
  nb::class_<RangeComparison>(module, "RangeComparison", "A comparison at every size of a range.")
      .def_prop_ro("evidence", &RangeComparison::evidence)
      .def_prop_ro("smallest_counterexample", &RangeComparison::smallest_counterexample)
      .def_prop_ro("representative", &RangeComparison::representative)
      .def_prop_ro("findings", &RangeComparison::findings)
      .def_prop_ro("condition", &RangeComparison::condition)
      .def("risky_sizes", &RangeComparison::risky_sizes, "axis"_a);

  module.def(
      "compare_every_size",
      [](const Layer& layer, const ShapeRange& input, const Target& expected, const Target& actual,
         DType dtype) {
        return compare_every_size(layer, input, expected, actual, {dtype}).value();
      },
      "layer"_a, "input"_a, "expected"_a, "actual"_a, "dtype"_a = DType::float32,
      nb::call_guard<nb::gil_scoped_release>());
  module.def(
      "output_range",
      [](const Layer& layer, const ShapeRange& input, const Target& target, DType dtype) {
        return output_range(layer, input, target, {dtype}).value();
      },
      "layer"_a, "input"_a, "target"_a, "dtype"_a = DType::float32,
      nb::call_guard<nb::gil_scoped_release>());
  module.def(
      "smallest_input",
      [](const Layer& layer, const ShapeRange& input, const Target& target, DType dtype) {
        return smallest_input(layer, input, target, {dtype}).value();
      },
      "layer"_a, "input"_a, "target"_a, "dtype"_a);
  module.def(
      "find_counterexample",
      [](const Layer& expected, const Target& expected_on, const Layer& actual,
         const Target& actual_on, const ShapeRange& input, DType dtype) {
        return find_counterexample({expected, expected_on}, {actual, actual_on}, input, {dtype})
            .value();
      },
      "expected"_a, "expected_on"_a, "actual"_a, "actual_on"_a, "input"_a, "dtype"_a);

  module.def(
      "baseline_for",
      [](const Layer& node, const ShapeRange& input, int opset, DType dtype) {
        const Baseline baseline = baseline_for(node, input, opset, {dtype}).value();
        return std::pair(baseline.target, baseline.input);
      },
      "node"_a, "input"_a, "opset"_a, "dtype"_a);
  module.def(
      "is_misinferred",
      [](const Layer& node, const ShapeRange& input, int opset, DType dtype) {
        return is_misinferred(node, input, opset, {dtype});
      },
      "node"_a, "input"_a, "opset"_a, "dtype"_a);
  module.def("is_exported_adaptive", is_exported_adaptive, "op_type"_a, "has_ceil_mode"_a,
             "producer"_a);
  module.def(
      "may_be_misexported",
      [](const Layer& node, const ShapeRange& input, int opset, DType dtype) {
        return may_be_misexported(node, input, opset, {dtype});
      },
      "node"_a, "input"_a, "opset"_a, "dtype"_a);
  module.def("releases_to_judge", releases_to_judge, "layer"_a, "target"_a, "portable"_a);
}

}  // namespace poolproof::python
