// The size formulas from which the conventions are put together.
#pragma once

#include <string_view>

#include <poolproof/core/integer.hpp>
#include <poolproof/core/pool_plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/window.hpp>

namespace poolproof::detail {

/// A kernel that slides along one padded axis.
struct Slide {
  Index input = 1;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Margins pads{};

  [[nodiscard]] constexpr Index extent() const { return dilated_extent(kernel, dilation); }
  [[nodiscard]] constexpr Index padded() const { return input + pads.begin + pads.end; }

  /// How far the kernel can move. Negative when it is longer than the padded input.
  [[nodiscard]] constexpr Index slack() const { return padded() - extent(); }

  /// The pooled axis with `outputs` windows, clipped at the end of the padding.
  [[nodiscard]] constexpr PoolAxis axis(Index outputs) const {
    return {input, outputs, kernel, stride, dilation, pads.begin, input + pads.end};
  }
};

constexpr Index floor_outputs(const Slide& s) { return floor_div(s.slack(), s.stride) + 1; }
constexpr Index ceil_outputs(const Slide& s) { return ceil_div(s.slack(), s.stride) + 1; }

/// What C++'s `/` makes of the floor formula: one more when the kernel is a little too long.
constexpr Index truncated_outputs(const Slide& s) { return s.slack() / s.stride + 1; }

// Some releases compute sizes in float32. That is worked out in double here, where one rounding to
// float32 after each step gives the same result under any compiler flags.

template <class Number>
constexpr double nearest_float(Number value) {
  return static_cast<double>(static_cast<float>(value));
}

/// Whether float32 arithmetic is sure to give the same sizes as integers do.
constexpr bool is_exact_in_float(const Slide& s) {
  return max(max(s.slack(), -s.slack()), s.stride) <= Index{1} << 22;
}

constexpr double float_quotient(const Slide& s) {
  return nearest_float(nearest_float(s.slack()) / nearest_float(s.stride));
}

constexpr Index round_up(double size) {
  const auto whole = static_cast<Index>(size);
  return static_cast<double>(whole) < size ? whole + 1 : whole;
}

/// PyTorch, and ONNX from opset 22, drop a last window that starts beyond the input.
constexpr Index drop_overhanging_window(Index outputs, const Slide& s) {
  return (outputs - 1) * s.stride - s.pads.begin >= s.input ? outputs - 1 : outputs;
}

/// Whether the last of `outputs` windows has a tap beyond the declared padding.
constexpr bool overhangs(Index outputs, const Slide& s) {
  return outputs > 0 && (outputs - 1) * s.stride > s.slack();
}

/// The total padding that gives ceil(input / stride) outputs. It can be negative.
constexpr Index same_total(Index input, Index extent, Index stride) {
  return (ceil_div(input, stride) - 1) * stride + extent - input;
}

/// Halves a total. An odd cell goes to the end if `upper`, else to the beginning.
constexpr Margins split(Index total, bool upper) {
  const Index half = floor_div(total, 2);
  return upper ? Margins{half, total - half} : Margins{total - half, half};
}

/// The refusal of a kernel that leaves `outputs` outputs where `who` needs `least`.
constexpr Error kernel_too_long(Attribute kernel, const Slide& s, Index outputs, Index least,
                                std::string_view who) {
  return refused(Cause::empty_tensor, kernel, " spans ", s.extent(), ", but the padded input has ",
                 s.padded(), " cells: the output size would be ", outputs, ", and ", who,
                 " needs at least ", least);
}

/// The refusal of a crop that leaves `outputs` outputs where `who` needs `least`.
constexpr Error cropped_away(Attribute padding, Index pad, Index outputs, Index least,
                             std::string_view who) {
  return refused(Cause::empty_tensor, padding, " is ", pad, ", which crops the output to size ",
                 outputs, ", but ", who, " needs at least ", least);
}

/// The sliding kernel whose windows, padding left out, are those of adaptive pooling from `inputs`
/// to `outputs` cells. Its `kernel` is 0 if there is none. Requires inputs, outputs >= 1.
constexpr Slide slide_for_adaptive(Index inputs, Index outputs) {
  const Index quotient = inputs / outputs;
  const Index remainder = inputs % outputs;
  if (remainder == 0) return {inputs, quotient, quotient};
  if (inputs == 1) return {inputs, outputs, 1, 1, {outputs - 1, outputs - 1}};
  if (remainder == 1) return {inputs, quotient + 1, quotient};
  // One cell short of a multiple: only the first and the last window are shorter.
  if (remainder == outputs - 1) return {inputs, quotient + 2, quotient + 1, 1, {1, 1}};
  return {inputs, 0};
}

}  // namespace poolproof::detail
