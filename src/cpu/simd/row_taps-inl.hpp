// How adjacent outputs of a row get their taps. It is included once per instruction set.
#if defined(POOLPROOF_ROW_TAPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef POOLPROOF_ROW_TAPS_INL
#undef POOLPROOF_ROW_TAPS_INL
#else
#define POOLPROOF_ROW_TAPS_INL
#endif

#include "simd/folds-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {

/// taps[p] takes every `Stride`-th element from p on. The compiler drops those that go unused.
template <int Stride, class D>
HWY_INLINE void load_phases(D d, const hn::TFromD<D>* from, hn::Vec<D>* taps) {
  constexpr Index n = lanes_of<D>;
  if constexpr (Stride == 1) {
    taps[0] = load_once(d, from);
  } else if constexpr (Stride == 2) {
    const auto low = load_once(d, from);
    const auto high = load_once(d, from + n);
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

/// Whether `load_taps` leaves the two middle quarters of a vector exchanged. AVX2's shuffles across
/// its halves are slow, so lanes are put in order once for a window, and not for each tap.
template <int Stride>
inline constexpr bool crosses_lanes = HWY_TARGET == HWY_AVX2 && Stride == 2;

/// From the order of `load_taps` to that of the outputs, or back.
template <int Stride, class V>
HWY_INLINE V uncross(V v) {
#if HWY_TARGET == HWY_AVX2
  if constexpr (crosses_lanes<Stride>) {
    const hn::Full256<double> d;
    const hn::Vec256<double> quarters{_mm256_permute4x64_pd(hn::BitCast(d, v).raw, 0xD8)};
    return hn::BitCast(hn::DFromV<V>(), quarters);
  }
#endif
  return v;
}

/// `load_phases`, in the order that is quickest.
template <int Stride, class D>
HWY_INLINE void load_taps(D d, const hn::TFromD<D>* from, hn::Vec<D>* taps) {
#if HWY_TARGET == HWY_AVX2
  if constexpr (crosses_lanes<Stride>) {
    const auto low = load_once(d, from);
    const auto high = load_once(d, from + lanes_of<D>);
    if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
      taps[0].raw = _mm256_shuffle_ps(low.raw, high.raw, 0x88);
      taps[1].raw = _mm256_shuffle_ps(low.raw, high.raw, 0xDD);
    } else {
      taps[0] = hn::InterleaveLower(d, low, high);
      taps[1] = hn::InterleaveUpper(d, low, high);
    }
    return;
  }
#endif
  load_phases<Stride>(d, from, taps);
}

/// 0, 1, 2, ... Highway's `Iota` is a loop, which not every compiler turns into a constant.
template <class D>
HWY_INLINE hn::Vec<D> lane_numbers(D d) {
  static constexpr hn::TFromD<D> numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  static_assert(lanes_of<D> <= 16);
  return hn::LoadU(d, numbers);
}

/// `v` without its first lane, and with `next` after its last.
template <class D>
HWY_INLINE hn::Vec<D> slide(D d, hn::Vec<D> v, hn::TFromD<D> next) {
  const hn::RebindToSigned<D> di;
  const auto following =
      hn::And(hn::Add(lane_numbers(di), hn::Set(di, 1)), hn::Set(di, lanes_of<D> - 1));
  const auto rotated = hn::TableLookupLanes(v, hn::IndicesFromVec(d, following));
  return hn::IfThenElse(hn::FirstN(d, lanes_of<D> - 1), rotated, hn::Set(d, next));
}

/// The column of each lane's first tap, as `load_taps` orders them. They are unsigned, so those in
/// the leading padding lie beyond the width as well.
template <int Stride, class D>
HWY_INLINE hn::Vec<hn::RebindToUnsigned<D>> lane_columns(D, Index first) {
  const hn::RebindToUnsigned<D> du;
  using Column = hn::TFromD<decltype(du)>;
  auto columns = hn::Set(du, static_cast<Column>(first));
  POOLPROOF_UNROLL
  for (int i = 0; i < Stride; ++i) columns = hn::Add(columns, lane_numbers(du));
  return uncross<Stride>(columns);
}

/// Says which lanes have a real tap in `columns`, and moves those on by `step`.
template <class D>
HWY_INLINE hn::Mask<D> next_tap(D d, hn::Vec<hn::RebindToUnsigned<D>>& columns, Index width,
                                Index step) {
  const hn::RebindToUnsigned<D> du;
  using Column = hn::TFromD<decltype(du)>;
  const auto real = hn::Lt(columns, hn::Set(du, static_cast<Column>(width)));
  columns = hn::Add(columns, hn::Set(du, static_cast<Column>(step)));
  return hn::RebindMask(d, real);
}

}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
