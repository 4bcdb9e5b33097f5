// Windows in 32-bit arithmetic without a division, for the tuned kernels.
#pragma once

#include <bit>
#include <cstdint>
#include <numeric>

#include <poolproof/core/pool_plan.hpp>

#include "device.hpp"

namespace poolproof::detail::cuda_kernels {

/// The tuned kernels keep every size and position below this, so that sums of two fit an int.
inline constexpr Index narrow_limit = Index{1} << 30;

template <class I>
constexpr I least(I a, I b) {
  return a < b ? a : b;
}

template <class I>
constexpr I most(I a, I b) {
  return a < b ? b : a;
}

constexpr int to_int(Index value) { return static_cast<int>(value); }

/// Divides numbers in [0, 2^31) by a multiplication and a shift (Granlund and Montgomery, 1994).
class FastDivisor {
 public:
  FastDivisor() = default;

  /// Requires 1 <= value < 2^31.
  explicit FastDivisor(Index value)
      : value_(to_int(value)),
        shift_(to_int(std::bit_width(static_cast<unsigned>(value - 1)))),
        multiplier_(static_cast<unsigned>((((Index{1} << shift_) - value) << 32) / value + 1)) {}

  [[nodiscard]] constexpr int value() const { return value_; }

  [[nodiscard]] POOLPROOF_DEVICE int quotient(int number) const {
    const auto n = static_cast<unsigned>(number);
    return static_cast<int>((high_product(n, multiplier_) + n) >> shift_);
  }

  /// Returns the remainder and leaves the quotient in `number`: one digit of a mixed-radix number.
  POOLPROOF_DEVICE int take_digit(int& number) const {
    const int whole = number;
    number = quotient(whole);
    return whole - number * value_;
  }

 private:
  int value_ = 1;
  int shift_ = 0;
  unsigned multiplier_ = 1;
};

/// One window along one axis.
struct Span {
  int first;
  int count;
  int counted;  ///< The axis's factor in the divisor.
};

/// The positions [begin, begin + size).
struct Range {
  int begin;
  int size;
};

/// The furthest that an adaptive window starts before its exact share, in units of 1 / output.
inline Index most_lead(const PoolAxis& axis) {
  return axis.output - std::gcd(axis.input, axis.output);
}

/// An upper bound on the real taps in a window.
inline Index most_taps(const PoolAxis& axis) {
  if (!axis.adaptive) return min(axis.kernel, ceil_div(axis.input, axis.dilation));
  return ceil_div(axis.input + most_lead(axis), axis.output);
}

/// An upper bound on the inputs that `outputs` neighbouring windows span.
inline Index most_inputs(const PoolAxis& axis, Index outputs) {
  const Index inputs = axis.adaptive ? ceil_div(outputs * axis.input + most_lead(axis), axis.output)
                                     : (outputs - 1) * axis.stride + axis.extent();
  return outputs >= axis.output ? axis.input : min(inputs, axis.input);
}

/// A `PoolAxis` whose numbers are small and whose every window holds input.
struct Axis {
  int input = 1;
  int output = 1;
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
  int pad_begin = 0;
  int stop = 1;           ///< Taps from here on are not read.
  int counted_begin = 0;  ///< The taps from here
  int counted_end = 1;    ///< to here count towards the divisor.
  FastDivisor divisor;    ///< `output` if adaptive, else `dilation`.
  bool adaptive = false;

  /// Whether `axis` can be held. Requires that it has outputs.
  static bool holds(const PoolAxis& axis) {
    if (axis.input < 1 || max(axis.input, axis.output) >= narrow_limit) return false;
    if (axis.adaptive) return (axis.input + 1) * (axis.output + 1) < 2 * narrow_limit;
    if (max(axis.stride, axis.dilation) >= narrow_limit) return false;
    const Index last = axis.start(axis.output - 1);
    const Index stop = min(axis.input, axis.limit);
    if (max(last, 0) + max(axis.pad_begin, 0) + axis.extent() + axis.dilation >= narrow_limit) {
      return false;
    }
    // Windows between the first and the last can miss the input only by straddling it.
    return last < stop && axis.window(0).count > 0 && axis.dilation <= stop;
  }

