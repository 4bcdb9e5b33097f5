// The maximum of a large plane under `Take::greater_or_nan`, in either layout.
//
// That rule picks the last NaN, or else the first of the greatest values, and so any threads may
// share a plane as long as each remembers where it found its candidate.
#pragma once

#include <cstdint>
#include <limits>

#include "arithmetic.hpp"
#include "device.hpp"
#include "geometry.hpp"
#include "reducers.hpp"
#include "tap.hpp"

// The dispatch sees to it that offsets fit 32 bits.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace poolproof::detail::cuda_kernels {

template <class T>
struct PoolGlobalMax {
  using W = Wide<T>;
  static constexpr int max_threads = 512;
  static constexpr int registers = 64;
  static constexpr int batch = 16;  ///< The loads in flight, and the candidates in one merge.

  struct Candidate {
    W value;
    int position;
  };

  Batch<T> tensors;
  Index plane_step;  ///< What each plane adds to the reported index.
  int plane_size;
  FastDivisor slab;   ///< The channels of one block.
  FastDivisor slabs;  ///< In one image.
  int slots;          ///< The threads that share a plane.

  struct State {
    int slot;
    int image;
    int channel;
  };

  [[nodiscard]] POOLPROOF_DEVICE State start(const Thread& thread) const {
    int slot = thread.index;
    int image = thread.block;
    const int channel = slabs.take_digit(image) * slab.value() + slab.take_digit(slot);
    return {slot, image, channel};
  }

  [[nodiscard]] POOLPROOF_DEVICE int phases(const State& /*state*/) const { return 3; }

  POOLPROOF_DEVICE void run(int phase, const Thread& thread, const State& state) const {
    if (state.channel >= tensors.channels) return;
    Candidate* const own = thread.shared_as<Candidate>() + thread.index;
    if (phase == 0) {
      *own = search(state);
    } else if (phase == 1 && state.slot < batch) {
      *own = merge(own, slots - state.slot, batch);
    } else if (phase == 2 && state.slot == 0) {
      const Candidate best = merge(own, least(slots, batch), 1);
      const int target = state.image * tensors.channels + state.channel;
      tensors.output[target] = narrow<T>(best.value);
      if (tensors.indices == nullptr) return;
      tensors.indices[target] = (tensors.first_plane + target) * plane_step + best.position;
    }
  }

 private:
  [[nodiscard]] POOLPROOF_DEVICE Candidate search(const State& state) const {
    const int source = state.image * plane_size * tensors.channels + state.channel;
    const T* const plane = kept(tensors.input + source);
    Candidate best = {-std::numeric_limits<W>::infinity(), 0};
    POOLPROOF_NO_UNROLL
    for (int first = state.slot; first < plane_size; first += batch * slots) {
      Tap<T, 1> tap[batch] = {};
      POOLPROOF_UNROLL
      for (int i = 0; i < batch; ++i) {
        const int at = first + i * slots;
        if (at < plane_size) tap[i] = Tap<T, 1>::at(plane + Index{at} * tensors.channels);
      }
      POOLPROOF_UNROLL
      for (int i = 0; i < batch; ++i) {
        const int at = first + i * slots;
        if (takes(Take::greater_or_nan, best.value, tap[i][0]) && at < plane_size) {
          best = {tap[i][0], at};
        }
      }
    }
    return best;
  }

  /// The best of every `step`-th of the `count` slots from `first` on.
  [[nodiscard]] POOLPROOF_DEVICE Candidate merge(const Candidate* first, int count,
                                                 int step) const {
    Candidate best = *first;
    for (int i = step; i < count; i += step) {
      const Candidate other = first[i * slab.value()];
      const bool is_later = other.position > best.position;
      const Candidate earlier = is_later ? best : other;
      const Candidate later = is_later ? other : best;
      best = takes(Take::greater_or_nan, earlier.value, later.value) ? later : earlier;
    }
    return best;
  }
};

}  // namespace poolproof::detail::cuda_kernels
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
