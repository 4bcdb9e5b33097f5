// Back ends that take plans, as kernels for the suite. The reference is compiled here alone.
#include <cstring>

#include <poolproof/conformance.hpp>
#include <poolproof/cpu.hpp>
#include <poolproof/reference.hpp>

#include "conformance/output_checker.hpp"

namespace poolproof::conformance {
namespace {

/// In every type, these bytes are a value that no case expects throughout.
Tensor garbage(const Shape& shape, Format format) {
  Tensor tensor = Tensor::zeros(shape, format).value();
  std::memset(tensor.view().data(), 0x5a, tensor.size_in_bytes());
  return tensor;
}

}  // namespace

internal::Output internal::evaluate(const Plan& plan, const Operands& operands) {
  const Format format = plan.format();
  const Format of_indices = {DType::int64, format.layout};
  const Tensor input = tensor_of(operands.input, plan.input_shape(), format);
  Tensor output = Tensor::zeros(plan.output_shape(), format).value();
  Tensor indices;
  if (plan.operation() == Operation::conv_transpose) {
    const Tensor weight = tensor_of(operands.weight, plan.weight_shape(), {format.dtype});
    Tensor bias;
    if (!operands.bias.empty()) bias = tensor_of(operands.bias, output.shape()[1], {format.dtype});
    reference::conv_transpose(plan, input, weight, bias, output).value();
  } else if (plan.operation() == Operation::max_unpool) {
    const Tensor positions = tensor_of(operands.indices, input.shape(), of_indices);
    // Another convention's plan may not take the indices, and then leaves the zeros.
    static_cast<void>(reference::unpool(plan, input, positions, output));
  } else {
    if (plan.has_indices()) indices = garbage(output.shape(), of_indices);
    reference::pool(plan, input, output, indices).value();
  }
  return {output.shape(), cells_of(output), cells_of(indices)};
}

Kernel plan_kernel(PlanPool pool, PlanConvTranspose conv_transpose, PlanUnpool unpool) {
  return [pool = std::move(pool), conv_transpose = std::move(conv_transpose),
          unpool = std::move(unpool)](const Case& c) {
    const Plan& plan = c.plan();
    if (!c.needs_values()) return Answer(plan.output_shape());
    const bool transposed = plan.operation() == Operation::conv_transpose;
    const bool unpools = plan.operation() == Operation::max_unpool;
    if (transposed ? !conv_transpose : unpools ? !unpool : !pool)
      return Answer::unsupported("no such kernel");
    Tensor output = garbage(plan.output_shape(), c.format());
    Tensor indices;
    if (plan.has_indices()) indices = garbage(output.shape(), {DType::int64, c.format().layout});
    const Status status = transposed
                              ? conv_transpose(plan, c.input(), c.weight(), c.bias(), output.view())
                          : unpools ? unpool(plan, c.input(), c.indices(), output.view())
                                    : pool(plan, c.input(), output.view(), indices.view());
    if (status) return Answer(std::move(output), std::move(indices));
    const std::string reason(status.error().message());
    return status.error().kind() == ErrorKind::unsupported ? Answer::unsupported(reason)
                                                           : Answer::error(reason);
  };
}

Kernel reference_kernel() {
  return plan_kernel(reference::pool<>, reference::conv_transpose<>, reference::unpool<>);
}

Kernel cpu_kernel(int threads) {
  const cpu::Options options{.threads = threads};
  return plan_kernel(
      [options](const Plan& plan, ConstView input, View output, View indices) {
        return cpu::pool(plan, input, output, indices, options);
      },
      [options](const Plan& plan, ConstView input, ConstView weight, ConstView bias, View output) {
        return cpu::conv_transpose(plan, input, weight, bias, output, options);
      },
      [options](const Plan& plan, ConstView input, ConstView indices, View output) {
        return cpu::unpool(plan, input, indices, output, options);
      });
}

}  // namespace poolproof::conformance
