// Why two conventions differ. Each cause is one row, with its priority and all of its wording.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <poolproof/verdict.hpp>

namespace poolproof {

/// Why two conventions differ. `describe` gives a sentence for each. Later releases add to the end.
enum class Cause : std::uint8_t {
  none,
  arithmetic,
  other_shape,
  other_windows,
  other_divisor,
  last_window_kept,
  kernel_exceeds_input,
  same_ignores_dilation,
  ceil_mode_with_auto_pad,
  pads_with_auto_pad,
  size_in_float,
  output_padding_ignored,
  output_shape_ignored,
  same_transpose_short,
  same_transpose_long,
  inferred_axes_dropped,
  negative_same_pad,
  mirrored_crop,
  empty_window,
  adaptive_windows,
  whole_kernel_divisor,
  wrong_pad_entry,
  divisor_override_dropped,
  count_include_pad_ignored,
  no_operator,
  opset_too_old,
  opset_too_new,
  attribute_unsupported,
  dtype_unsupported,
  pad_too_large,
  negative_pad,
  empty_tensor,
  dilated_same_conv,
  output_padding_limit,
  output_shape_too_large,
  overhang_divisor,
  contradictory_text,
  cpu_dependent,
  garbage,
  ceil_mode_ignored,
  lp_signed_powers,
  lp_overhang_scaled,
  unpool_index_numbering,
  unpool_output_shape,
  output_shape_too_small,
  shape_not_inferred,
  fused_dilations,
  index_lost,
  dilations_ignored,
  auto_pad_ignored,
  uneven_pads,
  same_pads_misplaced,
  crop_misplaced,
  extra_axis,
  pads_always_counted,
  indices_by_plane,
  window_too_large,
  crash,
  no_rule,
  depends_on_neighbours,
  ceil_mode_always,
  padded_windows_skipped,
  bias_misplaced,
  first_image_only,
  refusal_or_crash,
};

/// What is known about a cause. Only the name and the verdict stay the same between releases.
struct CauseInfo {
  std::string_view name;
  Verdict verdict = Verdict::identical;  ///< The difference that it makes when both sides answer.
  /// Of several causes that explain a difference, the highest is named. No two are equal.
  int priority = 0;
  std::string_view sentence{};

  // For the atlas, which shows the causes that have a title. Code stands between backticks.
  std::string_view title{};
  std::string_view condition{};  ///< A `{}` stands for what `RuntimeInfo::remarks` add to it.
  std::string_view remedy{};

  // For the conformance suite. Each completes "the kernel ...".
  std::string_view shows = "follows another convention";
  std::string_view lacks = "lacks a quirk of the claimed convention";

