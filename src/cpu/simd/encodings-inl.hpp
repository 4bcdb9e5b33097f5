// How a tensor stores the values that kernels compute with. It is included once per instruction
// set.
#if defined(POOLPROOF_ENCODINGS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef POOLPROOF_ENCODINGS_INL
#undef POOLPROOF_ENCODINGS_INL
#else
#define POOLPROOF_ENCODINGS_INL
#endif

#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {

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
  return hn::TruncateTo(hn::Rebind<std::uint16_t, D>(), bits);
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

/// 8-bit integers that stand for floats.
struct Quantized {
  using Stored = std::uint8_t;
  using Wide = float;
};

/// Reads and writes an encoding. Keep it in a local variable, so that its constants stay in
/// registers.
template <class Encoding>
class Codec {
 public:
  using Stored = typename Encoding::Stored;
  using Wide = typename Encoding::Wide;

  HWY_INLINE explicit Codec(const Coding& coding)
      : quantizer_(coding.quantizer),
        flip_(coding.dtype == DType::int8 ? 0x80 : 0),
        adds_zero_(coding.adds_zero) {}

  /// Lanes from `count` on are neither read nor written.
  template <class D>
  HWY_INLINE hn::Vec<D> load(D d, const Stored* from, Index count) const {
    return decode(d, load_first(hn::Rebind<Stored, D>(), from, count));
  }
  template <class D>
  HWY_INLINE hn::Vec<D> load(D d, const Stored* from) const {
    return decode(d, hn::LoadU(hn::Rebind<Stored, D>(), from));
  }
  template <class D>
  HWY_INLINE void store(hn::Vec<D> v, D d, Stored* to, Index count = lanes_of<D>) const {
    store_first(encode(d, v), hn::Rebind<Stored, D>(), to, count);
  }

  /// For values that were loaded, which need no rounding.
  template <class D>
  HWY_INLINE void store_exact(hn::Vec<D> v, D d, Stored* to, Index count) const {
    if constexpr (std::is_same_v<Encoding, Bfloat16>) {
      const auto bits = hn::ShiftRight<16>(hn::BitCast(hn::RebindToUnsigned<D>(), v));
      store_first(to_16_bits(d, bits), hn::Rebind<Stored, D>(), to, count);
    } else {
      store(v, d, to, count);
    }
  }

 private:
  static constexpr bool is_quantized = std::is_same_v<Encoding, Quantized>;

  template <class D, class V>
  HWY_INLINE hn::Vec<D> decode(D d, V stored) const {
    if constexpr (is_quantized) {
      const hn::RebindToSigned<D> di;
      const auto levels = hn::Xor(hn::PromoteTo(di, stored), hn::Set(di, flip_));
      const auto centred = hn::Sub(levels, hn::Set(di, quantizer_.x_zero_point + flip_));
      return hn::Mul(hn::Set(d, quantizer_.x_scale), hn::ConvertTo(d, centred));
    } else {
      return Encoding::decode(d, stored);
    }
  }

  template <class D>
  HWY_INLINE auto encode(D d, hn::Vec<D> v) const {
    const hn::Rebind<Stored, D> ds;
    if constexpr (is_quantized) {
      const hn::RebindToSigned<D> di;
      const bool shifts_first = quantizer_.way == detail::Requantizing::shift_first;
      const int early = shifts_first ? quantizer_.y_zero_point : 0;
      const auto beyond = hn::Set(d, 1024);
      v = hn::Add(hn::Div(v, hn::Set(d, quantizer_.y_scale)),
                  hn::Set(d, static_cast<float>(early)));
      const auto fits = shifts_first ? hn::Lt(v, hn::Set(d, 0x1p31F)) : hn::Eq(v, v);
      v = hn::IfThenElse(fits, hn::Max(hn::Min(v, beyond), hn::Neg(beyond)), hn::Neg(beyond));
      const auto late = hn::Set(di, quantizer_.y_zero_point - early + flip_);
      const auto levels = hn::DemoteTo(ds, hn::Add(nearest_integer(d, v), late));
      return hn::Xor(levels, hn::Set(ds, static_cast<Stored>(flip_)));
    } else if constexpr (sizeof(Stored) == 2) {
      const auto stored = Encoding::encode(d, v);
      return adds_zero_ ? hn::IfThenZeroElse(hn::Eq(stored, hn::Set(ds, 0x8000)), stored) : stored;
    } else {
      return v;
    }
  }

  /// Ties go to even, which Highway's scalar `NearestInt` does not promise. Requires small values.
  template <class D>
  static HWY_INLINE auto nearest_integer(D d, hn::Vec<D> v) {
    const hn::RebindToSigned<D> di;
    const auto units = hn::Set(d, 0x1.8p23F);
    return hn::Sub(hn::BitCast(di, hn::Add(v, units)), hn::BitCast(di, units));
  }

  detail::Quantizer quantizer_;
  int flip_;  // Turns a signed byte into an unsigned one of the same order.
  bool adds_zero_;
};

/// Calls `choose` with the encoding of a type whose sums are kept in T.
template <class T, class Choose>
auto with_encoding(DType dtype, const Choose& choose) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::float16) return choose(Float16());
    if (dtype == DType::bfloat16) return choose(Bfloat16());
    if (element_size(dtype) == 1) return choose(Quantized());
  }
  return choose(Plain<T>());
}

}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
