// Where two pooling plans of one shape first differ, found without visiting every output.
//
// A sliding window that lies wholly inside the input is an affine function of its number, so two
// such windows decide for all of them. What remains are the windows at the borders, whose count
// depends on the padding and not on the input's size. A long border is in turn affine in stretches,
// and only the ends of each stretch are visited.
#pragma once

#include <poolproof/cause.hpp>
#include <poolproof/core/pool_plan.hpp>
#include <poolproof/core/sliding.hpp>

namespace poolproof::detail {

/// The same windows as a sliding axis, where an adaptive axis has such a form.
constexpr PoolAxis as_sliding(const PoolAxis& axis) {
  if (!axis.adaptive || axis.input == 0 || axis.output == 0) return axis;
  const Slide slide = slide_for_adaptive(axis.input, axis.output);
  return slide.kernel == 0 ? axis : slide.axis(axis.output);
}

/// The windows that stand for a whole axis: the first `head` and the last `tail`.
struct Representatives {
  Index head = 0;
  Index tail = 0;
};

constexpr Representatives representatives(const PoolAxis& original) {
  const PoolAxis axis = as_sliding(original);
  if (axis.adaptive) return {axis.output, 0};
  const Index overhang = axis.start(axis.output - 1) + axis.extent() - min(axis.input, axis.limit);
  // Each step moves by at least one cell, so short distances bound the counts without a division.
  const auto windows_within = [&](Index distance) {
    return 2 + (distance <= 2 ? max(distance, 0) : ceil_div(distance, axis.stride));
  };
  return {windows_within(axis.pad_begin), min(windows_within(overhang), 2 * max_pool_pad)};
}

constexpr Representatives representatives(const PoolAxis& a, const PoolAxis& b) {
  const Representatives of_a = representatives(a);
  const Representatives of_b = representatives(b);
  return {max(of_a.head, of_b.head), max(of_a.tail, of_b.tail)};
}

/// Up to this dilation, a border's windows are taken to repeat with the dilation as their period.
/// Beyond it, few taps lie in the padding, and each ends a stretch of its own.
inline constexpr Index longest_period = 1024;

/// How many windows lie between window i and the nearest end of its stretch: where the first or the
/// last tap, or without a period any tap, crosses an edge of the input or of the padding.
constexpr Index windows_to_stretch_end(const PoolAxis& axis, Index i) {
  const Index last = axis.extent() - 1;
  const Index spacing = max(axis.dilation > longest_period ? axis.dilation : last, 1);
  Index windows = min(i, axis.output - 1 - i);
  for (const Index edge : {Index{0}, axis.input, axis.limit == no_limit ? 0 : axis.limit}) {
    const Index offset = edge - axis.start(i);
    const Index distance = offset < 0      ? -offset
                           : offset > last ? offset - last
                                           : min(offset % spacing, spacing - offset % spacing);
    windows = min(windows, distance / axis.stride);
  }
  return windows;
}

/// The step from window i that passes over no end of a stretch on either axis. It serves a search
/// for an equation in the windows' fields: within a stretch, a few periods decide that.
constexpr auto steps_over_stretches(const PoolAxis& a, const PoolAxis& b) {
  return [&a, &b](Index i) {
    const auto period = [](const PoolAxis& x) {
      return x.dilation > longest_period ? 1 : x.dilation;
    };
    const Index margin = 4 * period(a) * (a.dilation == b.dilation ? 1 : period(b));
    if (a.adaptive || b.adaptive || min(i, a.output - i) <= 4 * margin) return Index{1};
    return max(min(windows_to_stretch_end(a, i), windows_to_stretch_end(b, i)) - margin, 1);
  };
}

/// A representative window that satisfies `predicate`, the last ones tried first; or -1.
template <class Predicate, class Step>
constexpr Index find_window(Index outputs, Representatives which, const Predicate& predicate,
                            const Step& step) {
  const Index tail_begin = max(outputs - which.tail, 0);
  for (Index i = outputs - 1; i >= tail_begin; i -= step(i)) {
    if (predicate(i)) return i;
  }
  for (Index i = 0; i < min(which.head, tail_begin); i += step(i)) {
    if (predicate(i)) return i;
  }
  return -1;
}

template <class Predicate>
constexpr Index find_window(Index outputs, Representatives which, const Predicate& predicate) {
  return find_window(outputs, which, predicate, [](Index /*i*/) { return Index{1}; });
}

/// A window of this axis that holds no input, or -1.
constexpr Index find_empty_window(const PoolAxis& axis) {
  if (axis.adaptive) return axis.input == 0 ? axis.output - 1 : -1;
  return find_window(
      axis.output, representatives(axis), [&](Index i) { return axis.window(i).count == 0; },
      steps_over_stretches(axis, axis));
}

constexpr bool has_outputs(const PoolPlan& plan) {
  return plan.batch > 0 && plan.channels > 0 && plan.axis[0].output > 0 &&
         plan.axis[1].output > 0 && plan.axis[2].output > 0;
}

constexpr bool has_empty_window(const PoolPlan& plan) {
  for (int i = 0; has_outputs(plan) && i < plan.rank; ++i) {
    if (find_empty_window(plan.spatial(i)) >= 0) return true;
  }
  return false;
}

constexpr bool same_taps(Window a, Window b) {
  return a.count == b.count && (a.count == 0 || a.first == b.first) &&
         (a.count <= 1 || a.step == b.step);
}

struct PoolDifference {
  Verdict verdict = Verdict::identical;  ///< `identical`, `divisor` or `windows`.
  bool filler = false;  ///< The windows agree, but an empty one is filled differently.
  int axis = 2;         ///< Depth, height or width.
  Index position[3] = {};
};

constexpr Cell cell_at(const PoolPlan& plan, const Index (&position)[3]) {
  return plan.cell(position[0], position[1], position[2]);
}

constexpr bool same_filler(const PoolPlan& a, const PoolPlan& b, const Index (&position)[3]) {
  const bool nan = a.empty_is_nan(cell_at(a, position));
  if (nan != b.empty_is_nan(cell_at(b, position))) return false;
  if (nan || a.reduction != Reduction::maximum) return true;
  if (a.fills_with_number() || b.fills_with_number()) return a.empty == b.empty;
  // The lowest float32 rounds to -inf in 16 bits, and integers have no -inf.
  const bool has_two_lows = is_floating(a.format.dtype) && !is_16_bit(a.format.dtype);
  return !has_two_lows || (a.start == Start::minus_infinity) == (b.start == Start::minus_infinity);
}

constexpr bool same_divisor(const PoolPlan& a, const Cell& in_a, const PoolPlan& b,
                            const Cell& in_b) {
  if (a.reduction == Reduction::norm) return a.scale_of(in_a) == b.scale_of(in_b);
  return a.divisor_of(in_a) == b.divisor_of(in_b);
}

/// A divisor is a constant or a product over the axes. So if two agree in one cell, and wherever a
/// single coordinate of that cell changes, they agree everywhere.
constexpr bool find_other_divisor(const PoolPlan& a, const PoolPlan& b,
                                  const Representatives (&which)[3], PoolDifference& found) {
  Cell in_a = cell_at(a, found.position);
  Cell in_b = cell_at(b, found.position);
  if (in_a.taps() == 0) return false;
  if (!same_divisor(a, in_a, b, in_b)) return true;
  for (int x = 3 - a.rank; x < 3; ++x) {
    const Index i = find_window(
        a.axis[x].output, which[x],
        [&](Index candidate) {
          in_a.window[x] = a.axis[x].window(candidate);
          in_b.window[x] = b.axis[x].window(candidate);
          return in_a.window[x].count > 0 && !same_divisor(a, in_a, b, in_b);
        },
        steps_over_stretches(a.axis[x], b.axis[x]));
    if (i >= 0) {
      found.axis = x;
      found.position[x] = i;
      return true;
    }
    in_a.window[x] = a.axis[x].window(found.position[x]);
    in_b.window[x] = b.axis[x].window(found.position[x]);
  }
  return false;
}

/// Requires plans of the same reduction, input shape and output shape.
constexpr PoolDifference find_difference(const PoolPlan& a, const PoolPlan& b) {
  PoolDifference found;
  if (!has_outputs(a)) return found;
  Representatives which[3];
  Index empty[3] = {-1, -1, -1};
  for (int x = 3 - a.rank; x < 3; ++x) {
    const PoolAxis& along_a = a.axis[x];
    const PoolAxis& along_b = b.axis[x];
    const bool both_adaptive = along_a.adaptive && along_b.adaptive;
    which[x] = both_adaptive ? Representatives{1, 1} : representatives(along_a, along_b);
    Index filled = -1;
    const Index other = find_window(
        along_a.output, which[x],
        [&](Index i) {
          const Window window = along_a.window(i);
          Index& first_seen = window.count == 0 ? empty[x] : filled;
          if (first_seen < 0) first_seen = i;
          return !same_taps(window, along_b.window(i));
        },
        steps_over_stretches(along_a, along_b));
    found.position[x] = other >= 0 ? other : max(filled, 0);
    if (other >= 0) {
      found.verdict = Verdict::windows;
      found.axis = x;
      return found;
    }
  }
  for (int x = 0; x < 3; ++x) {
    if (empty[x] < 0) continue;
    PoolDifference at_empty = found;
    at_empty.position[x] = empty[x];
    if (same_filler(a, b, at_empty.position)) continue;
    at_empty.verdict = Verdict::windows;
    at_empty.filler = true;
    at_empty.axis = x;
    return at_empty;
  }
  if (a.reduction != Reduction::maximum && find_other_divisor(a, b, which, found)) {
    found.verdict = Verdict::divisor;
  }
  return found;
}

/// No window of this axis has more real taps.
constexpr Index most_taps(const PoolAxis& original) {
  const PoolAxis axis = as_sliding(original);
  return min(axis.input, axis.adaptive ? ceil_div(axis.input, axis.output) + 1 : axis.kernel);
}

/// The plan's order, or `row_major` where its windows are too small for the two to differ.
constexpr Order effective_order(const PoolPlan& plan) {
  if (plan.order == Order::row_major) return plan.order;
  const Index outer = most_taps(plan.axis[0]) * most_taps(plan.axis[1]);
  const Index columns = most_taps(plan.axis[2]);
  const bool plain =
      plan.order == Order::by_columns ? outer <= 1 || columns <= 1 : outer * columns < 4;
  return plain ? Order::row_major : plan.order;
}

/// The first channel whose averages are divided more than once.
constexpr Index effective_per_axis_from(const PoolPlan& plan) {
  if (plan.per_axis_from >= plan.channels) return plan.channels;
  int divisions = 0;
  for (const PoolAxis& axis : plan.axis) divisions += most_taps(axis) > 1 ? 1 : 0;
  return divisions > 1 ? plan.per_axis_from : plan.channels;
}

/// Whether plans with equal windows and divisors round alike, the sign of zero aside.
constexpr bool same_rounding(const PoolPlan& a, const PoolPlan& b) {
  if (a.reduction == Reduction::maximum || !has_outputs(a)) return true;
  if (a.quantizer.way != b.quantizer.way) return false;
  const Order order = effective_order(a);
  if (order != effective_order(b) || a.rounds_every_step != b.rounds_every_step) return false;
  const bool same_streams = a.lanes == b.lanes && a.blocked_channels == b.blocked_channels;
  return (order == Order::row_major || same_streams) &&
         effective_per_axis_from(a) == effective_per_axis_from(b);
}

}  // namespace poolproof::detail
