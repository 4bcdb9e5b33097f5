// What a runtime has to tell the rest of the library, which knows it by nothing else.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include <poolproof/ops/translate.hpp>
#include <poolproof/plan.hpp>
#include <poolproof/runtime.hpp>

namespace poolproof::detail {

/// A layer in the runtime's own dialect, on a checked input that has a batch axis.
struct Query {
  const Layer& layer;
  const Shape& input;
  const Target& target;
  Format format;
  bool batched;             ///< Whether the caller's input had that axis.
  bool translated = false;  ///< The caller's layer is of the other dialect.
  bool adaptive = false;    ///< It is adaptive pooling.
};

/// What a runtime's rules ask about sizes beyond the usual size formulas, for one node. A question
/// that is missing here makes every-size answers wrong. Each list holds limits: the rules may tell
/// the sizes up to a limit from those above it.
struct SizeDependence {
  /// On the input's size along any spatial axis. For a global pool these are the only limits on
  /// one.
  Dims lengths{};
  /// On the kernel of a sliding pool, which for adaptive pooling grows with the input.
  Dims kernels{};
  /// On the padded length of the last axis of a sliding pool of two or three axes.
  Dims rows{};
  /// `rows` matter only up to this stride.
  Index row_stride = max_extent;
  /// On the cells of an input plane. They must be small.
  Dims planes{};
  /// On the cells of an output plane without output_shape.
  Dims unpooled_planes{};
  /// The rules ask whether each of these divides the channels.
  Dims channel_blocks{};
  /// They treat whole vectors of this many channels, or of a divisor of it, apart from the rest.
  Index channel_vector = 0;
  /// They compute pooled sizes in float32.
  bool float_sizes = false;
  /// They tell apart the batches up to this one, and likewise the counts of channels.
  Index few_images = 0;
  Index few_channels = 0;
  /// They tell apart sizes that leave the last window alike, even in a layer without padding.
  bool short_inputs = false;
  /// They tell apart every remainder of the stride, likewise.
  bool remainders = false;
};

/// The node that an optimiser makes of a zero Pad and the pool behind it, if it fuses them.
using PadFuser = std::optional<Layer> (*)(const Layer& pool, const Dims& zero_pad, const Target&);

/// What a runtime that has kernels of its own for quantised pools makes of them.
struct QuantizedRules {
  /// Nothing if it leaves a QDQ layer's nodes apart.
  std::optional<Result<Plan>> (*plan)(const Node&, const Quantizer&, const Target&);
  // See the public functions of these names.
  bool (*loads_dequantized_maximum)(DType, bool read_by_subgraph, const Target&);
  bool (*convolves_integers)(std::string_view op_type, DType input, DType weight, const Target&);
};

struct Runtime {
  RuntimeInfo info;

  /// How its rules are known in general. One plan may know better, or less.
  Evidence (*evidence)(const Target&) = must_be_given<decltype(evidence)>();
  /// Its sizes, refusals, element types and arithmetic. One that reads nodes uses `plan_node`.
  Result<Plan> (*plan)(const Query&) = must_be_given<decltype(plan)>();
  /// The node holds what does not vary with the size, so look at neither its input nor, for a
  /// `global` one, its kernel. Adaptive pooling comes as `global`, and stands for sliding pools
  /// too.
  SizeDependence (*size_dependence)(const Node&,
                                    const Target&) = must_be_given<decltype(size_dependence)>();

  /// Whether a rewrite may use an entry of `rewrites::features` on it.
  bool (*has_feature)(std::string_view, const Target&) = must_be_given<decltype(has_feature)>();
  /// Whether its CumSum is known to add from left to right, which exact rewrites rely on.
  bool adds_in_order = must_be_given<bool>();
  /// Null if it fuses no Pad into a pool.
  PadFuser fuse_pad = must_be_given<PadFuser>();
  /// Nothing if it only runs the float node between DequantizeLinear and QuantizeLinear.
  std::optional<QuantizedRules> quantized = must_be_given<std::optional<QuantizedRules>>();
  /// The newest IR version that a release loads. Null if it is not known to have a limit.
  int (*newest_ir_version)(Version) = must_be_given<decltype(newest_ir_version)>();
  /// See the public function of this name. Only a runtime with `fuse_pad` can have it.
  bool (*fuses_pads_by_rank)(const Target&) = nullptr;
  /// Whether its rules ask for `Target::is_from_torch`.
  bool reads_producer = false;
  /// See the public function of this name. The node is as for `size_dependence`.
  std::string_view (*fusion_fault)(const Node&, const Neighbour&, Version) = nullptr;
};

/// The `Runtime::plan` of rules that read a checked node.
template <Result<Plan> (*Rules)(const Node&, const Target&)>
constexpr Result<Plan> plan_node(const Query& query) {
  const int opset = query.target.opset();
  if (opset < 1) return invalid({"opset"}, " is ", opset, ", but starts at 1");
  Node node;
  POOLPROOF_TRY(read_layer_node(query.layer, query.input, opset, query.format, node));
  node.exported = query.translated;
  node.fitted = query.adaptive;
  return Rules(node, query.target);
}

/// `measured` for a version that names one of the `recorded` releases, and `assumed` otherwise.
constexpr Evidence measured_if_among(std::span<const Version> recorded, Version version) {
  for (const Version release : recorded) {
    if (names(version, release)) return Evidence::measured;
  }
  return Evidence::assumed;
}

constexpr SizeDependence formulas_only(const Node& /*node*/, const Target& /*target*/) {
  return {};
}
constexpr bool every_feature(std::string_view /*feature*/, const Target& /*target*/) {
  return true;
}
constexpr bool no_feature(std::string_view /*feature*/, const Target& /*target*/) { return false; }

}  // namespace poolproof::detail
