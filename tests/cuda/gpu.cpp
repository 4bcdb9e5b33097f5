// Runs the kernel tests' cases on a GPU.
#include "gpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <poolproof/cuda.hpp>

#include "runner.hpp"

namespace cuda_tests {
namespace {

using poolproof::Index;
using poolproof::support::cuda_status;

[[noreturn]] void skip(std::string_view reason) {
  std::cout << "SKIPPED: " << reason << '\n';
  std::exit(77);
}

/// Device memory for a tensor, `skew` elements past a vector boundary and between two margins. The
/// margins are NaN, so a stray read shows in the result and a stray write in `copy_to`.
class Fenced {
 public:
  Fenced(const Tensor& tensor, int skew)
      : first_(margin + skew),
        size_(tensor.size()),
        buffer_(DeviceBuffer::allocate(first_ + size_ + margin, tensor.dtype()).value()) {}

  static Fenced copy_of(const Tensor& tensor, int skew) {
    Fenced fenced(tensor, skew);
    copy_elements(tensor, fenced.view()).value();
    return fenced;
  }

  void copy_to(Tensor& tensor) const {
    if (size_ == 0) return;
    const poolproof::View whole = buffer_.view();
    std::vector<unsigned char> bytes(poolproof::support::size_in_bytes(whole));
    copy_elements(whole, {bytes.data(), whole.size(), whole.dtype()}).value();
    const Index width = element_size(whole.dtype());
    const auto begin = bytes.begin() + first_ * width;
    const auto end = begin + size_ * width;
    const auto written = [](unsigned char byte) { return byte != 0xff; };
    if (std::any_of(bytes.begin(), begin, written) || std::any_of(end, bytes.end(), written)) {
      throw std::logic_error("a kernel wrote outside its output");
    }
    std::copy(begin, end, static_cast<unsigned char*>(tensor.view().data()));
  }

  [[nodiscard]] poolproof::View view() const { return buffer_.part(first_, size_); }
  [[nodiscard]] void* data() const { return view().data(); }

 private:
  static constexpr Index margin = 64;

  Index first_;
  Index size_;
  DeviceBuffer buffer_;
};

void require_launched(int code) { cuda_status(static_cast<cudaError_t>(code), "launch").value(); }

}  // namespace

void require_gpu(std::size_t bytes) {
  static const poolproof::Status available = poolproof::cuda::available();
  if (!available) skip(available.error().message());
  if (bytes == 0) return;
  std::size_t free = 0;
  std::size_t total = 0;
  cuda_status(cudaMemGetInfo(&free, &total), "measure GPU memory").value();
  if (free < bytes) skip("the GPU has too little free memory");
}

std::vector<Setup> variants(const Setup& setup) {
  require_gpu();
  return {setup};
}

void run(const poolproof::detail::PoolPlan& plan, const Setup& setup, const Tensor& input,
         Tensor& output, Tensor& indices) {
  const Fenced x = Fenced::copy_of(input, setup.input_skew);
  const Fenced y(output, setup.output_skew);
  const Fenced positions(indices, setup.output_skew);
  require_launched(launch(plan, {x.data(), y.data(), static_cast<std::int64_t*>(positions.data())},
                          nullptr, setup.tuning));
  y.copy_to(output);
  positions.copy_to(indices);
}

void run(const poolproof::detail::ConvPlan& plan, const Setup& setup, const Tensor& input,
         const Tensor& weight, const Tensor& bias, Tensor& output) {
  const Fenced x = Fenced::copy_of(input, setup.input_skew);
  const Fenced w = Fenced::copy_of(weight, setup.input_skew);
  const Fenced b = Fenced::copy_of(bias, setup.input_skew);
  const Fenced y(output, setup.output_skew);
  require_launched(launch(plan, {x.data(), w.data(), b.data(), y.data()}, nullptr, setup.tuning));
  y.copy_to(output);
}

}  // namespace cuda_tests
