// Where a kernel is wrong, for mistakes that have no known cause.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "conformance/internal.hpp"

namespace poolproof::conformance::internal {

/// The least and the greatest coordinate of an output's wrong cells, along each axis.
struct Region {
  Shape shape;
  Dims first;
  Dims last;
};

/// Requires a cell. They are counted in N, C, spatial order.
[[nodiscard]] Region region_of(const Shape& shape, const std::vector<std::size_t>& cells);

/// What all the regions have in common: "only images from the second on". It may be empty.
[[nodiscard]] std::string common_place(const std::vector<Region>& regions);

/// What all the failed cases have that a passed one lacks: "only in float16, channels last".
[[nodiscard]] std::string common_traits(const std::vector<Case>& failed,
                                        const std::vector<Case>& passed);

}  // namespace poolproof::conformance::internal
