// Rewrites for a described back end that lacks a rank, groups or dilations. They are made of the
// rewrites of simpler layers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <poolproof/rewrites/problem.hpp>

namespace poolproof::detail::rewrites {

/// The catalogue defines it, and uses these rewrites in turn.
Result<Rewrite> solve(const Layer& layer, const ShapeRange& input, const Targets& targets,
                      const RewriteOptions& options);

/// The pool on two of its spatial axes. -1 stands for a new axis that it leaves as it is.
inline Result<Layer> on_axes(const Layer& layer, int rank, int first, int second) {
  AttributeMap attributes = attributes_of(layer);
  for (auto& [key, value] : attributes) {
    const Dims* list = value.get_if<Dims>();
    if (list == nullptr) continue;
    const Index neutral = key == "output_size" ? torch::none : key.starts_with("pad") ? 0 : 1;
    Dims picked;
    for (int start = 0; start < list->size(); start += rank) {
      for (const int axis : {first, second})
        picked.push_back(axis < 0 ? neutral : (*list)[list->size() == 1 ? 0 : start + axis]);
    }
    value = picked;
  }
  std::string name = layer_name(layer);
  if (layer.dialect() == Dialect::torch) name[name.size() - 2] = '2';
  return make_layer(name, attributes);
}

/// Collects the rewrites of the simpler layers in one graph.
class Assembly {
 public:
  explicit Assembly(const Problem& problem) : draft(problem, false), problem_(&problem) {}

  Result<Value> add(const Result<Layer>& layer, const ShapeRange& input,
                    const std::vector<Value>& inputs) {
    POOLPROOF_TRY(layer);
    const Result<Rewrite> part = solve(*layer, input, problem_->targets, problem_->options);
    POOLPROOF_TRY(part);
    if (part->exactness() == Exactness::finite_only) exactness = Exactness::finite_only;
    return draft.graph.splice(*part, inputs);
  }

  Draft draft;
  Exactness exactness = Exactness::rounding;

 private:
  const Problem* problem_;
};

inline Result<Rewrite> pool_as_2d(const Problem& problem) {
  Assembly whole(problem);
  Builder& graph = whole.draft.graph;
  ShapeRange input = problem.input;
  for (Shape* shape : {&input.min, &input.max}) shape->push_back(1);
  const Result<Value> y =
      whole.add(on_axes(problem.layer, 1, 0, -1), input, {graph.unsqueeze(whole.draft.x, {3})});
  POOLPROOF_TRY(y);
  return whole.draft.finish({graph.squeeze(*y, {3})}, "as_2d",
                            "It is run in 2-D, with a last axis of size 1.", whole.exactness);
}

inline Result<Rewrite> pool_in_two_passes(const Problem& problem) {
  const Shape& in = problem.input.min;
  const Shape out = problem.expected.front().output_shape();
  for (int axis = 1; axis < in.size(); ++axis) {
    if (problem.is_dynamic(axis))
      return no_rewrite("input", "to pool 3-D in 2-D, only the batch may be dynamic");
  }
  Assembly whole(problem);
  Builder& graph = whole.draft.graph;
  const auto pass = [&](const Result<Layer>& layer, const Value& x, Index c, Index h, Index w) {
    return whole.add(layer, {{in[0], c, h, w}, {problem.input.max[0], c, h, w}},
                     {graph.node("Reshape", {x, graph.list({0, c, h, w})})});
  };
  Result<Layer> planes = on_axes(problem.layer, 3, 1, 2);
  POOLPROOF_TRY(planes);
  if (planes->is<torch::AvgPool>() && planes->as<torch::AvgPool>().divisor_override)
    planes = with_attributes(*planes, {{"divisor_override", 1}});
  const Result<Value> flat = pass(planes, whole.draft.x, in[1] * in[2], in[3], in[4]);
  POOLPROOF_TRY(flat);
  const Result<Value> y =
      pass(on_axes(problem.layer, 3, 0, -1), *flat, in[1], in[2], out[3] * out[4]);
  POOLPROOF_TRY(y);
  const Value shape = graph.list({0, out[1], out[2], out[3], out[4]});
  return whole.draft.finish({graph.node("Reshape", {*y, shape})}, "two_passes",
                            "Each plane is pooled in 2-D, and then the depth.", whole.exactness);
}

inline Result<Rewrite> convolution_by_groups(const Problem& problem) {
  const Plan& plan = problem.expected.front();
  const Index groups = plan.groups();
  if (groups > max_rewrite_nodes) return Builder::too_large();
  Assembly whole(problem);
  Builder& graph = whole.draft.graph;
  const std::vector<Value> inputs = node_inputs(whole.draft, problem);
  Shape weight = plan.weight_shape();
  weight[0] /= groups;
  ShapeRange input = problem.input;
  input.min[1] = input.max[1] = plan.input_shape()[1] / groups;
  const char* key = problem.layer.dialect() == Dialect::torch ? "groups" : "group";
  const Result<Layer> layer = with_attributes(problem.layer, {{key, 1}, {"weight", weight}});
  const Index sizes[] = {input.min[1], weight[0], plan.output_channels() / groups};
  std::vector<Value> outputs;
  for (Index g = 0; g < groups; ++g) {
    std::vector<Value> own;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      graph.set_folding(i > 0);
      own.push_back(graph.slice(inputs[i], {g * sizes[i]}, {(g + 1) * sizes[i]}, {i == 0 ? 1 : 0},
                                1 / static_cast<double>(groups)));
    }
    graph.set_folding(false);
    const Result<Value> y = whole.add(layer, input, own);
    POOLPROOF_TRY(y);
    outputs.push_back(*y);
  }
  const Value y = graph.node("Concat", outputs, {{"axis", Index{1}}}, static_cast<double>(groups));
  return whole.draft.finish({y}, "by_groups", "Each group is a convolution of its own.",
                            whole.exactness);
}

