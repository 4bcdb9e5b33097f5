// One answer against one case.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "conformance/diagnosis.hpp"

namespace poolproof::conformance::internal {

/// A grade before the run as a whole has settled its diagnosis.
struct Assessment {
  Outcome outcome = Outcome::passed;
  std::string message{};
  std::vector<Suspect> suspects{};
  std::optional<Output> output{};  ///< A well-formed answer that differs.
};

[[nodiscard]] Assessment assess(const CaseData& test_case, const Answer& answer);

}  // namespace poolproof::conformance::internal
