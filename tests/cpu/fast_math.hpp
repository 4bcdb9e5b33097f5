// A caller that is compiled with -O3 -ffast-math -march=native.
#pragma once

#include <poolproof/plan.hpp>
#include <poolproof/view.hpp>

namespace poolproof::testing {

/// Calls `cpu::pool` with subnormals flushed to zero, as a program linked with -ffast-math has
/// them. Returns whether the call succeeded and left that setting as it found it.
bool pool_with_fast_math(const Plan& plan, ConstView input, View output, int threads);

}  // namespace poolproof::testing
