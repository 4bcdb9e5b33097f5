// The CUDA kernels. Link `poolproof::cuda`; this header needs neither nvcc nor CUDA's headers.
//
// They take the reference's arguments and make the same checks, but every view must point to memory
// that the current device can reach: `ConstView(device_pointer, count)`. A call queues its work and
// returns. It neither allocates nor synchronises, so a CUDA graph can capture it. Any number of
// threads may call at once.
//
// A failed launch is an `ErrorKind::system` error that quotes CUDA's. A fault while a kernel runs
// shows where the caller next synchronises.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/view.hpp>

struct CUstream_st;  // NOLINT(readability-identifier-naming): the name is CUDA's.

namespace poolproof::cuda {

/// How a kernel runs. None of it changes the result.
struct Options {
  CUstream_st* stream = nullptr;  ///< A `cudaStream_t`. Null is the legacy default stream.
};

/// Queues a pooling plan, with the bits of `reference::pool`. Lp pooling is `unsupported`.
Status pool(const Plan& plan, ConstView input, View output, View indices = {},
            const Options& options = {});

/// Queues a ConvTranspose plan. It equals `reference::conv_transpose` where every partial sum is
/// exactly representable, and is otherwise within the documented error bound.
Status conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                      View output, const Options& options = {});

/// Succeeds if the current device can run the kernels, and otherwise says why it cannot.
Status available();

}  // namespace poolproof::cuda

#endif
