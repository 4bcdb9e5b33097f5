// Where pnnx and ncnn, taken together, depart from the text.
#pragma once

#include <poolproof/runtimes/onnx/reading.hpp>

namespace poolproof::detail::ncnn_rules {

using onnx_rules::Reading;

/// pnnx takes end pads for ceil_mode if they are what an exporter for opset 9 wrote in its place.
constexpr bool pads_stand_for_ceil_mode(const Node& node) {
  for (int i = 0; i < node.rank(); ++i) {
    Slide even = node.slide(i);
    even.pads.end = even.pads.begin;
    const Index outputs = drop_overhanging_window(ceil_outputs(even), even);
    const Index more = even.stride == 1 ? 0 : (outputs - 1) * even.stride + 1 - even.slack();
    if (node.slide(i).pads.end != even.pads.begin + more) return false;
  }
  return node.ceil_mode == 0;
}

/// ncnn pads the end up to a whole stride by the remainder of the slack, which keeps its sign.
constexpr Index full_padding_outputs(const Slide& slide) {
  const Index rest = slide.slack() % slide.stride;
  return (slide.slack() + (rest == 0 ? 0 : slide.stride - rest)) / slide.stride + 1;
}

/// pnnx runs the model to learn its shapes, and dies of the errors that it meets there.
constexpr Status check_tracing(const Reading& r) {
  const Node& node = r.node;
  if (node.is_pool() && r.has_long_pads()) return r.crashes("pads", node.pads, "");
  if (node.global && node.operation == Operation::lp_pool && node.opset >= 22)
    return r.crashes("layer", node.op_type, " from opset 22");
  for (int i = 0; i < node.rank(); ++i) {
    if (node.operation == Operation::conv_transpose && node.output_padding[i] >= node.strides[i])
      return r.crashes("output_padding", node.output_padding, "");
    if (node.operation == Operation::conv && node.is_same() && node.dilations[i] > 1)
      return r.crashes("dilations", node.dilations, " with SAME");
  }
  return {};
}

/// Whether SAME stands for less than no padding, going by the kernel without its dilation.
constexpr bool skips_input(const Node& node) {
  for (int i = 0; node.is_same() && i < node.rank(); ++i) {
    if (same_total(node.input[i + 2], node.kernel_shape[i], node.strides[i]) < 0) return true;
  }
  return false;
}

/// Whether a dilated kernel outgrows the input and what SAME pads for an undilated one.
constexpr bool outgrows_same_pads(const Node& node) {
  for (int i = 0; node.is_same() && i < node.rank(); ++i) {
    const Slide s = node.slide(i);
    if (s.input + same_total(s.input, s.kernel, s.stride) < s.extent()) return true;
  }
  return false;
}

constexpr Result<Plan> plan_pool(Reading& r) {
  const Node& node = r.node;
  POOLPROOF_TRY(check_tracing(r));
  if (outgrows_same_pads(node)) return r.unknown();
  if (node.indices) return r.refuses("indices", "requested");
  if (skips_input(node)) {
    if (!all_equal(node.dilations, 1) || node.operation == Operation::lp_pool) return r.unknown();
    if (node.is_maximum() ||
        (node.opset < 19 && (node.ceil_mode == 0 || node.count_include_pad == 0)))
      return r.crashes("auto_pad", name(node.auto_pad), " where the stride outruns the kernel");
  }
  if (node.operation == Operation::lp_pool) return r.lacks_operator();
  // pnnx takes the first axis for a batch only if its size is 1, or another layer tells it so.
  r.known.doubt_if(node.global && node.rank() > 1 && node.input[0] > 1,
                   Cause::depends_on_neighbours);
  if (node.global) return r.as_written();
  if (!all_equal(node.dilations, 1) || (node.is_average() && node.has_dilations))
    return r.refuses("dilations", node.dilations);
  const bool uneven = node.has_uneven_pads();
  const bool as_ceil_mode = uneven && pads_stand_for_ceil_mode(node);
  if (uneven && !as_ceil_mode && node.is_average()) return r.refuses("pads", node.pads);
  for (int i = 0; i < node.rank(); ++i) {
    Slide slide = node.slide(i);
    if (node.is_same()) slide.pads = split(slide.kernel - 1, node.is_upper());
    if (as_ceil_mode) {
      slide.pads.end = slide.pads.begin;
    } else if (uneven) {
      slide.pads = {2 * slide.pads.begin, slide.pads.begin + slide.pads.end};
    }
    const bool rounds_up = node.ceil_mode != 0 || uneven;
    r.set_windows(i, slide, rounds_up ? full_padding_outputs(slide) : floor_outputs(slide));
  }
  if (node.count_include_pad != 0) {
    r.count_whole_kernel();
  } else if (node.is_same()) {
    r.pool.divisor = Divisor::padded_taps;
  }
  return r.finish();
}

constexpr Result<Plan> plan_conv(Reading& r) {
  POOLPROOF_TRY(check_tracing(r));
  if (r.node.auto_pad == onnx::AutoPad::same_lower) return r.refuses("auto_pad", "SAME_LOWER");
  return r.as_written();
}

constexpr Result<Plan> plan_conv_transpose(Reading& r) {
  const Node& node = r.node;
  POOLPROOF_TRY(check_tracing(r));
  if (node.has_auto_pad()) return r.refuses("auto_pad", name(node.auto_pad));
  if (node.has_uneven_pads()) return r.refuses("pads", node.pads);
  for (int i = 0; i < node.rank(); ++i) r.set_crop(i, node.slide(i).pads);
  return r.finish();
}

constexpr SizeDependence size_dependence(const Node& node, const Target& /*target*/) {
  return {.few_images = node.global ? 1 : 0};
}

}  // namespace poolproof::detail::ncnn_rules
