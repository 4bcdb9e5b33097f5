// Two plans in, and a verdict with its cause and a witness out. No tensor is needed.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <poolproof/cause.hpp>
#include <poolproof/core/pool_difference.hpp>
#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/rules.hpp>

namespace poolproof {

/// How far a comparison could look. Later releases add to the end.
enum class Compared : std::uint8_t {
  nothing,  ///< The target refuses the layer.
  shapes,   ///< The output shapes, and no more.
  windows,  ///< Also what each output reads, but one side has no values.
  values,   ///< Also the values, to the bit or up to rounding as the verdict says.
};

/// The enumerator's spelling, as in JSON output.
[[nodiscard]] constexpr std::string_view name(Compared compared) {
  switch (compared) {
    case Compared::nothing:
      return "nothing";
    case Compared::shapes:
      return "shapes";
    case Compared::windows:
      return "windows";
    case Compared::values:
      return "values";
  }
  return {};
}

namespace detail {

struct Outcome {
  Verdict verdict = Verdict::identical;
  Cause cause = Cause::none;
  int axis = -1;
  Dims witness{};
};

/// Of the quirks that make this kind of difference, one that only the actual side has; else one
/// that only the expected side has; else one that both have. Among equals, priority decides.
constexpr Cause blame(const Plan& expected, const Plan& actual, Verdict verdict, Cause fallback) {
  Cause best = fallback;
  std::pair best_rank(-1, 0);
  const auto offer = [&](Cause cause) {
    const int side = !expected.shows(cause) ? 2 : !actual.shows(cause) ? 1 : 0;
    const std::pair rank(side, cause_info(cause).priority);
    if (cause_info(cause).verdict != verdict || cause_info(cause).beyond_windows) return;
    if (rank <= best_rank) return;
    best = cause;
    best_rank = rank;
  };
  PlanAccess::provenance(expected).quirks.for_each(offer);
  PlanAccess::provenance(actual).quirks.for_each(offer);
  return best;
}

constexpr Outcome other_shape(const Plan& expected, const Plan& actual, const Shape& a,
                              const Shape& b) {
  const int leading = expected.input_shape().size() - expected.spatial_rank();
  int first = 0;
  while (first < min(a.size(), b.size()) && a[first] == b[first]) ++first;
  const bool is_spatial = first >= leading && first - leading < expected.spatial_rank();
  return {Verdict::shape, blame(expected, actual, Verdict::shape, Cause::other_shape),
          is_spatial ? first - leading : -1};
}

/// A maximum that starts at an integer type's lowest value takes no tap of that value.
constexpr bool loses_indices(const PoolPlan& plan) {
  return plan.indexing != Indexing::none && !is_floating(plan.format.dtype) &&
         plan.start == Start::lowest;
}

/// Why two plans give other results on the same window, if they do.
constexpr Cause other_reduction(const PoolPlan& a, const PoolPlan& b) {
  if (!has_outputs(a)) return Cause::none;
  if (!a.quantizer.has_scales_of(b.quantizer)) return Cause::other_windows;
  if (a.indexing != Indexing::none && b.indexing != Indexing::none &&
      loses_indices(a) != loses_indices(b))
    return Cause::index_lost;
  if (a.reduction != Reduction::norm) return Cause::none;
  if (a.power != b.power || a.extreme != b.extreme) return Cause::other_windows;
  const bool even = whole_order(a.power).value_or(1) % 2 == 0;
  return even || a.magnitudes == b.magnitudes ? Cause::none : Cause::lp_signed_powers;
}

constexpr Outcome compare_pools(const Plan& expected, const Plan& actual) {
  const PoolPlan& a = PlanAccess::pool(expected);
  const PoolPlan& b = PlanAccess::pool(actual);
  const PoolDifference found = find_difference(a, b);
  if (const Cause cause = other_reduction(a, b);
      cause != Cause::none && found.verdict != Verdict::windows) {
    return {Verdict::windows, cause, 0, Dims::repeat(a.rank, 0)};
  }
  if (found.verdict != Verdict::windows &&
      actual.shows(Cause::first_image_only) != expected.shows(Cause::first_image_only)) {
    return {Verdict::windows, Cause::first_image_only, 0, Dims::repeat(a.rank, 0)};
  }
  if (found.verdict == Verdict::identical && actual.shows(Cause::indices_by_plane) &&
      a.indexing != Indexing::none && !expected.shows(Cause::indices_by_plane)) {
    return {Verdict::windows, Cause::indices_by_plane, 0, Dims::repeat(a.rank, 0)};
  }
  if (found.verdict == Verdict::identical) {
    const bool exact = expected.promise() == Promise::bits && actual.promise() == Promise::bits;
    const bool same = (exact || a.reduction == Reduction::maximum) && same_rounding(a, b);
    return same ? Outcome{} : Outcome{Verdict::rounding, Cause::arithmetic};
  }
  Outcome outcome{found.verdict, Cause::empty_window, found.axis - (3 - a.rank)};
  for (int x = 3 - a.rank; x < 3; ++x) outcome.witness.push_back(found.position[x]);
  // A quirk that mostly changes the size can also move windows or pads and leave the size alone.
  if (found.verdict == Verdict::divisor) {
    const Cause of_sizes = blame(expected, actual, Verdict::shape, Cause::other_divisor);
    outcome.cause = blame(expected, actual, Verdict::divisor, of_sizes);
  } else if (a.axis[found.axis].adaptive != b.axis[found.axis].adaptive) {
    outcome.cause = Cause::adaptive_windows;
  } else if (!found.filler) {
    const Cause of_sizes = blame(expected, actual, Verdict::shape, Cause::other_windows);
    outcome.cause = blame(expected, actual, Verdict::windows, of_sizes);
  }
  return outcome;
}

constexpr Outcome compare_convolutions(const Plan& expected, const Plan& actual) {
  const ConvPlan& a = PlanAccess::conv(expected);
  const ConvPlan& b = PlanAccess::conv(actual);
  for (int i = 0; i < a.rank; ++i) {
    const ConvAxis& x = a.spatial(i);
    const ConvAxis& y = b.spatial(i);
    const bool moves = (a.transposed ? x.input : x.output) > 1;
    const bool same = x.begin == y.begin && x.kernel == y.kernel && a.groups == b.groups &&
                      (!moves || x.stride == y.stride) &&
                      (x.kernel == 1 || x.dilation == y.dilation);
    if (same || element_count(expected.output_shape()) == 0) continue;
    const Cause of_sizes = blame(expected, actual, Verdict::shape, Cause::other_windows);
    return {Verdict::windows, blame(expected, actual, Verdict::windows, of_sizes), i,
            Dims::repeat(a.rank, 0)};
  }
  if (actual.shows(Cause::bias_misplaced) == expected.shows(Cause::bias_misplaced))
    return {Verdict::rounding, Cause::arithmetic};
  Dims witness = Dims::repeat(a.rank, 0);
  witness[0] = max(b.axis[0].missed_by_last_tap(), 0);
  return {Verdict::windows, Cause::bias_misplaced, 0, witness};
}

constexpr Outcome compare_unpooling(const Plan& expected, const Plan& actual) {
  if (PlanAccess::unpool(expected).index_limit() == PlanAccess::unpool(actual).index_limit() ||
      element_count(expected.input_shape()) == 0)
    return {};
  return {Verdict::windows, Cause::unpool_index_numbering, 0,
          Dims::repeat(expected.spatial_rank(), 0)};
}

/// Requires plans of one operation on one input shape.
constexpr Outcome compare_plans(const Plan& expected, const Plan& actual) {
  if (!actual.check_has_shape()) return {Verdict::unknown, actual.doubt()};
  if (!expected.check_has_shape()) return {Verdict::unknown, expected.doubt()};
  const Shape a = expected.output_shape();
  const Shape b = actual.output_shape();
  if (a != b && actual.doubt() != Cause::contradictory_text) {
    return other_shape(expected, actual, a, b);
  }
  const bool sizes_only =
      expected.promise() == Promise::shape || actual.promise() == Promise::shape;
  if (actual.doubt() != Cause::none) {
    // A dropped divisor_override is wrong however the open question is settled.
    if (actual.shows(Cause::divisor_override_dropped) && !sizes_only && a == b) {
      const Outcome outcome = compare_pools(expected, actual);
      if (outcome.cause == Cause::divisor_override_dropped) return outcome;
    }
    return {Verdict::unknown, actual.doubt()};
  }
  if (expected.promise() == Promise::shape && expected.doubt() != Cause::none) {
    return {Verdict::unknown, expected.doubt()};
  }
  if (sizes_only) return {};
  switch (operation_info(expected.operation()).family) {
    case Family::convolution:
      return compare_convolutions(expected, actual);
    case Family::unpooling:
      return compare_unpooling(expected, actual);
    case Family::pooling:
      break;
  }
  return compare_pools(expected, actual);
}

struct ComparisonAccess;

}  // namespace detail

/// How a target's answer compares with the expected one. `explain` in `<poolproof/text.hpp>` puts
/// it into a sentence.
class Comparison {
 public:
  /// Against a side that gives only sizes, `identical` means that the shapes are equal.
  [[nodiscard]] constexpr Verdict verdict() const { return outcome_.verdict; }
  [[nodiscard]] constexpr Cause cause() const { return outcome_.cause; }

