// Launches the kernels that give each thread whole windows, in row-major order.
#pragma once

#include <poolproof/core/pool_plan.hpp>

#include "kernels/pool_direct.hpp"
#include "kernels/pool_strip.hpp"
#include "kernels/pool_tiled.hpp"
#include "pool_job.hpp"
#include "tiling.hpp"

namespace poolproof::detail::cuda_kernels {

inline bool windows_within(const PoolPlan& plan, Index rows, Index columns) {
  return most_taps(plan.axis[1]) <= rows && most_taps(plan.axis[2]) <= columns;
}

template <class Reducer, class Walk, class Job>
void launch_tiled(const Job& job, const TiledLaunch& tiles) {
  const Tiling& tiling = tiles.tiling;
  const Steps position = position_steps(job.plan);
  const PoolTiled<Reducer, Walk> kernel = {
      .input = job.source(),
      .tiling = tiling,
      .steps = {tiling.pitch.dilated(tiling.axis), position.dilated(tiling.axis)},
      .position = position,
      .output_plane = FastDivisor(job.plan.output_plane()),
      .reducer = Reducer::of(job.plan, job.batch)};
  job.launcher(kernel, tiles.launch);
}

template <class Reducer, class Job>
void launch_staged(const Job& job, const TiledLaunch& tiles) {
  // With more bytes to move for each tap, the time that these save would be spent waiting.
  if constexpr (sizeof(typename Reducer::Element) < 8 && !Reducer::has_positions) {
    if (windows_within(job.plan, 1, 4))
      return launch_tiled<Reducer, SharedBoxWalk<1, 4>>(job, tiles);
    if (windows_within(job.plan, 2, 2))
      return launch_tiled<Reducer, SharedBoxWalk<2, 2>>(job, tiles);
  }
  if (windows_within(job.plan, 3, 3)) return launch_tiled<Reducer, SharedBoxWalk<3, 3>>(job, tiles);
  launch_tiled<Reducer, SharedRowWalk>(job, tiles);
}

template <class T>
Strips deal_out(const PoolPlan& plan, const Batch<T>& batch, int lanes, Index rows) {
  const PoolAxis(&axis)[3] = plan.axis;
  const Index strips = ceil_div(axis[1].output, rows);
  const Index vectors = batch.channels / lanes;
  return {.axis = {Axis::of(axis[0], plan.divisor), Axis::of(axis[1], plan.divisor),
                   Axis::of(axis[2], plan.divisor)},
          .vectors = FastDivisor(vectors),
          .columns = FastDivisor(axis[2].output),
          .strips = FastDivisor(strips),
          .slices = FastDivisor(axis[0].output),
          .strip_rows = to_int(rows),
          .channels = batch.channels,
          .work = to_int(batch.images * axis[0].output * strips * axis[2].output * vectors)};
}

inline Steps tap_steps(const Strips& layout) {
  const int row = layout.axis[2].input * layout.channels;
  return Steps{layout.axis[1].input * row, row, layout.channels}.dilated(layout.axis);
}

inline Launch launch_for(const Strips& layout, const Tuning& tuning) {
  const int threads =
      whole_warps(min(ceil_div(layout.work, tuning.busy_blocks), tuning.direct_threads));
  return {to_int(ceil_div(layout.work, threads)), threads, 0};
}

template <class Reducer, class Walk, class Job>
void launch_direct(const Job& job) {
  const auto& [plan, batch, tuning, launcher] = job;
  // Strips share taps and index arithmetic, but only while there are threads to spare.
  const Index spare = deal_out(plan, batch, Reducer::lanes, 1).work / (tuning.busy_blocks * 256);
  const Index rows = even_part(plan.axis[1].output, min(tuning.strip_rows, spare));
  const Strips layout = deal_out(plan, batch, Reducer::lanes, rows);
  const Steps position = position_steps(plan);
  const TapSteps steps = {tap_steps(layout), position.dilated(layout.axis)};
  const PoolDirect<Reducer, Walk> kernel = {{},    batch.input, layout,
                                            steps, position,    Reducer::of(plan, batch)};
  launcher(kernel, launch_for(layout, tuning));
}

template <class Reducer, class Shape, class Job>
bool try_strip(const Job& job) {
  using Kernel = PoolStrip<Reducer, Shape>;
  const auto& [plan, batch, tuning, launcher] = job;
  if (!Shape::fits(plan) || 2 * plan.axis[1].output <= Kernel::outputs) return false;
  const Strips layout = deal_out(plan, batch, Reducer::lanes, Kernel::outputs);
  launcher(Kernel{{}, batch.input, layout, tap_steps(layout), Reducer::of(plan, batch)},
           launch_for(layout, tuning));
  return true;
}

/// Launches a `PoolStrip` and returns true, if there is one for these windows.
template <class Reducer, class Job>
bool try_strips(const Job& job) {
  // Wider elements leave time for the other kernels' index arithmetic.
  if constexpr (Reducer::has_positions || sizeof(typename Reducer::Element) == 8) {
    return false;
  } else {
    if (job.plan.per_axis_from < job.batch.channels || job.plan.divisor == Divisor::fixed)
      return false;
    if constexpr (Reducer::lanes == 1) {
      if (try_strip<Reducer, StripShape<5, 5, 1>>(job)) return true;
    }
    if (job.plan.rank > 1) {
      return try_strip<Reducer, StripShape<2, 2, 2>>(job) ||
             try_strip<Reducer, StripShape<3, 3, 2>>(job) ||
             try_strip<Reducer, StripShape<3, 3, 1>>(job);
    }
    // The images of a 1-D plan become the rows of one.
    PoolPlan stacked = job.plan;
    stacked.axis[1].input = stacked.axis[1].output = job.batch.images;
    Job whole = {stacked, job.batch, job.tuning, job.launcher};
    whole.batch.images = 1;
    return try_strip<Reducer, StripShape<1, 4, 1>>(whole);
  }
}

template <class T>
bool takes_vectors(const PoolPlan& plan, const Batch<T>& batch) {
  return batch.channels % vector_size<T> == 0 &&
         min(plan.per_axis_from, batch.channels) % vector_size<T> == 0 &&
         misalignment(batch.input) == 0 && misalignment(batch.output) == 0 &&
         misalignment(batch.indices) == 0;
}

template <template <class, int> class Reducer, class T, class Launcher>
void launch_reducer(const PoolJob<T, Launcher>& job) {
  using Vector = Reducer<T, vector_size<T>>;
  if (job.batch.channels == 1) {
    if (try_strips<Reducer<T, 1>>(job)) return;
    if (const auto tiles = choose_tiling<T>(job.plan, job.batch.images, job.tuning)) {
      return launch_staged<Reducer<T, 1>>(job, *tiles);
    }
  }
  if (!takes_vectors(job.plan, job.batch)) return launch_direct<Reducer<T, 1>, GlobalLongWalk>(job);
  if (try_strips<Vector>(job)) return;
  if (windows_within(job.plan, GlobalBoxWalk::side, GlobalBoxWalk::side)) {
    return launch_direct<Vector, GlobalBoxWalk>(job);
  }
  launch_direct<Vector, GlobalLongWalk>(job);
}

template <class T, class Launcher>
void launch_windows(const PoolJob<T, Launcher>& job) {
  if (job.plan.reduction == Reduction::average) return launch_reducer<Average>(job);
  if (job.batch.indices == nullptr) return launch_reducer<Maximum>(job);
  launch_reducer<IndexedMaximum>(job);
}

}  // namespace poolproof::detail::cuda_kernels
