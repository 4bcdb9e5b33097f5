// TensorRT behind its ONNX parser. Only TensorRT-RTX has been run, and it gives no values without a
// GPU. For the others, the formulas are those of NvInfer.h, and the attribute handling is that of
// the onnx-tensorrt sources up to 10.1.
#pragma once

#include <string_view>

#include <poolproof/core/pool_difference.hpp>
#include <poolproof/runtimes/descriptor.hpp>
#include <poolproof/runtimes/tensorrt/releases.hpp>

namespace poolproof::detail::tensorrt_rules {

inline constexpr std::string_view who = "TensorRT";

constexpr Evidence evidence(const Target& target) {
  const Version version = target.version();
  if (Release(target).is_rtx()) return measured_if_among(recorded_rtx, version);
  const bool read = version.major == Version::any || (version.major >= 5 && version.major <= 11);
  return read ? Evidence::documented : Evidence::assumed;
}

/// A pool's window has at most so many cells.
constexpr Index most_window_cells(int rank) { return rank == 3 ? 31'622'776 : 99'999; }

/// A window whose sides are all at most this long is within that limit.
constexpr Index safe_window_side(int rank) { return rank == 1 ? most_window_cells(1) : 316; }

/// Where the kernel follows a dynamic size, the limit on its cells would couple the axes. So there
/// each side is judged by itself, and one that is not safe leaves the answer open.
constexpr bool has_open_kernel(const Node& node, const Release& release) {
  return node.fitted && !node.global && release.is_dynamic();
}

constexpr Status refuse_dilation(const Node& node) {
  if (all_equal(node.dilations, 1)) return {};
  return refused(Cause::attribute_unsupported, {"dilations"}, " is ", node.dilations,
                 ", but this TensorRT allows only 1 for ", node.op_type);
}

/// The pads as they are written also apply with VALID.
constexpr Slide padded_slide(const Node& node, int i) {
  return node.is_same() ? node.auto_padded_slide(i) : node.slide(i);
}

constexpr Status check_pool(const Node& node, const Release& release) {
  POOLPROOF_TRY(refuse_dilation(node));
  if (node.ceil_mode != 0 && !release.has_ceil_mode()) {
    return refused(Cause::attribute_unsupported, {"ceil_mode"}, " is ", node.ceil_mode,
                   ", but TensorRT supports it from version 6");
  }
  if (node.indices) {
    return refused(Cause::attribute_unsupported, {"indices"},
                   " is requested, but TensorRT's pooling layer has one output");
  }
  if (node.rank() == 3 && !release.has_volume_pools()) {
    return refused(Cause::no_operator, {"layer"}, " pools in 3-D, which TensorRT has from 6");
  }
  if (node.global) return {};
  if (element_count(node.kernel_shape) > most_window_cells(node.rank()) &&
      !has_open_kernel(node, release)) {
    return refused(Cause::window_too_large, {"kernel_shape"}, " is ", node.kernel_shape,
                   ", but TensorRT-RTX allows a window ", most_window_cells(node.rank()), " cells",
                   release.is_rtx() ? "" : ", and TensorRT is taken to do so too");
  }
  for (int i = 0; node.is_average() && i < min(node.rank(), 2); ++i) {
    const Index more = node.pads[node.rank() + i] - node.pads[i];
    if (more == 0 || more == 1 || release.has_any_average_pads()) continue;
    return refused(Cause::attribute_unsupported, {"pads"}, " is ", node.pads,
                   ", but before 8.5 an average's end pad must be its begin pad, or one more");
  }
  return {};
}

/// The documents do not say whether the overhang counts. Users of one release saw that it does.
constexpr void count_overhang(PoolAxis& axis, const Slide& slide, const Release& release,
                              Provenance& known) {
  const bool matters = overhangs(axis.output, slide);
  if (!release.counts_overhang()) return known.doubt_if(matters, Cause::overhang_divisor);
  axis.limit = no_limit;
  known.quirks.add(Cause::whole_kernel_divisor, matters);
  if (matters) known.evidence = Evidence::reported;
}

constexpr Result<Plan> plan_pool(const Node& node, const Release& release, Provenance known) {
  POOLPROOF_TRY(check_pool(node, release));
  PoolPlan p = node.pool_plan();
  if (!release.has_count_include_pad()) p.divisor = Divisor::real_taps;
  known.quirks.add(Cause::count_include_pad_ignored,
                   node.count_include_pad != 0 && !release.has_count_include_pad());
  for (int i = 0; i < p.rank; ++i) {
    const Slide slide = padded_slide(node, i);
    const bool rounds_up = node.ceil_mode != 0 && !node.is_same();
    const Index outputs = rounds_up ? ceil_outputs(slide) : floor_outputs(slide);
    const Index least = release.is_like_rtx() ? 0 : 1;
    if (outputs < least) return kernel_too_long({"kernel_shape", i}, slide, outputs, least, who);
    const Index overhang = max((outputs - 1) * slide.stride - slide.slack(), 0);
    const Index pad = max(slide.pads.begin, slide.pads.end + overhang);
    if (release.is_like_rtx() && node.is_average() && node.count_include_pad == 0 &&
        pad >= slide.kernel) {
      return refused(Cause::pad_too_large, {"pads", i}, " and ceil_mode make a padding of ", pad,
                     ", but without count_include_pad TensorRT needs it below the kernel, ",
                     slide.kernel);
    }
    p.spatial(i) = slide.axis(outputs);
    known.quirks.add(Cause::last_window_kept,
                     rounds_up && outputs != drop_overhanging_window(outputs, slide));
    known.quirks.add(Cause::ceil_mode_with_auto_pad,
                     node.has_auto_pad() && outputs != floor_outputs(slide));
    known.doubt_if(node.has_negative_same_total(i), Cause::negative_same_pad);
    known.doubt_if(has_open_kernel(node, release) && slide.kernel > safe_window_side(p.rank),
                   Cause::window_too_large);
    if (p.divisor == Divisor::padded_taps) count_overhang(p.spatial(i), slide, release, known);
  }
  known.doubt_if(has_empty_window(p), Cause::empty_window);
  return PlanAccess::make(p, known);
}

constexpr Result<Plan> plan_conv(const Node& node, const Release& release, Provenance known) {
  POOLPROOF_TRY(check_channels(node));
  ConvPlan p = node.conv_plan();
  for (int i = 0; i < p.rank; ++i) {
    const Slide slide = padded_slide(node, i);
    ConvAxis& axis = p.spatial(i);
    axis.output = floor_outputs(slide);
    axis.begin = slide.pads.begin;
    const Index least = release.is_like_rtx() ? 0 : 1;
    if (axis.output < least)
      return kernel_too_long({"kernel_shape", i}, slide, axis.output, least, who);
    known.doubt_if(node.has_negative_same_total(i), Cause::negative_same_pad);
  }
  return PlanAccess::make(p, known);
}

/// With auto_pad, the parser looks at neither output_padding nor output_shape.
constexpr Margins auto_crop(const Node& node, int i, const ConvAxis& axis, CauseSet& quirks) {
  const bool sized = !node.output_shape.empty();
  quirks.add(Cause::output_shape_ignored, sized);
  quirks.add(Cause::output_padding_ignored, !sized && node.output_padding[i] != 0);
  if (!node.is_same()) return node.slide(i).pads;
  quirks.add(Cause::same_transpose_short, !sized && axis.extent() < axis.stride);
  return split(max(axis.extent() - axis.stride, 0), node.is_upper());
}

constexpr Margins explicit_crop(const Node& node, int i, const Release& release,
                                Provenance& known) {
  const Margins pads = node.slide(i).pads;
  const Margins honoured = {pads.begin, pads.end - node.output_padding[i]};
  if (release.output_padding() == OutputPadding::honoured || all_equal(node.output_padding, 0)) {
    return honoured;
  }
  const bool ignored = release.output_padding() == OutputPadding::ignored;
  const Margins crop = {pads.begin, ignored ? pads.end : 0};
  if (ignored && known.evidence == Evidence::documented) known.evidence = Evidence::reported;
  known.quirks.add(Cause::output_padding_ignored, crop != honoured);
  return crop;
}

constexpr Status check_conv_transpose(const Node& node, const Release& release) {
  POOLPROOF_TRY(check_channels(node));
  if (!release.has_dilated_deconvolution()) POOLPROOF_TRY(refuse_dilation(node));
  if (node.is_same() && node.output_shape.empty() && !release.has_same_deconvolution()) {
    return refused(Cause::attribute_unsupported, {"auto_pad"}, " is ", name(node.auto_pad),
                   ", which TensorRT takes for ConvTranspose from version 7");
  }
  if (release.is_rtx() && !all_equal(node.strides, 1) && !all_equal(node.dilations, 1)) {
    return refused(Cause::attribute_unsupported, {"dilations"}, " is ", node.dilations,
                   ", but TensorRT-RTX builds no ConvTranspose with both strides and dilations");
  }
  if (!node.output_shape.empty() && !node.has_auto_pad() && release.is_like_rtx() &&
      ((node.rank() == 1 && node.output_shape[0] != 1) || release.is_dynamic())) {
    return refused(Cause::attribute_unsupported, {"output_shape"}, " is ", node.output_shape,
                   ", which TensorRT does not take ",
                   release.is_dynamic() ? "with dynamic sizes" : "in 1-D");
  }
  return refuse_output_shape_rank(node, who);
}

constexpr Result<Plan> plan_conv_transpose(Node node, const Release& release, Provenance known) {
  if (release.takes_whole_output_shape() && node.output_shape.size() == node.input.size())
    node.output_shape = spatial_sizes(node.output_shape);
  POOLPROOF_TRY(check_conv_transpose(node, release));
  ConvPlan p = node.conv_plan();
  for (int i = 0; i < p.rank; ++i) {
    ConvAxis& axis = p.spatial(i);
    Margins crop;
    if (node.has_auto_pad()) {
      crop = auto_crop(node, i, axis, known.quirks);
    } else if (node.output_shape.empty()) {
      crop = explicit_crop(node, i, release, known);
    } else {
      const Index extra = node.output_padding[i];
      const Index total = axis.uncropped() + extra - node.output_shape[i];
      if (total < -1) {
        return refused(Cause::output_shape_too_large, {"output_shape", i}, " is ",
                       node.output_shape[i], ", but TensorRT allows at most ",
                       axis.uncropped() + extra + 1);
      }
      crop = {total / 2, total == -1 ? -1 : total - total / 2 - extra};
      known.quirks.add(Cause::mirrored_crop, total % 2 == 1);
      known.quirks.add(Cause::output_padding_ignored, total == -1 && extra != 0);
      // The parser's handling of output_shape was read from 7.1 on.
      if (!release.has_dilated_deconvolution()) known.evidence = Evidence::assumed;
    }
    axis.begin = crop.begin;
    axis.output = axis.uncropped() - crop.begin - crop.end;
    const Index least = release.is_like_rtx() ? 0 : 1;
    if (axis.output < least) return cropped_away({"pads", i}, crop.begin, axis.output, least, who);
    if (p.rank == 3 && !node.is_same() && crop.begin != max(crop.end, 0) &&
        !release.has_uneven_volume_crops()) {
      return refused(Cause::attribute_unsupported, {"pads", i}, " crops ", crop.begin, " and ",
                     max(crop.end, 0), " cells, but from 7.0 to 8.2 they must be equal in 3-D");
    }
  }
  return PlanAccess::make(p, known);
}

/// The parser builds LpPool from an average that counts padding, and GlobalLpPool from powers that
/// keep their signs.
constexpr Result<Plan> plan_lp_pool(Node node, const Release& release, Provenance known) {
  if (!release.is_since(7, node.global ? 0 : 2)) {
    return refused(Cause::no_operator, {"layer"}, " is ", node.op_type,
                   ", which TensorRT has from version ", node.global ? "7.0" : "7.2");
  }
  if (!node.global && node.p > 2) {
    return refused(Cause::attribute_unsupported, {"p"}, " is ", node.p,
                   ", but TensorRT allows only 1 and 2");
  }
  if (!node.global && node.rank() == 1 && release.is_like_rtx()) {
    return refused(Cause::no_operator, {"layer"},
                   " is LpPool, which TensorRT does not take in 1-D");
  }
  if (!release.is_since(10)) {
    known.quirks.add(Cause::ceil_mode_ignored, node.ceil_mode != 0);
    node.ceil_mode = 0;
  }
  node.count_include_pad = 1;
  const Result<Plan> average = plan_pool(node, release, known);
  POOLPROOF_TRY(average);
  PoolPlan p = PlanAccess::pool(*average);
  p.magnitudes = !node.global;
  return PlanAccess::make(p, PlanAccess::provenance(*average));
}

constexpr Result<Plan> plan(const Node& node, const Target& target) {
  if (node.format.dtype != DType::float32 && node.format.dtype != DType::float16) {
    return unsupported({"dtype"}, " is ", name(node.format.dtype),
                       ", but poolproof knows TensorRT's rules for float32 and float16 only");
  }
  POOLPROOF_TRY(refuse_negative_pads(node, who));
  POOLPROOF_TRY(refuse_empty_input(node.input, 1, who));
  const Release release(target);
  if (node.is_same() && release.refuses_pads_with_same())
    POOLPROOF_TRY(refuse_pads_with_auto_pad(node, who));
  Provenance known(evidence(target), Promise::windows);
  if (release.is_rtx() && node.format.dtype != DType::float32) known.evidence = Evidence::assumed;
  known.quirks.add(Cause::pads_with_auto_pad,
                   node.has_auto_pad() && !node.is_same() && !all_equal(node.pads, 0));
  switch (node.operation) {
    case Operation::average_pool:
    case Operation::max_pool:
      return plan_pool(node, release, known);
    case Operation::lp_pool:
      return plan_lp_pool(node, release, known);
    case Operation::conv:
      return plan_conv(node, release, known);
    case Operation::conv_transpose:
      if (release.is_rtx() && target.dynamic_channels())
        return refused(Cause::attribute_unsupported, {"input"},
                       " has dynamic channels, which TensorRT-RTX does not take for ConvTranspose");
      return plan_conv_transpose(node, release, known);
    case Operation::max_unpool:
      return refused(Cause::no_operator, {"layer"}, " is MaxUnpool, which TensorRT does not have");
  }
  return unknown_operation(node);
}

constexpr SizeDependence size_dependence(const Node& node, const Target& /*target*/) {
  return {.kernels = safe_window_side(node.rank())};
}

}  // namespace poolproof::detail::tensorrt_rules
