#include "cuda_backend.hpp"

#ifdef POOLPROOF_HAS_CUDA

#include <cstddef>
#include <memory>

#include <cuda_runtime_api.h>

#include <poolproof/cuda.hpp>
#include <poolproof/detail/buffers.hpp>

namespace poolproof::cli::cuda_backend {
namespace {

Status check(cudaError_t code, const char* action) {
  if (code == cudaSuccess) return {};
  return Error(ErrorKind::system, Cause::none, "backend", "backend cuda could not ", action, ": ",
               cudaGetErrorString(code));
}

/// Device memory that stands in for one host tensor. It is absent if the tensor is.
class Mirror {
 public:
  Status allocate(ConstView host) {
    if (host.size() == 0) return {};
    bytes_ = static_cast<std::size_t>(host.size() * element_size(host.dtype()));
    void* data = nullptr;
    POOLPROOF_TRY(check(cudaMalloc(&data, bytes_), "allocate GPU memory"));
    owner_.reset(data);
    view_ = {data, host.size(), host.dtype()};
    return {};
  }

  /// Sets every bit, so that an element that no kernel writes cannot pass for an earlier result.
  Status allocate_output(ConstView host) {
    POOLPROOF_TRY(allocate(host));
    if (bytes_ == 0) return {};
    return check(cudaMemset(view_.data(), 0xff, bytes_), "clear GPU memory");
  }

  Status upload(ConstView host) {
    POOLPROOF_TRY(allocate(host));
    if (bytes_ == 0) return {};
    return check(cudaMemcpy(view_.data(), host.data(), bytes_, cudaMemcpyHostToDevice),
                 "copy to the GPU");
  }

  Status download(View host) const {
    if (bytes_ == 0) return {};
    return check(cudaMemcpy(host.data(), view_.data(), bytes_, cudaMemcpyDeviceToHost),
                 "get the result from the GPU");
  }

  [[nodiscard]] View view() const { return view_; }

 private:
  struct Free {
    void operator()(void* data) const { cudaFree(data); }
  };

  std::unique_ptr<void, Free> owner_;
  View view_;
  std::size_t bytes_ = 0;
};

}  // namespace

Status available() { return cuda::available(); }

Status pool(const Plan& plan, ConstView input, View output, View indices) {
  POOLPROOF_TRY(available());
  POOLPROOF_TRY(detail::check_pool_buffers(plan, input, output, indices));
  Mirror device_input;
  Mirror device_output;
  Mirror device_indices;
  POOLPROOF_TRY(device_input.upload(input));
  POOLPROOF_TRY(device_output.allocate_output(output));
  POOLPROOF_TRY(device_indices.allocate_output(indices));
  POOLPROOF_TRY(cuda::pool(plan, device_input.view(), device_output.view(), device_indices.view()));
  POOLPROOF_TRY(device_output.download(output));
  return device_indices.download(indices);
}

Status conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                      View output) {
  POOLPROOF_TRY(available());
  POOLPROOF_TRY(detail::check_conv_transpose_buffers(plan, input, weight, bias, output));
  Mirror device_input;
  Mirror device_weight;
  Mirror device_bias;
  Mirror device_output;
  POOLPROOF_TRY(device_input.upload(input));
  POOLPROOF_TRY(device_weight.upload(weight));
  POOLPROOF_TRY(device_bias.upload(bias));
  POOLPROOF_TRY(device_output.allocate_output(output));
  POOLPROOF_TRY(cuda::conv_transpose(plan, device_input.view(), device_weight.view(),
                                     device_bias.view(), device_output.view()));
  return device_output.download(output);
}

}  // namespace poolproof::cli::cuda_backend

#else

namespace poolproof::cli::cuda_backend {

Status available() {
  return detail::unsupported({"backend"},
                             " cuda was not built, so no GPU can be used. Install the CUDA Toolkit "
                             "and configure with -DPOOLPROOF_CUDA=ON");
}

Status pool(const Plan& /*plan*/, ConstView /*input*/, View /*output*/, View /*indices*/) {
  return available();
}

Status conv_transpose(const Plan& /*plan*/, ConstView /*input*/, ConstView /*weight*/,
                      ConstView /*bias*/, View /*output*/) {
  return available();
}

}  // namespace poolproof::cli::cuda_backend

#endif
