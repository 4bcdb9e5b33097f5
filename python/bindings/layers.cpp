// Layer and Target, and shapes as text.

#include <optional>
#include <string>
#include <vector>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <poolproof/attributes.hpp>
#include <poolproof/description_file.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text.hpp>
#include <poolproof/translate.hpp>

#include "common.hpp"

namespace poolproof::python {
namespace {

using Attributes = nb::typed<nb::dict, nb::str, nb::any>;
using Mapping = nb::typed<nb::mapping, nb::str, nb::any>;
using Recipe = nb::typed<nb::tuple, nb::any, nb::any>;

Attributes attribute_dict(const Layer& layer) {
  nb::dict attributes;
  for (const auto& [key, value] : attributes_of(layer)) {
    attributes[key.c_str()] =
        std::visit([](const auto& held) { return nb::cast(held); }, value.variant());
  }
  return nb::borrow<Attributes>(attributes);
}

AttributeValue read_value(const std::string& key, nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<nb::bytes>(value))
    return std::string_view(nb::borrow<nb::bytes>(value).c_str(),
                            nb::borrow<nb::bytes>(value).size());
  if (const std::optional<Dims> list = read_dims(value)) {
    return list->size() == 1 && nb::len_hint(value) == 0 ? AttributeValue((*list)[0])
                                                         : AttributeValue(*list);
  }
  if (double real = 0; !nb::hasattr(value, "__len__") && nb::try_cast(value, real)) return real;
  throw nb::type_error(
      nb::str("{} is {!r}, but must be a number, a string or a sequence of integers")
          .format(key, value)
          .c_str());
}

/// `None` leaves an attribute at its default.
AttributeMap read_attributes(const Mapping& given) {
  AttributeMap attributes;
  for (const nb::handle key : given.keys()) {
    if (!nb::isinstance<nb::str>(key))
      throw nb::type_error("the name of an attribute must be a str");
    const auto name = nb::cast<std::string>(key);
    if (const nb::object value = given[key]; !value.is_none())
      attributes.emplace_back(name, read_value(name, value));
  }
  return attributes;
}

/// What `__reduce__` returns.
Recipe recipe(nb::handle make, const nb::object& arguments) {
  return nb::borrow<Recipe>(nb::make_tuple(make, arguments));
}

/// Equality, a hash that agrees with it, and the text.
template <class T>
void make_value(nb::class_<T>& type) {
  type.def("__str__", [](const T& self) { return to_string(self); })
      .def("__hash__", [](const T& self) { return nb::hash(text_of(to_string(self))); })
      .def(
          "__eq__",
          [](const T& self, nb::handle other) {
            if (!nb::isinstance<T>(other)) return false;
            const T& that = nb::cast<const T&>(other);
            if constexpr (std::same_as<T, Target>) {
              if (self.with_runtime(that) != that || &runtime_info(self) != &runtime_info(that))
                return false;
            }
            return to_string(self) == to_string(that);
          },
          "other"_a.none());
}

void bind_layer(nb::module_& module) {
  nb::class_<Layer> layer(module, "Layer", "A PyTorch layer or an ONNX node.");
  make_value(layer);
  layer
      .def(
          "__init__",
          [](Layer* self, std::string_view text, const Shape& weight) {
            new (self) Layer(parse_layer(text, weight).value());
          },
          "text"_a, "weight"_a = Shape{},
          "Reads a call such as `nn.AvgPool2d(3, 2)`. `weight` is a convolution's weight shape.")
      .def_static(
          "from_attributes",
          [](std::string_view name, const Mapping& attributes) {
            return make_layer(name, read_attributes(attributes)).value();
          },
          "name"_a, "attributes"_a,
          "A layer from a name, such as `avg_pool2d` or `MaxPool`, and a mapping of its "
          "attributes. The key `weight` is a "
          "convolution's weight shape, `indices` gives MaxPool its second output, and "
          "`output_shape` is MaxUnpool's third input.")
      .def(
          "with_attributes",
          [](const Layer& self, const Mapping& attributes) {
            return with_attributes(self, read_attributes(attributes)).value();
          },
          "attributes"_a, "The same layer with some attributes replaced.")
      .def("__repr__",
           [](const Layer& self) { return nb::str("Layer({!r})").format(to_string(self)); })
      .def("__reduce__",
           [](const Layer& self) {
             return recipe(nb::type<Layer>(), nb::make_tuple(to_string(self), weight_shape(self)));
           })
      .def_prop_ro("name", layer_name, "The function or operator: `avg_pool2d`, `AveragePool`.")
      .def_prop_ro("dialect", &Layer::dialect, "`torch` or `onnx`: whose words it is written in.")
      .def_prop_ro("framework", &Layer::framework, "The framework that defines that dialect.")
      .def_prop_ro("is_quantized", &Layer::is_quantized, "Whether it has scales and zero points.")
      .def_prop_ro("default_dtype", default_dtype, "Its element type, unless one is given.")
      .def_prop_ro("is_adaptive", &Layer::is_adaptive, "Whether it is adaptive pooling.")
      .def_prop_ro(
          "operation", &Layer::operation,
          "`average_pool`, `max_pool`, `lp_pool`, `max_unpool`, `conv` or `conv_transpose`.")
      .def_prop_ro("spatial_rank", &Layer::spatial_rank, "The 2 of `avg_pool2d`; 0 for a node.")
      .def_prop_ro("attributes", attribute_dict,
                   "PyTorch's keyword arguments, or the node's attributes that are not defaults.")
      .def_prop_ro("weight_shape", weight_shape, "Empty unless it is a convolution.")
      .def_prop_ro("has_indices", has_indices, "Whether it also gives the maxima's positions.")
      .def(
          "to_onnx",
          [](const Layer& self, const Shape& input) { return to_onnx(self, input).value(); },
          "input"_a, "The single standard node with this layer's attributes, at this input shape.")
      .def(
          "to_torch",
          [](const Layer& self, const Shape& input) { return to_torch(self, input).value(); },
          "input"_a, "The PyTorch layer with this node's attributes, at this input shape.");
}

/// Runtimes tell only PyTorch's name from the others.
std::optional<std::string_view> producer_of(const Target& target) {
  if (!target.has_producer()) return {};
  return target.is_from_torch() ? torch_producer : "";
}

void bind_target(nb::module_& module) {
  nb::class_<Target> target(module, "Target", "Whose rules to follow.");
  make_value(target);
  target
      .def(
          "__init__",
          [](Target* self, std::string_view text, int opset, bool optimize,
             std::optional<std::string_view> producer) {
            new (self) Target(read_target(text)->with_opset(opset).with_optimize(optimize));
            if (producer) *self = self->with_producer(*producer);
          },
          "text"_a, nb::kw_only(), "opset"_a = default_opset, "optimize"_a = true,
          "producer"_a.none() = nb::none(),
          "Reads a runtime's name, and its version after `@`: `torch@2.13`. See `known_targets`. "
          "Or a description: its name, the path of its .json file, or its text.")
      .def("__repr__",
           [](const Target& self) {
             const std::optional<std::string_view> producer = producer_of(self);
             return nb::str("Target({!r}, opset={}, optimize={}{})")
                 .format(to_string(self), self.opset(), self.optimize(),
                         producer ? nb::str(", producer={!r}").format(*producer) : nb::str(""));
           })
      .def("__reduce__",
           [](const Target& self) {
             const nb::object make =
                 nb::module_::import_("functools")
                     .attr("partial")(nb::type<Target>(), "opset"_a = self.opset(),
                                      "optimize"_a = self.optimize(),
                                      "producer"_a = producer_of(self));
             return recipe(make, nb::make_tuple(target_source(self)));
           })
      .def_prop_ro("is_described", &Target::is_described, "Whether it comes from a description.")
      .def_prop_ro(
          "framework", [](const Target& self) { return runtime_info(self).name; },
          "The name without its version.")
      .def_prop_ro(
          "dialect", [](const Target& self) { return runtime_info(self).dialect; },
          "`torch` or `onnx`: the layers that it reads.")
      .def_prop_ro("opset", &Target::opset, "The opset of the model that it runs.")
      .def_prop_ro("optimize", &Target::optimize, "Whether its graph optimiser is on.")
      .def_prop_ro("producer", producer_of,
                   "`pytorch`; empty for any other producer; None if none was given.")
      .def_prop_ro(
          "scope", [](const Target& self) { return runtime_info(self).scope; },
          "Which of the runtime's back ends and settings the rules are for.")
      .def("with_producer", &Target::with_producer, "producer"_a,
           "The same target for a model with this `producer_name`.")
      .def("with_opset", &Target::with_opset, "opset"_a, "The same target at another opset.")
      .def("with_optimize", &Target::with_optimize, "optimize"_a,
           "The same target with its optimiser on or off.");
}

}  // namespace

