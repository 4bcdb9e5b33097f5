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
#include "simd/row_taps-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// One vector of outputs in one row. Offsets are from the part's first plane.
template <class T>
struct Strip {
  const AxisWindow<T>* depth;
  const AxisWindow<T>* height;
  Index column;  ///< Of the first output.
  Index input;   ///< The offset of the first output's first tap, real or not.
  Index output;
};

/// Pools a strip in `Streams` planes, which lie `input_gap` and `output_gap` elements apart.
///
/// A single stream is the careful way, for the two ends of the tensor: it checks where it reads.
template <class T, class Op, int Stride, int Streams>
class StripPool {
 public:
  HWY_INLINE StripPool(const Rows<T>& rows, const Part<T>& part, Index input_gap, Index output_gap)
      : rows_(rows), part_(part), input_gap_(input_gap), output_gap_(output_gap) {}

  HWY_INLINE void run(const Strip<T>& strip) {
    const Listed<T>& listed = rows_.listed;
    POOLPROOF_UNROLL
    for (int s = 0; s < Streams; ++s) results_[s] = hn::Set(d, listed.start);
    const Columns columns = lane_columns<Stride>(d, strip.column * Stride - rows_.pad);
    Index slice = strip.input;
    Index slices = strip.depth->count;
    do {
      Index offset = slice;
      Index lines = strip.height->count;
      do {
        fold_row(offset, columns);
        offset += listed.steps[1];
      } while (--lines > 0);
      slice += listed.steps[0];
    } while (--slices > 0);
    POOLPROOF_UNROLL
    for (V& result : results_) result = uncross<Stride>(result);
    if constexpr (Op::is_sum) {
      divide<Op, Streams>(listed, strip.depth->divisor, strip.height->divisor,
                          hn::LoadU(d, rows_.column_divisors + strip.column), results_);
    }
    store(part_.output + strip.output, part_.columns.last - strip.column);
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using Columns = hn::Vec<hn::RebindToUnsigned<D>>;
  static constexpr D d{};
  static constexpr Index n = lanes_of<D>;
  static constexpr bool careful = Streams == 1;

  HWY_INLINE void fold_row(Index offset, Columns columns) {
    V taps[Streams][Stride];
    Index left = rows_.kernel;
    if (Stride == 1 || careful || rows_.dilation > 1) {
      do {
        load(offset, taps);
        fold_tap(taps, 0, columns);
        offset += rows_.dilation;
      } while (--left > 0);
      return;
    }
    if constexpr (crosses_lanes<Stride>) {
      for (;; offset += Stride) {
        load(offset, taps);
        POOLPROOF_UNROLL
        for (int phase = 0; phase < Stride; ++phase) {
          fold_tap(taps, phase, columns);
          if (--left == 0) return;
        }
      }
    }
    load(offset, taps);
    // Each later tap reads what the tap one stride before it read for the next output.
    for (const T* next = part_.input + offset + Stride * (n - 1);; next += Stride) {
      POOLPROOF_UNROLL
      for (int phase = 0; phase < Stride; ++phase) {
        if (left <= rows_.kernel - Stride) {
          POOLPROOF_UNROLL
          for (int s = 0; s < Streams; ++s) {
            taps[s][phase] = slide(d, taps[s][phase], next[s * input_gap_ + phase]);
          }
        }
        fold_tap(taps, phase, columns);
        if (--left == 0) return;
      }
    }
  }

  /// Also moves `columns` on to the next tap.
  HWY_INLINE void fold_tap(const V (&taps)[Streams][Stride], int phase, Columns& columns) {
    const auto real = next_tap(d, columns, rows_.listed.width, rows_.dilation);
    POOLPROOF_UNROLL
    for (int s = 0; s < Streams; ++s) {
      const V tap = taps[s][phase];
      if constexpr (Op::is_sum && !has_masked_memory) {
        // A sum that starts at +0 is never -0, so adding +0 changes nothing.
        results_[s] = hn::Add(results_[s], hn::IfThenElseZero(real, tap));
      } else {
        results_[s] = hn::IfThenElse(real, Op::join(results_[s], tap), results_[s]);
      }
    }
  }

  HWY_INLINE void load(Index offset, V (&taps)[Streams][Stride]) const {
    if (!careful || (offset >= -part_.readable_before && offset + Stride * n <= part_.readable)) {
      POOLPROOF_UNROLL
      for (int s = 0; s < Streams; ++s) {
        load_taps<Stride>(d, part_.input + offset + s * input_gap_, taps[s]);
      }
      return;
    }
    T copy[Stride * n] = {};
    const Index first = HWY_MAX(offset, -part_.readable_before);
    const Index count = HWY_MIN(offset + Stride * n, part_.readable) - first;
    if (count > 0) {
      std::memcpy(copy + (first - offset), part_.input + first,
                  static_cast<std::size_t>(count) * sizeof(T));
    }
    load_taps<Stride>(d, copy, taps[0]);
  }

  HWY_INLINE void store(T* to, Index left) const {
    if (left >= n) {
      POOLPROOF_UNROLL
      for (int s = 0; s < Streams; ++s) hn::StoreU(results_[s], d, to + s * output_gap_);
    } else {
      POOLPROOF_UNROLL
      for (int s = 0; s < Streams; ++s) store_first(results_[s], d, to + s * output_gap_, left);
    }
  }

  const Rows<T>& rows_;
  const Part<T>& part_;
  Index input_gap_;
  Index output_gap_;
  V results_[Streams];
};

template <class T, class Op, int Stride>
HWY_NOINLINE void pool_carefully(const Rows<T>& rows, const Part<T>& part, Strip<T> strip,
                                 Index input_gap, Index output_gap) {
  for (Index s = 0; s < (input_gap == 0 ? 1 : Rows<T>::streams); ++s) {
    StripPool<T, Op, Stride, 1>(rows, part, 0, 0).run(strip);
    strip.input += input_gap;
    strip.output += output_gap;
  }
}

/// Pools a part, and as much again in each further stream. With gaps of 0 the streams are one.
template <class T, class Op, int Stride>
HWY_NOINLINE void pool_streams(const Rows<T>& given_rows, const Part<T>& given_part,
                               Index input_gap, Index output_gap) {
  constexpr Index n = lanes_of<hn::ScalableTag<T>>;
  constexpr int streams = Rows<T>::streams;
  const Rows<T> rows = given_rows;  // Vector stores may alias anything but a local.
  const Part<T> part = given_part;
  const Listed<T>& listed = rows.listed;
  const Index width = listed.outputs[2];
  const Index plane_rows = listed.outputs[0] * listed.outputs[1];
  const Index last_start = part.readable - (streams - 1) * input_gap - listed.reach -
                           (rows.kernel - 1) * rows.dilation - Stride * n;
  // Windows go back and forth, which the hardware's prefetcher cannot follow. So a cursor runs
  // ahead of them through each plane, at an even pace.
  const Index strips = (width + n - 1) / n;
  const Index pace = (listed.input_plane + plane_rows * strips - 1) / (plane_rows * strips);
  const Index lead = listed.reach + 24 * line_elements<T> +
                     (part.first_row * strips + part.columns.first / n) * pace;
  const Index first_z = part.first_row / listed.outputs[1];
  const Index first_y = part.first_row % listed.outputs[1];
  for (Index plane = 0; plane < part.count; ++plane) {
    Index cursor = plane * listed.input_plane + lead;
    Index output = (plane * plane_rows + part.first_row) * width;
    const AxisWindow<T>* depth = listed.windows[0] + first_z;
    const AxisWindow<T>* height = listed.windows[1] + first_y;
    for (Index row = part.first_row; row < part.last_row; ++row, output += width) {
      Index column = part.columns.first;
      Index input =
          plane * listed.input_plane + depth->offset + height->offset - rows.pad + column * Stride;
      do {
        const Strip<T> strip{depth, height, column, input, output + column};
        Index ahead = cursor;
        cursor += pace;
        do {
          POOLPROOF_UNROLL
          for (int s = 0; s < streams; ++s) prefetch(part.input, ahead + s * input_gap);
        } while ((ahead += line_elements<T>) < cursor);
        POOLPROOF_UNROLL
        for (int s = 0; s < streams; ++s) {
          prefetch(part.output, strip.output + s * output_gap + 8 * line_elements<T>);
        }
        if (HWY_UNLIKELY(input < -part.readable_before || input > last_start || input_gap == 0)) {
          pool_carefully<T, Op, Stride>(given_rows, given_part,
                                        {depth, height, column, input, output + column}, input_gap,
                                        output_gap);
        } else {
          StripPool<T, Op, Stride, streams>(rows, part, input_gap, output_gap).run(strip);
        }
        input += Stride * n;
      } while ((column += n) < part.columns.last);
      if (++height == listed.windows[1] + listed.outputs[1]) {
        height = listed.windows[1];
        ++depth;
      }
    }
  }
}

/// Finds streams in a part. Each takes its own share, so that it reads one long run of memory: of
/// the planes if there are enough, else of the rows of each, else of the columns of each row.
template <class T>
class StreamFinder {
 public:
  using Pool = void (*)(const Rows<T>&, const Part<T>&, Index input_gap, Index output_gap);

