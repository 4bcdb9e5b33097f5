// The tuned CPU kernels. Link `poolproof::cpu`.
//
// They take the reference's arguments and make the same checks. They pick the widest instruction
// set at run time. Their bits depend neither on the thread count nor on the caller's compiler flags
// or floating-point state. Any number of threads may call them at once.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <string_view>

#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/view.hpp>

namespace poolproof::cpu {

/// How a kernel runs. None of it changes the result.
struct Options {
  int threads = 1;  ///< The most threads to use, the caller's included; at least 1.
};

/// Runs a pooling plan, with the bits of `reference::pool` on every instruction set. Where that
/// gives a NaN so does this, but its sign and payload may differ. Lp pooling has no tuned kernel:
/// it runs the reference on one thread.
Status pool(const Plan& plan, ConstView input, View output, View indices = {},
            const Options& options = {});

/// Runs an unpooling plan, with `reference::unpool` on one thread.
Status unpool(const Plan& plan, ConstView input, ConstView indices, View output,
              const Options& options = {});

/// Runs a ConvTranspose plan. It equals `reference::conv_transpose` where every partial sum is
/// exactly representable, and is otherwise within the documented error bound. Its bits are the same
/// on AVX2, AVX-512 and NEON, which fuse each multiplication with its addition; older sets do not.
Status conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                      View output, const Options& options = {});

/// The instruction set that the kernels use on this machine, such as "AVX2".
[[nodiscard]] std::string_view instruction_set();

}  // namespace poolproof::cpu

#endif
