// Pools a tensor on the GPU. Without one it says so and exits with 77.
#include <iostream>
#include <numeric>
#include <vector>

#include <cuda_runtime_api.h>

#include <poolproof/cuda.hpp>
#include <poolproof/rules.hpp>

using namespace poolproof;

constexpr Plan pool = *plan(torch::avg_pool2d({.kernel_size = 2, .ceil_mode = true}), {1, 1, 3, 3});

Status queue_pool(const float* input, float* output, cudaStream_t stream) {
  return cuda::pool(pool, {input, element_count(pool.input_shape())},
                    {output, element_count(pool.output_shape())}, {}, {.stream = stream});
}

int main() {
  if (const Status usable = cuda::available(); !usable) {
    std::cout << "SKIPPED: " << usable.error().message() << '\n';
    return 77;
  }
  std::vector<float> input(9);
  std::vector<float> output(4);
  std::iota(input.begin(), input.end(), 1.0F);
  void* memory = nullptr;
  if (cudaMalloc(&memory, (9 + 4) * sizeof(float)) != cudaSuccess) return 1;
  auto* const device = static_cast<float*>(memory);
  cudaMemcpy(device, input.data(), 9 * sizeof(float), cudaMemcpyHostToDevice);
  const Status status = queue_pool(device, device + 9, nullptr);
  if (!status) std::cerr << status.error().message() << '\n';
  cudaMemcpy(output.data(), device + 9, 4 * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(memory);
  return output == std::vector<float>{3, 4.5, 7.5, 9} ? 0 : 1;
}
