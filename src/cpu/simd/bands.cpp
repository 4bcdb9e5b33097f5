// Pools contiguous 2-D planes by walking down strips that are one vector of outputs wide.
//
// A strip's masks and divisors are made once, and each row is loaded once however many windows it
// is in. The walk covers a band of rows at a time, so that the next strip finds them in the cache.
//
// Padding is replaced by what the results start as. That changes no maximum here, and no sum
// either, since one that starts at +0 is never -0.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/bands.cpp"
#include <hwy/foreach_target.h>
#include "simd/row_taps-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr Index max_band_rows = 64;

/// The output rows [first_row, last_row) of some planes: of one, unless they are all its rows.
template <class T>
struct Band {
  const T* input;  ///< The first plane, and so is `output`.
  T* output;
  Index planes;
  Index first_row;
  Index last_row;
  Index ahead;  ///< Where prefetching starts in `input`.
  Index pace;   ///< How far it moves on for each vector of outputs.
};

/// The strips of a band, and the prefetching that goes with them.
template <class T, int Stride>
class Strips {
 public:
  static constexpr Index n = lanes_of<hn::ScalableTag<T>>;

  HWY_INLINE Strips(const Band<T>& band, Index width)
      : input_(band.input), ahead_(band.ahead), pace_(band.pace), width_(width) {}

  /// The first output of the strip that would start at `column`. The last strip overlaps.
  [[nodiscard]] HWY_INLINE Index start(Index column) const {
    return HWY_MAX(HWY_MIN(column, width_ - n), 0);
  }

  HWY_INLINE void store(hn::Vec<hn::ScalableTag<T>> results, T* to) {
    store_first(results, hn::ScalableTag<T>(), to, HWY_MIN(n, width_));
    prefetch(to, 32 * line_elements<T>);
    POOLPROOF_UNROLL
    for (Index i = 0; i < Index{Stride} * Stride * n; i += line_elements<T>) {
      if (i > 0 && i >= pace_) break;
      prefetch(input_, ahead_ + i);
    }
    ahead_ += pace_;
  }

 private:
  const T* input_;
  Index ahead_;
  Index pace_;
  Index width_;
};

/// A square window that stays in registers. A row of it is its taps, or else their maximum.
template <class T, class Op, int Size, int Stride>
class SquareWindow {
 public:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;

  HWY_INLINE SquareWindow(const Rows<T>& rows, Index first_column)
      : start_(Op::is_sum ? hn::Zero(D()) : hn::Set(D(), rows.listed.start)) {
    auto columns = lane_columns<Stride>(D(), first_column);
    POOLPROOF_UNROLL
    for (auto& real : real_) real = next_tap(D(), columns, rows.listed.width, 1);
  }

  /// Loads row `i` of the window from `offset` in the plane, if it is a real one.
  HWY_INLINE void load(int i, bool real, const T* plane, Index offset) {
    POOLPROOF_UNROLL
    for (V& value : rows_[i]) value = start_;
    if (HWY_UNLIKELY(!real)) return;
    const T* from = plane + offset;
    V taps[Size];
    load_taps<Stride>(D(), from, taps);
    POOLPROOF_UNROLL
    for (int j = Stride; j < Size; ++j) {
      if constexpr (Stride == 1 || crosses_lanes<Stride>) {
        V later[Stride];
        load_taps<Stride>(D(), from + j - (Stride - 1), later);
        taps[j] = later[Stride - 1];
      } else {
        taps[j] = slide(D(), taps[j - Stride], from[Stride * (lanes_of<D> - 1) + j]);
      }
    }
    POOLPROOF_UNROLL
    for (int j = 0; j < Size; ++j) {
      V& value = rows_[i][Op::is_sum ? j : 0];
      value = Op::is_sum ? hn::IfThenElseZero(real_[j], taps[j])
                         : hn::IfThenElse(real_[j], Op::join(value, taps[j]), value);
    }
  }

  /// Folds the window, and keeps the rows that the next one shares.
  HWY_INLINE V advance() {
    V result = start_;
    POOLPROOF_UNROLL
    for (int i = 0; i < Size; ++i) {
      POOLPROOF_UNROLL
      for (int j = 0; j < kept; ++j) {
        result = Op::join(result, rows_[i][j]);
        if (i >= Stride) rows_[i - Stride][j] = rows_[i][j];
      }
    }
    return uncross<Stride>(result);
  }

