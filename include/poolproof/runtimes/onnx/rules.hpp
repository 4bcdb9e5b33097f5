// The text of the ONNX specification, per opset.
//
// The text fixes no order of additions. Where it leaves more than that open, the plan carries a
// doubt and follows ONNX's node tests.
#pragma once

#include <string_view>

#include <poolproof/core/pool_difference.hpp>
#include <poolproof/runtimes/descriptor.hpp>

namespace poolproof::detail::onnx_rules {

inline constexpr std::string_view who = "ONNX";

/// From this opset on, a last window that starts beyond the input is dropped.
inline constexpr int drops_last_window_from = 22;

/// From this opset on, SAME speaks of the stride, and ConvTranspose splits a crop as runtimes do.
inline constexpr int strided_same_from = 11;

constexpr Evidence evidence_at(int opset) {
  return opset <= newest_opset ? Evidence::documented : Evidence::assumed;
}

constexpr Provenance provenance(const Node& node, Promise promise) {
  return {evidence_at(node.opset), promise};
}

constexpr bool allows_dtype(const Node& node) {
  const DType dtype = node.format.dtype;
  if (dtype == DType::bfloat16) return node.opset >= 22;
  if (element_size(dtype) > 1) return is_floating(dtype);
  return node.is_maximum() && !node.global && node.opset >= 12;
}

constexpr Status check_flag(std::string_view attribute, Index value) {
  if (value == 0 || value == 1) return {};
  return refused(Cause::attribute_unsupported, {attribute}, " is ", value,
                 ", but ONNX defines only 0 and 1");
}

/// AveragePool-11, the text for opsets 11 to 18, rounds auto_pad sizes down unless ceil_mode is
/// set. That contradicts its own description of the attribute, and no implementation follows it.
constexpr bool text_rounds_auto_pad_down(const Node& node, const Slide& s) {
  if (!node.is_average() || node.opset < 11 || node.opset > 18 || node.ceil_mode != 0) return false;
  return (node.is_same() ? s.input : s.slack() + 1) % s.stride != 0;
}

constexpr Result<Plan> plan_pool(const Node& node) {
  POOLPROOF_TRY(check_flag("ceil_mode", node.ceil_mode));
  POOLPROOF_TRY(check_flag("count_include_pad", node.count_include_pad));
  POOLPROOF_TRY(check_flag("storage_order", node.storage_order));
  PoolPlan p = node.pool_plan();
  Provenance known = provenance(node, node.is_maximum() ? Promise::bits : Promise::rounding);
  if (node.is_maximum()) p.empty = Empty::nan;
  bool overhang = false;
  for (int i = 0; i < p.rank; ++i) {
    const Slide slide = node.auto_padded_slide(i);
    Index outputs = floor_outputs(slide);
    if (node.has_auto_pad()) {
      known.doubt_if(text_rounds_auto_pad_down(node, slide), Cause::contradictory_text);
      known.doubt_if(node.has_negative_same_total(i), Cause::negative_same_pad);
    } else if (node.ceil_mode == 1) {
      const Index kept = ceil_outputs(slide);
      const Index dropped = drop_overhanging_window(kept, slide);
      // LpPool's text has not gained the sentence that drops it.
      const bool drops =
          node.opset >= drops_last_window_from && node.operation != Operation::lp_pool;
      outputs = drops ? dropped : kept;
      known.quirks.add(Cause::last_window_kept, outputs != dropped);
    }
    if (outputs < 0) return kernel_too_long({"kernel_shape", i}, slide, outputs, 0, who);
    overhang = overhang || overhangs(outputs, slide);
    p.spatial(i) = slide.axis(outputs);
  }
  if (node.count_include_pad == 1) {
    // The node tests leave the overhang out up to onnx 1.23, like PyTorch; one in 1.24 counts it.
    known.doubt_if(overhang, Cause::overhang_divisor);
  } else if (p.reduction != Reduction::norm) {
    known.doubt_if(has_empty_window(p), Cause::empty_window);
  }
  return PlanAccess::make(p, known);
}

/// Before opset 11, SAME is said to keep the input's size, whatever the stride.
constexpr bool text_keeps_input_size(const Node& node, int i) {
  return node.is_same() && node.opset < strided_same_from && node.strides[i] > 1;
}

constexpr Result<Plan> plan_conv(const Node& node) {
  POOLPROOF_TRY(check_channels(node));
  ConvPlan p = node.conv_plan();
  Provenance known = provenance(node, Promise::windows);
  for (int i = 0; i < p.rank; ++i) {
    const Slide slide = node.auto_padded_slide(i);
    ConvAxis& axis = p.spatial(i);
    axis.output = floor_outputs(slide);
    axis.begin = slide.pads.begin;
    if (axis.output < 0) return kernel_too_long({"kernel_shape", i}, slide, axis.output, 0, who);
    known.doubt_if(text_keeps_input_size(node, i), Cause::contradictory_text);
    known.doubt_if(node.has_negative_same_total(i), Cause::negative_same_pad);
  }
  return PlanAccess::make(p, known);
}

constexpr Result<Plan> plan_conv_transpose(const Node& node) {
  POOLPROOF_TRY(check_channels(node));
  POOLPROOF_TRY(refuse_output_shape_rank(node, who));
  ConvPlan p = node.conv_plan();
  Provenance known = provenance(node, Promise::rounding);
  const bool old_text = node.opset < strided_same_from;
  for (int i = 0; i < p.rank; ++i) {
    ConvAxis& axis = p.spatial(i);
    const Index extra = node.output_padding[i];
    // The text wants it "less than the corresponding stride/dilation dimension".
    if (!old_text && extra >= max(axis.stride, axis.dilation)) {
      return refused(Cause::output_padding_limit, {"output_padding", i}, " is ", extra,
                     ", but ONNX needs it below the stride, ", axis.stride, ", or the dilation, ",
                     axis.dilation);
    }
    known.doubt_if(!old_text && extra >= axis.stride, Cause::output_padding_limit);
    const Index full = axis.uncropped() + extra;
    if (node.output_shape.empty() && !node.is_same()) {
      const Margins pads = node.slide(i).pads;
      axis.begin = pads.begin;
      axis.output = full - pads.begin - pads.end;
      if (axis.output < 0) return cropped_away({"pads", i}, pads.begin, axis.output, 0, who);
      continue;
    }
    const bool sized = !node.output_shape.empty();
    axis.output = sized ? node.output_shape[i] : axis.input * axis.stride;
    const Index total = full - axis.output;
    const bool mirrored = old_text && sized;
    // The node tests put cells that the kernel does not reach at the end.
    axis.begin = split(max(total, 0), node.is_upper() != mirrored).begin;
    known.quirks.add(Cause::mirrored_crop, mirrored && total > 0 && total % 2 == 1);
    known.doubt_if(!sized && text_keeps_input_size(node, i), Cause::contradictory_text);
    known.doubt_if(total < 0, sized ? Cause::output_shape_too_large : Cause::negative_same_pad);
  }
  return PlanAccess::make(p, known);
}

constexpr Result<Plan> plan_unpool(const Node& node) {
  const Result<UnpoolPlan> p = unpool_plan(node);
  POOLPROOF_TRY(p);
  Provenance known = provenance(node, Promise::bits);
  for (int i = 0; i < p->rank; ++i) {
    const Index outputs = p->spatial(i).output;
    if (outputs < 0) return cropped_away({"pads", i}, node.pads[i], outputs, 0, who);
    // The node test counts in output_shape from onnx 1.24 on, and counted without it before.
    known.doubt_if(outputs != unpooled_size(node.slide(i)), Cause::unpool_output_shape);
  }
  return PlanAccess::make(*p, known);
}

constexpr Result<Plan> plan(const Node& node, const Target& /*target*/) {
  if (!allows_dtype(node)) return dtype_refusal(node, who);
  POOLPROOF_TRY(refuse_negative_pads(node, who));
  POOLPROOF_TRY(refuse_pads_with_auto_pad(node, who));
  switch (node.operation) {
    case Operation::average_pool:
    case Operation::max_pool:
    case Operation::lp_pool:
      return plan_pool(node);
    case Operation::conv:
      return plan_conv(node);
    case Operation::conv_transpose:
      return plan_conv_transpose(node);
    case Operation::max_unpool:
      return plan_unpool(node);
  }
  return unknown_operation(node);
}

}  // namespace poolproof::detail::onnx_rules
