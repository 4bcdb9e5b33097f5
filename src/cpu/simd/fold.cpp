// Folds taps with adjacent channels in the lanes, which suits any window.
#include <cfenv>

#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/fold.cpp"
#include <hwy/foreach_target.h>
#include "simd/folds-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// Which lanes of a block of vectors are real channels.
template <class D, bool Partial>
struct Access {
  static constexpr Index n = lanes_of<D>;

  Index channels = 0;  ///< Only if it is partial.

  [[nodiscard]] HWY_INLINE Index count(int i) const {
    return Partial ? HWY_MAX(HWY_MIN(channels - i * n, n), 0) : n;
  }
  template <class Encoding>
  HWY_INLINE hn::Vec<D> load(const Codec<Encoding>& codec, const typename Encoding::Stored* from,
                             int i) const {
    return Partial ? codec.load(D(), from + i * n, count(i)) : codec.load(D(), from + i * n);
  }
  HWY_INLINE hn::Vec<D> load(const hn::TFromD<D>* from, int i) const {
    return Partial ? load_first(D(), from + i * n, count(i)) : hn::LoadU(D(), from + i * n);
  }
  HWY_INLINE void store(hn::Vec<D> v, hn::TFromD<D>* to, int i) const {
    if (count(i) > 0) store_first(v, D(), to + i * n, count(i));
  }
};

template <class Op, int Vectors, class D>
HWY_INLINE void finish_sums(D d, const Division<hn::TFromD<D>>& division, hn::Vec<D>* sums) {
  for (int j = 0; j < division.count; ++j) {
    const auto divisor = Op::round(d, hn::Set(d, division.divisors[j]));
    POOLPROOF_UNROLL
    for (int i = 0; i < Vectors; ++i) sums[i] = Op::round(d, hn::Div(sums[i], divisor));
  }
  if (division.adds_zero) {
    POOLPROOF_UNROLL
    for (int i = 0; i < Vectors; ++i) sums[i] = hn::Add(sums[i], hn::Zero(d));
  }
}

/// Folds `Vectors` vectors of one cell, from `channel` on. Their chains of additions overlap.
template <class Op, bool Winners, int Vectors, class T, class Encoding, class D, bool Partial>
HWY_INLINE void fold_block(const Pass<T>& pass, const Codec<Encoding>& codec, Index cell,
                           Index channel, Access<D, Partial> access) {
  const D d;
  const auto* source = static_cast<const typename Encoding::Stored*>(pass.source);
  const Index offset = cell * pass.source_step + channel;
  hn::Vec<D> results[Vectors];
  [[maybe_unused]] hn::Vec<D> winners[Vectors];
  POOLPROOF_UNROLL
  for (int i = 0; i < Vectors; ++i) {
    results[i] = pass.from == nullptr
                     ? hn::Set(d, pass.start)
                     : access.load(pass.from + cell * pass.target_step + channel, i);
    // No maximum changes by taking in its own value.
    if (!Op::is_sum && pass.from_first_tap) results[i] = access.load(codec, source + offset, i);
    winners[i] = hn::Set(d, T{-1});
  }
  for (Index t = 0; t < pass.tap_count; ++t) {
    const auto* taps = source + (offset + pass.taps[t]);
    POOLPROOF_UNROLL
    for (int i = 0; i < Vectors; ++i) {
      const auto tap = access.load(codec, taps, i);
      if constexpr (Winners) {
        const auto position = hn::Set(d, static_cast<T>(t));
        winners[i] = hn::IfThenElse(Op::takes(results[i], tap), position, winners[i]);
      }
      results[i] = Op::join(results[i], tap);
    }
    if (pass.ahead != 0) prefetch_block<Vectors * lanes_of<D>>(taps, pass.ahead);
  }
  if constexpr (Op::is_sum) finish_sums<Op, Vectors>(d, pass.division, results);
  T* target = pass.target + cell * pass.target_step + channel;
  POOLPROOF_UNROLL
  for (int i = 0; i < Vectors; ++i) {
    access.store(results[i], target, i);
    if constexpr (Winners) access.store(winners[i], pass.winners + channel, i);
  }
}

