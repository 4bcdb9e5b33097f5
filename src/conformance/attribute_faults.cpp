// Kernels that read an attribute wrongly, and then follow the claim.
#include <utility>

#include "conformance/diagnosis.hpp"

namespace poolproof::conformance::internal {
namespace {

struct AttributeFault {
  Suspect suspect;
  void (*edit)(Recipe&);
};

void mirror_same_padding(Recipe& r) {
  using onnx::AutoPad;
  if (r.auto_pad == AutoPad::same_upper) {
    r.auto_pad = AutoPad::same_lower;
  } else if (r.auto_pad == AutoPad::same_lower) {
    r.auto_pad = AutoPad::same_upper;
  }
}

const std::vector<AttributeFault>& all_attribute_faults() {
  static const std::vector<AttributeFault> all = {
      {suspect_for(Cause::ceil_mode_ignored), [](Recipe& r) { r.ceil_mode = 0; }},
      {suspect_for(Cause::ceil_mode_always), [](Recipe& r) { r.ceil_mode = 1; }},
      {suspect_for(Cause::count_include_pad_ignored),
       [](Recipe& r) { r.count_include_pad = false; }},
      {{"padding_always_counted", "always counts padding toward the divisor"},
       [](Recipe& r) { r.count_include_pad = true; }},
      {suspect_for(Cause::divisor_override_dropped), [](Recipe& r) { r.divisor_override.reset(); }},
      {suspect_for(Cause::output_padding_ignored),
       [](Recipe& r) { r.output_padding = Dims::repeat(r.rank(), 0); }},
      {suspect_for(Cause::output_shape_ignored),
       [](Recipe& r) {
         if (!r.is_pool()) r.output_size = {};
       }},
      {{"dilation_ignored", "ignores dilation"},
       [](Recipe& r) { r.dilations = Dims::repeat(r.rank(), 1); }},
      {{"same_padding_mirrored", "swaps SAME_UPPER and SAME_LOWER"}, mirror_same_padding},
      {{"auto_pad_ignored", "ignores auto_pad"},
       [](Recipe& r) { r.auto_pad = onnx::AutoPad::notset; }},
      {{"pads_swapped", "swaps the pads at the two ends of an axis"},
       [](Recipe& r) { std::swap(r.begins, r.ends); }},
      {{"end_pads_ignored", "pads the end of an axis like its beginning"},
       [](Recipe& r) { r.ends = r.begins; }},
      {{"storage_order_ignored", "ignores storage_order"},
       [](Recipe& r) { r.column_major = false; }}};
  return all;
}

/// What such a kernel computes. Nothing if it reads this case's layer as it is.
std::optional<Plan> faulty_plan(const CaseData& c, const AttributeFault& fault) {
  Recipe recipe = c.recipe;
  fault.edit(recipe);
  if (!has_words_for(recipe) || layer_of(recipe) == c.layer) return {};
  const DType dtype = recipe.format.dtype;
  Result<Plan> plan = plan_of(recipe, c.claim, dtype);
  // The misread layer may have an empty output, which the specification allows.
  if (!plan)
    plan = plan_of(recipe, defining_target(Dialect::onnx, newest_opset), common_dtype(recipe));
  if (!plan) return {};
  return retyped(*plan, dtype);
}

}  // namespace

std::vector<Suspect> attribute_faults_of(const Mistake& mistake) {
  std::vector<Suspect> fitting;
  for (const AttributeFault& fault : all_attribute_faults()) {
    const std::optional<Plan> plan = faulty_plan(mistake.test_case(), fault);
    if (plan && mistake.follows(*plan)) fitting.push_back(fault.suspect);
  }
  return fitting;
}

bool speaks_against(const CaseData& passed, const Suspect& suspect) {
  for (const AttributeFault& fault : all_attribute_faults()) {
    if (fault.suspect != suspect) continue;
    const std::optional<Plan> plan = faulty_plan(passed, fault);
    if (!plan) return false;
    const Verdict verdict = difference(retyped(passed.plan, plan->format().dtype), *plan).first;
    return has_values(passed.promise) ? is_finding(verdict) : verdict == Verdict::shape;
  }
  return false;
}

}  // namespace poolproof::conformance::internal
