// Writes a layer, and the zeros around its input, as nodes.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <poolproof/attributes.hpp>
#include <poolproof/description.hpp>
#include <poolproof/rewrites/scales.hpp>

namespace poolproof::detail::rewrites {

/// Spatial begins and ends as Pad takes them.
inline Integers pads_for_all_axes(const Dims& pads) {
  Integers all;
  for (int i = 0; i < pads.size(); ++i) {
    if (i % (pads.size() / 2) == 0) all.insert(all.end(), {0, 0});
    all.push_back(pads[i]);
  }
  return all;
}

/// Surrounds `x` with zeros or -infinity. An optimiser would fold a bare Pad into the pool that
/// follows, so this pads one cell more and slices it off again.
inline Value add_border(Builder& graph, const Value& x, Dims pads, bool minus_infinity = false) {
  if (all_equal(pads, 0)) return x;
  if (are_described(graph.targets())) return graph.pad(x, pads_for_all_axes(pads), minus_infinity);
  ++pads[pads.size() - 1];
  return graph.slice(graph.pad(x, pads_for_all_axes(pads), minus_infinity), {0}, {-1},
                     {pads.size() / 2 + 1});
}

/// A copy of `x`, of any type and rank, that no known optimiser or simplifier looks through. It
/// appends the first row, and slices it off again. It does not start with a Slice, across which an
/// optimiser would copy a DequantizeLinear.
inline Value add_barrier(Builder& graph, const Value& x) {
  graph.require_feature("Gather of one row");
  const Value longer =
      graph.node("Concat", {x, graph.node("Gather", {x, graph.list({0})}, {{"axis", Index{2}}}, 0)},
                 {{"axis", Index{2}}});
  return graph.slice(longer, {0}, {-1}, {2});
}

/// Whether the layer's operator has an integer attribute at this opset.
inline bool has_attribute_at(const Layer& layer, std::string_view attribute, int opset) {
  Layer probe = with_attributes(layer, {{std::string(attribute), 1}}).value();
  const int rank = std::max(list_named(fields_of(probe), "kernel_shape").size(), 1);
  Node node;
  const Status read = read_layer_node(probe, Dims::repeat(rank + 2, 1), opset, {}, node);
  return read || read.error().cause() != Cause::opset_too_old;
}

/// The node's attributes. Integers are written even at their defaults, which runtimes disagree on.
inline Attributes attributes_to_write(Layer layer, int opset) {
  Attributes attributes;
  for (const Field& field : fields_of(layer)) {
    const std::string key(field.name);
    if (field.has(Field::weight) || field.has(Field::last_input) || field.has(Field::operand))
      continue;
    if (const auto* list = std::get_if<Dims*>(&field.member); list != nullptr && !(*list)->empty())
      attributes.push_back({key, integers_of(**list)});
    if (const auto* mode = std::get_if<onnx::AutoPad*>(&field.member);
        mode != nullptr && **mode != onnx::AutoPad::notset)
      attributes.push_back({key, std::string(name(**mode))});
    const auto* number = std::get_if<Index*>(&field.member);
    if (number == nullptr || (key == "storage_order" && !has_indices(layer))) continue;
    if (has_attribute_at(layer, key, opset)) attributes.push_back({key, **number});
  }
  return attributes;
}

/// Writes an ONNX layer, and returns its outputs.
inline std::vector<Value> add_layer(Builder& graph, Layer layer, const ShapeRange& input,
                                    std::vector<Value> inputs, double growth) {
  const auto [pool, quantization] = parts_of(layer);
  const Scales scales{quantization, graph.dtype()};
  const QuantizedForm form = LayerAccess::info(layer).quantized;
  if (form == QuantizedForm::qdq) {
    const Value real = dequantize(graph, inputs[0], scales.of_input(graph));
    const Value y = add_layer(graph, pool, input, {real}, growth)[0];
    return {quantize(graph, y, scales.of_output(graph))};
  }
  if (form == QuantizedForm::qlinear) {
    for (const std::vector<Value>& pair : {scales.of_input(graph), scales.of_output(graph)})
      inputs.insert(inputs.end(), pair.begin(), pair.end());
  }
  if (const Dims* last = member_with<Dims>(layer, Field::last_input);
      last != nullptr && !last->empty()) {
    inputs.push_back(graph.list(integers_of(*last)));
  }
  const Value y =
      graph.node(layer_name(layer), inputs, attributes_to_write(layer, graph.opset()), growth);
  if (form == QuantizedForm::qlinear) graph.set_domain(qlinear_domain);
  const auto described = std::ranges::find_if(graph.targets(), &Target::is_described);
  if (described != graph.targets().end()) {
    const Result<Parameters> parameters = parameters_for(layer, input, *described);
    if (parameters) graph.set_parameters(*parameters);
    graph.require(parameters ? Status() : no_rewrite("layer", parameters.error().message()));
  }
  if (has_indices(layer)) return {y, graph.second_output(y)};
  return {y};
}

}  // namespace poolproof::detail::rewrites
