// The rewrite catalogue.

#include <optional>
#include <string>
#include <vector>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <poolproof/parse.hpp>
#include <poolproof/rewrite.hpp>

#include "common.hpp"

namespace poolproof::python {
namespace {

void bind_graph(nb::module_& module) {
  nb::class_<Parameters>(module, "Parameters", "What to put in a described back end's descriptor.")
      .def_ro("kernel", &Parameters::kernel)
      .def_ro("strides", &Parameters::strides)
      .def_ro("dilations", &Parameters::dilations)
      .def_ro("padding", &Parameters::padding, "`explicit`, `same` or `valid`.")
      .def_ro("pads_begin", &Parameters::pads_begin)
      .def_ro("pads_end", &Parameters::pads_end)
      .def_ro("rounding", &Parameters::rounding, "`floor` or `ceil`.")
      .def_ro("divisor", &Parameters::divisor, "`input`, `padded` or `kernel`.")
      .def_ro("groups", &Parameters::groups)
      .def_ro("output_padding", &Parameters::output_padding);
  nb::class_<RewriteAttribute>(module, "RewriteAttribute")
      .def_ro("name", &RewriteAttribute::name)
      .def_ro("value", &RewriteAttribute::value);
  nb::class_<RewriteNode>(module, "RewriteNode")
      .def_ro("op_type", &RewriteNode::op_type)
      .def_ro("domain", &RewriteNode::domain)
      .def_ro("inputs", &RewriteNode::inputs)
      .def_ro("outputs", &RewriteNode::outputs)
      .def_ro("parameters", &RewriteNode::parameters)
      .def_ro("is_folded", &RewriteNode::is_folded)
      .def_ro("attributes", &RewriteNode::attributes);
  nb::class_<RewriteConstant>(module, "RewriteConstant")
      .def_ro("name", &RewriteConstant::name)
      .def_ro("dtype", &RewriteConstant::dtype)
      .def_ro("shape", &RewriteConstant::shape)
      .def_ro("integers", &RewriteConstant::integers)
      .def_ro("reals", &RewriteConstant::reals);
  nb::class_<Rewrite>(module, "Rewrite")
      .def("__str__", [](const Rewrite& self) { return to_string(self); })
      .def_prop_ro("needed", &Rewrite::needed)
      .def_prop_ro("name", &Rewrite::name)
      .def_prop_ro("description", &Rewrite::description)
      .def_prop_ro("exactness", &Rewrite::exactness)
      .def_prop_ro("label", [](const Rewrite& self) { return describe(self.exactness()); })
      .def_prop_ro("cost", &Rewrite::cost)
      .def_prop_ro("opset", &Rewrite::opset)
      .def_prop_ro("inputs", &Rewrite::inputs)
      .def_prop_ro("outputs", &Rewrite::outputs)
      .def_prop_ro("nodes", &Rewrite::nodes)
      .def_prop_ro("constants", &Rewrite::constants);
}

void bind_pad_fusion(nb::module_& module) {
  nb::class_<PadFusion>(module, "PadFusion", "What an optimiser does to a zero Pad before a pool.")
      .def_prop_ro("fused", &PadFusion::fused, "Whether it makes one node of the two.")
      .def_prop_ro("node", &PadFusion::node, "That node, which reads the Pad's input.")
      .def_prop_ro("verdict", &PadFusion::verdict, "The fused node against the two apart.")
      .def_prop_ro(
          "is_finding", [](const PadFusion& self) { return is_finding(self.verdict()); },
          "Whether the fusion changes the answer.")
      .def_prop_ro("input", &PadFusion::input, "For a finding, a shape that shows it.")
      .def_prop_ro("description", &PadFusion::description, "What happens, in one sentence.");
  module.def(
      "pad_fusion",
      [](const Layer& pool, const ShapeRange& input, const Dims& zero_pad, const Target& target,
         std::string_view dtype, const std::optional<Target>& expected, bool nonnegative_inputs) {
        return pad_fusion(pool, input, zero_pad, target, *parse_dtype(dtype), expected,
                          nonnegative_inputs)
            .value();
      },
      "pool"_a, "input"_a, "zero_pad"_a, "target"_a, "dtype"_a, "expected"_a.none(),
      "nonnegative_inputs"_a);
  module.def(
      "possible_pad_fusion",
      [](const Layer& pool, const ShapeRange& input, const Dims& zero_pad, const Target& target,
         DType dtype, const Target& expected, bool nonnegative_inputs) {
        return possible_pad_fusion(pool, input, zero_pad, target, dtype, expected,
                                   nonnegative_inputs)
            .value();
      },
      "pool"_a, "input"_a, "zero_pad"_a, "target"_a, "dtype"_a, "expected"_a,
      "nonnegative_inputs"_a);
  module.def(
      "pad_barrier",
      [](const std::vector<Target>& targets) { return pad_barrier_for_all(targets).value(); },
      "targets"_a);
}

}  // namespace

void bind_rewrite(nb::module_& module) {
  bind_graph(module);
  bind_pad_fusion(module);
  module.def(
      "rewrite",
      [](const Layer& layer, const ShapeRange& input, const std::vector<Target>& targets,
         bool exact, std::string_view dtype, bool bias, const Dims& zero_pad, bool finite_inputs,
         bool portable, const std::optional<Target>& expected, bool nonnegative_inputs,
         bool any_float_type) {
        const RewriteOptions options{exact,    *parse_dtype(dtype), bias,
                                     zero_pad, finite_inputs,       portable,
                                     expected, nonnegative_inputs,  any_float_type};
        return rewrite_for_all(layer, input, targets, options).value();
      },
      "layer"_a, "input"_a, "targets"_a, "exact"_a, "dtype"_a, "bias"_a, "zero_pad"_a,
      "finite_inputs"_a, "portable"_a, "expected"_a.none(), "nonnegative_inputs"_a,
      "any_float_type"_a);
}

}  // namespace poolproof::python
