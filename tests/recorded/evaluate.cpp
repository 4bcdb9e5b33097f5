#include "evaluate.hpp"

#include <cmath>

#include <poolproof/cpu.hpp>
#include <poolproof/reference.hpp>

namespace poolproof::recorded {
namespace {

namespace loops = detail::reference_kernels;

detail::ConvPlan contiguous_geometry(const Plan& plan) {
  detail::ConvPlan geometry = detail::PlanAccess::conv(plan);
  geometry.format.layout = Layout::contiguous;
  return geometry;
}

/// Convolution is the adjoint of its transpose: the same taps, with input and output swapped.
std::vector<double> convolve(const detail::ConvPlan& p, const std::vector<double>& x,
                             const std::vector<double>& weight, const std::vector<double>& bias) {
  const Index inputs_per_group = p.input_channels / p.groups;
  const loops::Grid from = loops::input_grid(p, p.input_channels);
  const loops::Grid filter{
      {1, inputs_per_group, p.axis[0].kernel, p.axis[1].kernel, p.axis[2].kernel}};
  const auto source = [&](int a, Index output, Index tap) {
    const Index at = output * p.axis[a].stride + tap * p.axis[a].dilation - p.axis[a].begin;
    return at < p.axis[a].input ? at : -1;
  };
  std::vector<double> y;
  loops::output_grid(p, p.output_channels).for_each([&](const loops::Position& at) {
    const Index first_channel = at.c / (p.output_channels / p.groups) * inputs_per_group;
    const double* factor = weight.data() + at.c * inputs_per_group * p.kernel_plane();
    double total = bias.empty() ? 0 : bias.data()[at.c];
    filter.for_each([&](const loops::Position& tap) {
      const loops::Position read{at.n, first_channel + tap.c, source(0, at.d, tap.d),
                                 source(1, at.h, tap.h), source(2, at.w, tap.w)};
      if (read.d >= 0 && read.h >= 0 && read.w >= 0) total += *factor * x.data()[from.offset(read)];
      ++factor;
    });
    y.push_back(total);
  });
  return y;
}

Tensor forward_convolution(const Plan& plan, const Inputs& inputs) {
  const std::vector<double> values = convolve(contiguous_geometry(plan), to_doubles(inputs.x),
                                              to_doubles(inputs.weight), to_doubles(inputs.bias));
  Tensor y = Tensor::zeros(plan.output_shape(), {DType::float64}).value();
  std::copy(values.begin(), values.end(), y.view().as<double>());
  return y;
}

/// A ConvTranspose of the inputs, each element replaced by `change` of it.
std::vector<double> transpose_changed(const Plan& plan, const Inputs& inputs,
                                      double (*change)(double)) {
  const auto changed = [&](const Tensor& tensor) {
    std::vector<double> values = to_doubles(tensor);
    for (double& value : values) value = change(value);
    return values;
  };
  const std::vector<double> bias = changed(inputs.bias);
  std::vector<double> y(static_cast<std::size_t>(element_count(plan.output_shape())));
  loops::conv_transpose(contiguous_geometry(plan), changed(inputs.x).data(),
                        changed(inputs.weight).data(), bias.empty() ? nullptr : bias.data(),
                        y.data());
  return y;
}

}  // namespace

Outputs evaluate(const Plan& plan, const Inputs& inputs, Backend backend) {
  if (plan.operation() == Operation::conv) return {forward_convolution(plan, inputs)};
  const Layout layout = plan.format().layout;
  const Tensor x = inputs.x.with_layout(layout).value();
  Tensor y = Tensor::zeros(plan.output_shape(), plan.format()).value();
  Tensor indices;
  if (plan.has_indices()) indices = Tensor::zeros(y.shape(), {DType::int64, layout}).value();
  const bool tuned = backend == Backend::cpu;
  if (plan.operation() == Operation::conv_transpose) {
    (tuned ? cpu::conv_transpose(plan, x, inputs.weight, inputs.bias, y)
           : reference::conv_transpose(plan, x, inputs.weight, inputs.bias, y))
        .value();
  } else if (plan.operation() == Operation::max_unpool) {
    const Tensor positions = inputs.indices.with_layout(layout).value();
    (tuned ? cpu::unpool(plan, x, positions, y) : reference::unpool(plan, x, positions, y)).value();
  } else {
    (tuned ? cpu::pool(plan, x, y, indices) : reference::pool(plan, x, y, indices)).value();
  }
  return {y.with_layout(Layout::contiguous).value(),
          indices.with_layout(Layout::contiguous).value()};
}

std::vector<double> norms_of_magnitudes(const Plan& plan, const Inputs& inputs) {
  detail::PoolPlan pool = detail::PlanAccess::pool(plan);
  pool.format = {DType::float64};
  pool.magnitudes = true;
  pool.rounds_every_step = false;
  std::vector<double> y(static_cast<std::size_t>(element_count(plan.output_shape())));
  loops::lp_pool(pool, to_doubles(inputs.x).data(), y.data());
  return y;
}

std::vector<double> error_bounds(const Plan& plan, const Inputs& inputs) {
  const std::vector<double> terms = transpose_changed(plan, inputs, [](double) { return 1.0; });
  std::vector<double> bounds =
      transpose_changed(plan, inputs, [](double value) { return std::abs(value); });
  const double epsilon = std::ldexp(1.0, -static_cast<int>(mantissa_bits(plan.format().dtype)));
  for (std::size_t i = 0; i < bounds.size(); ++i) bounds[i] *= terms[i] * epsilon;
  return bounds;
}

}  // namespace poolproof::recorded
