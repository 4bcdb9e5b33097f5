// The cells in which two plans differ, with both values on 1, 2, 3, ...
#pragma once

#include <string>

#include <poolproof/compare.hpp>

namespace poolproof::cli {

/// The first plane of both outputs side by side, under the two titles. Empty unless they differ and
/// both have values.
[[nodiscard]] std::string differing_cells(const Comparison& comparison, const std::string& here,
                                          const std::string& there);

}  // namespace poolproof::cli
