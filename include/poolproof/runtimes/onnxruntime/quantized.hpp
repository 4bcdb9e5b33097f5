// ONNX Runtime's kernels for quantised averages, into which its optimiser also fuses a pool that
// stands between DequantizeLinear and QuantizeLinear.
#pragma once

#include <optional>
#include <string_view>

#include <poolproof/runtimes/onnxruntime/pooling.hpp>

namespace poolproof::detail::ort_rules {

constexpr bool is_whole_plane(const Node& node) {
  for (int i = 0; i < node.rank(); ++i) {
    const Slide slide = pool_slide(node, i);
    if (slide.kernel != slide.input || slide.pads != Margins{}) return false;
  }
  return true;
}

/// The limits of the kernel that sums a whole plane as integers.
constexpr Status check_integer_sum(const PoolPlan& p) {
  constexpr Index too_many_cells = Index{1} << 24;
  const Index cells = p.input_plane();
  if (cells == 0) return refused(Cause::empty_tensor, {"input"}, " has an empty plane");
  if (cells >= too_many_cells) {
    return refused(Cause::attribute_unsupported, {"input"}, " has planes of ", cells,
                   " cells, but ONNX Runtime's quantised average takes fewer than 2^24");
  }
  const float factor = p.quantizer.factor(cells);
  if (factor >= 0x1p-32F && factor < 256) return {};
  return refused(Cause::attribute_unsupported, {"y_scale"}, " puts x_scale / (y_scale * ", cells,
                 ") outside the range from 2^-32 to 256 that ONNX Runtime takes");
}

constexpr Result<Plan> plan_qlinear(const Node& node, const Quantizer& quantizer,
                                    const Behaviour& runtime) {
  POOLPROOF_TRY(check_loadable(node, runtime));
  if (node.has_dilations) {
    return refused(Cause::fused_dilations, {"dilations"},
                   " is given, but the QLinearAveragePool that ONNX Runtime makes of the nodes has "
                   "no such attribute, so the model does not load");
  }
  if (!node.global) POOLPROOF_TRY(check_pool(node));
  Result<Plan> planned = plan_pool_on(Path::qlinear, node, runtime);
  POOLPROOF_TRY(planned);
  PoolPlan& p = PlanAccess::pool_to_change(*planned);
  p.quantizer = quantizer;
  p.quantizer.way = is_whole_plane(node) ? Requantizing::integer_sum : Requantizing::shift_first;
  if (is_whole_plane(node)) POOLPROOF_TRY(check_integer_sum(p));
  // The channels-last loop divides by the cells of an output plane.
  if (p.format.layout == Layout::channels_last && p.output_plane() == 0)
    PlanAccess::provenance(*planned).set_garbage();
  return planned;
}

constexpr std::optional<Result<Plan>> plan_quantized(const Node& node, const Quantizer& quantizer,
                                                     const Target& target) {
  const Behaviour runtime = behaviour_of(target.version());
  if (node.quantized == QuantizedForm::qlinear || target.optimize())
    return plan_qlinear(node, quantizer, runtime);
  if (!runtime.has(lacks_newest_qdq) || node.opset != runtime.newest_opset) return {};
  return refused(Cause::opset_too_new, {"opset"}, " is ", node.opset,
                 ", at which this ONNX Runtime does not quantise");
}

/// The optimiser adds the missing QuantizeLinear. Every release aborts if a subgraph reads the
/// result.
constexpr bool loads_dequantized_maximum(DType dtype, bool read_by_subgraph, const Target& target) {
  if (!target.optimize()) return true;
  constexpr int typed_from = 21;
  const bool mistyped = dtype == DType::int8 && target.opset() >= typed_from &&
                        behaviour_of(target.version()).has(mistypes_added_int8);
  return !read_by_subgraph && !mistyped;
}

constexpr bool convolves_integers(std::string_view op_type, DType input, DType weight,
                                  const Target& target) {
  if (op_type == "QLinearConv") return input == DType::uint8 || weight == DType::int8;
  return (input == DType::uint8 && weight == DType::uint8) ||
         behaviour_of(target.version()).has(signed_conv_integer);
}

inline constexpr QuantizedRules quantized_rules = {plan_quantized, loads_dequantized_maximum,
                                                   convolves_integers};

}  // namespace poolproof::detail::ort_rules
