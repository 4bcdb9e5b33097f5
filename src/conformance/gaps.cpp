// What a run could not look at, because the claim has no answer there.
#include <algorithm>
#include <set>

#include "conformance/catalogue.hpp"
#include "conformance/internal.hpp"

namespace poolproof::conformance::internal {

std::vector<Gap> gaps(const Report& report, const Target& claim, int suite_version) {
  // Many smaller cases are there for some convention to refuse them.
  constexpr Index least_cells = 128;
  if (suite_version < 2) return {};
  std::set<std::string> kernels;
  for (const Grade& grade : report.grades()) {
    if (grade.outcome() == Outcome::passed)
      kernels.insert(name_in("", Access::data(grade.test_case()).recipe));
  }
  std::vector<Gap> found;
  for (const Recipe& recipe : catalogue(info_of(claim).dialect, suite_version)) {
    if (element_count(recipe.input) < least_cells) continue;
    const Result<Plan> planned = plan_of(recipe, claim, recipe.format.dtype);
    if (planned || !kernels.contains(name_in("", recipe))) continue;
    auto gap = std::find_if(found.begin(), found.end(), [&](const Gap& other) {
      return other.reason.attribute() == planned.error().attribute();
    });
    if (gap == found.end()) gap = found.insert(gap, {0, recipe.name, planned.error()});
    ++gap->count;
  }
  return found;
}

}  // namespace poolproof::conformance::internal
