// Pools contiguous planes with adjacent outputs of a row in the lanes.
//
// Loads run on past the ends of a row, into its neighbours, and masks keep those lanes out of the
// results. Several planes are pooled in step: they share the masks and the loop overhead, and their
// chains of additions overlap.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/rows.cpp"
#include <hwy/foreach_target.h>
#include "simd/vectors-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// taps[p] takes every `Stride`-th element from p on. The compiler drops those that go unused.
template <int Stride, class D>
HWY_INLINE void load_phases(D d, const hn::TFromD<D>* from, hn::Vec<D>* taps) {
  constexpr Index n = lanes_of<D>;
  if constexpr (Stride == 1) {
    taps[0] = hn::LoadU(d, from);
  } else if constexpr (Stride == 2) {
    const auto low = hn::LoadU(d, from);
    const auto high = hn::LoadU(d, from + n);
    taps[0] = evens(d, low, high);
    taps[1] = odds(d, low, high);
  } else if constexpr (Stride == 3) {
    hn::LoadInterleaved3(d, from, taps[0], taps[1], taps[2]);
  } else {
    hn::Vec<D> low[2];
    hn::Vec<D> high[2];
    load_phases<2>(d, from, low);
    load_phases<2>(d, from + 2 * n, high);
    taps[0] = evens(d, low[0], high[0]);
    taps[1] = evens(d, low[1], high[1]);
    taps[2] = odds(d, low[0], high[0]);
    taps[3] = odds(d, low[1], high[1]);
  }
}

/// One vector of outputs in one row. Offsets are from the part's first plane.
template <class T>
struct Strip {
  RowWindow<T> depth;
  RowWindow<T> height;
  Index column = 0;  ///< Of the first output.
  Index input = 0;   ///< The offset of the first output's first tap, real or not.
  Index output = 0;
};

/// Pools a strip in `Streams` planes that lie `gap` planes apart. A single stream is for leftover
/// planes and for the two ends of the tensor, so it alone checks where it reads.
template <class T, class Op, int Stride, int Streams>
class StripPool {
 public:
  HWY_INLINE StripPool(const Rows<T>& rows, const RowsPart<T>& part, Index gap)
      : rows_(rows), part_(part), gap_(gap) {}

