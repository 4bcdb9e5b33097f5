#include "bench/workspace.hpp"

#include <algorithm>
#include <cstring>
#include <random>

#include <poolproof/reference.hpp>

namespace poolproof::bench {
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

Result<View> Workspace::allocate(const Shape& shape, DType dtype) {
  const Index size = element_count(shape);
  const Result<std::shared_ptr<void>> memory =
      device_->allocate(static_cast<std::size_t>(std::max<Index>(size, 1) * element_size(dtype)));
  POOLPROOF_TRY(memory);
  return View(memory_.emplace_back(*memory).get(), size, dtype);
}

Status Workspace::allocate_outputs() {
  const Result<View> output = allocate(plan_.output_shape(), plan_.format().dtype);
  POOLPROOF_TRY(output);
  buffers_.output = *output;
  if (!plan_.has_indices()) return {};
  const Result<View> indices = allocate(plan_.output_shape(), DType::int64);
  POOLPROOF_TRY(indices);
  buffers_.indices = *indices;
  return {};
}

Result<Workspace> Workspace::of(const Case& test_case, std::shared_ptr<Device> device) {
  Workspace space(test_case.plan(), std::move(device));
  const auto upload = [&](const Tensor& tensor, auto& place) -> Status {
    if (tensor.view().absent()) return {};
    const Result<View> view = space.allocate(tensor.shape(), tensor.dtype());
    POOLPROOF_TRY(view);
    place = *view;
    return space.device_->copy(tensor.view().data(), view->data(), tensor.size_in_bytes());
  };
  POOLPROOF_TRY(upload(test_case.input(), space.buffers_.input));
  POOLPROOF_TRY(upload(test_case.weight(), space.buffers_.weight));
  POOLPROOF_TRY(upload(test_case.bias(), space.buffers_.bias));
  POOLPROOF_TRY(upload(test_case.indices(), space.buffers_.indices));
  POOLPROOF_TRY(space.allocate_outputs());
  return space;
}

Result<Workspace> Workspace::of(const Plan& plan) {
  Workspace space(plan, cpu_device());
  const auto add_filled = [&](const Shape& shape, ConstView& place) -> Status {
    const Result<View> view = space.allocate(shape, plan.format().dtype);
    POOLPROOF_TRY(view);
    fill(*view);
    place = *view;
    return {};
  };
  POOLPROOF_TRY(add_filled(plan.input_shape(), space.buffers_.input));
  if (plan.operation() == Operation::conv_transpose)
    POOLPROOF_TRY(add_filled(plan.weight_shape(), space.buffers_.weight));
  if (plan.operation() == Operation::max_unpool) {
    const Result<View> indices = space.allocate(plan.input_shape(), DType::int64);
    POOLPROOF_TRY(indices);
    spread(*indices, plan);
    space.buffers_.indices = *indices;
  }
  POOLPROOF_TRY(space.allocate_outputs());
  return space;
}

Result<conformance::Answer> Workspace::answer(const Call& call) const {
  const View places[] = {buffers_.output, plan_.has_indices() ? buffers_.indices : View()};
  Tensor tensors[2];
  for (int i = 0; i < 2 && !places[i].absent(); ++i) {
    Result<Tensor> made =
        Tensor::zeros(plan_.output_shape(), {places[i].dtype(), plan_.format().layout});
    POOLPROOF_TRY(made);
    tensors[i] = *std::move(made);
    std::memset(tensors[i].view().data(), 0x5a, tensors[i].size_in_bytes());
    POOLPROOF_TRY(
        device_->copy(tensors[i].view().data(), places[i].data(), tensors[i].size_in_bytes()));
  }
  call();
  for (int i = 0; i < 2 && !places[i].absent(); ++i) {
    POOLPROOF_TRY(
        device_->copy(places[i].data(), tensors[i].view().data(), tensors[i].size_in_bytes()));
  }
  return conformance::Answer(std::move(tensors[0]), std::move(tensors[1]));
}

Status run_reference(const Plan& plan, const Buffers& buffers) {
  const auto& [input, weight, bias, indices, output] = buffers;
  if (plan.operation() == Operation::conv_transpose) {
    return reference::conv_transpose(plan, input, weight, bias, output);
  }
  if (plan.operation() == Operation::max_unpool)
    return reference::unpool(plan, input, indices, output);
  return reference::pool(plan, input, output, indices);
}

}  // namespace poolproof::bench
