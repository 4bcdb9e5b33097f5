// The two ways to pool contiguous planes without transposing them.
#include "pooling.hpp"
#include "runs.hpp"
#include "scratch.hpp"
#include "threads.hpp"

namespace poolproof::cpu {
namespace {

using detail::ceil_div;
using detail::Divisor;
using detail::max;
using detail::min;
using detail::Order;
using detail::PoolAxis;
using detail::PoolPlan;

/// Calls `pool(input, output, planes, readable_before, readable)` on the planes [first, last).
/// Those of a 16-bit type are widened, a few at a time, and their results narrowed.
template <class T, class Pool>
bool with_wide_planes(const PoolCall& call, Index first, Index last, const Pool& pool) {
  const PoolPlan& plan = call.plan;
  const Index in = plan.input_plane();
  const Index out = plan.output_plane();
  const Index size = element_size(plan.format.dtype);
  if (size == sizeof(T)) {
    pool(static_cast<const T*>(call.input) + first * in, static_cast<T*>(call.output) + first * out,
         last - first, first * in, (plan.batch * plan.channels - first) * in);
    return true;
  }
  constexpr Index streams = simd::Rows<T>::streams;
  constexpr Index good_elements = 4 * 1024;
  constexpr Index max_elements = 128 * 1024;
  constexpr Index margin = 64;  // Spares the ends of the planes the slow, careful loads.
  const Index batch =
      streams * (in + out) > max_elements ? 1 : ceil_div(good_elements, streams * in) * streams;
  const Index most = min(batch, min(last - first, max(max_elements / (in + out), 1)));
  const Scratch<T> scratch(most * (in + out) + 2 * margin);
  if (!scratch) return false;
  T* const input = scratch.data() + margin;
  T* const output = input + most * in + margin;
  const simd::CopyKernels copy = simd::copy_kernels(plan.format.dtype);
  for (Index i = 0; i < margin; ++i) input[-1 - i] = 0;
  for (Index plane = first; plane < last; plane += most) {
    const Index planes = min(most, last - plane);
    copy.read({element(call.input, plane * in, size), 0, input, 0, 1, planes * in});
    for (Index i = 0; i < margin; ++i) input[planes * in + i] = 0;
    pool(input, output, planes, margin, planes * in + margin);
    copy.write({output, 0, element(call.output, plane * out, size), 0, 1, planes * out, 0,
                plan.adds_zero});
  }
  return true;
}

bool has_empty_window(const PoolAxis& axis) {
  if (axis.adaptive) return axis.input == 0;
  return axis.dilation > min(axis.input, axis.limit) || axis.window(0).count == 0 ||
         axis.window(axis.output - 1).count == 0;
}

/// One axis's factor of the divisor. A fixed divisor is all in the last axis.
Index divisor_along(const PoolPlan& plan, int a, const Window& window) {
  if (plan.per_axis_from == 0 || plan.divisor == Divisor::real_taps) return window.count;
  if (plan.divisor == Divisor::padded_taps) return window.padded_count;
  return a == 2 ? plan.fixed_divisor : 1;
}

template <class T>
void list_windows(const PoolPlan& plan, int a, Index step, simd::RowWindow<T>* windows) {
  for (Index i = 0; i < plan.axis[a].output; ++i) {
    const Window window = plan.axis[a].window(i);
    windows[i] = {window.first * step, window.count,
                  static_cast<T>(divisor_along(plan, a, window))};
  }
}

template <class T>
void list_column_divisors(const PoolPlan& plan, Index lanes, T* divisors) {
  const PoolAxis axis = as_sliding(plan.axis[2]);
  for (Index i = 0; i < axis.output;) {
    const Run run = run_at(axis, i, axis.output);
    const auto divisor = static_cast<T>(divisor_along(plan, 2, run.window));
    for (const Index end = i + run.length; i < end; ++i) divisors[i] = divisor;
  }
  for (Index i = 0; i < lanes; ++i) divisors[axis.output + i] = 1;
}

}  // namespace

template <class T>
bool suits_rows(const PoolCall& call) {
  using Rows = simd::Rows<T>;
  const PoolPlan& plan = call.plan;
  const PoolAxis columns = as_sliding(plan.axis[2]);
  const bool is_maximum = plan.reduction == detail::Reduction::maximum;
  if (!is_planar(plan) || !channels_are_alike(plan) || plan.order != Order::row_major ||
      plan.rounds_every_step || call.indices != nullptr || columns.adaptive ||
      columns.stride > Rows::max_stride || (is_maximum && plan.start == detail::Start::first_tap)) {
    return false;
  }
  // The kernel counts columns and multiplies divisors in T, where they must be exact.
  double taps = 1;
  for (const PoolAxis& axis : plan.axis) {
    if (axis.wraps || has_empty_window(axis)) return false;
    taps *= static_cast<double>(axis.adaptive ? axis.input / axis.output + 2 : axis.kernel);
  }
  const Index reach = max(columns.input, columns.output * columns.stride + columns.extent());
  if (taps > Rows::max_column ||
      reach + max(columns.pad_begin, -columns.pad_begin) > Rows::max_column) {
    return false;
  }
  // It also visits the taps in the padding. Narrow rows leave lanes idle that planes could fill.
  const Index lanes = simd::lanes<T>();
  return columns.kernel <= 2 * columns.input &&
         3 * columns.output >= min(lanes, plan.batch * plan.channels);
}

template <class T>
bool pool_rows(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const auto& [depth, height, _] = plan.axis;
  const PoolAxis columns = as_sliding(plan.axis[2]);
  const Index lanes = simd::lanes<T>();
  const Scratch<simd::RowWindow<T>> windows(depth.output + height.output);
  const Scratch<T> divisors(columns.output + lanes);
  if (!windows || !divisors) return false;
  list_windows(plan, 0, height.input * columns.input, windows.data());
  list_windows(plan, 1, columns.input, windows.data() + depth.output);
  list_column_divisors(plan, lanes, divisors.data());
  const simd::Rows<T> rows{.input_plane = plan.input_plane(),
                           .depths = windows.data(),
                           .heights = windows.data() + depth.output,
                           .output_depth = depth.output,
                           .output_height = height.output,
                           .depth_step = depth.dilation * height.input * columns.input,
                           .height_step = height.dilation * columns.input,
                           .width = min(columns.input, columns.limit),
                           .output_width = columns.output,
                           .kernel = columns.kernel,
                           .dilation = columns.dilation,
                           .pad = columns.pad_begin,
                           .column_divisors = divisors.data(),
                           .start = start_of<T>(plan),
                           .per_axis = plan.per_axis_from == 0,
                           .adds_zero = plan.adds_zero};
  const simd::RowsKernel<T> kernel = simd::rows_kernel<T>(fold_of(plan), columns.stride);
  const Index planes = plan.batch * plan.channels;
  const Index plane_rows = depth.output * height.output;
  const auto pool_part = [&](Index first_plane, Index last_plane, Index first_row, Index last_row) {
    return with_wide_planes<T>(
        call, first_plane, last_plane,
        [&](const T* input, T* output, Index count, Index readable_before, Index readable) {
          kernel(rows, {input, output, count, first_row, last_row, readable_before, readable});
        });
  };
  const bool few_planes = planes < 2 * call.threads * rows.streams;
  if (few_planes && plane_rows > planes && !detail::is_16_bit(plan.format.dtype)) {
    return share_work(plane_rows, 1, call.threads,
                      [&](Index first, Index last) { return pool_part(0, planes, first, last); });
  }
  return share_work(planes, few_planes ? 1 : rows.streams, call.threads,
                    [&](Index first, Index last) { return pool_part(first, last, 0, plane_rows); });
}

template <class T>
bool suits_planes(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  constexpr Index lanes = simd::Planes<T>::cascade_lanes;
  const bool has_kernel = plan.order == Order::four_lanes ||
                          (plan.order == Order::cascade_lanes && plan.lanes == lanes);
  return has_kernel && is_planar(plan) && plan.input_plane() >= lanes &&
         plan.per_axis_from >= plan.channels && call.indices == nullptr;
}

template <class T>
bool pool_planes(const PoolCall& call) {
  using simd::PlaneOrder;
  const PoolPlan& plan = call.plan;
  const bool is_maximum = plan.reduction == detail::Reduction::maximum;
  const simd::PlanesKernel<T> kernel =
      simd::planes_kernel<T>(plan.order == Order::cascade_lanes ? PlaneOrder::cascade_sum
                             : is_maximum                       ? PlaneOrder::four_lane_maximum
                                                                : PlaneOrder::four_lane_sum);
  const simd::FoldKernel<T> finish = simd::fold_kernel<T>(simd::Fold::add, false);
  const auto pool = [&](const T* input, T* output, Index count, Index, Index) {
    kernel({input, output, count, plan.input_plane()});
    if (is_maximum) return;
    const auto divisor = static_cast<T>(plan.divisor_of(plan.cell(0, 0, 0)));
    finish({.channels = count,
            .from = output,
            .target = output,
            .division = {1, {divisor}, plan.adds_zero}});
  };
  return share_work(plan.batch * plan.channels, 1, call.threads, [&](Index first, Index last) {
    return with_wide_planes<T>(call, first, last, pool);
  });
}

template bool suits_rows<float>(const PoolCall&);
template bool suits_rows<double>(const PoolCall&);
template bool pool_rows<float>(const PoolCall&);
template bool pool_rows<double>(const PoolCall&);
template bool suits_planes<float>(const PoolCall&);
template bool suits_planes<double>(const PoolCall&);
template bool pool_planes<float>(const PoolCall&);
template bool pool_planes<double>(const PoolCall&);

}  // namespace poolproof::cpu
