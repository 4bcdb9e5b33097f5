// Rewrites of Conv and ConvTranspose that need neither auto_pad, output_padding nor output_shape.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <poolproof/rewrites/pool_geometry.hpp>

namespace poolproof::detail::rewrites {

/// What a Conv pads or a ConvTranspose crops at every size of the range: begins, then ends.
inline Result<Dims> steady_margins(const Problem& problem) {
  const int rank = problem.rank();
  const bool transposed = problem.layer.operation() == Operation::conv_transpose;
  Dims margins = Dims::repeat(2 * rank, 0);
  for (int i = 0; i < rank; ++i) {
    const Margins first = PlanAccess::conv(problem.expected.front()).margins(i);
    EndPads end;
    for (const Plan& plan : problem.expected) {
      const ConvAxis& axis = PlanAccess::conv(plan).spatial(i);
      if (axis.begin != first.begin) return depends_on_size(i);
      if (transposed && PlanAccess::conv(plan).margins(i) != first) return depends_on_size(i);
      if (transposed) continue;
      end.require({axis.input, axis.kernel, axis.stride, axis.dilation, {axis.begin}}, axis.output);
    }
    if (!end.exists()) return depends_on_size(i);
    margins[i] = first.begin;
    margins[rank + i] = transposed ? first.end : end.choose(first.begin);
  }
  return margins;
}

template <class Convolution>
Convolution convolution_with(const Problem& problem, const Dims& pads) {
  const Plan& plan = problem.expected.front();
  const ConvPlan& expected = PlanAccess::conv(plan);
  Convolution node{.weight = plan.weight_shape(), .pads = pads, .group = expected.groups};
  for (int i = 0; i < expected.rank; ++i) {
    node.kernel_shape.push_back(expected.spatial(i).kernel);
    node.strides.push_back(expected.spatial(i).stride);
    node.dilations.push_back(expected.spatial(i).dilation);
  }
  if (all_equal(node.dilations, 1)) node.dilations = {};
  return node;
}

/// A node inside a rewrite. One of 1-D can be run `as_2d`, on tensors with a last axis of size 1.
template <class Convolution>
class InnerConvolution {
 public:
  InnerConvolution(const Problem& problem, const Dims& pads, bool as_2d)
      : node_(convolution_with<Convolution>(problem, pads)), problem_(&problem), as_2d_(as_2d) {
    if (!as_2d) return;
    for (Dims* list : {&node_.weight, &node_.kernel_shape, &node_.strides, &node_.dilations}) {
      if (!list->empty()) list->push_back(1);
    }
    node_.pads = {pads[0], 0, pads[1], 0};
  }

  /// Comes before `add_to`.
  [[nodiscard]] Status check(const ShapeRange& input, bool keeps_bias = true) {
    input_ = input;
    if (as_2d_) {
      input_.min.push_back(1);
      input_.max.push_back(1);
    }
    Targets targets = problem_->targets;
    for (Target& target : targets) target = target.with_bias(target.bias() && keeps_bias);
    return check_inner_node(node_, input_, targets, problem_->options.dtype);
  }

  Value add_to(Builder& graph, std::vector<Value> inputs) const {
    for (std::size_t i = 0; as_2d_ && i < 2; ++i) inputs[i] = graph.unsqueeze(inputs[i], {3});
    Value y = add_layer(graph, node_, input_, inputs, problem_->growth())[0];
    if (!as_2d_) return y;
    if (problem_->is_dynamic(0)) graph.require_feature("Unsqueeze of a dynamic batch");
    if (problem_->is_dynamic(2)) graph.require_feature("Reshape of dynamic sizes");
    // A Squeeze would do, but one converter drops that in front of an activation.
    return graph.node("Reshape", {y, graph.list({0, 0, -1})});
  }

  Result<Rewrite> finish(Draft& draft, const Value& y, std::string_view name,
                         const std::string& description) const {
    if (!as_2d_) return draft.finish({y}, name, description, Exactness::rounding);
    return draft.finish({y}, "as_2d",
                        "It is run in 2-D, with a last axis of size 1. " + description,
                        Exactness::rounding);
  }

