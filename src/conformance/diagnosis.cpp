#include "conformance/diagnosis.hpp"

#include <algorithm>

namespace poolproof::conformance::internal {
namespace {

using detail::PlanAccess;

/// A rival's plan for the case's own element type and way of numbering indices, which are no part
/// of the geometry that is looked for.
Plan in_terms_of(const Plan& rival, const Plan& expected) {
  Plan plan = retyped(rival, expected.format().dtype);
  if (!PlanAccess::is_pool(plan)) return plan;
  detail::PoolPlan pool = PlanAccess::pool(plan);
  pool.indexing = PlanAccess::pool(expected).indexing;
  return PlanAccess::make(pool, PlanAccess::provenance(plan));
}

/// The other conventions: at the claim's opset, then at those where the rules change.
std::vector<Target> rivals_of(const Target& claim, bool by_default) {
  std::vector<Target> rivals = all_targets(claim.opset(), claim.optimize());
  for (const int opset : {18, 19, 22, 10}) {
    if (opset == claim.opset()) continue;
    for (const Target& target : all_targets(opset, claim.optimize())) {
      if (info_of(target).dialect == Dialect::onnx) rivals.push_back(target);
    }
  }
  std::erase_if(rivals, [&](const Target& t) { return info_of(t).by_default != by_default; });
  return rivals;
}

std::vector<MatchingTarget> matching_targets(const Mistake& mistake, bool by_default) {
  const CaseData& c = mistake.test_case();
  const Plan expected = retyped(c.plan, c.plan.format().dtype);
  const bool wrong_shape = mistake.output().shape != c.plan.output_shape();
  std::vector<std::pair<Plan, bool>> tried;  // Most rivals agree, and need to be run only once.
  const auto gives_the_values = [&](const Plan& plan) {
    for (const auto& [earlier, fits] : tried) {
      if (!is_finding(difference(earlier, plan).first)) return fits;
    }
    return tried.emplace_back(plan, mistake.follows(plan)).second;
  };

  std::vector<MatchingTarget> found;
  for (const Target& target : rivals_of(c.claim, by_default)) {
    const Result<Plan> rival = plan_of(c.recipe, target, common_dtype(c.recipe));
    if (!rival || rival->output_shape() != mistake.output().shape) continue;
    if (!wrong_shape && rival->promise() == Promise::shape) continue;
    const Plan plan = wrong_shape ? *rival : in_terms_of(*rival, expected);
    const auto [verdict, cause] =
        difference(wrong_shape ? retyped(expected, common_dtype(c.recipe)) : expected, plan);
    if (!is_wrong_answer(verdict) || cause == Cause::empty_window) continue;
    if (!wrong_shape && !gives_the_values(plan)) continue;
    const bool only_the_claim_has_it = expected.shows(cause) && !plan.shows(cause);
    found.push_back({target, suspect_for(cause, !only_the_claim_has_it)});
  }
  return found;
}

}  // namespace

DType common_dtype(const Recipe& recipe) {
  return recipe.quantization ? recipe.format.dtype : DType::float32;
}

Suspect suspect_for(Cause cause, bool shows) {
  const CauseInfo& info = cause_info(cause);
  return {info.name, shows ? info.shows : info.lacks, info.catch_all};
}

bool Mistake::follows(const Plan& plan, Strictness strictness) const {
  return follows(plan, test_case_.operands(), strictness);
}

bool Mistake::follows(const Plan& plan, const Operands& operands, Strictness strictness) const {
  if (plan.output_shape() != output_.shape) return false;
  if (output_.values.empty()) return true;
  const bool has_planes = PlanAccess::is_pool(plan) && output_.shape[0] * output_.shape[1] > 1;
  if (has_planes && !follows_in_wrong_plane(plan, operands)) return false;
  const OutputChecker other(plan, operands);
  const std::vector<std::size_t> wrong = other.wrong_cells(output_, strictness);
  // Where a convention skips windows that hold input, what it puts there is the only sign of it.
  if (plan.shows(Cause::padded_windows_skipped)) return wrong.empty();
  return std::all_of(wrong.begin(), wrong.end(), [&](std::size_t i) { return other.is_empty(i); });
}

bool Mistake::follows_in_wrong_plane(const Plan& plan, const Operands& operands) const {
  const Plan one = plan.first_image();
  const Index plane = static_cast<Index>(wrong_cell_) / element_count(one.output_shape());
  const auto part = [&](const Cells& cells, const Shape& shape) {
    const auto first = cells.begin() + plane * element_count(shape);
    return Cells(first, first + element_count(shape));
  };
  const Output output{one.output_shape(), part(output_.values, one.output_shape())};
  Operands sample;
  sample.input = part(operands.input, one.input_shape());
  // Up to rounding, since the order of additions may depend on the channel.
  return Mistake(test_case_, output, nullptr).follows(one, sample, Strictness::rounding);
}

Suspects suspects_of(const Mistake& mistake) {
  if (const OutputChecker* checker = mistake.checker()) {
    const auto wrong = checker->wrong_cells(mistake.output(), Strictness::rounding);
    if (wrong.empty()) return {fine_faults(mistake)};
    if (std::all_of(wrong.begin(), wrong.end(), [&](auto i) { return checker->is_empty(i); })) {
      return {filler_faults(mistake)};
    }
  }
  std::vector<Suspect> suspects;
  const auto add = [&](const Suspect& suspect) {
    if (std::find(suspects.begin(), suspects.end(), suspect) == suspects.end()) {
      suspects.push_back(suspect);
    }
  };
  std::vector<MatchingTarget> targets = matching_targets(mistake, true);
  for (const MatchingTarget& match : targets) add(match.suspect);
  for (const Suspect& fault : coarse_faults(mistake)) add(fault);
  // Among so many more conventions one would often fit by chance, so they come last.
  if (std::ranges::all_of(suspects, &Suspect::vague)) {
    for (const MatchingTarget& match : matching_targets(mistake, false)) {
      add(match.suspect);
      targets.push_back(match);
    }
  }
  return {suspects, targets};
}

}  // namespace poolproof::conformance::internal
