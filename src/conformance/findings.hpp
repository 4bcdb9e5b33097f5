// Gathers the mistakes of a run into findings.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "conformance/grading.hpp"

namespace poolproof::conformance::internal {

/// Runs the kernel on one more case. It gives nothing once no more calls should be made.
using Retrial = std::function<std::optional<Assessment>(const Case&)>;

/// Settles the diagnosis of each grade. With a `retrial`, it shrinks each failure.
[[nodiscard]] std::vector<Finding> find(const std::vector<Assessment>& assessments,
                                        std::vector<Grade>& grades, const Retrial& retrial);

}  // namespace poolproof::conformance::internal