 private:
  static constexpr int kept = Op::is_sum ? Size : 1;

  V start_;
  hn::Mask<D> real_[Size];
  V rows_[Size][kept];
};

/// Whether `i` is in [0, end), by one comparison.
HWY_INLINE bool is_below(Index i, Index end) {
  const auto position = static_cast<std::uint64_t>(i);
  const auto size = static_cast<std::uint64_t>(end);
  return position < size;
}

template <class T, class Op, int Size, int Stride>
HWY_NOINLINE void pool_squares(const Bands<T>& bands, const Band<T>& band) {
  const hn::ScalableTag<T> d;
  const Listed<T>& listed = bands.rows.listed;
  const Index width = listed.outputs[2];
  const Index step = listed.steps[1];
  const Index height = bands.height;
  const Index input_plane = listed.input_plane;
  const T* const input = band.input;
  const T* const input_end = input + band.planes * input_plane;
  const AxisWindow<T>* const first = listed.windows[1] + band.first_row;
  const AxisWindow<T>* const last = listed.windows[1] + band.last_row;
  const Index top = band.first_row * Stride - bands.pad;
  const bool multiplies = listed.has_reciprocals;
  const auto zero = hn::Set(d, listed.adds_zero ? T{0} : -T{0});
  Strips<T, Stride> strips(band, width);
  for (Index next = 0; next < width; next += lanes_of<decltype(d)>) {
    const Index column = strips.start(next);
    const Index first_tap = column * Stride - bands.rows.pad;
    const auto divisors = Op::is_sum ? hn::LoadU(d, bands.rows.column_divisors + column) : zero;
    SquareWindow<T, Op, Size, Stride> window(bands.rows, first_tap);
    T* const outputs = band.output + band.first_row * width + column;
    Index output = 0;
    for (const T* plane = input; plane != input_end; plane += input_plane) {
      Index row = top;
      Index offset = top * step + first_tap;
      POOLPROOF_UNROLL
      for (int i = 0; i < Size - Stride; ++i, ++row, offset += step) {
        window.load(i, is_below(row, height), plane, offset);
      }
      for (const AxisWindow<T>* at = first; at != last; ++at, output += width) {
        POOLPROOF_UNROLL
        for (int i = Size - Stride; i < Size; ++i, ++row, offset += step) {
          window.load(i, is_below(row, height), plane, offset);
        }
        auto results = window.advance();
        if constexpr (Op::is_sum) {
          const auto divisor = hn::Mul(divisors, hn::Set(d, at->divisor));
          results =
              hn::Add(multiplies ? hn::Mul(results, divisor) : hn::Div(results, divisor), zero);
        }
        strips.store(results, outputs + output);
      }
    }
  }
}

/// Rows that go in step, so that their chains overlap.
constexpr Index group = 4;

/// Writes the maximum of `kernel` taps for each of `count` rows, which lie `step` apart. The last
/// group overlaps, and fewer rows than a group go one by one.
template <class Op, class T>
HWY_INLINE void maxima_along(const Rows<T>& rows, const T* input, Index first_tap, Index count,
                             T* maxima) {
  using D = hn::ScalableTag<T>;
  const D d;
  const Index gap = count < group ? 0 : 1;
  const Index step = rows.listed.steps[1];
  const Index kernel = rows.kernel;
  const Index width = rows.listed.width;
  const auto start = hn::Set(d, rows.listed.start);
  for (Index next = 0; next < count; next += 1 + gap * (group - 1)) {
    const Index row = HWY_MIN(next, count - 1 - gap * (group - 1));
    const T* from = input + (row * step + first_tap);
    hn::Vec<D> best[group];
    POOLPROOF_UNROLL
    for (auto& value : best) value = start;
    auto columns = lane_columns<1>(d, first_tap);
    for (const T* const end = from + kernel; from != end; ++from) {
      const auto real = next_tap(d, columns, width, 1);
      POOLPROOF_UNROLL
      for (int i = 0; i < group; ++i) {
        const auto joined = Op::join(best[i], load_once(d, from + i * gap * step));
        best[i] = hn::IfThenElse(real, joined, best[i]);
      }
    }
    POOLPROOF_UNROLL
    for (int i = 0; i < group; ++i) hn::Store(best[i], d, maxima + (row + i * gap) * lanes_of<D>);
  }
}

