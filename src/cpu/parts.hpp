// Cuts contiguous planes into parts for threads, and widens the parts of a narrow type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "pooling.hpp"
#include "scratch.hpp"
#include "threads.hpp"

namespace poolproof::cpu {

/// The same cells of some planes.
struct Share {
  simd::Range planes;
  simd::Range rows;  ///< Of the output, counted over depth and height.
  simd::Range columns;
};

/// The most elements that are widened at once, unless one plane has more.
inline constexpr Index max_widened = Index{256} * 1024;

constexpr Share whole_of(const detail::PoolPlan& plan) {
  return {{0, plan.batch * plan.channels},
          {0, plan.axis[0].output * plan.axis[1].output},
          {0, plan.axis[2].output}};
}

/// Calls `pool(share)` on the call's threads. A share has a multiple of `grain` planes if there are
/// enough of them. Otherwise it has some rows of every plane, or some columns if there is one row.
template <class Pool>
bool share_planes(const PoolCall& call, Index grain, const Pool& pool) {
  const Share all = whole_of(call.plan);
  const auto along = [&](simd::Range Share::* axis, Index step) {
    return share_work((all.*axis).last, step, call.threads, [&](Index first, Index last) {
      Share share = all;
      share.*axis = {first, last};
      return pool(share);
    });
  };
  constexpr Index column_grain = 1024;
  const Index planes = all.planes.last;
  if (planes >= 4 * grain * call.threads) return along(&Share::planes, grain);
  if (all.rows.last == 1 && all.columns.last > planes * column_grain)
    return along(&Share::columns, column_grain);
  // The rows of a slice all read the same input slices, which must not be widened again for each.
  const bool is_widened_volume = call.plan.rank == 3 && element_size(call.plan.format.dtype) < 4;
  const Index unit = is_widened_volume            ? call.plan.axis[1].output
                     : all.rows.last > 8 * planes ? 8
                                                  : 1;
  return all.rows.last / unit > planes ? along(&Share::rows, unit) : along(&Share::planes, 1);
}

/// The part of a tensor of T that a share stands for.
template <class T>
simd::Part<T> part_of(const PoolCall& call, const Share& share) {
  const detail::PoolPlan& plan = call.plan;
  const Index before = share.planes.first * plan.input_plane();
  const Index output = share.planes.first * plan.output_plane();
  return {static_cast<const T*>(call.input) + before,
          static_cast<T*>(call.output) + output,
          share.planes.last - share.planes.first,
          share.rows.first,
          share.rows.last,
          before,
          plan.batch * plan.channels * plan.input_plane() - before,
          share.columns,
          call.indices == nullptr ? nullptr : call.indices + output};
}

/// The cells of an input plane between the first and the last that a share reads.
inline simd::Range cells_read(const detail::PoolPlan& plan, const Share& share) {
  const Index height = plan.axis[1].output;
  const Index depth = share.rows.first / height;
  const simd::Range outputs[3] = {
      {depth, (share.rows.last - 1) / height + 1},
      {share.rows.first - depth * height, share.rows.last - depth * height},
      share.columns};
  Index cells = plan.input_plane();
  for (int a = 0; a < 3; ++a) {
    const detail::PoolAxis& axis = plan.axis[a];
    cells /= axis.input;
    if (axis.input == 1 && axis.output == 1) continue;
    const Window last = axis.window(outputs[a].last - 1);
    const Index from =
        axis.adaptive ? axis.window(outputs[a].first).first : axis.start(outputs[a].first);
    const Index to =
        axis.adaptive ? last.first + last.count : axis.start(outputs[a].last - 1) + axis.extent();
    return {detail::max(from, 0) * cells, detail::min(to, axis.input) * cells};
  }
  return {0, plan.input_plane()};
}

/// Stands for a plane of which only the cells from `first` on exist, at `cells`.
template <class T>
T* plane_of(T* cells, Index first) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the plane's start lies outside the array.
  return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(cells) -
                              static_cast<std::size_t>(first) * sizeof(T));
}

/// Widens a share, a multiple of `grain` planes at a time if it has them whole and those fit the
/// cache. Then it calls `pool(part)`, and narrows the results.
template <class T, class Pool>
bool pool_widened(const PoolCall& call, const Share& share, Index grain, const Pool& pool) {
  constexpr Index good_elements = Index{4} * 1024;
  constexpr Index margin = 64;  // Spares the ends of the planes the slow, careful loads.
  const detail::PoolPlan& plan = call.plan;
  const Index size = element_size(plan.format.dtype);
  const Index in = plan.input_plane();
  const Index out = plan.output_plane();
  const Index width = plan.axis[2].output;
  const Index first = share.rows.first * width + share.columns.first;
  const Index written = (share.rows.last - 1) * width + share.columns.last - first;
  const simd::Range read = written == out ? simd::Range{0, in} : cells_read(plan, share);
  const Index batch = written < out || grain * (in + out) > max_widened
                          ? 1
                          : detail::ceil_div(good_elements, grain * in) * grain;
  const Index most = detail::min(batch, share.planes.last - share.planes.first);
  const Scratch<T> inputs(most * (read.last - read.first) + 2 * margin);
  const Scratch<T> output(most * written);
  if (!inputs || !output) return false;
  T* const input = inputs.data() + margin;
  const simd::CopyKernels copy = simd::copy_kernels(plan.format.dtype);
  for (Index plane = share.planes.first; plane < share.planes.last; plane += most) {
    // The last batch overlaps if a kernel would be slow on fewer planes.
    if (share.planes.last - plane < grain && most >= grain) plane = share.planes.last - grain;
    const Index planes = detail::min(most, share.planes.last - plane);
    const Index count = planes * (read.last - read.first);
    copy.read({element(call.input, plane * in + read.first, size), 0, input, 0, 1, count,
               good_elements, coding_of(plan)});
    for (Index i = 0; i < margin; ++i) input[-1 - i] = input[count + i] = 0;
    pool(simd::Part<T>{plane_of(input, read.first), plane_of(output.data(), first), planes,
                       share.rows.first, share.rows.last, margin - read.first,
                       read.first + count + margin, share.columns,
                       call.indices == nullptr ? nullptr : call.indices + plane * out});
    copy.write({output.data(), 0, element(call.output, plane * out + first, size), 0, 1,
                planes * written, 0, coding_of(plan)});
  }
  return true;
}

/// Calls `pool(part)` on a share. Large planes of a narrower type go a band of rows at a time.
template <class T, class Pool>
bool pool_share(const PoolCall& call, const Share& share, Index grain, const Pool& pool) {
  const detail::PoolPlan& plan = call.plan;
  if (element_size(plan.format.dtype) == sizeof(T)) {
    pool(part_of<T>(call, share));
    return true;
  }
  const Index bands = detail::ceil_div(plan.input_plane() + plan.output_plane(), max_widened);
  // A band of a volume has whole slices, since that is what it reads.
  const Index unit = plan.rank == 3 ? plan.axis[1].output : 8;
  const Index rows =
      detail::ceil_div(plan.axis[0].output * plan.axis[1].output, bands * unit) * unit;
  for (Index row = share.rows.first; row < share.rows.last; row += rows) {
    const Share band{share.planes, {row, detail::min(row + rows, share.rows.last)}, share.columns};
    if (!pool_widened<T>(call, band, grain, pool)) return false;
  }
  return true;
}

}  // namespace poolproof::cpu
