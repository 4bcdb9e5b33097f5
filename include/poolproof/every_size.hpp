// Comparisons and output shapes for a whole range of input shapes at once.
//
// The rules cut each axis into finitely many classes of sizes that behave alike, so one comparison
// per combination of classes decides every shape. docs/every-size.md has the argument.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <poolproof/analysis/size_condition.hpp>
#include <poolproof/analysis/size_patterns.hpp>
#include <poolproof/compare.hpp>

namespace poolproof {
namespace detail {
class RangeSurvey;
}  // namespace detail

/// How a target compares with the expected side over a range of input shapes. Shapes that the
/// expected side does not accept play no part.
class RangeComparison {
 public:
  /// The verdict at the smallest counterexample; without one, the worst that occurs.
  [[nodiscard]] Verdict verdict() const { return representative_.verdict(); }

  /// The cause of that verdict.
  [[nodiscard]] Cause cause() const { return representative_.cause(); }

  /// The worst verdict at any size.
  [[nodiscard]] Verdict worst() const { return worst_; }

  /// Whether the layer's translation into the other dialect changes with the size, as the ONNX
  /// node for adaptive pooling does. Each size is judged with its own node, so even without a
  /// finding, a model that holds one of them is wrong at other sizes.
  [[nodiscard]] bool node_varies() const { return node_varies_; }

  /// The evidence at the smallest counterexample; without one, the weakest that occurs.
  [[nodiscard]] Evidence evidence() const { return evidence_; }

  /// Of the shapes that give a finding, the one with the fewest elements; on a tie, the
  /// lexicographically first. Nothing if there is no finding at any size.
  [[nodiscard]] std::optional<Shape> smallest_counterexample() const {
    if (findings_.empty()) return {};
    return representative_.expected().input_shape();
  }

  /// The comparison at the smallest shape that gives `verdict()`.
  [[nodiscard]] const Comparison& representative() const { return representative_; }

  /// For each verdict and cause that is a finding at some size, the comparison at its smallest
  /// shape, smallest first.
  [[nodiscard]] const std::vector<Comparison>& findings() const { return findings_; }

  /// Where the findings are: "the same at every size", "differs at every size" or "differs when H
  /// mod 4 is not 0". It says "may differ" if all are `unknown`, and ends in "among other sizes" if
  /// it is too long to give in full. Where `node_varies()` is all that is amiss, it says that. The
  /// wording may change between releases.
  [[nodiscard]] const std::string& condition() const { return condition_; }

  /// At most 12 sizes of input axis `axis` that a test should try, in rising order: those of the
  /// findings, and a sample of each other behaviour. Empty if there is no such axis.
  [[nodiscard]] std::vector<Index> risky_sizes(int axis) const {
    const auto a = static_cast<std::size_t>(axis);
    return a < risky_sizes_.size() ? risky_sizes_[a] : std::vector<Index>{};
  }

 private:
  friend class detail::RangeSurvey;

  explicit RangeComparison(const Comparison& representative)
      : representative_(representative), evidence_(representative.evidence()) {}

  Comparison representative_;
  Evidence evidence_;
  Verdict worst_ = Verdict::identical;
  bool node_varies_ = false;
  std::vector<Comparison> findings_;
  std::string condition_;
  std::vector<std::vector<Index>> risky_sizes_;
};

namespace detail {

/// Remembers why shapes were not accepted, in case none is.
class Rejections {
 public:
  /// Fails if `error` is about poolproof's limits and not about the shape.
  Status add(const Error& error) {
    if (error.kind() == ErrorKind::unsupported) return error;
    // Later shapes are larger. A complaint about their channels says less than any other.
    if (!reason_ || error.attribute() != "input") reason_ = error;
    return {};
  }

  /// Requires a call of `add`.
  [[nodiscard]] const Error& reason() const { return *reason_; }

 private:
  std::optional<Error> reason_;
};

/// Gathers the comparison at the smallest shape of each cell into one answer.
class RangeSurvey {
 public:
  explicit RangeSurvey(const SizeGrid& grid) : grid_(grid), outcomes_(grid.cells()) {}

  [[nodiscard]] bool empty() const { return examples_.empty(); }

