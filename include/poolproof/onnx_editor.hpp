// A pass over the main graph of a `ModelProto`: each layer with the shapes that really reach it.
//
// Do not trust `value_info` for those. Below opset 22, ONNX's inference keeps a last window that
// PyTorch and the runtimes drop, so every size after such a layer may be wrong.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/baseline.hpp>
#include <poolproof/onnx_proto.hpp>
#include <poolproof/proto/values.hpp>
#include <poolproof/rewrite.hpp>

namespace poolproof {

/// A pooling or convolution node, with the arguments for `rewrite`. Later releases add to the end.
struct ModelLayer {
  std::string name;  ///< The node's, or else that of its first output.
  Layer layer;
  /// With a zero Pad in `options`, the Pad's input. An axis whose size is in doubt takes any.
  ShapeRange input;
  /// The element type, the bias, the baseline, and a zero Pad that the runtime may fuse. It is
  /// `portable` where inference gets the node wrong, since runtimes act on inferred sizes.
  RewriteOptions options;
  std::vector<std::string> inputs;  ///< The graph's names for the rewrite's.
  std::vector<std::string> outputs;
};

/// A node that may pool or convolve, or depend on such a size, and that the editor cannot vouch
/// for.
struct UncheckedNode {
  std::string name;
  std::string reason;
};

/// Run ONNX's shape inference on the model first. The model must outlive the editor, and change
/// only through it. Nodes are taken at face value, as by `poolproof-onnx check` without a module.
template <class Model>
class ModelEditor {
  using Graph = std::remove_cvref_t<decltype(std::declval<Model>().graph())>;
  using Node = typename detail::proto::Values<Graph>::Node;
  using Value = detail::proto::Value;

 public:
  /// It corrects the declared shapes that inference got wrong, or leaves their sizes open.
  explicit ModelEditor(Model& model)
      : graph_(model.mutable_graph()), values_(*graph_), producer_(model.producer_name()) {
    for (const auto& entry : model.opset_import()) {
      if (detail::proto::is_standard(entry)) opset_ = static_cast<int>(entry.version());
    }
    for (const Node& node : graph_->node()) visit(node);
    for (const auto& function : model.functions()) {
      for (const Node& node : function.node()) report_inside(node, "a function");
    }
    for (auto* list : {graph_->mutable_value_info(), graph_->mutable_output()}) {
      for (auto& entry : *list) correct(entry);
    }
  }

  /// A runtime as it meets this model: at its opset, and with its producer.
  [[nodiscard]] Target target(const Target& runtime) const {
    return runtime.with_opset(opset_).with_producer(producer_);
  }

  /// In the graph's order. `replace` does not change the list.
  [[nodiscard]] const std::vector<ModelLayer>& layers() const { return layers_; }

  /// A pass is complete only if this is empty.
  [[nodiscard]] const std::vector<UncheckedNode>& unchecked() const { return unchecked_; }

  /// Puts the rewrite in place of the layer's node and of its zero Pad.
  Status replace(const ModelLayer& layer, const Rewrite& rewrite) {
    if (rewrite.opset() != opset_)
      return Error::invalid({"opset"}, " is ", rewrite.opset(), ", but the model's is ", opset_);
    const int position = position_of(layer.outputs[0]);
    if (position == graph_->node_size() ||
        &graph_->node(position) != values_.producers[layer.outputs[0]])
      return Error::invalid({"layer"}, " is not, or no longer, in this graph");
    const std::string read(graph_->node(position).input(0));
    const Result<int> added = emit(rewrite, *graph_, position, layer.inputs, layer.outputs);
    POOLPROOF_TRY(added);
    values_.producers.erase(layer.outputs[0]);
    graph_->mutable_node()->DeleteSubrange(position + *added, 1);
    if (read != layer.inputs[0]) graph_->mutable_node()->DeleteSubrange(position_of(read), 1);
    return {};
  }

 private:
  static std::string name_of(const Node& node) {
    return std::string(node.name().empty() && node.output_size() > 0 ? node.output(0)
                                                                     : node.name());
  }

  static bool may_be_layer(const Node& node) {
    const std::string op_type = detail::lower(node.op_type());
    return op_type == "aten" || op_type.find("pool") != std::string::npos ||
           op_type.find("conv") != std::string::npos;
  }

  static std::string operand(const Node& node, int position) {
    return position < node.input_size() ? std::string(node.input(position)) : std::string();
  }

  [[nodiscard]] int position_of(const std::string& output) const {
    const auto gives = [&](const Node& n) { return n.output_size() > 0 && n.output(0) == output; };
    const auto& nodes = graph_->node();
    return static_cast<int>(std::find_if(nodes.begin(), nodes.end(), gives) - nodes.begin());
  }

