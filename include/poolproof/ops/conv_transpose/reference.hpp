// The reference's transposed convolution: one output at a time, with no shortcuts.
#pragma once

#include <poolproof/core/conv_plan.hpp>
#include <poolproof/core/elements.hpp>
#include <poolproof/ops/reference_grid.hpp>

#if defined(__clang__)
#pragma float_control(precise, on, push)
#endif

namespace poolproof::detail::reference_kernels {

/// Calls `visit(tap, input)` for each tap, in order, that carries an input to output `j`.
template <class Visit>
void for_each_source(const ConvAxis& axis, Index j, const Visit& visit) {
  for (Index q = 0; q < axis.kernel; ++q) {
    if (const Index i = axis.source(j, q); i >= 0) visit(q, i);
  }
}

/// Sums in double, where the products of every narrower type are exact, and adds the bias last.
template <class T>
void conv_transpose(const ConvPlan& plan, const T* input, const T* weight, const T* bias,
                    T* output) {
  const auto widen = [](T value) { return static_cast<double>(static_cast<Wide<T>>(value)); };
  const Index inputs_per_group = plan.input_channels / plan.groups;
  const Index outputs_per_group = plan.output_channels / plan.groups;
  const Grid from = input_grid(plan, plan.input_channels);
  const Grid to = output_grid(plan, plan.output_channels);
  const Grid weights{{plan.input_channels, outputs_per_group, plan.axis[0].kernel,
                      plan.axis[1].kernel, plan.axis[2].kernel}};
  to.for_each([&](const Position& at) {
    const Index first_channel = at.c / outputs_per_group * inputs_per_group;
    const Index within_group = at.c % outputs_per_group;
    double total = 0;
    for_each_source(plan.axis[0], at.d, [&](Index tap_d, Index d) {
      for_each_source(plan.axis[1], at.h, [&](Index tap_h, Index h) {
        for_each_source(plan.axis[2], at.w, [&](Index tap_w, Index w) {
          for (Index c = first_channel; c < first_channel + inputs_per_group; ++c) {
            total += widen(input[from.offset({at.n, c, d, h, w})]) *
                     widen(weight[weights.offset({c, within_group, tap_d, tap_h, tap_w})]);
          }
        });
      });
    });
    const ConvAxis& depth = plan.axis[0];
    const bool missed = plan.bias_with_last_tap && depth.source(at.d, depth.kernel - 1) < 0;
    if (bias != nullptr && !missed) total += widen(bias[at.c]);
    output[to.offset(at)] = static_cast<T>(static_cast<Wide<T>>(total));
  });
}

}  // namespace poolproof::detail::reference_kernels

#if defined(__clang__)
#pragma float_control(pop)
#endif
