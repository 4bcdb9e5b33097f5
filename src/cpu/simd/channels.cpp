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

constexpr Index second_cache_bytes = Index{512} * 1024;  ///< What most cores have at least.

/// The windows of one output cell.
template <class T>
struct CellWindows {
  const AxisWindow<T>* depth;
  const AxisWindow<T>* height;
  const AxisWindow<T>* width;
};

/// Windows go back and forth, which the hardware's prefetcher follows poorly. So the last taps of
/// each row of a window, which the cell before did not have, prefetch for a later cell.
struct Lookahead {
  Index taps = 0;
  Index distance = 0;
};

/// Pools `Vectors` vectors of one cell. The steps of `listed` count elements. A single vector is
/// the careful way; more may return false instead.
template <class Op, int Vectors, class T>
HWY_INLINE bool pool_block(const Listed<T>& listed, CellWindows<T> cell, const T* input, T* output,
                           Lookahead ahead) {
  using D = hn::ScalableTag<T>;
  constexpr Index n = lanes_of<D>;
  constexpr bool careful = Vectors == 1;
  const D d;
  Speculative<Op, Vectors, D> speculative;
  hn::Vec<D> results[Vectors];
  POOLPROOF_UNROLL
  for (auto& result : results) result = hn::Set(d, listed.start);
  for (Index slices = cell.depth->count;; input += listed.steps[0]) {
    const T* row = input;
    for (Index rows = cell.height->count;; row += listed.steps[1]) {
      const T* taps = row;
      for (Index columns = cell.width->count;; taps += listed.steps[2]) {
        POOLPROOF_UNROLL
        for (int i = 0; i < Vectors; ++i) {
          const auto tap = Op::is_sum ? hn::LoadU(d, taps + i * n) : load_once(d, taps + i * n);
          results[i] = careful ? Op::join(results[i], tap) : speculative.join(i, results[i], tap);
        }
        if (columns <= ahead.taps) prefetch_block<Vectors * n>(taps, ahead.distance);
        if (--columns == 0) break;
      }
      if (--rows == 0) break;
    }
    if (--slices == 0) break;
  }
  if (!careful && !speculative.holds()) return false;
  if constexpr (Op::is_sum) {
    divide<Vectors>(listed, cell.depth->divisor, cell.height->divisor,
                    hn::Set(d, cell.width->divisor), results);
  }
  POOLPROOF_UNROLL
  for (int i = 0; i < Vectors; ++i) hn::StoreU(results[i], d, output + i * n);
  return true;
}

/// Pools the channels [first, last) a vector at a time. The last vector overlaps.
template <class Op, class T>
HWY_NOINLINE void pool_carefully(const Listed<T>& listed, CellWindows<T> cell, const T* input,
                                 T* output, Lookahead ahead, Index first, Index last) {
  constexpr Index n = lanes_of<hn::ScalableTag<T>>;
  for (; first < last; first += n) {
    const Index c = HWY_MIN(first, last - n);
    pool_block<Op, 1>(listed, cell, input + c, output + c, ahead);
  }
}

template <class T, class Op>
void pool_channels(const Listed<T>& given, Index channels, const Part<T>& part) {
  constexpr int vectors = 4;
  constexpr Index block = vectors * lanes_of<hn::ScalableTag<T>>;
  Listed<T> scaled = given;
  for (Index& step : scaled.steps) step *= channels;
  const Listed<T> listed = scaled;  // Vector stores may alias anything but a local.
  const Index width = listed.outputs[2];
  // Main memory is quickest in one sequence, so a large tensor is prefetched by a cursor that runs
  // through it at an even pace. One that fits the cache is best left alone.
  const Index bytes = (part.readable_before + part.readable) * Index{sizeof(T)};
  const Index reach = listed.reach * channels;
  const bool cached = bytes < second_cache_bytes;
  const bool streams = bytes > 8 * second_cache_bytes && channels >= block &&
                       reach * Index{sizeof(T)} < second_cache_bytes / 2;
  const Index fresh = HWY_MAX((2 * listed.width + width) / (2 * width), 1);
  const Lookahead ahead{cached || streams ? 0 : fresh,
                        (32 * line_elements<T> / channels + 1) * channels};
  const Index blocks = HWY_MAX(channels / block, 1) * width;  // In a row.
  const Index turns = listed.outputs[0] * listed.outputs[1] * blocks;
  const Index pace = streams ? (listed.input_plane * channels + turns - 1) / turns : 0;
  const T* const image = part.input;
  T* output = part.output + part.first_row * width * channels;
  for (Index row = part.first_row; row < part.last_row; ++row) {
    CellWindows<T> cell{listed.windows[0] + row / listed.outputs[1],
                        listed.windows[1] + row % listed.outputs[1], listed.windows[2]};
    const T* const first = image + (cell.depth->offset + cell.height->offset) * channels;
    Index cursor = row * blocks * pace + reach + 128 * line_elements<T>;
    for (; cell.width != listed.windows[2] + width; ++cell.width, output += channels) {
      const T* input = first + cell.width->offset * channels;
      Index c = 0;
      for (; c + block <= channels; c += block, cursor += pace) {
        for (Index i = 0; i < pace; i += block) prefetch_block<block>(image, cursor + i);
        if (!cached) prefetch_block<block>(output, c + 64 * line_elements<T>);
        if (HWY_UNLIKELY(!(pool_block<Op, vectors>(listed, cell, input + c, output + c, ahead)))) {
          pool_carefully<Op>(scaled, cell, input, output, {}, c, c + block);
        }
      }
      if (c < channels) pool_carefully<Op>(scaled, cell, input, output, ahead, c, channels);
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
