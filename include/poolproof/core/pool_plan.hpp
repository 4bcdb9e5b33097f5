// Everything a pooling kernel needs: geometry and arithmetic, with no trace of a framework.
#pragma once

#include <cstdint>

#include <poolproof/core/integer.hpp>
#include <poolproof/core/quantizer.hpp>
#include <poolproof/format.hpp>
#include <poolproof/window.hpp>

namespace poolproof::detail {

/// Window i of `outputs` adaptive windows: [floor(i n / m), ceil((i + 1) n / m)).
constexpr Window adaptive_window(Index i, Index inputs, Index outputs) {
  const Index first = i * inputs / outputs;
  const Index count = ceil_div((i + 1) * inputs, outputs) - first;
  return {.first = first, .count = count, .step = 1, .padded_count = count};
}

/// A `PoolAxis::limit` that cuts nothing off.
inline constexpr Index no_limit = 16 * max_extent;

/// What a window reads that lies wholly outside the input.
enum class Outside : std::uint8_t {
  nothing,
  everything,  ///< The whole axis, if it lies beyond the end.
  edge,        ///< The nearest cell.
};

/// The windows along one axis. The default is an axis of size 1 that is not pooled.
struct PoolAxis {
  Index input = 1;
  Index output = 1;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad_begin = 0;     ///< Negative skips input.
  Index limit = no_limit;  ///< Taps from this position on are neither read nor counted.
  bool adaptive = false;   ///< Windows follow from `input` and `output` alone.
  Outside outside = Outside::nothing;
  bool counts_pads = true;    ///< If not, `Window::padded_count` leaves them out on this axis.
  bool skips_padded = false;  ///< A window that starts before the input reads none of it.

  /// Whether the tuned kernels' closed forms give its windows.
  [[nodiscard]] constexpr bool is_ordinary() const {
    return outside != Outside::edge && counts_pads && !skips_padded;
  }

  /// The position of window i's first tap, real or not.
  [[nodiscard]] constexpr Index start(Index i) const { return i * stride - pad_begin; }

  [[nodiscard]] constexpr Index extent() const { return dilated_extent(kernel, dilation); }

  /// For a window without input, `first` is its first tap that is not negative.
  [[nodiscard]] constexpr Window window(Index i) const {
    if (adaptive) return adaptive_window(i, input, output);
    const Index origin = start(i);
    const auto taps_below = [&](Index position) {
      const Index distance = position - origin;
      if (distance <= 0) return Index{0};
      if (distance >= extent()) return kernel;
      return dilation == 1 ? distance : ceil_div(distance, dilation);
    };
    if (outside == Outside::everything && origin >= input) return {0, input, 1, taps_below(limit)};
    const Index skipped = taps_below(0);
    const Index end = skips_padded && origin < 0 ? 0 : taps_below(min(input, limit));
    const Index count = max(end - skipped, 0);
    if (outside == Outside::edge && count == 0) return {origin < 0 ? 0 : input - 1, 1, 1, 1};
    return {.first = origin + skipped * dilation,
            .count = count,
            .step = dilation,
            .padded_count = counts_pads ? taps_below(limit) : count};
  }
};

enum class Reduction : std::uint8_t { average, maximum, norm };

/// The order in which a window's taps are combined. Each operator's reference.hpp
/// spells them out. The last three occur only where one window is the whole plane.
enum class Order : std::uint8_t {
  row_major,         ///< One tap after the other.
  by_columns,        ///< Each column over the outer axes, then the columns from left to right.
  four_lanes,        ///< Four interleaved streams, joined pairwise, then the leftovers.
  cascade_lanes,     ///< Averages only: cascaded partial sums in `lanes` interleaved streams.
  cascade_channels,  ///< Averages only: cascaded below `blocked_channels`, four-way from there.
};

enum class Divisor : std::uint8_t {
  real_taps,    ///< The product of `Window::count`.
  padded_taps,  ///< The product of `Window::padded_count`.
  fixed,        ///< `fixed_divisor`.
};

/// The result of a window without input.
enum class Empty : std::uint8_t {
  natural,       ///< 0 / divisor, which is NaN for a divisor of 0; or what a maximum starts as.
  zero,          ///< +0.
  nan,           ///< NaN. Integer types keep the natural result.
  nan_if_flush,  ///< Averages only: NaN if the window starts just where counting ends, else +0.
  far_below,     ///< Maxima of floating-point types only: `far_below`, at index 0.
};

inline constexpr float far_below = -0x1p24F;

/// When a tap v replaces the running maximum m.
enum class Take : std::uint8_t {
  greater_or_nan,  ///< v > m, or v is NaN.
  greater,         ///< v > m.
  unless_less,     ///< Not m > v: what x86's max instruction does.
};

/// What the running maximum starts as. 16-bit types are compared as float32.
enum class Start : std::uint8_t {
  minus_infinity,  ///< Or an integer type's lowest value. The index starts at the window's `first`.
  lowest,          ///< The lowest finite value. The index starts at -1 on every axis.
  first_tap,       ///< The first real tap; as `lowest` if there is none.
};

/// How the position of a maximum is reported.
enum class Indexing : std::uint8_t {
  none,
  plane,                ///< Row-major within the plane.
  tensor,               ///< The same, plus plane number times plane size.
  tensor_column_major,  ///< Column-major within the plane, plus that offset.
};

/// The windows of one output cell: depth, height, width.
struct Cell {
  Window window[3];

