#include <cstdint>
#include <string_view>

#include <cuda_runtime_api.h>

#include <poolproof/core/buffers.hpp>
#include <poolproof/core/float_state.hpp>
#include <poolproof/cuda.hpp>

#include "launch.hpp"

namespace poolproof::cuda {
namespace {

Status check(int code, std::string_view what) {
  const auto error = static_cast<cudaError_t>(code);
  if (error == cudaSuccess) return {};
  // The caller gets the error as a value, so it must not surface again in their own checks.
  static_cast<void>(cudaGetLastError());
  return Error(ErrorKind::system, Cause::none, "device", what, ": ", cudaGetErrorString(error),
               " (", cudaGetErrorName(error), ")");
}

/// Whether kernels may touch memory that CUDA knows nothing of: on some systems they reach all of
/// the host's, and a graph's own allocations do not exist while it is being captured.
bool may_use_unregistered_memory(cudaStream_t stream) {
  int device = 0;
  int pageable = 0;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  return cudaGetDevice(&device) != cudaSuccess ||
         cudaDeviceGetAttribute(&pageable, cudaDevAttrPageableMemoryAccess, device) !=
             cudaSuccess ||
         cudaStreamIsCapturing(stream, &capture) != cudaSuccess || pageable != 0 ||
         capture != cudaStreamCaptureStatusNone;
}

/// A `std::vector` converts to a view, and a kernel that touched it would end the CUDA context.
Status check_reachable(std::string_view role, const ConstView& view, cudaStream_t stream) {
  if (view.size() == 0) return {};
  cudaPointerAttributes attributes = {};
  POOLPROOF_TRY(check(cudaPointerGetAttributes(&attributes, view.data()), "no GPU can be used"));
  if (attributes.type != cudaMemoryTypeUnregistered) {
    if (attributes.devicePointer != nullptr) return {};
    return detail::invalid({role}, " is in memory of GPU ", attributes.device,
                           ", which the current GPU cannot reach");
  }
  if (may_use_unregistered_memory(stream)) return {};
  return detail::invalid({role}, " is in host memory, which the GPU cannot reach");
}

}  // namespace

Status pool(const Plan& plan, ConstView input, View output, View indices, const Options& options) {
  POOLPROOF_TRY(detail::check_pool_buffers(plan, input, output, indices));
  switch (detail::PlanAccess::pool(plan).reduction) {
    case detail::Reduction::norm:
      return Error::unsupported({"layer"}, " is Lp pooling, which has no CUDA kernel");
    case detail::Reduction::average:
    case detail::Reduction::maximum:
      break;  // The kernels know these two alone.
  }
  if (output.size() == 0) return {};
  POOLPROOF_TRY(check_reachable("input", input, options.stream));
  POOLPROOF_TRY(check_reachable("output", output, options.stream));
  POOLPROOF_TRY(check_reachable("indices", indices, options.stream));
  const detail::DefaultFloatState state;  // Divisors are rounded on the host.
  const detail::cuda_kernels::PoolBuffers buffers = {input.data(), output.data(),
                                                     indices.as<std::int64_t>()};
  return check(launch(detail::PlanAccess::pool(plan), buffers, options.stream),
               "the pooling kernel did not start");
}

Status conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                      View output, const Options& options) {
  POOLPROOF_TRY(detail::check_conv_transpose_buffers(plan, input, weight, bias, output));
  if (detail::PlanAccess::conv(plan).bias_with_last_tap) {
    return Error::unsupported({"bias"}, " reaches some depths only, which has no CUDA kernel");
  }
  if (output.size() == 0) return {};
  POOLPROOF_TRY(check_reachable("input", input, options.stream));
  POOLPROOF_TRY(check_reachable("weight", weight, options.stream));
  POOLPROOF_TRY(check_reachable("bias", bias, options.stream));
  POOLPROOF_TRY(check_reachable("output", output, options.stream));
  const detail::cuda_kernels::ConvBuffers buffers = {input.data(), weight.data(), bias.data(),
                                                     output.data()};
  return check(launch(detail::PlanAccess::conv(plan), buffers, options.stream),
               "the ConvTranspose kernel did not start");
}

Status available() {
  int devices = 0;
  POOLPROOF_TRY(check(cudaGetDeviceCount(&devices), "there is no GPU that CUDA can use"));
  return check(detail::cuda_kernels::probe_device(), "the kernels cannot run on this GPU");
}

}  // namespace poolproof::cuda
