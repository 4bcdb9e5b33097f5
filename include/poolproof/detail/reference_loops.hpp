// The reference's loops over tensors: one output at a time, with no shortcuts.
#pragma once

#include <cstdint>
#include <vector>

#include <poolproof/detail/conv_plan.hpp>
#include <poolproof/detail/elements.hpp>
#include <poolproof/detail/pool_plan.hpp>
#include <poolproof/detail/reference_max.hpp>
#include <poolproof/detail/reference_sum.hpp>

#if defined(__clang__)
#pragma float_control(precise, on, push)
#endif

namespace poolproof::detail::reference_kernels {

/// An element's coordinates: batch, channel, depth, height, width.
struct Position {
  Index n = 0;
  Index c = 0;
  Index d = 0;
  Index h = 0;
  Index w = 0;
};

/// The sizes of a tensor, and where each of its elements lies.
struct Grid {
  Position size;
  Layout layout = Layout::contiguous;

  [[nodiscard]] Index offset(const Position& at) const {
    const Index cell = (at.d * size.h + at.h) * size.w + at.w;
    const Index cells = size.d * size.h * size.w;
    if (layout == Layout::channels_last) return (at.n * cells + cell) * size.c + at.c;
    return (at.n * size.c + at.c) * cells + cell;
  }

  template <class Function>
  void for_each(const Function& function) const {
    if (size.n == 0 || size.c == 0 || size.d == 0 || size.h == 0 || size.w == 0) return;
    Position at;
    for (at.n = 0; at.n < size.n; ++at.n) {
      for (at.c = 0; at.c < size.c; ++at.c) {
        for (at.d = 0; at.d < size.d; ++at.d) {
          for (at.h = 0; at.h < size.h; ++at.h) {
            for (at.w = 0; at.w < size.w; ++at.w) function(at);
          }
        }
      }
    }
  }
};

template <class AnyPlan>
Grid input_grid(const AnyPlan& p, Index channels) {
  return {{p.batch, channels, p.axis[0].input, p.axis[1].input, p.axis[2].input}, p.format.layout};
}

template <class AnyPlan>
Grid output_grid(const AnyPlan& p, Index channels) {
  return {{p.batch, channels, p.axis[0].output, p.axis[1].output, p.axis[2].output},
          p.format.layout};
}

template <class T>
void pool(const PoolPlan& plan, const T* input, T* output, std::int64_t* indices) {
  const Grid from = input_grid(plan, plan.channels);
  const Grid to = output_grid(plan, plan.channels);
  std::vector<Wide<T>> gathered;
  to.for_each([&](const Position& at) {
    const Cell cell = plan.cell(at.d, at.h, at.w);
    const auto along = [&](int a, Index j) {
      return cell.window[a].first + j * cell.window[a].step;
    };
    gathered.clear();
    const Grid window{{1, 1, cell.window[0].count, cell.window[1].count, cell.window[2].count}};
    window.for_each([&](const Position& tap) {
      const Position source{at.n, at.c, along(0, tap.d), along(1, tap.h), along(2, tap.w)};
      gathered.push_back(static_cast<Wide<T>>(input[from.offset(source)]));
    });
    const Stream<Wide<T>> taps{gathered.data(), cell.taps()};
    if (plan.reduction == Reduction::average) {
      output[to.offset(at)] = average<T>(plan, cell, at.c, taps);
      return;
    }
    const Maximum<Wide<T>> best = maximum(plan, cell, at.w, taps);
    output[to.offset(at)] = static_cast<T>(best.value);
    if (indices != nullptr) {
      indices[to.offset(at)] = reported_index(plan, cell, at.n * plan.channels + at.c, best.tap);
    }
  });
}

/// The input that tap `q` carries to output `j`, or -1.
inline Index source_of(const ConvAxis& axis, Index j, Index q) {
  const Index scaled = j + axis.begin - q * axis.dilation;
  const bool exists = scaled >= 0 && scaled % axis.stride == 0 && scaled / axis.stride < axis.input;
  return exists ? scaled / axis.stride : -1;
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
  const Grid kernel{{1, 1, plan.axis[0].kernel, plan.axis[1].kernel, plan.axis[2].kernel}};
  const Grid weights{
      {plan.input_channels, outputs_per_group, kernel.size.d, kernel.size.h, kernel.size.w}};
  to.for_each([&](const Position& at) {
    const Index first_channel = at.c / outputs_per_group * inputs_per_group;
    const Index within_group = at.c % outputs_per_group;
    double total = 0;
    kernel.for_each([&](const Position& tap) {
      const Index d = source_of(plan.axis[0], at.d, tap.d);
      const Index h = source_of(plan.axis[1], at.h, tap.h);
      const Index w = source_of(plan.axis[2], at.w, tap.w);
      if (d < 0 || h < 0 || w < 0) return;
      for (Index c = first_channel; c < first_channel + inputs_per_group; ++c) {
        total += widen(input[from.offset({at.n, c, d, h, w})]) *
                 widen(weight[weights.offset({c, within_group, tap.d, tap.h, tap.w})]);
      }
    });
    if (bias != nullptr) total += widen(bias[at.c]);
    output[to.offset(at)] = static_cast<T>(static_cast<Wide<T>>(total));
  });
}

}  // namespace poolproof::detail::reference_kernels

#if defined(__clang__)
#pragma float_control(pop)
#endif
