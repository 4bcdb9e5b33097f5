// Sorts channels-last windows by their shape, so that the kernel's loop has nothing to decide.
#pragma once

#include <array>
#include <cstdint>

#include "scratch.hpp"
#include "simd/kernels.hpp"

namespace poolproof::cpu {

/// Adjacent rows, or adjacent outputs of a row, whose windows have one shape. It counts cells.
template <class T>
struct Series {
  simd::AxisWindow<T> window;  ///< Of the first.
  Index output = 0;
  Index length = 1;
  Index shift = 0;  ///< From one window to the next.
  Index output_step = 1;
};

/// Collects windows, and pools those of a shape once it has enough. It is false if there was no
/// memory.
template <class T>
class WindowSorter {
 public:
  /// `job` has the tensors and their pitch. `steps` are between a window's taps, in cells.
  WindowSorter(simd::ChannelsKernel<T> kernel, const simd::Windows<T>& job, const Index (&steps)[3],
               Index most_taps)
      : kernel_(kernel),
        job_(job),
        steps_(std::to_array(steps)),
        bin_count_(most_taps > 1024 ? 4 : max_bins),
        most_taps_(most_taps),
        // What waits in a bin should still be in the cache when its turn comes.
        capacity_(detail::min(detail::max(8192 / job.pitch, 1), max_places)),
        taps_(bin_count_ * most_taps),
        places_(bin_count_ * capacity_) {}

  explicit operator bool() const { return taps_ && places_; }

  /// `input` is the plane's first cell.
  void add(const simd::AxisWindow<T>& depth, const Series<T>& rows, const Series<T>& columns,
           Index input) {
    const simd::AxisWindow<T>& height = rows.window;
    // Windows a cell apart are one window of many channels, which fills the lanes.
    const bool merges = columns.shift == 1 && job_.indices == nullptr;
    const Shape shape{{depth.count, height.count, columns.window.count},
                      {depth.divisor, height.divisor, columns.window.divisor},
                      merges ? columns.length : 1};
    const Index number = (2 * shape.counts[2] + (shape.counts[1] & 1)) & (bin_count_ - 1);
    Bin& bin = bins_[number];
    if (bin.shape != shape) turn_to(number, shape);
    simd::Place* const places = places_.data() + number * capacity_;
    const Index pitch = job_.pitch;
    const Index length = merges ? 1 : columns.length;
    const Index shift = columns.shift;
    simd::Place* at = places + bin.size;
    simd::Place* const end = places + bin.capacity;
    for (Index y = 0; y < rows.length; ++y) {
      Index position = depth.offset + height.offset + y * rows.shift + columns.window.offset;
      Index output = (rows.output + y * rows.output_step + columns.output) * pitch;
      for (Index x = 0; x < length; ++x, position += shift, output += pitch) {
        *at = {(input + position) * pitch, output, position};
        if (++at != end) continue;
        bin.size = bin.capacity;
        flush(number);
        at = places;
      }
    }
    bin.size = at - places;
  }

  void flush() {
    for (Index number = 0; number < bin_count_; ++number) flush(number);
  }

  simd::Cursor cursor;

 private:
  static constexpr Index max_bins = 16;
  static constexpr Index max_places = 128;

  struct Shape {
    Index counts[3] = {};
    T divisors[3] = {};
    Index cells = 0;  ///< That one place stands for.

    bool operator==(const Shape&) const = default;
  };

  struct Bin {
    Shape shape;
    Index size = 0;
    Index capacity = 0;
  };

  void turn_to(Index number, const Shape& shape) {
    flush(number);
    bins_[number] = {shape, 0,
                     detail::max(detail::min(capacity_, 8192 / (job_.pitch * shape.cells)), 1)};
    std::int32_t* next = taps_.data() + number * most_taps_;
    for (Index z = 0; z < shape.counts[0]; ++z) {
      for (Index y = 0; y < shape.counts[1]; ++y) {
        for (Index x = 0; x < shape.counts[2]; ++x) {
          *next++ = static_cast<std::int32_t>(z * steps_[0] + y * steps_[1] + x * steps_[2]);
        }
      }
    }
  }

  void flush(Index number) {
    auto& [shape, size, capacity] = bins_[number];
    if (size == 0) return;
    job_.channels = shape.cells * job_.pitch;
    job_.places = places_.data() + number * capacity_;
    job_.place_count = size;
    job_.taps = taps_.data() + number * most_taps_;
    job_.tap_count = shape.counts[0] * shape.counts[1] * shape.counts[2];
    for (int a = 0; a < 3; ++a) job_.divisors[a] = shape.divisors[a];
    kernel_(job_, cursor);
    size = 0;
  }

  simd::ChannelsKernel<T> kernel_;
  simd::Windows<T> job_;
  std::array<Index, 3> steps_;
  Index bin_count_;
  Index most_taps_;
  Index capacity_;
  Scratch<std::int32_t> taps_;
  Scratch<simd::Place> places_;
  Bin bins_[max_bins];
};

}  // namespace poolproof::cpu