template <class Encoding, class Op, bool Winners = false>
void fold(const Pass<typename Encoding::Wide>& given) {
  using T = typename Encoding::Wide;
  using D = hn::ScalableTag<T>;
  constexpr Index n = lanes_of<D>;
  const Pass<T> pass = given;  // Vector stores may alias anything but a local.
  const Codec<Encoding> codec(pass.coding);
  for (Index cell = 0; cell < pass.cells; ++cell) {
    Index c = 0;
    for (; c + 4 * n <= pass.channels; c += 4 * n) {
      fold_block<Op, Winners, 4>(pass, codec, cell, c, Access<D, false>());
    }
    if constexpr (has_masked_memory) {
      for (; c + n < pass.channels; c += 2 * n) {
        fold_block<Op, Winners, 2>(pass, codec, cell, c, Access<D, true>{pass.channels - c});
      }
      if (c < pass.channels)
        fold_block<Op, Winners, 1>(pass, codec, cell, c, Access<D, true>{pass.channels - c});
    } else {
      for (; c + n <= pass.channels; c += n) {
        fold_block<Op, Winners, 1>(pass, codec, cell, c, Access<D, false>());
      }
      for (; c < pass.channels; ++c) {
        fold_block<Op, Winners, 1>(pass, codec, cell, c, Access<hn::CappedTag<T, 1>, false>());
      }
    }
  }
}

template <class T>
FoldKernel<T> choose(Fold rule, bool with_winners) {
  return with_any_fold<T>(rule, [=]<class Op>(Op) -> FoldKernel<T> {
    return with_winners ? fold<Plain<T>, Op, !Op::is_sum> : fold<Plain<T>, Op>;
  });
}

FoldKernel<float> widening_fold(Fold rule, DType dtype) {
  return with_encoding<float>(dtype, [=]<class Encoding>(Encoding) -> FoldKernel<float> {
    if (rule == Fold::add) return fold<Encoding, Sum<Plain<float>>>;
    return rule == Fold::greater ? fold<Encoding, Greater> : nullptr;
  });
}

FoldKernel<float> float_fold(Fold rule, bool winners) { return choose<float>(rule, winners); }
FoldKernel<double> double_fold(Fold rule, bool winners) { return choose<double>(rule, winners); }

Index bytes_here() { return lanes_of<hn::ScalableTag<float>> * Index{sizeof(float)}; }

bool flags_nan_here() {
  if (!is_x86_vector) return false;
  const hn::CappedTag<float, 1> d;
  volatile float value = not_a_number<float>;
  std::feclearexcept(FE_INVALID);
  value = hn::GetLane(Greater::join(hn::Zero(d), hn::Set(d, value)));
  return std::fetestexcept(FE_INVALID) != 0;
}

const char* name_here() {
  if (HWY_TARGET == HWY_AVX3) return "AVX-512";
  if (HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128) return "scalar";
  return hwy::TargetName(HWY_TARGET);
}

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_fold);
HWY_EXPORT(double_fold);
HWY_EXPORT(widening_fold);
HWY_EXPORT(bytes_here);
HWY_EXPORT(flags_nan_here);
HWY_EXPORT(name_here);

template <>
FoldKernel<float> fold_kernel<float>(Fold fold, bool with_winners) {
  return HWY_DYNAMIC_DISPATCH(float_fold)(fold, with_winners);
}

template <>
FoldKernel<double> fold_kernel<double>(Fold fold, bool with_winners) {
  return HWY_DYNAMIC_DISPATCH(double_fold)(fold, with_winners);
}

FoldKernel<float> widening_fold_kernel(Fold fold, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(widening_fold)(fold, dtype);
}

Index vector_bytes() { return HWY_DYNAMIC_DISPATCH(bytes_here)(); }

bool maxima_flag_nan() { return HWY_DYNAMIC_DISPATCH(flags_nan_here)(); }

const char* target_name() { return HWY_DYNAMIC_DISPATCH(name_here)(); }

}  // namespace poolproof::cpu::simd
#endif
