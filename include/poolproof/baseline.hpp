// What an ONNX node in a model is held against, and on which other releases.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <algorithm>
#include <vector>

#include <poolproof/attributes.hpp>
#include <poolproof/every_size.hpp>
#include <poolproof/targets.hpp>

namespace poolproof {

/// Whose meaning a node has, and the inputs on which that counts.
struct Baseline {
  Target target;
  ShapeRange input;
};

namespace detail {

/// The specification's formulas also apply to inputs too small for one window. Nobody means those,
/// so an axis that varies starts past them.
inline Result<ShapeRange> without_empty_outputs(const Layer& node, ShapeRange input,
                                                const Target& target, Format format) {
  for (int a = 2; a < input.min.size(); ++a) {
    // Halving finds the least size from which no output is empty.
    Index enough = input.max[a];
    for (bool first = true; input.min[a] < enough; first = false) {
      ShapeRange rest = input;
      rest.min[a] += first ? 0 : (enough - input.min[a]) / 2;
      const Result<ShapeRange> output = output_range(node, rest, target, format);
      POOLPROOF_TRY(output);
      if (output->min[a] < 1) {
        input.min[a] = rest.min[a] + 1;
      } else {
        enough = rest.min[a];
      }
    }
  }
  return input;
}

/// Whether PyTorch's exporters write this operator for the layer that `to_torch` gives.
constexpr bool is_exported_from_torch(Operation operation) {
  switch (operation) {
    case Operation::average_pool:
    case Operation::max_pool:
    case Operation::conv:
    case Operation::conv_transpose:
      return true;
    case Operation::lp_pool:
    case Operation::max_unpool:
      break;
  }
  return false;
}

inline onnx::AutoPad auto_pad_of(Layer layer) {
  for (const Field& field : fields_of(layer)) {
    if (const auto* member = std::get_if<onnx::AutoPad*>(&field.member)) return **member;
  }
  return onnx::AutoPad::notset;
}

}  // namespace detail

/// The baseline of a node that is taken at face value: PyTorch where the node can be the export of
/// one of its layers, and otherwise the specification at `opset`.
[[nodiscard]] inline Result<Baseline> baseline_for(const Layer& node, const ShapeRange& input,
                                                   int opset, Format format = {}) {
  POOLPROOF_TRY(detail::check_shape_range(input));
  // SAME is one of PyTorch's layers only at the sizes where its padding comes out even.
  const onnx::AutoPad auto_pad = detail::auto_pad_of(node);
  const bool is_same =
      auto_pad == onnx::AutoPad::same_upper || auto_pad == onnx::AutoPad::same_lower;
  const bool varies = detail::spatial_sizes(input.min) != detail::spatial_sizes(input.max);
  const Target source = defining_target(Dialect::torch);
  if (detail::is_exported_from_torch(node.operation()) && !(is_same && varies) &&
      output_range(node, input, source, format)) {
    return Baseline{source, input};
  }
  const Target specification = defining_target(Dialect::onnx, opset);
  const Result<ShapeRange> meant =
      detail::without_empty_outputs(node, input, specification, format);
  POOLPROOF_TRY(meant);
  return Baseline{specification, *meant};
}

/// Whether shape inference gives a node another output shape than its baseline, at some size.
[[nodiscard]] inline bool is_misinferred(const Layer& node, const ShapeRange& input, int opset,
                                         Format format = {}) {
  if (node.is_quantized()) return is_misinferred(detail::parts_of(node).pool, input, opset);
  const Result<Baseline> baseline = baseline_for(node, input, opset, format);
  if (!baseline) return false;
  const auto found = compare_every_size(node, baseline->input, baseline->target,
                                        default_inference().with_opset(opset), format);
  return found && std::any_of(found->findings().begin(), found->findings().end(),
                              [](const Comparison& c) { return c.verdict() == Verdict::shape; });
}

/// Whether an exporter may have built a wrong size for the node's output into the graph. PyTorch's
/// has a formula of its own, which at every opset goes wrong where inference does at old ones.
[[nodiscard]] inline bool may_be_misexported(const Layer& node, const ShapeRange& input, int opset,
                                             Format format = {}) {
  constexpr int old_opset = 18;
  return is_misinferred(node, input, opset, format) ||
         (opset > old_opset && detail::is_exported_from_torch(node.operation()) &&
          is_misinferred(node, input, old_opset, format));
}

/// Whether a node of a file stands for adaptive pooling, with a kernel that PyTorch's TorchScript
/// exporter took from the input size as it saw that. It gives every other pool a `ceil_mode`.
[[nodiscard]] constexpr bool is_exported_adaptive(std::string_view op_type, bool has_ceil_mode,
                                                  std::string_view producer) {
  return (op_type == "AveragePool" || op_type == "MaxPool") && !has_ceil_mode &&
         producer == "pytorch";
}

/// The other targets on which to judge a layer that is right on `target`: the releases of the
/// portable runtimes that load its opset. Without `portable`, only those of its own runtime.
[[nodiscard]] inline std::vector<Target> releases_to_judge(const Layer& layer, const Target& target,
                                                           bool portable) {
  // Every release agrees on a Conv whose padding is spelt out.
  if (layer.is<onnx::Conv>() && detail::auto_pad_of(layer) == onnx::AutoPad::notset) return {};
  std::vector<Target> releases = known_targets(target.opset(), target.optimize());
  std::erase_if(releases, [&](const Target& release) {
    const RuntimeInfo& info = runtime_info(release);
    return !info.portable || info.kind != RuntimeKind::implementation ||
           (!portable && release.framework() != target.framework()) || !loads_opset(release);
  });
  return releases;
}

}  // namespace poolproof

#endif
