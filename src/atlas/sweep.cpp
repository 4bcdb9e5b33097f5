#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include <poolproof/every_size.hpp>
#include <poolproof/targets.hpp>

#include "atlas/atlas.hpp"
#include "atlas/subjects.hpp"
#include "atlas/wording.hpp"

namespace poolproof::atlas {
namespace {

struct Case {
  const Subject* subject = nullptr;
  Shape input;
};

/// What a case is held against at one opset.
struct Baseline {
  Target target;
  Plan plan;
};

/// Orders examples, best first: those that show the cause's own kind of difference, then
/// those with nothing else amiss, then by input elements, then by the sum of the attributes.
using Rank = std::tuple<bool, bool, Index, Index>;

/// A case that a cause hits at one opset.
struct Hit {
  Case where;
  int opset = 0;
  Rank rank;
};

/// Counts each case once, however often it is hit.
struct CaseCounter {
  Index count = 0;
  Index last = -1;

  void add(Index case_number) {
    if (std::exchange(last, case_number) != case_number) ++count;
  }
};

/// What the sweep has seen of one cause on one target against one baseline.
struct Sightings {
  CaseCounter cases;
  std::vector<Hit> smallest;  ///< One per opset that was hit.

  void offer(const Hit& hit) {
    for (Hit& known : smallest) {
      if (known.opset != hit.opset) continue;
      if (hit.rank < known.rank) known = hit;
      return;
    }
    smallest.push_back(hit);
  }
};

/// Dilation counts twice, as it is the hardest to picture.
Index attribute_sum(const Case& c) {
  detail::Node node;
  if (!detail::read_geometry(c.subject->layer, c.input, {}, node)) return 0;
  Index sum = node.ceil_mode + node.count_include_pad + (node.has_auto_pad() ? 1 : 0);
  for (const Dims& values : {node.kernel_shape, node.strides, node.pads, node.dilations,
                             node.dilations, node.output_padding, node.output_shape}) {
    for (const Index value : values) sum += detail::magnitude(value);
  }
  return sum;
}

/// Whether a comparison shows another kind of difference than its cause usually makes, or rounding
/// that is only not ruled out.
bool is_atypical(const Comparison& comparison) {
  if (comparison.cause() != Cause::arithmetic)
    return comparison.verdict() != kind(comparison.cause());
  return comparison.expected().promise() != Promise::bits ||
         comparison.actual()->promise() != Promise::bits;
}

/// Whether an empty output or a second cause would distract from a comparison's own cause.
bool is_muddled(const Comparison& comparison) {
  const auto has_more = [&](const Plan& plan) {
    const auto is_another = [&](Cause cause) {
      return cause != comparison.cause() && plan.shows(cause);
    };
    return std::any_of(all_causes.begin(), all_causes.end(), is_another) ||
           element_count(plan.output_shape()) <= 0 ||
           (plan.doubt() != Cause::none && plan.doubt() != comparison.cause());
  };
  return has_more(comparison.expected()) || (comparison.actual() && has_more(*comparison.actual()));
}

/// Where a cause's section stands in the reports. Catch-all causes close their kind.
std::tuple<std::ptrdiff_t, bool, int> place(Cause cause) {
  constexpr Verdict order[] = {Verdict::shape,   Verdict::windows, Verdict::divisor,
                               Verdict::unknown, Verdict::refused, Verdict::rounding};
  return {std::find(std::begin(order), std::end(order), kind(cause)) - order,
          cause_info(cause).catch_all, cause_info(cause).priority};
}

/// Whether a difference teaches nothing: that the text rounds unlike itself, or on a forbidden node
/// anything that is not about what makes it forbidden.
bool is_incidental(Cause cause, Framework baseline, Framework target) {
  if (baseline != default_runtime().framework())
    return cause == Cause::arithmetic && target == baseline;
  return cause == Cause::arithmetic || cause == Cause::opset_too_old ||
         cause == Cause::opset_too_new || !runtime_info(Target(target)).portable;
}

/// The opsets at which `target` takes the plainest of nodes.
Opsets loaded_opsets(const Target& target) {
  Opsets opsets;
  for (int opset = 1; opset <= newest_opset; ++opset) {
    opsets[static_cast<std::size_t>(opset)] = loads_opset(target.with_opset(opset));
  }
  return opsets;
}

/// The sizes at which an example's layer has a finding, with its batch and channels as they are.
std::string condition_of(const Example& example) {
  const Plan& expected = example.comparison.expected();
  ShapeRange range{expected.input_shape(), expected.input_shape()};
  for (int a = 2; a < range.min.size(); ++a) {
    range.min[a] = 1;
    range.max[a] = max_dynamic_extent;
  }
  const Result<RangeComparison> answer =
      compare_every_size(example.layer, range, example.expected, example.actual, expected.format());
  return answer && !answer->findings().empty() ? answer->condition() : std::string();
}

std::ptrdiff_t column_of(Framework baseline) {
  return std::find(std::begin(baselines), std::end(baselines), baseline) - baselines;
}

class Sweep {
 public:
  Sweep() : sightings_(all_causes.size() * std::size(baselines) * atlas_.targets.size()) {}

