// Sums the products of a convolution in registers, with adjacent output channels in the lanes.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/convolution.cpp"
#include <hwy/foreach_target.h>
#include "simd/vectors-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// `Rows` cells from number `first` on. Past the last cell, it has that one again.
template <int Rows>
struct Block {
  Pair cells[Rows];

  template <class T>
  HWY_INLINE Block(const Convolution<T>& job, Index first) {
    POOLPROOF_UNROLL
    for (int r = 0; r < Rows; ++r) cells[r] = job.cells[HWY_MIN(first + r, job.cell_count - 1)];
  }
};

/// Sums `Vectors` vectors from `channel` on, of which the last has `last_count` lanes.
template <int Vectors, bool Depthwise, bool Whole = false, int Rows, class T>
HWY_INLINE void convolve_block(const Convolution<T>& job, const Block<Rows>& block, Index channel,
                               Index last_count) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  constexpr Index n = lanes_of<decltype(d)>;
  V sums[Rows][Vectors];
  POOLPROOF_UNROLL
  for (int r = 0; r < Rows; ++r) {
    POOLPROOF_UNROLL
    for (V& sum : sums[r]) sum = hn::Zero(d);
    prefetch_block<Vectors * n>(
        job.output, block.cells[r].other + channel + (Depthwise ? 8 * line_elements<T> : 0));
  }
  for (const Pair *tap = job.taps, *end = tap + job.tap_count; tap != end; ++tap) {
    const T* weights = job.weights + tap->other + channel;
    Index k = tap->input + channel;
    for (const Index last = k + (Depthwise ? 1 : job.depth); k != last;
         ++k, weights += Vectors * n) {
      V factors[Vectors];
      POOLPROOF_UNROLL
      for (int i = 0; i < Vectors; ++i) factors[i] = hn::Load(d, weights + i * n);
      POOLPROOF_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const T* from = job.input + (block.cells[r].input + k);
        if constexpr (Depthwise) from = as_base(from);
        POOLPROOF_UNROLL
        for (int i = 0; i < Vectors; ++i) {
          const V input = !Depthwise ? hn::Set(d, *from)
                          : Whole    ? hn::LoadU(d, from + i * n)
                                     : load_first(d, from, last_count);
          sums[r][i] = hn::MulAdd(input, factors[i], sums[r][i]);
        }
      }
    }
  }
  POOLPROOF_UNROLL
  for (int r = 0; r < Rows; ++r) {
    T* to = job.output + block.cells[r].other + channel;
    POOLPROOF_UNROLL
    for (int i = 0; i < Vectors; ++i) {
      const V result = hn::Add(sums[r][i], hn::Load(d, job.biases + channel + i * n));
      store_first(result, d, to + i * n, i + 1 < Vectors ? n : last_count);
    }
  }
}

template <int Vectors, class T>
HWY_NOINLINE void convolve_dense(const Convolution<T>& given) {
  constexpr int rows = Vectors == panel_vectors ? 6 : 8;
  const Convolution<T> job = given;  // Vector stores may alias anything but a local.
  const Index last_count = job.channels - (Vectors - 1) * lanes_of<hn::ScalableTag<T>>;
  Index first = 0;
  for (; job.cell_count - first > rows / 2; first += rows) {
    convolve_block<Vectors, false>(job, Block<rows>(job, first), 0, last_count);
  }
  if (first < job.cell_count)
    convolve_block<Vectors, false>(job, Block<rows / 2>(job, first), 0, last_count);
}

template <class T>
HWY_NOINLINE void convolve_depthwise(const Convolution<T>& given) {
  constexpr int rows = 4;
  constexpr Index n = lanes_of<hn::ScalableTag<T>>;
  const Convolution<T> job = given;
  // Short vectors fill the registers with one cell, whose memory is then a single run.
  if (panel_vectors < 4 && job.channels % (8 * n) == 0) {
    for (Index cell = 0; cell < job.cell_count; ++cell) {
      for (Index c = 0; c < job.channels; c += 8 * n)
        convolve_block<8, true, true>(job, Block<1>(job, cell), c, n);
    }
    return;
  }
  for (Index first = 0; first < job.cell_count; first += rows) {
    const Block<rows> block(job, first);
    Index c = 0;
    for (; c + panel_vectors * n <= job.channels; c += panel_vectors * n)
      convolve_block<panel_vectors, true, true>(job, block, c, n);
    for (; !has_masked_memory && c + n <= job.channels; c += n)
      convolve_block<1, true, true>(job, block, c, n);
    for (; c < job.channels; c += n)
      convolve_block<1, true>(job, block, c, HWY_MIN(n, job.channels - c));
  }
}

template <class T, int Vectors = panel_vectors>
void convolve(const Convolution<T>& job) {
  if (job.depth == 0) return convolve_depthwise(job);
  if constexpr (Vectors > 1) {
    if (job.channels <= (Vectors - 1) * lanes_of<hn::ScalableTag<T>>)
      return convolve<T, Vectors - 1>(job);
  }
  convolve_dense<Vectors>(job);
}

ConvolutionKernel<float> float_convolution() { return convolve<float>; }
ConvolutionKernel<double> double_convolution() { return convolve<double>; }

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_convolution);
HWY_EXPORT(double_convolution);

template <>
ConvolutionKernel<float> convolution_kernel<float>() {
  return HWY_DYNAMIC_DISPATCH(float_convolution)();
}

template <>
ConvolutionKernel<double> convolution_kernel<double>() {
  return HWY_DYNAMIC_DISPATCH(double_convolution)();
}

}  // namespace poolproof::cpu::simd
#endif