/// Writes `count` rows of outputs, each the greatest of `kernel` vectors of `maxima`.
template <class Op, class T>
HWY_INLINE void maxima_down(const T* maxima, Index kernel, Index count, T* output, Index step,
                            Strips<T, 1>& strips) {
  const hn::ScalableTag<T> d;
  constexpr Index n = lanes_of<decltype(d)>;
  for (Index row = 0; row < count; row += group, maxima += group * n) {
    hn::Vec<decltype(d)> best[group];
    POOLPROOF_UNROLL
    for (int i = 0; i < group; ++i) best[i] = hn::Load(d, maxima + i * n);
    for (Index j = 1; j < kernel; ++j) {
      POOLPROOF_UNROLL
      for (int i = 0; i < group; ++i) {
        best[i] = Op::join(best[i], hn::Load(d, maxima + (j + i) * n));
      }
    }
    POOLPROOF_UNROLL
    for (int i = 0; i < group; ++i) {
      if (row + i < count) strips.store(best[i], output + (row + i) * step);
    }
  }
}

/// The first of the greatest taps is the first of the greatest among those of each row, so a
/// maximum of any size goes along the rows and then down them.
template <class T, class Op>
HWY_NOINLINE void pool_maxima(const Bands<T>& bands, const Band<T>& band) {
  using D = hn::ScalableTag<T>;
  constexpr Index n = lanes_of<D>;
  const D d;
  const Listed<T>& listed = bands.rows.listed;
  const Index width = listed.outputs[2];
  const Index count = band.last_row - band.first_row;
  const Index top = band.first_row - bands.pad;
  const Index end = HWY_MIN(top + count + bands.kernel - 1, bands.height);
  const auto start = hn::Set(d, listed.start);
  HWY_ALIGN T maxima[(max_band_rows + Bands<T>::max_kernel + group) * n];  // From row `top` on.
  for (Index i = 0; i < -top; ++i) hn::Store(start, d, maxima + i * n);
  for (Index i = end - top; i < count + bands.kernel + group; ++i) {
    hn::Store(start, d, maxima + i * n);
  }
  Strips<T, 1> strips(band, width);
  const Index begin = HWY_MAX(top, 0);
  for (Index plane = 0; plane < band.planes; ++plane) {
    const T* input = band.input + plane * listed.input_plane + begin * listed.steps[1];
    T* output = band.output + (plane * count + band.first_row) * width;
    for (Index next = 0; next < width; next += n) {
      const Index column = strips.start(next);
      maxima_along<Op>(bands.rows, input, column - bands.rows.pad, end - begin,
                       maxima + (begin - top) * n);
      maxima_down<Op>(maxima, bands.kernel, count, output + column, width, strips);
    }
  }
}

/// Sums `2 * group` rows of outputs, whose first window starts in row `top`. A loaded tap goes to
/// `group` sums at once; each is cleared where its window starts, and kept where that ends.
template <bool Padded, class T>
HWY_INLINE void sum_rows(const Bands<T>& bands, const T* input, Index first_tap, Index top,
                         Range real_rows, const hn::Mask<hn::ScalableTag<T>>* real, T* kept) {
  const hn::ScalableTag<T> d;
  constexpr Index n = lanes_of<decltype(d)>;
  static constexpr T zeros[Bands<T>::max_kernel + n] = {};
  const Index step = bands.rows.listed.steps[1];
  const Index height = bands.kernel;
  const Index width = bands.rows.kernel;
  const auto line = [&](Index row) {
    return row >= real_rows.first && row < real_rows.last ? input + (row * step + first_tap)
                                                          : zeros;
  };
  hn::Vec<decltype(d)> upper[group];
  hn::Vec<decltype(d)> lower[group];
  POOLPROOF_UNROLL
  for (int i = 0; i < group; ++i) upper[i] = lower[i] = hn::Zero(d);
  for (Index j = 0; j < height + group - 1; ++j) {
    const T* above = line(top + j);
    const T* below = line(top + j + group);
    for (Index t = 0; t < width; ++t) {
      const auto load = [&](const T* from) HWY_ATTR {
        if constexpr (!Padded) return hn::LoadU(d, from + t);
        if constexpr (has_masked_memory) return hn::MaskedLoad(real[t], d, from + t);
        return hn::IfThenElseZero(real[t], hn::LoadU(d, from + t));
      };
      const auto first = load(above);
      const auto second = load(below);
      POOLPROOF_UNROLL
      for (int i = 0; i < group; ++i) {
        upper[i] = hn::Add(upper[i], first);
        lower[i] = hn::Add(lower[i], second);
      }
    }
    POOLPROOF_UNROLL
    for (int i = 0; i < group; ++i) {
      if (j + 1 == i) upper[i] = lower[i] = hn::Zero(d);
      if (j + 1 != height + i) continue;
      hn::Store(upper[i], d, kept + i * n);
      hn::Store(lower[i], d, kept + (group + i) * n);
    }
  }
}

