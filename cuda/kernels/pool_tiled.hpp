// Contiguous pooling. A block stages the inputs of one tile of outputs in shared memory, and each
// thread then works down a column of that tile.
#pragma once

#include "device.hpp"
#include "geometry.hpp"
#include "reducers.hpp"
#include "staging.hpp"
#include "walks.hpp"

namespace poolproof::detail::cuda_kernels {

/// What the outputs of one row of a tile have in common.
struct alignas(vector_bytes) TileRow {
  int source;  ///< Where the first row of taps starts in shared memory.
  int target;  ///< Where the row starts in the output.
  int extra;   ///< The row's part of `Box::position` if there are indices, else of `Box::counted`.
  int counts;  ///< `Box::depth` in the upper half, and `Box::rows` in the lower.
};

/// How a launch is cut into tiles, and how a tile lies in shared memory. A tile that has several
/// outputs along one axis has all of each faster axis, so its input is a box of slices, rows and
/// columns.
struct Tiling {
  Axis axis[3];
  int planes;
  int tile_planes;
  FastDivisor tile[3];   ///< The outputs in a tile, along each axis.
  FastDivisor tiles[3];  ///< The tiles along each axis.
  FastDivisor columns;   ///< The threads side by side in one row.
  int rows_at_once;      ///< The rows that the threads of a block cover.
  Steps pitch;           ///< Between neighbouring inputs in shared memory.
  int table_offset;      ///< The byte of shared memory at which the `TileRow`s start.

  // The input is copied in runs. Rows, and then slices, join into one where they follow each other
  // in both memories.
  bool rows_join;
  bool slices_join;
  FastDivisor vectors_per_run;
  FastDivisor runs_per_slice;
};

template <class Reducer, class Walk>
struct PoolTiled {
  using T = typename Reducer::Element;
  static constexpr int max_threads = 256;
  static constexpr int registers = sizeof(T) == 8 || Reducer::has_positions ? 80 : 48;

  Source<T> input;
  Tiling tiling;
  TapSteps steps;
  Steps position;
  FastDivisor output_plane;
  Reducer reducer;

  struct State {
    Range planes;
    Range outputs[3];
    Range inputs[3];
    int source;  ///< Where the box starts in the input.
  };

  [[nodiscard]] POOLPROOF_DEVICE State start(const Thread& thread) const {
    State tile;
    int rest = thread.block;
    POOLPROOF_UNROLL
    for (int a = 2; a >= 0; --a) {
      const int size = tiling.tile[a].value();
      const int begin = tiling.tiles[a].take_digit(rest) * size;
      tile.outputs[a] = {begin, least(size, tiling.axis[a].output - begin)};
      tile.inputs[a] = tiling.axis[a].reach(tile.outputs[a]);
    }
    const int first_plane = rest * tiling.tile_planes;
    tile.planes = {first_plane, least(tiling.tile_planes, tiling.planes - first_plane)};
    tile.source = first_plane;
    POOLPROOF_UNROLL
    for (int a = 0; a < 3; ++a) {
      tile.source = tile.source * tiling.axis[a].input + tile.inputs[a].begin;
    }
    return tile;
  }

  [[nodiscard]] POOLPROOF_DEVICE int phases(const State& /*tile*/) const { return 2; }

  POOLPROOF_DEVICE void run(int phase, const Thread& thread, const State& tile) const {
    if (phase == 0) {
      stage(thread, tile);
      describe_rows(thread, tile);
    } else {
      reduce(thread, tile);
    }
  }

 private:
  [[nodiscard]] POOLPROOF_DEVICE T* staged(const Thread& thread, const State& tile) const {
    return thread.shared_as<T>() + input.misalignment_at(tile.source);
  }

  [[nodiscard]] POOLPROOF_DEVICE int table_rows(const State& tile) const {
    return tile.planes.size * tile.outputs[0].size * tile.outputs[1].size;
  }

  POOLPROOF_DEVICE void stage(const Thread& thread, const State& tile) const {
    const int slices = tile.planes.size * tile.inputs[0].size;
    const int rows = tile.inputs[1].size;
    const int width = tiling.axis[2].input;
    T* const to = staged(thread, tile);
    if (tiling.slices_join) {
      input.stage_run(to, tile.source, slices * rows * tile.inputs[2].size, thread);
      return;
    }
    const int length = tiling.rows_join ? rows * width : tile.inputs[2].size;
    const int vectors = slices * tiling.runs_per_slice.value() * tiling.vectors_per_run.value();
    POOLPROOF_NO_UNROLL
    for (int i = thread.index; i < vectors; i += thread.threads) {
      int slice = i;
      const int vector = tiling.vectors_per_run.take_digit(slice);
      const int row = tiling.runs_per_slice.take_digit(slice);
      if (row >= rows) continue;
      const int from = tile.source + (slice * tiling.axis[1].input + row) * width;
      input.stage(to + tiling.pitch.at(slice, row, 0), from, length, vector);
    }
  }

  POOLPROOF_DEVICE void describe_rows(const Thread& thread, const State& tile) const {
    const Axis(&axis)[3] = tiling.axis;
    auto* const table = thread.shared_as<TileRow>(tiling.table_offset);
    POOLPROOF_NO_UNROLL
    for (int i = thread.index; i < table_rows(tile); i += thread.threads) {
      int plane = i;
      const int h = tile.outputs[1].begin + tiling.tile[1].take_digit(plane);
      const int d = tile.outputs[0].begin + tiling.tile[0].take_digit(plane);
      const Span depth = axis[0].span(d);
      const Span rows = axis[1].span(h);
      const int slice = plane * axis[0].input + depth.first - tile.inputs[0].begin;
      const int output_slice = (tile.planes.begin + plane) * axis[0].output + d;
      table[i] = {.source = tiling.pitch.at(slice, rows.first - tile.inputs[1].begin, 0),
                  .target = (output_slice * axis[1].output + h) * axis[2].output,
                  .extra = Reducer::has_positions ? position.at(depth.first, rows.first, 0)
                                                  : depth.counted * rows.counted,
                  .counts = depth.count << 16 | rows.count};
    }
  }

  POOLPROOF_DEVICE void reduce(const Thread& thread, const State& tile) const {
    const auto* const table = thread.shared_as<const TileRow>(tiling.table_offset);
    int first_row = thread.index;
    const int first_column = tile.outputs[2].begin + tiling.columns.take_digit(first_row);
    if (first_row >= tiling.rows_at_once) return;
    const int end = tile.outputs[2].begin + tile.outputs[2].size;
    POOLPROOF_NO_UNROLL
    for (int w = first_column; w < end; w += tiling.columns.value()) {
      const Span columns = tiling.axis[2].span(w);
      const T* const column = staged(thread, tile) + (columns.first - tile.inputs[2].begin);
      POOLPROOF_NO_UNROLL
      for (int i = first_row; i < table_rows(tile); i += tiling.rows_at_once) {
        const TileRow row = table[i];
        Box box = {row.counts >> 16, row.counts & 0xffff, columns.count, 0, 0, 0};
        if constexpr (Reducer::has_positions) {
          box.position = row.extra + position.at(0, 0, columns.first);
        } else {
          box.counted = row.extra * columns.counted;
        }
        const Place place = {row.target + w, output_plane.quotient(row.target), 0};
        reducer.template reduce<Walk>(column + row.source, box, steps, place);
      }
    }
  }
};

}  // namespace poolproof::detail::cuda_kernels
