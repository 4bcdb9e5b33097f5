// Runs a kernel's phases on a GPU. This is the only place that has a barrier.
#pragma once

#include <algorithm>
#include <cstddef>

#include <cuda_pipeline_primitives.h>
#include <cuda_runtime.h>

#include "kernels/device.hpp"

namespace poolproof::detail::cuda_kernels {

/// The most threads that a multiprocessor holds.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ / 100 == 10
inline constexpr int resident_threads = 2048;
#elif __CUDA_ARCH__ > 800
inline constexpr int resident_threads = 1536;
#else
inline constexpr int resident_threads = 1024;
#endif

/// Told how many blocks should fit a multiprocessor, the compiler uses the registers that leaves to
/// keep loads in flight. Left to itself it saves registers, and waits for each load in turn.
template <class Kernel>
inline constexpr int resident_blocks =
    std::min((64 << 10) / Kernel::registers, resident_threads) / Kernel::max_threads;

template <class Kernel>
__global__ void __launch_bounds__(Kernel::max_threads, resident_blocks<Kernel>)
    run_phases(const __grid_constant__ Kernel kernel) {
  extern __shared__ __align__(32) std::byte shared_memory[];
  // Hidden from the compiler, the address stays in a register. In plain view it is formed again
  // inside the loops, from a special register that is slow to read.
  auto shared = static_cast<unsigned>(__cvta_generic_to_shared(shared_memory));
  asm("" : "+r"(shared));
  const Thread thread = {static_cast<int>(blockIdx.x), static_cast<int>(gridDim.x),
                         static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x),
                         static_cast<std::byte*>(__cvta_shared_to_generic(shared))};
  __builtin_assume(thread.index >= 0);
  auto state = kernel.start(thread);
  const int phases = kernel.phases(state);
#pragma unroll
  for (int phase = 0; phase < phases; ++phase) {
    if (phase > 0) {
      __pipeline_commit();
      __pipeline_wait_prior(0);
      __syncthreads();
    }
    kernel.run(phase, thread, state);
  }
}

/// Queues kernels on a stream until one fails.
struct Launcher {
  cudaStream_t stream;
  cudaError_t error = cudaSuccess;

  template <class Kernel>
  void operator()(Kernel kernel, const Launch& launch) {
    if (error != cudaSuccess) return;
    void* arguments[] = {&kernel};
    error = cudaLaunchKernel(run_phases<Kernel>, dim3(static_cast<unsigned>(launch.blocks)),
                             dim3(static_cast<unsigned>(launch.threads)), arguments,
                             static_cast<std::size_t>(launch.shared_bytes), stream);
  }
};

}  // namespace poolproof::detail::cuda_kernels