  /// Requires rising cells, so that the first of equally large shapes is the lexicographic first.
  void add(std::size_t cell, Index elements, const Comparison& comparison) {
    outcomes_[cell] = {true, comparison.verdict(), comparison.cause()};
    weakest_ = weaker(weakest_, comparison.evidence());
    const auto alike = std::find_if(examples_.begin(), examples_.end(), [&](const Example& known) {
      return known.comparison.verdict() == comparison.verdict() &&
             known.comparison.cause() == comparison.cause();
    });
    if (alike != examples_.end()) {
      if (alike->elements <= elements) return;
      examples_.erase(alike);
    }
    const auto larger = [&](const Example& known) { return known.elements > elements; };
    examples_.insert(std::find_if(examples_.begin(), examples_.end(), larger),
                     {elements, comparison});
  }

  /// Accepted shapes: both ends of each class of sizes, and an example of each outcome.
  [[nodiscard]] std::vector<Shape> probes() const {
    std::vector<bool> accepted(outcomes_.size());
    for (std::size_t cell = 0; cell < accepted.size(); ++cell)
      accepted[cell] = outcomes_[cell].accepted;
    std::vector<Shape> shapes = grid_.class_ends(accepted);
    for (const Example& example : examples_)
      shapes.push_back(example.comparison.expected().input_shape());
    return shapes;
  }

  /// Requires !empty().
  [[nodiscard]] RangeComparison answer(bool node_varies) const {
    const Comparison* chosen = &examples_.front().comparison;
    std::vector<Comparison> findings;
    for (const auto& [elements, comparison] : examples_) {
      if (findings.empty() && worse(chosen->verdict(), comparison.verdict()) != chosen->verdict())
        chosen = &comparison;
      if (is_finding(comparison.verdict())) findings.push_back(comparison);
    }
    RangeComparison result(*chosen);
    if (findings.empty()) result.evidence_ = weakest_;
    for (const Example& example : examples_) {
      result.worst_ = worse(result.worst_, example.comparison.verdict());
    }
    result.node_varies_ = node_varies;
    result.condition_ = ConditionWriter(grid_, outcomes_, axis_names(chosen->expected())).text();
    if (node_varies && findings.empty()) result.condition_ += ", but no one node serves them all";
    result.findings_ = std::move(findings);
    for (std::size_t a = 0; a < grid_.rank(); ++a) result.risky_sizes_.push_back(risky_sizes(a));
    return result;
  }

 private:
  struct Example {
    Index elements;
    Comparison comparison;
  };

  static std::string_view axis_names(const Plan& plan) {
    constexpr std::string_view names[] = {"NCL", "NCHW", "NCDHW"};
    const std::string_view all = names[plan.spatial_rank() - 1];
    return all.substr(all.size() - static_cast<std::size_t>(plan.input_shape().size()));
  }

  [[nodiscard]] std::vector<Index> risky_sizes(std::size_t a) const {
    constexpr std::size_t most = 12;
    std::vector<Index> sizes;
    const auto offer = [&](Index size) {
      const auto at = std::lower_bound(sizes.begin(), sizes.end(), size);
      if (sizes.size() < most && (at == sizes.end() || *at != size)) sizes.insert(at, size);
    };
    for (const Example& example : examples_) {
      offer(example.comparison.expected().input_shape()[static_cast<int>(a)]);
    }
    for (const Index size : telling_sizes(grid_, outcomes_, a)) offer(size);
    return sizes;
  }