  HWY_INLINE void run(const Strip<T>& strip) {
    POOLPROOF_UNROLL
    for (int s = 0; s < Streams; ++s) results_[s] = hn::Set(d, rows_.start);
    const Index start = strip.column * Stride - rows_.pad;
    const auto lane_starts = hn::Mul(hn::Iota(d, 0), hn::Set(d, Stride));
    const auto columns = hn::Add(lane_starts, hn::Set(d, static_cast<T>(start)));
    for (Index i = 0; i < strip.depth.count; ++i) {
      Index offset = strip.input + i * rows_.depth_step;
      for (Index j = 0; j < strip.height.count; ++j, offset += rows_.height_step) {
        fold_row(offset, columns);
      }
    }
    if constexpr (Op::is_sum) divide(strip);
    const Index count = HWY_MIN(n, rows_.output_width - strip.column);
    const Index output_gap = gap_ * rows_.output_depth * rows_.output_height * rows_.output_width;
    POOLPROOF_UNROLL
    for (int s = 0; s < Streams; ++s) {
      store_first(results_[s], d, part_.output + strip.output + s * output_gap, count);
    }
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr D d{};
  static constexpr Index n = lanes_of<D>;

  HWY_INLINE void fold_row(Index offset, V columns) {
    Index tap = 0;
    if (Stride > 1 && rows_.dilation == 1) {
      for (; tap + Stride <= rows_.kernel; tap += Stride) fold_taps<Stride>(offset + tap, columns);
    }
    for (; tap < rows_.kernel; ++tap) fold_taps<1>(offset + tap * rows_.dilation, columns);
  }

  /// Folds `Taps` adjacent taps, and moves `columns` on to the next.
  template <int Taps>
  HWY_INLINE void fold_taps(Index offset, V& columns) {
    hn::Mask<D> real[Taps];
    POOLPROOF_UNROLL
    for (int t = 0; t < Taps; ++t) {
      const V width = hn::Set(d, static_cast<T>(rows_.width));
      real[t] = hn::And(hn::Ge(columns, hn::Zero(d)), hn::Lt(columns, width));
      columns = hn::Add(columns, hn::Set(d, static_cast<T>(rows_.dilation)));
    }
    POOLPROOF_UNROLL
    for (int s = 0; s < Streams; ++s) {
      V taps[Stride];
      load(offset + s * gap_ * rows_.input_plane, taps);
      POOLPROOF_UNROLL
      for (int t = 0; t < Taps; ++t) {
        results_[s] = hn::IfThenElse(real[t], Op::join(results_[s], taps[t]), results_[s]);
      }
    }
  }

  HWY_INLINE void load(Index offset, V* taps) const {
    if (Streams > 1 ||
        (offset >= -part_.readable_before && offset + Stride * n <= part_.readable)) {
      return load_phases<Stride>(d, part_.input + offset, taps);
    }
    T copy[Stride * n] = {};
    const Index first = HWY_MAX(offset, -part_.readable_before);
    const Index count = HWY_MIN(offset + Stride * n, part_.readable) - first;
    if (count > 0) {
      std::memcpy(copy + (first - offset), part_.input + first,
                  static_cast<std::size_t>(count) * sizeof(T));
    }
    load_phases<Stride>(d, copy, taps);
  }

  HWY_INLINE void divide(const Strip<T>& strip) {
    V divisor = hn::LoadU(d, rows_.column_divisors + strip.column);
    if (rows_.per_axis) {
      if (strip.depth.count > 1) divide_by(hn::Set(d, strip.depth.divisor));
      if (strip.height.count > 1) divide_by(hn::Set(d, strip.height.divisor));
    } else {
      divisor = hn::Mul(divisor, hn::Set(d, strip.depth.divisor * strip.height.divisor));
    }
    divide_by(divisor);
    if (rows_.adds_zero) {
      POOLPROOF_UNROLL
      for (int s = 0; s < Streams; ++s) results_[s] = hn::Add(results_[s], hn::Zero(d));
    }
  }

  HWY_INLINE void divide_by(V divisor) {
    POOLPROOF_UNROLL
    for (int s = 0; s < Streams; ++s) results_[s] = hn::Div(results_[s], divisor);
  }

  const Rows<T>& rows_;
  const RowsPart<T>& part_;
  Index gap_;
  V results_[Streams];
};

template <class T, class Op, int Stride>
HWY_NOINLINE void pool_singly(const Rows<T>& rows, const RowsPart<T>& part, Strip<T> strip,
                              Index planes, Index gap) {
  for (Index i = 0; i < planes; ++i) {
    StripPool<T, Op, Stride, 1>(rows, part, 0).run(strip);
    strip.input += gap * rows.input_plane;
    strip.output += gap * rows.output_depth * rows.output_height * rows.output_width;
  }
}

/// Each stream takes its own share of the planes, so that it reads one long run of memory.
template <class T, class Op, int Stride>
void pool_rows(const Rows<T>& given_rows, const RowsPart<T>& given_part) {
  constexpr Index n = lanes_of<hn::ScalableTag<T>>;
  constexpr int streams = Rows<T>::streams;
  const Rows<T> rows = given_rows;  // Vector stores may alias anything but a local.
  const RowsPart<T> part = given_part;
  const Index share = part.planes / streams;
  const Index plane_rows = rows.output_depth * rows.output_height;
  const Index row_reach = (rows.kernel - 1) * rows.dilation + Stride * n;
  for (Index turn = 0; turn < share + part.planes % streams; ++turn) {
    const bool in_step = turn < share;
    const Index plane = in_step ? turn : turn + (streams - 1) * share;
    Index z = part.first_row / rows.output_height;
    Index y = part.first_row % rows.output_height;
    for (Index row = part.first_row; row < part.last_row; ++row) {
      Strip<T> strip{rows.depths[z], rows.heights[y]};
      strip.input = plane * rows.input_plane + strip.depth.offset + strip.height.offset - rows.pad;
      strip.output = (plane * plane_rows + row) * rows.output_width;
      const Index reach = (streams - 1) * share * rows.input_plane +
                          (strip.depth.count - 1) * rows.depth_step +
                          (strip.height.count - 1) * rows.height_step + row_reach;
      for (; strip.column < rows.output_width; strip.column += n) {
        if (in_step && strip.input >= -part.readable_before &&
            strip.input + reach <= part.readable) {
          StripPool<T, Op, Stride, streams>(rows, part, share).run(strip);
        } else {
          pool_singly<T, Op, Stride>(given_rows, given_part, strip, in_step ? streams : 1, share);
        }
        strip.input += Stride * n;
        strip.output += n;
      }
      if (++y == rows.output_height) {
        y = 0;
        ++z;
      }
    }
  }
}

template <class T, class Op>
RowsKernel<T> with_stride(Index stride) {
  constexpr RowsKernel<T> kernels[Rows<T>::max_stride] = {pool_rows<T, Op, 1>, pool_rows<T, Op, 2>,
                                                          pool_rows<T, Op, 3>, pool_rows<T, Op, 4>};
  return kernels[stride - 1];
}

template <class T>
RowsKernel<T> choose(Fold fold, Index stride) {
  if (fold == Fold::greater_or_nan) return with_stride<T, GreaterOrNan>(stride);
  if (fold == Fold::greater) return with_stride<T, Greater>(stride);
  if (fold == Fold::unless_less) return with_stride<T, UnlessLess>(stride);
  return with_stride<T, Sum<Plain<T>>>(stride);
}

RowsKernel<float> float_rows(Fold fold, Index stride) { return choose<float>(fold, stride); }
RowsKernel<double> double_rows(Fold fold, Index stride) { return choose<double>(fold, stride); }

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_rows);
HWY_EXPORT(double_rows);

template <>
RowsKernel<float> rows_kernel<float>(Fold fold, Index stride) {
  return HWY_DYNAMIC_DISPATCH(float_rows)(fold, stride);
}

template <>
RowsKernel<double> rows_kernel<double>(Fold fold, Index stride) {
  return HWY_DYNAMIC_DISPATCH(double_rows)(fold, stride);
}

}  // namespace poolproof::cpu::simd
#endif
