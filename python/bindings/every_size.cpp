// Comparisons and output shapes over a range of input shapes.

#include <nanobind/stl/vector.h>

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
}

}  // namespace poolproof::python
