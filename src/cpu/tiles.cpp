// Pooling with channels in the lanes, a tile at a time.
//
// Channels-last float32 and float64 are read and written where they lie, and narrower types are
// mostly read there. Anything else is moved through scratch memory, which transposes and widens.
#include "cells.hpp"
#include "pooling.hpp"
#include "runs.hpp"
#include "scratch.hpp"
#include "threads.hpp"

namespace poolproof::cpu {
namespace {

using detail::ceil_div;
using detail::max;
using detail::min;
using detail::PoolAxis;
using detail::PoolPlan;

constexpr Index max_tile_columns = 128;
constexpr Index good_tile_bytes = Index{64} * 1024;
constexpr Index max_tile_bytes = Index{256} * 1024;
constexpr Index max_direct_bytes = Index{8} * 1024;  ///< Of one cell's channels.

/// About the most inputs that `outputs` adjacent windows span.
Index span(const PoolAxis& axis, Index outputs) {
  if (axis.adaptive) return min(axis.input, ceil_div(outputs * axis.input, axis.output) + 1);
  return min(axis.input, (outputs - 1) * axis.stride + axis.extent());
}

/// How the work is cut up. Contiguous planes that are all alike count as channels of one image.
struct Schedule {
  PoolAxis axis[3];
  bool planar = false;
  bool reads_in_place = false;
  bool writes_in_place = false;
  Index images = 0;
  Index channels = 0;
  Index block = 0;  ///< The channels in a tile.
  Tiling outputs;
  Index capacity = 0;  ///< The input cells that a tile has room for.

  [[nodiscard]] Index blocks() const { return ceil_div(channels, block); }
  [[nodiscard]] Index tile_inputs() const {
    return span(axis[0], outputs.size[0]) * span(axis[1], outputs.size[1]) *
           span(axis[2], outputs.size[2]);
  }

  /// Halves the tile along an axis until it has at most `cells` inputs and outputs, if it can.
  void shrink(int a, Index cells) {
    while (outputs.size[a] > 1 && max(tile_inputs(), outputs.box_cells()) > cells) {
      outputs.size[a] = ceil_div(outputs.size[a], 2);
    }
  }
};

template <class T>
Schedule schedule_for(const PoolPlan& plan) {
  constexpr Index size = sizeof(T);
  Schedule s;
  for (int a = 0; a < 3; ++a) {
    s.axis[a] = as_sliding(plan.axis[a]);
    s.outputs.grid[a] = s.outputs.size[a] = plan.axis[a].output;
  }
  s.outputs.size[2] = ceil_div(s.outputs.grid[2], ceil_div(s.outputs.grid[2], max_tile_columns));
  s.planar = is_planar(plan);
  s.writes_in_place = !s.planar && element_size(plan.format.dtype) == size;
  s.reads_in_place = s.writes_in_place || (!s.planar && widening_kernel<T>(plan) != nullptr);
  const bool merges = s.planar && channels_are_alike(plan);
  s.images = merges ? 1 : plan.batch;
  s.channels = merges ? plan.batch * plan.channels : plan.channels;
  if (s.reads_in_place) {
    s.block = min(s.channels, max_direct_bytes / size);
    s.outputs.size[0] = 1;
    s.outputs.size[1] = ceil_div(s.outputs.grid[1], 8);
    for (int a = 1; a < 3 && !s.writes_in_place; ++a) {
      const Index others = s.outputs.box_cells() / s.outputs.size[a];
      s.outputs.size[a] =
          min(s.outputs.size[a], max(good_tile_bytes / (others * s.block * size), 1));
    }
    return s;
  }
  const Index lanes = simd::lanes<T>();
  s.block = min(4 * lanes, ceil_div(s.channels, lanes) * lanes);
  const Index cell_bytes = s.block * size;
  // Windows that overlap are read once per tile, so tiles get several windows' worth of cells.
  const Index window = span(s.axis[0], 1) * span(s.axis[1], 1) * span(s.axis[2], 1);
  const Index most = max_tile_bytes / cell_bytes;
  const Index cells = max(good_tile_bytes / cell_bytes, min(window, most / 32) * 32);
  for (int a = 0; a < 3; ++a) s.shrink(a, cells);
  s.capacity = min(s.tile_inputs(), most);
  return s;
}

/// One thread's share of the tiles.
template <class T>
class TileWorker {
 public:
  TileWorker(const PoolCall& call, const Schedule& schedule)
      : call_(call),
        plan_(call.plan),
        s_(schedule),
        reader_(mover(plan_.input_plane())),
        writer_(mover(plan_.output_plane())),
        scratch_(reducer_size() +
                 (s_.writes_in_place ? 0 : (s_.capacity + s_.outputs.box_cells()) * s_.block)),
        reducer_(plan_, scratch_.data(), s_.block) {}

  bool run(Index first, Index last) {
    if (!scratch_) return false;
    const Index boxes = s_.outputs.count();
    const Index blocks = s_.blocks();
    for (Index tile = first; tile < last; ++tile) {
      // Either way, the next tile is near in memory.
      const Index block = s_.planar ? tile / boxes % blocks : tile % blocks;
      const Index box = s_.planar ? tile % boxes : tile / blocks % boxes;
      pool_block(tile / (boxes * blocks), block * s_.block, s_.outputs.box(box));
    }
    return true;
  }

 private:
  [[nodiscard]] Index reducer_size() const {
    return CellReducer<T>::scratch_size(s_.block, !s_.reads_in_place);
  }

  [[nodiscard]] Mover mover(Index plane) const {
    return {simd::copy_kernels(plan_.format.dtype),
            element_size(plan_.format.dtype),
            s_.planar,
            s_.planar ? plane : 1,
            s_.planar ? 1 : s_.channels,
            coding_of(plan_)};
  }

