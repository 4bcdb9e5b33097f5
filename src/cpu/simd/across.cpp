// Pools contiguous planes with one plane in each lane, which suits narrow planes and wide windows.
//
// The planes are transposed just ahead of the taps, into a buffer that stays in the first cache.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/across.cpp"
#include <hwy/foreach_target.h>
#include "simd/folds-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr Index capacity = Across::max_width + 16;  ///< In cells.

/// The input cells of a vector's worth of planes, a vector to a cell.
template <class T>
class InputCells {
 public:
  HWY_INLINE InputCells(const T* planes, Index size, T* buffer)
      : planes_(planes), size_(size), buffer_(buffer + n * n) {}

  /// The cells [first, first + count), which stay valid until the next call.
  HWY_INLINE const T* get(Index first, Index count) {
    if (first < first_ || first > end_ || first + count > first_ + capacity) first_ = end_ = first;
    for (; end_ < first + count; end_ += n) {
      const Index cell = HWY_MIN(end_, size_ - n);  // The last square overlaps.
      read(cell, buffer_ + (cell - first_) * n);
    }
    return buffer_ + (first - first_) * n;
  }

 private:
  using D = hn::ScalableTag<T>;
  static constexpr Index n = lanes_of<D>;

  /// Small planes are one run of memory, and the next ones are prefetched as such. Large ones are
  /// each prefetched further down, and then at the start of the next.
  HWY_INLINE void read(Index cell, T* to) const {
    if (size_ <= capacity)
      return transpose(planes_ + cell, size_, to, n * (size_ + cell) - cell, n);
    const Index ahead = 8 * line_elements<T>;
    transpose(planes_ + cell, size_, to, cell + ahead < size_ ? ahead : ahead + (n - 1) * size_,
              size_);
  }

  static HWY_NOINLINE void transpose(const T* from, Index step, T* to, Index ahead,
                                     Index ahead_step) {
    hn::Vec<D> square[n];
    POOLPROOF_UNROLL
    for (Index i = 0; i < n; ++i) square[i] = load_once(D(), from + i * step);
    POOLPROOF_UNROLL
    for (Index i = 0; i < n; ++i) prefetch(from, ahead + i * ahead_step);
    transpose_square(D(), square);
    POOLPROOF_UNROLL
    for (Index i = 0; i < n; ++i) hn::Store(square[i], D(), to + i * n);
  }

  const T* planes_;
  Index size_;
  T* buffer_;  // It has room for a square on either side.
  Index first_ = 0;
  Index end_ = 0;
};

/// Writes `count` cells to planes that lie `step` apart.
template <class T>
HWY_NOINLINE void write_cells(const T* cells, Index count, T* to, Index step) {
  const hn::ScalableTag<T> d;
  constexpr Index n = lanes_of<decltype(d)>;
  for (Index done = 0; done < count; done += n) {
    const Index size = HWY_MIN(n, count - done);
    hn::Vec<decltype(d)> square[n];
    POOLPROOF_UNROLL
    for (Index i = 0; i < n; ++i) square[i] = hn::Load(d, cells + (done + i) * n);
    transpose_square(d, square);
    POOLPROOF_UNROLL
    for (Index i = 0; i < n; ++i) {
      store_first(square[i], d, to + done + i * step, size);
      prefetch(to, done + (i + n) * step);
    }
  }
}

/// Folds one row of input into a row of results.
template <class Op, class T>
HWY_INLINE void fold_row(const Listed<T>& listed, const T* row, T* results) {
  const hn::ScalableTag<T> d;
  constexpr Index n = lanes_of<decltype(d)>;
  const Index step = listed.steps[2] * n;
  for (Index w = 0; w < listed.outputs[2]; ++w) {
    const T* taps = row + listed.windows[2][w].offset * n;
    const Index end = listed.windows[2][w].count * step;
    auto result = hn::Load(d, results + w * n);
    Index i = 0;
    for (; i + step < end; i += 2 * step) {
      result = Op::join(Op::join(result, hn::Load(d, taps + i)), hn::Load(d, taps + i + step));
    }
    if (i < end) result = Op::join(result, hn::Load(d, taps + i));
    hn::Store(result, d, results + w * n);
  }
}

template <class T, class Op>
void pool_across(const Listed<T>& given, const Part<T>& part) {
  const hn::ScalableTag<T> d;
  constexpr Index n = lanes_of<decltype(d)>;
  const Listed<T> listed = given;  // Vector stores may alias anything but a local.
  const Index width = listed.outputs[2];
  const Index output_plane = listed.outputs[0] * listed.outputs[1] * width;
  HWY_ALIGN T input_buffer[(capacity + 2 * n) * n];
  HWY_ALIGN T output_buffer[(capacity + n) * n];
  for (Index done = 0; done < part.count; done += n) {
    const Index plane = HWY_MIN(done, part.count - n);  // The last planes overlap.
    InputCells<T> cells(part.input + plane * listed.input_plane, listed.input_plane, input_buffer);
    T* output = part.output + plane * output_plane;
    Index held = 0;
    const auto flush = [&]() HWY_ATTR {
      write_cells(output_buffer, held, output, output_plane);
      output += held;
      held = 0;
    };
    for (Index z = 0; z < listed.outputs[0]; ++z) {
      const AxisWindow<T> depth = listed.windows[0][z];
      for (Index y = 0; y < listed.outputs[1]; ++y, held += width) {
        const AxisWindow<T> height = listed.windows[1][y];
        if (held + width > capacity) flush();
        T* results = output_buffer + held * n;
        for (Index w = 0; w < width; ++w) hn::Store(hn::Set(d, listed.start), d, results + w * n);
        for (Index i = 0; i < depth.count; ++i) {
          Index first = depth.offset + i * listed.steps[0] + height.offset;
          for (Index j = 0; j < height.count; ++j, first += listed.steps[1]) {
            fold_row<Op>(listed, cells.get(first, listed.width), results);
          }
        }
        if constexpr (Op::is_sum) {
          for (Index w = 0; w < width; ++w) {
            auto sum = hn::Load(d, results + w * n);
            divide<Op, 1>(listed, depth.divisor, height.divisor,
                          hn::Set(d, listed.windows[2][w].divisor), &sum);
            hn::Store(sum, d, results + w * n);
          }
        }
      }
    }
    flush();
  }
}

template <class T>
AcrossKernel<T> choose(Fold fold) {
  return with_any_fold<T>(fold, []<class Op>(Op) -> AcrossKernel<T> { return pool_across<T, Op>; });
}

AcrossKernel<float> float_across(Fold fold) { return choose<float>(fold); }
AcrossKernel<double> double_across(Fold fold) { return choose<double>(fold); }

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_across);
HWY_EXPORT(double_across);

template <>
AcrossKernel<float> across_kernel<float>(Fold fold) {
  return HWY_DYNAMIC_DISPATCH(float_across)(fold);
}

template <>
AcrossKernel<double> across_kernel<double>(Fold fold) {
  return HWY_DYNAMIC_DISPATCH(double_across)(fold);
}

}  // namespace poolproof::cpu::simd
#endif