  /// How far the verdict reaches: an `identical` that compared only shapes says nothing of values.
  [[nodiscard]] constexpr Compared compared() const {
    if (!actual_) return Compared::nothing;
    const Promise least = weaker(expected_.promise(), actual_->promise());
    if (least == Promise::shape || verdict() == Verdict::shape || verdict() == Verdict::unknown)
      return Compared::shapes;
    return has_values(least) ? Compared::values : Compared::windows;
  }

  /// How the target's answer, or its refusal, is known.
  [[nodiscard]] constexpr Evidence evidence() const { return evidence_; }

  /// For `divisor` and `windows`, the spatial position of an output that differs; otherwise empty.
  [[nodiscard]] constexpr const Dims& witness() const { return outcome_.witness; }

  /// For `windows` and `shape`, a spatial axis along which the two differ.
  [[nodiscard]] constexpr std::optional<int> axis() const {
    if (outcome_.axis < 0 || verdict() == Verdict::divisor) return {};
    return outcome_.axis;
  }

  [[nodiscard]] constexpr const Plan& expected() const { return expected_; }

  /// The target's plan, or for `refused` its reason.
  [[nodiscard]] constexpr const Result<Plan>& actual() const { return actual_; }

  /// Whether both sides report positions of maxima but number them differently, as PyTorch (per
  /// plane) and ONNX (over the whole tensor) do. Exporters convert them, so it is not a finding.
  [[nodiscard]] constexpr bool indices_renumbered() const {
    if (!actual_ || !expected_.has_indices() || !actual_->has_indices()) return false;
    const detail::PoolPlan& a = detail::PlanAccess::pool(expected_);
    const detail::PoolPlan& b = detail::PlanAccess::pool(*actual_);
    const auto differ = [&](Index plane, Index d, Index h, Index w) {
      const bool exists = plane < a.batch * a.channels && d < a.axis[0].input &&
                          h < a.axis[1].input && w < a.axis[2].input;
      return exists && a.index_of(plane, d, h, w) != b.index_of(plane, d, h, w);
    };
    return differ(1, 0, 0, 0) || differ(0, 1, 0, 0) || differ(0, 0, 1, 0) || differ(0, 0, 0, 1);
  }

