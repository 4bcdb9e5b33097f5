// Cuts contiguous planes into parts for threads, and widens the parts of a narrow type.
#pragma once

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
  if (all.rows.last > 8 * planes) return along(&Share::rows, 8);
  return all.rows.last > planes ? along(&Share::rows, 1) : along(&Share::planes, 1);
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

/// Calls `pool(part)` on a share. A narrower type is widened, a multiple of `grain` planes at a
/// time if those fit the cache, and its results are narrowed.
template <class T, class Pool>
bool pool_share(const PoolCall& call, const Share& share, Index grain, const Pool& pool) {
  const detail::PoolPlan& plan = call.plan;
  const Index size = element_size(plan.format.dtype);
  if (size == sizeof(T)) {
    pool(part_of<T>(call, share));
    return true;
  }
  constexpr Index good_elements = Index{4} * 1024;
  constexpr Index margin = 64;  // Spares the ends of the planes the slow, careful loads.
  const Index in = plan.input_plane();
  const Index out = plan.output_plane();
  const Index width = plan.axis[2].output;
  const simd::Range written{share.rows.first * width + share.columns.first,
                            (share.rows.last - 1) * width + share.columns.last};
  const bool is_whole = written.last - written.first == out;
  const simd::Range read = is_whole ? simd::Range{0, in} : cells_read(plan, share);
  const Index batch = !is_whole || grain * (in + out) > max_widened
                          ? 1
                          : detail::ceil_div(good_elements, grain * in) * grain;
  const Index most = detail::min(batch, share.planes.last - share.planes.first);
  const Scratch<T> scratch(most * (in + out) + 2 * margin);
  if (!scratch) return false;
  T* const input = scratch.data() + margin;
  T* const output = input + most * in + margin;
  const simd::CopyKernels copy = simd::copy_kernels(plan.format.dtype);
  for (Index plane = share.planes.first; plane < share.planes.last; plane += most) {
    // The last batch overlaps if a kernel would be slow on fewer planes.
    if (share.planes.last - plane < grain && most >= grain) plane = share.planes.last - grain;
    const Index planes = detail::min(most, share.planes.last - plane);
    const Index end = (planes - 1) * in + read.last;
    copy.read({element(call.input, plane * in + read.first, size), 0, input + read.first, 0, 1,
               end - read.first, good_elements, coding_of(plan)});
    for (Index i = 0; i < margin; ++i) input[read.first - 1 - i] = input[end + i] = 0;
    pool(simd::Part<T>{input, output, planes, share.rows.first, share.rows.last,
                       margin - read.first, end + margin, share.columns,
                       call.indices == nullptr ? nullptr : call.indices + plane * out});
    copy.write({output + written.first, 0, element(call.output, plane * out + written.first, size),
                0, 1, (planes - 1) * out + written.last - written.first, 0, coding_of(plan)});
  }
  return true;
}

}  // namespace poolproof::cpu
