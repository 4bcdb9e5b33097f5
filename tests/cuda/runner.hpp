// What the kernel tests need of a place to run kernels. The simulator is one, and a GPU another.
#pragma once

#include <vector>

#include <poolproof/tensor.hpp>

#include "launch.hpp"

namespace cuda_tests {

using poolproof::Tensor;
using poolproof::detail::cuda_kernels::Tuning;

/// How one case is run.
struct Setup {
  Tuning tuning;
  int input_skew = 0;     ///< The elements by which each input misses a 16-byte boundary.
  int output_skew = 0;    ///< The same for each output.
  bool reversed = false;  ///< The simulator runs threads and blocks from last to first.
};

/// The setups with which to run a case: in the simulator, both orders of threads.
std::vector<Setup> variants(const Setup& setup);

// The tensors are in host memory, and an absent one is a default `Tensor`. Outputs start as
// garbage.

void run(const poolproof::detail::PoolPlan& plan, const Setup& setup, const Tensor& input,
         Tensor& output, Tensor& indices);

void run(const poolproof::detail::ConvPlan& plan, const Setup& setup, const Tensor& input,
         const Tensor& weight, const Tensor& bias, Tensor& output);

}  // namespace cuda_tests
