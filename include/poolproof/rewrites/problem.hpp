// One request for a rewrite, checked, and the parts that every entry of the catalogue shares.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <poolproof/rewrites/builder.hpp>
#include <poolproof/rewrites/judge.hpp>
#include <poolproof/rewrites/layer_nodes.hpp>
#include <poolproof/rewrites/norm.hpp>

namespace poolproof::detail::rewrites {

/// No tensor inside a rewrite is larger than the input and the output by more than this factor.
inline constexpr Index max_growth = 1024;

struct Problem {
  Layer layer;
  ShapeRange input;  ///< What the layer sees: with a batch axis, and behind the zero Pad.
  Target baseline;
  Targets targets;
  RewriteOptions options;
  bool batched = true;
  std::vector<Plan> expected{};  ///< See `Expected::plans`.
  /// If set, the pool that is to be written lies between this norm's powers and its root.
  std::optional<PoolPlan> norm{};
  /// If set, the layer lies between a DequantizeLinear and a QuantizeLinear that are to be written.
  std::optional<Scales> scales{};

  [[nodiscard]] int opset() const { return targets.front().opset(); }
  [[nodiscard]] int rank() const { return input.min.size() - 2; }
  [[nodiscard]] bool is_dynamic(int axis) const { return input.min[axis] != input.max[axis]; }
  /// Whether the pool that is to be written is a maximum. Any other is an average.
  [[nodiscard]] bool is_maximum() const {
    if (!is_pooling(layer.operation())) return false;
    switch (PlanAccess::pool(expected.front()).reduction) {
      case Reduction::maximum:
        return true;
      case Reduction::norm:
        return norm && norm->extreme != 0;
      case Reduction::average:
        break;
    }
    return false;
  }
  [[nodiscard]] bool has_indices() const { return expected.front().has_indices(); }

  template <class Predicate>
  [[nodiscard]] bool everywhere(const Predicate& holds) const {
    return std::all_of(expected.begin(), expected.end(), holds);
  }