  static Axis of(const PoolAxis& axis, Divisor divisor) {
    if (axis.adaptive) {
      return {.input = to_int(axis.input),
              .output = to_int(axis.output),
              .divisor = FastDivisor(axis.output),
              .adaptive = true};
    }
    const Index limit = min(axis.limit, axis.start(axis.output - 1) + axis.extent());
    const Index stop = min(axis.input, limit);
    const bool counts_padding = divisor == Divisor::padded_taps;
    return {.input = to_int(axis.input),
            .output = to_int(axis.output),
            .kernel = to_int(axis.kernel),
            .stride = to_int(axis.stride),
            .dilation = to_int(axis.dilation),
            .pad_begin = to_int(axis.pad_begin),
            .stop = to_int(stop),
            .counted_begin = counts_padding ? to_int(-axis.pad_begin) : 0,
            .counted_end = to_int(counts_padding ? limit : stop),
            .divisor = FastDivisor(axis.dilation)};
  }

  /// `PoolAxis::window(i)`.
  [[nodiscard]] POOLPROOF_DEVICE Span span(int i) const {
    if (adaptive) {
      const int first = divisor.quotient(i * input);
      const int count = divisor.quotient((i + 1) * input + output - 1) - first;
      return {first, count, count};
    }
    const int origin = i * stride - pad_begin;
    const auto taps_below = [&](int position) {
      return least(divisor.quotient(most(position - origin, 0) + dilation - 1), kernel);
    };
    const int skipped = taps_below(0);
    const int count = taps_below(stop) - skipped;
    return {origin + skipped * dilation, count,
            taps_below(counted_end) - (counted_begin < 0 ? 0 : skipped)};
  }

  /// `span(i)` in fewer steps, for an axis that slides without dilation. `size` is its kernel.
  [[nodiscard]] POOLPROOF_DEVICE Span dense_span(int i, int size) const {
    const int origin = i * stride - pad_begin;
    const int first = most(origin, 0);
    return {first, least(origin + size, stop) - first,
            least(origin + size, counted_end) - most(origin, counted_begin)};
  }

  /// A range of inputs that holds the windows of `outputs`. That of all outputs is the whole axis.
  [[nodiscard]] POOLPROOF_DEVICE Range reach(Range outputs) const {
    if (outputs.size == output) return {0, input};
    const int last = outputs.begin + outputs.size - 1;
    if (adaptive) {
      const int begin = divisor.quotient(outputs.begin * input);
      return {begin, divisor.quotient((last + 1) * input + output - 1) - begin};
    }
    const int begin = most(outputs.begin * stride - pad_begin, 0);
    return {begin, least(last * stride - pad_begin + (kernel - 1) * dilation + 1, input) - begin};
  }
};

/// A distance for each of depth, height and width.
struct Steps {
  int d = 0;
  int h = 0;
  int w = 0;

  /// It wraps around, because walks also work out the places of taps that do not exist.
  [[nodiscard]] constexpr int at(int depth, int row, int column, int origin = 0) const {
    const auto times = [](int a, int b) {
      return static_cast<unsigned>(a) * static_cast<unsigned>(b);
    };
    return static_cast<int>(times(origin, 1) + times(depth, d) + times(row, h) + times(column, w));
  }

  /// From the distances between neighbouring cells to those between neighbouring taps.
  [[nodiscard]] Steps dilated(const Axis (&axis)[3]) const {
    return {at(axis[0].dilation, 0, 0), at(0, axis[1].dilation, 0), at(0, 0, axis[2].dilation)};
  }
};

/// The real taps of one output.
struct Box {
  int depth;
  int rows;
  int columns;
  int counted;         ///< The divisor, unless that is fixed.
  int position;        ///< The index that the plan reports for the first tap, within its plane.
  int depth_position;  ///< The part of `position` that is due to depth.
};

}  // namespace poolproof::detail::cuda_kernels
