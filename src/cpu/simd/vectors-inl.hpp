// Loads, stores, conversions and folds that the vector loops share. Like every Highway "-inl"
// header, it is included once per instruction set.
#if defined(POOLPROOF_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef POOLPROOF_VECTORS_INL
#undef POOLPROOF_VECTORS_INL
#else
#define POOLPROOF_VECTORS_INL
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <hwy/highway.h>

#include "simd/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
inline constexpr Index lanes_of = static_cast<Index>(hn::MaxLanes(D{}));

inline constexpr bool is_x86_vector = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4;

/// Elsewhere, Highway's masked loads and stores may touch the lanes that are masked off.
inline constexpr bool has_masked_memory = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

template <class T>
inline constexpr Index line_elements = 64 / sizeof(T);

/// A hint, so the address may lie outside the array.
template <class T>
HWY_INLINE void prefetch(const T* base, Index offset) {
  const auto bytes = static_cast<std::uintptr_t>(offset) * sizeof(T);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes));
}

/// Prefetches `Count` elements from `offset` on.
template <Index Count, class T>
HWY_INLINE void prefetch_block(const T* base, Index offset) {
  auto address =
      reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(offset) * sizeof(T);
  asm("" : "+r"(address));  // Or else GCC keeps a register for each line.
  POOLPROOF_UNROLL
  for (std::uintptr_t i = 0; i < Count * sizeof(T); i += 64) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(address + i));
  }
}

/// A load for a vector that is used twice. GCC would repeat it as an operand of each instruction,
/// and a load that straddles two cache lines is the scarcest thing in these loops.
template <class D>
HWY_INLINE hn::Vec<D> load_once(D d, const hn::TFromD<D>* from) {
  auto v = hn::LoadU(d, from);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !defined(__clang__)
  asm("" : "+v"(v.raw));
#endif
  return v;
}

/// Copies fewer than `Limit` elements without a call, which would empty every vector register.
template <Index Limit, class T>
HWY_INLINE void copy_few([[maybe_unused]] const T* from, [[maybe_unused]] T* to,
                         [[maybe_unused]] Index count) {
  if constexpr (constexpr Index half = Limit / 2; half > 0) {
    if ((count & half) != 0) std::memcpy(to, from, half * sizeof(T));
    copy_few<half>(from + (count & half), to + (count & half), count);
  }
}

/// Reads `count` elements, which is at most a vector. The other lanes are zero.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D d, const hn::TFromD<D>* from, Index count) {
  if constexpr (has_masked_memory) {
    return hn::MaskedLoad(hn::FirstN(d, static_cast<std::size_t>(count)), d, from);
  } else {
    if (count == lanes_of<D>) return hn::LoadU(d, from);
    hn::TFromD<D> buffer[lanes_of<D>] = {};
    copy_few<lanes_of<D>>(from, buffer, count);
    return hn::LoadU(d, buffer);
  }
}

/// Writes `count` elements, which is at most a vector.
template <class D>
HWY_INLINE void store_first(hn::Vec<D> v, D d, hn::TFromD<D>* to, Index count) {
  if (count == lanes_of<D>) {
    hn::StoreU(v, d, to);
  } else if constexpr (has_masked_memory) {
    hn::BlendedStore(v, hn::FirstN(d, static_cast<std::size_t>(count)), d, to);
  } else {
    hn::TFromD<D> buffer[lanes_of<D>];
    hn::StoreU(v, d, buffer);
    copy_few<lanes_of<D>>(buffer, to, count);
  }
}

/// The elements at even positions of `low` followed by `high`.
template <class D>
HWY_INLINE hn::Vec<D> evens([[maybe_unused]] D d, hn::Vec<D> low,
                            [[maybe_unused]] hn::Vec<D> high) {
#if HWY_TARGET == HWY_SCALAR
  return low;
#else
  return hn::ConcatEven(d, high, low);
#endif
}

/// The same for odd positions.
template <class D>
HWY_INLINE hn::Vec<D> odds([[maybe_unused]] D d, [[maybe_unused]] hn::Vec<D> low, hn::Vec<D> high) {
#if HWY_TARGET == HWY_SCALAR
  return high;
#else
  return hn::ConcatOdd(d, high, low);
#endif
}

#if HWY_TARGET != HWY_SCALAR