  /// The output's elements as a multiple of the input's.
  [[nodiscard]] double growth() const {
    return static_cast<double>(element_count(expected.front().output_shape())) /
           static_cast<double>(max(element_count(expected.front().input_shape()), 1));
  }
};

/// A layer can have PyTorch's meaning, and a node also the specification's.
inline Status check_baseline(const Layer& layer, const Target& baseline) {
  const RuntimeInfo& info = runtime_info(baseline);
  if (info.dialect == Dialect::torch || baseline.framework() == layer.framework()) return {};
  return unsupported({"expected"}, " is ", info.name, ", but a rewrite follows ",
                     layer.dialect() == Dialect::torch ? "torch" : "torch or onnx", " here");
}

/// `range` with `pads` added: spatial begins, then ends.
inline ShapeRange padded(ShapeRange range, const Dims& pads) {
  const int rank = pads.size() / 2;
  for (int i = 0; i < rank; ++i) {
    range.min[i + 2] += pads[i] + pads[rank + i];
    range.max[i + 2] += pads[i] + pads[rank + i];
  }
  return range;
}

inline Status check_zero_pad(const Layer& layer, const Dims& pads, int rank) {
  if (pads.empty()) return {};
  if (!is_pooling(layer.operation()))
    return invalid({"zero_pad"}, " is given, but the layer does not pool");
  if (layer.operation() == Operation::lp_pool)
    return unsupported({"zero_pad"},
                       " is given, but no known optimiser folds a Pad into an Lp pool");
  if (layer.is_quantized())
    return unsupported({"zero_pad"},
                       " is given, but no known optimiser folds a Pad into a quantised average");
  if (pads.size() != 2 * rank) {
    return invalid({"zero_pad"}, " is ", pads, ", but this input needs ", 2 * rank, " values");
  }
  POOLPROOF_TRY(check_values("zero_pad", pads, 0));
  return check_pool_pad({"zero_pad"}, *std::max_element(pads.begin(), pads.end()));
}

/// Adds expected plans just past each limit that the targets' rules have, since what holds on small
/// inputs need not hold there.
inline void add_sizes_past_limits(Problem& problem) {
  const Shape sample = problem.expected.front().input_shape();
  Node node;
  if (!read_geometry(problem.layer, sample, {problem.options.dtype}, node)) return;
  Thresholds thresholds;
  for (const Target& target : problem.targets) thresholds.add(target, node);
  const auto add = [&](Index limit, int first_axis, int last_axis) {
    for (Index more = 1; more <= 2; ++more) {
      Shape shape = sample;
      for (int a = first_axis; a <= last_axis; ++a) {
        const Dims& pads = problem.options.zero_pad;
        const Index padding = pads.empty() ? 0 : pads[a - 2] + pads[problem.rank() + a - 2];
        shape[a] =
            max(min(min(limit, max_extent) + padding + more, problem.input.max[a]), sample[a]);
      }
      const Result<Plan> planned =
          plan(problem.layer, shape, problem.baseline, {problem.options.dtype});
      if (planned && shape != sample)
        problem.expected.insert(problem.expected.begin() + 1, *planned);
    }
  };
  const int last = sample.size() - 1;
  for (const Index limit : thresholds.lengths) {
    for (int a = 2; a <= last; ++a) add(limit, a, a);
  }
  for (const Thresholds::Row row : thresholds.rows) {
    if (!node.global && last > 2) add(row.limit, last, last);
  }
  for (const Index limit : thresholds.planes) add(limit, 2, last);
}

inline Status check_targets(const Targets& targets) {
  if (targets.empty()) return invalid({"targets"}, " is empty");
  for (const Target& target : targets) {
    if (runtime_info(target).dialect != Dialect::onnx) {
      return invalid({"target"}, " is ", runtime_info(target).name,
                     ", but a rewrite is made of ONNX nodes");
    }
    if (target.opset() < 1) return invalid({"opset"}, " is ", target.opset(), ", but starts at 1");
    if (target.opset() != targets.front().opset()) {
      return invalid({"opset"}, " is both ", targets.front().opset(), " and ", target.opset(),
                     ", but a model has one");
    }
  }
  return {};
}

inline Result<Problem> make_problem(const Layer& layer, const ShapeRange& input,
                                    const Targets& targets, const RewriteOptions& options) {
  POOLPROOF_TRY(check_targets(targets));
  POOLPROOF_TRY(check_shape_range(input));
  const Target baseline = options.expected.value_or(own_target(layer, targets.front().opset()));
  POOLPROOF_TRY(check_baseline(layer, baseline));
  Problem problem{layer, input, baseline, targets, options};
  if (!is_convolution(layer.operation())) problem.options.bias = false;
  for (Target& target : problem.targets) target = target.with_bias(options.bias);
  POOLPROOF_TRY(add_batch_axis(layer, problem.input.min));
  if (problem.input.min.size() != input.min.size()) {
    problem.batched = false;
    problem.input.max = 1;
    for (const Index size : input.max) problem.input.max.push_back(size);
  }
  if (problem.rank() < 1 || problem.rank() > max_spatial_rank) {
    POOLPROOF_TRY(plan(layer, input.min));
  }
  POOLPROOF_TRY(check_zero_pad(layer, options.zero_pad, problem.rank()));
  if (all_equal(options.zero_pad, 0)) problem.options.zero_pad = {};
  problem.input = padded(problem.input, options.zero_pad);
  Result<Expected> expected = find_expected(layer, problem.input, baseline, options.dtype);
  POOLPROOF_TRY(expected);
  problem.expected = std::move(expected->plans);
  add_sizes_past_limits(problem);
  return problem;
}

/// A rewrite under construction. It sees to what lies around the layer itself: the batch axis, the
/// zero Pad, a norm's powers and root, the scales, and, with `widen`, computing narrower types in
/// float32, as PyTorch does for 16 bits.
class Draft {
 public:
  Draft(const Problem& problem, bool widen)
      : Draft(problem, (widen || problem.norm) && element_size(problem.options.dtype) < 4
                           ? DType::float32
                           : problem.options.dtype) {}

