// What is known about the values of a `GraphProto`.
#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <poolproof/onnx_proto.hpp>

namespace poolproof::detail::proto {

struct Value {
  int type = 0;
  std::optional<ShapeRange> shape{};
  /// Whether it follows from a layer whose size ONNX's inference gets wrong.
  bool is_doubtful = false;
  /// Whether an exporter may have had a wrong size for it, and no node has been reported for that.
  bool is_misexported = false;
};

template <class ValueInfo>
Value declared(const ValueInfo& entry) {
  const auto& tensor = entry.type().tensor_type();
  Value value{tensor.elem_type()};
  Shape sizes;
  for (const auto& dim : tensor.shape().dim())
    sizes.push_back(dim.dim_value() > 0 ? dim.dim_value() : -1);
  if (tensor.has_shape() && !sizes.truncated()) value.shape = ShapeRange::from(sizes);
  return value;
}

/// The numbers of a small tensor that is stored in the model.
template <class Tensor>
std::optional<std::vector<double>> numbers_in(const Tensor& tensor) {
  const Index count = element_count(Dims(tensor.dims()));
  if (count < 0 || count > 16) return {};
  std::vector<double> numbers;
  const auto read = [&]<class T>(const auto& field, T element) {
    for (const auto value : field) numbers.push_back(static_cast<double>(value));
    const auto& raw = tensor.raw_data();
    for (std::size_t at = 0; at + sizeof(T) <= raw.size(); at += sizeof(T)) {
      std::memcpy(&element, raw.data() + at, sizeof(T));
      numbers.push_back(static_cast<double>(element));
    }
  };
  if (tensor.data_type() == Tensor::INT64) read(tensor.int64_data(), Index{});
  if (tensor.data_type() == Tensor::FLOAT) read(tensor.float_data(), 0.0F);
  if (tensor.data_type() == Tensor::DOUBLE) read(tensor.double_data(), 0.0);
  if (std::ssize(numbers) != count) return {};
  return numbers;
}

template <class Graph>
class Values {
 public:
  using Node = std::remove_cvref_t<decltype(std::declval<Graph>().node(0))>;

  explicit Values(const Graph& graph) {
    for (const auto* list : {&graph.value_info(), &graph.output(), &graph.input()}) {
      for (const auto& entry : *list) {
        if (entry.type().has_tensor_type()) known[entry.name()] = declared(entry);
      }
    }
    for (const auto& tensor : graph.initializer()) add_constant(tensor.name(), tensor);
    for (const auto& entry : graph.output()) ++uses[entry.name()];
    for (const Node& node : graph.node()) {
      for (const std::string& name : reads(node)) ++uses[name];
      for (const auto& name : node.output()) producers[name] = &node;
      if (node.op_type() == "Constant" && node.attribute_size() == 1 && node.output_size() == 1 &&
          node.attribute(0).has_t())
        add_constant(node.output(0), node.attribute(0).t());
    }
    producers.erase("");
  }

  /// The node's inputs, and all that the nodes of its subgraphs read.
  static std::vector<std::string> reads(const Node& node) {
    std::vector<std::string> names(node.input().begin(), node.input().end());
    for_each_subgraph(node, [&](const Graph& graph) {
      for (const auto& entry : graph.output()) names.emplace_back(entry.name());
      for (const Node& inner : graph.node()) {
        for (std::string& name : reads(inner)) names.push_back(std::move(name));
      }
    });
    return names;
  }

  /// The standard node that gives a value, through nodes that only copy.
  [[nodiscard]] const Node* source_of(std::string name) const {
    for (std::size_t steps = 0; steps <= producers.size() && producers.contains(name); ++steps) {
      const Node* node = producers.at(name);
      const bool copies = node->op_type() == "Identity" || node->op_type() == "Dropout";
      if (!copies || node->input_size() == 0) return node;
      name = node->input(0);
    }
    return nullptr;
  }

  std::map<std::string, Value> known;
  std::map<std::string, std::vector<double>> constants;
  std::map<std::string, const Node*> producers;
  std::map<std::string, int> uses;

 private:
  template <class Tensor>
  void add_constant(const std::string& name, const Tensor& tensor) {
    const Shape shape(tensor.dims());
    known[name] = {tensor.data_type(), ShapeRange{shape, shape}};
    if (const auto numbers = numbers_in(tensor)) constants[name] = *numbers;
  }
};

}  // namespace poolproof::detail::proto
