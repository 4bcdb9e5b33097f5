// Where OpenCV's DNN module departs from the text.
#pragma once

#include <string_view>

#include <poolproof/runtimes/onnx/reading.hpp>

namespace poolproof::detail::opencv_rules {

using onnx_rules::Reading;

// The releases that changed the rules.
inline constexpr Version kernel_from_weight = {4, 11, 0};
inline constexpr Version new_engine = {5, 0, 0};
inline constexpr Version follows_text = {5, 1, 0};

/// What SAME pads at either end of an axis of `size` cells, in the layers of the 4.x engine.
constexpr Index classic_same_pad(Index size, Index extent, Index stride) {
  return stride <= extent ? (extent - 1 - (size - 1) % stride) / 2 : 0;
}

/// A maximum without input is 0 there, unless it is the depth that it lacks.
constexpr Result<Plan> finish_classic_maximum(Reading& r) {
  r.pool.empty = Empty::zero;
  const bool erratic =
      r.node.indices ? has_empty_window(r.pool) : find_empty_window(r.pool.axis[0]) >= 0;
  return erratic ? r.unknown() : r.finish();
}

constexpr Result<Plan> plan_classic_pool(Reading& r) {
  const Node& node = r.node;
  if (node.rank() == 1 && node.is_same())
    return r.refuses("auto_pad", name(node.auto_pad), " in 1-D");
  if (r.has_long_pads() || (node.indices && node.rank() == 1)) return r.unknown();
  for (int i = 0; i < node.rank(); ++i) {
    Slide slide = node.slide(i);
    slide.dilation = 1;
    if (node.rank() == 1) slide.pads.end = slide.pads.begin;
    if (slide.slack() < 0 && !node.is_same()) return r.refuses_long_kernel();
    const bool rounds_up = node.ceil_mode != 0 && !node.has_auto_pad();
    Index outputs = rounds_up ? ceil_outputs(slide) : floor_outputs(slide);
    if (slide.pads.end > 0 && (outputs - 1) * slide.stride >= slide.input + slide.pads.end)
      --outputs;
    if (node.is_same()) {
      const Index pad = classic_same_pad(slide.input, slide.kernel, slide.stride);
      slide.pads = {pad, pad};
      outputs = ceil_div(slide.input, slide.stride);
    }
    r.set_windows(i, slide, outputs);
  }
  r.count_indices_by_plane();
  if (node.is_maximum()) return finish_classic_maximum(r);
  r.pool.divisor = r.target.is_from_torch() ? Divisor::padded_taps : Divisor::real_taps;
  r.pool.empty = Empty::nan_if_flush;
  return node.rank() == 1 && has_empty_window(r.pool) ? r.garbage() : r.finish();
}

/// From 5.0, a MaxPool with indices has a kernel of its own.
constexpr Result<Plan> plan_indexed_maximum(Reading& r) {
  const Node& node = r.node;
  if (node.rank() != 2) return r.refuses("indices", "requested", " but in 2-D");
  if (node.is_same() || (node.input[0] > 1 && !r.is_since(follows_text))) return r.unknown();
  for (int i = 0; i < 2; ++i) {
    if (r.is_since(follows_text)) {
      r.set_windows_within_input(i, node.slide(i));
    } else {
      r.set_windows(i, node.slide(i));
    }
  }
  return finish_classic_maximum(r);
}

constexpr Result<Plan> plan_pool(Reading& r) {
  const Node& node = r.node;
  if (node.operation == Operation::lp_pool && (node.global || !r.is_since(follows_text)))
    return r.lacks_operator();
  if (node.global && node.rank() == 3 && !r.is_since(follows_text))
    return r.lacks_operator(" in 3-D");
  if (node.global) return r.as_written();
  if (!r.is_since(new_engine)) return plan_classic_pool(r);
  if (node.indices) return plan_indexed_maximum(r);
  for (int i = 0; i < node.rank(); ++i) {
    Slide slide = node.auto_padded_slide(i);
    if (node.is_same()) {
      if (!r.is_since(follows_text)) slide.pads = split(slide.kernel - 1, true);
      r.set_windows(i, slide, ceil_div(slide.input, slide.stride));
    } else if (r.is_since(follows_text)) {
      r.set_windows_within_input(i, slide);
    } else {
      r.set_windows(i, slide);
    }
  }
  const bool by_producer = r.target.default_omitted() && r.target.is_from_torch();
  if (node.is_average() && (node.count_include_pad != 0 || by_producer)) {
    r.pool.divisor = Divisor::padded_taps;
    if (!r.is_since(follows_text)) r.count_whole_kernel();
  }
  return r.finish();
}

constexpr Status check_kernel_shape(const Reading& r) {
  if (r.node.has_kernel_shape || r.is_since(kernel_from_weight)) return {};
  return r.refuses("kernel_shape", "absent");
}

/// Some kernels take a weight of one cell to mean that the output has the input's cells.
constexpr bool is_padded_pointwise(const Node& node) {
  return node.is_pointwise() && !all_equal(node.pads, 0);
}

/// The 4.x kernel for 3x3 depthwise layers takes a pad of 1 to be a whole step of the dilation.
constexpr bool misreads_border(const Node& node) {
  for (int i = 0; node.is_depthwise() && node.rank() < 3 && i < node.rank(); ++i) {
    const Slide slide = node.auto_padded_slide(i);
    if (slide.kernel == 3 && slide.dilation > 1 &&
        (node.is_same() || slide.pads.begin == 1 || slide.pads.end == 1))
      return true;
  }
  return false;
}

constexpr Result<Plan> plan_conv(Reading& r) {
  const Node& node = r.node;
  POOLPROOF_TRY(check_kernel_shape(r));
  if (r.is_since(follows_text)) return r.as_written();
  const bool classic = !r.is_since(new_engine);
  for (int i = 0; i < node.rank(); ++i) {
    Slide slide = node.slide(i);
    if (node.rank() == 1 && classic) slide.pads.end = slide.pads.begin;
    if (!node.is_same()) {
      r.set_windows(i, slide);
      continue;
    }
    const Index pad = classic ? classic_same_pad(slide.input, slide.kernel, slide.stride)
                              : (slide.kernel - 1) / 2;
    slide.pads = {pad, pad};
    r.set_windows(i, slide, ceil_div(slide.input, slide.stride));
  }
  return (classic ? misreads_border(node) : is_padded_pointwise(node)) ? r.garbage() : r.finish();
}

constexpr Status check_conv_transpose(const Reading& r) {
  const Node& node = r.node;
  const bool sized = !node.output_shape.empty();
  POOLPROOF_TRY(check_kernel_shape(r));
  if (sized && (node.has_auto_pad() || !node.has_strides) && !r.is_since(follows_text))
    return r.refuses("output_shape", node.output_shape, " with auto_pad or without strides");
  if (r.is_since(new_engine)) return {};
  if (node.rank() != 2) return r.lacks_operator(" but in 2-D");
  if (node.has_uneven_pads()) return r.refuses("pads", node.pads);
  return sized ? Status{} : r.check_output_padding();
}

constexpr Result<Plan> plan_conv_transpose(Reading& r) {
  POOLPROOF_TRY(check_conv_transpose(r));
  const Node& node = r.node;
  const bool sized = !node.output_shape.empty();
  const bool classic = !r.is_since(new_engine);
  for (int i = 0; i < node.rank(); ++i) {
    ConvAxis& axis = r.conv.spatial(i);
    const Margins pads = node.slide(i).pads;
    if (classic) axis.dilation = 1;
    if (r.is_since(follows_text) && (sized || node.is_same())) {
      const Index size = sized ? node.output_shape[i] : axis.input * axis.stride;
      const Index total = (sized ? axis.uncropped() : r.full_length(i)) - size;
      r.set_crop(i, split(max(total, 0), node.is_upper()).begin, size);
    } else if (sized) {
      r.set_crop(i, pads.begin, axis.uncropped() + (classic ? 0 : 1) - pads.begin - pads.end);
    } else if (node.is_same()) {
      const Index size = (axis.input - 1) * axis.stride + 1 + node.output_padding[i];
      const Index rest = axis.stride > axis.kernel * axis.dilation ? 0 : (size - 1) % axis.stride;
      r.set_crop(i,
                 classic ? classic_same_pad(size, axis.extent(), axis.stride)
                         : (axis.extent() - 1 - rest) / 2,
                 size);
    } else {
      r.set_crop(i, pads);
    }
  }
  return classic && is_padded_pointwise(node) ? r.garbage() : r.finish();
}

constexpr Result<Plan> plan_unpool(Reading& r) {
  if (!r.is_since(new_engine)) return r.lacks_operator();
  if (!r.node.output_shape.empty()) return r.refuses("output_shape", r.node.output_shape);
  if (r.node.rank() == 2 && r.node.input[0] * r.node.input[1] == 1) return r.unknown();
  return r.lacks_operator(" but for one plane of two axes");
}

constexpr std::string_view fusion_fault(const Node& node, const Neighbour& other, Version version) {
  if (at_least(version, new_engine) || node.operation != Operation::conv_transpose ||
      node.group == 1 || other.is_before || other.op_type != "BatchNormalization")
    return {};
  return "OpenCV 4 folds a BatchNormalization into a ConvTranspose as if that had one group.";
}

constexpr SizeDependence size_dependence(const Node& node, const Target& /*target*/) {
  return {.few_images = node.indices ? 1 : 0, .few_channels = node.indices ? 1 : 0};
}

}  // namespace poolproof::detail::opencv_rules
