// Elements as they lie in registers, their sum, and their maximum in any order.
#pragma once

#include <cstdint>
#include <type_traits>

#include <poolproof/core/pool_plan.hpp>

#include "device.hpp"

namespace poolproof::detail::cuda_kernels {

/// N elements as they were loaded. Pairs of 16-bit ones share a register until they are used.
template <class T, int N>
struct Tap {
  static constexpr int per_word = sizeof(T) == 2 ? 2 : 1;
  static constexpr int words = (N + per_word - 1) / per_word;

  Pack<Word<T>, words> bits;

  POOLPROOF_DEVICE static Tap at(const T* from) {
    if constexpr (N < per_word) {
      return {{{*reinterpret_cast<const std::uint16_t*>(from)}}};
    } else {
      return {load<words>(reinterpret_cast<const Word<T>*>(from))};
    }
  }

  [[nodiscard]] POOLPROOF_DEVICE T element(int i) const {
    return from_bits<T>(bits.item[i / per_word] >> (i % per_word * 16));
  }

  POOLPROOF_DEVICE Wide<T> operator[](int i) const { return widen(element(i)); }

  POOLPROOF_DEVICE void mask(Word<T> kept_bits) {
    POOLPROOF_UNROLL
    for (Word<T>& word : bits.item) word &= kept_bits;
  }
};

/// A sum for each of N channels. It starts at +0 and so is never -0: adding +0 leaves it as it is.
template <class T, int N>
struct Sum {
  Pack<Wide<T>, N> value = {};

  POOLPROOF_DEVICE void add(const Tap<T, N>& tap, bool real) {
    POOLPROOF_UNROLL
    for (int i = 0; i < N; ++i) value.item[i] = real ? value.item[i] + tap[i] : value.item[i];
  }

  POOLPROOF_DEVICE void divide(Wide<T> divisor) {
    POOLPROOF_UNROLL
    for (Wide<T>& item : value.item) item /= divisor;
  }
};

/// The hardware's maximum, and whether it is also the plan's.
///
/// Rules and orders differ only where a window holds NaN, or its maximum is a zero and it holds
/// zeros of both signs. It stands in for the second by asking whether any tap has its sign bit set,
/// which after a ReLU none has.
template <class T, int N>
struct QuickMaximum {
  Tap<T, N> best;
  Tap<T, N> signs;

  QuickMaximum() = default;

  POOLPROOF_DEVICE explicit QuickMaximum(Start start) : best{}, signs{} {
    // The lowest finite value comes just before -inf. As a float32 it rounds to a 16-bit -inf.
    const Word<T> least = minus_infinity() - (sizeof(T) > 2 && start == Start::lowest ? 1 : 0);
    POOLPROOF_UNROLL
    for (Word<T>& word : best.bits.item) word = least;
  }

  /// A tap that is not real may raise a doubt, but no more.
  POOLPROOF_DEVICE void add(const Tap<T, N>& tap, bool real) {
    POOLPROOF_UNROLL
    for (int i = 0; i < best.words; ++i) {
      const Word<T> larger = larger_or_nan<T>(best.bits.item[i], tap.bits.item[i]);
      best.bits.item[i] = real ? larger : best.bits.item[i];
      signs.bits.item[i] |= tap.bits.item[i];
    }
  }

  [[nodiscard]] POOLPROOF_DEVICE bool is_certain() const {
    bool certain = true;
    POOLPROOF_UNROLL
    for (int i = 0; i < N; ++i) {
      const bool has_sign = (signs.bits.item[i / best.per_word] & sign_bit(i % best.per_word)) != 0;
      certain = certain && !is_nan(best[i]) && (best[i] != 0 || !has_sign);
    }
    return certain;
  }

  [[nodiscard]] POOLPROOF_DEVICE Pack<T, N> result() const {
    Pack<T, N> elements;
    POOLPROOF_UNROLL
    for (int i = 0; i < N; ++i) elements.item[i] = best.element(i);
    return elements;
  }

 private:
  static constexpr Word<T> sign_bit(int i) {
    return Word<T>{1} << ((i + 1) * 8 * int{sizeof(T)} - 1);
  }

  static constexpr Word<T> minus_infinity() {
    if constexpr (std::is_same_v<T, double>) return 0xfff0'0000'0000'0000;
    if constexpr (std::is_same_v<T, Half>) return 0xfc00'fc00;
    return std::is_same_v<T, BFloat16> ? 0xff80'ff80 : 0xff80'0000;
  }
};

}  // namespace poolproof::detail::cuda_kernels
