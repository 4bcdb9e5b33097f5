// The seam between the public functions, which any C++ compiler builds, and the kernels.
#pragma once

#include <cstdint>

#include <poolproof/core/conv_plan.hpp>
#include <poolproof/core/pool_plan.hpp>

struct CUstream_st;  // NOLINT(readability-identifier-naming): the name is CUDA's.

namespace poolproof::detail::cuda_kernels {

struct PoolBuffers {
  const void* input;
  void* output;
  std::int64_t* indices;  ///< May be null.
};

struct ConvBuffers {
  const void* input;
  const void* weight;
  const void* bias;  ///< May be null.
  void* output;
};

/// How work is cut up. None of it changes a pooled result. Tests shrink these numbers, so that
/// small tensors reach the code for large ones.
struct Tuning {
  Index launch_elements = (Index{1} << 30) - 1;  ///< The most in a tensor of a tuned launch.
  int general_blocks = 1 << 16;   ///< The general kernels loop over what this many do not cover.
  int busy_blocks = 512;          ///< Enough blocks to occupy a large GPU.
  int tile_bytes = 16 << 10;      ///< The shared memory that a tile aims for.
  int max_tile_bytes = 48 << 10;  ///< The most that any GPU gives a block without being asked.
  int tile_threads = 128;
  int strip_rows = 4;
  int direct_threads = 128;  ///< At most 128.
  int global_threads = 512;
  int tile_count = 4096;  ///< Tiles shrink until there are so many: the last ones then end sooner.
};

// These take a plan with outputs, whose buffers have been checked, and return a `cudaError_t`.

int launch(const PoolPlan& plan, const PoolBuffers& buffers, CUstream_st* stream,
           const Tuning& tuning = {});

int launch(const ConvPlan& plan, const ConvBuffers& buffers, CUstream_st* stream,
           const Tuning& tuning = {});

/// Whether the library holds code for the current device.
int probe_device();

}  // namespace poolproof::detail::cuda_kernels
