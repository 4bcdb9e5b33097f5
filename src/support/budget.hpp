// What running a plan costs, and how much of that poolproof takes on.
#pragma once

#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>

namespace poolproof::support {

/// An upper bound on the taps that a kernel reads for this plan.
[[nodiscard]] double tap_count(const Plan& plan);

/// The bytes in the plan's input, weight, output and indices.
[[nodiscard]] double byte_count(const Plan& plan);

/// Refuses a plan that would take hours, or whose tensors, held `copies` times, do not fit in
/// memory.
Status check_affordable(const Plan& plan, int copies = 1);

}  // namespace poolproof::support
