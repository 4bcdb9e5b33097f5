// The pointer guard, with the linker putting a mock in place of CUDA's answer.
#include <string>

#include <cuda_runtime_api.h>

#include <poolproof/cuda.hpp>
#include <poolproof/rules.hpp>

#include "support/catch.hpp"

using namespace poolproof;

namespace {

const void* on_another_gpu = nullptr;

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name.
extern "C" cudaError_t __wrap_cudaPointerGetAttributes(cudaPointerAttributes* attributes,
                                                       void* pointer) {
  *attributes = {};
  attributes->type = cudaMemoryTypeDevice;
  attributes->device = pointer == on_another_gpu ? 1 : 0;
  attributes->devicePointer = pointer == on_another_gpu ? nullptr : pointer;
  return cudaSuccess;
}

TEST_CASE("memory of a GPU that the current one cannot reach is refused") {
  const Plan pool = plan(torch::avg_pool2d({.kernel_size = 2}), {1, 1, 2, 2}).value();
  float input[4] = {};
  float output[1] = {};
  const auto message = [&](const void* foreign) {
    on_another_gpu = foreign;
    return std::string(cuda::pool(pool, {input, 4}, {output, 1}).error().message());
  };
  CHECK(message(input).starts_with("input is in memory of GPU 1"));
  CHECK(message(output).starts_with("output is in memory of GPU 1"));
  // With all in reach it gets as far as the launch, for which the test is given no GPU.
  CHECK(message(nullptr).find("did not start") != std::string::npos);
}
