// Plan and Comparison.

#include <string>
#include <utility>

#include <nanobind/stl/pair.h>

#include <poolproof/compare.hpp>
#include <poolproof/rules.hpp>
#include <poolproof/text.hpp>

#include "common.hpp"

namespace poolproof::python {
namespace {

void bind_plan(nb::module_& module) {
  nb::class_<Plan>(module, "Plan", "What one layer computes on one input under one convention.")
      .def_prop_ro("input_shape", &Plan::input_shape)
      .def_prop_ro("output_shape", &Plan::output_shape)
      .def_prop_ro("weight_shape", &Plan::weight_shape, "Empty for pooling.")
      .def_prop_ro("dtype", [](const Plan& self) { return self.format().dtype; })
      .def_prop_ro("layout", [](const Plan& self) { return self.format().layout; })
      .def_prop_ro("has_indices", &Plan::has_indices)
      .def_prop_ro("has_values", &Plan::has_values, "Whether the kernels run this plan.")
      .def_prop_ro("evidence", &Plan::evidence)
      .def_prop_ro("promise", &Plan::promise)
      .def_prop_ro("doubt", &Plan::doubt, "Why the target's answer is not certain, or `none`.")
      .def_prop_ro("kernel", &Plan::kernel, "Empty for adaptive pooling, as are the next two.")
      .def_prop_ro("stride", &Plan::stride)
      .def_prop_ro("dilation", &Plan::dilation)
      .def_prop_ro("division", &Plan::division, "What a window's sum is divided by.")
      .def("divisor", &Plan::divisor, "position"_a)
      .def(
          "margins",
          [](const Plan& self, int axis) {
            const Margins margins = self.margins(axis).value_or(Margins{});
            return std::pair(margins.begin, margins.end);
          },
          "axis"_a, "A convolution's padding or crop at the two ends of a spatial axis.");

  module.def(
      "plan",
      [](const Layer& layer, const Shape& input, const std::optional<Target>& target, DType dtype,
         Layout layout) {
        return plan(layer, input, target.value_or(own_target(layer)), {dtype, layout}).value();
      },
      "layer"_a, "input"_a, "target"_a = nb::none(), "dtype"_a = DType::float32,
      "layout"_a = Layout::contiguous, "The plan on `target`, or in the layer's own framework.");
}

void bind_comparison(nb::module_& module) {
  nb::class_<Comparison>(module, "Comparison", "How a target's answer compares with another.")
      .def_prop_ro("verdict", &Comparison::verdict)
      .def_prop_ro("cause", &Comparison::cause)
      .def_prop_ro("evidence", &Comparison::evidence)
      .def_prop_ro("is_finding", [](const Comparison& self) { return is_finding(self.verdict()); })
      .def_prop_ro("compared", &Comparison::compared)
      .def_prop_ro("witness", &Comparison::witness)
      .def_prop_ro("expected", &Comparison::expected)
      .def_prop_ro(
          "actual",
          [](const Comparison& self) {
            return self.actual() ? std::optional(*self.actual()) : std::nullopt;
          },
          "The target's plan, or None if it refuses.")
      .def(
          "explain",
          [](const Comparison& self, const std::string& here, const std::string& there) {
            return text_of(explain(self, here, there));
          },
          "here"_a = "here", "there"_a = "there");

  module.def(
      "compare",
      [](const Layer& layer, const Shape& input, const Target& target, DType dtype, Layout layout) {
        const Target own = own_target(layer, target.opset());
        return compare(layer, input, own, target, {dtype, layout}).value();
      },
      "layer"_a, "input"_a, "target"_a, "dtype"_a = DType::float32, "layout"_a = Layout::contiguous,
      "Compares the layer in its own framework with `target`.");
}

}  // namespace

void bind_plans(nb::module_& module) {
  bind_plan(module);
  bind_comparison(module);
}

}  // namespace poolproof::python
