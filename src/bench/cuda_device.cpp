// A GPU as a device: its own memory, and events for timing.
#include <algorithm>

#include <poolproof/bench.hpp>
#include <poolproof/cuda.hpp>

#include "support/device_buffer.hpp"

namespace poolproof::bench {
namespace {

using support::cuda_status;

class CudaDevice final : public Device {
 public:
  Status open() {
    POOLPROOF_TRY(cuda::available());
    int number = 0;
    cudaDeviceProp properties{};
    POOLPROOF_TRY(cuda_status(cudaGetDevice(&number), "find the GPU"));
    POOLPROOF_TRY(cuda_status(cudaGetDeviceProperties(&properties, number), "describe the GPU"));
    name_ = properties.name;
    for (Event* event : {&start_, &stop_}) {
      cudaEvent_t made = nullptr;
      POOLPROOF_TRY(cuda_status(cudaEventCreate(&made), "make an event"));
      event->reset(made);
    }
    return {};
  }

  [[nodiscard]] std::string name() const override { return name_; }

  Result<std::shared_ptr<void>> allocate(std::size_t bytes) override {
    void* memory = nullptr;
    POOLPROOF_TRY(cuda_status(cudaMalloc(&memory, bytes), "allocate GPU memory"));
    return std::shared_ptr<void>(memory, cudaFree);
  }

  Status copy(const void* from, void* to, std::size_t bytes) override {
    POOLPROOF_TRY(cuda_status(cudaDeviceSynchronize(), "run the kernel"));
    POOLPROOF_TRY(
        cuda_status(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copy to or from the GPU"));
    return cuda_status(cudaDeviceSynchronize(), "copy to the GPU");
  }

  /// The mean of a few calls. An untimed one keeps the GPU busy while they are queued.
  Result<double> seconds(const Call& call) override {
    constexpr int calls = 8;
    call();
    POOLPROOF_TRY(cuda_status(cudaEventRecord(start_.get()), "record an event"));
    for (int i = 0; i < calls; ++i) call();
    POOLPROOF_TRY(cuda_status(cudaEventRecord(stop_.get()), "record an event"));
    POOLPROOF_TRY(cuda_status(cudaDeviceSynchronize(), "run the kernel"));
    float milliseconds = 0;
    POOLPROOF_TRY(cuda_status(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()),
                              "read the events"));
    return std::max(milliseconds * 1e-3 / calls, 1e-9);
  }

  Status run(const Plan& plan, const Buffers& buffers) override {
    const auto& [input, weight, bias, indices, output] = buffers;
    if (plan.operation() == Operation::conv_transpose)
      return cuda::conv_transpose(plan, input, weight, bias, output);
    if (plan.operation() == Operation::max_unpool)
      return Error::unsupported({"layer"}, " is unpooling, which has no CUDA kernel");
    return cuda::pool(plan, input, output, indices);
  }

  /// A copy that reads and writes as many bytes in all.
  Result<std::vector<Call>> floors(const Buffers& buffers) override {
    const std::size_t half =
        (support::size_in_bytes(buffers.input) + support::size_in_bytes(buffers.output)) / 2;
    const Result<std::shared_ptr<void>> scratch = allocate(2 * half + 1);
    POOLPROOF_TRY(scratch);
    return std::vector<Call>{[half, memory = *scratch] {
      cudaMemcpyAsync(static_cast<char*>(memory.get()) + half, memory.get(), half,
                      cudaMemcpyDeviceToDevice);
    }};
  }

  std::optional<double> peak(const Plan& /*plan*/) override { return {}; }

 private:
  struct Destroy {
    void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  };
  using Event = std::unique_ptr<CUevent_st, Destroy>;

  std::string name_;
  Event start_;
  Event stop_;
};

}  // namespace

Result<std::shared_ptr<Device>> cuda_device() {
  const auto device = std::make_shared<CudaDevice>();
  POOLPROOF_TRY(device->open());
  return std::shared_ptr<Device>(device);
}

}  // namespace poolproof::bench
