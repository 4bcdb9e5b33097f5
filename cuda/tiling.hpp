// Chooses the tiles of the contiguous pooling kernel.
#pragma once

#include <algorithm>
#include <optional>

#include <poolproof/core/pool_plan.hpp>

#include "kernels/pool_tiled.hpp"
#include "pool_job.hpp"

namespace poolproof::detail::cuda_kernels {

/// A candidate tile, and what it needs of shared memory.
template <class T>
struct Tile {
  Index size[4];    ///< Planes, then the outputs along each axis.
  Index inputs[3];  ///< The most that it reads along each axis.
  Index row_pitch;
  Index slice_pitch;
  Index input_bytes;
  bool rows_join;
  bool slices_join;

  Tile(const PoolPlan& plan, const Index (&sizes)[4]) {
    std::copy_n(sizes, 4, size);
    for (int a = 0; a < 3; ++a) inputs[a] = most_inputs(plan.axis[a], size[a + 1]);
    const Index height = plan.axis[1].input;
    const Index width = plan.axis[2].input;
    const Index slices = size[0] * inputs[0];
    // Where few threads share a row, a warp reads many rows at once. A pitch that is a multiple of
    // 128 bytes would put them all in the same banks.
    const auto collides = [&](Index pitch, Index threads) {
      return pitch * Index{sizeof(T)} % 128 == 0 && threads <= 8;
    };
    rows_join = inputs[1] == 1
                    ? height == 1 && size[3] == plan.axis[2].output
                    : size[3] == plan.axis[2].output && !(size[2] > 1 && collides(width, size[3]));
    row_pitch = rows_join ? width : staged_pitch<T>(inputs[2], width);
    const Index slice = (inputs[1] - 1) * row_pitch + inputs[2];
    const bool single_run = slices == 1 && (rows_join || inputs[1] == 1);
    slices_join = single_run || (rows_join && size[2] == plan.axis[1].output &&
                                 !collides(slice, size[2] * size[3]));
    slice_pitch = slices_join ? slice : staged_pitch<T>(slice, height * width);
    input_bytes = staged_vectors<T>((slices - 1) * slice_pitch + slice + overread) * vector_bytes;
  }

  [[nodiscard]] Index rows() const { return size[0] * size[1] * size[2]; }
  [[nodiscard]] Index bytes() const { return input_bytes + rows() * Index{sizeof(TileRow)}; }
};

/// The largest tile within `budget` bytes, or else the tile of one output.
template <class T>
Tile<T> largest_tile(const PoolPlan& plan, Index planes, Index budget) {
  const Index whole[4] = {planes, plan.axis[0].output, plan.axis[1].output, plan.axis[2].output};
  Index size[4] = {1, 1, 1, 1};
  const auto fits_with = [&](int i, Index value) {
    size[i] = value;
    return Tile<T>(plan, size).bytes() <= budget;
  };
  // Grow from the fastest axis outward, for as long as each axis fits whole.
  int cut = 3;
  while (cut > 0 && fits_with(cut, whole[cut])) --cut;
  Index low = 1;
  for (Index high = min(whole[cut], budget); low < high;) {
    const Index middle = (low + high + 1) / 2;
    if (fits_with(cut, middle)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  size[cut] = even_part(whole[cut], low);
  return {plan, size};
}

/// Whether windows lie so far apart that most of a tile would be staged and never read.
inline bool is_sparse(const PoolAxis& axis) {
  return 4 * axis.output * most_taps(axis) < axis.input;
}

struct TiledLaunch {
  Tiling tiling;
  Launch launch;
};

/// Nothing if the plan is better read straight from global memory.
template <class T>
std::optional<TiledLaunch> choose_tiling(const PoolPlan& plan, Index planes, const Tuning& tuning) {
  const PoolAxis(&axis)[3] = plan.axis;
  if (axis[2].dilation > 1) return {};
  if (is_sparse(axis[0]) || is_sparse(axis[1]) || is_sparse(axis[2])) return {};

  const Index aim = tile_aim(planes * plan.input_plane() * Index{sizeof(T)}, tuning);
  // A tile is larger than its aim where it could not otherwise hold a few rows of windows.
  const Tile<T> band(plan, {1, 1, min(axis[1].output, 2), min(axis[2].output, warp_size)});
  const Tile<T> tile =
      largest_tile<T>(plan, planes, min(max(aim + aim / 8, band.bytes()), tuning.max_tile_bytes));
  if (tile.bytes() > tuning.max_tile_bytes) return {};

  Tiling tiling = {};
  Index blocks = ceil_div(planes, tile.size[0]);
  for (int a = 0; a < 3; ++a) {
    tiling.axis[a] = Axis::of(axis[a], plan.divisor);
    tiling.tile[a] = FastDivisor(tile.size[a + 1]);
    tiling.tiles[a] = FastDivisor(ceil_div(axis[a].output, tile.size[a + 1]));
    blocks *= tiling.tiles[a].value();
  }
  const Index columns = even_part(tile.size[3], tuning.tile_threads);
  const Index rows = even_part(tile.rows(), tuning.tile_threads / columns);
  tiling.planes = to_int(planes);
  tiling.tile_planes = to_int(tile.size[0]);
  tiling.columns = FastDivisor(columns);
  tiling.rows_at_once = to_int(rows);
  tiling.pitch = {to_int(tile.slice_pitch), to_int(tile.row_pitch), 1};
  tiling.table_offset = to_int(tile.input_bytes);
  tiling.rows_join = tile.rows_join;
  tiling.slices_join = tile.slices_join;
  const Index run = tile.rows_join ? tile.inputs[1] * tile.inputs[2] : tile.inputs[2];
  tiling.vectors_per_run = FastDivisor(staged_vectors<T>(run));
  tiling.runs_per_slice = FastDivisor(tile.rows_join ? 1 : tile.inputs[1]);

  const Index stagers = min(tile.input_bytes / staged_bytes_per_thread, tuning.tile_threads);
  return TiledLaunch{
      tiling, {to_int(blocks), whole_warps(max(rows * columns, stagers)), to_int(tile.bytes())}};
}

}  // namespace poolproof::detail::cuda_kernels
