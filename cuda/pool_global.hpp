// Launches the kernels for plans whose one window is the whole plane.
#pragma once

#include <poolproof/core/pool_plan.hpp>

#include "kernels/pool_cascade.hpp"
#include "kernels/pool_global_max.hpp"
#include "kernels/pool_lanes.hpp"
#include "pool_job.hpp"

namespace poolproof::detail::cuda_kernels {

/// The most elements that `PoolLanes` stages at once.
template <class T>
Index piece_size(const Tuning& tuning) {
  return max(tuning.tile_bytes / Index{sizeof(T)} / 4, 1) * 4;
}

template <class T, class Launcher>
void launch_lanes(const PoolJob<T, Launcher>& job, int lanes) {
  const auto& [plan, batch, tuning, launcher] = job;
  const Index size = plan.input_plane();
  const Index piece = min(size, piece_size<T>(tuning));
  const Index lane_bytes = lanes * Index{sizeof(Wide<T>)};
  const Index fitting = tile_aim(batch.images * size * Index{sizeof(T)}, tuning) /
                        (piece * Index{sizeof(T)} + lane_bytes);
  const Index planes = max(min(fitting, batch.images / tuning.busy_blocks), 1);
  const Index staged_bytes = staged_vectors<T>(planes * piece) * vector_bytes;
  const Index threads = max(planes * lanes, staged_bytes / staged_bytes_per_thread);
  const PoolLanes<T> kernel = {.input = job.source(),
                               .output = batch.output,
                               .quotient = Quotient<T>::of_whole_plane(plan),
                               .reduction = plan.reduction,
                               .order = plan.order,
                               .lanes = FastDivisor(lanes),
                               .planes = batch.images,
                               .plane_size = to_int(size),
                               .tile_planes = to_int(planes),
                               .piece_size = to_int(piece),
                               .pieces = to_int(ceil_div(size, piece)),
                               .partials_offset = to_int(staged_bytes)};
  launcher(kernel,
           {to_int(ceil_div(batch.images, planes)), whole_warps(min(threads, tuning.tile_threads)),
            to_int(staged_bytes + planes * lane_bytes)});
}

/// The channels for one block: at most `widest`, and fewer if that leaves too few blocks. Narrow
/// slabs waste nothing while they fill a 32-byte sector.
template <class T>
Index choose_slab(Index widest, Index images, Index channels, const Tuning& tuning) {
  Index slab = widest;
  while (images * ceil_div(channels, slab) < tuning.busy_blocks / 2 &&
         slab * Index{sizeof(T)} >= 64) {
    slab /= 2;
  }
  return min(slab, channels);
}

template <class T, class Launcher>
void launch_cascade(const PoolJob<T, Launcher>& job, Range channels, int lanes, int ways) {
  const auto& [plan, batch, tuning, launcher] = job;
  if (channels.size == 0) return;
  const int per_output = lanes * ways;
  const Index slab = choose_slab<T>(warp_size / per_output, batch.images, channels.size, tuning);
  const Index slabs = ceil_div(channels.size, slab);
  const Index streams = slab * per_output;
  const Index stream_size = plan.input_plane() / per_output;
  const int shift = cascade_shift(stream_size);
  const Index segments = max(ceil_div(stream_size, Index{1} << shift), 1);
  // Whole batches of slots are folded fastest.
  const Index most_slots = max(tuning.global_threads / streams, 1);
  const Index slots =
      min(min(ceil_div(even_part(segments, most_slots), 8) * 8, most_slots), segments);
  const PoolCascade<T> kernel = {.input = batch.input,
                                 .output = batch.output,
                                 .quotient = Quotient<T>::of_whole_plane(plan),
                                 .plane_size = to_int(plan.input_plane()),
                                 .channels = batch.channels,
                                 .summed = channels,
                                 .slab = FastDivisor(slab),
                                 .slabs = FastDivisor(slabs),
                                 .streams = FastDivisor(streams),
                                 .lanes = lanes,
                                 .ways = ways,
                                 .stream_size = to_int(stream_size),
                                 .shift = shift,
                                 .slots = to_int(slots),
                                 .rounds = to_int(ceil_div(segments, slots))};
  launcher(kernel, {to_int(batch.images * slabs), to_int(streams * slots),
                    kernel.shared_values() * to_int(sizeof(Wide<T>))});
}

template <class T, class Launcher>
void launch_global_max(const PoolJob<T, Launcher>& job) {
  using Kernel = PoolGlobalMax<T>;
  const auto& [plan, batch, tuning, launcher] = job;
  const Index slab = choose_slab<T>(warp_size, batch.images, batch.channels, tuning);
  const Index slabs = ceil_div(batch.channels, slab);
  const Index wanted = whole_warps(slab * ceil_div(plan.input_plane(), 2 * Kernel::batch));
  const Index slots = max(min(wanted, tuning.global_threads) / slab, 1);
  const Kernel kernel = {.tensors = batch,
                         .plane_step = plan.index_of(1, 0, 0, 0),
                         .plane_size = to_int(plan.input_plane()),
                         .slab = FastDivisor(slab),
                         .slabs = FastDivisor(slabs),
                         .slots = to_int(slots)};
  const int threads = to_int(slab * slots);
  launcher(kernel, {to_int(batch.images * slabs), threads,
                    threads * to_int(sizeof(typename Kernel::Candidate))});
}

/// For every order but the row-major one.
template <class T, class Launcher>
void launch_plane_order(const PoolJob<T, Launcher>& job) {
  const auto& [plan, batch, tuning, launcher] = job;
  if (plan.order == Order::four_lanes) return launch_lanes(job, 4);
  if (plan.order == Order::cascade_channels) {
    const int blocked = to_int(plan.blocked_channels);
    launch_cascade(job, {0, blocked}, 1, 1);
    launch_cascade(job, {blocked, batch.channels - blocked}, 1, 4);
    return;
  }
  const Index size = plan.input_plane();
  const int lanes = size < plan.lanes ? 1 : to_int(plan.lanes);
  const bool one_segment = size / lanes / 4 <= 1 << cascade_shift(0);
  if (batch.channels == 1 && one_segment && size <= piece_size<T>(tuning)) {
    return launch_lanes(job, lanes);
  }
  launch_cascade(job, {0, batch.channels}, lanes, 4);
}

/// Launches a kernel and returns true, unless the plan is left to the windowed kernels.
template <class T, class Launcher>
bool try_global(const PoolJob<T, Launcher>& job) {
  const auto& [plan, batch, tuning, launcher] = job;
  if (plan.order != Order::row_major) {
    launch_plane_order(job);
    return true;
  }
  const Index size = plan.input_plane();
  if (plan.output_plane() != 1 || plan.cell(0, 0, 0).taps() != size) return false;
  if (plan.reduction == Reduction::average) {
    const bool suits =
        batch.channels == 1 && size > piece_size<T>(tuning) && plan.per_axis_from > 0;
    if (suits) launch_lanes(job, 1);
    return suits;
  }
  constexpr Index large_plane = 256;
  const bool suits = size >= large_plane && plan.take == Take::greater_or_nan &&
                     plan.start == Start::minus_infinity &&
                     plan.indexing != Indexing::tensor_column_major;
  if (suits) launch_global_max(job);
  return suits;
}

}  // namespace poolproof::detail::cuda_kernels
