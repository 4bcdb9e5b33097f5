// The rewrite catalogue: standard ONNX nodes that compute on a target what a layer is meant to.
//
// This header needs only the standard library.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <optional>
#include <string>
#include <vector>

#include <poolproof/rewrite_types.hpp>
#include <poolproof/rewrites/catalogue.hpp>
#include <poolproof/rewrites/listing.hpp>
#include <poolproof/rewrites/pad_fusion.hpp>

namespace poolproof {

/// The nodes, at the target's opset, that compute `layer` on `target` at every size in `input`.
///
/// An ONNX node means what the specification says, unless `options.expected` is PyTorch. If the
/// plain node is right on the target, it is returned and `needed()` is false. Otherwise the result
/// is the cheapest rewrite that is equal up to rounding and keeps NaN and infinity in place, or a
/// `finite_only` one if the target can express no other. It also holds on every target that is
/// `RuntimeInfo::portable`, at least up to rounding.
///
/// Where there is no rewrite, or no exact one, the error is `unsupported` and says why. A layer or
/// shape that its own framework does not accept gives that framework's error.
[[nodiscard]] inline Result<Rewrite> rewrite(const Layer& layer, const ShapeRange& input,
                                             const Target& target,
                                             const RewriteOptions& options = {}) {
  return detail::rewrites::solve(layer, input, {target}, options);
}

/// The same for one shape.
[[nodiscard]] inline Result<Rewrite> rewrite(const Layer& layer, const Shape& input,
                                             const Target& target,
                                             const RewriteOptions& options = {}) {
  return rewrite(layer, ShapeRange{input, input}, target, options);
}

/// One rewrite that holds on every one of `targets`, which must have the same opset. Where there is
/// none, the error names a target that has none, or two that cannot both be served.
[[nodiscard]] inline Result<Rewrite> rewrite_for_all(const Layer& layer, const ShapeRange& input,
                                                     const std::vector<Target>& targets,
                                                     const RewriteOptions& options = {}) {
  Result<Rewrite> found = detail::rewrites::solve(layer, input, targets, options);
  if (found || targets.size() < 2 || !found.error().message().starts_with("no rewrite"))
    return found;
  return detail::rewrites::blame_targets(layer, input, targets, options, found.error());
}

/// Whether `target` folds a zero Pad into `pool`, and so changes the answer at some size.
///
/// `input` is the Pad's input, and `zero_pad` holds its spatial begins, then its ends. The Pad is
/// taken to have constant amounts, no `axes` input, and no other consumer. `rewrite` with
/// `RewriteOptions::zero_pad` fixes a finding, and the last two arguments are as in those options.
[[nodiscard]] inline Result<PadFusion> pad_fusion(const Layer& pool, const ShapeRange& input,
                                                  const Dims& zero_pad, const Target& target,
                                                  DType dtype = DType::float32,
                                                  const std::optional<Target>& expected = {},
                                                  bool nonnegative_inputs = false) {
  auto problem = detail::rewrites::make_problem(pool, input, {target},
                                                {.dtype = dtype,
                                                 .zero_pad = zero_pad,
                                                 .expected = expected,
                                                 .nonnegative_inputs = nonnegative_inputs});
  POOLPROOF_TRY(problem);
  // A Pad that adds nothing is folded too, and can change how the pool divides.
  problem->options.zero_pad = zero_pad;
  return detail::rewrites::find_fusion(*problem, target);
}

/// The same for a Pad that other passes of the optimiser may bring next to `pool`. `input` is then
/// the pool's input, and `zero_pad` is empty if the amounts are not known.
[[nodiscard]] inline Result<PadFusion> possible_pad_fusion(
    const Layer& pool, const ShapeRange& input, const Dims& zero_pad, const Target& target,
    DType dtype = DType::float32, const std::optional<Target>& expected = {},
    bool nonnegative_inputs = false) {
  POOLPROOF_TRY(detail::check_shape_range(input));
  const int rank = input.min.size() - 2;
  const Dims amounts = zero_pad.empty() ? Dims::repeat(2 * rank, 1) : zero_pad;
  POOLPROOF_TRY(detail::rewrites::check_zero_pad(pool, amounts, rank));
  ShapeRange before = input;
  for (int i = 0; i < rank; ++i) {
    const Index added = amounts[i] + amounts[rank + i];
    // Without the amounts, the Pad's own input can have any size.
    before.min[i + 2] = zero_pad.empty() ? 1 : detail::max(input.min[i + 2] - added, 1);
    before.max[i + 2] =
        zero_pad.empty() ? max_dynamic_extent : detail::max(input.max[i + 2] - added, 1);
  }
  return pad_fusion(pool, before, amounts, target, dtype, expected,
                    nonnegative_inputs && !zero_pad.empty());
}

/// Nodes that copy "X" to "Y", for any element type. In front of a pool,
/// they keep it from being fused with a Pad or a DequantizeLinear.
[[nodiscard]] inline Result<Rewrite> pad_barrier(const Target& target) {
  return detail::rewrites::pad_barrier({target});
}

/// The same for several targets.
[[nodiscard]] inline Result<Rewrite> pad_barrier_for_all(const std::vector<Target>& targets) {
  return detail::rewrites::pad_barrier(targets);
}

/// A line with the name, the label and the description, then an indented line for each node. The
/// wording may change between releases.
[[nodiscard]] inline std::string to_string(const Rewrite& rewrite) {
  std::string text = rewrite.name();
  text.append(" (").append(describe(rewrite.exactness())).append("): ");
  text.append(rewrite.description());
  for (const RewriteNode& node : rewrite.nodes()) {
    text.append("\n  ").append(detail::rewrites::line_of(node, rewrite));
    if (node.parameters)
      text.append("\n    with ").append(to_string(*node.parameters, node.op_type));
  }
  return text;
}

}  // namespace poolproof

#endif
