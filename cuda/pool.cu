#include "launch.hpp"
#include "launcher.cuh"
#include "pool_dispatch.hpp"

namespace poolproof::detail::cuda_kernels {

int launch(const PoolPlan& plan, const PoolBuffers& buffers, CUstream_st* stream,
           const Tuning& tuning) {
  Launcher launcher = {stream};
  dispatch(plan, buffers, tuning, launcher);
  return launcher.error;
}

int probe_device() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, run_phases<PoolGeneral<float>>);
}

}  // namespace poolproof::detail::cuda_kernels
