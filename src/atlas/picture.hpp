// An example as a drawing.
#pragma once

#include <string>

#include "atlas/atlas.hpp"

namespace poolproof::atlas {

/// An SVG element with each side's windows over the padded input, along the axis that differs. For
/// ConvTranspose, each side's crop of the full-length output. page.css gives it its colours.
[[nodiscard]] std::string picture(const Example& example);

}  // namespace poolproof::atlas
