// Any ConvTranspose plan: each thread gathers one output, in 64-bit arithmetic.
#pragma once

#include <numeric>

#include <poolproof/core/conv_plan.hpp>

#include "device.hpp"
#include "geometry.hpp"

namespace poolproof::detail::cuda_kernels {

/// The taps that line up with one output along one axis: for t in [0, count), tap
/// `tap + t * ConvSteps::tap` carries input `source - t * ConvSteps::source`, if that exists.
template <class I>
struct AlignedTaps {
  I tap;
  I source;
  I count;
};

struct ConvSteps {
  Index tap = 1;
  Index source = 1;

  static ConvSteps of(const ConvAxis& axis) {
    const Index common = std::gcd(axis.stride, axis.dilation);
    return {axis.stride / common, axis.dilation / common};
  }
};

/// A plan and its tensors.
template <class T>
struct ConvProblem {
  using W = Wide<T>;

  ConvPlan plan;
  ConvSteps steps[3];
  Index group_inputs;
  Index group_outputs;
  const T* input;
  const T* weight;
  const T* bias;
  T* output;

  [[nodiscard]] constexpr bool interleaved() const {
    return plan.format.layout == Layout::channels_last;
  }

  /// Where a channel's cell lies in a tensor with planes of `cells`.
  [[nodiscard]] constexpr Index offset(Index image, Index channel, Index cell, Index channels,
                                       Index cells) const {
    return interleaved() ? (image * cells + cell) * channels + channel
                         : (image * channels + channel) * cells + cell;
  }

  /// The taps for output `j` of axis `a`. Requires that I holds the axis's numbers.
  template <class I>
  [[nodiscard]] POOLPROOF_DEVICE AlignedTaps<I> aligned_taps(int a, I j) const {
    const auto kernel = static_cast<I>(plan.axis[a].kernel);
    const auto stride = static_cast<I>(plan.axis[a].stride);
    const auto dilation = static_cast<I>(plan.axis[a].dilation);
    const auto period = static_cast<I>(steps[a].tap);
    const I position = j + static_cast<I>(plan.axis[a].begin);
    I source = position / stride;
    I remainder = position - source * stride;
    // Each tap moves back by the dilation, until the position is a multiple of the stride.
    const I whole_strides = dilation < stride ? 0 : dilation / stride;
    const I part_stride = dilation - whole_strides * stride;
    POOLPROOF_NO_UNROLL
    for (I tap = 0; tap < least(period, kernel); ++tap) {
      if (remainder < 0) {
        remainder += stride;
        --source;
      }
      if (remainder == 0) return {tap, source, (kernel - tap + period - 1) / period};
      remainder -= part_stride;
      source -= whole_strides;
    }
    return {0, 0, 0};
  }

  /// The sum of products for one output, without the bias.
  [[nodiscard]] POOLPROOF_DEVICE W gather(Index image, Index channel, const Index (&at)[3]) const {
    const Index group = channel / group_outputs;
    const Index first_input = group * group_inputs;
    const Index first_weight = first_input * group_outputs + channel - group * group_outputs;
    const Index input_step = interleaved() ? 1 : plan.input_plane();
    const Index weight_step = group_outputs * plan.kernel_plane();
    const AlignedTaps<Index> taps[3] = {aligned_taps(0, at[0]), aligned_taps(1, at[1]),
                                        aligned_taps(2, at[2])};
    // Visits the taps of axis `a` that carry input, with their row-major places so far.
    const auto for_each = [&](int a, Index cell, Index tap, const auto& function) {
      POOLPROOF_NO_UNROLL
      for (Index t = 0; t < taps[a].count; ++t) {
        const Index source = taps[a].source - t * steps[a].source;
        if (source < 0 || source >= plan.axis[a].input) continue;
        function(cell * plan.axis[a].input + source,
                 tap * plan.axis[a].kernel + taps[a].tap + t * steps[a].tap);
      }
    };
    W sum = 0;
    const auto add_channels = [&](Index cell, Index tap) {
      const T* x =
          input + offset(image, first_input, cell, plan.input_channels, plan.input_plane());
      const T* w = weight + (first_weight * plan.kernel_plane() + tap);
      for (Index c = 0; c < group_inputs; ++c) {
        sum = multiply_add(widen(x[c * input_step]), widen(w[c * weight_step]), sum);
      }
    };
    for_each(0, 0, 0, [&](Index slice, Index slice_tap) {
      for_each(1, slice, slice_tap,
               [&](Index row, Index row_tap) { for_each(2, row, row_tap, add_channels); });
    });
    return sum;
  }

  [[nodiscard]] POOLPROOF_DEVICE T with_bias(W sum, Index channel) const {
    return narrow<T>(bias == nullptr ? sum : sum + widen(bias[channel]));
  }
};

template <class T>
struct ConvDirect : SinglePhase<ConvDirect<T>> {
  static constexpr int max_threads = 128;
#if __CUDA_ARCH__ >= 1200
  static constexpr int registers = 128;  // With fewer it spills there.
#else
  static constexpr int registers = 96;
#endif

  ConvProblem<T> problem;

  POOLPROOF_DEVICE void work(const Thread& thread) const {
    const ConvPlan& plan = problem.plan;
    const Index outputs = plan.batch * plan.output_channels * plan.output_plane();
    const Index threads = Index{thread.blocks} * thread.threads;
    POOLPROOF_NO_UNROLL
    for (Index i = Index{thread.block} * thread.threads + thread.index; i < outputs; i += threads) {
      Index image = i;
      const auto take_digit = [&](Index base) {
        if (base == 1) return Index{0};
        const Index whole = image;
        image /= base;
        return whole - image * base;
      };
      Index channel = take_digit(problem.interleaved() ? plan.output_channels : 1);
      Index at[3];
      POOLPROOF_UNROLL
      for (int a = 2; a >= 0; --a) at[a] = take_digit(plan.axis[a].output);
      channel += take_digit(problem.interleaved() ? 1 : plan.output_channels);
      problem.output[i] = problem.with_bias(problem.gather(image, channel, at), channel);
    }
  }
};

}  // namespace poolproof::detail::cuda_kernels