  bool catch_all = false;       ///< It is named only where no other cause explains the difference.
  bool beyond_windows = false;  ///< It makes outputs differ whose windows and divisors agree.
};

namespace detail {

/// A value that is no enumerator has no name.
constexpr CauseInfo cause_row(Cause cause) {
  switch (cause) {
    case Cause::none:
      return {.name = "none",
              .verdict = Verdict::identical,
              .priority = 0,
              .sentence = "The two agree.",
              .catch_all = true};
    case Cause::arithmetic:
      return {
          .name = "arithmetic",
          .verdict = Verdict::rounding,
          .priority = 10,
          .sentence =
              "The windows and divisors agree, but the order of additions or divisions may differ.",
          .title = "Another order of additions",
          .condition =
              "An average or a convolution, wherever one side fixes no order, sums by columns or "
              "in lanes, or divides once per axis.",
          .remedy =
              "None is needed. For an average with equal bits, `--exact` gives the `ordered_sum` "
              "rewrite.",
          .catch_all = true};
    case Cause::other_shape:
      return {.name = "other_shape",
              .verdict = Verdict::shape,
              .priority = 20,
              .sentence = "The output sizes differ.",
              .title = "ceil_mode other than 0 or 1",
              .condition =
                  "`ceil_mode` is 2 or more and s does not divide n + p − K. Some take it as set, "
                  "and some as not set.",
              .remedy = "Write 0 or 1.",
              .shows = "gives another shape",
              .catch_all = true};
    case Cause::other_windows:
      return {.name = "other_windows",
              .verdict = Verdict::windows,
              .priority = 30,
              .sentence = "Some outputs read other inputs.",
              .shows = "reads other inputs",
              .catch_all = true};
    case Cause::other_divisor:
      return {.name = "other_divisor",
              .verdict = Verdict::divisor,
              .priority = 40,
              .sentence = "Some windows are divided by another number.",
              .shows = "divides by another number",
              .catch_all = true};
    case Cause::last_window_kept:
      return {.name = "last_window_kept",
              .verdict = Verdict::shape,
              .priority = 50,
              .sentence =
                  "With ceil_mode, a last window that starts beyond the input is kept by one side "
                  "and dropped by the other.",
              .title = "Last ceil_mode window kept",
              .condition =
                  "`ceil_mode` is set and the last window would start at n or later, in the end "
                  "padding or beyond it.",
              .remedy =
                  "The `explicit_pads` rewrite: floor mode, with the end pad that gives PyTorch's "
                  "size.",
              .shows = "keeps a last window that starts beyond the input",
              .lacks = "drops a last window that starts beyond the input"};
    case Cause::kernel_exceeds_input:
      return {.name = "kernel_exceeds_input",
              .verdict = Verdict::shape,
              .priority = 60,
              .sentence =
                  "A kernel that is longer than the padded input still gives an output where the "
                  "size formula rounds toward zero.",
              .title = "Kernel longer than the input",
              .condition =
                  "n + p < K, and s does not divide the shortfall. PyTorch's `avg_pool3d` also "
                  "refuses n < k, whatever the padding.",
              .remedy = "Pad the input to at least the kernel's length, or use global pooling.",
              .shows = "gives an output where the kernel exceeds the padded input",
              .lacks = "gives no output where the kernel exceeds the padded input"};
    case Cause::same_ignores_dilation:
      return {
          .name = "same_ignores_dilation",
          .verdict = Verdict::shape,
          .priority = 70,
          .sentence =
              "SAME padding is computed for the undilated kernel, so there is too little of it.",
          .title = "SAME ignores dilation",
          .condition = "A pool has a SAME `auto_pad`, a dilation above 1 and k > 1.",
          .remedy = "The `explicit_pads` rewrite writes out the pads for the dilated kernel.",
          .shows = "computes SAME padding for the undilated kernel",
          .lacks = "computes SAME padding for the dilated kernel"};
    case Cause::ceil_mode_with_auto_pad:
      return {.name = "ceil_mode_with_auto_pad",
              .verdict = Verdict::shape,
              .priority = 80,
              .sentence =
                  "ceil_mode is applied on top of auto_pad, whose sizes should not depend on it.",
              .title = "ceil_mode on top of auto_pad",
              .condition =
                  "`ceil_mode` is set with `auto_pad`, and the windows do not end with the padded "
                  "input: VALID where s does not divide n − K, or SAME with a negative total.",
              .remedy = "Clear `ceil_mode`, as the `explicit_pads` rewrite does.",
              .shows = "applies ceil_mode on top of auto_pad",
              .lacks = "ignores ceil_mode beside auto_pad"};
    case Cause::pads_with_auto_pad:
      return {.name = "pads_with_auto_pad",
              .verdict = Verdict::shape,
              .priority = 90,
              .sentence =
                  "The node has both pads and auto_pad, which the specification forbids; "
                  "implementations choose differently.",
              .title = "Both pads and auto_pad",
              .condition = "The node has `pads`, and an `auto_pad` other than NOTSET.",
              .remedy = "Remove the one that was not meant.",
              .shows = "chooses otherwise between pads and auto_pad"};
    case Cause::size_in_float:
      return {
          .name = "size_in_float",
          .verdict = Verdict::shape,
          .priority = 100,
          .sentence = "The output size is computed in float32, which cannot hold it exactly.",
          .title = "Size computed in float32",
          .condition =
              "A pooled axis is longer than about 10 million cells. Most releases use float32 only "
              "with `ceil_mode`.",
          .remedy =
              "The `explicit_pads` rewrite needs no `ceil_mode`, and `per_axis` no pooling node.",
          .shows = "computes the output size in float32",
          .lacks = "computes sizes exactly"};
    case Cause::output_padding_ignored:
      return {.name = "output_padding_ignored",
              .verdict = Verdict::shape,
              .priority = 110,
              .sentence = "output_padding does not reach the size formula as it should.",
              .title = "output_padding lost",
              .condition =
                  "ConvTranspose has an `output_padding` above 0. Newer parsers lose it only with "
                  "`auto_pad`, or with an `output_shape` one past the natural size.",
              .remedy =
                  "The `explicit_pads` rewrite takes it out of the end pad. Where that is too "
                  "small, `extended_output` appends the cells and adds the bias last.",
              .shows = "ignores output_padding",
              .lacks = "honours output_padding"};
    case Cause::output_shape_ignored:
      return {.name = "output_shape_ignored",
              .verdict = Verdict::shape,
              .priority = 120,
              .sentence = "output_shape does not set the output size.",
              .title = "output_shape ignored",
              .condition =
                  "ConvTranspose has both `output_shape` and `auto_pad`, and they give different "
                  "sizes or crops.",
              .remedy = "The `explicit_pads` or `extended_output` rewrite writes out the crop.",
              .shows = "ignores output_shape",
              .lacks = "honours output_shape"};
    case Cause::same_transpose_short:
      return {.name = "same_transpose_short",
              .verdict = Verdict::shape,
              .priority = 130,
              .sentence =
                  "With SAME padding, ConvTranspose stops at the last cell that the kernel "
                  "reaches, short of input size times stride.",
              .title = "SAME ConvTranspose too short",
              .condition = "ConvTranspose has a SAME `auto_pad`, and K + `output_padding` < s.",
              .remedy = "The `extended_output` rewrite appends the missing cells.",
              .shows = "stops short of input size times stride with SAME padding",
              .lacks = "gives input size times stride with SAME padding"};
    case Cause::same_transpose_long:
      return {.name = "same_transpose_long",
              .verdict = Verdict::shape,
              .priority = 140,
              .sentence =
                  "With SAME padding, output_padding is added on top of input size times stride.",
              .title = "SAME ConvTranspose too long",
              .condition =
                  "ConvTranspose has a SAME `auto_pad` and an `output_padding` above 0, and K + "
                  "`output_padding` > s.",
              .remedy = "The `explicit_pads` or `extended_output` rewrite writes out the crop.",
              .shows = "adds output_padding on top of SAME padding"};
    case Cause::inferred_axes_dropped:
      return {
          .name = "inferred_axes_dropped",
          .verdict = Verdict::shape,
          .priority = 150,
          .sentence =
              "Shape inference loses the spatial axes when output_shape is smaller than the input.",
          .title = "Inference drops axes",
          .condition = "ConvTranspose has an `output_shape` smaller than n on some axis.",
          .remedy = "The `explicit_pads` rewrite replaces `output_shape` with pads.",
          .shows = "loses the spatial axes of a small output_shape"};
    case Cause::negative_same_pad:
      return {.name = "negative_same_pad",
              .verdict = Verdict::windows,
              .priority = 160,
              .sentence =
                  "A stride longer than the kernel makes the total SAME padding negative, which "
                  "may be taken as zero or as a crop.",
              .title = "Negative SAME padding",
              .condition =
                  "`auto_pad` is SAME and (⌈n / s⌉ − 1) s + K < n, which needs s > K. For "
                  "ConvTranspose, K + `output_padding` < s.",
              .remedy =
                  "The `explicit_pads` rewrite takes the total as 0, and `per_axis` needs no "
                  "pooling node.",
              .shows = "takes a negative SAME padding as a crop",
              .lacks = "takes a negative SAME padding as zero"};
    case Cause::mirrored_crop:
      return {.name = "mirrored_crop",
              .verdict = Verdict::windows,
              .priority = 170,
              .sentence =
                  "An odd total crop is split the other way round, so the output is shifted by one "
                  "cell.",
              .title = "Odd crop mirrored",
              .condition = "ConvTranspose has an `output_shape` that crops an odd number of cells.",
              .remedy = "The `explicit_pads` rewrite writes out the crop.",
              .shows = "splits an odd crop the other way round",
              .lacks = "splits an odd crop the other way round"};
    case Cause::empty_window:
      return {.name = "empty_window",
              .verdict = Verdict::windows,
              .priority = 180,
              .sentence =
                  "A window holds no input at all, and implementations fill in different values.",
              .title = "Window without input",
              .condition =
                  "Every tap of a window falls outside the input: dilation steps over it, or the "
                  "window lies in or beyond the padding.",
              .remedy =
                  "For a maximum, the `per_axis` rewrite fills in PyTorch's −inf. Otherwise use "
                  "less padding.",
              .shows = "fills a window without input with another value"};
    case Cause::adaptive_windows:
      return {.name = "adaptive_windows",
              .verdict = Verdict::windows,
              .priority = 190,
              .sentence =
                  "Adaptive windows vary in length or spacing here, which a fixed kernel and "
                  "stride cannot do.",
              .shows = "uses one fixed kernel and stride for adaptive pooling"};
    case Cause::whole_kernel_divisor:
      return {
          .name = "whole_kernel_divisor",
          .verdict = Verdict::divisor,
          .priority = 200,
          .sentence =
              "A ceil_mode window that overhangs the padding is divided by the whole kernel, not "
              "by the cells that lie within the input and its padding.",
          .title = "Divided by the whole kernel",
          .condition =
              "`ceil_mode` and `count_include_pad` are set, s does not divide n + p − K, and the "
              "last window is kept. Where only the optimiser brings it: 2-D, with channels a "
              "multiple of 16.",
          .remedy =
              "The `explicit_pads` rewrite where there is no padding to count. Otherwise "
              "`rescaled_pool` corrects the border, or `zero_border` turns the padding into input.",
          .shows = "divides by the whole kernel",
          .lacks = "leaves a window's overhang out of the divisor"};
    case Cause::wrong_pad_entry:
      return {.name = "wrong_pad_entry",
              .verdict = Verdict::divisor,
              .priority = 210,
              .sentence = "The divisor is clipped with another axis's entry of pads.",
              .title = "Clipped with the wrong pad",
              .condition =
                  "A 2-D or 3-D AveragePool counts padding, and the last window of axis i reaches "
                  "past the smaller of its end pad and `pads[2i + 1]`, which differ. It needs no "
                  "`ceil_mode`.",
              .remedy =
                  "The `zero_border` rewrite turns the padding into input, or `rescaled_pool` "
                  "corrects the border.",
              .shows = "clips the divisor with another axis's entry of pads",
              .lacks = "clips the divisor with each axis's own pad"};
    case Cause::divisor_override_dropped:
      return {.name = "divisor_override_dropped",
              .verdict = Verdict::divisor,
              .priority = 220,
              .sentence =
                  "AveragePool has no divisor_override, so the node divides by the window's size.",
              .title = "divisor_override dropped",
              .condition = "`divisor_override` is not the divisor of every window.",
              .remedy =
                  "The `rescaled_pool` rewrite multiplies by the ratio of the divisors, and "
                  "`per_axis` sums each window and divides by the override.",
              .shows = "ignores divisor_override"};
    case Cause::count_include_pad_ignored:
      return {.name = "count_include_pad_ignored",
              .verdict = Verdict::divisor,
              .priority = 230,
              .sentence =
                  "count_include_pad has no effect, so padding never counts toward the divisor.",
              .title = "count_include_pad ignored",
              .condition = "`count_include_pad` is set and a window reaches the padding.",
              .remedy =
                  "The `zero_border` rewrite turns the padding into input, or `rescaled_pool` "
                  "corrects the border.",
              .shows = "never counts padding toward the divisor",
              .lacks = "honours count_include_pad"};
    case Cause::no_operator:
      return {.name = "no_operator",
              .verdict = Verdict::refused,
              .priority = 240,
              .sentence = "The target has no single operator with these windows.",
              .title = "No such operator",
              .condition =
                  "Adaptive pooling from n to m cells where n mod m is not 0, 1 or m − 1. The "
                  "other way: uneven pads, a dilated average, or a ConvTranspose that derives its "
                  "crop. Also a norm that is no whole number, and a runtime that lacks LpPool, "
                  "GlobalLpPool or MaxUnpool.",
              .remedy =
                  "The `per_axis` rewrite computes adaptive windows at any size; `ordered_sum` "
                  "gives equal bits, and `indexed_maximum` the indices. `lp_as_average` and "
                  "`scatter` need none of those three."};
    case Cause::opset_too_old:
      return {.name = "opset_too_old",
              .verdict = Verdict::refused,
              .priority = 250,
              .sentence = "The layer needs an attribute from a later opset.",
              .title = "Opset too old",
              .condition =
                  "`ceil_mode` or a dilated maximum before opset 10, indices before 8, or "
                  "`count_include_pad` before 7.{}",
              .remedy = "Export at a later opset."};
    case Cause::opset_too_new:
      return {.name = "opset_too_new",
              .verdict = Verdict::refused,
              .priority = 260,
              .sentence = "The runtime does not load this opset.",
              .title = "Opset too new",
              .condition = "The model's opset is past the last one that the release loads.",
              .remedy = "Export at an earlier opset, or use a later release."};
    case Cause::attribute_unsupported:
      return {
          .name = "attribute_unsupported",
          .verdict = Verdict::refused,
          .priority = 270,
          .sentence = "The target does not support an attribute's value.",
          .title = "Attribute not supported",
          .condition = "{}Elsewhere: a flag other than 0 or 1, or an `output_shape` with N and C.",
          .remedy =
              "For a pool, the `explicit_pads` rewrite needs no `ceil_mode`, and `per_axis` no "
              "dilation."};
    case Cause::dtype_unsupported:
      return {.name = "dtype_unsupported",
              .verdict = Verdict::refused,
              .priority = 280,
              .sentence = "The target has no kernel for this element type.",
              .title = "Element type not supported",
              .condition =
                  "The operator has no kernel for the type, such as {}bfloat16 before opset 22.",
              .remedy =
                  "Cast to float32 around the node, or use the `per_axis` rewrite, which needs no "
                  "pooling node."};
    case Cause::pad_too_large:
      return {.name = "pad_too_large",
              .verdict = Verdict::refused,
              .priority = 290,
              .sentence = "The padding is larger than the target allows.",
              .title = "Pad too large",
              .condition = "A pool's pad is above k / 2 (PyTorch){}.",
              .remedy =
                  "Pad the input with a node of its own, as the `zero_border` rewrite does for an "
                  "average. Where the overhang of ceil_mode is to blame, `explicit_pads` drops "
                  "that window."};
    case Cause::negative_pad:
      return {.name = "negative_pad",
              .verdict = Verdict::refused,
              .priority = 300,
              .sentence = "The target does not allow negative padding.",
              .title = "Negative pad",
              .condition = "An entry of `pads` or `output_padding` is below 0.",
              .remedy = "Crop with Slice, or extend with Pad."};
    case Cause::empty_tensor:
      return {.name = "empty_tensor",
              .verdict = Verdict::refused,
              .priority = 310,
              .sentence = "The target does not allow an empty input or output here.",
              .title = "Empty output",
              .condition =
                  "The output would have size 0 or less along a spatial axis: the kernel is too "
                  "long, the crop too large, or another cause shortens it.",
              .remedy =
                  "Feed a larger input, or crop less. Where another cause shortens it, the "
                  "`explicit_pads` rewrite fixes that."};
    case Cause::dilated_same_conv:
      return {.name = "dilated_same_conv",
              .verdict = Verdict::refused,
              .priority = 320,
              .sentence = "The runtime does not allow SAME padding together with dilation.",
              .title = "Dilated SAME Conv",
              .condition =
                  "Conv has a SAME `auto_pad`, which is how `padding='same'` is exported, and a "
                  "dilation above 1.",
              .remedy = "The `explicit_pads` rewrite writes out the pads."};
    case Cause::output_padding_limit:
      return {.name = "output_padding_limit",
              .verdict = Verdict::refused,
              .priority = 330,
              .sentence = "output_padding reaches the stride, which only some conventions allow.",
              .title = "output_padding ≥ stride",
              .condition = "`output_padding` ≥ s. PyTorch allows that below the dilation.",
              .remedy =
                  "The `explicit_pads` rewrite takes it out of the end pad, or `extended_output` "
                  "appends the cells."};
    case Cause::output_shape_too_large:
      return {.name = "output_shape_too_large",
              .verdict = Verdict::refused,
              .priority = 340,
              .sentence =
                  "The requested output is longer than the kernel reaches, and the specification "
                  "does not say where the extra cells go.",
              .title = "output_shape too large",
              .condition = "`output_shape` is above (n − 1) s + K + `output_padding`.",
              .remedy = "The `extended_output` rewrite appends the cells."};
    case Cause::overhang_divisor:
      return {.name = "overhang_divisor",
              .verdict = Verdict::unknown,
              .priority = 350,
              .sentence =
                  "A ceil_mode window overhangs the padding, and the text does not say whether the "
                  "overhang counts toward the divisor.",
              .title = "Overhang left open",
              .condition =
                  "`ceil_mode` and `count_include_pad` are set, and the last window reaches past "
                  "the padding.",
              .remedy =
                  "The `explicit_pads`, `rescaled_pool` or `zero_border` rewrite, none of which "
                  "overhangs."};
    case Cause::contradictory_text:
      return {.name = "contradictory_text",
              .verdict = Verdict::unknown,
              .priority = 360,
              .sentence = "At this opset the text gives two different output sizes for auto_pad.",
              .title = "The text contradicts itself",
              .condition =
                  "AveragePool has `auto_pad` and no `ceil_mode`, and s does not divide n (SAME) "
                  "or n − K + 1 (VALID). Or, before opset 11, a convolution has SAME and s > 1.",
              .remedy = "The `explicit_pads` rewrite, or an opset outside those affected."};
    case Cause::cpu_dependent:
      return {
          .name = "cpu_dependent",
          .verdict = Verdict::unknown,
          .priority = 370,
          .sentence =
              "The optimiser picks a kernel by the CPU's vector width, and the kernels disagree.",
          .title = "Depends on the CPU",
          .condition =
              "A 2-D float32 pool has a multiple of 8 channels that is no multiple of 16, and the "
              "blocked kernel disagrees with the plain one. AVX-512 takes the plain one, and other "
              "CPUs do not.",
          .remedy =
              "The rewrite for the underlying cause, such as `explicit_pads`; or turn the "
              "optimiser off."};
    case Cause::garbage:
      return {.name = "garbage",
              .verdict = Verdict::unknown,
              .priority = 380,
              .sentence = "The runtime returns wrong values without an error, or crashes.",
              .title = "Garbage or a crash",
              .condition =
                  "A 2-D ConvTranspose has `output_padding` ≥ s, or an `output_shape` a whole "
                  "stride past the kernel's reach. Or a pool has a negative SAME pad in its vector "
                  "kernel, or no output rows in its blocked kernel.",
              .remedy =
                  "The `extended_output` rewrite for ConvTranspose, and `explicit_pads` for SAME."};
    case Cause::ceil_mode_ignored:
      return {.name = "ceil_mode_ignored",
              .verdict = Verdict::shape,
              .priority = 55,
              .sentence = "ceil_mode has no effect, so a last window that overhangs is missing.",
              .title = "ceil_mode ignored",
              .condition = "LpPool has `ceil_mode`, and s does not divide n + p − K.",
              .remedy = "The `lp_as_average` rewrite needs no `ceil_mode`.",
              .shows = "ignores ceil_mode"};
    case Cause::ceil_mode_always:
      return {.name = "ceil_mode_always",
              .verdict = Verdict::shape,
              .priority = 56,
              .sentence = "Sizes are rounded up without ceil_mode, so there is one window more.",
              .title = "Always rounds up",
              .condition =
                  "The back end has only ceil mode, or takes a longer pad at the end for it, and s "
                  "does not divide n + p − K.",
              .remedy =
                  "The `padded_input` rewrite leaves no pads. Where there is only ceil mode, a "
                  "rewrite crops the output.",
              .shows = "rounds output sizes up without ceil_mode"};
    case Cause::lp_signed_powers:
      return {.name = "lp_signed_powers",
              .verdict = Verdict::windows,
              .priority = 193,
              .sentence =
                  "One side takes the power of each input, and the other that of its magnitude, so "
                  "negative inputs give other values or NaN.",
              .title = "Lp pooling without magnitudes",
              .condition = "The order of the norm is odd, and an input is negative.",
              .remedy =
                  "The `lp_as_average` rewrite takes the powers as the layer does. An input that "
                  "is never negative needs nothing.",
              .beyond_windows = true};
    case Cause::lp_overhang_scaled:
      return {
          .name = "lp_overhang_scaled",
          .verdict = Verdict::divisor,
          .priority = 235,
          .sentence =
              "PyTorch scales the sum of a ceil_mode window that overhangs the input up to the "
              "whole kernel, and LpPool does not.",
          .title = "Lp overhang scaled up",
          .condition =
              "Lp pooling has `ceil_mode`, s does not divide n − k, and the last window is kept.",
          .remedy =
              "The `lp_as_average` rewrite averages the powers and multiplies by the kernel, as "
              "PyTorch does."};
    case Cause::unpool_index_numbering:
      return {.name = "unpool_index_numbering",
              .verdict = Verdict::windows,
              .priority = 196,
              .sentence =
                  "PyTorch counts the indices of unpooling within each plane and ONNX over the "
                  "whole tensor, so the same indices put values in other cells.",
              .title = "Unpooling indices renumbered",
              .condition = "Unpooling has more than one plane: N C > 1.",
              .remedy = "The `scatter` rewrite reads the indices as the layer does."};
    case Cause::unpool_output_shape:
      return {.name = "unpool_output_shape",
              .verdict = Verdict::unknown,
              .priority = 430,
              .sentence =
                  "The text does not say whether MaxUnpool's indices count in output_shape or in "
                  "the shape without it, and ONNX's node tests have had it both ways.",
              .title = "Unpooling indices left open",
              .condition = "MaxUnpool has an `output_shape` other than (n − 1) s + k − p.",
              .remedy = "The `scatter` rewrite counts in `output_shape`, as PyTorch does."};
    case Cause::output_shape_too_small:
      return {.name = "output_shape_too_small",
              .verdict = Verdict::refused,
              .priority = 440,
              .sentence =
                  "The requested output has fewer cells than unpooling gives without the request.",
              .title = "output_shape too small",
              .condition =
                  "MaxUnpool has an `output_shape` with fewer cells than (n − 1) s + k − p gives, "
                  "as it has after a pool with `ceil_mode`.",
              .remedy = "The `scatter` rewrite writes into any shape."};
    case Cause::shape_not_inferred:
      return {
          .name = "shape_not_inferred",
          .verdict = Verdict::refused,
          .priority = 450,
          .sentence = "Shape inference gives no shape for a MaxUnpool that has an output_shape.",
          .title = "No shape inferred",
          .condition = "MaxUnpool has an `output_shape`.",
          .remedy = "Declare the output's shape, or use the `scatter` rewrite."};
    case Cause::fused_dilations:
      return {.name = "fused_dilations",
              .verdict = Verdict::refused,
              .priority = 460,
              .sentence =
                  "The optimiser fuses a quantised average into a node that has no dilations, and "
                  "the model then does not load.",
              .title = "Dilations on a quantised average",
              .condition =
                  "AveragePool has `dilations`, even all 1, between DequantizeLinear and "
                  "QuantizeLinear.",
              .remedy =
                  "The `explicit_pads` rewrite leaves out dilations of 1, and keeps a pool that "
                  "has others from being fused."};
    case Cause::index_lost:
      return {.name = "index_lost",
              .verdict = Verdict::windows,
              .priority = 198,
              .sentence =
                  "One side gives no position for a window that holds only the type's lowest "
                  "value, such as zeros in uint8.",
              .title = "Index of the lowest value lost",
              .condition = "Max pooling of int8 or uint8 has indices.",
              .remedy = "The `explicit_pads` rewrite pools in float32.",
              .shows = "loses the index of a window of lowest values",
              .beyond_windows = true};
    case Cause::dilations_ignored:
      return {.name = "dilations_ignored",
              .verdict = Verdict::shape,
              .priority = 152,
              .sentence = "dilations has no effect, so the taps of a window lie side by side.",
              .title = "Dilations ignored",
              .condition = "A dilation is above 1, and k > 1.",
              .remedy = "For a pool, the `per_axis` rewrite needs no dilation.",
              .shows = "ignores dilations",
              .lacks = "honours dilations"};
    case Cause::auto_pad_ignored:
      return {.name = "auto_pad_ignored",
              .verdict = Verdict::shape,
              .priority = 145,
              .sentence = "auto_pad has no effect, so nothing is padded or cropped.",
              .title = "auto_pad ignored",
              .condition = "`auto_pad` is SAME, and stands for some padding.",
              .remedy = "The `explicit_pads` rewrite writes out the pads.",
              .shows = "ignores auto_pad",
              .lacks = "honours auto_pad"};
    case Cause::uneven_pads:
      return {
          .name = "uneven_pads",
          .verdict = Verdict::shape,
          .priority = 95,
          .sentence = "An axis's begin pad is used where its end pad should be, or on top of it.",
          .title = "Uneven pads misread",
          .condition = "`pads` differ at the two ends of an axis.",
          .remedy = "The `padded_input` rewrite turns the padding into input.",
          .shows = "misreads pads that differ at the two ends",
          .lacks = "honours pads that differ at the two ends"};
    case Cause::same_pads_misplaced:
      return {
          .name = "same_pads_misplaced",
          .verdict = Verdict::shape,
          .priority = 75,
          .sentence = "SAME padding has another total, or another split, than the text gives it.",
          .title = "SAME padding misplaced",
          .condition =
              "`auto_pad` is SAME. Some take SAME_LOWER for SAME_UPPER, pad both ends alike, or "
              "leave the stride out of the total.",
          .remedy = "The `explicit_pads` rewrite writes out the pads.",
          .shows = "works out other pads for SAME",
          .lacks = "pads for SAME as the text says"};
    case Cause::crop_misplaced:
      return {.name = "crop_misplaced",
              .verdict = Verdict::windows,
              .priority = 165,
              .sentence =
                  "The crop that output_shape or SAME asks for is split otherwise than the text "
                  "says, so the output is shifted.",
              .title = "Crop misplaced",
              .condition = "ConvTranspose has an `output_shape` or a SAME `auto_pad` that crops.",
              .remedy = "The `explicit_pads` or `extended_output` rewrite writes out the crop.",
              .shows = "splits a derived crop otherwise",
              .lacks = "splits a derived crop as the text says"};
    case Cause::extra_axis:
      return {.name = "extra_axis",
              .verdict = Verdict::shape,
              .priority = 151,
              .sentence = "A 1-D layer is run as a 2-D one, and its output keeps the added axis.",
              .title = "An axis too many",
              .condition = "A Conv or ConvTranspose has one spatial axis.",
              .remedy = "The `as_2d` rewrite adds and removes that axis itself.",
              .shows = "returns an axis too many"};
    case Cause::pads_always_counted:
      return {
          .name = "pads_always_counted",
          .verdict = Verdict::divisor,
          .priority = 232,
          .sentence = "Padding counts toward the divisor, although count_include_pad is not set.",
          .title = "Padding counted unasked",
          .condition = "`count_include_pad` is not set, and a window reaches the padding.{}",
          .remedy =
              "The `explicit_pads` rewrite writes the attribute out. Where it is not read, "
              "`padded_input` makes the padding real, and corrects the border.",
          .shows = "always counts padding toward the divisor",
          .lacks = "honours count_include_pad"};
    case Cause::indices_by_plane:
      return {
          .name = "indices_by_plane",
          .verdict = Verdict::windows,
          .priority = 197,
          .sentence =
              "MaxPool's indices count within each plane, and not over the whole tensor as ONNX "
              "has them.",
          .title = "Indices count by plane",
          .condition = "MaxPool has indices, and more than one plane: N C > 1.",
          .remedy = "The `indexed_maximum` rewrite works the indices out itself.",
          .shows = "counts indices within each plane",
          .beyond_windows = true};
    case Cause::padded_windows_skipped:
      return {.name = "padded_windows_skipped",
              .verdict = Verdict::windows,
              .priority = 199,
              .sentence =
                  "A window that starts in the padding reads no input, so its maximum is a very "
                  "low number and its index is 0.",
              .title = "Padded windows skipped",
              .condition = "MaxPool has indices, and padding at the beginning of an axis.",
              .remedy = "No rewrite is known. The same node without indices is right.",
              .shows = "skips the windows that start in the padding"};
    case Cause::bias_misplaced:
      return {.name = "bias_misplaced",
              .verdict = Verdict::windows,
              .priority = 194,
              .sentence =
                  "The bias is added only at the depths that the kernel's last tap reaches, and "
                  "only in the first group.",
              .title = "Bias added to some outputs only",
              .condition =
                  "A 3-D ConvTranspose has a bias, and groups or an output depth that the last "
                  "tap does not reach, as with any stride above 1.",
              .remedy = "Without groups, the `extended_output` rewrite adds the bias afterwards.",
              .shows = "adds the bias at some depths only",
              .beyond_windows = true};
    case Cause::first_image_only:
      return {.name = "first_image_only",
              .verdict = Verdict::windows,
              .priority = 195,
              .sentence =
                  "Only the first image of the batch is pooled. The outputs of the others come "
                  "from stale memory.",
              .title = "Only the first image pooled",
              .condition = "A 3-D pool has a batch of more than one image.",
              .remedy = "The `per_axis` rewrite needs no 3-D pool.",
              .shows = "pools only the first image of a batch",
              .beyond_windows = true};
    case Cause::window_too_large:
      return {.name = "window_too_large",
              .verdict = Verdict::refused,
              .priority = 470,
              .sentence = "A window has more cells than the target allows.",
              .title = "Window too large",
              .condition = "A pool's kernel is very large.{}",
              .remedy = "Global pooling has no such limit, and `per_axis` no pooling node."};
    case Cause::crash:
      return {.name = "crash",
              .verdict = Verdict::refused,
              .priority = 480,
              .sentence = "The runtime, or its converter, kills the process.",
              .title = "The process dies",
              .condition = "It depends on the runtime.{}",
              .remedy = "The `explicit_pads` rewrite writes every attribute out."};
    case Cause::refusal_or_crash:
      return {
          .name = "refusal_or_crash",
          .verdict = Verdict::refused,
          .priority = 478,
          .sentence =
              "The runtime gives no output. It reports an error or kills the process, and which "
              "of the two cannot be predicted.",
          .title = "An error or a crash",
          .condition =
              "A 3-D MaxPool has indices. Or ConvTranspose has `output_shape`, and either groups "
              "in 1-D or 2-D, or no `kernel_shape` in 3-D.",
          .remedy = "For ConvTranspose, the `explicit_pads` rewrite needs no `output_shape`."};
    case Cause::depends_on_neighbours:
      return {
          .name = "depends_on_neighbours",
          .verdict = Verdict::unknown,
          .priority = 485,
          .sentence = "Whether the runtime runs this layer rightly depends on the nodes around it.",
          .title = "It depends on the neighbours",
          .condition =
              "The runtime works out a size or an axis from the model as a whole: for a last "
              "window that is dropped on a dynamic axis, or for global pooling of a batch.",
          .remedy = "The `explicit_pads` rewrite leaves nothing to work out."};
    case Cause::no_rule:
      return {.name = "no_rule",
              .verdict = Verdict::unknown,
              .priority = 490,
              .sentence =
                  "poolproof has no rule for what this runtime makes of the layer. `verify` and "
                  "`conform` run it to find out.",
              .title = "No rule is known",
              .condition =
                  "The runtime was measured on float32 nodes that the text accepts, and this is "
                  "none. Or its answers there follow no rule that was found.",
              .remedy = "Run the model with `poolproof-onnx verify --on`."};
  }
  return {};
}

inline constexpr std::size_t cause_count = [] {
  std::size_t count = 0;
  while (!cause_row(static_cast<Cause>(count)).name.empty()) ++count;
  return count;
}();

inline constexpr auto cause_rows = [] {
  std::array<CauseInfo, cause_count> rows;
  for (std::size_t i = 0; i < cause_count; ++i) rows[i] = cause_row(static_cast<Cause>(i));
  return rows;
}();

}  // namespace detail

/// Every cause, `none` included. The list grows with later releases.
inline constexpr auto all_causes = [] {
  std::array<Cause, detail::cause_count> causes{};
  for (std::size_t i = 0; i < causes.size(); ++i) causes[i] = static_cast<Cause>(i);
  return causes;
}();

[[nodiscard]] constexpr const CauseInfo& cause_info(Cause cause) {
  return detail::cause_rows[static_cast<std::size_t>(cause)];
}

/// The enumerator's spelling, as in JSON output.
[[nodiscard]] constexpr std::string_view name(Cause cause) { return cause_info(cause).name; }

/// The cause in one sentence. The wording may change between releases.
[[nodiscard]] constexpr std::string_view describe(Cause cause) {
  return cause_info(cause).sentence;
}

}  // namespace poolproof

#endif
