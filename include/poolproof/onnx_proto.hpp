// Layers from ONNX's protobuf classes, and rewrites into them. These are templates over your own
// generated classes, so poolproof depends on no protobuf. `<poolproof/onnx_editor.hpp>` has a whole
// pass.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include <poolproof/attributes.hpp>
#include <poolproof/core/checks.hpp>
#include <poolproof/onnx_types.hpp>
#include <poolproof/rewrite_types.hpp>

namespace poolproof {
namespace detail::proto {

template <class Node>
bool is_standard(const Node& node) {
  return node.domain().empty() || node.domain() == "ai.onnx";
}

/// Calls `visit` on each graph in a node's attributes.
template <class Node, class Visit>
void for_each_subgraph(const Node& node, const Visit& visit) {
  for (const auto& attribute : node.attribute()) {
    if (attribute.has_g()) visit(attribute.g());
    for (const auto& graph : attribute.graphs()) visit(graph);
  }
}

template <class Graph>
void collect_names(const Graph& graph, std::set<std::string>& names) {
  for (const auto& entry : graph.input()) names.emplace(entry.name());
  for (const auto& entry : graph.value_info()) names.emplace(entry.name());
  for (const auto& entry : graph.initializer()) names.emplace(entry.name());
  for (const auto& entry : graph.sparse_initializer()) names.emplace(entry.values().name());
  for (const auto& node : graph.node()) {
    names.emplace(node.name());
    names.insert(node.output().begin(), node.output().end());
    for_each_subgraph(node, [&](const Graph& inner) { collect_names(inner, names); });
  }
}

/// A start that no name in the graph has.
template <class Graph>
std::string fresh_prefix(const Graph& graph, const std::string& stem) {
  std::set<std::string> names;
  collect_names(graph, names);
  for (int number = 1;; ++number) {
    std::string prefix = stem + "/poolproof" + (number > 1 ? std::to_string(number) : "") + "/";
    const auto next = names.lower_bound(prefix);
    if (next == names.end() || !next->starts_with(prefix)) return prefix;
  }
}

template <class Attribute>
void write(const RewriteAttribute& given, Attribute& attribute) {
  attribute.set_name(given.name);
  if (const auto* integer = std::get_if<Index>(&given.value)) {
    attribute.set_type(Attribute::INT);
    attribute.set_i(*integer);
  } else if (const auto* list = std::get_if<std::vector<Index>>(&given.value)) {
    attribute.set_type(Attribute::INTS);
    for (const Index value : *list) attribute.add_ints(value);
  } else if (const auto* real = std::get_if<float>(&given.value)) {
    attribute.set_type(Attribute::FLOAT);
    attribute.set_f(*real);
  } else {
    attribute.set_type(Attribute::STRING);
    attribute.set_s(std::get<std::string>(given.value));
  }
}

template <class Tensor>
void write(const RewriteConstant& given, const std::string& name, Tensor& tensor) {
  tensor.set_name(name);
  tensor.set_data_type(onnx_type(given.dtype));
  for (const Index size : given.shape) tensor.add_dims(size);
  for (const Index value : given.integers) {
    if (given.dtype == DType::int64) tensor.add_int64_data(value);
    if (given.dtype != DType::int64) tensor.add_int32_data(static_cast<int>(value));
  }
  for (const double value : given.reals) {
    if (given.dtype == DType::float64) tensor.add_double_data(value);
    if (given.dtype != DType::float64) tensor.add_float_data(static_cast<float>(value));
  }
}

}  // namespace detail::proto

/// The layer of a `NodeProto` in ONNX's own domain. `weight` is the shape of a convolution's
/// weight. For MaxUnpool's third input, add `output_shape` through `with_attributes`.
template <class Node>
[[nodiscard]] Result<Layer> layer_from_node(const Node& node, const Shape& weight = {}) {
  if (!detail::proto::is_standard(node)) {
    return Error::unsupported({"domain"}, " is '", std::string_view(node.domain()),
                              "', but only ONNX's own is read");
  }
  AttributeMap attributes;
  for (const auto& attribute : node.attribute()) {
    using Attribute = std::remove_cvref_t<decltype(attribute)>;
    const std::string key{std::string_view(attribute.name())};
    if (attribute.type() == Attribute::INT && attribute.ref_attr_name().empty()) {
      attributes.emplace_back(key, attribute.i());
    } else if (attribute.type() == Attribute::INTS && attribute.ref_attr_name().empty()) {
      attributes.emplace_back(key, Dims(attribute.ints()));
    } else if (attribute.type() == Attribute::STRING && attribute.ref_attr_name().empty()) {
      attributes.emplace_back(key, std::string(attribute.s()));
    } else {
      return Error::invalid({key}, " must hold integers or text");
    }
  }
  if (!weight.empty()) attributes.emplace_back("weight", weight);
  if (node.output_size() > 1 && !node.output(1).empty()) attributes.emplace_back("indices", true);
  return make_layer(node.op_type(), attributes);
}

/// Inserts a rewrite into a `GraphProto`, in front of its node `position`. `inputs` and `outputs`
/// are your names for the rewrite's. All else gets a name that neither this graph nor one inside
/// it has. Returns the number of new nodes; pointers to the old ones stay valid.
template <class Graph>
Result<int> emit(const Rewrite& rewrite, Graph& graph, int position,
                 const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) {
  if (inputs.size() != rewrite.inputs().size() || outputs.size() != rewrite.outputs().size()) {
    return Error::invalid({"inputs"}, " and outputs must have ", std::ssize(rewrite.inputs()),
                          " and ", std::ssize(rewrite.outputs()), " names");
  }
  POOLPROOF_TRY(detail::check_range({"position"}, position, 0));
  const int old_count = graph.node_size();
  if (position > old_count) return Error::invalid({"position"}, " is past the graph's end");
  const std::string prefix = detail::proto::fresh_prefix(graph, outputs[0]);
  std::map<std::string, std::string> given;
  for (std::size_t i = 0; i < inputs.size(); ++i) given[rewrite.inputs()[i]] = inputs[i];
  for (std::size_t i = 0; i < outputs.size(); ++i) given[rewrite.outputs()[i]] = outputs[i];
  const auto renamed = [&](const std::string& name) {
    return given.contains(name) ? given[name] : prefix + name;
  };
  // Constant nodes suit every IR version, which initializers without an input do not.
  for (const RewriteConstant& constant : rewrite.constants()) {
    auto& node = *graph.add_node();
    node.set_op_type("Constant");
    node.set_name(prefix + constant.name);
    node.add_output(prefix + constant.name);
    auto& value = *node.add_attribute();
    value.set_name("value");
    value.set_type(std::remove_cvref_t<decltype(value)>::TENSOR);
    detail::proto::write(constant, prefix + constant.name, *value.mutable_t());
  }
  for (const RewriteNode& each : rewrite.nodes()) {
    auto& node = *graph.add_node();
    node.set_op_type(each.op_type);
    node.set_name(prefix + each.op_type + "_" + each.outputs[0]);
    if (!each.domain.empty()) node.set_domain(each.domain);
    for (const std::string& name : each.inputs) node.add_input(renamed(name));
    for (const std::string& name : each.outputs) node.add_output(renamed(name));
    for (const RewriteAttribute& attribute : each.attributes)
      detail::proto::write(attribute, *node.add_attribute());
  }
  auto& nodes = *graph.mutable_node();
  std::rotate(nodes.pointer_begin() + position, nodes.pointer_begin() + old_count,
              nodes.pointer_end());
  return graph.node_size() - old_count;
}

}  // namespace poolproof

#endif
