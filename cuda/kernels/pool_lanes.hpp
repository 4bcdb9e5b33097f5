// Global pooling of contiguous planes, for orders that keep a few interleaved partial results.
//
// A block stages several planes, or one plane piece by piece. One thread then follows each lane of
// each plane, and last one thread per plane joins its lanes.
#pragma once

#include <limits>

#include <poolproof/core/pool_plan.hpp>

#include "arithmetic.hpp"
#include "device.hpp"
#include "geometry.hpp"
#include "staging.hpp"

// The dispatch sees to it that offsets fit 32 bits.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace poolproof::detail::cuda_kernels {

template <class T>
struct PoolLanes {
  using W = Wide<T>;
  static constexpr int max_threads = 256;
  static constexpr int registers = sizeof(T) == 8 ? 64 : 40;

  Source<T> input;
  T* output;
  Quotient<T> quotient;
  Reduction reduction;
  Order order;  ///< `cascade_lanes` only in one piece, and while no stream outgrows a segment.
  FastDivisor lanes;
  int planes;
  int plane_size;
  int tile_planes;  ///< 1 if there are several pieces.
  int piece_size;   ///< A multiple of `lanes`, or the whole plane.
  int pieces;
  int partials_offset;  ///< The byte of shared memory at which the lanes' results start.

  struct State {
    int first_plane;
    int planes;
  };

  [[nodiscard]] POOLPROOF_DEVICE State start(const Thread& thread) const {
    const int first_plane = thread.block * tile_planes;
    return {first_plane, least(tile_planes, planes - first_plane)};
  }

  [[nodiscard]] POOLPROOF_DEVICE int phases(const State& /*tile*/) const { return 2 * pieces + 1; }

  POOLPROOF_DEVICE void run(int phase, const Thread& thread, const State& tile) const {
    const int piece = least(phase / 2, pieces - 1);
    const int size = least(piece_size, plane_size - piece * piece_size);
    const int from = tile.first_plane * plane_size + piece * piece_size;
    T* const staged = thread.shared_as<T>() + input.misalignment_at(from);
    W* const partials = thread.shared_as<W>(partials_offset);
    const int per_lane = lanes.quotient(size);

    if (phase == 2 * pieces) {
      POOLPROOF_NO_UNROLL
      for (int i = thread.index; i < tile.planes; i += thread.threads) {
        const int in_lanes = per_lane * lanes.value();
        output[tile.first_plane + i] =
            join(partials + i * lanes.value(), staged + i * size + in_lanes, size - in_lanes);
      }
    } else if (phase % 2 == 0) {
      input.stage_run(staged, from, tile.planes * size, thread);
    } else {
      POOLPROOF_NO_UNROLL
      for (int i = thread.index; i < tile.planes * lanes.value(); i += thread.threads) {
        int plane = i;
        const int lane = lanes.take_digit(plane);
        const T* const first = staged + plane * size + lane;
        partials[i] = order == Order::cascade_lanes
                          ? sum_four_way(first, per_lane)
                          : follow(piece == 0 ? identity() : partials[i], first, per_lane);
      }
    }
  }

 private:
  [[nodiscard]] POOLPROOF_DEVICE W identity() const {
    return reduction == Reduction::average ? W{0} : std::numeric_limits<W>::lowest();
  }

  /// Takes in `count` items of a lane, one after the other.
  [[nodiscard]] POOLPROOF_DEVICE W follow(W running, const T* first, int count) const {
    const int step = lanes.value();
    if (reduction == Reduction::average) {
      for (int i = 0; i < count; ++i) running += widen(first[i * step]);
    } else {
      for (int i = 0; i < count; ++i) {
        running = larger(Take::unless_less, running, widen(first[i * step]));
      }
    }
    return running;
  }

  [[nodiscard]] POOLPROOF_DEVICE W sum_four_way(const T* first, int count) const {
    const int step = lanes.value();
    W way[4] = {};
    int i = 0;
    POOLPROOF_NO_UNROLL
    for (; i + 4 <= count; i += 4) {
      POOLPROOF_UNROLL
      for (int j = 0; j < 4; ++j) way[j] += widen(first[(i + j) * step]);
    }
    POOLPROOF_UNROLL
    for (int j = 0; j < 3; ++j) {
      if (i + j < count) way[0] += widen(first[(i + j) * step]);
    }
    return ((way[0] + way[1]) + way[2]) + way[3];
  }

  [[nodiscard]] POOLPROOF_DEVICE T join(const W* partial, const T* leftovers, int count) const {
    W result = order == Order::four_lanes ? join_four_lanes(reduction, partial) : W{0};
    POOLPROOF_NO_UNROLL
    for (int i = 0; i < count; ++i) {
      result = lane_step(reduction, Take::greater, result, widen(leftovers[i]));
    }
    if (order != Order::four_lanes) {
      for (int i = 0; i < lanes.value(); ++i) result += partial[i];
    }
    return reduction == Reduction::average ? quotient.divide_by_fixed(result) : narrow<T>(result);
  }
};

}  // namespace poolproof::detail::cuda_kernels
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