  StreamFinder(const Rows<T>& rows, Index stride, Pool pool)
      : rows_(rows), listed_(rows.listed), stride_(stride), pool_(pool) {}

  void share_planes(const Part<T>& part) const {
    const Index input_plane = listed_.input_plane;
    const Index output_plane = listed_.outputs[0] * listed_.outputs[1] * listed_.outputs[2];
    const auto planes = [&](Index first, Index count) {
      Part<T> some = part;
      some.input += first * input_plane;
      some.output += first * output_plane;
      some.readable_before += first * input_plane;
      some.readable -= first * input_plane;
      some.count = count;
      return some;
    };
    const Index share = part.count / streams;
    if (share > 0) pool_(rows_, planes(0, share), share * input_plane, share * output_plane);
    // Small planes that are left over go with some that are done already.
    if (share > 0 && part.count % streams > 0 && input_plane < 4096)
      return pool_(rows_, planes(part.count - streams, 1), input_plane, output_plane);
    for (Index plane = share * streams; plane < part.count; ++plane) share_rows(planes(plane, 1));
  }

 private:
  static constexpr Index streams = Rows<T>::streams;
  static constexpr Index n = lanes_of<hn::ScalableTag<T>>;

  void share_rows(Part<T> part) const {
    const Index height = listed_.outputs[1];
    const Index end = part.last_row;
    for (Index row = part.first_row; row < end;) {
      const Index y = row % height;
      const Index share = (HWY_MIN(rows_.whole_rows.last, y + end - row) - y) / streams;
      part.first_row = row;
      if (y < rows_.whole_rows.first || share <= 0) {
        part.last_row = ++row;
        share_columns(part);
        continue;
      }
      part.last_row = row + share;
      const Index gap = listed_.windows[1][y + share].offset - listed_.windows[1][y].offset;
      pool_(rows_, part, gap, share * listed_.outputs[2]);
      row += streams * share;
    }
  }

