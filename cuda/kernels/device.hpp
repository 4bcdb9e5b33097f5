// What differs between a GPU and the simulator. No other file under kernels/ asks which it is.
//
// A kernel is a trivially copyable struct of parameters with these members:
//
//   static constexpr int max_threads;
//   static constexpr int registers;                    what a thread may use
//   State start(const Thread&) const;                  what a thread keeps from phase to phase
//   int phases(const State&) const;                    the same for every thread of a block
//   void run(int phase, const Thread&, State&) const;
//
// Kernels hold no barriers: whoever runs them puts one between each phase and the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <poolproof/format.hpp>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline_primitives.h>
#define POOLPROOF_DEVICE __device__ __forceinline__
#define POOLPROOF_UNROLL _Pragma("unroll")
#define POOLPROOF_NO_UNROLL _Pragma("unroll 1")
#else
#include <cmath>

#include <Eigen/Core>
#define POOLPROOF_DEVICE inline
#define POOLPROOF_UNROLL
#define POOLPROOF_NO_UNROLL
#endif

namespace poolproof::detail::cuda_kernels {

/// The widest load or store, in bytes.
inline constexpr int vector_bytes = 16;

template <class T>
inline constexpr int vector_size = vector_bytes / static_cast<int>(sizeof(T));

/// Neighbouring elements that move in one instruction, and so need its alignment.
template <class T, int N>
struct alignas(sizeof(T) * N) Pack {
  T item[static_cast<std::size_t>(N)];
};

/// The type that elements of type T are summed and compared in.
template <class T>
using Wide = std::conditional_t<sizeof(T) == 2, float, T>;

/// The bits of a register: one floating-point element, or two of 16 bits.
template <class T>
using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
POOLPROOF_DEVICE Word<T> portable_larger_or_nan(Word<T> a, Word<T> b);

#ifdef __CUDACC__

using Half = __half;
using BFloat16 = __nv_bfloat16;

template <class T>
POOLPROOF_DEVICE Wide<T> widen(T value) {
  if constexpr (std::is_same_v<T, Half>) {
    return __half2float(value);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return __uint_as_float(static_cast<unsigned>(__bfloat16_as_ushort(value)) << 16);
  } else {
    return value;
  }
}

template <class T>
POOLPROOF_DEVICE T narrow(Wide<T> value) {
  if constexpr (std::is_same_v<T, Half>) {
    return __float2half_rn(value);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return __float2bfloat16_rn(value);
  } else {
    return value;
  }
}

/// The element in the low bits of `word`.
template <class T>
POOLPROOF_DEVICE T from_bits(Word<T> word) {
  if constexpr (std::is_same_v<T, Half>) {
    return __ushort_as_half(static_cast<unsigned short>(word));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return __ushort_as_bfloat16(static_cast<unsigned short>(word));
  } else if constexpr (std::is_same_v<T, float>) {
    return __uint_as_float(word);
  } else {
    return __longlong_as_double(static_cast<long long>(word));
  }
}

/// For each element in the words: NaN if either is, else the larger, or either of two zeros.
template <class T>
POOLPROOF_DEVICE Word<T> larger_or_nan(Word<T> a, Word<T> b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) < 8) {
    Word<T> result;
    if constexpr (std::is_same_v<T, Half>) {
      asm("max.NaN.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      asm("max.NaN.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
    } else {
      asm("max.NaN.f32 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
    }
    return result;
  } else
#endif
  {
    return portable_larger_or_nan<T>(a, b);
  }
}

/// `pointer`, which must be to global memory. The compiler cannot see how it was formed, so it
/// keeps it in a register instead of forming it again for every load.
template <class T>
POOLPROOF_DEVICE const T* kept(const T* pointer) {
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

/// All ones or all zeros. The compiler cannot see which, so it does not turn masking into branches
/// or selections, of which there would be one more for each tap.
POOLPROOF_DEVICE std::uint32_t mask_if(bool condition) {
  std::uint32_t mask = condition ? ~0U : 0U;
  asm("" : "+r"(mask));
  return mask;
}

/// Starts a copy of one vector to shared memory. It is complete at the next barrier.
template <class T>
POOLPROOF_DEVICE void copy_vector(T* shared, const T* global) {
  __pipeline_memcpy_async(shared, global, vector_bytes);
}

POOLPROOF_DEVICE unsigned high_product(unsigned a, unsigned b) { return __umulhi(a, b); }
POOLPROOF_DEVICE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
POOLPROOF_DEVICE double multiply_add(double a, double b, double c) { return __fma_rn(a, b, c); }

#else

using Half = Eigen::half;
using BFloat16 = Eigen::bfloat16;

template <class T>
Wide<T> widen(T value) {
  return static_cast<Wide<T>>(value);
}

template <class T>
T narrow(Wide<T> value) {
  return static_cast<T>(value);
}

template <class T>
T from_bits(Word<T> word) {
  using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t, Word<T>>;
  return Eigen::numext::bit_cast<T>(static_cast<Bits>(word));
}

template <class T>
Word<T> larger_or_nan(Word<T> a, Word<T> b) {
  return portable_larger_or_nan<T>(a, b);
}

template <class T>
const T* kept(const T* pointer) {
  return pointer;
}

template <class T>
void copy_vector(T* shared, const T* global) {
  using Vector = Pack<T, vector_size<T>>;
  *reinterpret_cast<Vector*>(shared) = *reinterpret_cast<const Vector*>(global);
}

inline std::uint32_t mask_if(bool condition) { return condition ? ~0U : 0U; }

inline unsigned high_product(unsigned a, unsigned b) {
  return static_cast<unsigned>(std::uint64_t{a} * b >> 32);
}

template <class W>
W multiply_add(W a, W b, W c) {
  return std::fma(a, b, c);
}

#endif

template <class W>
POOLPROOF_DEVICE bool is_nan(W value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

template <class T>
POOLPROOF_DEVICE Word<T> portable_larger_or_nan(Word<T> a, Word<T> b) {
  const auto pick = [](Word<T> x, Word<T> y) {
    const Wide<T> value = widen(from_bits<T>(x));
    return value > widen(from_bits<T>(y)) || is_nan(value) ? x : y;
  };
  if constexpr (sizeof(T) == 2) {
    return (pick(a, b) & 0xffff) | pick(a >> 16, b >> 16) << 16;
  } else {
    return pick(a, b);
  }
}

template <int N, class T>
POOLPROOF_DEVICE Pack<T, N> load(const T* from) {
  return *reinterpret_cast<const Pack<T, N>*>(from);
}

template <int N, class T>
POOLPROOF_DEVICE void store(T* to, const Pack<T, N>& pack) {
  *reinterpret_cast<Pack<T, N>*>(to) = pack;
}

/// How many elements `pointer` lies past the last vector boundary.
template <class T>
int misalignment(const T* pointer) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(pointer) % vector_bytes / sizeof(T));
}

/// A launch's geometry. Grids and blocks have one dimension.
struct Launch {
  int blocks = 1;
  int threads = 1;
  int shared_bytes = 0;
};

/// One thread's place in a launch.
struct Thread {
  int block;
  int blocks;
  int index;    ///< Within the block.
  int threads;  ///< In the block.
  std::byte* shared;

  /// The block's shared memory from `offset` bytes on.
  template <class T>
  [[nodiscard]] POOLPROOF_DEVICE T* shared_as(int offset = 0) const {
    return reinterpret_cast<T*>(shared + offset);
  }
};

/// The base of kernels whose threads never meet. They define `work(const Thread&)` alone.
template <class Kernel>
struct SinglePhase {  // NOLINT(bugprone-crtp-constructor-accessibility): kernels are aggregates.
  struct State {};

  [[nodiscard]] POOLPROOF_DEVICE State start(const Thread& /*thread*/) const { return {}; }
  [[nodiscard]] POOLPROOF_DEVICE int phases(const State& /*state*/) const { return 1; }
  POOLPROOF_DEVICE void run(int /*phase*/, const Thread& thread, State& /*state*/) const {
    static_cast<const Kernel*>(this)->work(thread);
  }
};

/// Calls `function` with a `std::type_identity` of one of the four floating-point types.
template <class Function>
auto with_floating_type(DType dtype, const Function& function) {
  if (dtype == DType::float64) return function(std::type_identity<double>{});
  if (dtype == DType::float16) return function(std::type_identity<Half>{});
  if (dtype == DType::bfloat16) return function(std::type_identity<BFloat16>{});
  return function(std::type_identity<float>{});
}

}  // namespace poolproof::detail::cuda_kernels
