// Where output sizes come from: ConvTranspose's formulas, and what a fixed window can express.
#pragma once

#include <string>

#include "cli/explanation.hpp"

namespace poolproof::cli {

/// A ConvTranspose plan's size formula, with each axis's numbers put in. Empty for other layers.
[[nodiscard]] std::string size_formula(const Layer& layer, const Plan& plan, const Target& target);

/// For adaptive pooling, the output sizes that one ONNX node can and cannot give on this input.
/// Empty for other layers.
[[nodiscard]] std::string expressible_sizes(const Layer& layer, const Plan& plan);

/// "H", "W" and so on, for spatial `axis` of `rank`.
[[nodiscard]] std::string axis_letter(int axis, int rank);

}  // namespace poolproof::cli
