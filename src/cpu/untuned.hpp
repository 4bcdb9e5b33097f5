// The operators that have no tuned kernel, and run the reference's under the library's flags.
#pragma once

#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/view.hpp>

namespace poolproof::cpu {

// All require checked buffers.
void reference_pool(const Plan& plan, ConstView input, View output, View indices);
Status reference_unpool(const Plan& plan, ConstView input, ConstView indices, View output);
void reference_conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                              View output);

}  // namespace poolproof::cpu
