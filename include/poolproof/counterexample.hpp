// Two different layers held against each other at every size, as a node is against the layer that
// it was exported from. docs/every-size.md has the argument.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <poolproof/every_size.hpp>

namespace poolproof {

/// A layer, and whose rules it follows.
struct LayerOnTarget {
  Layer layer;
  Target target;
};

namespace detail {

class CounterexampleSearch {
 public:
  CounterexampleSearch(const LayerOnTarget& expected, const LayerOnTarget& actual, Format format)
      : expected_(expected), actual_(actual), format_(format) {}

  [[nodiscard]] const std::optional<Comparison>& smallest() const { return smallest_; }

  /// Whether some shape gave equal output shapes for layers that cannot be compared further.
  [[nodiscard]] bool is_incomplete() const { return incomplete_; }

  /// Whether `shape` gives a finding. One that a side does not accept gives none.
  Result<bool> differs_at(const Shape& shape) {
    const Result<Plan> a = plan(expected_.layer, shape, expected_.target, format_);
    const Result<Plan> b = plan(actual_.layer, shape, actual_.target, format_);
    for (const Result<Plan>* side : {&a, &b}) {
      if (!*side && side->error().kind() == ErrorKind::unsupported) return side->error();
    }
    if (!a || !b) return false;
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

  /// Varies axis `a` of `shape` up to `last`, until a size differs. Layers that agree at two sizes
  /// a period apart grow alike, and so agree in the rest of that stretch.
  Status vary(Shape shape, int a, Index last, const SizePattern& pattern, Index cost) {
    Index budget = max_size_cases / cost;
    for (Index next = shape[a] + 1; next <= last;) {
      const SizeSpan zone = zone_from(next, last, pattern);
      for (shape[a] = zone.first; shape[a] <= min(zone.last, zone.first + 2 * pattern.period - 1);
           ++shape[a]) {
        if (--budget < 0) {
          return unsupported({"input", a}, " leaves more than ", max_size_cases,
                             " cases to decide; ask about a narrower range");
        }
        const Result<bool> differs = differs_at(shape);
        POOLPROOF_TRY(differs);
        if (*differs) return {};
      }
      next = zone.last + 1;
    }
    return {};
  }

 private:
  const LayerOnTarget& expected_;
  const LayerOnTarget& actual_;
  Format format_;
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

/// The comparison at a smallest shape of `input` at which two layers of one operation give a
/// finding, or nothing if they agree at every shape that both accept and that has no empty axis.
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
  detail::CounterexampleSearch search(expected, actual, format);
  const Result<bool> at_once = search.differs_at(input.min);
  POOLPROOF_TRY(at_once);
  for (int a = 0; !*at_once && a < input.min.size(); ++a) {
    detail::SizePattern both = patterns[0].axes[static_cast<std::size_t>(a)];
    const detail::SizePattern& other = patterns[1].axes[static_cast<std::size_t>(a)];
    both.period = detail::common_period(both.period, other.period);
    both.irregular.insert(both.irregular.end(), other.irregular.begin(), other.irregular.end());
    POOLPROOF_TRY(search.vary(input.min, a, input.max[a], both,
                              detail::max(patterns[0].cost, patterns[1].cost)));
  }
  if (search.smallest() || !search.is_incomplete()) return search.smallest();
  return Error::invalid({"actual"}, " is a layer over other axes than the expected one");
}

}  // namespace poolproof
