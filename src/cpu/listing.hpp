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

/// Whether every window has input, and not too much for a `simd::Listed`.
constexpr bool has_listable_windows(const detail::PoolPlan& plan) {
  Index room = Index{1} << 24;  // The product of a divisor's factors must be exact in a float.
  for (const detail::PoolAxis& axis : plan.axis) {
    if (axis.outside != detail::Outside::nothing || has_empty_window(axis)) return false;
    room /= most_taps(axis);
  }
  return room > 0;
}

/// Whether a `simd::Listed` can say all that the call needs.
constexpr bool can_list(const PoolCall& call) {
  const detail::PoolPlan& plan = call.plan;
  const bool is_maximum = plan.reduction == detail::Reduction::maximum;
  if (call.indices != nullptr) {
    const bool is_common = plan.indexing == detail::Indexing::plane &&
                           plan.start == detail::Start::minus_infinity &&
                           plan.take == detail::Take::greater_or_nan;
    if (!is_common || plan.input_plane() > Index{1} << 30) return false;
  } else if (is_maximum && !is_floating(plan.format.dtype)) {
    return has_listable_windows(plan);  // Neither the order nor the start matters.
  }
  return channels_are_alike(plan) && plan.order == detail::Order::row_major &&
         (!is_maximum || plan.start != detail::Start::first_tap) && has_listable_windows(plan);
}

/// One axis's factor of the divisor. A fixed divisor is all in the last axis.
constexpr Index divisor_along(const detail::PoolPlan& plan, int a, const Window& window) {
  if (plan.per_axis_from == 0 || plan.divisor == detail::Divisor::real_taps) return window.count;
  if (plan.divisor == detail::Divisor::padded_taps) return window.padded_count;
  return a == 2 ? plan.fixed_divisor : 1;
}

/// Calls `visit(first output, run)` for the runs of an axis.
template <class Visit>
void for_each_run(const detail::PoolAxis& axis, const Visit& visit) {
  for (Index i = 0; i < axis.output;) {
    const Run run = run_at(axis, i, axis.output);
    visit(i, run);
    i += run.length;
  }
}

/// Owns the windows of the first `axes` axes. It is false if there was no memory.
template <class T>
class Listing {
 public:
  Listing(const detail::PoolPlan& plan, int axes)
      : plan_(plan),
        windows_(plan.axis[0].output + plan.axis[1].output + (axes > 2 ? plan.axis[2].output : 0)),
        listed_{.input_plane = plan.input_plane(),
                .width = detail::min(plan.axis[2].input, plan.axis[2].limit),
                .start = start_of<T>(plan),
                .per_axis = plan.per_axis_from == 0,
                .adds_zero = plan.adds_zero,
                .has_reciprocals = divides_by_powers_of_two(plan)} {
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
      for_each_run(axis, [&](Index, const Run& run) {
        const T divisor = factor(a, run.window);
        for (Index j = 0; j < run.length; ++j) {
          *next++ = {(run.window.first + j * run.shift) * cells[a], run.window.count, divisor};
        }
        longest = detail::max(longest, run.window.count);
      });
      if (a < 2) listed_.reach += (longest - 1) * listed_.steps[a];
    }
  }

  explicit operator bool() const { return static_cast<bool>(windows_); }
  [[nodiscard]] const simd::Listed<T>& listed() const { return listed_; }

  /// One axis's factor of the divisor, as the kernels take it.
  [[nodiscard]] T factor(int a, const Window& window) const {
    const auto divisor = static_cast<T>(divisor_along(plan_, a, window));
    return listed_.has_reciprocals ? 1 / divisor : divisor;
  }

 private:
  /// Then a product has the bits of the quotient, and is several times as quick.
  static bool divides_by_powers_of_two(const detail::PoolPlan& plan) {
    bool all = plan.reduction == detail::Reduction::average && !plan.rounds_every_step;
    for (int a = 0; a < 3 && all; ++a) {
      for_each_run(as_sliding(plan.axis[a]), [&](Index, const Run& run) {
        const Index divisor = divisor_along(plan, a, run.window);
        all = all && divisor > 0 && (divisor & (divisor - 1)) == 0;
      });
    }
    return all;
  }

  const detail::PoolPlan& plan_;
  Scratch<simd::AxisWindow<T>> windows_;
  simd::Listed<T> listed_;
};

}  // namespace poolproof::cpu
