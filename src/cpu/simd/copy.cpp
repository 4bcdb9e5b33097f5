// Copies and transposes matrices, converting between a tensor's elements and the type of sums.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/copy.cpp"
#include <hwy/foreach_target.h>
#include "simd/vectors-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// Reads and writes the first `count` lanes of a vector in one encoding.
template <class Encoding>
struct Memory {
  using Stored = typename Encoding::Stored;
  using D = hn::ScalableTag<typename Encoding::Wide>;
  using StoredTag = hn::Rebind<Stored, D>;

  static HWY_INLINE hn::Vec<D> load(const Stored* from) {
    return Encoding::decode(D(), hn::LoadU(StoredTag(), from));
  }
  static HWY_INLINE hn::Vec<D> load(const Stored* from, Index count) {
    return Encoding::decode(D(), load_first(StoredTag(), from, count));
  }
  static HWY_INLINE void store(const Copy& job, hn::Vec<D> v, Stored* to,
                               Index count = lanes_of<D>) {
    auto stored = Encoding::encode(D(), v);
    if constexpr (sizeof(Stored) == 2) {
      const auto zero = hn::Set(StoredTag(), job.adds_zero ? 0x8000 : 0);
      stored = hn::IfThenZeroElse(hn::Eq(stored, zero), stored);
    }
    store_first(stored, StoredTag(), to, count);
  }
};

template <class From, class To>
void copy(const Copy& given) {
  constexpr Index n = lanes_of<typename Memory<From>::D>;
  const Copy job = given;
  for (Index row = 0; row < job.rows; ++row) {
    const auto* from = static_cast<const typename From::Stored*>(job.from) + row * job.from_step;
    auto* to = static_cast<typename To::Stored*>(job.to) + row * job.to_step;
    Index i = 0;
    for (; i + n <= job.columns; i += n) {
      Memory<To>::store(job, Memory<From>::load(from + i), to + i);
      prefetch(from, i + job.ahead);
    }
    if (const Index rest = job.columns - i; rest > 0) {
      Memory<To>::store(job, Memory<From>::load(from + i, rest), to + i, rest);
    }
  }
}

/// Requires at least a vector's worth of rows and of columns. The last squares overlap.
template <class From, class To>
HWY_NOINLINE void transpose_whole(const Copy& given) {
  using D = typename Memory<From>::D;
  constexpr Index n = lanes_of<D>;
  const Copy job = given;
  for (Index r = 0; r < job.rows; r += n) {
    const Index row = HWY_MIN(r, job.rows - n);
    for (Index c = 0; c < job.columns; c += n) {
      const Index column = HWY_MIN(c, job.columns - n);
      const auto* from =
          static_cast<const typename From::Stored*>(job.from) + row * job.from_step + column;
      auto* to = static_cast<typename To::Stored*>(job.to) + column * job.to_step + row;
      hn::Vec<D> square[n];
      POOLPROOF_UNROLL
      for (Index i = 0; i < n; ++i) {
        square[i] = Memory<From>::load(from + i * job.from_step);
        prefetch(from, i * job.from_step + job.ahead);
      }
      transpose_square(D(), square);
      POOLPROOF_UNROLL
      for (Index i = 0; i < n; ++i) Memory<To>::store(job, square[i], to + i * job.to_step);
    }
  }
}

template <class From, class To>
void transpose(const Copy& job) {
  using T = typename From::Wide;
  constexpr Index n = lanes_of<hn::ScalableTag<T>>;
  if (job.rows >= n && job.columns >= n) return transpose_whole<From, To>(job);
  // A thin matrix goes through whole squares on the stack.
  HWY_ALIGN T before[n * n] = {};
  HWY_ALIGN T after[n * n];
  for (Index row = 0; row < job.rows; row += n) {
    for (Index column = 0; column < job.columns; column += n) {
      const Index rows = HWY_MIN(n, job.rows - row);
      const Index columns = HWY_MIN(n, job.columns - column);
      const auto* from =
          static_cast<const typename From::Stored*>(job.from) + row * job.from_step + column;
      auto* to = static_cast<typename To::Stored*>(job.to) + column * job.to_step + row;
      for (Index i = 0; i < rows; ++i) {
        const auto values = Memory<From>::load(from + i * job.from_step, columns);
        Memory<Plain<T>>::store(job, values, before + i * n);
      }
      transpose_whole<Plain<T>, Plain<T>>({before, n, after, n, n, n});
      for (Index i = 0; i < columns; ++i) {
        Memory<To>::store(job, Memory<Plain<T>>::load(after + i * n), to + i * job.to_step, rows);
      }
    }
  }
}

template <class Encoding>
CopyKernels kernels_for() {
  using Wide = Plain<typename Encoding::Wide>;
  return {copy<Encoding, Wide>, copy<Wide, Encoding>, transpose<Encoding, Wide>,
          transpose<Wide, Encoding>};
}

CopyKernels choose(DType dtype) {
  if (dtype == DType::float16) return kernels_for<Float16>();
  if (dtype == DType::bfloat16) return kernels_for<Bfloat16>();
  return dtype == DType::float64 ? kernels_for<Plain<double>>() : kernels_for<Plain<float>>();
}

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(choose);

CopyKernels copy_kernels(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose)(dtype); }

}  // namespace poolproof::cpu::simd
#endif
