// The scales on which answers are given: how two conventions differ, and how much of that is known.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstdint>
#include <string_view>

namespace poolproof {

/// How a target's answer compares with the expected one, best first. No release adds to these.
enum class Verdict : std::uint8_t {
  identical,  ///< The same bits, aside from the sign of zero, NaN, and a maximum of -inf.
  rounding,   ///< The same windows and divisors; sums may round differently.
  divisor,    ///< The same windows, but some are divided by another number.
  windows,    ///< The same shape, but some outputs read other inputs.
  shape,      ///< Another output shape.
  refused,    ///< The target cannot run the layer, or has no such operator.
  unknown,    ///< The target's answer is left open, depends on the CPU, or is garbage.
};

/// How a rule is known, strongest first. No release adds to these.
enum class Evidence : std::uint8_t {
  measured,    ///< Recorded from that version.
  documented,  ///< Read from its specification, manual or source; not run.
  reported,    ///< Described by its users; not run.
  assumed,     ///< Taken over from a neighbouring version.
};

/// How much a plan says about its target's values, most first. No release adds to these.
enum class Promise : std::uint8_t {
  bits,      ///< The kernels give the target's bits. NaN payloads are not promised.
  rounding,  ///< The kernels use the target's windows and divisors, in an order of their own.
  windows,   ///< The windows are known, but there are no values to compute.
  shape,     ///< Only the output shape is known.
};

namespace detail {

/// An enumerator's spelling, and its place on its scale: 0 is the best.
struct Ranked {
  std::string_view name;
  int rank = 0;
};

constexpr Ranked ranked(Verdict verdict) {
  switch (verdict) {
    case Verdict::identical:
      return {"identical", 0};
    case Verdict::rounding:
      return {"rounding", 1};
    case Verdict::divisor:
      return {"divisor", 2};
    case Verdict::windows:
      return {"windows", 3};
    case Verdict::shape:
      return {"shape", 4};
    case Verdict::refused:
      return {"refused", 5};
    case Verdict::unknown:
      return {"unknown", 6};
  }
  return {};
}

constexpr Ranked ranked(Evidence evidence) {
  switch (evidence) {
    case Evidence::measured:
      return {"measured", 0};
    case Evidence::documented:
      return {"documented", 1};
    case Evidence::reported:
      return {"reported", 2};
    case Evidence::assumed:
      return {"assumed", 3};
  }
  return {};
}

constexpr Ranked ranked(Promise promise) {
  switch (promise) {
    case Promise::bits:
      return {"bits", 0};
    case Promise::rounding:
      return {"rounding", 1};
    case Promise::windows:
      return {"windows", 2};
    case Promise::shape:
      return {"shape", 3};
  }
  return {};
}

template <class Scale>
constexpr Scale lower_ranked(Scale a, Scale b) {
  return ranked(b).rank > ranked(a).rank ? b : a;
}

}  // namespace detail

/// @name The enumerator's spelling, as in JSON output
/// @{
[[nodiscard]] constexpr std::string_view name(Verdict verdict) {
  return detail::ranked(verdict).name;
}
[[nodiscard]] constexpr std::string_view name(Evidence evidence) {
  return detail::ranked(evidence).name;
}
[[nodiscard]] constexpr std::string_view name(Promise promise) {
  return detail::ranked(promise).name;
}
/// @}

/// @name The worse of two verdicts, and the weaker of two kinds of evidence or two promises
/// @{
[[nodiscard]] constexpr Verdict worse(Verdict a, Verdict b) { return detail::lower_ranked(a, b); }
[[nodiscard]] constexpr Evidence weaker(Evidence a, Evidence b) {
  return detail::lower_ranked(a, b);
}
[[nodiscard]] constexpr Promise weaker(Promise a, Promise b) { return detail::lower_ranked(a, b); }
/// @}

/// Whether a verdict calls for action: everything worse than `rounding`.
[[nodiscard]] constexpr bool is_finding(Verdict verdict) {
  return verdict != Verdict::identical && verdict != Verdict::rounding;
}

/// Whether a verdict says that the target answers, and answers wrongly.
[[nodiscard]] constexpr bool is_wrong_answer(Verdict verdict) {
  return verdict == Verdict::divisor || verdict == Verdict::windows || verdict == Verdict::shape;
}

/// Whether a promise covers values.
[[nodiscard]] constexpr bool has_values(Promise promise) {
  return promise == Promise::bits || promise == Promise::rounding;
}

}  // namespace poolproof

#endif
