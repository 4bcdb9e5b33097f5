#include "conv_dispatch.hpp"
#include "launch.hpp"
#include "launcher.cuh"

namespace poolproof::detail::cuda_kernels {

int launch(const ConvPlan& plan, const ConvBuffers& buffers, CUstream_st* stream,
           const Tuning& tuning) {
  Launcher launcher = {stream};
  dispatch(plan, buffers, tuning, launcher);
  return launcher.error;
}

}  // namespace poolproof::detail::cuda_kernels
