// Everything a convolution kernel needs.
#pragma once

#include <poolproof/core/integer.hpp>
#include <poolproof/format.hpp>
#include <poolproof/window.hpp>

namespace poolproof::detail {

/// One axis. The default is an axis of size 1 that the kernel does not span.
///
/// Transposed: input i and tap q meet in output j when i * stride + q * dilation = j + begin.
/// Forward: output j reads input j * stride + q * dilation - begin.
struct ConvAxis {
  Index input = 1;
  Index output = 1;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index begin = 0;

  [[nodiscard]] constexpr Index extent() const { return dilated_extent(kernel, dilation); }

  /// The length of a transposed convolution before it is cropped.
  [[nodiscard]] constexpr Index uncropped() const { return (input - 1) * stride + extent(); }

  /// What a transposed convolution crops from that length.
  [[nodiscard]] constexpr Margins crop() const { return {begin, uncropped() - begin - output}; }

  /// The input that `tap` of a transposed convolution carries to output `j`, or -1.
  [[nodiscard]] constexpr Index source(Index j, Index tap) const {
    const Index scaled = j + begin - tap * dilation;
    return scaled >= 0 && scaled < input * stride && scaled % stride == 0 ? scaled / stride : -1;
  }

  /// An output that the last tap does not reach, or -1. Those that it reaches are evenly spaced.
  [[nodiscard]] constexpr Index missed_by_last_tap() const {
    if (source(0, kernel - 1) < 0) return 0;
    if (output > 1 && source(1, kernel - 1) < 0) return 1;
    return source(output - 1, kernel - 1) < 0 ? output - 1 : -1;
  }
};

/// Weights are always contiguous; `format.layout` is that of the input and the output.
struct ConvPlan {
  Index batch = 1;
  Index input_channels = 1;
  Index output_channels = 1;
  Index groups = 1;
  ConvAxis axis[3];  ///< Depth, height, width. A plan of lower rank uses the last ones.
  int rank = 0;
  Format format;
  bool transposed = false;
  bool bias_with_last_tap = false;  ///< Only the depths that the last tap reaches get the bias.

  /// Spatial axis `i` of the layer, for i in [0, rank).
  [[nodiscard]] constexpr const ConvAxis& spatial(int i) const { return axis[3 - rank + i]; }
  [[nodiscard]] constexpr ConvAxis& spatial(int i) { return axis[3 - rank + i]; }

  [[nodiscard]] constexpr Index input_plane() const {
    return axis[0].input * axis[1].input * axis[2].input;
  }
  [[nodiscard]] constexpr Index output_plane() const {
    return axis[0].output * axis[1].output * axis[2].output;
  }
  [[nodiscard]] constexpr Index kernel_plane() const {
    return axis[0].kernel * axis[1].kernel * axis[2].kernel;
  }

  [[nodiscard]] constexpr Margins margins(int i) const {
    const ConvAxis& a = spatial(i);
    if (transposed) return a.crop();
    return {a.begin, max((a.output - 1) * a.stride + a.extent() - a.begin - a.input, 0)};
  }
};

}  // namespace poolproof::detail
