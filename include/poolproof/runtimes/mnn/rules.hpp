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

/// The kernel for indices stops at the first tap that lies outside the input.
constexpr void stop_outside(Reading& r, int i) {
  PoolAxis& axis = r.pool.spatial(i);
  if (axis.output < 1) return;
  r.known.quirks.add(Cause::empty_window, find_empty_window(axis) >= 0);
  r.known.quirks.add(Cause::padded_windows_skipped, axis.pad_begin > 0);
  axis.skips_padded = true;
  r.pool.empty = Empty::far_below;
}

/// A 3-D pool is two 2-D ones, and only the first image is copied from one to the other.
constexpr Result<Plan> finish_pool(Reading& r) {
  if (r.node.rank() < 3 || r.node.input[0] == 1) return r.finish();
  // If the first changes nothing, the stale memory can be a copy of its input, and so be right.
  const auto copies = [](const PoolAxis& axis) {
    return axis.output == axis.input && axis.window(0).count == 1 &&
           axis.window(axis.output - 1).count == 1;
  };
  if (copies(r.pool.axis[1]) && copies(r.pool.axis[2])) return r.garbage();
  r.known.set_stray(Cause::first_image_only);
  return r.finish();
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
  return finish_pool(r);
}

constexpr Result<Plan> plan_global_pool(Reading& r) {
  const Node& node = r.node;
  for (int i = 0; i < node.rank(); ++i) r.set_windows(i, node.slide(i));
  if (node.operation != Operation::lp_pool) return finish_pool(r);
  // The norm goes through a 2-D average, which leaves a third axis as it is.
  if (node.rank() == 3 && node.input[4] > 1) {
    r.set_windows(2, {node.input[4], 1, 1, 1, {}});
    r.known.promise = Promise::shape;
  }
  return r.finish();
}

constexpr Result<Plan> plan_pool(Reading& r) {
  const Node& node = r.node;
  if (node.global) return plan_global_pool(r);
  if (node.indices && node.rank() == 3) return r.fails("indices", "requested", " in 3-D");
  r.count_indices_by_plane();
  if (node.rank() == 3) return plan_volume_pool(r);
  if (!node.has_strides) {
    return node.has_auto_pad() ? r.refuses("strides", "absent")
                               : r.crashes("strides", "absent", "");
  }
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
    if (node.indices) {
      stop_outside(r, i);
    } else {
      repeat_edge(r, i);
    }
  }
  choose_divisor(r);
  return r.finish();
}

/// The converter tells the number of axes by kernel_shape alone.
constexpr Status check_kernel_shape(const Reading& r) {
  if (r.node.rank() < 3 || r.node.has_kernel_shape) return {};
  return r.refuses("kernel_shape", "absent", " in 3-D");
}

/// The windows along a depth of `length` are counted again, without the dilation. If the counts
/// differ, taps and channels get each other's data.
constexpr bool miscounts_depth(const Node& node, Index length, Index windows) {
  return node.rank() == 3 && (length - node.kernel_shape[0]) / node.strides[0] + 1 != windows;
}

/// With groups, a few taps of the depth that are as many as its cells can pass for a plain copy.
constexpr bool mistakes_depth_for_copy(const Node& node, const ConvAxis& depth) {
  if (node.group == 1 || node.is_depthwise() || depth.output * depth.kernel != depth.input)
    return false;
  if (depth.output == 1) return depth.begin > 0;
  return depth.kernel == 1 && depth.stride > 1;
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
  const bool miscounts = miscounts_depth(node, node.slide(0).padded(), r.conv.spatial(0).output);
  return skips_input || miscounts || mistakes_depth_for_copy(node, r.conv.axis[0]) ? r.garbage()
                                                                                   : r.finish();
}

/// A 3-D layer becomes a 2-D one for each tap of the depth, and only the last of them adds the
/// bias. The converter keeps the first group's bias, and reads past its end for the other groups.
constexpr void misplace_bias(Reading& r) {
  if (r.node.rank() < 3 || !r.target.bias()) return;
  r.conv.bias_with_last_tap = r.conv.axis[0].missed_by_last_tap() >= 0;
  r.known.quirks.add(Cause::bias_misplaced, r.conv.bias_with_last_tap);
  if (r.node.group > 1) r.known.set_stray(Cause::bias_misplaced);
}

