// Lists a plan's windows for the kernels that take every tap in row-major order.
#pragma once

#include "pooling.hpp"
#include "runs.hpp"
#include "scratch.hpp"

namespace poolproof::cpu {

constexpr bool has_empty_window(const detail::PoolAxis& axis) {
  if (axis.adaptive) return axis.input == 0;
  return axis.dilation > detail::min(axis.input, axis.limit) || axis.window(0).count == 0 ||
         axis.window(axis.output - 1).count == 0;
}

/// At least the taps of any window, padding included.
constexpr Index most_taps(const detail::PoolAxis& axis) {
  return axis.adaptive ? axis.input / axis.output + 2 : axis.kernel;
}

/// Whether a `simd::Listed` can say all that the call needs.
constexpr bool can_list(const PoolCall& call) {
  const detail::PoolPlan& plan = call.plan;
  const bool is_maximum = plan.reduction == detail::Reduction::maximum;
  if (!channels_are_alike(plan) || plan.order != detail::Order::row_major ||
      plan.rounds_every_step || call.indices != nullptr ||
      (is_maximum && plan.start == detail::Start::first_tap)) {
    return false;
  }
  Index room = Index{1} << 24;  // The product of a divisor's factors must be exact in a float.
  for (const detail::PoolAxis& axis : plan.axis) {
    if (axis.outside != detail::Outside::nothing || has_empty_window(axis)) return false;
    room /= most_taps(axis);
  }
  return room > 0;
}

/// One axis's factor of the divisor. A fixed divisor is all in the last axis.
constexpr Index divisor_along(const detail::PoolPlan& plan, int a, const Window& window) {
  if (plan.per_axis_from == 0 || plan.divisor == detail::Divisor::real_taps) return window.count;
  if (plan.divisor == detail::Divisor::padded_taps) return window.padded_count;
  return a == 2 ? plan.fixed_divisor : 1;
}

/// Owns the windows of the first `axes` axes. It is false if there was no memory.
template <class T>
class Listing {
 public:
  Listing(const detail::PoolPlan& plan, int axes)
      : windows_(plan.axis[0].output + plan.axis[1].output + (axes > 2 ? plan.axis[2].output : 0)),
        listed_{.input_plane = plan.input_plane(),
                .width = detail::min(plan.axis[2].input, plan.axis[2].limit),
                .start = start_of<T>(plan),
                .per_axis = plan.per_axis_from == 0,
                .adds_zero = plan.adds_zero} {
    if (!windows_) return;
    const Index cells[3] = {plan.axis[1].input * plan.axis[2].input, plan.axis[2].input, 1};
    simd::AxisWindow<T>* next = windows_.data();
    for (int a = 0; a < 3; ++a) {
      const detail::PoolAxis axis = as_sliding(plan.axis[a]);
      listed_.outputs[a] = axis.output;
      listed_.steps[a] = axis.dilation * cells[a];
      if (a >= axes) continue;
      listed_.windows[a] = next;
      Index longest = 0;
      for (Index i = 0; i < axis.output;) {
        const Run run = run_at(axis, i, axis.output);
        const auto divisor = static_cast<T>(divisor_along(plan, a, run.window));
        for (Index j = 0; j < run.length; ++j, ++i) {
          *next++ = {(run.window.first + j * run.shift) * cells[a], run.window.count, divisor};
        }
        longest = detail::max(longest, run.window.count);
      }
      if (a < 2) listed_.reach += (longest - 1) * listed_.steps[a];
    }
  }

  explicit operator bool() const { return static_cast<bool>(windows_); }
  [[nodiscard]] const simd::Listed<T>& listed() const { return listed_; }

 private:
  Scratch<simd::AxisWindow<T>> windows_;
  simd::Listed<T> listed_;
};

}  // namespace poolproof::cpu
