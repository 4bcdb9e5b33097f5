// One answer against one case.
#pragma once

#include <optional>
#include <string>

#include "conformance/diagnosis.hpp"
#include "conformance/location.hpp"

namespace poolproof::conformance::internal {

/// A grade before the run as a whole has settled its diagnosis.
struct Assessment {
  Outcome outcome = Outcome::passed;
  std::string message{};
  Suspects suspects{};
  std::optional<Region> region{};  ///< Of the cells that differ, if the shape is right.

  /// With the first suspect for a diagnosis.
  [[nodiscard]] Grade grade(const Case& test_case) const;
};

[[nodiscard]] Assessment assess(const CaseData& test_case, const Answer& answer);

/// An answer that has a shape, as cells. It fails if the answer is malformed.
[[nodiscard]] Result<Output> read_output(const CaseData& c, const Answer& answer);

}  // namespace poolproof::conformance::internal
