// Everything an unpooling kernel needs.
#pragma once

#include <poolproof/core/conv_plan.hpp>
#include <poolproof/core/pool_plan.hpp>

namespace poolproof::detail {

/// The output starts as zeros, and each input, in row-major order, goes to the cell that its index
/// names. The kernel and the stride only decide the output's size.
struct UnpoolPlan {
  Index batch = 1;
  Index channels = 1;
  ConvAxis axis[3];  ///< Depth, height, width. A plan of lower rank uses the last ones.
  int rank = 0;
  Format format;
  Indexing indexing = Indexing::plane;  ///< Or `tensor`.
  bool skips_empty_output = false;      ///< Without an output cell, the indices are not looked at.

  /// Spatial axis `i` of the layer, for i in [0, rank).
  [[nodiscard]] constexpr const ConvAxis& spatial(int i) const { return axis[3 - rank + i]; }
  [[nodiscard]] constexpr ConvAxis& spatial(int i) { return axis[3 - rank + i]; }

  [[nodiscard]] constexpr Index output_plane() const {
    return axis[0].output * axis[1].output * axis[2].output;
  }

  /// Every index must be below this.
  [[nodiscard]] constexpr Index index_limit() const {
    return indexing == Indexing::plane ? output_plane() : batch * channels * output_plane();
  }
};

}  // namespace poolproof::detail
