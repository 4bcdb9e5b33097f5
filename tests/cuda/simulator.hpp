// Runs the CUDA kernels' source on the CPU, with the launch geometry that a GPU would get.
//
// Blocks run one after the other. Within a block, every thread finishes a phase before any starts
// the next. Shared memory has exactly the size that the launch asks for, and starts as garbage.
#pragma once

#include <map>
#include <string>

namespace cuda_tests {

/// Bugs to plant in the launches that follow, to show that the tests would find them.
struct Faults {
  int missing_barrier = -1;  ///< The barrier after this phase is left out.
  int missing_shared_bytes = 0;
  int extra_taps = 0;  ///< Windows along the last axis run on past the input's edge.
};

Faults& faults();

/// Every kernel that the library holds, and how often each has been launched.
std::map<std::string, int>& launch_counts();

}  // namespace cuda_tests
