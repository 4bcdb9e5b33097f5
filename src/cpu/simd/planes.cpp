// Reduces whole contiguous planes. These orders came from vector code, so adjacent taps go in the
// lanes, as many as the order has.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/planes.cpp"
#include <hwy/foreach_target.h>
#include "simd/folds-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// `Size` running values, in as few vectors as hold them.
template <class T, Index Size>
struct Bundle {
  using D = hn::CappedTag<T, Size>;
  static constexpr Index n = lanes_of<D>;

  hn::Vec<D> parts[Size / n];

  // An implicit constructor would not be compiled for this instruction set, as a vector's is. It
  // sets nothing, since GCC would clear an array of them in memory, with a slow string instruction.
  HWY_INLINE Bundle() {}  // NOLINT(modernize-use-equals-default)

  HWY_INLINE void fill(T value) {
    POOLPROOF_UNROLL
    for (auto& part : parts) part = hn::Set(D(), value);
  }
  template <class Op = Sum<Plain<T>>>
  HWY_INLINE void join(const T* taps) {
    POOLPROOF_UNROLL
    for (Index i = 0; i < Size / n; ++i)
      parts[i] = Op::join(parts[i], hn::LoadU(D(), taps + i * n));
  }
  HWY_INLINE void add(const Bundle& other) {
    POOLPROOF_UNROLL
    for (Index i = 0; i < Size / n; ++i) parts[i] = hn::Add(parts[i], other.parts[i]);
  }
  HWY_INLINE void store(T* to) const {
    POOLPROOF_UNROLL
    for (Index i = 0; i < Size / n; ++i) hn::StoreU(parts[i], D(), to + i * n);
  }
};

/// The four interleaved ways of a cascade.
template <class T>
struct Ways {
  static constexpr Index lanes = Planes<T>::cascade_lanes;

  Bundle<T, lanes> way[4];

  HWY_INLINE Ways() { clear(); }

  HWY_INLINE void clear() {
    POOLPROOF_UNROLL
    for (auto& sums : way) sums.fill(0);
  }
  HWY_INLINE void add(const Ways& other) {
    POOLPROOF_UNROLL
    for (int i = 0; i < 4; ++i) way[i].add(other.way[i]);
  }
  /// Becomes the sum of `count` rows of 4 * lanes taps.
  HWY_INLINE void sum_rows(const T* taps, Index count) {
    clear();
    for (Index row = 0; row < count; ++row, taps += 4 * lanes) {
      POOLPROOF_UNROLL
      for (int i = 0; i < 4; ++i) way[i].join(taps + i * lanes);
    }
  }
};

/// Sums rows in blocks, blocks in blocks of blocks, and so on for four levels.
template <class T>
HWY_NOINLINE void cascade_rows(const T* taps, Index rows, Ways<T>& total) {
  constexpr Index row_size = 4 * Ways<T>::lanes;
  const int shift = cascade_shift(rows);
  const Index block = Index{1} << shift;
  Ways<T> levels[3];
  for (Index done = 1; done <= rows >> shift; ++done, taps += block * row_size) {
    Ways<T> sums;
    sums.sum_rows(taps, block);
    levels[0].add(sums);
    for (int i = 1; i < 3 && (done & ((Index{1} << (i * shift)) - 1)) == 0; ++i) {
      levels[i].add(levels[i - 1]);
      levels[i - 1].clear();
    }
  }
  total.sum_rows(taps, rows & (block - 1));
  for (const auto& level : levels) total.add(level);
}

template <class T>
void cascade_sums(const Planes<T>& given) {
  constexpr Index lanes = Ways<T>::lanes;
  const Planes<T> job = given;
  const Index rows = job.size / (4 * lanes);
  const Index in_lanes = job.size / lanes * lanes;
  for (Index plane = 0; plane < job.count; ++plane) {
    const T* taps = job.input + plane * job.size;
    Ways<T> ways;
    if (rows <= Index{1} << cascade_shift(0)) {
      ways.sum_rows(taps, rows);  // The upper levels would add only zeros.
    } else {
      Ways<T> total;
      cascade_rows(taps, rows, total);
      ways = total;
    }
    for (Index i = rows * 4 * lanes; i < in_lanes; i += lanes) ways.way[0].join(taps + i);
    POOLPROOF_UNROLL
    for (int i = 1; i < 4; ++i) ways.way[0].add(ways.way[i]);
    T lane_sums[lanes];
    ways.way[0].store(lane_sums);
    T sum = 0;
    for (Index i = in_lanes; i < job.size; ++i) sum += taps[i];
    POOLPROOF_UNROLL
    for (const T lane_sum : lane_sums) sum += lane_sum;
    job.output[plane] = sum;
  }
}

/// `Op` joins the lanes, and `Leftover` the taps that fill no group of four.
template <class T, class Op, class Leftover>
void four_lanes(const Planes<T>& given) {
  constexpr int streams = 4;  // Planes in step, so that their chains overlap.
  const hn::CappedTag<T, 1> d;
  const Planes<T> job = given;
  const Index in_lanes = job.size / 4 * 4;
  const Index share = (job.count + streams - 1) / streams;
  for (Index turn = 0; turn < share; ++turn) {
    Index planes[streams];
    Bundle<T, 4> bundles[streams];
    POOLPROOF_UNROLL
    for (int s = 0; s < streams; ++s) {
      planes[s] = HWY_MIN(turn + s * share, job.count - 1);
      bundles[s].fill(Op::is_sum ? T{0} : lowest<T>);
    }
    for (Index i = 0; i < in_lanes; i += 4) {
      POOLPROOF_UNROLL
      for (int s = 0; s < streams; ++s) {
        bundles[s].template join<Op>(job.input + planes[s] * job.size + i);
      }
    }
    POOLPROOF_UNROLL
    for (int s = 0; s < streams; ++s) {
      T lane[4];
      bundles[s].store(lane);
      auto result = Op::join(Op::join(hn::Set(d, lane[0]), hn::Set(d, lane[2])),
                             Op::join(hn::Set(d, lane[1]), hn::Set(d, lane[3])));
      for (Index i = in_lanes; i < job.size; ++i) {
        result = Leftover::join(result, hn::LoadU(d, job.input + planes[s] * job.size + i));
      }
      job.output[planes[s]] = hn::GetLane(result);
    }
  }
}

template <class T>
PlanesKernel<T> choose(PlaneOrder order) {
  if (order == PlaneOrder::cascade_sum) return cascade_sums<T>;
  if (order == PlaneOrder::four_lane_sum) return four_lanes<T, Sum<Plain<T>>, Sum<Plain<T>>>;
  return four_lanes<T, UnlessLess, Greater>;
}

PlanesKernel<float> float_planes(PlaneOrder order) { return choose<float>(order); }
PlanesKernel<double> double_planes(PlaneOrder order) { return choose<double>(order); }

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_planes);
HWY_EXPORT(double_planes);

template <>
PlanesKernel<float> planes_kernel<float>(PlaneOrder order) {
  return HWY_DYNAMIC_DISPATCH(float_planes)(order);
}

template <>
PlanesKernel<double> planes_kernel<double>(PlaneOrder order) {
  return HWY_DYNAMIC_DISPATCH(double_planes)(order);
}

}  // namespace poolproof::cpu::simd
#endif
