#include "cuda_backend.hpp"

#ifdef POOLPROOF_HAS_CUDA

#include <poolproof/core/buffers.hpp>
#include <poolproof/cuda.hpp>

#include "support/device_buffer.hpp"

namespace poolproof::cli::cuda_backend {

using support::copy_elements;
using support::DeviceBuffer;

Status available() { return cuda::available(); }

Status pool(const Plan& plan, ConstView input, View output, View indices) {
  POOLPROOF_TRY(available());
  POOLPROOF_TRY(detail::check_pool_buffers(plan, input, output, indices));
  const Result<DeviceBuffer> buffers[] = {DeviceBuffer::copy_of(input), DeviceBuffer::like(output),
                                          DeviceBuffer::like(indices)};
  for (const Result<DeviceBuffer>& buffer : buffers) POOLPROOF_TRY(buffer);
  const auto& [x, y, positions] = buffers;
  POOLPROOF_TRY(cuda::pool(plan, x->view(), y->view(), positions->view()));
  POOLPROOF_TRY(copy_elements(y->view(), output));
  return copy_elements(positions->view(), indices);
}

Status conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                      View output) {
  POOLPROOF_TRY(available());
  POOLPROOF_TRY(detail::check_conv_transpose_buffers(plan, input, weight, bias, output));
  const Result<DeviceBuffer> buffers[] = {DeviceBuffer::copy_of(input),
                                          DeviceBuffer::copy_of(weight),
                                          DeviceBuffer::copy_of(bias), DeviceBuffer::like(output)};
  for (const Result<DeviceBuffer>& buffer : buffers) POOLPROOF_TRY(buffer);
  const auto& [x, w, b, y] = buffers;
  POOLPROOF_TRY(cuda::conv_transpose(plan, x->view(), w->view(), b->view(), y->view()));
  return copy_elements(y->view(), output);
}

}  // namespace poolproof::cli::cuda_backend

#else

namespace poolproof::cli::cuda_backend {

Status available() {
  return Error::unsupported({"backend"},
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
