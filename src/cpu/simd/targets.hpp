// The instruction sets that the kernels are compiled for. Include it before any Highway header.
#pragma once

// The others add build time and no speed, or have vectors that cannot be kept in arrays.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#endif

/// Unrolls a loop over an array of vectors, so that they stay in registers.
#define POOLPROOF_UNROLL _Pragma("GCC unroll 16")
