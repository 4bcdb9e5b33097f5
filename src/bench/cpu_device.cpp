// The host as a device.
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include <poolproof/bench.hpp>
#include <poolproof/cpu.hpp>

#include "bench/floor.hpp"
#include "bench/peak.hpp"

namespace poolproof::bench {
namespace {

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int threads) : options_{threads} {}

  [[nodiscard]] std::string name() const override {
    return std::string(cpu::instruction_set()) + ", " + std::to_string(options_.threads) +
           (options_.threads == 1 ? " thread" : " threads");
  }

  Result<std::shared_ptr<void>> allocate(std::size_t bytes) override {
    constexpr std::size_t line = 64;
    void* memory = std::aligned_alloc(line, (bytes / line + 1) * line);
    if (memory != nullptr)
      return std::shared_ptr<void>(memory, [](void* held) { std::free(held); });
    return Error(ErrorKind::system, Cause::none, "tensor", "there is no memory for ",
                 static_cast<Index>(bytes), " bytes");
  }

  Status copy(const void* from, void* to, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
    return {};
  }

  Result<double> seconds(const Call& call) override {
    const auto start = std::chrono::steady_clock::now();
    call();
    return std::max(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
                    1e-9);
  }

  Status run(const Plan& plan, const Buffers& buffers) override {
    const auto& [input, weight, bias, indices, output] = buffers;
    if (plan.operation() == Operation::conv_transpose)
      return cpu::conv_transpose(plan, input, weight, bias, output, options_);
    if (plan.operation() == Operation::max_unpool)
      return cpu::unpool(plan, input, indices, output, options_);
    return cpu::pool(plan, input, output, indices, options_);
  }

  Result<std::vector<Call>> floors(const Buffers& buffers) override {
    std::vector<Call> calls;
    calls.reserve(floor_variants);
    for (int variant = 0; variant < floor_variants; ++variant) {
      calls.emplace_back([=] { run_floor(variant, buffers.input, buffers.output); });
    }
    return calls;
  }

  std::optional<double> peak(const Plan& plan) override {
    if (!is_floating(plan.format().dtype)) return {};
    return options_.threads *
           measure_peak(plan.format().dtype == DType::float64, is_convolution(plan.operation()));
  }

 private:
  cpu::Options options_;
};

}  // namespace

std::shared_ptr<Device> cpu_device(int threads) { return std::make_shared<CpuDevice>(threads); }

}  // namespace poolproof::bench
