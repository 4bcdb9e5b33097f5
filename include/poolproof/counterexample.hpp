// Two different layers held against each other at every size, as a node is against the layer that
// it was exported from. docs/every-size.md has the argument.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <poolproof/every_size.hpp>

namespace poolproof {

/// A layer, and whose rules it follows.
struct LayerOnTarget {
  Layer layer;
  Target target;
};

namespace detail {

/// Whether axis `a` of the input gives an output that reads input. One that does not hides what the
/// other axes do.
inline bool is_live(const Plan& plan, int a) {
  const int i = a - (plan.input_shape().size() - plan.spatial_rank());
  if (i < 0 || a >= plan.output_shape().size()) return true;
  if (plan.output_shape()[a] < 1) return false;
  if (!is_pooling(plan.operation())) return true;
  const PoolAxis& axis = PlanAccess::pool(plan).spatial(i);
  const auto reads = [&](Index j) { return axis.window(j).count > 0; };
  return find_window(axis.output, representatives(axis), reads) >= 0;
}

class CounterexampleSearch {
 public:
  /// `input.min` is a shape that both sides accept.
  CounterexampleSearch(const LayerOnTarget& expected, const LayerOnTarget& actual,
                       const ShapeRange& input, SizePatterns patterns, Format format)
      : expected_(expected),
        actual_(actual),
        input_(input),
        patterns_(std::move(patterns)),
        format_(format),
        live_(Dims::repeat(input.min.size(), 0)) {}

  Result<std::optional<Comparison>> run() {
    POOLPROOF_TRY(vary_each_axis(input_.min));
    Shape live = input_.min;
    for (int a = 0; a < live.size(); ++a)
      live[a] = max(live[a], live_[a] != 0 ? live_[a] : has_output_[a]);
    if (!smallest_ && live != input_.min) POOLPROOF_TRY(vary_each_axis(live));
    if (smallest_ || !incomplete_) return smallest_;
    return invalid({"actual"}, " is a layer over other axes than the expected one");
  }

 private:
  Status vary_each_axis(const Shape& centre) {
    for (int a = 0; a < centre.size(); ++a) POOLPROOF_TRY(vary(centre, a));
    return {};
  }

  /// Goes up axis `a` until a size differs. Layers that agree at two sizes a period apart grow
  /// alike, and so agree in the rest of that stretch.
  Status vary(Shape shape, int a) {
    const SizePattern& pattern = patterns_.axes[static_cast<std::size_t>(a)];
    Index budget = max_size_cases / patterns_.cost;
    for (Index next = input_.min[a]; next <= input_.max[a];) {
      const SizeSpan zone = zone_from(next, input_.max[a], pattern);
      for (shape[a] = zone.first; shape[a] <= min(zone.last, zone.first + 2 * pattern.period - 1);
           ++shape[a]) {
        if (--budget < 0) {
          return unsupported({"input", a}, " leaves more than ", max_size_cases,
                             " cases to decide; ask about a narrower range");
        }
        const Result<bool> differs = differs_at(shape, a);
        POOLPROOF_TRY(differs);
        if (*differs) return {};
      }
      next = zone.last + 1;
    }
    return {};
  }

  /// Whether `shape` gives a finding. One that a side does not accept gives none.
  Result<bool> differs_at(const Shape& shape, int varied) {
    const Result<Plan> a = plan(expected_.layer, shape, expected_.target, format_);
    const Result<Plan> b = plan(actual_.layer, shape, actual_.target, format_);
    for (const Result<Plan>* side : {&a, &b}) {
      if (!*side && side->error().kind() == ErrorKind::unsupported) return side->error();
    }
    if (!a || !b) return false;
    note_liveness(*a, varied);
    // A node takes an input without a batch axis for one of a lower rank.
    if (a->spatial_rank() != b->spatial_rank() && a->output_shape() == b->output_shape()) {
      incomplete_ = true;
      return false;
    }
    const Comparison comparison = ComparisonAccess::make(*a, b, b->evidence());
    if (!is_finding(comparison.verdict())) return false;
    // On a tie the later axis wins, whose shape is lexicographically first.
    if (!smallest_ || element_count(shape) <= element_count(smallest_->expected().input_shape()))
      smallest_ = comparison;
    return true;
  }

