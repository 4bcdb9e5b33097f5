// Global averages in the cascaded orders, in either layout.
//
// Each output's taps form `lanes * ways` interleaved streams, and each stream is summed in
// segments. Threads side by side take neighbouring streams, which are neighbours in memory, and
// threads above each other take successive segments. The first row of threads folds each round's
// segment sums into its cascades while the next round is loaded.
#pragma once

#include "arithmetic.hpp"
#include "device.hpp"
#include "geometry.hpp"
#include "tap.hpp"

// The dispatch sees to it that offsets fit 32 bits.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace poolproof::detail::cuda_kernels {

template <class T>
struct PoolCascade {
  using W = Wide<T>;
  static constexpr int max_threads = 512;
  static constexpr int registers = sizeof(T) == 8 ? 128 : 40;

  const T* input;
  T* output;
  Quotient<T> quotient;
  int plane_size;
  int channels;         ///< In one cell; 1 for a contiguous tensor.
  Range summed;         ///< The channels that this launch sums.
  FastDivisor slab;     ///< The channels of one block.
  FastDivisor slabs;    ///< In one image.
  FastDivisor streams;  ///< In one block: `slab * lanes * ways`.
  int lanes;
  int ways;  ///< 1 or 4.
  int stream_size;
  int shift;  ///< A segment has 2^shift items.
  int slots;  ///< The segments of a stream that one round sums.
  int rounds;

  /// The values in shared memory: for each stream its sum, a leftover tap, and two rounds of slots.
  [[nodiscard]] constexpr int shared_values() const { return streams.value() * (2 + 2 * slots); }

  struct State {
    int stream;
    int slot;
    int target;     ///< Negative if the thread's channel does not exist.
    int first_tap;  ///< The stream's first tap, counted within its plane.
    int source;     ///< Where the plane starts in the input.
    Cascade<W> cascade;
    W rest;
  };

  [[nodiscard]] POOLPROOF_DEVICE State start(const Thread& thread) const {
    int slot = thread.index;
    const int stream = streams.take_digit(slot);
    int image = thread.block;
    int first_tap = stream;
    const int along = slabs.take_digit(image) * slab.value() + slab.take_digit(first_tap);
    const int channel = summed.begin + along;
    return {.stream = stream,
            .slot = slot,
            .target = along < summed.size ? image * channels + channel : -1,
            .first_tap = first_tap,
            .source = image * plane_size * channels + channel,
            .cascade = {},
            .rest = 0};
  }

  [[nodiscard]] POOLPROOF_DEVICE int phases(const State& /*state*/) const { return rounds + 2; }

  POOLPROOF_DEVICE void run(int phase, const Thread& thread, State& state) const {
    if (state.target < 0) return;
    W* const sums = thread.shared_as<W>() + state.stream;
    W* const leftovers = sums + streams.value();
    const auto round_slots = [&](int round) {
      return sums + (2 + round % 2 * slots) * streams.value();
    };
    if (phase < rounds) {
      const int left = stream_size * lanes * ways + state.first_tap;
      const bool keeps = phase == 0 && state.slot == 0 && left < plane_size;
      const T leftover = keeps ? input[state.source + left * channels] : T{};
      round_slots(phase)[state.slot * streams.value()] =
          sum_segment(state, phase * slots + state.slot);
      if (keeps) *leftovers = widen(leftover);
    }
    if (state.slot != 0 || phase == 0) return;
    if (phase <= rounds) fold(state, phase - 1, round_slots(phase - 1));
    if (phase == rounds) *sums = state.cascade.total(state.rest);
    if (phase > rounds && state.first_tap == 0) {
      output[state.target] = quotient.divide_by_fixed(join(sums, leftovers));
    }
  }

 private:
  [[nodiscard]] POOLPROOF_DEVICE W sum_segment(const State& state, int segment) const {
    constexpr int batch = 16;
    const int step = lanes * ways * channels;
    const int end = least((segment + 1) << shift, stream_size);
    W sum = 0;
    POOLPROOF_NO_UNROLL
    for (int first = segment << shift; first < end; first += batch) {
      const T* const from =
          kept(input + (state.source + state.first_tap * channels + first * step));
      Tap<T, 1> item[batch] = {};
      POOLPROOF_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (i < end - first) item[i] = Tap<T, 1>::at(from + i * step);
      }
      POOLPROOF_UNROLL
      for (const Tap<T, 1>& each : item) sum += each[0];
    }
    return sum;
  }

  POOLPROOF_DEVICE void fold(State& state, int round, const W* sums) const {
    const int first = round * slots;
    const int whole = (stream_size >> shift) - first;
    const int count = least(slots, whole);
    constexpr int batch = 8;  // Loads in flight. It divides the segments that make up one level.
    int i = 0;
    POOLPROOF_NO_UNROLL
    while (i < count) {
      if ((first + i) % batch != 0 || i + batch > count) {
        state.cascade.add(sums[i * streams.value()], first + i + 1, shift);
        ++i;
        continue;
      }
      POOLPROOF_UNROLL
      for (int j = 0; j < batch - 1; ++j) state.cascade.level[0] += sums[(i + j) * streams.value()];
      i += batch;
      state.cascade.add(sums[(i - 1) * streams.value()], first + i, shift);
    }
    if (whole < slots) state.rest = sums[whole * streams.value()];
  }

  /// Stream i of this output has its sum at `sums[i * slab]`, and so for leftover tap i.
  [[nodiscard]] POOLPROOF_DEVICE W join(const W* sums, const W* leftovers) const {
    const int step = slab.value();
    const int left = plane_size - stream_size * lanes * ways;
    const int left_in_lanes = left & -lanes;  // `lanes` is a power of two.
    W total = 0;
    POOLPROOF_NO_UNROLL
    for (int i = left_in_lanes; i < left; ++i) total += leftovers[i * step];
    POOLPROOF_NO_UNROLL
    for (int lane = 0; lane < lanes; ++lane) {
      W sum = sums[lane * step];
      POOLPROOF_UNROLL
      for (int way = 0; way < 3; ++way) {
        const int i = lane + way * lanes;
        if (i < left_in_lanes) sum += leftovers[i * step];
      }
      POOLPROOF_UNROLL
      for (int way = 1; way < 4; ++way) {
        if (way < ways) sum += sums[(lane + way * lanes) * step];
      }
      total += sum;
    }
    return total;
  }
};

}  // namespace poolproof::detail::cuda_kernels
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
