// Holds the compiled kernels against the reference.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include <poolproof/view.hpp>

#include "cases.hpp"

namespace poolproof::testing {

/// A tensor that touches an inaccessible page at one end, so that a stray read or write faults.
class Guarded {
 public:
  /// At the end of its pages, a tensor is as unaligned as its size makes it.
  Guarded(Index size, DType dtype, bool at_end = true);
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded();

  [[nodiscard]] View view() const { return view_; }

  /// Overwrites the tensor and the rest of its pages with a pattern.
  void spoil() const;

  /// Whether the rest of its pages still hold that pattern.
  [[nodiscard]] bool margin_is_intact() const;

 private:
  std::byte* pages_;
  std::size_t length_;
  View view_;
};

enum class Values : std::uint8_t {
  ordinary,        ///< Every order of additions gives other bits.
  some_special,    ///< A few are NaN, infinite, subnormal or the largest there is.
  mostly_special,  ///< Ties, zeros of both signs, and windows with nothing finite.
  zeros,           ///< Of both signs, and -1: ties without the NaN that calls for a slower loop.
  one_nan,         ///< Ordinary, but for a single NaN.
  tiny,            ///< Sums and quotients are subnormal.
  any_bits,
  small_integers,  ///< Sums of products are exact.
  integers_and_infinities,
};

void fill(View tensor, Values values, Random& random);

/// Compare a report with this rather than ask whether it is empty, so that a failure prints it.
inline constexpr const char* nothing = "";

/// Where two tensors differ in their bits, or "". Any NaN matches any other.
std::string difference(ConstView expected, ConstView actual);

/// Calls `function` with each instruction set that this machine has in use.
void for_each_instruction_set(const std::function<void()>& function);

/// The first way in which any instruction set differs from the reference, or "".
std::string pool_mismatch(const Plan& plan, Values values, Random& random, int threads = 1);
std::string conv_transpose_mismatch(const Plan& plan, Values values, Random& random,
                                    int threads = 1);

/// The reference kernels, compiled once for all the tests.
void reference_pool(const Plan& plan, ConstView input, View output, View indices = {});
void reference_conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                              View output);

}  // namespace poolproof::testing