  void visit(const Case& c, const std::vector<int>& opsets) {
    const Index sum = attribute_sum(c);
    bool accepted = false;
    for (const int opset : opsets) {
      const std::optional<Baseline> expected = baseline_of(c, opset);
      if (!expected || opset < c.subject->oldest_opset) continue;
      accepted = true;
      for (std::size_t t = 0; t < atlas_.targets.size(); ++t) compare_on(c, sum, *expected, t);
    }
    if (accepted) ++atlas_.cases;
  }

  Atlas finish() && {
    for (const Cause cause : all_causes) {
      if (cases_[static_cast<int>(cause)].count > 0)
        atlas_.divergences.push_back(divergence(cause));
    }
    std::sort(atlas_.divergences.begin(), atlas_.divergences.end(),
              [](const auto& a, const auto& b) { return place(a.cause) < place(b.cause); });
    return std::move(atlas_);
  }

 private:
  /// Nothing if the baseline does not accept the case.
  [[nodiscard]] std::optional<Baseline> baseline_of(const Case& c, int opset) const {
    const auto under = [&](const Target& target) -> std::optional<Baseline> {
      const Result<Plan> planned = plan(c.subject->layer, c.input, target, c.subject->format);
      if (!planned) return {};
      return Baseline{target.with_opset(opset), *planned};
    };
    const std::optional<Baseline> own = under(own_target(c.subject->layer, opset));
    if (own || !c.subject->forbidden) return own;
    const auto newest =
        std::find_if(atlas_.targets.rbegin(), atlas_.targets.rend(), [&](const Target& target) {
          return target.framework() == default_runtime().framework() && under(target);
        });
    return newest == atlas_.targets.rend() ? std::nullopt : under(newest->with_opset(opset));
  }

  static Result<Comparison> compare_case(const Case& c, const Target& expected,
                                         const Target& actual) {
    return compare(c.subject->layer, c.input, expected, actual, c.subject->format);
  }

  Sightings& sightings(Cause cause, Framework baseline, std::size_t target) {
    const auto column = static_cast<std::size_t>(column_of(baseline));
    const std::size_t row = static_cast<std::size_t>(cause) * std::size(baselines) + column;
    return sightings_[row * atlas_.targets.size() + target];
  }

  void compare_on(const Case& c, Index sum, const Baseline& expected, std::size_t t) {
    const int opset = expected.target.opset();
    const Target target = atlas_.targets[t].with_opset(opset);
    const Framework baseline = expected.target.framework();
    if (runtime_info(target).dialect == Dialect::torch && target.framework() == baseline) return;
    const Result<Plan> actual = plan(c.subject->layer, c.input, target, c.subject->format);
    // Past poolproof's limits, such as a runtime whose integer types are not known.
    if (!actual && actual.error().kind() == ErrorKind::unsupported) return;
    // The evidence is left to the few comparisons that become examples.
    const Comparison found = detail::ComparisonAccess::make(expected.plan, actual, {});
    ++atlas_.comparisons;
    const Cause cause = found.cause();
    if (cause == Cause::none || is_incidental(cause, baseline, target.framework())) return;

    cases_[static_cast<int>(cause)].add(atlas_.cases);
    Sightings& seen = sightings(cause, baseline, t);
    seen.cases.add(atlas_.cases);
    seen.offer({c, opset, {is_atypical(found), is_muddled(found), element_count(c.input), sum}});
  }

