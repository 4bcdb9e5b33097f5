// Picks the kernel and the launch geometry for a pooling plan. The simulator runs this too.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include <poolproof/core/pool_plan.hpp>

#include "kernels/pool_general.hpp"
#include "pool_global.hpp"
#include "pool_windows.hpp"

namespace poolproof::detail::cuda_kernels {

/// The channels that lie side by side in one cell.
constexpr Index interleaved_channels(const PoolPlan& plan) {
  return plan.format.layout == Layout::channels_last ? plan.channels : 1;
}

/// Whether a tuned kernel computes this plan's arithmetic.
inline bool has_tuned_arithmetic(const PoolPlan& plan) {
  const bool interleaved = interleaved_channels(plan) > 1;
  if (plan.rounds_every_step || plan.order == Order::by_columns) return false;
  if (plan.order == Order::row_major) {
    // The tuned kernels do not know which channel a contiguous plane is.
    const bool divides_alike = plan.per_axis_from == 0 || plan.per_axis_from >= plan.channels;
    return interleaved || (divides_alike && plan.depthless_from >= plan.channels);
  }
  if (plan.per_axis_from < plan.channels || plan.indexing != Indexing::none) return false;
  if (plan.order == Order::four_lanes) return !interleaved;
  if (plan.order == Order::cascade_channels) return interleaved;
  return plan.lanes <= 8 && std::has_single_bit(static_cast<std::uint64_t>(plan.lanes));
}

/// Whether 32 bits hold every offset that a tuned kernel forms within one image.
inline bool has_tuned_geometry(const PoolPlan& plan, const Tuning& tuning) {
  if (!plan.is_ordinary() || !std::all_of(plan.axis, plan.axis + 3, Axis::holds)) return false;
  const Index channels = interleaved_channels(plan);
  if (max(plan.input_plane(), plan.output_plane()) > tuning.launch_elements / channels) {
    return false;
  }
  Index divisor = 1;
  for (const PoolAxis& axis : plan.axis) {
    divisor *= axis.adaptive ? axis.input : axis.kernel;
    if (divisor >= narrow_limit) return false;
  }
  return true;
}

template <class T, class Launcher>
void dispatch_pool(const PoolPlan& plan, const PoolBuffers& buffers, const Tuning& tuning,
                   Launcher& launcher) {
  const auto* const input = static_cast<const T*>(buffers.input);
  auto* const output = static_cast<T*>(buffers.output);
  if constexpr (!std::is_integral_v<T>) {
    if (has_tuned_arithmetic(plan) && has_tuned_geometry(plan, tuning)) {
      // Each launch takes as many images as 32-bit offsets reach, which also bounds its grid.
      const Index channels = interleaved_channels(plan);
      const Index images = plan.batch * plan.channels / channels;
      const Index inputs = channels * plan.input_plane();
      const Index outputs = channels * plan.output_plane();
      const Index at_once = even_part(images, tuning.launch_elements / max(inputs, outputs));
      for (Index first = 0; first < images; first += at_once) {
        const Batch<T> batch = {
            .input = input + first * inputs,
            .output = output + first * outputs,
            .indices = buffers.indices == nullptr ? nullptr : buffers.indices + first * outputs,
            .first_plane = first * channels,
            .images = to_int(min(at_once, images - first)),
            .channels = to_int(channels)};
        const PoolJob<T, Launcher> job = {plan, batch, tuning, launcher};
        if (!try_global(job)) launch_windows(job);
      }
      return;
    }
  }
  const auto launch_general = [&]<class Real>(std::type_identity<Real>) {
    const PoolGeneral<T, Real> kernel = {{}, plan, input, output, buffers.indices};
    const Index blocks =
        ceil_div(plan.batch * plan.channels * plan.output_plane(), kernel.max_threads);
    launcher(kernel, {to_int(min(blocks, tuning.general_blocks)), kernel.max_threads, 0});
  };
  if constexpr (sizeof(T) == 1) {
    if (plan.quantizer.is_used()) return launch_general(std::type_identity<float>{});
  }
  launch_general(std::type_identity<T>{});
}

/// Requires a plan with outputs.
template <class Launcher>
void dispatch(const PoolPlan& plan, const PoolBuffers& buffers, const Tuning& tuning,
              Launcher& launcher) {
  const auto run = [&]<class T>(std::type_identity<T>) {
    dispatch_pool<T>(plan, buffers, tuning, launcher);
  };
  if (plan.format.dtype == DType::int64) return run(std::type_identity<std::int64_t>{});
  if (plan.format.dtype == DType::int8) return run(std::type_identity<std::int8_t>{});
  if (plan.format.dtype == DType::uint8) return run(std::type_identity<std::uint8_t>{});
  with_floating_type(plan.format.dtype, run);
}

}  // namespace poolproof::detail::cuda_kernels