  void report_inside(const Node& node, const std::string& place) {
    if (may_be_layer(node)) unchecked_.push_back({name_of(node), "it is inside " + place});
    detail::proto::for_each_subgraph(node, [&](const Graph& graph) {
      for (const Node& inner : graph.node()) report_inside(inner, place);
    });
  }

  void visit(const Node& node) {
    const bool passes_on = !report_folded_size(node) && reads_misexported(node);
    add_outputs(node);
    for (const auto& name : node.output()) values_.known[name].is_misexported |= passes_on;
  }

  bool reads_misexported(const Node& node) {
    return std::ranges::any_of(values_.reads(node), [&](const std::string& name) {
      return values_.known[name].is_misexported;
    });
  }

  static bool keeps_shape(const Node& node) {
    constexpr std::string_view all[] = {
        "BatchNormalization", "Cast",      "Clip", "Dropout", "HardSigmoid", "HardSwish",
        "Identity",           "LeakyRelu", "Relu", "Sigmoid", "Softmax",     "Tanh"};
    return std::ranges::count(all, std::string_view(node.op_type())) > 0;
  }

  /// Reports a node into which the exporter may have built a size that it had wrong.
  bool report_folded_size(const Node& node) {
    if (!reads_misexported(node) || keeps_shape(node)) return false;
    const auto is_ceil_mode = [](const auto& entry) { return entry.name() == "ceil_mode"; };
    const auto is_other = [&](const auto& name) { return !values_.known[name].is_misexported; };
    constexpr std::string_view take_no_size[] = {"Concat", "Gemm", "MatMul", "PRelu"};
    const bool may_hold_size =
        may_be_layer(node)
            ? is_exported_adaptive(node.op_type(),
                                   std::ranges::any_of(node.attribute(), is_ceil_mode), producer_)
            : std::ranges::count(take_no_size, std::string_view(node.op_type())) == 0 &&
                  std::ranges::any_of(values_.reads(node), is_other);
    if (may_hold_size)
      unchecked_.push_back({name_of(node), "it may hold a size that the exporter got wrong"});
    return may_hold_size;
  }

  void add_outputs(const Node& node) {
    const std::size_t known_before = unchecked_.size();
    detail::proto::for_each_subgraph(node, [&](const Graph& graph) {
      for (const Node& inner : graph.node()) report_inside(inner, "a subgraph");
    });
    if (may_be_layer(node)) {
      const Status status = add_layer(node);
      if (status) return;
      unchecked_.push_back({name_of(node), std::string(status.error().message())});
    }
    const std::vector<std::string> names = values_.reads(node);
    const auto doubtful = [&](const std::string& name) { return values_.known[name].is_doubtful; };
    if (unchecked_.size() == known_before && std::ranges::none_of(names, doubtful)) return;
    for (const auto& name : node.output()) {
      Value& value = values_.known[name];
      value.is_doubtful = true;
      if (value.shape) value.shape = ShapeRange::from(Dims::repeat(value.shape->min.size(), -1));
      if (keeps_shape(node) && name == node.output(0))
        value.shape = values_.known[operand(node, 0)].shape;
    }
  }

  /// The spatial amounts of a zero Pad in front of a pool. Empty if no optimiser folds one into it.
  Result<Dims> zero_pad_before(const Node& pool, int rank) {
    const Node* pad = values_.source_of(pool.input(0));
    if (pad != nullptr && pad->op_type() == "Cast") pad = values_.source_of(operand(*pad, 0));
    if (pad == nullptr || pad->op_type() != "Pad" || values_.uses[pad->output(0)] > 1)
      return Dims();
    std::vector<double> pads = values_.constants[operand(*pad, 1)];
    std::vector<double> value = values_.constants[operand(*pad, 2)];
    if (operand(*pad, 2).empty()) value = {0};
    for (const auto& attribute : pad->attribute()) {
      if (attribute.name() == "mode" && attribute.s() != "constant") return Dims();
      if (attribute.name() == "value") value = {attribute.f()};
      for (const auto amount : attribute.ints()) pads.push_back(static_cast<double>(amount));
    }
    if (value.size() == 1 && value[0] != 0) return Dims();
    if (value.empty() || std::ssize(pads) != Index{2} * rank || !operand(*pad, 3).empty() ||
        pad->output(0) != pool.input(0))
      return Error::unsupported({"input"}, " comes from a Pad that is not a plain constant one");
    Dims amounts;
    for (int i = 0; i < 2 * rank; ++i) {
      const auto amount = static_cast<Index>(pads[static_cast<std::size_t>(i)]);
      if (amount < 0 || (i % rank < 2 && amount != 0)) return Dims();
      if (i % rank >= 2) amounts.push_back(amount);
    }
    return amounts;
  }