/// Averages of stride 1, whose windows are too large for registers.
template <class T>
HWY_NOINLINE void pool_sums(const Bands<T>& bands, const Band<T>& band) {
  const hn::ScalableTag<T> d;
  constexpr Index n = lanes_of<decltype(d)>;
  const Listed<T>& listed = bands.rows.listed;
  const Index width = listed.outputs[2];
  const Range real_rows{0, HWY_MIN(band.last_row - bands.pad + bands.kernel - 1, bands.height)};
  Strips<T, 1> strips(band, width);
  for (Index next = 0; next < width; next += n) {
    const Index column = strips.start(next);
    const auto divisors = hn::LoadU(d, bands.rows.column_divisors + column);
    hn::Mask<decltype(d)> real[Bands<T>::max_kernel];
    const Index first_tap = column - bands.rows.pad;
    auto columns = lane_columns<1>(d, first_tap);
    for (Index t = 0; t < bands.rows.kernel; ++t) real[t] = next_tap(d, columns, listed.width, 1);
    for (Index plane = 0; plane < band.planes; ++plane) {
      T* output = band.output + plane * listed.outputs[1] * width + column;
      for (Index row = band.first_row; row < band.last_row; row += 2 * group) {
        HWY_ALIGN T sums[2 * group * n];
        const T* input = band.input + plane * listed.input_plane;
        if (first_tap < 0 || first_tap + bands.rows.kernel + n - 1 > listed.width) {
          sum_rows<true>(bands, input, first_tap, row - bands.pad, real_rows, real, sums);
        } else {
          sum_rows<false>(bands, input, first_tap, row - bands.pad, real_rows, real, sums);
        }
        for (Index i = 0; i < HWY_MIN(2 * group, band.last_row - row); ++i) {
          auto sum = hn::Load(d, sums + i * n);
          divide<Sum<Plain<T>>, 1>(listed, T{1}, listed.windows[1][row + i].divisor, divisors,
                                   &sum);
          strips.store(sum, output + (row + i) * width);
        }
      }
    }
  }
}

template <class T>
using BandPool = void (*)(const Bands<T>&, const Band<T>&);