void bind_layers(nb::module_& module) {
  bind_layer(module);
  bind_target(module);
  module.attr("default_opset") = default_opset;
  module.attr("max_dynamic_extent") = max_dynamic_extent;
  module.def("known_targets", known_targets, "opset"_a = default_opset, "optimize"_a = true,
             "The targets that are listed by default, oldest version first.");
  module.def("every_target", every_target, "opset"_a = default_opset, "optimize"_a = true,
             "The releases of every runtime, oldest version first.");
  module.def(
      "parse_targets", [](std::string_view text) { return read_targets(text).value(); }, "text"_a);
  module.def("target_for_text", target_for_text, "target"_a, "text"_a);
  module.def("with_dynamic_axis", &Target::with_dynamic_axis, "target"_a, "axis"_a);
  module.def("with_dynamic_batch", &Target::with_dynamic_batch, "target"_a);
  module.def("with_bias", &Target::with_bias, "target"_a, "bias"_a);
  module.def("with_default_omitted", &Target::with_default_omitted, "target"_a, "omitted"_a);
  module.def(
      "is_runtime",
      [](const Target& target) { return runtime_info(target).kind == RuntimeKind::implementation; },
      "target"_a);
  module.def(
      "is_float32_only", [](const Target& target) { return runtime_info(target).float32_only; },
      "target"_a);
  module.def(
      "has_optimizer", [](const Target& target) { return runtime_info(target).has_optimizer; },
      "target"_a);
  module.def("title", [](const Target& target) { return runtime_info(target).title; }, "target"_a);
  module.def("default_runtime", default_runtime);
  module.def("default_inference", default_inference);
  module.def("with_blocked_channels", &Target::with_blocked_channels, "target"_a, "blocked"_a);
  module.def("has_operator", has_operator, "target"_a, "op_type"_a);
  module.def("loads_dequantized_maximum", loads_dequantized_maximum, "target"_a, "dtype"_a,
             "read_by_subgraph"_a);
  module.def("convolves_integers", convolves_integers, "target"_a, "op_type"_a, "input"_a,
             "weight"_a);
  module.def("has_domain", has_domain, "target"_a, "domain"_a);
  module.def("newest_ir_version", newest_ir_version, "target"_a);
  module.def("loads_opset", loads_opset, "target"_a);
  module.def("fuses_quantized_pools", fuses_quantized_pools, "target"_a);
  module.def("fuses_pads_by_rank", fuses_pads_by_rank, "target"_a);
  module.def(
      "fusion_fault",
      [](const Layer& node, const Shape& input, const Target& target, std::string_view op_type,
         bool is_before, bool is_output) {
        return fusion_fault(node, input, {op_type, is_before, is_output}, target);
      },
      "node"_a, "input"_a, "target"_a, "op_type"_a, "is_before"_a, "is_output"_a);
  module.def("fuses_pads", fuses_pads, "target"_a);
  module.def(
      "infers_shapes", [](const Target& target) { return runtime_info(target).infers_shapes; },
      "target"_a);
  module.def(
      "was_run",
      [](const Target& target) {
        return runtime_info(target).kind == RuntimeKind::implementation &&
               evidence_of(Target(target.framework())) == Evidence::measured;
      },
      "target"_a);
  module.def(
      "releases_text",
      [](const std::vector<Target>& targets) { return to_string(targets, ListStyle::titles); },
      "targets"_a);
  module.def("operator_names", [] { return layer_names(Dialect::onnx); });
  module.def(
      "attribute_names", [](std::string_view name) { return attribute_names(name).value(); },
      "name"_a);
  module.def(
      "parse_shape_range", [](std::string_view text) { return parse_shape_range(text).value(); },
      "text"_a);
  module.def(
      "parse_dtype", [](std::string_view text) { return parse_dtype(text).value(); }, "text"_a);
  module.def("shape_text", [](const ShapeRange& range) { return to_string(range); }, "shape"_a);
}

}  // namespace poolproof::python