 private:
  Convolution node_;
  ShapeRange input_;
  const Problem* problem_;
  bool as_2d_;
};

template <class Convolution>
Result<Rewrite> padded_convolution(const Problem& problem, const Dims& margins, bool as_2d,
                                   const char* description) {
  InnerConvolution<Convolution> node(problem, margins, as_2d);
  POOLPROOF_TRY(node.check(problem.input));
  Draft draft(problem, false);
  const Value y = node.add_to(draft.graph, node_inputs(draft, problem));
  return node.finish(draft, y, "explicit_pads", description);
}

inline Result<Rewrite> padded_input(const Problem& problem, const Dims& margins, bool as_2d) {
  InnerConvolution<onnx::Conv> node(problem, Dims::repeat(margins.size(), 0), as_2d);
  POOLPROOF_TRY(node.check(padded(problem.input, margins)));
  Draft draft(problem, false);
  draft.x = add_border(draft.graph, draft.x, margins);
  const Value y = node.add_to(draft.graph, node_inputs(draft, problem));
  return node.finish(draft, y, "padded_input",
                     "The padding is made real zeros, for a Conv without pads.");
}

/// Cells that no tap reaches hold only the bias, so the bias is added after them. The Pad is one
/// cell too long and the Slice ends the same way on every axis, so no later pool finds a bare Pad.
inline Result<Rewrite> extended_output(const Problem& problem, const Dims& margins, bool as_2d) {
  const int rank = problem.rank();
  InnerConvolution<onnx::ConvTranspose> node(problem, Dims::repeat(2 * rank, 0), as_2d);
  POOLPROOF_TRY(node.check(problem.input, false));
  Draft draft(problem, false);
  Builder& graph = draft.graph;
  const std::vector<Value> inputs = node_inputs(draft, problem);
  Dims pads = Dims::repeat(2 * rank, 0);
  Integers starts;
  Integers ends;
  for (int i = 0; i < rank; ++i) {
    const Index end = margins[rank + i];
    pads[rank + i] = end < 0 ? 1 - end : 0;
    starts.push_back(margins[i]);
    ends.push_back(end == 0 ? Index{INT32_MAX} : -max(end, 1));
  }
  Value y = node.add_to(graph, {inputs[0], inputs[1]});
  if (!all_equal(pads, 0)) y = graph.pad(y, pads_for_all_axes(pads));
  y = graph.slice(y, starts, ends, sequence(2, rank));
  if (problem.options.bias)
    y = graph.node("Add", {y, graph.unsqueeze(inputs[2], sequence(1, rank))});
  return node.finish(draft, y, "extended_output",
                     "ConvTranspose without padding or bias, extended with zeros and cropped; the "
                     "bias is added last, so that it reaches the new cells.");
}

/// The node with explicit pads if that will do, and otherwise one without any.
inline Result<Rewrite> convolution(const Problem& problem, const Dims& margins, bool as_2d) {
  if (problem.layer.operation() == Operation::conv) {
    const Result<Rewrite> found = padded_convolution<onnx::Conv>(
        problem, margins, as_2d, "Conv with its padding written out.");
    return found ? found : padded_input(problem, margins, as_2d);
  }
  if (*std::min_element(margins.begin(), margins.end()) >= 0) {
    Result<Rewrite> found = padded_convolution<onnx::ConvTranspose>(
        problem, margins, as_2d,
        "ConvTranspose whose pads alone give the crop, less of it at the end.");
    if (found) return found;
  }
  return extended_output(problem, margins, as_2d);
}

inline Result<Rewrite> convolution(const Problem& problem) {
  const Result<Dims> margins = steady_margins(problem);
  POOLPROOF_TRY(margins);
  const Result<Rewrite> found = convolution(problem, *margins, false);
  return found || problem.rank() > 1 ? found : convolution(problem, *margins, true);
}

}  // namespace poolproof::detail::rewrites
