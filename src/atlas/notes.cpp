// For each cause: when it arises and what mends it. Versions and opsets come from the sweep.
#include "atlas/wording.hpp"

namespace poolproof::atlas {
namespace {

struct Entry {
  Cause cause;
  Note note;
};

constexpr Entry entries[] = {
    {Cause::other_shape,
     {"ceil_mode other than 0 or 1",
      "`ceil_mode` is 2 or more and s does not divide n + p − K. Some take it as set, and some as "
      "not set.",
      "Write 0 or 1."}},
    {Cause::last_window_kept,
     {"Last ceil_mode window kept",
      "`ceil_mode` is set and the last window would start at n or later, in the end padding or "
      "beyond it.",
      "The `explicit_pads` rewrite: floor mode, with the end pad that gives PyTorch's size."}},
    {Cause::kernel_exceeds_input,
     {"Kernel longer than the input",
      "n + p < K, and s does not divide the shortfall. PyTorch's `avg_pool3d` also refuses n < k, "
      "whatever the padding.",
      "Pad the input to at least the kernel's length, or use global pooling."}},
    {Cause::same_ignores_dilation,
     {"SAME ignores dilation", "A pool has a SAME `auto_pad`, a dilation above 1 and k > 1.",
      "The `explicit_pads` rewrite writes out the pads for the dilated kernel."}},
    {Cause::ceil_mode_with_auto_pad,
     {"ceil_mode on top of auto_pad",
      "`ceil_mode` is set with `auto_pad`, and the windows do not end with the padded input: VALID "
      "where s does not divide n − K, or SAME with a negative total.",
      "Clear `ceil_mode`, as the `explicit_pads` rewrite does."}},
    {Cause::pads_with_auto_pad,
     {"Both pads and auto_pad", "The node has `pads`, and an `auto_pad` other than NOTSET.",
      "Remove the one that was not meant."}},
    {Cause::size_in_float,
     {"Size computed in float32",
      "A pooled axis is longer than about 10 million cells. Most releases use float32 only with "
      "`ceil_mode`.",
      "The `explicit_pads` rewrite needs no `ceil_mode`, and `per_axis` no pooling node."}},
    {Cause::output_padding_ignored,
     {"output_padding lost",
      "ConvTranspose has an `output_padding` above 0. Newer parsers lose it only with `auto_pad`, "
      "or with an `output_shape` one past the natural size.",
      "The `explicit_pads` rewrite takes it out of the end pad. Where that is too small, "
      "`extended_output` appends the cells and adds the bias last."}},
    {Cause::output_shape_ignored,
     {"output_shape ignored",
      "ConvTranspose has both `output_shape` and `auto_pad`, and they give different sizes or "
      "crops.",
      "The `explicit_pads` or `extended_output` rewrite writes out the crop."}},
    {Cause::same_transpose_short,
     {"SAME ConvTranspose too short",
      "ConvTranspose has a SAME `auto_pad`, and K + `output_padding` < s.",
      "The `extended_output` rewrite appends the missing cells."}},
    {Cause::same_transpose_long,
     {"SAME ConvTranspose too long",
      "ConvTranspose has a SAME `auto_pad` and an `output_padding` above 0, and K + "
      "`output_padding` > s.",
      "The `explicit_pads` or `extended_output` rewrite writes out the crop."}},
    {Cause::inferred_axes_dropped,
     {"Inference drops axes", "ConvTranspose has an `output_shape` smaller than n on some axis.",
      "The `explicit_pads` rewrite replaces `output_shape` with pads."}},
    {Cause::negative_same_pad,
     {"Negative SAME padding",
      "`auto_pad` is SAME and (⌈n / s⌉ − 1) s + K < n, which needs s > K. For ConvTranspose, K + "
      "`output_padding` < s.",
      "The `explicit_pads` rewrite takes the total as 0, and `per_axis` needs no pooling node."}},
    {Cause::mirrored_crop,
     {"Odd crop mirrored", "ConvTranspose has an `output_shape` that crops an odd number of cells.",
      "The `explicit_pads` rewrite writes out the crop."}},
    {Cause::empty_window,
     {"Window without input",
      "Every tap of a window falls outside the input: dilation steps over it, or the window lies "
      "in or beyond the padding.",
      "For a maximum, the `per_axis` rewrite fills in PyTorch's −inf. Otherwise use less "
      "padding."}},
    {Cause::whole_kernel_divisor,
     {"Divided by the whole kernel",
      "`ceil_mode` and `count_include_pad` are set, s does not divide n + p − K, and the last "
      "window is kept. Where only the optimiser brings it: 2-D, with channels a multiple of 16.",
      "The `explicit_pads` rewrite where there is no padding to count. Otherwise `rescaled_pool` "
      "corrects the border, or `zero_border` turns the padding into input."}},
    {Cause::wrong_pad_entry,
     {"Clipped with the wrong pad",
      "A 2-D or 3-D AveragePool counts padding, and the last window of axis i reaches past the "
      "smaller of its end pad and `pads[2i + 1]`, which differ. It needs no `ceil_mode`.",
      "The `zero_border` rewrite turns the padding into input, or `rescaled_pool` corrects the "
      "border."}},
    {Cause::divisor_override_dropped,
     {"divisor_override dropped", "`divisor_override` is not the divisor of every window.",
      "The `rescaled_pool` rewrite multiplies by the ratio of the divisors, and `per_axis` sums "
      "each window and divides by the override."}},
    {Cause::count_include_pad_ignored,
     {"count_include_pad ignored", "`count_include_pad` is set and a window reaches the padding.",
      "The `zero_border` rewrite turns the padding into input, or `rescaled_pool` corrects the "
      "border."}},
    {Cause::overhang_divisor,
     {"Overhang left open",
      "`ceil_mode` and `count_include_pad` are set, and the last window reaches past the padding.",
      "The `explicit_pads`, `rescaled_pool` or `zero_border` rewrite, none of which overhangs."}},
    {Cause::contradictory_text,
     {"The text contradicts itself",
      "AveragePool has `auto_pad` and no `ceil_mode`, and s does not divide n (SAME) or n − K + 1 "
      "(VALID). Or, before opset 11, a convolution has SAME and s > 1.",
      "The `explicit_pads` rewrite, or an opset outside those affected."}},
    {Cause::cpu_dependent,
     {"Depends on the CPU",
      "A 2-D float32 pool has a multiple of 8 channels that is no multiple of 16, and the blocked "
      "kernel disagrees with the plain one. AVX-512 takes the plain one, and other CPUs do not.",
      "The rewrite for the underlying cause, such as `explicit_pads`; or turn the optimiser off."}},
    {Cause::garbage,
     {"Garbage or a crash",
      "A 2-D ConvTranspose has `output_padding` ≥ s, or an `output_shape` a whole stride past the "
      "kernel's reach. Or a pool has a negative SAME pad in its vector kernel, or no output rows "
      "in its blocked kernel.",
      "The `extended_output` rewrite for ConvTranspose, and `explicit_pads` for SAME."}},
    {Cause::no_operator,
     {"No such operator",
      "Adaptive pooling from n to m cells where n mod m is not 0, 1 or m − 1. The other way: "
      "uneven pads, a dilated average, or a ConvTranspose that derives its crop.",
      "The `per_axis` rewrite computes adaptive windows at any size; `ordered_sum` gives equal "
      "bits, and `indexed_maximum` the indices."}},
    {Cause::opset_too_old,
     {"Opset too old",
      "`ceil_mode` or a dilated maximum before opset 10, indices before 8, or `count_include_pad` "
      "before 7. ONNX Runtime has no AveragePool before 7.",
      "Export at a later opset."}},
    {Cause::opset_too_new,
     {"Opset too new", "The model's opset is past the last one that the release loads.",
      "Export at an earlier opset, or use a later release."}},
    {Cause::attribute_unsupported,
     {"Attribute not supported",
      "TensorRT: a dilated pool or indices, and in old versions `ceil_mode` or a dilated "
      "ConvTranspose. Elsewhere: a flag other than 0 or 1, or an `output_shape` with N and C.",
      "For a pool, the `explicit_pads` rewrite needs no `ceil_mode`, and `per_axis` no dilation."}},
    {Cause::dtype_unsupported,
     {"Element type not supported",
      "The operator has no kernel for the type, such as a float64 average in ONNX Runtime, or "
      "bfloat16 before opset 22.",
      "Cast to float32 around the node, or use the `per_axis` rewrite, which needs no pooling "
      "node."}},
    {Cause::pad_too_large,
     {"Pad too large", "A pool's pad is above k / 2 (PyTorch), or k or more (ONNX Runtime).",
      "Pad the input with a node of its own, as the `zero_border` rewrite does for an average."}},
    {Cause::negative_pad,
     {"Negative pad", "An entry of `pads` or `output_padding` is below 0.",
      "Crop with Slice, or extend with Pad."}},
    {Cause::empty_tensor,
     {"Empty output",
      "The output would have size 0 or less along a spatial axis: the kernel is too long, the crop "
      "too large, or another cause shortens it.",
      "Feed a larger input, or crop less. Where another cause shortens it, the `explicit_pads` "
      "rewrite mends that."}},
    {Cause::dilated_same_conv,
     {"Dilated SAME Conv",
      "Conv has a SAME `auto_pad`, which is how `padding='same'` is exported, and a dilation above "
      "1.",
      "The `explicit_pads` rewrite writes out the pads."}},
    {Cause::output_padding_limit,
     {"output_padding ≥ stride", "`output_padding` ≥ s. PyTorch allows that below the dilation.",
      "The `explicit_pads` rewrite takes it out of the end pad, or `extended_output` appends the "
      "cells."}},
    {Cause::output_shape_too_large,
     {"output_shape too large", "`output_shape` is above (n − 1) s + K + `output_padding`.",
      "The `extended_output` rewrite appends the cells."}},
    {Cause::arithmetic,
     {"Another order of additions",
      "An average or a convolution, wherever one side fixes no order, sums by columns or in lanes, "
      "or divides once per axis.",
      "None is needed. For an average with equal bits, `--exact` gives the `ordered_sum` "
      "rewrite."}},
};

}  // namespace

Note note(Cause cause) {
  for (const Entry& entry : entries) {
    if (entry.cause == cause) return entry.note;
  }
  return {name(cause), {}, {}};
}

}  // namespace poolproof::atlas