  /// Cuts a block of channels where the arithmetic changes.
  void pool_block(Index image, Index first, const Box& outputs) {
    const Index last = min(first + s_.block, s_.channels);
    list_runs(outputs);
    while (first < last) {
      Index end = last;
      for (const Index change :
           {plan_.per_axis_from, plan_.blocked_channels, plan_.depthless_from}) {
        if (change > first && change < plan_.channels) end = min(end, change);
      }
      pool_tile(image, first, end - first, outputs);
      first = end;
    }
  }

  void list_runs(const Box& outputs) {
    if (outputs.first[2] == listed_column_) return;
    listed_column_ = outputs.first[2];
    run_count_ = 0;
    const Index end = outputs.first[2] + outputs.size[2];
    for (Index w = outputs.first[2]; w < end; w += runs_[run_count_++].length) {
      runs_[run_count_] = run_at(s_.axis[2], w, end);
    }
  }

  void pool_tile(Index image, Index channel, Index channels, const Box& outputs) {
    const Index in = image * s_.channels * plan_.input_plane() + channel * reader_.channel_step;
    const Index out = image * s_.channels * plan_.output_plane() + channel * writer_.channel_step;
    reducer_.select(source_for(in, channels, outputs), image * s_.channels + channel,
                    channel % plan_.channels, channels);
    T* const tile = s_.writes_in_place ? nullptr : input_tile() + s_.capacity * s_.block;
    const Index pitch = s_.writes_in_place ? s_.channels : s_.block;
    Index done = 0;
    for (Index d = outputs.first[0]; d < outputs.first[0] + outputs.size[0]; ++d) {
      const Window depth = s_.axis[0].window(d);
      for (Index h = outputs.first[1]; h < outputs.first[1] + outputs.size[1]; ++h) {
        const Window height = s_.axis[1].window(h);
        const Index row = (d * s_.axis[1].output + h) * s_.axis[2].output;
        Index w = outputs.first[2];
        for (Index i = 0; i < run_count_; ++i) {
          const Index offset = out + (row + w) * writer_.cell_step;
          T* target =
              s_.writes_in_place ? static_cast<T*>(call_.output) + offset : tile + done * pitch;
          const IndexTarget indices{call_.indices == nullptr ? nullptr : call_.indices + offset,
                                    writer_.channel_step, writer_.cell_step};
          reducer_.reduce(depth, height, runs_[i], w, target, pitch, indices);
          w += runs_[i].length;
          done += runs_[i].length;
        }
      }
    }
    if (s_.writes_in_place) return;
    for_each_span(outputs, s_.outputs.grid, [&](Index cell, Index tile_cell, Index cells) {
      void* to = element(call_.output, out + cell * writer_.cell_step, writer_.element_size);
      writer_.write(tile + tile_cell * pitch, pitch, channels, cells, to);
    });
  }

  [[nodiscard]] T* input_tile() const { return scratch_.data() + reducer_size(); }

  /// Makes the taps of `outputs` readable, for the channels that start at element `offset`.
  Source source_for(Index offset, Index channels, const Box& outputs) {
    const Box plane{{}, {s_.axis[0].input, s_.axis[1].input, s_.axis[2].input}};
    const void* data = element(call_.input, offset, reader_.element_size);
    if (s_.reads_in_place) return {data, plane, s_.channels, nullptr, true};
    const Box inputs = inputs_of(outputs);
    if (inputs.cells() > s_.capacity) return {data, plane, reader_.cell_step, &reader_};
    // The next tile is further down these planes, or else in the next ones.
    const Index ahead = inputs.cells() == plane.cells() ? s_.block * plane.cells() : inputs.cells();
    for_each_span(inputs, plane.size, [&](Index cell, Index tile_cell, Index cells) {
      reader_.read(element(data, cell * reader_.cell_step, reader_.element_size), channels, cells,
                   input_tile() + tile_cell * s_.block, s_.block, ahead);
    });
    return {input_tile(), inputs, s_.block};
  }

  /// The smallest box that holds every real tap of `outputs`.
  [[nodiscard]] Box inputs_of(const Box& outputs) const {
    Box inputs;
    for (int a = 0; a < 3; ++a) {
      Index first = s_.axis[a].input;
      Index last = 0;
      const Index end = outputs.first[a] + outputs.size[a];
      for (Index i = outputs.first[a]; i < end;) {
        const auto [window, length, shift] = run_at(s_.axis[a], i, end);
        i += length;
        if (window.count == 0) continue;
        first = min(first, window.first);
        last =
            max(last, window.first + (length - 1) * shift + (window.count - 1) * window.step + 1);
      }
      inputs.first[a] = first;
      inputs.size[a] = max(last - first, 0);
    }
    return inputs;
  }

  const PoolCall& call_;
  const PoolPlan& plan_;
  const Schedule& s_;
  Mover reader_;
  Mover writer_;
  Scratch<T> scratch_;
  CellReducer<T> reducer_;
  Run runs_[max_tile_columns];  // Those of the tiles that start at `listed_column_`.
  Index run_count_ = 0;
  Index listed_column_ = -1;
};

}  // namespace

template <class T>
bool pool_tiles(const PoolCall& call) {
  const Schedule schedule = schedule_for<T>(call.plan);
  const Index tiles = schedule.images * schedule.blocks() * schedule.outputs.count();
  return share_work(tiles, 1, call.threads, [&](Index first, Index last) {
    return TileWorker<T>(call, schedule).run(first, last);
  });
}

template bool pool_tiles<float>(const PoolCall&);
template bool pool_tiles<double>(const PoolCall&);

}  // namespace poolproof::cpu