  /// The opsets at which `cause` hits the case on `target` against `baseline`.
  [[nodiscard]] Opsets replay(const Case& c, Cause cause, Framework baseline,
                              const Target& target) const {
    Opsets opsets;
    for (int opset = 1; opset <= newest_opset; ++opset) {
      const std::optional<Baseline> expected = baseline_of(c, opset);
      if (!expected || expected->target.framework() != baseline) continue;
      const Result<Comparison> found = compare_case(c, expected->target, target.with_opset(opset));
      opsets[static_cast<std::size_t>(opset)] = found && found->cause() == cause;
    }
    return opsets;
  }

  /// The smallest hit; of equal ones, that nearest the default opset. Requires one.
  static const Hit& smallest_hit(const Sightings& seen) {
    const auto key = [](const Hit& hit) {
      return std::tuple(hit.rank, detail::magnitude(hit.opset - default_opset), hit.opset);
    };
    return *std::min_element(seen.smallest.begin(), seen.smallest.end(),
                             [&](const Hit& a, const Hit& b) { return key(a) < key(b); });
  }

  [[nodiscard]] Reach reach(Cause cause, Framework baseline, std::size_t t,
                            const Sightings& seen) const {
    const Target& target = atlas_.targets[t];
    const Hit& best = smallest_hit(seen);
    const Target expected = baseline_of(best.where, best.opset)->target;
    const Target actual = target.with_opset(best.opset);
    Reach result{
        baseline,
        t,
        seen.cases.count,
        loaded_opsets(target) & loaded_opsets(expected),
        {},
        {},
        {best.where.subject->layer, expected, actual, *compare_case(best.where, expected, actual)}};
    for (const Hit& hit : seen.smallest) {
      result.opsets |= replay(hit.where, cause, baseline, target);
      result.unoptimized_opsets |= replay(hit.where, cause, baseline, target.with_optimize(false));
    }
    return result;
  }

  Divergence divergence(Cause cause) {
    std::vector<Reach> reaches;
    std::optional<std::tuple<bool, bool, std::ptrdiff_t, int, Rank>> best;
    std::size_t chosen = 0;
    for (const Framework baseline : baselines) {
      for (std::size_t t = 0; t < atlas_.targets.size(); ++t) {
        const Sightings& seen = sightings(cause, baseline, t);
        if (seen.cases.count == 0) continue;
        reaches.push_back(reach(cause, baseline, t, seen));
        const Rank rank = smallest_hit(seen).rank;
        const std::tuple key(
            std::get<0>(rank), !runtime_info(atlas_.targets[t]).by_default, column_of(baseline),
            detail::ranked(reaches.back().example.comparison.evidence()).rank, rank);
        if (best && *best < key) continue;  // On a tie, the newest release.
        best = key;
        chosen = reaches.size() - 1;
      }
    }
    const Example example = reaches[chosen].example;
    return {cause, cases_[static_cast<int>(cause)].count, example, condition_of(example),
            std::move(reaches)};
  }

  Atlas atlas_{.targets = every_target(), .divergences = {}};
  CaseCounter cases_[all_causes.size()];
  std::vector<Sightings> sightings_;
};

}  // namespace

std::vector<int> telling_opsets() {
  int last_loaded = newest_opset;
  while (!loads_opset(default_runtime().with_opset(last_loaded))) --last_loaded;
  return {6, 9, 10, 18, 19, 22, last_loaded, newest_opset};
}

Atlas sweep(const SweepOptions& options) {
  const std::vector<Subject> all = subjects();
  Sweep state;
  Index done = 0;
  for (const Subject& subject : all) {
    for (const Shape& input : subject.inputs) state.visit({&subject, input}, options.opsets);
    if (options.progress) options.progress(++done, std::ssize(all));
  }
  return std::move(state).finish();
}

}  // namespace poolproof::atlas
