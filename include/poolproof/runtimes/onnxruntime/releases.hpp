// How ONNX Runtime's releases differ. A new release is one row in `releases`, and its recording.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <poolproof/cause.hpp>
#include <poolproof/target.hpp>

namespace poolproof::detail::ort_rules {

/// Behaviour that some releases have and others lack.
enum Trait : std::uint32_t {
  /// Pooled sizes are computed in float32 even without ceil_mode, and any ceil_mode but 0 counts as
  /// set.
  float_sizes = 1U << 0U,
  /// ceil_mode keeps a last window that starts beyond the input.
  keeps_last_window = 1U << 1U,
  /// The plain loop leaves overhang out of a divisor that includes padding.
  loop_clips_divisor = 1U << 2U,
  /// ... but clips axis i with pads[2i + 1], which is not its end pad in 2-D and 3-D.
  clips_with_wrong_pad = 1U << 3U,
  /// The optimiser also moves AveragePool from opset 19, and any pool from opset 22, to NCHWc.
  nchwc_at_new_opsets = 1U << 4U,
  /// AveragePool with ceil_mode and count_include_pad always takes the plain loop.
  ceil_pad_takes_loop = 1U << 5U,
  /// The plain MaxPool loop starts from the first tap, not from the lowest value.
  max_starts_at_first_tap = 1U << 6U,
  /// Conv raises a negative SAME total by one before it splits it.
  raises_negative_conv_total = 1U << 7U,
  /// An output_padding that is below neither stride nor dilation is an error, and so is a negative
  /// one on a node without output_shape.
  checks_output_padding = 1U << 8U,
  /// Negative pads and output_padding are errors.
  checks_pads = 1U << 9U,
  /// ConvTranspose refuses an output_shape that starts with N and C, and an output_shape or
  /// output_padding that reaches a whole stride past the kernel.
  checks_output_shape = 1U << 10U,
  /// The MLAS pooling kernels refuse a negative pad that SAME gave them.
  checks_same_pads = 1U << 11U,
  /// MaxUnpool refuses pads that leave an axis without cells.
  checks_unpooled_size = 1U << 12U,
  /// At its newest opset it has no kernels for QuantizeLinear or DequantizeLinear.
  lacks_newest_qdq = 1U << 13U,
  /// From opset 21, the QuantizeLinear that the optimiser adds behind a MaxPool has the wrong type
  /// for int8.
  mistypes_added_int8 = 1U << 14U,
  /// ConvInteger also takes int8.
  signed_conv_integer = 1U << 15U,
};

/// A recorded release, and what changed since the row above.
struct Release {
  Version version;
  int newest_opset;
  int newest_ir_version;
  std::uint32_t gains;
  std::uint32_t loses;
};

// clang-format off
inline constexpr Release releases[] = {
//  version      opset  IR   gains                                           loses
    {{1, 19, 2}, 21,    10,  float_sizes | keeps_last_window,                0},
    {{1, 20, 1}, 21,    10,  raises_negative_conv_total,                     0},
    {{1, 21, 1}, 22,    10,  loop_clips_divisor | clips_with_wrong_pad,      float_sizes | keeps_last_window},
    {{1, 22, 1}, 22,    10,  0,                                              0},
    {{1, 23, 2}, 23,    11,  lacks_newest_qdq,                               0},
    {{1, 24, 2}, 25,    13,  signed_conv_integer,                            lacks_newest_qdq},
    {{1, 24, 4}, 25,    13,  0,                                              0},
    {{1, 25, 1}, 26,    13,  nchwc_at_new_opsets,                            clips_with_wrong_pad},
    {{1, 26, 0}, 26,    13,  0,                                              0},
    {{1, 27, 0}, 26,    13,  checks_output_padding | checks_unpooled_size |
                            mistypes_added_int8,                            0},
    {{1, 28, 0}, 26,    13,  checks_pads | checks_output_shape,              0},
    {{1, 29, 0}, 26,    13,  ceil_pad_takes_loop | max_starts_at_first_tap,  0},
    {{1, 30, 0}, 26,    13,  checks_same_pads,                               0},
    {{1, 31, 1}, 26,    13,  0,                                              0},
    {{1, 32, 0}, 28,    14,  lacks_newest_qdq,                               0},
};
// clang-format on

inline constexpr auto recorded = [] {
  std::array<Version, std::size(releases)> versions;
  for (std::size_t i = 0; i < versions.size(); ++i) versions[i] = releases[i].version;
  return versions;
}();

/// The behaviour of one version: that of the last recorded release that is not newer.
struct Behaviour {
  Version version;
  int newest_opset = 0;
  int newest_ir_version = 0;
  std::uint32_t traits = 0;
  Evidence evidence = Evidence::assumed;

  [[nodiscard]] constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
};

constexpr Behaviour behaviour_of(Version version) {
  // A patch release belongs to its minor version's rows even where it is older than all of them.
  Behaviour runtime;
  for (const Release& release : releases) {
    const bool opens_minor = release.version.minor != runtime.version.minor;
    const Version since = {release.version.major, release.version.minor,
                           opens_minor ? 0 : release.version.patch};
    if (runtime.newest_opset != 0 && !at_least(version, since)) break;
    runtime = {release.version, release.newest_opset, release.newest_ir_version,
               (runtime.traits | release.gains) & ~release.loses};
  }
  if (names(version, runtime.version)) runtime.evidence = Evidence::measured;
  return runtime;
}

}  // namespace poolproof::detail::ort_rules