  [[nodiscard]] constexpr Index taps() const {
    return window[0].count * window[1].count * window[2].count;
  }
};

struct PoolPlan {
  Index batch = 1;
  Index channels = 1;
  PoolAxis axis[3];  ///< Depth, height, width. A plan of lower rank uses the last ones.
  int rank = 0;
  Format format;
  Reduction reduction = Reduction::average;
  Order order = Order::row_major;
  Empty empty = Empty::natural;

  // Averages. Sums are kept in float32 for 16-bit types, and in the element type otherwise.
  Divisor divisor = Divisor::real_taps;
  bool adds_zero = false;          ///< +0 is added to the rounded result, which turns -0 into +0.
  bool rounds_every_step = false;  ///< Each sum and quotient is rounded to the element type.
  Index fixed_divisor = 1;
  Index per_axis_from = no_limit;  ///< From this channel on, divide by each axis's count in turn.
  Index lanes = 0;
  Index blocked_channels = 0;
  Quantizer quantizer;  ///< If it is used, the average is that of the dequantised taps, in float32.

  // Maxima.
  Take take = Take::greater_or_nan;
  Start start = Start::minus_infinity;
  Indexing indexing = Indexing::none;
  Index depthless_from = no_limit;  ///< From this channel on, the index starts at depth 0.

  // Norms: (the sum of the taps to the `power`) to 1 / `power`.
  double power = 2;
  bool magnitudes = true;  ///< The taps lose their signs first.
  bool scales = false;     ///< The sum is divided as an average is, and multiplied by the kernel.
  int extreme = 0;         ///< 1 or -1: the greatest or least magnitude stands in for the norm.

  /// Spatial axis `i` of the layer, for i in [0, rank).
  [[nodiscard]] constexpr const PoolAxis& spatial(int i) const { return axis[3 - rank + i]; }
  [[nodiscard]] constexpr PoolAxis& spatial(int i) { return axis[3 - rank + i]; }

  /// Whether the maximum of an empty window is a number of its own, not what a maximum starts as.
  [[nodiscard]] constexpr bool fills_with_number() const {
    return reduction == Reduction::maximum && (empty == Empty::zero || empty == Empty::far_below);
  }
  [[nodiscard]] constexpr float filling() const { return empty == Empty::zero ? 0 : far_below; }

  /// Whether the tuned kernels know its windows, and what it makes of empty ones.
  [[nodiscard]] constexpr bool is_ordinary() const {
    return axis[0].is_ordinary() && axis[1].is_ordinary() && axis[2].is_ordinary() &&
           !fills_with_number();
  }

  [[nodiscard]] constexpr Index input_plane() const {
    return axis[0].input * axis[1].input * axis[2].input;
  }
  [[nodiscard]] constexpr Index output_plane() const {
    return axis[0].output * axis[1].output * axis[2].output;
  }

  [[nodiscard]] constexpr Cell cell(Index d, Index h, Index w) const {
    return {{axis[0].window(d), axis[1].window(h), axis[2].window(w)}};
  }

  [[nodiscard]] constexpr Index divisor_of(const Cell& cell) const {
    if (divisor == Divisor::fixed) return fixed_divisor;
    if (divisor == Divisor::real_taps) return cell.taps();
    return cell.window[0].padded_count * cell.window[1].padded_count * cell.window[2].padded_count;
  }

  [[nodiscard]] constexpr Index kernel_taps() const {
    return axis[0].kernel * axis[1].kernel * axis[2].kernel;
  }

  /// What a norm multiplies the sum of its powers by.
  [[nodiscard]] constexpr double scale_of(const Cell& cell) const {
    return scales ? static_cast<double>(kernel_taps()) / static_cast<double>(divisor_of(cell)) : 1;
  }

  /// For a cell without input: whether it is NaN. Otherwise it is zero, or what a maximum starts
  /// as.
  [[nodiscard]] constexpr bool empty_is_nan(const Cell& cell) const {
    if (empty == Empty::nan) return is_floating(format.dtype);
    if (empty == Empty::zero || reduction != Reduction::average) return false;
    if (empty == Empty::natural) return divisor_of(cell) == 0;
    for (int a = 0; a < 3; ++a) {
      const Index end = divisor == Divisor::padded_taps ? axis[a].limit : axis[a].input;
      if (cell.window[a].count == 0 && cell.window[a].first == end) return true;
    }
    return false;
  }

  /// The index reported for position (d, h, w) of plane n * channels + c.
  [[nodiscard]] constexpr Index index_of(Index plane, Index d, Index h, Index w) const {
    const Index offset = indexing == Indexing::plane ? 0 : plane * input_plane();
    if (indexing == Indexing::tensor_column_major) {
      return offset + (w * axis[1].input + h) * axis[0].input + d;
    }
    return offset + (d * axis[1].input + h) * axis[2].input + w;
  }

  /// The index reported for a cell in which no tap was taken.
  [[nodiscard]] constexpr Index start_index(Index plane, const Cell& cell) const {
    if (empty == Empty::far_below) return 0;
    if (start != Start::minus_infinity) {
      return index_of(plane, rank > 2 ? -1 : 0, rank > 1 ? -1 : 0, -1);
    }
    const bool depthless = depthless_from < channels && plane % channels >= depthless_from;
    return index_of(plane, depthless ? 0 : cell.window[0].first, cell.window[1].first,
                    cell.window[2].first);
  }
};

}  // namespace poolproof::detail
