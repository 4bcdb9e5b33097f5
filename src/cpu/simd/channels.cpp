// Pools channels-last images with small windows, with adjacent channels in the lanes.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/channels.cpp"
#include <hwy/foreach_target.h>
#include "simd/vectors-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// Adjacent output cells whose windows differ only by a shift. Distances count elements.
template <class T>
struct Cells {
  const T* input;  ///< The first tap of the first.
  T* output;
  Index count;
  Index shift;
  Index channels;
  Index taps[3];
  Index steps[3];
  T divisors[3];
  Index fresh;  ///< The last taps of a row, which the cell before did not have, are prefetched
  Index ahead;  ///< this far on.
};

/// Pools `Vectors` vectors of one cell, whose window has `Columns` columns unless that is 0. A
/// single vector is the careful way, which does not hope.
template <class T, class Op, int Vectors, Index Columns>
class BlockPool {
 public:
  HWY_INLINE BlockPool(const Listed<T>& listed, const Cells<T>& cells)
      : listed_(listed), cells_(cells) {}

  /// Returns false if the block needs the careful way.
  HWY_INLINE bool run(const T* input, T* output) {
    POOLPROOF_UNROLL
    for (auto& result : results_) result = hn::Set(D(), listed_.start);
    for (Index slices = cells_.taps[0];; input += cells_.steps[0]) {
      const T* row = input;
      for (Index rows = cells_.taps[1];; row += cells_.steps[1]) {
        fold_row(row);
        if (--rows == 0) break;
      }
      if (--slices == 0) break;
    }
    if (!careful && !hopeful_.holds()) return false;
    if constexpr (Op::is_sum) {
      const auto [depth, height, width] = cells_.divisors;
      divide<Vectors>(listed_, depth, height, hn::Set(D(), width), results_);
    }
    POOLPROOF_UNROLL
    for (int i = 0; i < Vectors; ++i) hn::StoreU(results_[i], D(), output + i * n);
    prefetch_block(output, 16 * line_elements<T>);
    return true;
  }

 private:
  using D = hn::ScalableTag<T>;
  static constexpr Index n = lanes_of<D>;
  static constexpr bool careful = Vectors == 1;

  static HWY_INLINE void prefetch_block(const T* base, Index offset) {
    POOLPROOF_UNROLL
    for (Index i = 0; i < Vectors * n; i += line_elements<T>) prefetch(base, offset + i);
  }

  HWY_INLINE void fold_row(const T* row) {
    if constexpr (Columns > 0) {
      POOLPROOF_UNROLL
      for (Index j = 0; j < Columns; ++j) fold(row + j * cells_.steps[2], Columns - j);
    } else {
      for (Index j = 0; j < cells_.taps[2]; ++j)
        fold(row + j * cells_.steps[2], cells_.taps[2] - j);
    }
  }

  HWY_INLINE void fold(const T* taps, Index left) {
    POOLPROOF_UNROLL
    for (int i = 0; i < Vectors; ++i) {
      const auto tap = Op::is_sum ? hn::LoadU(D(), taps + i * n) : load_once(D(), taps + i * n);
      results_[i] = careful ? Op::join(results_[i], tap) : hopeful_.join(i, results_[i], tap);
    }
    if (left <= cells_.fresh) prefetch_block(taps, cells_.ahead);
  }

  const Listed<T>& listed_;
  const Cells<T>& cells_;
  hn::Vec<D> results_[Vectors];
  Hopeful<Op, Vectors, D> hopeful_;
};

/// Pools the channels [first, last) of one cell, a vector at a time. The last vector overlaps.
template <class Op, class T>
HWY_NOINLINE void pool_carefully(const Listed<T>& listed, const Cells<T>& cells, Index cell,
                                 Index first, Index last) {
  constexpr Index n = lanes_of<hn::ScalableTag<T>>;
  for (; first < last; first += n) {
    const Index c = HWY_MIN(first, last - n);
    BlockPool<T, Op, 1, 0>(listed, cells)
        .run(cells.input + cell * cells.shift + c, cells.output + cell * cells.channels + c);
  }
}

