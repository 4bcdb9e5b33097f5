// Ways through a window in row-major order. Each issues a batch of loads before it uses the first,
// so that their latencies overlap although the additions cannot.
//
// `visit<N>` calls `add(tap, real, position)` with N neighbouring channels at a time. A tap that is
// not real must change nothing; it is +0 where the walk has `pads_with_zeros`.
#pragma once

#include "device.hpp"
#include "geometry.hpp"
#include "tap.hpp"

namespace poolproof::detail::cuda_kernels {

/// The distances between a window's taps, in memory and in the index that is reported.
struct TapSteps {
  Steps memory;
  Steps position;
};

// In shared memory, a load costs less than deciding whether to make it. These two walks need the
// taps of a row side by side, and read up to `overread` elements past it, which they then ignore.

inline constexpr int overread = 3;

/// For staged windows of at most Rows x Columns taps in each slice of depth.
template <int Rows, int Columns>
struct SharedBoxWalk {
  static_assert(Columns <= overread + 1);
  static constexpr bool pads_with_zeros = false;

  template <int N, class T, class Add>
  POOLPROOF_DEVICE static void visit(const T* first, const Box& box, const TapSteps& steps,
                                     const Add& add) {
    int d = 0;
    POOLPROOF_NO_UNROLL
    do {
      POOLPROOF_UNROLL
      for (int h = 0; h < Rows; ++h) {
        const bool real_row = h == 0 || h < box.rows;
        const T* const row = first + steps.memory.at(d, real_row ? h : 0, 0);
        POOLPROOF_UNROLL
        for (int w = 0; w < Columns; ++w) {
          add(Tap<T, N>::at(row + w), real_row & (w == 0 || w < box.columns),
              steps.position.at(d, h, w, box.position));
        }
      }
    } while (++d < box.depth);
  }
};

/// For any staged window.
struct SharedRowWalk {
  static constexpr bool pads_with_zeros = false;

  template <int N, class T, class Add>
  POOLPROOF_DEVICE static void visit(const T* first, const Box& box, const TapSteps& steps,
                                     const Add& add) {
    constexpr int batch = overread + 1;
    POOLPROOF_NO_UNROLL
    for (int d = 0; d < box.depth; ++d) {
      POOLPROOF_NO_UNROLL
      for (int h = 0; h < box.rows; ++h) {
        const T* const row = first + steps.memory.at(d, h, 0);
        const auto add_tap = [&](int w, bool real) {
          add(Tap<T, N>::at(row + w), real, steps.position.at(d, h, w, box.position));
        };
        int w = 0;
        POOLPROOF_NO_UNROLL
        for (; w + 2 * batch < box.columns; w += 2 * batch) {
          POOLPROOF_UNROLL
          for (int i = 0; i < 2 * batch; ++i) add_tap(w + i, true);
        }
        POOLPROOF_NO_UNROLL
        do {
          POOLPROOF_UNROLL
          for (int i = 0; i < batch; ++i) add_tap(w + i, i == 0 || w + i < box.columns);
          w += batch;
        } while (w < box.columns);
      }
    }
  }
};

/// For windows in global memory of at most 3 x 3 taps in each slice of depth.
struct GlobalBoxWalk {
  static constexpr int side = 3;
  static constexpr int batch = side * side;
  static constexpr bool pads_with_zeros = true;

  template <int N, class T, class Add>
  POOLPROOF_DEVICE static void visit(const T* first, const Box& box, const TapSteps& steps,
                                     const Add& add) {
    const auto real = [&](int i) {
      return (i < side || i / side < box.rows) && (i % side == 0 || i % side < box.columns);
    };
    int d = 0;
    POOLPROOF_NO_UNROLL
    do {
      Tap<T, N> tap[batch] = {};
      POOLPROOF_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (real(i)) tap[i] = tap[i].at(first + steps.memory.at(d, i / side, i % side));
      }
      POOLPROOF_UNROLL
      for (int i = 0; i < batch; ++i) {
        add(tap[i], real(i), steps.position.at(d, i / side, i % side, box.position));
      }
    } while (++d < box.depth);
  }
};

/// For any window in global memory. A batch runs on across the ends of rows.
struct GlobalLongWalk {
  static constexpr int batch = 16;
  static constexpr bool pads_with_zeros = true;

  template <int N, class T, class Add>
  POOLPROOF_DEVICE static void visit(const T* first, const Box& box, const TapSteps& steps,
                                     const Add& add) {
    POOLPROOF_NO_UNROLL
    for (int d = 0; d < box.depth; ++d) {
      Cursor memory(steps.memory, d, box.columns, 0);
      Cursor position(steps.position, d, box.columns, box.position);
      POOLPROOF_NO_UNROLL
      for (int left = box.rows * box.columns; left > 0; left -= batch) {
        Tap<T, N> tap[batch] = {};
        POOLPROOF_UNROLL
        for (int i = 0; i < batch; ++i) {
          const int offset = memory.next();
          if (i < left) tap[i] = tap[i].at(first + offset);
        }
        POOLPROOF_UNROLL
        for (int i = 0; i < batch; ++i) {
          add(tap[i], i < left, position.next());
        }
      }
    }
  }

 private:
  /// Gives the offsets of one slice's taps in turn. Past the last they may wrap around.
  class Cursor {
   public:
    POOLPROOF_DEVICE Cursor(const Steps& steps, int d, int columns, int origin)
        : offset_(static_cast<unsigned>(steps.at(d, 0, 0, origin))),
          to_next_tap_(static_cast<unsigned>(steps.w)),
          to_next_row_(static_cast<unsigned>(steps.at(0, 1, 1 - columns))),
          columns_(columns) {}

    POOLPROOF_DEVICE int next() {
      const unsigned current = offset_;
      const bool row_ends = ++column_ == columns_;
      column_ = row_ends ? 0 : column_;
      offset_ += row_ends ? to_next_row_ : to_next_tap_;
      return static_cast<int>(current);
    }

   private:
    unsigned offset_;
    unsigned to_next_tap_;
    unsigned to_next_row_;
    int columns_;
    int column_ = 0;
  };
};

}  // namespace poolproof::detail::cuda_kernels
