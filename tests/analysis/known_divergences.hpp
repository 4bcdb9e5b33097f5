// Divergences that were known before the atlas: measured on the frameworks, or for TensorRT and the
// ONNX text read from them. The sweep knows nothing of this list, and has to find each by itself.
#pragma once

#include <optional>
#include <vector>

#include <poolproof/cause.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/target.hpp>

namespace poolproof::testing {

struct KnownDivergence {
  Layer layer;
  Shape input;
  Target target;
  Verdict verdict;
  Cause cause;
  std::optional<Target> spared{};    ///< A neighbour that has this cause on no layer at all.
  std::optional<Target> baseline{};  ///< For a node that its own framework forbids.
};

[[nodiscard]] std::vector<KnownDivergence> known_divergences();

}  // namespace poolproof::testing
