// Folds taps with adjacent channels in the lanes, which suits any window.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/fold.cpp"
#include <hwy/foreach_target.h>
#include "simd/vectors-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// Which lanes of a vector are real channels.
template <class D, bool Partial>
struct Access {
  Index count = lanes_of<D>;

  HWY_INLINE hn::Vec<D> load(const hn::TFromD<D>* from) const {
    return Partial ? load_first(D(), from, count) : hn::LoadU(D(), from);
  }
  HWY_INLINE void store(hn::Vec<D> v, hn::TFromD<D>* to) const {
    store_first(v, D(), to, Partial ? count : lanes_of<D>);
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
template <class Op, bool Winners, int Vectors, class T, class D, bool Partial>
HWY_INLINE void fold_block(const Pass<T>& pass, Index cell, Index channel,
                           Access<D, Partial> access) {
  constexpr Index n = lanes_of<D>;
  const D d;
  hn::Vec<D> results[Vectors];
  [[maybe_unused]] hn::Vec<D> winners[Vectors];
  POOLPROOF_UNROLL
  for (int i = 0; i < Vectors; ++i) {
    results[i] = pass.from == nullptr
                     ? hn::Set(d, pass.start)
                     : access.load(pass.from + cell * pass.from_step + channel + i * n);
    winners[i] = hn::Set(d, T{-1});
  }
  const Index offset = cell * pass.source_step + channel;
  for (Index t = 0; t < pass.tap_count; ++t) {
    const T* taps = pass.source + (offset + pass.taps[t]);
    POOLPROOF_UNROLL
    for (int i = 0; i < Vectors; ++i) {
      const auto tap = access.load(taps + i * n);
      if constexpr (Winners) {
        const auto position = hn::Set(d, static_cast<T>(t));
        winners[i] = hn::IfThenElse(Op::takes(results[i], tap), position, winners[i]);
      }
      results[i] = Op::join(results[i], tap);
    }
    if (pass.ahead != 0) prefetch_block<Vectors * n>(taps, pass.ahead);
  }
  if constexpr (Op::is_sum) finish_sums<Op, Vectors>(d, pass.division, results);
  T* target = pass.target + cell * pass.target_step + channel;
  POOLPROOF_UNROLL
  for (int i = 0; i < Vectors; ++i) {
    access.store(results[i], target + i * n);
    if constexpr (Winners) access.store(winners[i], pass.winners + channel + i * n);
  }
}

template <class T, class Op, bool Winners = false>
void fold(const Pass<T>& given) {
  using D = hn::ScalableTag<T>;
  constexpr Index n = lanes_of<D>;
  const Pass<T> pass = given;  // Vector stores may alias anything but a local.
  for (Index cell = 0; cell < pass.cells; ++cell) {
    Index c = 0;
    for (; c + 4 * n <= pass.channels; c += 4 * n) {
      fold_block<Op, Winners, 4>(pass, cell, c, Access<D, false>());
    }
    if constexpr (has_masked_memory) {
      for (; c < pass.channels; c += n) {
        fold_block<Op, Winners, 1>(pass, cell, c, Access<D, true>{HWY_MIN(n, pass.channels - c)});
      }
    } else {
      for (; c + n <= pass.channels; c += n) {
        fold_block<Op, Winners, 1>(pass, cell, c, Access<D, false>());
      }
      for (; c < pass.channels; ++c) {
        fold_block<Op, Winners, 1>(pass, cell, c, Access<hn::CappedTag<T, 1>, false>());
      }
    }
  }
}

template <class T>
FoldKernel<T> choose(Fold rule, bool with_winners) {
  if constexpr (std::is_same_v<T, float>) {
    if (rule == Fold::add_float16) return fold<T, Sum<Float16>>;
    if (rule == Fold::add_bfloat16) return fold<T, Sum<Bfloat16>>;
  }
  switch (rule) {
    case Fold::greater_or_nan:
      return with_winners ? fold<T, GreaterOrNan, true> : fold<T, GreaterOrNan>;
    case Fold::greater:
      return with_winners ? fold<T, Greater, true> : fold<T, Greater>;
    case Fold::unless_less:
      return with_winners ? fold<T, UnlessLess, true> : fold<T, UnlessLess>;
    case Fold::add:
    case Fold::add_float16:
    case Fold::add_bfloat16:
      break;
  }
  return fold<T, Sum<Plain<T>>>;
}

FoldKernel<float> float_fold(Fold rule, bool winners) { return choose<float>(rule, winners); }
FoldKernel<double> double_fold(Fold rule, bool winners) { return choose<double>(rule, winners); }

Index bytes_here() { return lanes_of<hn::ScalableTag<float>> * Index{sizeof(float)}; }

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
HWY_EXPORT(bytes_here);
HWY_EXPORT(name_here);

template <>
FoldKernel<float> fold_kernel<float>(Fold fold, bool with_winners) {
  return HWY_DYNAMIC_DISPATCH(float_fold)(fold, with_winners);
}

template <>
FoldKernel<double> fold_kernel<double>(Fold fold, bool with_winners) {
  return HWY_DYNAMIC_DISPATCH(double_fold)(fold, with_winners);
}

Index vector_bytes() { return HWY_DYNAMIC_DISPATCH(bytes_here)(); }

const char* target_name() { return HWY_DYNAMIC_DISPATCH(name_here)(); }

}  // namespace poolproof::cpu::simd
#endif
