// Picks the kernel and the launch geometry for a ConvTranspose plan. The simulator runs this too.
#pragma once

#include <type_traits>

#include <poolproof/detail/conv_plan.hpp>

#include "kernels/conv_direct.hpp"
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
    if (suits_tiles(plan, tuning)) return launch_tiles(problem, launcher);
    const ConvDirect<T> kernel = {{}, problem};
    const Index blocks =
        ceil_div(plan.batch * plan.output_channels * plan.output_plane(), kernel.max_threads);
    launcher(kernel, {to_int(min(blocks, tuning.general_blocks)), kernel.max_threads, 0});
  });
}

}  // namespace poolproof::detail::cuda_kernels
