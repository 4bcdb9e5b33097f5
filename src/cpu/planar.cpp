// The quick ways to pool contiguous planes.
#include "listing.hpp"
#include "pooling.hpp"
#include "runs.hpp"
#include "scratch.hpp"
#include "threads.hpp"

namespace poolproof::cpu {
namespace {

using detail::ceil_div;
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
  constexpr Index good_elements = Index{4} * 1024;
  constexpr Index max_elements = Index{128} * 1024;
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

/// The kernel that walks down bands of rows, if there is one for this plan.
template <class T>
simd::BandsKernel<T> bands_kernel_for(const PoolPlan& plan) {
  const PoolAxis& height = plan.axis[1];
  const PoolAxis& width = plan.axis[2];
  if (plan.rank != 2 || height.adaptive || width.adaptive || plan.per_axis_from == 0 ||
      height.dilation > 1 || width.dilation > 1 || height.stride != width.stride) {
    return nullptr;
  }
  return simd::bands_kernel<T>(fold_of(plan), height.kernel, width.kernel, width.stride);
}

}  // namespace

template <class T>
bool suits_rows(const PoolCall& call) {
  using Rows = simd::Rows<T>;
  const PoolPlan& plan = call.plan;
  const PoolAxis columns = as_sliding(plan.axis[2]);
  if (!is_planar(plan) || !can_list(call) || columns.adaptive ||
      columns.stride > Rows::max_stride) {
    return false;
  }
  const Index reach = max(columns.input, columns.output * columns.stride + columns.extent());
  if (reach + max(columns.pad_begin, -columns.pad_begin) > Rows::max_column) return false;
  // It also visits the taps in the padding. Narrow rows leave lanes idle that planes could fill.
  const Index lanes = simd::lanes<T>();
  return columns.kernel <= 2 * columns.input &&
         3 * columns.output >= min(lanes, plan.batch * plan.channels);
}

template <class T>
bool pool_rows(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const PoolAxis& height = plan.axis[1];
  const PoolAxis columns = as_sliding(plan.axis[2]);
  const Listing<T> listing(plan, 2);
  const Scratch<T> divisors(columns.output + simd::lanes<T>());
  if (!listing || !divisors) return false;
  list_column_divisors(plan, simd::lanes<T>(), divisors.data());
  const simd::Rows<T> rows{listing.listed(), columns.kernel, columns.dilation, columns.pad_begin,
                           divisors.data()};
  const simd::RowsKernel<T> kernel = simd::rows_kernel<T>(fold_of(plan), columns.stride);
  const simd::Bands<T> bands{rows, min(height.input, height.limit), height.kernel, height.pad_begin,
                             kernel};
  const simd::BandsKernel<T> bands_kernel = bands_kernel_for<T>(plan);
  const auto pool = [&](const simd::Part<T>& part) {
    bands_kernel != nullptr ? bands_kernel(bands, part) : kernel(rows, part);
  };
  constexpr Index streams = simd::Rows<T>::streams;
  const Index planes = plan.batch * plan.channels;
  const Index plane_rows = plan.axis[0].output * plan.axis[1].output;
  const auto pool_part = [&](Index first_plane, Index last_plane, Index first_row, Index last_row) {
    return with_wide_planes<T>(
        call, first_plane, last_plane,
        [&](const T* input, T* output, Index count, Index readable_before, Index readable) {
          pool({input, output, count, first_row, last_row, readable_before, readable});
        });
  };
  const bool few_planes = planes < 2 * streams * call.threads;
  if (few_planes && plane_rows > planes && !detail::is_16_bit(plan.format.dtype)) {
    return share_work(plane_rows, 1, call.threads,
                      [&](Index first, Index last) { return pool_part(0, planes, first, last); });
  }
  return share_work(planes, few_planes ? 1 : streams, call.threads,
                    [&](Index first, Index last) { return pool_part(first, last, 0, plane_rows); });
}

template <class T>
bool suits_across(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const Index lanes = simd::lanes<T>();
  return is_planar(plan) && element_size(plan.format.dtype) == sizeof(T) && can_list(call) &&
         max(plan.axis[2].input, plan.axis[2].output) <= simd::Across::max_width &&
         min(plan.batch * plan.channels, plan.input_plane()) >= lanes;
}

template <class T>
bool pool_across(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const Listing<T> listing(plan, 3);
  if (!listing) return false;
  const simd::AcrossKernel<T> kernel = simd::across_kernel<T>(fold_of(plan));
  const Index lanes = simd::lanes<T>();
  const Index planes = plan.batch * plan.channels;
  return share_work(planes / lanes, 1, call.threads, [&](Index first, Index last) {
    const Index end = last == planes / lanes ? planes : last * lanes;
    kernel(
        listing.listed(),
        {static_cast<const T*>(call.input) + first * lanes * plan.input_plane(),
         static_cast<T*>(call.output) + first * lanes * plan.output_plane(), end - first * lanes});
    return true;
  });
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
template bool suits_across<float>(const PoolCall&);
template bool suits_across<double>(const PoolCall&);
template bool pool_across<float>(const PoolCall&);
template bool pool_across<double>(const PoolCall&);
template bool suits_planes<float>(const PoolCall&);
template bool suits_planes<double>(const PoolCall&);
template bool pool_planes<float>(const PoolCall&);
template bool pool_planes<double>(const PoolCall&);

}  // namespace poolproof::cpu
