// One launch's worth of a pooling plan, on its way to a tuned kernel.
#pragma once

#include <poolproof/core/pool_plan.hpp>

#include "kernels/reducers.hpp"
#include "kernels/staging.hpp"
#include "launch.hpp"

namespace poolproof::detail::cuda_kernels {

inline constexpr int warp_size = 32;

/// A tile of few outputs still gets a thread for each so many bytes that it stages.
inline constexpr int staged_bytes_per_thread = 8 * vector_bytes;

constexpr int whole_warps(Index threads) {
  return to_int(ceil_div(threads, warp_size) * warp_size);
}

/// The size of the parts when `total` is cut as evenly as possible into parts of at most `limit`.
constexpr Index even_part(Index total, Index limit) {
  return ceil_div(total, ceil_div(total, max(limit, 1)));
}

/// The shared memory that a tile aims for, when a launch reads `bytes` in all.
constexpr Index tile_aim(Index bytes, const Tuning& tuning) {
  return min(tuning.tile_bytes, max(bytes / tuning.tile_count, tuning.tile_bytes / 8));
}

/// A `Launcher` is called with a kernel and its `Launch`.
template <class T, class Launcher>
struct PoolJob {
  const PoolPlan& plan;
  Batch<T> batch;
  const Tuning& tuning;
  Launcher& launcher;

  /// Requires a contiguous tensor.
  [[nodiscard]] Source<T> source() const {
    return Source<T>::of(batch.input, batch.images * plan.input_plane());
  }
};

}  // namespace poolproof::detail::cuda_kernels
