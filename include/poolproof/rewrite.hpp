// The rewrite catalogue: standard ONNX nodes that compute on a target what a layer is meant to.
//
// This header needs only the standard library.
#pragma once

#include <optional>
#include <string>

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
  const auto problem = detail::rewrites::make_problem(layer, input, target, options);
  POOLPROOF_TRY(problem);
  return detail::rewrites::solve(*problem);
}

/// The same for one shape.
[[nodiscard]] inline Result<Rewrite> rewrite(const Layer& layer, const Shape& input,
                                             const Target& target,
                                             const RewriteOptions& options = {}) {
  return rewrite(layer, ShapeRange{input, input}, target, options);
}

/// Whether `target` folds a zero Pad into `pool`, and so changes the answer at some size.
///
/// `input` is the Pad's input, and `zero_pad` holds its spatial begins, then its ends. The Pad is
/// taken to have constant amounts, no `axes` input, and no other consumer. `rewrite` with
/// `RewriteOptions::zero_pad` fixes a finding, and `expected` is as in those options.
[[nodiscard]] inline Result<PadFusion> pad_fusion(const Layer& pool, const ShapeRange& input,
                                                  const Dims& zero_pad, const Target& target,
                                                  DType dtype = DType::float32,
                                                  const std::optional<Target>& expected = {}) {
  const auto problem = detail::rewrites::make_problem(
      pool, input, target, {.dtype = dtype, .zero_pad = zero_pad, .expected = expected});
  POOLPROOF_TRY(problem);
  return detail::rewrites::find_fusion(*problem, target);
}

/// The same for a Pad that other passes of the optimiser may bring next to `pool`. `input` is then
/// the pool's input, and `zero_pad` is empty if the amounts are not known.
[[nodiscard]] inline Result<PadFusion> possible_pad_fusion(
    const Layer& pool, const ShapeRange& input, const Dims& zero_pad, const Target& target,
    DType dtype = DType::float32, const std::optional<Target>& expected = {}) {
  POOLPROOF_TRY(detail::check_shape_range(input));
  // The Pad's own input can have any spatial sizes.
  ShapeRange before = input;
  for (int a = 2; a < input.min.size(); ++a) {
    before.min[a] = 1;
    before.max[a] = max_dynamic_extent;
  }
  const Dims amounts = zero_pad.empty() ? Dims::repeat(2 * (input.min.size() - 2), 1) : zero_pad;
  return pad_fusion(pool, before, amounts, target, dtype, expected);
}

/// Nodes that copy "X" to "Y" for any element type. In front of a pool, they keep any Pad out of
/// it.
[[nodiscard]] inline Result<Rewrite> pad_barrier(const Target& target) {
  return detail::rewrites::pad_barrier(target);
}

/// A line with the name, the label and the description, then an indented line for each node. The
/// wording may change between releases.
[[nodiscard]] inline std::string to_string(const Rewrite& rewrite) {
  std::string text = rewrite.name();
  text.append(" (").append(describe(rewrite.exactness())).append("): ");
  text.append(rewrite.description());
  for (const RewriteNode& node : rewrite.nodes()) {
    text.append("\n  ").append(detail::rewrites::line_of(node, rewrite));
  }
  return text;
}

}  // namespace poolproof
