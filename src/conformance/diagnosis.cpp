#include "conformance/diagnosis.hpp"

#include <algorithm>

namespace poolproof::conformance::internal {
namespace {

using detail::PlanAccess;

struct Deeds {
  Cause cause;
  std::string_view shows;
  std::string_view lacks = "lacks a quirk of the claimed convention";
};

constexpr Deeds deeds[] = {
    {Cause::other_shape, "gives another shape"},
    {Cause::other_windows, "reads other inputs"},
    {Cause::other_divisor, "divides by another number"},
    {Cause::last_window_kept, "keeps a last window that starts beyond the input",
     "drops a last window that starts beyond the input"},
    {Cause::kernel_exceeds_input, "gives an output where the kernel exceeds the padded input",
     "gives no output where the kernel exceeds the padded input"},
    {Cause::same_ignores_dilation, "computes SAME padding for the undilated kernel",
     "computes SAME padding for the dilated kernel"},
    {Cause::ceil_mode_with_auto_pad, "applies ceil_mode on top of auto_pad",
     "ignores ceil_mode beside auto_pad"},
    {Cause::pads_with_auto_pad, "chooses otherwise between pads and auto_pad"},
    {Cause::size_in_float, "computes the output size in float32", "computes sizes exactly"},
    {Cause::output_padding_ignored, "ignores output_padding", "honours output_padding"},
    {Cause::output_shape_ignored, "ignores output_shape", "honours output_shape"},
    {Cause::same_transpose_short, "stops short of input size times stride with SAME padding",
     "gives input size times stride with SAME padding"},
    {Cause::same_transpose_long, "adds output_padding on top of SAME padding"},
    {Cause::inferred_axes_dropped, "loses the spatial axes of a small output_shape"},
    {Cause::negative_same_pad, "takes a negative SAME padding as a crop",
     "takes a negative SAME padding as zero"},
    {Cause::mirrored_crop, "splits an odd crop the other way round",
     "splits an odd crop the other way round"},
    {Cause::empty_window, "fills a window without input with another value"},
    {Cause::adaptive_windows, "uses one fixed kernel and stride for adaptive pooling"},
    {Cause::whole_kernel_divisor, "divides by the whole kernel",
     "leaves a window's overhang out of the divisor"},
    {Cause::wrong_pad_entry, "clips the divisor with another axis's entry of pads",
     "clips the divisor with each axis's own pad"},
    {Cause::divisor_override_dropped, "ignores divisor_override"},
    {Cause::count_include_pad_ignored, "never counts padding toward the divisor",
     "honours count_include_pad"},
};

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
std::vector<Target> rivals_of(const Target& claim) {
  std::vector<Target> rivals = all_targets(claim.opset(), claim.optimize());
  for (const int opset : {18, 19, 22, 10}) {
    if (opset == claim.opset()) continue;
    for (const Target& target : all_targets(opset, claim.optimize())) {
      if (target.framework() != Framework::torch) rivals.push_back(target);
    }
  }
  return rivals;
}

}  // namespace

Suspect suspect_for(Cause cause, bool shows) {
  const bool vague = cause <= Cause::other_divisor;
  for (const Deeds& entry : deeds) {
    if (entry.cause == cause) return {name(cause), shows ? entry.shows : entry.lacks, vague};
  }
  return {name(cause), "follows another convention"};
}

bool Mistake::follows(const Plan& plan, Strictness strictness) const {
  return follows(plan, test_case_.operands, strictness);
}

bool Mistake::follows(const Plan& plan, const Operands& operands, Strictness strictness) const {
  if (plan.output_shape() != output_.shape) return false;
  if (output_.values.empty()) return true;
  const Yardstick other(plan, operands);
  const std::vector<std::size_t> wrong = other.wrong_cells(output_, strictness);
  return std::all_of(wrong.begin(), wrong.end(), [&](std::size_t i) { return other.is_empty(i); });
}

std::vector<Lookalike> lookalikes(const Mistake& mistake) {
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

  std::vector<Lookalike> found;
  for (const Target& target : rivals_of(c.claim)) {
    const Result<Plan> rival = plan_of(c.recipe, target, DType::float32);
    if (!rival || rival->output_shape() != mistake.output().shape) continue;
    if (!wrong_shape && rival->promise() == Promise::shape) continue;
    const Plan plan = wrong_shape ? *rival : in_terms_of(*rival, expected);
    const auto [verdict, cause] =
        difference(wrong_shape ? retyped(expected, DType::float32) : expected, plan);
    if (!is_finding(verdict) || verdict > Verdict::shape || cause == Cause::empty_window) continue;
    if (!wrong_shape && !gives_the_values(plan)) continue;
    const bool only_the_claim_has_it = PlanAccess::provenance(expected).quirks.contains(cause) &&
                                       !PlanAccess::provenance(plan).quirks.contains(cause);
    found.push_back({target, suspect_for(cause, !only_the_claim_has_it)});
  }
  return found;
}

std::vector<Suspect> suspects_of(const Mistake& mistake) {
  if (const Yardstick* yardstick = mistake.yardstick()) {
    const auto wrong = yardstick->wrong_cells(mistake.output(), Strictness::rounding);
    if (wrong.empty()) return fine_faults(mistake);
    if (std::all_of(wrong.begin(), wrong.end(), [&](auto i) { return yardstick->is_empty(i); })) {
      return filler_faults(mistake);
    }
  }
  std::vector<Suspect> suspects;
  const auto add = [&](const Suspect& suspect) {
    if (std::find(suspects.begin(), suspects.end(), suspect) == suspects.end()) {
      suspects.push_back(suspect);
    }
  };
  for (const Lookalike& lookalike : lookalikes(mistake)) add(lookalike.suspect);
  for (const Suspect& fault : coarse_faults(mistake)) add(fault);
  return suspects;
}

}  // namespace poolproof::conformance::internal