  void note_liveness(const Plan& planned, int a) {
    const Index size = planned.input_shape()[a];
    if (has_output_[a] == 0 && planned.output_shape()[a] > 0) has_output_[a] = size;
    if (live_[a] == 0 && is_live(planned, a)) live_[a] = size;
  }

  const LayerOnTarget& expected_;
  const LayerOnTarget& actual_;
  ShapeRange input_;
  SizePatterns patterns_;
  Format format_;
  Shape live_;                ///< Per axis, the least size that `is_live`; 0 until one is met.
  Shape has_output_ = live_;  ///< The same for the least size that gives any output.
  std::optional<Comparison> smallest_;
  bool incomplete_ = false;
};

}  // namespace detail

/// The smallest shape of `input` that `target` accepts for `layer`. It fails as `output_range`
/// does.
[[nodiscard]] inline Result<Shape> smallest_input(const Layer& layer, const ShapeRange& input,
                                                  const Target& target, Format format = {}) {
  const Result<detail::SizeGrid> grid = detail::size_grid(layer, input, target, target, format);
  POOLPROOF_TRY(grid);
  std::optional<Shape> smallest;
  detail::Rejections rejections;
  for (std::size_t cell = 0; cell < grid->cells(); ++cell) {
    const Shape shape = grid->smallest_shape(cell);
    if (smallest && element_count(*smallest) <= element_count(shape)) continue;
    const Result<Plan> planned = plan(layer, shape, target, format);
    if (planned) {
      smallest = shape;
    } else {
      POOLPROOF_TRY(rejections.add(planned.error()));
    }
  }
  if (!smallest) return rejections.reason();
  return *smallest;
}

/// The comparison at a shape of `input` at which two layers of one operation give a finding, or
/// nothing if they agree at every shape that both accept and that has no empty axis. The shape is a
/// smallest one, unless on the smallest input some axis has no output that reads input.
///
/// Each side's rules must treat the axes apart, as those of a layer's own framework do for
/// contiguous input. It fails if there is no shape that both accept, and otherwise as
/// `compare_every_size` does.
[[nodiscard]] inline Result<std::optional<Comparison>> find_counterexample(
    const LayerOnTarget& expected, const LayerOnTarget& actual, ShapeRange input,
    Format format = {}) {
  if (expected.layer.operation() != actual.layer.operation()) {
    return Error::invalid({"actual"}, " is another kind of layer than the expected one");
  }
  POOLPROOF_TRY(detail::check_shape_range(input));
  for (int a = 0; a < input.min.size(); ++a)
    input.min[a] = detail::min(detail::max(input.min[a], 1), input.max[a]);
  std::vector<detail::SizePatterns> patterns;
  for (const LayerOnTarget* side : {&expected, &actual}) {
    const Result<Shape> least = smallest_input(side->layer, input, side->target, format);
    POOLPROOF_TRY(least);
    input.min = *least;
    const auto own = detail::size_patterns(side->layer, input, side->target, side->target, format);
    POOLPROOF_TRY(own);
    patterns.push_back(*own);
  }
  POOLPROOF_TRY(plan(expected.layer, input.min, expected.target, format));
  detail::SizePatterns& both = patterns[0];
  both.cost = detail::max(both.cost, patterns[1].cost);
  for (std::size_t a = 0; a < both.axes.size(); ++a) {
    const detail::SizePattern& other = patterns[1].axes[a];
    both.axes[a].period = detail::common_period(both.axes[a].period, other.period);
    both.axes[a].irregular.insert(both.axes[a].irregular.end(), other.irregular.begin(),
                                  other.irregular.end());
  }
  return detail::CounterexampleSearch(expected, actual, input, std::move(both), format).run();
}

}  // namespace poolproof

#endif
