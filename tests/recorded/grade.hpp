// Holds the library against a recording.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "evaluate.hpp"
#include "recording.hpp"

namespace poolproof::recorded {

/// How many cases agreed, by the strongest thing that was compared, and which did not.
struct Grade {
  std::size_t bits = 0;
  std::size_t bounded = 0;  ///< Within the bound on rounding errors.
  std::size_t first_planes =
      0;                   ///< The same in the first plane, and stray elsewhere, as predicted.
  std::size_t shapes = 0;  ///< The plan promises no more for this data.
  std::size_t refusals = 0;
  std::size_t erratic = 0;  ///< The plan has a doubt, and the runtime failed or was wrong.
  std::size_t unknown = 0;  ///< The library has no rule, or warned of garbage in vain.
  std::vector<std::string> mismatches;
};

/// Adds to `grade` how one answer compares. Values must agree on each of the back ends.
void grade_case(const Case& c, const Recording& recording, const std::string& answer,
                const std::vector<Backend>& backends, Grade& grade);

/// The same for every answer of the recording.
[[nodiscard]] Grade grade(const Suite& suite, const Recording& recording,
                          const std::vector<Backend>& backends);

[[nodiscard]] Result<Plan> plan_case(const Case& c, const Target& target);

}  // namespace poolproof::recorded
