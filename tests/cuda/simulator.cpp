#include "simulator.hpp"

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <stdexcept>
#include <vector>

#include "conv_dispatch.hpp"
#include "pool_dispatch.hpp"
#include "runner.hpp"

namespace cuda_tests {
namespace {

using namespace poolproof::detail::cuda_kernels;

/// Aligned memory that ends exactly where its contents do, so that the sanitizer sees any overrun.
class Memory {
 public:
  Memory(std::size_t skip, std::size_t bytes)
      : block_(static_cast<std::byte*>(::operator new(skip + bytes, alignment))),
        skip_(skip),
        bytes_(bytes) {
    poison();
  }

  /// Room for `tensor`, or nothing if that is absent.
  Memory(const Tensor& tensor, int skew)
      : Memory(static_cast<std::size_t>(skew * element_size(tensor.dtype())),
               tensor.size_in_bytes()) {}

  static Memory copy_of(const Tensor& tensor, int skew) {
    Memory memory(tensor, skew);
    if (tensor.size() > 0) std::memcpy(memory.data(), tensor.view().data(), memory.bytes_);
    return memory;
  }

  void copy_to(Tensor& tensor) const {
    if (bytes_ > 0) std::memcpy(tensor.view().data(), data(), bytes_);
  }

  /// Fills it with NaN, or with a large number, in every floating-point type.
  void poison(bool finite = false) {
    std::memset(block_.get(), finite ? 0x7b : 0xff, skip_ + bytes_);
  }

  [[nodiscard]] std::byte* data() const { return bytes_ == 0 ? nullptr : block_.get() + skip_; }

 private:
  static constexpr std::align_val_t alignment{32};

  struct Free {
    void operator()(std::byte* block) const { ::operator delete(block, alignment); }
  };

  std::unique_ptr<std::byte, Free> block_;
  std::size_t skip_;
  std::size_t bytes_;
};

/// A kernel without its type, so that the loops below are compiled once.
struct AnyKernel {
  const void* kernel;
  int max_threads;
  std::size_t state_bytes;
  int (*start)(const void* kernel, const Thread& thread, void* state);  ///< Returns the phases.
  void (*run)(const void* kernel, int phase, const Thread& thread, void* state);
};

void require(bool condition, const char* message) {
  if (!condition) throw std::logic_error(message);
}

void simulate(const AnyKernel& any, const Launch& launch, bool reversed) {
  require(launch.blocks >= 1, "a grid needs a block");
  require(launch.threads >= 1 && launch.threads <= any.max_threads, "past the launch bounds");
  require(launch.shared_bytes <= 48 << 10, "more shared memory than a block may have");
  Memory shared(0, static_cast<std::size_t>(launch.shared_bytes - faults().missing_shared_bytes));
  const Memory states(0, any.state_bytes * static_cast<std::size_t>(launch.threads));
  const auto nth = [&](int i, int count) { return reversed ? count - 1 - i : i; };

  for (int b = 0; b < launch.blocks; ++b) {
    shared.poison(reversed);  // Not only NaN, because some kernels work a NaN out afresh.
    Thread thread = {nth(b, launch.blocks), launch.blocks, 0, launch.threads, shared.data()};
    const auto state = [&] {
      return states.data() + any.state_bytes * static_cast<std::size_t>(thread.index);
    };
    int phases = 0;
    for (thread.index = 0; thread.index < launch.threads; ++thread.index) {
      const int own = any.start(any.kernel, thread, state());
      require(thread.index == 0 || own == phases, "threads disagree on the number of barriers");
      phases = own;
    }
    for (int phase = 0; phase < phases; ++phase) {
      const bool runs_on = phase == faults().missing_barrier && phase + 1 < phases;
      for (int i = 0; i < launch.threads; ++i) {
        thread.index = nth(i, launch.threads);
        any.run(any.kernel, phase, thread, state());
        if (runs_on) any.run(any.kernel, phase + 1, thread, state());
      }
      if (runs_on) ++phase;
    }
  }
}

template <class Kernel>
const char* name_of() {
  return __PRETTY_FUNCTION__;
}

/// Initialised before `main`, for every kernel that the dispatch can launch.
template <class Kernel>
int* const launch_count = &launch_counts()[name_of<Kernel>()];

struct Simulator {
  bool reversed;

  template <class Kernel>
  void operator()(Kernel kernel, const Launch& launch) const {
    using State = typename Kernel::State;
    static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) <= 4096);
    ++*launch_count<Kernel>;
    if constexpr (requires { kernel.layout.axis; })
      kernel.layout.axis[2].stop += faults().extra_taps;
    if constexpr (requires { kernel.tiling.axis; })
      kernel.tiling.axis[2].stop += faults().extra_taps;
    const auto start = [](const void* erased, const Thread& thread, void* state) {
      const auto* self = static_cast<const Kernel*>(erased);
      return self->phases(*new (state) State(self->start(thread)));
    };
    const auto run = [](const void* erased, int phase, const Thread& thread, void* state) {
      static_cast<const Kernel*>(erased)->run(phase, thread, *static_cast<State*>(state));
    };
    simulate({&kernel, Kernel::max_threads, sizeof(State), start, run}, launch, reversed);
  }
};

}  // namespace

Faults& faults() {
  static Faults planted;
  return planted;
}

std::map<std::string, int>& launch_counts() {
  static std::map<std::string, int> counts;
  return counts;
}

std::vector<Setup> variants(const Setup& setup) {
  std::vector<Setup> both = {setup, setup};
  both[1].reversed = true;
  return both;
}

void run(const poolproof::detail::PoolPlan& plan, const Setup& setup, const Tensor& input,
         Tensor& output, Tensor& indices) {
  const Memory x = Memory::copy_of(input, setup.input_skew);
  const Memory y(output, setup.output_skew);
  const Memory positions(indices, setup.output_skew);
  const Simulator simulator = {setup.reversed};
  dispatch(plan, {x.data(), y.data(), reinterpret_cast<std::int64_t*>(positions.data())},
           setup.tuning, simulator);
  y.copy_to(output);
  positions.copy_to(indices);
}

void run(const poolproof::detail::ConvPlan& plan, const Setup& setup, const Tensor& input,
         const Tensor& weight, const Tensor& bias, Tensor& output) {
  const Memory x = Memory::copy_of(input, setup.input_skew);
  const Memory w = Memory::copy_of(weight, setup.input_skew);
  const Memory b = Memory::copy_of(bias, setup.input_skew);
  const Memory y(output, setup.output_skew);
  const Simulator simulator = {setup.reversed};
  dispatch(plan, {x.data(), w.data(), b.data(), y.data()}, setup.tuning, simulator);
  y.copy_to(output);
}

}  // namespace cuda_tests
