// Rewrites of Conv and ConvTranspose that need neither auto_pad, output_padding nor output_shape.
#pragma once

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

template <class Convolution>
Result<Rewrite> padded_convolution(const Problem& problem, const Dims& margins,
                                   const char* description) {
  const auto node = convolution_with<Convolution>(problem, margins);
  POOLPROOF_TRY(check_inner_node(node, problem.input, problem.target, problem.options.dtype));
  Draft draft(problem, false);
  const std::vector<Value> inputs = node_inputs(draft, problem);
  return draft.finish(add_layer(draft.graph, node, inputs, problem.growth()), "explicit_pads",
                      description, Exactness::rounding);
}

/// Cells that no tap reaches hold only the bias, so the bias is added after them. The Pad is one
/// cell too long and the Slice ends the same way on every axis, so no later pool finds a bare Pad.
inline Result<Rewrite> extended_output(const Problem& problem, const Dims& margins) {
  const int rank = problem.rank();
  const auto node = convolution_with<onnx::ConvTranspose>(problem, Dims::repeat(2 * rank, 0));
  POOLPROOF_TRY(check_inner_node(node, problem.input, problem.target, problem.options.dtype));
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
  Value y = add_layer(graph, node, {inputs[0], inputs[1]}, problem.growth())[0];
  y = graph.slice(graph.pad(y, pads_for_all_axes(pads)), starts, ends, sequence(2, rank));
  if (problem.options.bias)
    y = graph.node("Add", {y, graph.unsqueeze(inputs[2], sequence(1, rank))});
  return draft.finish({y}, "extended_output",
                      "ConvTranspose without padding or bias, extended with zeros and cropped; the "
                      "bias is added last, so that it reaches the new cells.",
                      Exactness::rounding);
}

inline Result<Rewrite> convolution(const Problem& problem) {
  const Result<Dims> margins = steady_margins(problem);
  POOLPROOF_TRY(margins);
  if (problem.layer.operation() == Operation::conv) {
    return padded_convolution<onnx::Conv>(problem, *margins, "Conv with its padding written out.");
  }
  if (*std::min_element(margins->begin(), margins->end()) < 0) {
    return extended_output(problem, *margins);
  }
  return padded_convolution<onnx::ConvTranspose>(
      problem, *margins, "ConvTranspose whose pads alone give the crop, less of it at the end.");
}

}  // namespace poolproof::detail::rewrites
