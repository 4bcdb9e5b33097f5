// Rewrites of a quantised average that stay quantised.
#pragma once

#include <vector>

#include <poolproof/rewrites/floor_pool.hpp>
#include <poolproof/targets.hpp>

namespace poolproof::detail::rewrites {

/// Puts cells that stand for zero around quantised `x`. A QDQ model pads in float, since an
/// optimiser fuses only the nodes that lie between a pair of its own.
inline Value pad_quantized(Builder& graph, const Value& x, const Dims& border, const Scales& scales,
                           bool as_qdq) {
  if (all_equal(border, 0)) return x;
  const std::vector<Value> own = scales.of_input(graph);
  const Integers pads = pads_for_all_axes(border);
  if (as_qdq) return quantize(graph, graph.pad(dequantize(graph, x, own), pads), own);
  graph.require_feature("Pad of integers");
  return graph.node("Pad", {x, graph.list(pads), own[1]});
}

/// The layer's own form of node in floor mode, if that needs no factor behind it.
inline Result<Rewrite> quantized_floor_pool(const Problem& problem, const PoolGeometry& geometry,
                                            Counting counting) {
  POOLPROOF_TRY(check_sliding(geometry));
  const Result<std::vector<Scale>> factors = scales_for(geometry, counting);
  POOLPROOF_TRY(factors);
  if (!factors->empty()) return no_rewrite("layer", "its divisors would need a factor");
  const auto [border, pool] = bordered_pool(geometry, counting);
  const Scales scales{parts_of(problem.layer).quantization, problem.options.dtype};
  Layer node = onnx::QDQAveragePool{pool, scales.values};
  POOLPROOF_TRY(
      check_inner_node(node, padded(problem.input, border), problem.targets, scales.dtype));
  const bool as_qdq = !problem.layer.is<onnx::QLinearAveragePool>() ||
                      !std::ranges::all_of(problem.targets, [](const Target& target) {
                        return has_domain(target, qlinear_domain);
                      });
  if (!as_qdq) {
    node = onnx::QLinearAveragePool{.kernel_shape = pool.kernel_shape,
                                    .strides = pool.strides,
                                    .pads = pool.pads,
                                    .count_include_pad = pool.count_include_pad,
                                    .quantization = scales.values};
  }
  Draft draft(problem, false);
  const Value x = pad_quantized(draft.graph, draft.x, border, scales, as_qdq);
  const std::vector<Value> results =
      add_layer(draft.graph, node, padded(problem.input, border), {x}, shrink(geometry));
  if (all_equal(border, 0)) {
    return draft.finish(
        results, "explicit_pads",
        "The quantised average in floor mode, with pads that give the same windows.",
        Exactness::rounding);
  }
  return draft.finish(results, "zero_border",
                      "The padding that counts is made real zeros, and the quantised average in "
                      "floor mode counts only what it reads.",
                      Exactness::rounding);
}

}  // namespace poolproof::detail::rewrites
