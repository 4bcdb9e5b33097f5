// The baseline of the benchmarks: the least that any pooling kernel must do.
#pragma once

#include <poolproof/view.hpp>

namespace poolproof::bench {

/// Which of these is fastest depends on the machine and on where the data lies, so the floor is
/// the best time of all.
inline constexpr int floor_variants = 4;

/// Reads each cache line of `input` once and fills each of `output` once, on one thread.
void run_floor(int variant, ConstView input, View output);

}  // namespace poolproof::bench