  Result<Layer> read_layer(const Node& node) {
    const bool convolves = node.op_type() == "Conv" || node.op_type() == "ConvTranspose";
    const std::optional<ShapeRange>& weight = values_.known[operand(node, 1)].shape;
    if (convolves && (!weight || !weight->is_static()))
      return Error::unsupported({"weight"}, " has no known shape");
    if (node.op_type() == "MaxUnpool" || node.op_type().starts_with("Q"))
      return Error::unsupported({"layer"}, " needs the values of other inputs");
    const Node* source = values_.source_of(operand(node, 0));
    if (source != nullptr && source->op_type() == "DequantizeLinear")
      return Error::unsupported({"layer"}, " may be fused into a quantised kernel");
    if (operand(node, 0).empty() || node.output_size() == 0)
      return Error::invalid({"layer"}, " lacks its input or its output");
    return layer_from_node(node, convolves ? weight->min : Shape{});
  }

  Status add_layer(const Node& node) {
    const Result<Layer> layer = read_layer(node);
    POOLPROOF_TRY(layer);
    const Value input = values_.known[node.input(0)];
    if (!input.shape || input.type == 0)
      return Error::unsupported({"input"}, " has no known rank or type");
    const Result<DType> dtype = dtype_from_onnx(input.type);
    POOLPROOF_TRY(dtype);
    ShapeRange shape = input.shape->clamped();
    const Result<Baseline> baseline = baseline_for(*layer, shape, opset_, {*dtype});
    POOLPROOF_TRY(baseline);
    const Result<ShapeRange> output =
        output_range(*layer, baseline->input, baseline->target, {*dtype});
    POOLPROOF_TRY(output);
    const bool is_misinferred = poolproof::is_misinferred(*layer, shape, opset_, {*dtype});
    ModelLayer found{.name = name_of(node),
                     .layer = *layer,
                     .input = baseline->input,
                     .options = {.dtype = *dtype,
                                 .bias = !operand(node, 2).empty(),
                                 // A MaxPool node may lose NaN itself.
                                 .finite_inputs = layer->operation() == Operation::max_pool,
                                 .portable = is_misinferred,
                                 .expected = baseline->target},
                     .inputs = {node.input().begin(), node.input().end()},
                     .outputs = {node.output().begin(), node.output().end()}};
    for (auto* names : {&found.inputs, &found.outputs}) std::erase(*names, std::string());
    if (layer->is<onnx::AveragePool>() || layer->is<onnx::MaxPool>())
      POOLPROOF_TRY(take_in_pad(node, found));
    for (const std::string& name : found.outputs) {
      const int type = name == found.outputs[0] ? input.type : onnx_type(DType::int64);
      values_.known[name] = {type, *output, input.is_doubtful || is_misinferred,
                             may_be_misexported(*layer, shape, opset_, {*dtype})};
    }
    layers_.push_back(std::move(found));
    return {};
  }

  Status take_in_pad(const Node& node, ModelLayer& found) {
    const int rank = found.input.min.size() - 2;
    const Result<Dims> pad = zero_pad_before(node, rank + 2);
    POOLPROOF_TRY(pad);
    if (pad->empty()) return {};
    found.options.zero_pad = *pad;
    found.inputs[0] = operand(*values_.producers[node.input(0)], 0);
    for (int i = 0; i < rank; ++i) {
      for (Shape* shape : {&found.input.min, &found.input.max})
        (*shape)[i + 2] = detail::max((*shape)[i + 2] - (*pad)[i] - (*pad)[rank + i], 1);
    }
    return {};
  }

  template <class ValueInfo>
  void correct(ValueInfo& entry) {
    const Value& value = values_.known[entry.name()];
    if (!value.is_doubtful || !entry.type().tensor_type().has_shape()) return;
    int axis = 0;
    for (auto& dim : *entry.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
      dim.Clear();
      if (value.shape && axis < value.shape->min.size() &&
          value.shape->min[axis] == value.shape->max[axis])
        dim.set_dim_value(value.shape->min[axis]);
      ++axis;
    }
  }

  Graph* graph_;
  detail::proto::Values<Graph> values_;
  std::string producer_;
  int opset_ = default_opset;
  std::vector<ModelLayer> layers_;
  std::vector<UncheckedNode> unchecked_;
};

}  // namespace poolproof

#endif
