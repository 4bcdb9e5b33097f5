// Which opsets and runtime versions a difference affects.
#pragma once

#include <string>
#include <vector>

#include "cli/explanation.hpp"

namespace poolproof::cli {

/// The targets as on the command line, with neighbouring releases as a range.
[[nodiscard]] std::string names_of(const std::vector<Target>& targets);

/// A table of the verdicts on `input` for every known target and opset, with alike ones joined.
[[nodiscard]] std::string verdict_table(const Explanation& explanation, const Shape& input);

}  // namespace poolproof::cli