/// An infinite input times one of the new zeros is NaN.
inline Result<Rewrite> convolution_with_spread_weight(const Problem& problem) {
  const Plan& plan = problem.expected.front();
  Assembly whole(problem);
  Builder& graph = whole.draft.graph;
  std::vector<Value> inputs = node_inputs(whole.draft, problem);
  Shape weight = plan.weight_shape();
  graph.set_folding(true);
  for (int i = 0; i < problem.rank(); ++i) {
    const Index dilation = plan.dilation()[i];
    if (dilation == 1) continue;
    const Index rank = weight.size() + 1;
    Integers pads = sequence(0, 2 * rank, 0);
    *(pads.begin() + rank + i + 3) = dilation - 1;
    const Value padded = graph.pad(graph.unsqueeze(inputs[1], {i + 3}), pads);
    weight[i + 2] *= dilation;
    const Value spread = graph.node("Reshape", {padded, graph.list(integers_of(weight))});
    weight[i + 2] -= dilation - 1;
    inputs[1] = graph.slice(spread, {0}, {weight[i + 2]}, {i + 2});
  }
  graph.set_folding(false);
  const bool is_torch = problem.layer.dialect() == Dialect::torch;
  AttributeMap changes = {{is_torch ? "dilation" : "dilations", Dims::repeat(problem.rank(), 1)},
                          {"weight", weight}};
  if (!is_torch) changes.emplace_back("kernel_shape", spatial_sizes(weight));
  const Result<Value> y = whole.add(with_attributes(problem.layer, changes), problem.input, inputs);
  POOLPROOF_TRY(y);
  return whole.draft.finish({*y}, "spread_weight",
                            "Zeros between the weights stand for the dilation.",
                            Exactness::finite_only);
}

/// Nothing if the layer has none of the things that a back end lacks.
inline std::optional<Result<Rewrite>> from_simpler_layers(const Problem& problem) {
  const auto is_lacking = [&](auto list, const auto& entry) {
    return std::ranges::any_of(problem.targets, [&](const Target& target) {
      return std::ranges::count(description_of(target)->*list, entry) == 0;
    });
  };
  if (!are_described(problem.targets) || problem.options.exact || problem.has_indices() ||
      !problem.options.zero_pad.empty() || problem.layer.is_quantized())
    return {};
  const Plan& plan = problem.expected.front();
  if (is_convolution(plan.operation())) {
    const char* op_type = plan.operation() == Operation::conv ? "Conv" : "ConvTranspose";
    if (plan.groups() > 1 && is_lacking(&Description::groups, op_type))
      return convolution_by_groups(problem);
    if (!all_equal(plan.dilation(), 1) && is_lacking(&Description::dilations, op_type))
      return convolution_with_spread_weight(problem);
    return {};
  }
  const bool is_plain_pool =
      plan.operation() == Operation::average_pool || plan.operation() == Operation::max_pool;
  if (!is_plain_pool || !is_lacking(&Description::ranks, problem.rank()) ||
      is_lacking(&Description::ranks, 2))
    return {};
  return problem.rank() == 1 ? pool_as_2d(problem) : pool_in_two_passes(problem);
}

}  // namespace poolproof::detail::rewrites