template <class Op, Index Columns, class T>
HWY_NOINLINE void pool_cells(const Listed<T>& given_listed, const Cells<T>& given) {
  constexpr int vectors = 4;
  constexpr Index block = vectors * lanes_of<hn::ScalableTag<T>>;
  // Vector stores may alias anything but a local.
  const Listed<T> listed{.start = given_listed.start,
                         .per_axis = given_listed.per_axis,
                         .adds_zero = given_listed.adds_zero};
  const Cells<T> cells = given;
  const Index in_blocks = cells.channels / block * block;
  // After a failure the loop goes on, since a call in it would cost every cell its registers.
  bool holds = true;
  for (Index i = 0; i < cells.count && in_blocks > 0; ++i) {
    const T* input = cells.input + i * cells.shift;
    T* output = cells.output + i * cells.channels;
    for (Index c = 0; c < in_blocks; c += block) {
      holds &= BlockPool<T, Op, vectors, Columns>(listed, cells).run(input + c, output + c);
    }
  }
  const Index done = holds ? in_blocks : 0;
  for (Index i = 0; i < cells.count && done < cells.channels; ++i) {
    pool_carefully<Op>(given_listed, given, i, done, cells.channels);
  }
}

template <class T, class Op>
void pool_channels(const Listed<T>& listed, Index channels, const Part<T>& part) {
  const auto [depths, heights, widths] = listed.windows;
  const Index width = listed.outputs[2];
  Cells<T> cells{};
  cells.channels = channels;
  for (int a = 0; a < 3; ++a) cells.steps[a] = listed.steps[a] * channels;
  // Windows go back and forth, which the hardware's prefetcher follows poorly. So each cell
  // prefetches for the one that comes `lead` cells later.
  cells.fresh = HWY_MAX((2 * listed.width + width) / (2 * width), 1);
  const Index lead = HWY_MIN(32 * line_elements<T> / (channels * cells.fresh) + 1, width);
  cells.output = part.output + part.first_row * width * channels;
  Index z = part.first_row / listed.outputs[1];
  Index y = part.first_row % listed.outputs[1];
  for (Index row = part.first_row; row < part.last_row; ++row) {
    const Index here = depths[z].offset + heights[y].offset;
    cells.taps[0] = depths[z].count;
    cells.taps[1] = heights[y].count;
    cells.divisors[0] = depths[z].divisor;
    cells.divisors[1] = heights[y].divisor;
    if (++y == listed.outputs[1]) {
      y = 0;
      ++z;
    }
    const Index next =
        z < listed.outputs[0] ? depths[z].offset + heights[y].offset : listed.input_plane;
    for (Index w = 0; w < width; w += cells.count, cells.output += cells.count * channels) {
      const AxisWindow<T>& window = widths[w];
      const bool wraps = w + lead >= width;
      const Index later =
          wraps ? next + widths[w + lead - width].offset : here + widths[w + lead].offset;
      cells.input = part.input + (here + window.offset) * channels;
      cells.count = wraps ? window.alike : HWY_MIN(window.alike, width - lead - w);
      cells.shift = cells.count > 1 ? (widths[w + 1].offset - window.offset) * channels : 0;
      cells.taps[2] = window.count;
      cells.divisors[2] = window.divisor;
      cells.ahead = (later - here - window.offset) * channels;
      if (window.count == 3) {
        pool_cells<Op, 3>(listed, cells);
      } else if (window.count == 2) {
        pool_cells<Op, 2>(listed, cells);
      } else {
        pool_cells<Op, 0>(listed, cells);
      }
    }
  }
}

template <class T>
ChannelsKernel<T> choose(Fold fold) {
  return with_fold<T>(fold, []<class Op>(Op) -> ChannelsKernel<T> { return pool_channels<T, Op>; });
}

ChannelsKernel<float> float_channels(Fold fold) { return choose<float>(fold); }
ChannelsKernel<double> double_channels(Fold fold) { return choose<double>(fold); }

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_channels);
HWY_EXPORT(double_channels);

template <>
ChannelsKernel<float> channels_kernel<float>(Fold fold) {
  return HWY_DYNAMIC_DISPATCH(float_channels)(fold);
}

template <>
ChannelsKernel<double> channels_kernel<double>(Fold fold) {
  return HWY_DYNAMIC_DISPATCH(double_channels)(fold);
}

}  // namespace poolproof::cpu::simd
#endif