/// Transposes the squares that lie within the 16-byte blocks of `Side` vectors.
template <Index Side, class D>
HWY_INLINE void transpose_in_blocks(D d, hn::Vec<D>* rows) {
  POOLPROOF_UNROLL
  for (Index round = 1; round < Side; round *= 2) {
    hn::Vec<D> next[Side];
    POOLPROOF_UNROLL
    for (Index i = 0; i < Side / 2; ++i) {
      next[2 * i] = hn::InterleaveLower(d, rows[i], rows[Side / 2 + i]);
      next[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[Side / 2 + i]);
    }
    POOLPROOF_UNROLL
    for (Index i = 0; i < Side; ++i) rows[i] = next[i];
  }
}

/// Transposes a square of vectors: first within blocks, where shuffles are cheapest, and then by
/// exchanging the blocks on either side of the diagonal.
template <class D>
HWY_INLINE void transpose_square(D d, hn::Vec<D>* rows) {
  constexpr Index n = lanes_of<D>;
  constexpr Index side = 16 / sizeof(hn::TFromD<D>);
  POOLPROOF_UNROLL
  for (Index i = 0; i < n; i += side) transpose_in_blocks<side>(d, rows + i);
  if constexpr (n == 4 * side) {
    POOLPROOF_UNROLL
    for (Index i = 0; i < n; ++i) {
      if ((i & side) != 0) continue;
      const auto upper = rows[i];
      rows[i] = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(rows[i + side]), upper);
      rows[i + side] = hn::OddEvenBlocks(rows[i + side], hn::SwapAdjacentBlocks(upper));
    }
  }
  if constexpr (n > side) {
    POOLPROOF_UNROLL
    for (Index i = 0; i < n / 2; ++i) {
      const auto upper = rows[i];
      rows[i] = hn::ConcatLowerLower(d, rows[i + n / 2], upper);
      rows[i + n / 2] = hn::ConcatUpperUpper(d, rows[i + n / 2], upper);
    }
  }
}

#else

template <class D>
HWY_INLINE void transpose_square(D, hn::Vec<D>*) {}

#endif

// An encoding says how a tensor stores the values that kernels compute with.

template <class T>
struct Plain {
  using Stored = T;
  using Wide = T;

  template <class D>
  static HWY_INLINE hn::Vec<D> decode(D, hn::Vec<D> v) {
    return v;
  }
  template <class D>
  static HWY_INLINE hn::Vec<D> encode(D, hn::Vec<D> v) {
    return v;
  }
};

template <class D>
using Bits16 = hn::Vec<hn::Rebind<std::uint16_t, D>>;

/// Requires values that fit.
template <class D, class V>
HWY_INLINE Bits16<D> to_16_bits(D, V bits) {
  return hn::DemoteTo(hn::Rebind<std::uint16_t, D>(), hn::BitCast(hn::RebindToSigned<D>(), bits));
}

/// Shifts right, and rounds to nearest even.
template <int Bits, class D>
HWY_INLINE hn::Vec<D> shift_rounding(D d, hn::Vec<D> v) {
  const auto odd = hn::And(hn::ShiftRight<Bits>(v), hn::Set(d, 1));
  return hn::ShiftRight<Bits>(hn::Add(hn::Add(v, odd), hn::Set(d, (1 << (Bits - 1)) - 1)));
}

/// Highway 1.0.3's own conversion truncates.
struct Bfloat16 {
  using Stored = std::uint16_t;
  using Wide = float;

  template <class D>
  static HWY_INLINE hn::Vec<D> decode(D d, Bits16<D> v) {
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), v)));
  }
  template <class D>
  static HWY_INLINE Bits16<D> encode(D d, hn::Vec<D> v) {
    const hn::RebindToUnsigned<D> du;
    const auto rounded = shift_rounding<16>(du, hn::BitCast(du, v));
    const auto is_number = hn::RebindMask(du, hn::Eq(v, v));
    return to_16_bits(d, hn::IfThenElse(is_number, rounded, hn::Set(du, 0x7FC0)));
  }
};

/// Where the hardware has no conversion, Highway 1.0.3's mishandles rounding and infinities.
struct Float16 {
  using Stored = std::uint16_t;
  using Wide = float;

#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !defined(HWY_DISABLE_F16C)) || \
    (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON)
  template <class D>
  static HWY_INLINE hn::Vec<D> decode(D d, Bits16<D> v) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), v));
  }
  template <class D>
  static HWY_INLINE Bits16<D> encode(D, hn::Vec<D> v) {
    const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), v);
    return hn::BitCast(hn::Rebind<std::uint16_t, D>(), halves);
  }
