// The onnx package's shape inference, which differs from the specification's text.
#pragma once

#include <string_view>

#include <poolproof/runtimes/onnx/rules.hpp>

namespace poolproof::detail::inference_rules {

inline constexpr std::string_view who = "ONNX shape inference";

/// The releases of the onnx package that the rules have been held against, oldest first.
inline constexpr Version recorded[] = {{1, 19, 1}, {1, 20, 1}, {1, 21, 0},
                                       {1, 22, 0}, {1, 23, 2}, {1, 24, 0}};

/// From this release on, negative pads and output_padding are errors.
inline constexpr Version checks_pads_from = {1, 22, 0};

/// Before this release, ceil_mode below opset 22 divides in float32.
inline constexpr Version integer_sizes_from = {1, 23, 0};

/// From this release on, ConvTranspose's group must divide the input channels.
inline constexpr Version checks_groups_from = {1, 23, 0};

constexpr Evidence evidence(const Target& target) {
  return measured_if_among(recorded, target.version());
}

/// The ceil_mode size before any window is dropped.
constexpr Index rounded_up_outputs(const Node& node, const Slide& slide, Version version,
                                   CauseSet& quirks) {
  if (node.opset >= onnx_rules::drops_last_window_from) {
    const Index outputs = (slide.slack() + slide.stride - 1) / slide.stride + 1;
    quirks.add(Cause::kernel_exceeds_input, outputs != ceil_outputs(slide));
    return outputs;
  }
  if (at_least(version, integer_sizes_from) || is_exact_in_float(slide)) return ceil_outputs(slide);
  const Index outputs = round_up(float_quotient(slide)) + 1;
  quirks.add(Cause::size_in_float, outputs != ceil_outputs(slide));
  return outputs;
}

/// The inferred size of a pooling or Conv axis. Written pads win over auto_pad.
constexpr Index sliding_outputs(const Node& node, int i, Version version, CauseSet& quirks) {
  const Slide slide = node.has_pads ? node.slide(i) : node.auto_padded_slide(i);
  quirks.add(Cause::pads_with_auto_pad, node.has_pads && node.has_auto_pad());
  // From opset 22 any ceil_mode but 0 rounds up, though only 1 drops a window.
  const bool recent = node.opset >= onnx_rules::drops_last_window_from;
  if (recent ? node.ceil_mode == 0 : node.ceil_mode != 1) {
    const Index outputs = truncated_outputs(slide);
    quirks.add(Cause::kernel_exceeds_input, outputs != floor_outputs(slide));
    return outputs;
  }
  const Index kept = rounded_up_outputs(node, slide, version, quirks);
  const Index dropped = drop_overhanging_window(kept, slide);
  const Index outputs = recent && node.ceil_mode == 1 ? dropped : kept;
  quirks.add(Cause::last_window_kept, outputs != dropped && !node.has_auto_pad());
  quirks.add(Cause::ceil_mode_with_auto_pad,
             node.has_auto_pad() && outputs != floor_outputs(slide));
  return outputs;
}

constexpr Result<Plan> plan_conv_transpose(const Node& node, Version version, Provenance known) {
  if (at_least(version, checks_groups_from) && node.input[1] % node.group != 0) {
    return invalid({"group"}, " is ", node.group, ", but must divide the ", node.input[1],
                   " input channels");
  }
  if (node.opset >= onnx_rules::strided_same_from) {
    POOLPROOF_TRY(refuse_pads_with_auto_pad(node, who));
  }
  POOLPROOF_TRY(refuse_output_shape_rank(node, who));
  ConvPlan p = node.conv_plan();
  for (int i = p.rank - 1; i >= 0; --i) {
    ConvAxis& axis = p.spatial(i);
    if (!node.output_shape.empty()) {
      axis.output = node.output_shape[i];
      if (axis.output < axis.input) known.inferred_rank = i;
      known.quirks.add(Cause::inferred_axes_dropped, axis.output < axis.input);
      continue;
    }
    Margins pads = node.slide(i).pads;
    if (node.is_same() && !node.has_pads) {
      pads = split(max(axis.extent() - axis.stride, 0), node.is_upper());
    }
    known.quirks.add(Cause::pads_with_auto_pad, node.has_pads && node.has_auto_pad());
    axis.begin = pads.begin;
    axis.output = axis.uncropped() + node.output_padding[i] - pads.begin - pads.end;
    const Index specified = axis.input * axis.stride;
    known.quirks.add(Cause::same_transpose_long, node.is_same() && axis.output > specified);
    known.quirks.add(Cause::same_transpose_short, node.is_same() && axis.output < specified);
  }
  return PlanAccess::make(p, known);
}

constexpr Result<Plan> plan_pool(const Node& node, Version version, Provenance known) {
  PoolPlan p = node.pool_plan();
  for (int i = 0; i < p.rank; ++i) {
    p.spatial(i) = node.auto_padded_slide(i).axis(sliding_outputs(node, i, version, known.quirks));
  }
  return PlanAccess::make(p, known);
}

constexpr Result<Plan> plan_conv(const Node& node, Version version, Provenance known) {
  ConvPlan p = node.conv_plan();
  for (int i = 0; i < p.rank; ++i) {
    p.spatial(i).output = sliding_outputs(node, i, version, known.quirks);
    p.spatial(i).begin = node.auto_padded_slide(i).pads.begin;
  }
  return PlanAccess::make(p, known);
}

constexpr Result<Plan> plan_unpool(const Node& node, Provenance known) {
  const Result<UnpoolPlan> p = unpool_plan(node);
  POOLPROOF_TRY(p);
  if (node.output_shape.empty()) return PlanAccess::make(*p, known);
  return refused(Cause::shape_not_inferred, {"output_shape"}, " is given, and ", who,
                 " then leaves the shape open");
}

constexpr Result<Plan> plan(const Node& node, const Target& target) {
  const Version version = target.version();
  if (!onnx_rules::allows_dtype(node)) return dtype_refusal(node, who);
  if (at_least(version, checks_pads_from) && node.operation != Operation::max_unpool)
    POOLPROOF_TRY(refuse_negative_pads(node, who));
  const Provenance known(evidence(target), Promise::shape);
  switch (node.operation) {
    case Operation::average_pool:
    case Operation::max_pool:
    case Operation::lp_pool:
      return plan_pool(node, version, known);
    case Operation::conv:
      return plan_conv(node, version, known);
    case Operation::conv_transpose:
      return plan_conv_transpose(node, version, known);
    case Operation::max_unpool:
      return plan_unpool(node, known);
  }
  return unknown_operation(node);
}

}  // namespace poolproof::detail::inference_rules
