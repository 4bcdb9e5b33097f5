// Picks the kernel and the launch geometry for a ConvTranspose plan. The simulator runs this too.
#pragma once

#include <type_traits>

#include <poolproof/core/conv_plan.hpp>

#include "kernels/conv_direct.hpp"
#include "kernels/conv_doubling.hpp"
#include "kernels/conv_tiled.hpp"
#include "launch.hpp"

namespace poolproof::detail::cuda_kernels {

/// Whether tiles would be full enough to pay, and 32 bits hold every offset that they form.
inline bool suits_tiles(const ConvPlan& plan, const Tuning& tuning) {
  const Index outputs = plan.output_channels / plan.groups;
  if (plan.input_channels / plan.groups * outputs < 32 || plan.input_plane() == 0) return false;
  for (const ConvAxis& axis : plan.axis) {
    const Index longest = max(max(axis.stride, axis.dilation), max(axis.extent(), axis.output));
    if (max(longest, max(axis.begin, -axis.begin)) >= narrow_limit / 4) return false;
  }
  // Tiles at the edges reach a little past the tensors, though they touch nothing there.
  const Index limit = tuning.launch_elements / 2;
  return plan.batch * plan.input_channels * plan.input_plane() <= limit &&
         plan.batch * plan.output_channels * plan.output_plane() <= limit / 4 &&
         plan.kernel_plane() <= limit / (plan.input_channels * outputs + 32);
}

template <class T, class Launcher>
void launch_tiles(const ConvProblem<T>& problem, Launcher& launcher) {
  using Kernel = ConvTiled<T>;
  const ConvPlan& plan = problem.plan;
  Kernel kernel = {};
  kernel.problem = problem;
  Index classes = 1;
  Index cells = plan.batch;
  for (int a = 0; a < 3; ++a) {
    const ConvAxis& axis = plan.axis[a];
    kernel.classes[a] = FastDivisor(min(axis.stride, axis.output));
    kernel.class_size[a] = FastDivisor(ceil_div(axis.output, axis.stride));
    classes *= kernel.classes[a].value();
    cells *= kernel.class_size[a].value();
  }
  kernel.cell_tiles = FastDivisor(ceil_div(cells, Kernel::tile_cells));
  kernel.channel_tiles = FastDivisor(ceil_div(problem.group_outputs, Kernel::tile_channels));
  kernel.groups = FastDivisor(plan.groups);
  const Index blocks =
      classes * plan.groups * kernel.channel_tiles.value() * kernel.cell_tiles.value();
  launcher(kernel, {to_int(blocks), Kernel::max_threads, Kernel::shared_bytes});
}

/// Launches a `ConvDoubling` and returns true, if the plan is one for it. Requires `suits_tiles`.
template <int Side, class T, class Launcher>
bool try_doubling(const ConvProblem<T>& problem, Launcher& launcher) {
  using Kernel = ConvDoubling<T, Side>;
  const ConvPlan& plan = problem.plan;
  if (plan.rank != 2 || problem.group_inputs % Kernel::run_length != 0) return false;
  Kernel kernel = {};
  Index quads = plan.batch;
  for (int i = 0; i < 2; ++i) {
    const ConvAxis& axis = plan.spatial(i);
    if (axis.kernel != Side || axis.stride != 2 || axis.dilation != 1 || axis.begin < 0)
      return false;
    kernel.first_quad[i] = to_int(axis.begin / 2);
    kernel.quads[i] = FastDivisor(ceil_div(axis.begin % 2 + axis.output, 2));
    quads *= kernel.quads[i].value();
  }
  kernel.problem = problem;
  kernel.channel_tiles = FastDivisor(ceil_div(problem.group_outputs, Kernel::tile_channels));
  kernel.groups = FastDivisor(plan.groups);
  const auto step = [&](Index channel, Index cell) {
    return to_int(problem.offset(0, channel, cell, plan.input_channels, plan.input_plane()));
  };
  kernel.input_steps = {step(1, 0), step(0, plan.axis[2].input), step(0, 1)};
  const Index blocks =
      ceil_div(quads, Kernel::tile_quads) * plan.groups * kernel.channel_tiles.value();
  launcher(kernel, {to_int(blocks), Kernel::max_threads, Kernel::shared_bytes});
  return true;
}

template <class T, class Launcher>
void launch_products(const ConvProblem<T>& problem, Launcher& launcher) {
  // A thread has no room for as many sums in float64.
  if constexpr (sizeof(T) < 8) {
    if (try_doubling<2>(problem, launcher) || try_doubling<3>(problem, launcher) ||
        try_doubling<4>(problem, launcher)) {
      return;
    }
  }
  launch_tiles(problem, launcher);
}

/// Requires a plan with outputs.
template <class Launcher>
void dispatch(const ConvPlan& plan, const ConvBuffers& buffers, const Tuning& tuning,
              Launcher& launcher) {
  with_floating_type(plan.format.dtype, [&]<class T>(std::type_identity<T>) {
    const ConvProblem<T> problem = {
        .plan = plan,
        .steps = {ConvSteps::of(plan.axis[0]), ConvSteps::of(plan.axis[1]),
                  ConvSteps::of(plan.axis[2])},
        .group_inputs = plan.input_channels / plan.groups,
        .group_outputs = plan.output_channels / plan.groups,
        .input = static_cast<const T*>(buffers.input),
        .weight = static_cast<const T*>(buffers.weight),
        .bias = static_cast<const T*>(buffers.bias),
        .output = static_cast<T*>(buffers.output)};
    if (suits_tiles(plan, tuning)) return launch_products(problem, launcher);
    const ConvDirect<T> kernel = {{}, problem};
    const Index blocks =
        ceil_div(plan.batch * plan.output_channels * plan.output_plane(), kernel.max_threads);
    launcher(kernel, {to_int(min(blocks, tuning.general_blocks)), kernel.max_threads, 0});
  });
}

}  // namespace poolproof::detail::cuda_kernels
