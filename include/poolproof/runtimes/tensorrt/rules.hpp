// TensorRT behind its ONNX parser. None of this has been run: the formulas are those of NvInfer.h,
// and the attribute handling is that of the onnx-tensorrt sources up to 10.1.
#pragma once

#include <cstdint>
#include <string_view>

#include <poolproof/core/pool_difference.hpp>
#include <poolproof/runtimes/descriptor.hpp>

namespace poolproof::detail::tensorrt_rules {

inline constexpr std::string_view who = "TensorRT";

/// TensorRT's deconvolution has no output padding, so the parser has to emulate it.
enum class OutputPadding : std::uint8_t {
  ignored,  ///< What users of 5.0 to 5.1.6 reported; the parser's source does not explain it.
  clears_end_pad,  ///< The end pad becomes 0, which is right only where the two are equal.
  honoured,
};

struct Release {
  Version since;
  OutputPadding output_padding;
  bool has_ceil_mode;
  bool has_count_include_pad;
  bool has_dilated_deconvolution;
};

// clang-format off
inline constexpr Release releases[] = {
//  since    output_padding                 ceil   count_include_pad  dilated deconvolution
    {{5, 0}, OutputPadding::ignored,        false, false,             false},
    {{6, 0}, OutputPadding::clears_end_pad, true,  false,             false},
    {{7, 0}, OutputPadding::honoured,       true,  true,              false},
    {{7, 1}, OutputPadding::honoured,       true,  true,              true},
};
// clang-format on

/// The major versions whose header and parser were read, oldest first.
inline constexpr Version known_majors[] = {{5}, {6}, {7}, {8}, {10}};

constexpr Release find_release(Version version) {
  Release found = releases[0];
  for (const Release& release : releases) {
    if (at_least(version, release.since)) found = release;
  }
  return found;
}

constexpr Evidence evidence(const Target& target) {
  const Version version = target.version();
  const bool read = version.major == Version::any || (version.major >= 5 && version.major <= 10);
  return read ? Evidence::documented : Evidence::assumed;
}

constexpr Status refuse_dilation(const Node& node) {
  if (all_equal(node.dilations, 1)) return {};
  return refused(Cause::attribute_unsupported, {"dilations"}, " is ", node.dilations,
                 ", but this TensorRT allows only 1 for ", node.op_type);
}

constexpr Result<Plan> plan_pool(const Node& node, const Release& release, Provenance known) {
  POOLPROOF_TRY(refuse_dilation(node));
  if (node.ceil_mode != 0 && !release.has_ceil_mode) {
    return refused(Cause::attribute_unsupported, {"ceil_mode"}, " is ", node.ceil_mode,
                   ", but TensorRT supports it from version 6");
  }
  if (node.indices) {
    return refused(Cause::attribute_unsupported, {"indices"},
                   " is requested, but TensorRT's pooling layer has one output");
  }
  PoolPlan p = node.pool_plan();
  if (!release.has_count_include_pad) p.divisor = Divisor::real_taps;
  known.quirks.add(Cause::count_include_pad_ignored,
                   node.count_include_pad != 0 && !release.has_count_include_pad);
  for (int i = 0; i < p.rank; ++i) {
    const Slide slide = node.auto_padded_slide(i);
    const bool rounds_up = node.ceil_mode != 0 && !node.is_same();
    const Index outputs = rounds_up ? ceil_outputs(slide) : floor_outputs(slide);
    if (outputs < 1) return kernel_too_long({"kernel_shape", i}, slide, outputs, 1, who);
    p.spatial(i) = slide.axis(outputs);
    known.quirks.add(Cause::last_window_kept,
                     rounds_up && outputs != drop_overhanging_window(outputs, slide));
    known.quirks.add(Cause::ceil_mode_with_auto_pad,
                     node.has_auto_pad() && outputs != floor_outputs(slide));
    known.doubt_if(node.has_negative_same_total(i), Cause::negative_same_pad);
    known.doubt_if(p.divisor == Divisor::padded_taps && overhangs(outputs, slide),
                   Cause::overhang_divisor);
  }
  known.doubt_if(has_empty_window(p), Cause::empty_window);
  return PlanAccess::make(p, known);
}

constexpr Result<Plan> plan_conv(const Node& node, Provenance known) {
  POOLPROOF_TRY(check_channels(node));
  ConvPlan p = node.conv_plan();
  for (int i = 0; i < p.rank; ++i) {
    const Slide slide = node.auto_padded_slide(i);
    ConvAxis& axis = p.spatial(i);
    axis.output = floor_outputs(slide);
    axis.begin = slide.pads.begin;
    if (axis.output < 1) return kernel_too_long({"kernel_shape", i}, slide, axis.output, 1, who);
    known.doubt_if(node.has_negative_same_total(i), Cause::negative_same_pad);
  }
  return PlanAccess::make(p, known);
}

/// With auto_pad, the parser looks at neither output_padding nor output_shape.
constexpr Margins auto_crop(const Node& node, int i, const ConvAxis& axis, CauseSet& quirks) {
  const bool sized = !node.output_shape.empty();
  quirks.add(Cause::output_shape_ignored, sized);
  quirks.add(Cause::output_padding_ignored, !sized && node.output_padding[i] != 0);
  if (!node.is_same()) return {};
  quirks.add(Cause::same_transpose_short, !sized && axis.extent() < axis.stride);
  return split(max(axis.extent() - axis.stride, 0), node.is_upper());
}

constexpr Margins explicit_crop(const Node& node, int i, const Release& release,
                                Provenance& known) {
  const Margins pads = node.slide(i).pads;
  const Margins honoured = {pads.begin, pads.end - node.output_padding[i]};
  if (release.output_padding == OutputPadding::honoured || all_equal(node.output_padding, 0)) {
    return honoured;
  }
  const bool ignored = release.output_padding == OutputPadding::ignored;
  const Margins crop = {pads.begin, ignored ? pads.end : 0};
  if (ignored && known.evidence == Evidence::documented) known.evidence = Evidence::reported;
  known.quirks.add(Cause::output_padding_ignored, crop != honoured);
  return crop;
}

constexpr Result<Plan> plan_conv_transpose(const Node& node, const Release& release,
                                           Provenance known) {
  POOLPROOF_TRY(check_channels(node));
  if (!release.has_dilated_deconvolution) POOLPROOF_TRY(refuse_dilation(node));
  POOLPROOF_TRY(refuse_output_shape_rank(node, who));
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
      if (!release.has_dilated_deconvolution) known.evidence = Evidence::assumed;
    }
    axis.begin = crop.begin;
    axis.output = axis.uncropped() - crop.begin - crop.end;
    if (axis.output < 1) return cropped_away({"pads", i}, crop.begin, axis.output, 1, who);
  }
  return PlanAccess::make(p, known);
}

