#include "operands.hpp"

#include <algorithm>
#include <cstddef>
#include <random>

#include <poolproof/tensor.hpp>

#include "support/values.hpp"
#include "timer.hpp"

namespace poolproof::bench {
namespace {

using support::copy_elements;
using support::DeviceBuffer;

/// Ten times the L2 cache of an H100.
constexpr Index bytes_in_rotation = Index{500} << 20;

/// A copy is slower where its size or its addresses are not round.
constexpr Index page = 4096;

constexpr Index aligned(Index elements) { return detail::ceil_div(elements, page) * page; }

DeviceBuffer random_buffer(Index size, DType dtype) {
  DeviceBuffer buffer = *DeviceBuffer::allocate(size, dtype);
  if (size == 0) return buffer;
  Index filled = std::min<Index>(size, 100'003);
  Tensor values = *Tensor::zeros(filled);
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::generate_n(values.view().as<float>(), filled, [&] { return normal(random); });
  copy_elements(*support::convert(values, dtype), buffer.view()).value();
  for (; filled < size; filled *= 2) {
    const Index count = std::min(filled, size - filled);
    copy_elements(buffer.part(0, count), buffer.part(filled, count)).value();
  }
  return buffer;
}

}  // namespace

Operands::Operands(const Plan& plan)
    : inputs_(element_count(plan.input_shape())),
      outputs_(element_count(plan.output_shape())),
      output_offset_(aligned(inputs_)),
      pitch_(output_offset_ + aligned(outputs_)),
      sets_(std::clamp<Index>(bytes_in_rotation / pitch_ / element_size(plan.format().dtype), 4,
                              256)),
      memory_(random_buffer(sets_ * pitch_, plan.format().dtype)),
      weight_(random_buffer(plan.weight_shape().empty() ? 0 : element_count(plan.weight_shape()),
                            plan.format().dtype)) {}

Index Operands::bytes() const {
  return (inputs_ + outputs_) * element_size(memory_.view().dtype());
}

void Operands::queue_copy(Index set, cudaStream_t stream) const {
  require(cudaMemcpyAsync(memory_.part(set * pitch_ + pitch_ / 2, 1).data(), input(set).data(),
                          static_cast<std::size_t>(bytes() / 2 / page * page),
                          cudaMemcpyDeviceToDevice, stream));
}

std::vector<double> Operands::sample() const {
  Tensor host = *Tensor::zeros(std::min<Index>(outputs_, 100'000), {memory_.view().dtype()});
  copy_elements(memory_.part(output_offset_, host.size()), host).value();
  std::vector<double> values;
  values.reserve(static_cast<std::size_t>(host.size()));
  for (Index i = 0; i < host.size(); ++i) values.push_back(support::element_at(host, i));
  return values;
}

}  // namespace poolproof::bench
