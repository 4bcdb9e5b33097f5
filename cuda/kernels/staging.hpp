// Copies from global to shared memory in whole vectors, whatever the alignment of the rows.
//
// An element's place in shared memory has the same misalignment as its source. A run of elements is
// then copied by rounding it outward to vector boundaries.
#pragma once

#include <poolproof/core/integer.hpp>

#include "device.hpp"
#include "geometry.hpp"

namespace poolproof::detail::cuda_kernels {

/// The least distance in shared memory between runs of `length` that lie `pitch` apart in global
/// memory. It keeps their misalignment, and no two of them share a vector.
template <class T>
Index staged_pitch(Index length, Index pitch) {
  constexpr Index vector = vector_size<T>;
  const Index shortest = length + vector - 1;
  return shortest + ((pitch - shortest) % vector + vector) % vector;
}

/// The most vectors that a run of `length` touches.
template <class T>
Index staged_vectors(Index length) {
  return ceil_div(length + vector_size<T> - 1, vector_size<T>);
}

/// A tensor in global memory, of which nothing outside [0, size) may be read.
template <class T>
struct Source {
  const T* data;
  int size;
  int skew;  ///< The misalignment of `data`.

  static Source of(const T* data, Index size) { return {data, to_int(size), misalignment(data)}; }

  [[nodiscard]] POOLPROOF_DEVICE int misalignment_at(int offset) const {
    return (offset + skew) & (vector_size<T> - 1);
  }

  /// Copies vector number `vector` of the run [from, from + length), if the run has that many.
  /// `to` is the place of the run's first element.
  POOLPROOF_DEVICE void stage(T* to, int from, int length, int vector) const {
    const int along = vector * vector_size<T> - misalignment_at(from);
    if (along >= length) return;
    if (from + along >= 0 && from + along + vector_size<T> <= size) {
      copy_vector(to + along, data + (from + along));
      return;
    }
    POOLPROOF_NO_UNROLL
    for (int i = most(along, 0); i < least(along + vector_size<T>, length); ++i) {
      to[i] = data[from + i];
    }
  }

  /// Copies one run, with all the threads of a block.
  POOLPROOF_DEVICE void stage_run(T* to, int from, int length, const Thread& thread) const {
    const int vectors = (misalignment_at(from) + length + vector_size<T> - 1) / vector_size<T>;
    POOLPROOF_NO_UNROLL
    for (int i = thread.index; i < vectors; i += thread.threads) stage(to, from, length, i);
  }
};

}  // namespace poolproof::detail::cuda_kernels