/// The parser builds LpPool from an average that counts padding, and GlobalLpPool from powers that
/// keep their signs.
constexpr Result<Plan> plan_lp_pool(Node node, Version version, Provenance known) {
  if (!at_least(version, node.global ? Version{7, 0} : Version{7, 2})) {
    return refused(Cause::no_operator, {"layer"}, " is ", node.op_type,
                   ", which TensorRT has from version ", node.global ? "7.0" : "7.2");
  }
  if (!node.global && node.p > 2) {
    return refused(Cause::attribute_unsupported, {"p"}, " is ", node.p,
                   ", but TensorRT allows only 1 and 2");
  }
  if (!at_least(version, {10, 0})) {
    known.quirks.add(Cause::ceil_mode_ignored, node.ceil_mode != 0);
    node.ceil_mode = 0;
  }
  node.count_include_pad = 1;
  const Result<Plan> average = plan_pool(node, find_release(version), known);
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
  const Release release = find_release(target.version());
  const Provenance known(evidence(target), Promise::windows);
  switch (node.operation) {
    case Operation::average_pool:
    case Operation::max_pool:
      return plan_pool(node, release, known);
    case Operation::lp_pool:
      return plan_lp_pool(node, target.version(), known);
    case Operation::conv:
      return plan_conv(node, known);
    case Operation::conv_transpose:
      return plan_conv_transpose(node, release, known);
    case Operation::max_unpool:
      return refused(Cause::no_operator, {"layer"}, " is MaxUnpool, which TensorRT does not have");
  }
  return unknown_operation(node);
}

}  // namespace poolproof::detail::tensorrt_rules
