// Loads, stores and shuffles that the vector loops share. Like every Highway "-inl"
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

/// The width of a matrix product's block. With six rows, it fills 24 of 32 registers, or 12 of 16.
inline constexpr int panel_vectors = HWY_ARCH_ARM_A64 || has_masked_memory ? 4 : 2;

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

/// For the start of several adjacent loads. GCC would work out the address of each on its own.
template <class T>
HWY_INLINE const T* as_base(const T* address) {
  asm("" : "+r"(address));
  return address;
}

/// For a loaded vector that is used twice. GCC would repeat the load as an operand of each
/// instruction, and a load that straddles two cache lines is the scarcest thing in these loops.
template <class V>
HWY_INLINE V in_register(V v) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !defined(__clang__)
  asm("" : "+v"(v.raw));
#endif
  return v;
}

template <class D>
HWY_INLINE hn::Vec<D> load_once(D d, const hn::TFromD<D>* from) {
  return in_register(hn::LoadU(d, from));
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

/// The first `count` lanes, which is at most all. GCC does not move `FirstN` out of a loop.
template <class D>
HWY_INLINE hn::Mask<D> first_lanes(D d, Index count) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3
  const std::uint64_t bits = _bzhi_u64(~std::uint64_t{0}, static_cast<unsigned>(count));
  return hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&bits));
#else
  return hn::FirstN(d, static_cast<std::size_t>(count));
#endif
}

/// Fewer than `2 * WordBytes` bytes as a little-endian number, from two words that overlap.
template <std::size_t WordBytes, class T>
HWY_INLINE std::uint64_t read_few([[maybe_unused]] const T* from, [[maybe_unused]] Index count) {
  if constexpr (WordBytes < sizeof(T)) {
    return 0;
  } else {
    using Word = hwy::UnsignedFromSize<WordBytes>;
    constexpr Index per_word = WordBytes / sizeof(T);
    if (count >= per_word) {
      Word first;
      Word last;
      std::memcpy(&first, from, sizeof(Word));
      std::memcpy(&last, from + (count - per_word), sizeof(Word));
      return first | std::uint64_t{last} << ((count - per_word) * Index{8 * sizeof(T)});
    }
    if constexpr (per_word == 1) {
      return 0;
    } else {
      return read_few<WordBytes / 2>(from, count);
    }
  }
}

/// Reads `count` elements, which is at most a vector. The other lanes are zero. The parts are
/// joined in registers, since a load must wait long for several narrower stores.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D d, const hn::TFromD<D>* from, Index count) {
  if constexpr (has_masked_memory) {
    return hn::MaskedLoad(first_lanes(d, count), d, from);
  } else if constexpr (lanes_of<D> * sizeof(*from) <= sizeof(std::uint64_t)) {
    if (count == lanes_of<D>) return hn::LoadU(d, from);
    const std::uint64_t bits = read_few<4>(from, count);
    hn::TFromD<D> lanes[lanes_of<D>];
    std::memcpy(lanes, &bits, sizeof lanes);
    return hn::LoadU(d, lanes);
  } else {
#if HWY_TARGET != HWY_SCALAR
    if (count == lanes_of<D>) return hn::LoadU(d, from);
    const hn::Half<D> half;
    const Index whole = count & (lanes_of<D> / 2);
    const auto rest = load_first(half, from + whole, count - whole);
    return whole == 0 ? hn::ZeroExtendVector(d, rest) : hn::Combine(d, rest, hn::LoadU(half, from));
#endif
  }
}

/// Writes `count` elements, which is at most a vector.
template <class D>
HWY_INLINE void store_first(hn::Vec<D> v, D d, hn::TFromD<D>* to, Index count) {
  if (count == lanes_of<D>) {
    hn::StoreU(v, d, to);
  } else if constexpr (has_masked_memory) {
    hn::BlendedStore(v, first_lanes(d, count), d, to);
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

template <Index Side, class D>
HWY_INLINE void transpose_in_blocks(D, hn::Vec<D>*) {}

template <class D>
HWY_INLINE void transpose_square(D, hn::Vec<D>*) {}

#endif

/// The lanes in a 16-byte block.
template <class D>
inline constexpr Index block_lanes = HWY_MIN(lanes_of<D>, Index{16 / sizeof(hn::TFromD<D>)});

/// A vector whose blocks are `load(tag, lane)`, for `first` and every `block_lanes` after it.
template <class D, class Load>
HWY_INLINE hn::Vec<D> load_blocks(D d, Index first, const Load& load) {
  if constexpr (lanes_of<D> == block_lanes<D>) {
    return load(d, first);
  } else {
#if HWY_TARGET != HWY_SCALAR
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, first + lanes_of<D> / 2, load),
                       load_blocks(half, first, load));
#endif
  }
}

/// Gathers short runs: columns[t] has element t of the run that `load(tag, lane)` gives each lane.
template <class D, class Load>
HWY_INLINE void load_columns(D d, const Load& load, hn::Vec<D>* columns) {
  POOLPROOF_UNROLL
  for (Index i = 0; i < block_lanes<D>; ++i) columns[i] = load_blocks(d, i, load);
  transpose_in_blocks<block_lanes<D>>(d, columns);
}

}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
