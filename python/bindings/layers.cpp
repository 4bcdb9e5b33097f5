// Layer and Target, and shapes as text.

#include <string>
#include <vector>

#include <nanobind/stl/vector.h>

#include <poolproof/parse.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text.hpp>
#include <poolproof/translate.hpp>

#include "common.hpp"

namespace poolproof::python {
namespace {

using Attributes = nb::typed<nb::dict, nb::str, nb::any>;
using Recipe = nb::typed<nb::tuple, nb::any, nb::any>;

void put(nb::dict& to, const char* key, const Dims& values) {
  if (!values.empty()) to[key] = values;
}

/// PyTorch's keyword arguments, but for the weight.
template <detail::TorchAttributes Options>
void fill(nb::dict& to, const Options& o) {
  if constexpr (requires { o.kernel_size; }) {
    put(to, "kernel_size", o.kernel_size);
    put(to, "stride", o.stride.empty() ? o.kernel_size : o.stride);
    to["ceil_mode"] = o.ceil_mode;
  }
  if constexpr (requires { o.groups; }) {
    put(to, "stride", o.stride);
    to["groups"] = o.groups;
  }
  if constexpr (std::same_as<Options, torch::Conv>) {
    put(to, "padding", o.padding.sizes());
    if (o.padding.named()) to["padding"] = name(*o.padding.named());
  } else if constexpr (requires { o.padding; }) {
    put(to, "padding", o.padding);
  }
  if constexpr (requires { o.dilation; }) put(to, "dilation", o.dilation);
  if constexpr (requires { o.output_padding; }) put(to, "output_padding", o.output_padding);
  if constexpr (requires { o.output_size; }) put(to, "output_size", o.output_size);
  if constexpr (requires { o.return_indices; }) to["return_indices"] = o.return_indices;
  if constexpr (requires { o.divisor_override; }) {
    to["count_include_pad"] = o.count_include_pad;
    if (o.divisor_override) to["divisor_override"] = *o.divisor_override;
  }
}

/// A node's attributes. Those at their default are left out, since old opsets lack some.
template <detail::OnnxAttributes Node>
void fill(nb::dict& to, const Node& node) {
  [[maybe_unused]] const auto put_number = [&](const char* key, Index value, Index fallback) {
    if (value != fallback) to[key] = value;
  };
  if constexpr (requires { node.kernel_shape; }) {
    put(to, "kernel_shape", node.kernel_shape);
    put(to, "strides", node.strides);
    put(to, "pads", node.pads);
    put(to, "dilations", node.dilations);
    if (node.auto_pad != onnx::AutoPad::notset) to["auto_pad"] = name(node.auto_pad);
  }
  if constexpr (requires { node.ceil_mode; }) put_number("ceil_mode", node.ceil_mode, 0);
  if constexpr (requires { node.count_include_pad; }) {
    put_number("count_include_pad", node.count_include_pad, 0);
  }
  if constexpr (requires { node.indices; }) put_number("storage_order", node.storage_order, 0);
  if constexpr (requires { node.group; }) put_number("group", node.group, 1);
  if constexpr (requires { node.output_shape; }) {
    put(to, "output_padding", node.output_padding);
    put(to, "output_shape", node.output_shape);
  }
}

Attributes attributes_of(const Layer& layer) {
  nb::dict attributes;
  layer.visit([&](const auto& from) { fill(attributes, from); });
  return nb::borrow<Attributes>(attributes);
}

Shape weight_of(const Layer& layer) {
  return layer.visit([](const auto& o) {
    if constexpr (requires { o.weight; }) return o.weight;
    return Shape{};
  });
}

bool has_indices(const Layer& layer) {
  return layer.visit([](const auto& o) {
    if constexpr (requires { o.return_indices; }) return o.return_indices;
    if constexpr (requires { o.indices; }) return o.indices;
    return false;
  });
}

std::string function_of(const Layer& layer) {
  const std::string call = to_string(layer);
  return call.substr(0, call.find('('));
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
              if (self.opset() != that.opset() || self.optimize() != that.optimize()) return false;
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
      .def("__repr__",
           [](const Layer& self) { return nb::str("Layer({!r})").format(to_string(self)); })
      .def("__reduce__",
           [](const Layer& self) {
             return recipe(nb::type<Layer>(), nb::make_tuple(to_string(self), weight_of(self)));
           })
      .def_prop_ro("name", function_of, "The function or operator: `avg_pool2d`, `AveragePool`.")
      .def_prop_ro("framework", &Layer::framework, "`torch` or `onnx`.")
      .def_prop_ro("operation", &Layer::operation,
                   "`average_pool`, `max_pool`, `conv` or `conv_transpose`.")
      .def_prop_ro("spatial_rank", &Layer::spatial_rank, "The 2 of `avg_pool2d`; 0 for a node.")
      .def_prop_ro("attributes", attributes_of,
                   "PyTorch's keyword arguments, or the node's attributes that are not defaults.")
      .def_prop_ro("weight_shape", weight_of, "Empty for pooling.")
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

void bind_target(nb::module_& module) {
  nb::class_<Target> target(module, "Target", "Whose rules to follow.");
  make_value(target);
  target
      .def(
          "__init__",
          [](Target* self, std::string_view text, int opset, bool optimize) {
            new (self) Target(parse_target(text)->with_opset(opset).with_optimize(optimize));
          },
          "text"_a, nb::kw_only(), "opset"_a = default_opset, "optimize"_a = true,
          "Reads `torch`, `onnx`, `onnx-inference`, `onnxruntime@1.23.2` or `tensorrt@10`.")
      .def("__repr__",
           [](const Target& self) {
             return nb::str("Target({!r}, opset={}, optimize={})")
                 .format(to_string(self), self.opset(), self.optimize());
           })
      .def("__reduce__",
           [](const Target& self) {
             const nb::object make =
                 nb::module_::import_("functools")
                     .attr("partial")(nb::type<Target>(), "opset"_a = self.opset(),
                                      "optimize"_a = self.optimize());
             return recipe(make, nb::make_tuple(to_string(self)));
           })
      .def_prop_ro("framework", &Target::framework, "The name without its version.")
      .def_prop_ro("opset", &Target::opset, "The opset of the model that it runs.")
      .def_prop_ro("optimize", &Target::optimize, "Whether its graph optimiser is on.")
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
             "Every target that poolproof knows, oldest version first.");
  module.def(
      "parse_shape_range", [](std::string_view text) { return parse_shape_range(text).value(); },
      "text"_a);
  module.def(
      "parse_dtype", [](std::string_view text) { return parse_dtype(text).value(); }, "text"_a);
  module.def("shape_text", [](const ShapeRange& range) { return to_string(range); }, "shape"_a);
}

}  // namespace poolproof::python