/// Cuts the planes into bands, and leaves to the fallback what `pool` cannot do.
template <class T>
HWY_NOINLINE void pool_bands(const Bands<T>& bands, const Part<T>& part, Index stride,
                             BandPool<T> pool) {
  constexpr Index n = lanes_of<hn::ScalableTag<T>>;
  constexpr Index good_elements = Index{6} * 1024 / sizeof(T);
  const Listed<T>& listed = bands.rows.listed;
  const Index width = listed.outputs[2];
  const Index rows = listed.outputs[1];
  const Index step = listed.steps[1];
  const Index strips = (width + n - 1) / n;
  const Index fitting = good_elements / (stride * step);
  const Index most = HWY_MIN(HWY_MAX(fitting, 2 * bands.kernel), max_band_rows);
  const Index band_count = (rows + most - 1) / most;
  const Index band_rows =
      ((rows + band_count - 1) / band_count + 2 * group - 1) / (2 * group) * (2 * group);
  const Index pace = (listed.input_plane + rows * strips - 1) / (rows * strips);
  const bool whole = band_count == 1 && part.first_row == 0 && part.last_row == rows;
  const Index band_planes = whole ? HWY_MAX(good_elements / listed.input_plane, 1) : 1;
  const Index lead = (band_planes - 1) * listed.input_plane +
                     (band_rows * stride + bands.kernel) * step + 16 * line_elements<T>;
  // How far beyond the start of its first row a row of outputs reads.
  const Index reach = listed.reach + (HWY_MAX(width, n) - 1) * stride +
                      HWY_MAX(bands.rows.kernel, stride) - bands.rows.pad;
  for (Index plane = 0, planes = 0; plane < part.count; plane += planes) {
    const Index start = plane * listed.input_plane;
    const auto row_start = [&](Index row) { return start + listed.windows[1][row].offset; };
    Index first = part.first_row;
    Index last = part.last_row;
    while (first < last && row_start(first) - bands.rows.pad < -part.readable_before) ++first;
    while (first < last && row_start(last - 1) + reach > part.readable) --last;
    const Index room = part.readable - reach - row_start(rows - 1);
    planes = first > 0 ? 1 : HWY_MIN(band_planes, part.count - plane);
    while (planes > 1 && (planes - 1) * listed.input_plane > room) --planes;
    Band<T> band{part.input + start, part.output + plane * rows * width, planes, 0, 0, 0, pace};
    const auto fall_back = [&](Index first_row, Index last_row) {
      bands.fallback(bands.rows,
                     {band.input, band.output, planes, first_row, last_row,
                      part.readable_before + start, part.readable - start, part.columns});
    };
    if (first > part.first_row) fall_back(part.first_row, first);
    for (band.first_row = first; band.first_row < last; band.first_row = band.last_row) {
      band.last_row = HWY_MIN(band.first_row + band_rows, last);
      band.ahead = band.first_row * stride * step + lead;
      pool(bands, band);
    }
    if (last < part.last_row) fall_back(last, part.last_row);
  }
}

template <class T, int Stride, BandPool<T> Pool, bool ReadsOnlyTaps = false>
void pool_with(const Bands<T>& bands, const Part<T>& given) {
  Part<T> part = given;
  if (ReadsOnlyTaps) part.readable_before = part.readable = Index{1} << 60;
  pool_bands(bands, part, Stride, Pool);
}

template <class T, class Op>
BandsKernel<T> choose_for(Index height, Index width, Index stride) {
  if constexpr (!std::is_same_v<Op, UnlessLess>) {
    const Index size = height == width ? width : 0;
    if (size == 2 && stride == 2) return pool_with<T, 2, pool_squares<T, Op, 2, 2>>;
    if (size == 3 && stride == 2) return pool_with<T, 2, pool_squares<T, Op, 3, 2>>;
    if (size == 3 && stride == 1) return pool_with<T, 1, pool_squares<T, Op, 3, 1>>;
    if (stride != 1 || height > Bands<T>::max_kernel) return nullptr;
    if constexpr (Op::is_sum) {
      // Rows end in a part of a vector, which is slow to store without masks.
      if constexpr (!has_masked_memory) {
        if (size == 2) return pool_with<T, 1, pool_squares<T, Op, 2, 1>>;
      }
      if (height > group && width <= Bands<T>::max_kernel)
        return pool_with<T, 1, pool_sums<T>, has_masked_memory>;
    } else {
      if (height > 1) return pool_with<T, 1, pool_maxima<T, Op>>;
    }
  }
  return nullptr;
}

template <class T>
BandsKernel<T> choose(Fold fold, Index height, Index width, Index stride) {
  return with_fold<T>(fold, [=]<class Op>(Op) { return choose_for<T, Op>(height, width, stride); });
}

BandsKernel<float> float_bands(Fold fold, Index height, Index width, Index stride) {
  return choose<float>(fold, height, width, stride);
}
BandsKernel<double> double_bands(Fold fold, Index height, Index width, Index stride) {
  return choose<double>(fold, height, width, stride);
}

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_bands);
HWY_EXPORT(double_bands);

template <>
BandsKernel<float> bands_kernel<float>(Fold fold, Index kernel_height, Index kernel_width,
                                       Index stride) {
  return HWY_DYNAMIC_DISPATCH(float_bands)(fold, kernel_height, kernel_width, stride);
}

template <>
BandsKernel<double> bands_kernel<double>(Fold fold, Index kernel_height, Index kernel_width,
                                         Index stride) {
  return HWY_DYNAMIC_DISPATCH(double_bands)(fold, kernel_height, kernel_width, stride);
}

}  // namespace poolproof::cpu::simd
#endif
