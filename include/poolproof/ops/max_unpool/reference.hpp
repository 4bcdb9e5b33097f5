// The reference's unpooling.
#pragma once

#include <algorithm>
#include <cstdint>

#include <poolproof/core/unpool_plan.hpp>
#include <poolproof/ops/reference_grid.hpp>
#include <poolproof/result.hpp>

namespace poolproof::detail::reference_kernels {

/// Fails, and writes nothing, if an index is out of range. Of equal indices the last one wins.
template <class T>
Status unpool(const UnpoolPlan& plan, const T* input, const std::int64_t* indices, T* output) {
  const Grid from = input_grid(plan, plan.channels);
  const Grid to = output_grid(plan, plan.channels);
  const Index inputs = plan.batch * plan.channels * from.size.d * from.size.h * from.size.w;
  if (plan.skips_empty_output && plan.output_plane() == 0) return {};
  const Index limit = plan.index_limit();
  const auto* stray =
      std::find_if(indices, indices + inputs, [&](Index i) { return i < 0 || i >= limit; });
  if (stray != indices + inputs) {
    return invalid({"indices"}, " holds ", *stray, " at element ",
                   static_cast<Index>(stray - indices), ", but ",
                   plan.indexing == Indexing::plane ? "a plane of the output" : "the output",
                   " has ", limit, " cells");
  }
  const Index cells = plan.output_plane();
  std::fill_n(output, plan.batch * plan.channels * cells, static_cast<T>(0));
  from.for_each([&](const Position& at) {
    const Index index = indices[from.offset(at)];
    const Index plane =
        plan.indexing == Indexing::plane ? at.n * plan.channels + at.c : index / cells;
    const Index row = index % cells / to.size.w;
    const Position place{plane / plan.channels, plane % plan.channels, row / to.size.h,
                         row % to.size.h, index % to.size.w};
    output[to.offset(place)] = input[from.offset(at)];
  });
  return {};
}

}  // namespace poolproof::detail::reference_kernels
