// Pooling straight from global memory. A thread takes one vector of channels, or one channel, down
// a strip of output rows, and the cache serves the taps that windows share.
//
// It is the kernel for channels-last tensors, and for contiguous ones that do not suit tiles.
#pragma once

#include "device.hpp"
#include "geometry.hpp"
#include "reducers.hpp"
#include "strips.hpp"
#include "walks.hpp"

namespace poolproof::detail::cuda_kernels {

template <class Reducer, class Walk>
struct PoolDirect : SinglePhase<PoolDirect<Reducer, Walk>> {
  using T = typename Reducer::Element;
  static constexpr int max_threads = 256;
  static constexpr int registers =
      Reducer::lanes > 1 && (Walk::batch > 9 || Reducer::has_positions) ? 128 : 80;

  const T* input;
  Strips layout;
  TapSteps steps;
  Steps position;
  Reducer reducer;

  POOLPROOF_DEVICE void work(const Thread& thread) const {
    if (!layout.has_work(thread)) return;
    const Strip strip = layout.strip_of<false>(thread, Reducer::lanes);
    const Span& depth = strip.depth;
    const Span& columns = strip.columns;
    const int end = least(strip.first_row + layout.strip_rows, layout.axis[1].output);
    POOLPROOF_NO_UNROLL
    for (int h = strip.first_row; h < end; ++h) {
      const Span rows = layout.axis[1].span(h);
      const Box box = {depth.count,
                       rows.count,
                       columns.count,
                       depth.counted * rows.counted * columns.counted,
                       position.at(depth.first, rows.first, columns.first),
                       position.at(depth.first, 0, 0)};
      const T* const first = kept(input + layout.source(strip, rows.first));
      const Place place = {layout.target(strip, h), strip.image * layout.channels + strip.channel,
                           strip.channel};
      reducer.template reduce<Walk>(first, box, steps, place);
    }
  }
};

}  // namespace poolproof::detail::cuda_kernels
