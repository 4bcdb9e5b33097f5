// The reference's loop over a pool's windows: one output at a time, with no shortcuts.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include <poolproof/ops/average_pool/reference.hpp>
#include <poolproof/ops/lp_pool/reference.hpp>
#include <poolproof/ops/max_pool/reference.hpp>
#include <poolproof/ops/quantized_pool/reference.hpp>
#include <poolproof/ops/reference_grid.hpp>

#if defined(__clang__)
#pragma float_control(precise, on, push)
#endif

namespace poolproof::detail::reference_kernels {

/// Calls `visit(position, offset, cell, taps)` for each output, with its real taps in row-major
/// order.
template <class T, class Visit>
void for_each_window(const PoolPlan& plan, const T* input, const Visit& visit) {
  const Grid from = input_grid(plan, plan.channels);
  const Grid to = output_grid(plan, plan.channels);
  std::vector<Wide<T>> gathered;
  to.for_each([&](const Position& at) {
    const Cell cell = plan.cell(at.d, at.h, at.w);
    const auto along = [&](int a, Index j) {
      return cell.window[a].first + j * cell.window[a].step;
    };
    gathered.clear();
    const Grid window{{1, 1, cell.window[0].count, cell.window[1].count, cell.window[2].count}};
    window.for_each([&](const Position& tap) {
      const Position source{at.n, at.c, along(0, tap.d), along(1, tap.h), along(2, tap.w)};
      gathered.push_back(static_cast<Wide<T>>(input[from.offset(source)]));
    });
    visit(at, to.offset(at), cell, Stream<Wide<T>>{gathered.data(), cell.taps()});
  });
}

template <class T>
void lp_pool(const PoolPlan& plan, const T* input, T* output) {
  if constexpr (!std::is_integral_v<T>) {
    for_each_window(
        plan, input,
        [&](const Position& /*at*/, Index offset, const Cell& cell, Stream<Wide<T>> taps) {
          output[offset] = static_cast<T>(norm<T>(plan, cell, taps));
        });
  }
}

template <class T>
void quantized_pool(const PoolPlan& plan, const T* input, T* output) {
  if constexpr (sizeof(T) == 1) {
    std::vector<float> reals;
    for_each_window(plan, input,
                    [&](const Position& at, Index offset, const Cell& cell, Stream<T> taps) {
                      output[offset] = quantized_average(plan, cell, at.c, taps, reals);
                    });
  }
}

template <class T>
void pool(const PoolPlan& plan, const T* input, T* output, std::int64_t* indices) {
  switch (plan.reduction) {
    case Reduction::average:
      if (plan.quantizer.is_used()) return quantized_pool(plan, input, output);
      return for_each_window(
          plan, input,
          [&](const Position& at, Index offset, const Cell& cell, Stream<Wide<T>> taps) {
            output[offset] = average<T>(plan, cell, at.c, taps);
          });
    case Reduction::maximum:
      return for_each_window(
          plan, input,
          [&](const Position& at, Index offset, const Cell& cell, Stream<Wide<T>> taps) {
            const Maximum<Wide<T>> best = maximum(plan, cell, at.w, taps);
            output[offset] = static_cast<T>(best.value);
            if (indices == nullptr) return;
            indices[offset] = reported_index(plan, cell, at.n * plan.channels + at.c, best.tap);
          });
    case Reduction::norm:
      return lp_pool(plan, input, output);
  }
}

}  // namespace poolproof::detail::reference_kernels

#if defined(__clang__)
#pragma float_control(pop)
#endif
