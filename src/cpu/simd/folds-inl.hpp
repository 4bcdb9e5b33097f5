// How taps join a running result. It is included once per instruction set.
//
// `join` takes the running result and then the tap; `takes` says whether the tap wins.
#if defined(POOLPROOF_FOLDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef POOLPROOF_FOLDS_INL
#undef POOLPROOF_FOLDS_INL
#else
#define POOLPROOF_FOLDS_INL
#endif

#include "simd/encodings-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {

template <class Encoding>
struct Sum {
  static constexpr bool is_sum = true;

  template <class D>
  static HWY_INLINE hn::Vec<D> round(D d, hn::Vec<D> v) {
    return Encoding::decode(d, Encoding::encode(d, v));
  }
  template <class V>
  static HWY_INLINE V join(V sum, V tap) {
    return round(hn::DFromV<V>(), hn::Add(sum, tap));
  }
};

struct Greater {
  static constexpr bool is_sum = false;

  template <class V>
  static HWY_INLINE auto takes(V best, V tap) {
    return hn::Gt(tap, best);
  }
  template <class V>
  static HWY_INLINE V join(V best, V tap) {
    // x86's instruction returns its second operand unless the first is greater.
    if constexpr (is_x86_vector) return hn::Max(tap, best);
    return hn::IfThenElse(takes(best, tap), tap, best);
  }
};

struct GreaterOrNan {
  static constexpr bool is_sum = false;

  template <class V>
  static HWY_INLINE auto takes(V best, V tap) {
    return hn::Or(hn::Gt(tap, best), hn::IsNaN(tap));
  }
  template <class V>
  static HWY_INLINE V join(V best, V tap) {
    if constexpr (has_masked_memory) {
      return hn::IfThenElse(hn::Eq(tap, tap), Greater::join(best, tap), tap);
    } else {
      // All ones is a NaN, and cheaper than a blend.
      return hn::Or(Greater::join(best, tap), hn::VecFromMask(hn::DFromV<V>(), hn::IsNaN(tap)));
    }
  }
};

struct UnlessLess {
  static constexpr bool is_sum = false;

  template <class V>
  static HWY_INLINE auto takes(V best, V tap) {
    return hn::Not(hn::Gt(best, tap));
  }
  template <class V>
  static HWY_INLINE V join(V best, V tap) {
    return Greater::join(tap, best);
  }
};

/// Turns `Count` sums into averages. `columns` is the last axis's factor of the divisor.
template <class Op, int Count, class T, class V>
HWY_INLINE void divide(const Listed<T>& listed, T depth, T height, V columns, V* sums) {
  const hn::DFromV<V> d;
  const auto divide_by = [&](V divisor) HWY_ATTR {
    if (listed.has_reciprocals) {
      POOLPROOF_UNROLL
      for (int i = 0; i < Count; ++i) sums[i] = hn::Mul(sums[i], divisor);
    } else {
      POOLPROOF_UNROLL
      for (int i = 0; i < Count; ++i)
        sums[i] = Op::round(d, hn::Div(sums[i], Op::round(d, divisor)));
    }
  };
  if (listed.per_axis) {
    if (depth != 1) divide_by(hn::Set(d, depth));
    divide_by(hn::Set(d, height));
    divide_by(columns);
  } else {
    divide_by(hn::Mul(columns, hn::Set(d, depth * height)));
  }
  if (listed.adds_zero) {
    POOLPROOF_UNROLL
    for (int i = 0; i < Count; ++i) sums[i] = hn::Add(sums[i], hn::Zero(d));
  }
}

/// Calls `choose` with the fold of that name, which must not round.
template <class T, class Choose>
auto with_fold(Fold fold, const Choose& choose) {
  if (fold == Fold::greater_or_nan) return choose(GreaterOrNan());
  if (fold == Fold::greater) return choose(Greater());
  if (fold == Fold::unless_less) return choose(UnlessLess());
  return choose(Sum<Plain<T>>());
}

/// The same for any fold.
template <class T, class Choose>
auto with_any_fold(Fold fold, const Choose& choose) {
  if constexpr (std::is_same_v<T, float>) {
    if (fold == Fold::add_float16) return choose(Sum<Float16>());
    if (fold == Fold::add_bfloat16) return choose(Sum<Bfloat16>());
  }
  return with_fold<T>(fold, choose);
}

/// Maxima as `GreaterOrNan` takes them, with the position of each in a lane as wide.
template <class D>
struct Winner {
  using Positions = hn::RebindToSigned<D>;

  hn::Vec<D> value;
  hn::Vec<Positions> position;

  HWY_INLINE Winner() : value(hn::Zero(D())), position(hn::Zero(Positions())) {}

  static HWY_INLINE hn::Vec<Positions> at(Index offset) {
    return hn::Set(Positions(), static_cast<hn::TFromD<Positions>>(offset));
  }
  HWY_INLINE void join(hn::Vec<D> tap, hn::Vec<Positions> where) {
    const auto takes = GreaterOrNan::takes(value, tap);
    value = hn::IfThenElse(takes, tap, value);
    position = hn::IfThenElse(hn::RebindMask(Positions(), takes), where, position);
  }
  HWY_INLINE void store_positions(std::int64_t* to, Index count) const {
    if constexpr (sizeof(hn::TFromD<D>) == 8) {
      store_first(position, Positions(), to, count);
    } else if constexpr (lanes_of<D> == 1) {
      *to = hn::GetLane(position);
    } else {
#if HWY_TARGET != HWY_SCALAR
      const hn::Half<Positions> half;
      const hn::Rebind<std::int64_t, decltype(half)> wide;
      constexpr Index n = lanes_of<decltype(half)>;
      store_first(hn::PromoteTo(wide, hn::LowerHalf(half, position)), wide, to, HWY_MIN(count, n));
      if (count > n)
        store_first(hn::PromoteTo(wide, hn::UpperHalf(half, position)), wide, to + n, count - n);
#endif
    }
  }
};

}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
