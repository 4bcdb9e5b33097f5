// The quick ways to pool contiguous planes.
#include "listing.hpp"
#include "parts.hpp"

namespace poolproof::cpu {
namespace {

using detail::max;
using detail::min;
using detail::Order;
using detail::PoolAxis;
using detail::PoolPlan;

/// Lists `value(run)` for each column, and then the last for a vector more. Integers are
/// positions, which move on within a run.
template <class T, class Value>
void list_columns(const PoolAxis& axis, Index lanes, T* list, const Value& value) {
  for_each_run(axis, [&](Index first, const Run& run) {
    const T base = value(run);
    const auto step = static_cast<T>(std::is_integral_v<T> ? run.shift : 0);
    for (Index j = 0; j < run.length; ++j) list[first + j] = base + static_cast<T>(j) * step;
  });
  for (Index i = 0; i < lanes; ++i) list[axis.output + i] = list[axis.output - 1];
}

/// The longest run of an axis.
simd::Range whole_windows(const PoolAxis& axis) {
  simd::Range found;
  for_each_run(axis, [&](Index first, const Run& run) {
    if (run.length > found.last - found.first) found = {first, first + run.length};
  });
  return found;
}

/// Whether the planes would fill many more lanes than the outputs of a row do.
template <class T>
bool has_narrow_rows(const PoolPlan& plan, Index ratio) {
  return ratio * plan.axis[2].output < min(simd::lanes<T>(), plan.batch * plan.channels);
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
  if (!is_planar(plan) || !can_list(call) || call.indices != nullptr || has_rounding_fold(plan) ||
      columns.adaptive || columns.stride > Rows::max_stride) {
    return false;
  }
  const Index reach = max(columns.input, columns.output * columns.stride + columns.extent());
  if (reach + max(columns.pad_begin, -columns.pad_begin) > Rows::max_column) return false;
  // It also visits the taps in the padding. Narrow rows leave lanes idle that planes could fill.
  // Half-size vectors also spend more on picking out the taps of a long stride.
  const bool picks_slowly = columns.stride > 2 && simd::lanes<T>() * Index{sizeof(T)} == 32;
  return columns.kernel <= 2 * columns.input && !has_narrow_rows<T>(plan, picks_slowly ? 1 : 3);
}

template <class T>
bool pool_rows(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const PoolAxis& height = plan.axis[1];
  const PoolAxis columns = as_sliding(plan.axis[2]);
  const Listing<T> listing(plan, 2);
  const Scratch<T> divisors(columns.output + simd::lanes<T>());
  if (!listing || !divisors) return false;
  list_columns(columns, simd::lanes<T>(), divisors.data(),
               [&](const Run& run) { return listing.factor(2, run.window); });
  const simd::Rows<T> rows{listing.listed(),      columns.kernel,
                           columns.dilation,      columns.pad_begin,
                           divisors.data(),       whole_windows(as_sliding(height)),
                           whole_windows(columns)};
  const simd::RowsKernel<T> kernel = simd::rows_kernel<T>(fold_of(plan), columns.stride);
  const simd::Bands<T> bands{rows, min(height.input, height.limit), height.kernel, height.pad_begin,
                             kernel};
  const simd::BandsKernel<T> bands_kernel = bands_kernel_for<T>(plan);
  const auto pool = [&](const simd::Part<T>& part) {
    const bool has_whole_rows = part.columns.last - part.columns.first == columns.output;
    bands_kernel != nullptr&& has_whole_rows ? bands_kernel(bands, part) : kernel(rows, part);
  };
  constexpr Index streams = simd::Rows<T>::streams;
  return share_planes(
      call, streams, [&](const Share& share) { return pool_share<T>(call, share, streams, pool); });
}

template <class T>
bool suits_across(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const Index lanes = simd::lanes<T>();
  const bool fits = element_size(plan.format.dtype) == sizeof(T) ||
                    lanes * (plan.input_plane() + plan.output_plane()) <= max_widened;
  return is_planar(plan) && can_list(call) && call.indices == nullptr && fits &&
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
  const Share all = whole_of(plan);
  const Index groups = all.planes.last / lanes;
  return share_work(groups, 1, call.threads, [&](Index first, Index last) {
    const simd::Range planes{first * lanes, last == groups ? all.planes.last : last * lanes};
    return pool_share<T>(call, {planes, all.rows, all.columns}, lanes,
                         [&](const simd::Part<T>& part) { kernel(listing.listed(), part); });
  });
}

template <class T>
bool suits_gathered(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const PoolAxis& columns = plan.axis[2];
  // Windows that overlap much are better transposed once than gathered again and again.
  const Index taps = most_taps(plan.axis[0]) * most_taps(plan.axis[1]) * most_taps(columns);
  return is_planar(plan) && can_list(call) && columns.dilation == 1 &&
         columns.input <= Index{1} << 30 &&
         (plan.batch * plan.channels < simd::lanes<T>() ||
          taps / 16 <= plan.input_plane() / plan.output_plane());
}

template <class T>
bool pool_gathered(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const PoolAxis columns = as_sliding(plan.axis[2]);
  const Index lanes = simd::lanes<T>();
  const Listing<T> listing(plan, 2);
  const Scratch<std::int32_t> offsets(columns.output + lanes);
  const Scratch<T> counts(columns.output + lanes);
  const Scratch<T> divisors(columns.output + lanes);
  if (!listing || !offsets || !counts || !divisors) return false;
  simd::Gathered<T> job{listing.listed(), offsets.data(), counts.data(), divisors.data(),
                        columns.input};
  list_columns(columns, lanes, offsets.data(),
               [](const Run& run) { return static_cast<std::int32_t>(run.window.first); });
  list_columns(columns, lanes, divisors.data(),
               [&](const Run& run) { return listing.factor(2, run.window); });
  list_columns(columns, lanes, counts.data(), [&](const Run& run) {
    job.shortest = min(job.shortest, run.window.count);
    job.longest = max(job.longest, run.window.count);
    return static_cast<T>(run.window.count);
  });
  const simd::GatherKernel<T> kernel =
      simd::gather_kernel<T>(fold_of(plan), call.indices != nullptr);
  const Index grain = max(lanes / columns.output, 1);
  return share_planes(call, grain, [&](const Share& share) {
    return pool_share<T>(call, share, grain, [&](const simd::Part<T>& part) { kernel(job, part); });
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
  const auto pool = [&](const simd::Part<T>& part) {
    kernel({part.input, part.output, part.count, plan.input_plane()});
    if (is_maximum) return;
    const auto divisor = static_cast<T>(plan.divisor_of(plan.cell(0, 0, 0)));
    finish({.channels = part.count,
            .from = part.output,
            .target = part.output,
            .division = {1, {divisor}, plan.adds_zero}});
  };
  return share_planes(call, 1,
                      [&](const Share& share) { return pool_share<T>(call, share, 4, pool); });
}

template bool suits_rows<float>(const PoolCall&);
template bool suits_rows<double>(const PoolCall&);
template bool pool_rows<float>(const PoolCall&);
template bool pool_rows<double>(const PoolCall&);
template bool suits_across<float>(const PoolCall&);
template bool suits_across<double>(const PoolCall&);
template bool pool_across<float>(const PoolCall&);
template bool pool_across<double>(const PoolCall&);
template bool suits_gathered<float>(const PoolCall&);
template bool suits_gathered<double>(const PoolCall&);
template bool pool_gathered<float>(const PoolCall&);
template bool pool_gathered<double>(const PoolCall&);
template bool suits_planes<float>(const PoolCall&);
template bool suits_planes<double>(const PoolCall&);
template bool pool_planes<float>(const PoolCall&);
template bool pool_planes<double>(const PoolCall&);

}  // namespace poolproof::cpu
