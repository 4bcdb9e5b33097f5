// Where MNN's converter and CPU back end depart from the text.
#pragma once

#include <string_view>

#include <poolproof/runtimes/onnx/reading.hpp>

namespace poolproof::detail::mnn_rules {

using onnx_rules::Reading;

/// A maximum without input takes the nearest cell.
constexpr void repeat_edge(Reading& r, int i) {
  PoolAxis& axis = r.pool.spatial(i);
  if (!r.node.is_maximum() || axis.output < 1) return;
  r.known.quirks.add(Cause::empty_window, find_empty_window(axis) >= 0);
  axis.outside = Outside::edge;
}

constexpr void choose_divisor(Reading& r) {
  if (r.node.is_maximum()) return;
  r.pool.empty = Empty::zero;
  if (r.node.operation == Operation::lp_pool) r.take_norm_from_average();
}

/// Only the begin pads are read, and those of the depth are not counted.
constexpr Result<Plan> plan_volume_pool(Reading& r) {
  const Node& node = r.node;
  if (node.operation == Operation::lp_pool) return r.lacks_operator(" in 3-D");
  if (!node.has_pads || !node.has_strides)
    return r.crashes(node.has_pads ? "strides" : "pads", "absent", " in 3-D");
  for (int i = 0; i < 3; ++i) {
    const Index pad = node.pads[i];
    const Slide slide = {node.input[i + 2], node.kernel_shape[i], node.strides[i], 1, {pad, pad}};
    r.set_windows(i, slide, truncated_outputs(slide));
    r.pool.spatial(i).counts_pads = i > 0 || node.is_maximum();
    repeat_edge(r, i);
  }
  r.pool.divisor = Divisor::padded_taps;
  choose_divisor(r);
  return node.input[0] > 1 ? r.garbage() : r.finish();
}

/// In 3-D, only the first image of a batch is computed.
constexpr Result<Plan> plan_global_pool(Reading& r) {
  const Node& node = r.node;
  if (node.rank() == 3 && node.operation == Operation::lp_pool) return r.unknown();
  for (int i = 0; i < node.rank(); ++i) r.set_windows(i, node.slide(i));
  const bool mixed = node.rank() == 3 && node.input[0] > 1;
  return mixed ? r.garbage() : r.finish();
}

constexpr Result<Plan> plan_pool(Reading& r) {
  const Node& node = r.node;
  if (node.global) return plan_global_pool(r);
  if (node.indices && node.rank() == 3) return r.crashes("indices", "requested", " in 3-D");
  r.count_indices_by_plane();
  if (node.rank() == 3) return plan_volume_pool(r);
  if (!node.has_strides) {
    return node.has_auto_pad() ? r.refuses("strides", "absent")
                               : r.crashes("strides", "absent", "");
  }
  bool reaches_out = false;
  for (int i = 0; i < node.rank(); ++i) {
    Slide slide = node.slide(i);
    slide.dilation = 1;
    if (node.is_same())
      slide.pads = split(max(same_total(slide.input, slide.kernel, slide.stride), 0), true);
    Slide fitted = slide;
    fitted.kernel = min(slide.kernel, slide.padded());
    const bool rounds_up = node.ceil_mode != 0 && !node.has_auto_pad();
    r.set_windows(i, slide, rounds_up ? ceil_outputs(fitted) : floor_outputs(fitted));
    r.pool.spatial(i).limit = slide.input + slide.pads.begin;
    repeat_edge(r, i);
    reaches_out = reaches_out || slide.pads.begin > 0 ||
                  (r.pool.spatial(i).output - 1) * slide.stride + slide.kernel > slide.input;
  }
  choose_divisor(r);
  if (node.operation == Operation::lp_pool && has_empty_window(r.pool)) return r.unknown();
  // The kernel for indices takes no window that reaches outside the input.
  return node.indices && reaches_out ? r.garbage() : r.finish();
}

/// The converter tells the number of axes by kernel_shape alone.
constexpr Status check_kernel_shape(const Reading& r) {
  if (r.node.rank() < 3 || r.node.has_kernel_shape) return {};
  return r.refuses("kernel_shape", "absent", " in 3-D");
}

constexpr bool has_dilated_depth(const Node& node) {
  return node.rank() == 3 && node.dilations[0] > 1 && node.kernel_shape[0] > 1;
}

constexpr void note_extra_axis(Reading& r) {
  r.known.extra_axis = r.node.rank() == 1;
  r.known.quirks.add(Cause::extra_axis, r.known.extra_axis);
}

constexpr Result<Plan> plan_conv(Reading& r) {
  POOLPROOF_TRY(check_kernel_shape(r));
  const Node& node = r.node;
  bool skips_input = false;
  for (int i = 0; i < node.rank(); ++i) {
    Slide slide = node.slide(i);
    if (node.is_same() && node.rank() < 3) {
      const Index total = same_total(slide.input, slide.extent(), slide.stride);
      slide.pads = {total / 2, total - total / 2};
      skips_input = skips_input || (total < 0 && all_equal(node.kernel_shape, 1));
    }
    r.set_windows(i, slide);
  }
  note_extra_axis(r);
  return skips_input || has_dilated_depth(node) ? r.garbage() : r.finish();
}

/// A 3-D layer becomes a 2-D one for each tap of the depth, and only the last of them adds the
/// bias. With groups, the bias is read past its end, even where the node has none.
constexpr bool misplaces_bias(const Reading& r) {
  const Node& node = r.node;
  if (node.group > 1) return true;
  const ConvAxis& depth = r.conv.spatial(0);
  const bool reaches_all = depth.stride == 1 && depth.begin >= depth.kernel - 1 &&
                           depth.begin + depth.output <= depth.uncropped();
  return r.target.bias() && !reaches_all;
}

/// Whether the values of a ConvTranspose are wrong, or the process dies.
constexpr bool is_erratic(const Reading& r) {
  const Node& node = r.node;
  if (node.rank() == 3 && (misplaces_bias(r) || has_dilated_depth(node))) return true;
  if (node.rank() < 3 && !node.output_shape.empty()) return node.is_depthwise() || node.group > 1;
  // The depthwise kernel's count of taps goes below zero.
  for (int i = 0; node.is_depthwise() && i < 2 * node.rank(); ++i) {
    if (node.pads[i] > node.kernel_shape[i % node.rank()]) return true;
  }
  return false;
}

constexpr Result<Plan> plan_conv_transpose(Reading& r) {
  const Node& node = r.node;
  const bool sized = !node.output_shape.empty();
  if (sized && node.rank() == 3 && !node.has_kernel_shape) return r.unknown();
  POOLPROOF_TRY(check_kernel_shape(r));
  for (int i = 0; i < node.rank(); ++i) {
    const Slide slide = node.slide(i);
    if (node.rank() == 3 || (!sized && !node.is_same())) {
      r.set_crop(i, slide.pads);
      continue;
    }
    const Index size = sized ? node.output_shape[i] : slide.input * slide.stride;
    r.set_crop(i, ((slide.input - 1) * slide.stride + slide.kernel - size) / 2, size);
  }
  note_extra_axis(r);
  return is_erratic(r) ? r.garbage() : r.finish();
}

constexpr std::string_view fusion_fault(const Node& node, const Neighbour& other,
                                        Version /*version*/) {
  if (node.operation != Operation::conv) return {};
  if (other.is_before && other.op_type == "Pad" && node.group > 1 && !node.is_depthwise())
    return "MNN may not load a model in which it has folded a Pad into a Conv with groups.";
  const bool is_activation = other.op_type == "Relu" || other.op_type == "Clip";
  if (!other.is_before && other.is_output && is_activation && node.rank() == 3)
    return "MNN folds the activation into a 3-D Conv, and then does not find the model's output.";
  return {};
}

constexpr SizeDependence size_dependence(const Node& node, const Target& /*target*/) {
  const bool is_volume = node.is_pool() && node.rank() == 3;
  if (!is_volume && !node.indices) return {};
  return {.few_images = 1, .few_channels = node.indices ? 1 : 0};
}

}  // namespace poolproof::detail::mnn_rules