  void share_columns(Part<T> part) const {
    const Range all = part.columns;
    const Index first = HWY_MAX(all.first, rows_.whole_columns.first);
    const Index share = (HWY_MIN(all.last, rows_.whole_columns.last) - first) / (streams * n) * n;
    if (share <= 0) return pool_(rows_, part, 0, 0);
    for (const Range edge : {Range{all.first, first}, Range{first + streams * share, all.last}}) {
      part.columns = edge;
      if (edge.first < edge.last) pool_(rows_, part, 0, 0);
    }
    part.columns = {first, first + share};
    pool_(rows_, part, share * stride_, share);
  }

  const Rows<T>& rows_;
  const Listed<T>& listed_;
  Index stride_;
  Pool pool_;
};

template <class T, class Op, int Stride>
void pool_rows(const Rows<T>& rows, const Part<T>& part) {
  StreamFinder<T>(rows, Stride, pool_streams<T, Op, Stride>).share_planes(part);
}

template <class T>
RowsKernel<T> choose(Fold fold, Index stride) {
  return with_fold<T>(fold, [stride]<class Op>(Op) {
    constexpr RowsKernel<T> kernels[Rows<T>::max_stride] = {
        pool_rows<T, Op, 1>, pool_rows<T, Op, 2>, pool_rows<T, Op, 3>, pool_rows<T, Op, 4>};
    return kernels[stride - 1];
  });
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