#else
  template <class D>
  static HWY_INLINE hn::Vec<D> decode(D d, Bits16<D> v) {
    const hn::RebindToUnsigned<D> du;
    const auto bits = hn::PromoteTo(du, v);
    const auto sign = hn::BitCast(d, hn::ShiftLeft<16>(hn::And(bits, hn::Set(du, 0x8000))));
    const auto shifted = hn::BitCast(d, hn::ShiftLeft<13>(hn::And(bits, hn::Set(du, 0x7FFF))));
    // The product moves the exponent's bias, and normalises subnormals.
    const auto scaled = hn::Mul(shifted, hn::Set(d, 0x1p112F));
    const auto exponent = hn::BitCast(d, hn::Set(du, 0x7F800000));
    const auto not_finite = hn::IfThenElseZero(hn::Ge(scaled, hn::Set(d, 0x1p16F)), exponent);
    return hn::Or(hn::Or(scaled, not_finite), sign);
  }
  template <class D>
  static HWY_INLINE Bits16<D> encode(D d, hn::Vec<D> v) {
    const hn::RebindToUnsigned<D> du;
    const auto size = hn::Abs(v);
    const auto normal =
        shift_rounding<13>(du, hn::Sub(hn::BitCast(du, size), hn::Set(du, 112 << 23)));
    // The last place of 0.5 is float16's smallest subnormal, so the addition does the rounding.
    const auto half = hn::Set(d, 0.5F);
    const auto tiny = hn::Sub(hn::BitCast(du, hn::Add(size, half)), hn::BitCast(du, half));
    auto bits =
        hn::IfThenElse(hn::RebindMask(du, hn::Lt(size, hn::Set(d, 0x1p-14F))), tiny, normal);
    const auto overflows = hn::RebindMask(du, hn::Ge(size, hn::Set(d, 0x1p16F)));
    bits = hn::IfThenElse(overflows, hn::Set(du, 0x7C00), bits);
    bits = hn::IfThenElse(hn::RebindMask(du, hn::Eq(v, v)), bits, hn::Set(du, 0x7E00));
    const auto sign = hn::And(hn::ShiftRight<16>(hn::BitCast(du, v)), hn::Set(du, 0x8000));
    return to_16_bits(d, hn::Or(bits, sign));
  }
#endif
};

// The folds. `join` takes the running result and then the tap; `takes` says whether the tap wins.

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
    return hn::IfThenElse(hn::Eq(tap, tap), Greater::join(best, tap), tap);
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
template <int Count, class T, class V>
HWY_INLINE void divide(const Listed<T>& listed, T depth, T height, V columns, V* sums) {
  const hn::DFromV<V> d;
  const auto divide_by = [&](V divisor) HWY_ATTR {
    POOLPROOF_UNROLL
    for (int i = 0; i < Count; ++i) sums[i] = hn::Div(sums[i], divisor);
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

/// `Count` running results that take one instruction for each tap. Where NaN must win, the taps
/// are also summed on the side, and a sum that is NaN calls for another go with `Op` itself.
template <class Op, int Count, class D>
struct Speculative {
  static constexpr bool probes = std::is_same_v<Op, GreaterOrNan>;
  using Quick = std::conditional_t<probes, Greater, Op>;

  hn::Vec<D> sums[Count];

  HWY_INLINE Speculative() {
    POOLPROOF_UNROLL
    for (auto& sum : sums) sum = hn::Zero(D());
  }
  HWY_INLINE hn::Vec<D> join(int i, hn::Vec<D> result, hn::Vec<D> tap) {
    if constexpr (probes) sums[i] = hn::Add(sums[i], tap);
    return Quick::join(result, tap);
  }
  [[nodiscard]] HWY_INLINE bool holds() const {
    if constexpr (!probes) return true;
    auto total = sums[0];
    POOLPROOF_UNROLL
    for (int i = 1; i < Count; ++i) total = hn::Add(total, sums[i]);
    return hn::AllTrue(D(), hn::Eq(total, total));
  }
};

/// Calls `choose` with the fold of that name, which must not round.
template <class T, class Choose>
auto with_fold(Fold fold, const Choose& choose) {
  if (fold == Fold::greater_or_nan) return choose(GreaterOrNan());
  if (fold == Fold::greater) return choose(Greater());
  if (fold == Fold::unless_less) return choose(UnlessLess());
  return choose(Sum<Plain<T>>());
}

}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
