// The part of the parameter space that the atlas sweeps.
#pragma once

#include <vector>

#include <poolproof/format.hpp>
#include <poolproof/layer.hpp>

namespace poolproof::atlas {

/// A layer, and the inputs to try it on.
struct Subject {
  Layer layer;
  std::vector<Shape> inputs;
  Format format{};
  bool forbidden = false;  ///< The specification does not allow this node, but a runtime may.
  int oldest_opset = 1;    ///< It is swept from this opset on.
};

[[nodiscard]] std::vector<Subject> subjects();

}  // namespace poolproof::atlas
