// The CUDA kernels on tensors in host memory: each call copies to the device and back.
#pragma once

#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/view.hpp>

namespace poolproof::cli::cuda_backend {

/// Fails, and says which, if this program was built without CUDA or there is no GPU to use.
Status available();

/// As `reference::pool`. It fails where `available` does, and never falls back to the CPU.
Status pool(const Plan& plan, ConstView input, View output, View indices = {});

/// As `reference::conv_transpose`, on the same terms.
Status conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                      View output);

}  // namespace poolproof::cli::cuda_backend
