// The same layers in cuDNN. It is loaded at run time, so the benchmark also runs without it.
#pragma once

#include <functional>
#include <string>

#include <poolproof/plan.hpp>

#include "operands.hpp"

namespace poolproof::bench {

/// Such as "9.19.0", or why cuDNN cannot be used.
std::string cudnn_version();

/// A function that queues `plan` for one set of the operands. It is empty without cuDNN, and where
/// cuDNN has no such layer. ConvTranspose gets its fastest algorithm that does not round to TF32.
/// Both functions throw `std::runtime_error` if cuDNN refuses.
std::function<void(Index)> cudnn_call(const Plan& plan, const Operands& operands,
                                      cudaStream_t stream);

}  // namespace poolproof::bench
