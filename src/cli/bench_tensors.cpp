#include "cli/bench_tensors.hpp"

#include <algorithm>
#include <memory>
#include <random>

#include <poolproof/cpu.hpp>
#include <poolproof/reference.hpp>

namespace poolproof::cli {
namespace {

void fill(View tensor) {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): runs should be alike.
  detail::with_element_type(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
    T* values = tensor.as<T>();
    for (Index i = 0; i < tensor.size(); ++i) {
      values[i] = static_cast<T>(static_cast<detail::Wide<T>>(static_cast<int>(random() % 9) - 4));
    }
  });
}

/// Indices that rise evenly through what they count in.
void spread(View indices, const Plan& plan) {
  const Index step =
      std::max<Index>(element_count(plan.output_shape()) / std::max<Index>(indices.size(), 1), 1);
  for (Index i = 0; i < indices.size(); ++i)
    indices.as<Index>()[i] = i * step % std::max<Index>(plan.index_limit(), 1);
}

}  // namespace

Status BenchTensors::Aligned::allocate(const Shape& shape, DType dtype) {
  constexpr Index line = 64;
  const Index count = element_count(shape);
  Result<Tensor> tensor = Tensor::zeros(count + line, {dtype});
  POOLPROOF_TRY(tensor);
  memory = *std::move(tensor);
  void* start = memory.view().data();
  std::size_t room = memory.size_in_bytes();
  view = {std::align(line, 0, start, room), count, dtype};
  return {};
}

Result<BenchTensors> BenchTensors::make(const Plan& plan) {
  const DType dtype = plan.format().dtype;
  BenchTensors tensors(plan);
  POOLPROOF_TRY(tensors.input_.allocate(plan.input_shape(), dtype));
  POOLPROOF_TRY(tensors.output_.allocate(plan.output_shape(), dtype));
  if (plan.has_indices())
    POOLPROOF_TRY(tensors.indices_.allocate(plan.output_shape(), DType::int64));
  if (plan.operation() == Operation::conv_transpose) {
    POOLPROOF_TRY(tensors.weight_.allocate(plan.weight_shape(), dtype));
  }
  if (plan.operation() == Operation::max_unpool) {
    POOLPROOF_TRY(tensors.indices_.allocate(plan.input_shape(), DType::int64));
    spread(tensors.indices_.view, plan);
  }
  fill(tensors.input_.view);
  fill(tensors.weight_.view);
  return tensors;
}

Status BenchTensors::run(int threads) {
  if (plan_.operation() == Operation::conv_transpose) {
    return cpu::conv_transpose(plan_, input(), weight_.view, {}, output(), {threads});
  }
  if (plan_.operation() == Operation::max_unpool)
    return cpu::unpool(plan_, input(), indices(), output(), {threads});
  return cpu::pool(plan_, input(), output(), indices(), {threads});
}

Status BenchTensors::run_reference() {
  if (plan_.operation() == Operation::conv_transpose) {
    return reference::conv_transpose(plan_, input(), weight_.view, {}, output());
  }
  if (plan_.operation() == Operation::max_unpool)
    return reference::unpool(plan_, input(), indices(), output());
  return reference::pool(plan_, input(), output(), indices());
}

}  // namespace poolproof::cli
