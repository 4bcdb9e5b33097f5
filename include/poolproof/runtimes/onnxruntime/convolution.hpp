// ONNX Runtime's CPU provider: convolution sizes, crops and refusals.
#pragma once

#include <poolproof/runtimes/onnxruntime/pooling.hpp>

namespace poolproof::detail::ort_rules {

constexpr Result<Plan> plan_conv(const Node& node, const Behaviour& runtime) {
  POOLPROOF_TRY(refuse_pads_with_auto_pad(node, who));
  POOLPROOF_TRY(check_channels(node));
  ConvPlan p = node.conv_plan();
  Provenance known(runtime.evidence, Promise::windows);
  for (int i = 0; i < p.rank; ++i) {
    Slide slide = node.slide(i);
    if (node.is_same()) {
      if (slide.dilation > 1) {
        return refused(Cause::dilated_same_conv, {"dilations", i}, " is ", slide.dilation,
                       ", but ONNX Runtime allows only 1 with auto_pad = ", name(node.auto_pad));
      }
      Index total = same_total(slide.input, slide.kernel, slide.stride);
      if (total < 0 && runtime.has(raises_negative_conv_total)) ++total;
      slide.pads.begin = (node.is_upper() ? total : total + 1) / 2;
      slide.pads.end = total - slide.pads.begin;
      known.quirks.add(Cause::negative_same_pad, slide.pads.begin < 0);
    }
    ConvAxis& axis = p.spatial(i);
    axis.output = floor_outputs(slide);
    axis.begin = slide.pads.begin;
    if (axis.output < 1) return kernel_too_long({"kernel_shape", i}, slide, axis.output, 1, who);
  }
  return PlanAccess::make(p, known);
}

constexpr Result<Plan> plan_conv_transpose(const Node& node, const Behaviour& runtime) {
  POOLPROOF_TRY(refuse_pads_with_auto_pad(node, who));
  POOLPROOF_TRY(check_channels(node));
  if (runtime.has(checks_output_padding) && node.output_shape.empty()) {
    POOLPROOF_TRY(refuse_negative("output_padding", node.output_padding, who));
  }
  const bool strict = runtime.has(checks_output_shape);
  // Older releases also take an output_shape that starts with N and C.
  const int skipped = !strict && node.output_shape.size() == node.rank() + 2 ? 2 : 0;
  if (skipped == 0) POOLPROOF_TRY(refuse_output_shape_rank(node, who));
  ConvPlan p = node.conv_plan();
  Provenance known(runtime.evidence, Promise::rounding);
  for (int i = 0; i < p.rank; ++i) {
    ConvAxis& axis = p.spatial(i);
    const Index extra = node.output_padding[i];
    const Index full = axis.uncropped() + extra;
    const Margins pads = node.slide(i).pads;
    const Index limit = strict ? axis.stride : max(axis.stride, axis.dilation);
    if (runtime.has(checks_output_padding) && extra >= limit) {
      return refused(Cause::output_padding_limit, {"output_padding", i}, " is ", extra,
                     ", but ONNX Runtime needs it below the ",
                     limit == axis.stride ? "stride, " : "dilation, ", limit);
    }
    if (node.output_shape.empty() && !node.is_same()) {
      axis.output = full - pads.begin - pads.end;
      axis.begin = pads.begin;
      if (axis.output < 1) return cropped_away({"pads", i}, pads.begin, axis.output, 1, who);
    } else {
      const bool sized = !node.output_shape.empty();
      axis.output = sized ? node.output_shape[skipped + i] : min(axis.input * axis.stride, full);
      axis.begin = split(max(full - axis.output, 0), node.is_upper()).begin;
      known.quirks.add(Cause::same_transpose_short, !sized && full < axis.input * axis.stride);
      if (axis.output < 1) {
        return refused(Cause::empty_tensor, {sized ? "output_shape" : "output_padding", i},
                       " makes the output size ", axis.output, ", but ", who, " needs at least 1");
      }
    }
    const Index longest = axis.uncropped() + axis.stride - 1;
    const bool oversized = !node.output_shape.empty() && axis.output > longest;
    if (strict && oversized) {
      return refused(Cause::output_shape_too_large, {"output_shape", i}, " is ", axis.output,
                     ", but ONNX Runtime allows at most ", longest, " for an input of ",
                     axis.input);
    }
    // The 2-D kernel works the input's size out from the output's, and then reads past its buffer.
    const bool overreads = p.rank == 2 && (extra >= axis.stride || extra < 0 || oversized);
    // An empty axis is refused, gives the bias, or crashes, by no rule worth relying on.
    if (overreads || axis.input == 0) known.set_garbage();
  }
  return PlanAccess::make(p, known);
}

}  // namespace poolproof::detail::ort_rules
