// ConvTranspose as a matrix product.
#pragma once

#include <poolproof/core/conv_plan.hpp>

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

/// T is the type that sums are kept in. Returns false if it had no memory.
template <class T>
[[nodiscard]] bool conv_transpose_tiles(const ConvCall& call);

}  // namespace poolproof::cpu
