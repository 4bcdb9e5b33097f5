// What the tests on a GPU share.
#pragma once

#include <cstddef>

#include "support/device_buffer.hpp"

namespace cuda_tests {

using poolproof::support::copy_elements;
using poolproof::support::DeviceBuffer;

/// Ends the program as skipped, with status 77, unless there is a GPU with this much memory free.
void require_gpu(std::size_t bytes = 0);

}  // namespace cuda_tests
