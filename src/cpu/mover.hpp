// Copies between a tensor and a tile.
#pragma once

#include "simd/kernels.hpp"

namespace poolproof::cpu {

/// Moves some channels of a tensor to and from a tile, where they are adjacent and of type T.
struct Mover {
  simd::CopyKernels kernels;
  Index element_size;
  bool planar;
  Index channel_step;  ///< In the tensor, and so is `cell_step`.
  Index cell_step;
  simd::Coding coding;

  /// Moves `cells` adjacent cells. `tensor` points at the first channel of the first.
  void read(const void* tensor, Index channels, Index cells, void* tile, Index pitch,
            Index ahead = 0) const {
    if (planar)
      return kernels.read_transposed(
          {tensor, channel_step, tile, pitch, channels, cells, ahead, coding});
    kernels.read({tensor, cell_step, tile, pitch, cells, channels, 0, coding});
  }
  void write(const void* tile, Index pitch, Index channels, Index cells, void* tensor) const {
    if (planar)
      return kernels.write_transposed(
          {tile, pitch, tensor, channel_step, cells, channels, 0, coding});
    kernels.write({tile, pitch, tensor, cell_step, cells, channels, 0, coding});
  }
};

}  // namespace poolproof::cpu