  const SizeGrid& grid_;
  std::vector<CellOutcome> outcomes_;
  std::vector<Example> examples_;  ///< One per verdict and cause, smallest first.
  Evidence weakest_ = Evidence::measured;
};

/// Whether `layer` has other words in the other dialect at some of `shapes` than at the rest.
inline bool translation_varies(const Layer& layer, const std::vector<Shape>& shapes) {
  const auto translate = [&](const Shape& shape) -> std::optional<Layer> {
    const Result<Layer> other =
        layer.dialect() == Dialect::torch ? to_onnx(layer, shape) : to_torch(layer, shape);
    if (!other) return {};
    return *other;
  };
  const std::optional<Layer> first = translate(shapes.front());
  return std::any_of(shapes.begin(), shapes.end(),
                     [&](const Shape& shape) { return translate(shape) != first; });
}

/// Widens `hull` to hold `shape`.
inline Status widen(std::optional<ShapeRange>& hull, const Shape& shape) {
  if (!hull) hull = ShapeRange{shape, shape};
  if (hull->min.size() != shape.size()) {
    return unsupported({"input"}, " holds shapes whose outputs have ", hull->min.size(), " and ",
                       shape.size(), " axes, which no range can express");
  }
  for (int a = 0; a < shape.size(); ++a) {
    hull->min[a] = min(hull->min[a], shape[a]);
    hull->max[a] = max(hull->max[a], shape[a]);
  }
  return {};
}

}  // namespace detail

/// The target for a model that leaves open the axes which vary in `input`. The
/// functions below answer for it, since some runtimes read such a model otherwise.
[[nodiscard]] constexpr Target target_for_range(Target target, const Layer& layer,
                                                const ShapeRange& input) {
  const int rank = layer.dialect() == Dialect::torch ? layer.spatial_rank() : input.min.size() - 2;
  const int first = std::max(input.min.size() - rank, 0);
  for (int a = 0; a < std::min(input.min.size(), input.max.size()); ++a) {
    if (input.min[a] == input.max[a]) continue;
    target = a >= first       ? target.with_dynamic_axis(a - first)
             : a == first - 1 ? target.with_dynamic_channels()
                              : target.with_dynamic_batch();
  }
  return target;
}

/// Compares what two targets make of one layer at every shape of `input`. Any axis may vary.
///
/// It fails with the expected side's error if that accepts no shape of the range, and as
/// `unsupported` if a huge kernel, stride or padding leaves too many cases to decide.
[[nodiscard]] inline Result<RangeComparison> compare_every_size(const Layer& layer,
                                                                const ShapeRange& input,
                                                                const Target& expected,
                                                                const Target& actual,
                                                                Format format = {}) {
  const Result<detail::SizeGrid> grid = detail::size_grid(layer, input, expected, actual, format);
  POOLPROOF_TRY(grid);
  const Target baseline = target_for_range(expected, layer, input);
  const Target dynamic = target_for_range(actual, layer, input);
  detail::RangeSurvey survey(*grid);
  detail::Rejections rejections;
  for (std::size_t cell = 0; cell < grid->cells(); ++cell) {
    const Shape shape = grid->smallest_shape(cell);
    const Result<Comparison> comparison = compare(layer, shape, baseline, dynamic, format);
    if (comparison) {
      survey.add(cell, element_count(shape), *comparison);
    } else {
      POOLPROOF_TRY(rejections.add(comparison.error()));
    }
  }
  if (survey.empty()) return rejections.reason();
  const auto translates = [&](const Target& side) {
    return runtime_info(side).dialect != layer.dialect();
  };
  return survey.answer((translates(expected) || translates(actual)) &&
                       detail::translation_varies(layer, survey.probes()));
}

/// Compares the layer in its own framework, at the target's opset, with `target` at every shape.
[[nodiscard]] inline Result<RangeComparison> compare_every_size(const Layer& layer,
                                                                const ShapeRange& input,
                                                                const Target& target,
                                                                Format format = {}) {
  return compare_every_size(layer, input, own_target(layer, target.opset()), target, format);
}

/// The least and the greatest size of each output axis, over the shapes of `input` that `target`
/// accepts. An axis whose two sizes are equal is known. It fails as `compare_every_size` does.
[[nodiscard]] inline Result<ShapeRange> output_range(const Layer& layer, const ShapeRange& input,
                                                     const Target& target, Format format = {}) {
  const Result<detail::SizeGrid> grid = detail::size_grid(layer, input, target, target, format);
  POOLPROOF_TRY(grid);
  const Target dynamic = target_for_range(target, layer, input);
  std::vector<bool> accepted(grid->cells());
  detail::Rejections rejections;
  for (std::size_t cell = 0; cell < grid->cells(); ++cell) {
    const Result<Plan> planned = plan(layer, grid->smallest_shape(cell), dynamic, format);
    if (!planned) POOLPROOF_TRY(rejections.add(planned.error()));
    accepted[cell] = planned.ok();
  }
  // An output size follows from its own axis alone, and is monotonic within a class.
  std::optional<ShapeRange> hull;
  for (const Shape& shape : grid->class_ends(accepted)) {
    const Result<Shape> output = output_shape(layer, shape, dynamic, format);
    POOLPROOF_TRY(output);
    POOLPROOF_TRY(detail::widen(hull, *output));
  }
  if (!hull) return rejections.reason();
  return *hull;
}

/// The same in the layer's own framework.
[[nodiscard]] inline Result<ShapeRange> output_range(const Layer& layer, const ShapeRange& input) {
  return output_range(layer, input, own_target(layer), {default_dtype(layer)});
}

}  // namespace poolproof

#endif
