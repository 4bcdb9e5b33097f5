#include "fast_math.hpp"

#include <cfenv>
#include <cfloat>

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

#include <poolproof/cpu.hpp>

#if !defined(__FAST_MATH__)
#error "This file must be compiled with -ffast-math."
#endif

namespace poolproof::testing {
namespace {

bool flushes() {
  volatile float value = FLT_MIN;
  value = value / 4;
  value = value * 4;
  return value < FLT_MIN;
}

/// Returns false on a processor for which it does not know how.
bool start_flushing() {
#if defined(__SSE__)
  _mm_setcsr(_mm_getcsr() | 0x8040);
#elif defined(__aarch64__)
  asm volatile("msr fpcr, %0" : : "r"(1UL << 24));
#endif
  return flushes();
}

}  // namespace

bool pool_with_fast_math(const Plan& plan, ConstView input, View output, int threads) {
  std::fenv_t saved;
  std::fegetenv(&saved);
  const bool flushed = start_flushing();
  std::fesetround(FE_UPWARD);
  const bool ran = cpu::pool(plan, input, output, {}, {threads}).ok();
  const bool rounds_up = std::fegetround() == FE_UPWARD;
  std::fesetround(FE_TONEAREST);
  const bool kept = rounds_up && flushes() == flushed;
  std::fesetenv(&saved);
  return ran && kept;
}

}  // namespace poolproof::testing
