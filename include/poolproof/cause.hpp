// The vocabulary of answers: how two conventions differ, why, and how we know.
#pragma once

#include <cstdint>
#include <string_view>

namespace poolproof {

/// How a target's answer compares with the expected one, best first. No release adds to these.
enum class Verdict : std::uint8_t {
  identical,  ///< The same bits, aside from the sign of zero, NaN, and a maximum of -inf.
  rounding,   ///< The same windows and divisors; sums may round differently.
  divisor,    ///< The same windows, but some are divided by another number.
  windows,    ///< The same shape, but some outputs read other inputs.
  shape,      ///< Another output shape.
  refused,    ///< The target cannot run the layer, or has no such operator.
  unknown,    ///< The target's answer is left open, depends on the CPU, or is garbage.
};

/// Whether a verdict calls for action: everything worse than `rounding`.
[[nodiscard]] constexpr bool is_finding(Verdict verdict) { return verdict > Verdict::rounding; }

/// How a rule is known, strongest first. No release adds to these.
enum class Evidence : std::uint8_t {
  measured,    ///< Recorded from that version.
  documented,  ///< Read from its specification, manual or source; not run.
  reported,    ///< Described by its users; not run.
  assumed,     ///< Taken over from a neighbouring version.
};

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
};

namespace detail {

struct CauseInfo {
  const char* name;
  Verdict verdict;  ///< The kind of difference that the cause makes when both sides answer.
  const char* sentence;
};

/// In the order of `Cause`.
inline constexpr CauseInfo causes[] = {
    {"none", Verdict::identical, "The two agree."},
    {"arithmetic", Verdict::rounding,
     "The windows and divisors agree, but the order of additions or divisions may differ."},
    {"other_shape", Verdict::shape, "The output sizes differ."},
    {"other_windows", Verdict::windows, "Some outputs read other inputs."},
    {"other_divisor", Verdict::divisor, "Some windows are divided by another number."},
    {"last_window_kept", Verdict::shape,
     "With ceil_mode, a last window that starts beyond the input is kept by one side and dropped "
     "by the other."},
    {"kernel_exceeds_input", Verdict::shape,
     "A kernel that is longer than the padded input still gives an output where the size formula "
     "rounds toward zero."},
    {"same_ignores_dilation", Verdict::shape,
     "SAME padding is computed for the undilated kernel, so there is too little of it."},
    {"ceil_mode_with_auto_pad", Verdict::shape,
     "ceil_mode is applied on top of auto_pad, whose sizes should not depend on it."},
    {"pads_with_auto_pad", Verdict::shape,
     "The node has both pads and auto_pad, which the specification forbids; implementations choose "
     "differently."},
    {"size_in_float", Verdict::shape,
     "The output size is computed in float32, which cannot hold it exactly."},
    {"output_padding_ignored", Verdict::shape,
     "output_padding does not reach the size formula as it should."},
    {"output_shape_ignored", Verdict::shape, "output_shape does not set the output size."},
    {"same_transpose_short", Verdict::shape,
     "With SAME padding, ConvTranspose stops at the last cell that the kernel reaches, short of "
     "input size times stride."},
    {"same_transpose_long", Verdict::shape,
     "With SAME padding, output_padding is added on top of input size times stride."},
    {"inferred_axes_dropped", Verdict::shape,
     "Shape inference loses the spatial axes when output_shape is smaller than the input."},
    {"negative_same_pad", Verdict::windows,
     "A stride longer than the kernel makes the total SAME padding negative, which may be taken "
     "as zero or as a crop."},
    {"mirrored_crop", Verdict::windows,
     "An odd total crop is split the other way round, so the output is shifted by one cell."},
    {"empty_window", Verdict::windows,
     "A window holds no input at all, and implementations fill in different values."},
    {"adaptive_windows", Verdict::windows,
     "Adaptive windows vary in length or spacing here, which a fixed kernel and stride cannot do."},
    {"whole_kernel_divisor", Verdict::divisor,
     "A ceil_mode window that overhangs the padding is divided by the whole kernel, not by the "
     "cells that lie within the input and its padding."},
    {"wrong_pad_entry", Verdict::divisor,
     "The divisor is clipped with another axis's entry of pads."},
    {"divisor_override_dropped", Verdict::divisor,
     "AveragePool has no divisor_override, so the node divides by the window's size."},
    {"count_include_pad_ignored", Verdict::divisor,
     "count_include_pad has no effect, so padding never counts toward the divisor."},
    {"no_operator", Verdict::refused, "The target has no single operator with these windows."},
    {"opset_too_old", Verdict::refused, "The layer needs an attribute from a later opset."},
    {"opset_too_new", Verdict::refused, "The runtime does not load this opset."},
    {"attribute_unsupported", Verdict::refused,
     "The target does not support an attribute's value."},
    {"dtype_unsupported", Verdict::refused, "The target has no kernel for this element type."},
    {"pad_too_large", Verdict::refused, "The padding is larger than the target allows."},
    {"negative_pad", Verdict::refused, "The target does not allow negative padding."},
    {"empty_tensor", Verdict::refused, "The target does not allow an empty input or output here."},
    {"dilated_same_conv", Verdict::refused,
     "The runtime does not allow SAME padding together with dilation."},
    {"output_padding_limit", Verdict::refused,
     "output_padding reaches the stride, which only some conventions allow."},
    {"output_shape_too_large", Verdict::refused,
     "The requested output is longer than the kernel reaches, and the specification does not say "
     "where the extra cells go."},
    {"overhang_divisor", Verdict::unknown,
     "A ceil_mode window overhangs the padding, and the text does not say whether the overhang "
     "counts toward the divisor."},
    {"contradictory_text", Verdict::unknown,
     "At this opset the text gives two different output sizes for auto_pad."},
    {"cpu_dependent", Verdict::unknown,
     "The optimiser picks a kernel by the CPU's vector width, and the kernels disagree."},
    {"garbage", Verdict::unknown, "The runtime returns wrong values without an error, or crashes."},
};

inline constexpr int cause_count = sizeof(causes) / sizeof(causes[0]);
static_assert(cause_count == static_cast<int>(Cause::garbage) + 1);

/// A set of causes: the quirks that had an effect on one plan.
class CauseSet {
 public:
  constexpr void add(Cause cause, bool applies = true) {
    if (applies) bits_ |= std::uint64_t{1} << static_cast<int>(cause);
  }
  [[nodiscard]] constexpr bool contains(Cause cause) const {
    return ((bits_ >> static_cast<int>(cause)) & 1U) != 0;
  }
  [[nodiscard]] constexpr std::uint64_t bits() const { return bits_; }

 private:
  static_assert(cause_count <= 64);
  std::uint64_t bits_ = 0;
};

}  // namespace detail

/// The enumerator's spelling, as in JSON output.
[[nodiscard]] constexpr std::string_view name(Verdict verdict) {
  constexpr const char* names[] = {"identical", "rounding", "divisor", "windows",
                                   "shape",     "refused",  "unknown"};
  return names[static_cast<int>(verdict)];
}

/// The enumerator's spelling, as in JSON output.
[[nodiscard]] constexpr std::string_view name(Evidence evidence) {
  constexpr const char* names[] = {"measured", "documented", "reported", "assumed"};
  return names[static_cast<int>(evidence)];
}

/// The enumerator's spelling, as in JSON output.
[[nodiscard]] constexpr std::string_view name(Cause cause) {
  return detail::causes[static_cast<int>(cause)].name;
}

/// The cause in one sentence. The wording may change between releases.
[[nodiscard]] constexpr std::string_view describe(Cause cause) {
  return detail::causes[static_cast<int>(cause)].sentence;
}

}  // namespace poolproof
