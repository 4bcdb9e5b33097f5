// Built with -O3 -ffast-math -march=native, and calls the compiled kernels from many threads.
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <numeric>
#include <thread>
#include <vector>

#include <poolproof/poolproof.hpp>

using namespace poolproof;

namespace {

constexpr Index planes = 4096;

/// Whether every plane of the output has the bits of `expected`, as PyTorch computes them.
template <class Bits>
bool pools_to(const Layer& layer, const std::array<float, 16>& plane, const Bits& expected) {
  std::vector<float> input;
  for (Index i = 0; i < planes; ++i) input.insert(input.end(), plane.begin(), plane.end());
  std::vector<std::uint32_t> output(planes * expected.size());
  const View view(output.data(), static_cast<Index>(output.size()), DType::float32);
  if (!cpu::pool(*plan(layer, {1, planes, 4, 4}), input, view, {}, {.threads = 2})) return false;
  for (std::size_t i = 0; i < output.size(); ++i) {
    if (output[i] != expected[i % expected.size()]) return false;
  }
  return true;
}

bool is_exact() {
  std::array<float, 16> counting{};
  std::iota(counting.begin(), counting.end(), 1.0F);
  const auto grid = std::bit_cast<std::array<std::uint32_t, 9>>(
      std::array<float, 9>{1.5555556F, 3.3333333F, 2, 6.3333335F, 11, 6, 4.5F, 7.5F, 4});
  // Linking with -ffast-math makes the process flush these subnormals to zero.
  std::array<float, 16> tiny{};
  tiny.fill(std::bit_cast<float>(std::uint32_t{5}));
  return pools_to(
             torch::avg_pool2d({.kernel_size = 3, .stride = 2, .padding = 1, .ceil_mode = true}),
             counting, grid) &&
         pools_to(torch::avg_pool2d({.kernel_size = 4}), tiny, std::array<std::uint32_t, 1>{5});
}

}  // namespace

int main() {
  std::atomic<int> failures = 0;
  std::vector<std::thread> callers(8);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int i = 0; i < 10; ++i) failures += is_exact() ? 0 : 1;
    });
  }
  for (std::thread& caller : callers) caller.join();
  return failures == 0 ? 0 : 1;
}