 private:
  friend struct detail::ComparisonAccess;

  constexpr Comparison(const Plan& expected, const Result<Plan>& actual, Evidence evidence)
      : expected_(expected),
        actual_(actual),
        outcome_(actual ? detail::compare_plans(expected, *actual)
                        : detail::Outcome{Verdict::refused, refusal_cause(actual.error())}),
        evidence_(evidence) {}

  static constexpr Cause refusal_cause(const Error& error) {
    return error.cause() == Cause::none ? Cause::attribute_unsupported : error.cause();
  }

  Plan expected_;
  Result<Plan> actual_;
  detail::Outcome outcome_;
  Evidence evidence_;
};

namespace detail {

struct ComparisonAccess {
  static constexpr Comparison make(const Plan& expected, const Result<Plan>& actual,
                                   Evidence evidence) {
    return {expected, actual, evidence};
  }
};

}  // namespace detail

/// Compares two plans of one operation on one input. They may come from different layers.
///
/// The cost does not grow with the input's size. Where the specification leaves `expected` open,
/// the reading of ONNX's node tests is the baseline.
[[nodiscard]] constexpr Result<Comparison> compare(const Plan& expected, const Plan& actual) {
  if (expected.operation() != actual.operation() ||
      expected.spatial_rank() != actual.spatial_rank()) {
    return detail::invalid({"actual"},
                           " is a plan for another kind of layer than the expected one");
  }
  if (expected.input_shape() != actual.input_shape()) {
    return detail::invalid({"actual"}, " is a plan for input ", actual.input_shape(),
                           ", but the expected one is for ", expected.input_shape());
  }
  if (expected.format().dtype != actual.format().dtype) {
    return detail::invalid({"actual"}, " is a plan for ", name(actual.format().dtype),
                           ", but the expected one is for ", name(expected.format().dtype));
  }
  return detail::ComparisonAccess::make(expected, actual, actual.evidence());
}

/// Compares what two targets make of one layer. It fails if `expected` does not accept the layer,
/// or if the question is past poolproof's limits; a refusal by `actual` is a verdict.
[[nodiscard]] constexpr Result<Comparison> compare(const Layer& layer, const Shape& input,
                                                   const Target& expected, const Target& actual,
                                                   Format format = {}) {
  const Result<Plan> expected_plan = plan(layer, input, expected, format);
  POOLPROOF_TRY(expected_plan);
  const Result<Plan> answer = plan(layer, input, actual, format);
  if (!answer && (answer.error().kind() == ErrorKind::unsupported || actual.opset() < 1)) {
    return answer.error();
  }
  return detail::ComparisonAccess::make(*expected_plan, answer,
                                        answer ? answer->evidence() : evidence_of(actual));
}

/// Compares the layer in its own framework, at the target's opset, with `target`.
[[nodiscard]] constexpr Result<Comparison> compare(const Layer& layer, const Shape& input,
                                                   const Target& target, Format format = {}) {
  return compare(layer, input, own_target(layer, target.opset()), target, format);
}

}  // namespace poolproof

#endif