/// How many taps the depthwise kernel counts for input `cell`. It may be negative.
constexpr Index depthwise_taps(const ConvAxis& axis, Index cell) {
  const Index start = cell * axis.stride - axis.begin;
  const auto taps_in = [&](Index length) { return (length + axis.dilation - 1) / axis.dilation; };
  return min(axis.kernel, taps_in(axis.output - start)) - max(taps_in(-start), 0);
}

constexpr bool has_negative_taps(const ConvAxis& axis) {
  return min(depthwise_taps(axis, 0), depthwise_taps(axis, axis.input - 1)) < 0;
}

/// Whether the first input cell that is not cropped away reaches an output.
constexpr bool has_taps(const ConvAxis& axis) {
  return depthwise_taps(axis, min(ceil_div(max(axis.begin, 0), axis.stride), axis.input - 1)) > 0;
}

/// Whether the values of a ConvTranspose are wrong, or the process dies.
constexpr bool is_erratic(const Reading& r) {
  const Node& node = r.node;
  if (miscounts_depth(node, r.full_length(0), node.input[2])) return true;
  // A bias is read even where the node has none. Often the memory there holds zeros.
  if (node.rank() == 3) return node.group > 1 && !r.target.bias();
  // The depthwise kernel takes output_shape for its weights.
  return node.is_depthwise() && !node.output_shape.empty();
}

constexpr Result<Plan> plan_conv_transpose(Reading& r) {
  const Node& node = r.node;
  const bool sized = !node.output_shape.empty();
  if (sized && node.rank() == 3 && !node.has_kernel_shape)
    return r.fails("output_shape", node.output_shape, " in 3-D without kernel_shape");
  if (sized && node.rank() < 3 && node.group > 1 && !node.is_depthwise())
    return r.fails("output_shape", node.output_shape, " if there are groups");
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
  misplace_bias(r);
  const auto& [depth, height, width] = r.conv.axis;
  if (node.is_depthwise() && min(depth.output, min(height.output, width.output)) > 0 &&
      (has_negative_taps(height) || has_negative_taps(width))) {
    if (sized || !has_taps(height) || !has_taps(width)) return r.garbage();
    return r.crashes("pads", node.pads, " if the layer is depthwise");
  }
  return is_erratic(r) ? r.garbage() : r.finish();
}

constexpr std::string_view fusion_fault(const Node& node, const Neighbour& other,
                                        Version /*version*/) {
  if (!is_convolution(node.operation)) return {};
  const bool transposed = node.operation == Operation::conv_transpose;
  if (other.is_before) {
    if (other.op_type != "Pad" || transposed || node.rank() == 3) return {};
    if (node.group == 1 || node.is_depthwise()) return {};
    return "MNN may not load a model in which it has folded a Pad into a Conv with groups.";
  }
  const bool is_norm = other.op_type == "BatchNormalization";
  if (node.rank() < 3 || !(is_norm || other.op_type == "Relu" || other.op_type == "Clip"))
    return {};
  if (is_norm && transposed &&
      (node.kernel_shape[0] > 1 || node.strides[0] > 1 || node.output_padding[0] > 0 ||
       node.group > 1)) {
    return "MNN folds the BatchNormalization into the bias of a 3-D ConvTranspose, which it adds "
           "to some outputs only.";
  }
  if (other.is_output) {
    return "MNN folds the nodes that follow into a 3-D convolution, and then does not find the "
           "model's output.";
  }
  return {};
}

constexpr SizeDependence size_dependence(const Node& node, const Target& /*target*/) {
  const bool is_volume = node.is_pool() && node.rank() == 3;
  if (!is_volume && !node.indices) return {};
  return {.few_images = 1, .few_channels = node.indices ? 1 : 0};
}

}  // namespace poolproof::detail::mnn_rules