  /// It computes in `dtype`.
  Draft(const Problem& problem, DType dtype)
      : graph(problem.targets, dtype), x(graph.input("X", 1)), problem_(&problem) {
    if (!problem.batched) x = graph.unsqueeze(x, {0});
    if (is_widened()) {
      if (problem.options.dtype == DType::bfloat16) graph.require_feature("Cast of bfloat16");
      x = graph.cast(x, dtype);
    }
    if (problem.norm) x = powers(graph, x, *problem.norm);
    if (problem.scales) {
      x = add_barrier(graph, dequantize(graph, x, problem.scales->of_input(graph)));
    }
  }

  /// Puts the caller's zero Pad in front, in a form that no optimiser folds.
  void restore_zero_pad() { x = add_border(graph, x, problem_->options.zero_pad); }

  /// The size of an axis of `x`, as an int64 scalar.
  Value size(int axis) {
    if (!problem_->is_dynamic(axis)) return graph.integer(problem_->input.min[axis]);
    if (shape_.name.empty()) shape_ = graph.node("Shape", {x}, {}, 0);
    Value& known = sizes_[axis];
    if (known.name.empty()) known = graph.node("Gather", {shape_, graph.integer(axis)});
    return known;
  }

  /// The number of cells in one channel of `x`.
  Value plane_size() {
    Value cells = size(2);
    for (int i = 1; i < problem_->rank(); ++i) cells = graph.node("Mul", {cells, size(i + 2)});
    if (!shape_.name.empty()) graph.require_feature("Mul of dynamic sizes");
    return cells;
  }

  Result<Rewrite> finish(std::vector<Value> results, std::string_view name, std::string description,
                         Exactness exactness) {
    if (problem_->norm) {
      results[0] = root(graph, results[0], *problem_->norm);
      name = "lp_as_average";
      description = "The powers are pooled, and then the root is taken. " + description;
      if (exactness == Exactness::bit_identical) exactness = Exactness::rounding;
    }
    if (problem_->scales) {
      results[0] = quantize(graph, results[0], problem_->scales->of_output(graph));
      description = "It is computed in float32, apart from its neighbours. " + description;
    }
    if (is_widened()) results[0] = graph.cast(results[0], problem_->options.dtype);
    for (Value& result : results) {
      if (!problem_->batched) result = graph.squeeze(result, {0});
    }
    if (graph.peak() > static_cast<double>(max_growth) * std::max(1.0, problem_->growth())) {
      graph.require(no_rewrite("layer", "its windows would take more than ", max_growth,
                               " times the memory of the input"));
    }
    return graph.finish(results, name, std::move(description), exactness);
  }

  Builder graph;
  Value x;

 private:
  [[nodiscard]] bool is_widened() const { return graph.dtype() != problem_->options.dtype; }

  const Problem* problem_;
  Value shape_;
  Value sizes_[max_spatial_rank + 2];
};

/// Renumbers MaxPool's indices, which count through the whole tensor, as PyTorch's layer does.
inline void number_indices_as_layer(Draft& draft, const Problem& problem,
                                    std::vector<Value>& results) {
  if (results.size() < 2 || problem.layer.dialect() != Dialect::torch) return;
  Builder& graph = draft.graph;
  graph.require_feature("Div of integers");
  const Value cells = draft.plane_size();
  const Value offset = graph.node("Mul", {graph.node("Div", {results[1], cells}), cells});
  results[1] = graph.node("Sub", {results[1], offset});
}

/// The inputs of the layer's own node.
inline std::vector<Value> node_inputs(Draft& draft, const Problem& problem) {
  std::vector<Value> inputs = {draft.x};
  if (problem.layer.operation() == Operation::max_unpool) {
    const Value indices = draft.graph.input("I", 1);
    inputs.push_back(problem.batched ? indices : draft.graph.unsqueeze(indices, {0}));
  }
  if (is_convolution(problem.layer.operation())) inputs.push_back(draft.graph.input("W", 0));
  if (problem.options.bias) inputs.push_back(draft.graph.input("B", 0));
  return inputs;
}

}  // namespace poolproof::detail::rewrites
