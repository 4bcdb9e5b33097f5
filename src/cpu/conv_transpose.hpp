// The ways to run a ConvTranspose plan.
#pragma once

#include <poolproof/core/conv_plan.hpp>

#include "runs.hpp"

namespace poolproof::cpu {

/// A call whose buffers have been checked, and whose output is not empty.
struct ConvCall {
  const detail::ConvPlan& plan;
  const void* input;
  const void* weight;
  const void* bias;  ///< May be null.
  void* output;
  int threads;
};

/// The inputs that may reach a box of outputs.
constexpr Box inputs_of(const detail::ConvPlan& plan, const Box& outputs) {
  Box inputs;
  for (int a = 0; a < 3; ++a) {
    const detail::ConvAxis& axis = plan.axis[a];
    const Index low = outputs.first[a] + axis.begin;
    const Index last = detail::floor_div(low + outputs.size[a] - 1, axis.stride);
    inputs.first[a] = detail::max(detail::ceil_div(low - axis.extent() + 1, axis.stride), 0);
    inputs.size[a] = detail::max(detail::min(last + 1, axis.input) - inputs.first[a], 0);
  }
  return inputs;
}

// T is the type that sums are kept in. Both kernels return false if they had no memory.

/// Any plan, with adjacent input cells in the lanes.
template <class T>
[[nodiscard]] bool conv_transpose_by_product(const ConvCall& call);

/// With adjacent output channels in the lanes: faster where there are enough of those.
template <class T>
[[nodiscard]] bool conv_transpose_direct(const ConvCall& call);
[[nodiscard]] bool suits_direct(const detail::ConvPlan& plan);

}  // namespace poolproof::cpu
