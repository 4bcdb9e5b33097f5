// The commonest ConvTranspose: 2-D, stride 2, and a square kernel of 2 to 4 taps a side.
//
// Before the crop, outputs 2m and 2m + 1 of an axis read only inputs m and m - 1. So a quad of 2 x
// 2 outputs uses every tap once, and a block that takes whole quads reads the weights just as they
// lie in memory. Each round multiplies a run of input channels while it fetches the next.
#pragma once

#include <cstddef>

#include "conv_direct.hpp"
#include "device.hpp"
#include "geometry.hpp"

namespace poolproof::detail::cuda_kernels {

template <class T, int Side>
struct ConvDoubling {
  using W = Wide<T>;
  static constexpr int max_threads = 128;
  static constexpr int registers = 168;
  static constexpr int tile_channels = 32;
  static constexpr int tile_quads = 64;
  static constexpr int run_length = Side == 4 ? 4 : 8;  ///< Input channels in a round.
  static constexpr int patch = 4;  ///< A thread sums this many quads of this many channels.
  static constexpr int taps = Side * Side;
  static constexpr int shifts = Side == 2 ? 1 : 4;  ///< The inputs that a quad reads.

  // What these pitches add keeps a warp's accesses in different banks.
  static constexpr int patch_pitch = patch * taps + (Side == 3 ? 0 : 4);
  static constexpr int weight_pitch = tile_channels / patch * patch_pitch + 16;
  static constexpr int input_pitch = shifts * tile_quads + 4;
  static constexpr int sum_pitch = 4 * tile_quads + 4;

  /// One round's operands. Shared memory holds two, and at the end the sums in their place.
  struct Operands {
    alignas(vector_bytes) W weight[std::size_t{run_length}][std::size_t{weight_pitch}];
    alignas(vector_bytes) W input[std::size_t{run_length}][std::size_t{input_pitch}];
  };

  static constexpr int shared_bytes =
      to_int(most(2 * sizeof(Operands), sizeof(W) * tile_channels * sum_pitch));

  ConvProblem<T> problem;  ///< The input channels of a group are a multiple of `run_length`.
  FastDivisor channel_tiles;
  FastDivisor groups;
  FastDivisor quads[2];  ///< Along the height and the width.
  int first_quad[2];
  Steps input_steps;  ///< Between channels, rows and columns.

  /// The pairs of a quad and an input channel that one thread fetches in a round.
  static constexpr int slots = run_length * tile_quads / max_threads;

  struct State {
    int first_quad;
    int group;
    int first_channel;  ///< The tile's, within its group.
    int source[std::size_t{slots}];
    unsigned real;               ///< A bit for each shift of each slot.
    W sum[patch][2][2 * patch];  ///< By channel, row of the quad, and column.
  };

  [[nodiscard]] POOLPROOF_DEVICE State start(const Thread& thread) const {
    const ConvPlan& plan = problem.plan;
    State state = {};
    int rest = thread.block;
    state.first_channel = channel_tiles.take_digit(rest) * tile_channels;
    state.group = groups.take_digit(rest);
    state.first_quad = rest * tile_quads;
    POOLPROOF_UNROLL
    for (int i = 0; i < slots; ++i) {
      const Slot slot = slot_of(thread, i);
      const Quad quad = quad_of(state.first_quad + slot.quad);
      const int channel = state.group * to_int(problem.group_inputs) + slot.channel;
      const int image = to_int(plan.input_channels * plan.input_plane() * quad.image);
      state.source[i] = input_steps.at(channel, quad.row, quad.column, image);
      POOLPROOF_UNROLL
      for (int shift = 0; shift < shifts; ++shift) {
        const bool real = quad.image < plan.batch &&
                          within(quad.row - shift / 2, plan.axis[1].input) &&
                          within(quad.column - shift % 2, plan.axis[2].input);
        state.real |= (real ? 1U : 0U) << (i * shifts + shift);
      }
    }
    return state;
  }

  [[nodiscard]] POOLPROOF_DEVICE int phases(const State& /*state*/) const { return rounds() + 3; }

  POOLPROOF_DEVICE void run(int phase, const Thread& thread, State& state) const {
    if (phase <= rounds()) {
      auto* const operands = thread.shared_as<Operands>();
      // The last round fetches once more what the one before did, which spares every round a
      // branch.
      const Fetched fetched = fetch(thread, state, least(phase, rounds() - 1) * run_length);
      if (phase > 0) multiply(thread, operands[(phase - 1) % 2], state);
      put(thread, fetched, operands[phase % 2]);
    } else if (phase == rounds() + 1) {
      share_sums(thread, state);
    } else {
      write(thread, state);
      state = {};  // The compiler cannot tell that this phase is the last, and would keep it all.
    }
  }

 private:
  static constexpr int row_fetchers = max_threads / run_length;  ///< Share one channel's weights.
  static constexpr int weights_each = tile_channels * taps / row_fetchers;
  static constexpr int patches_across = tile_channels / patch;

  struct Slot {
    int quad;
    int channel;
  };

  struct Quad {
    int image;
    int row;
    int column;
  };

  struct Fetched {
    T weight[std::size_t{weights_each}];
    T input[std::size_t{slots}][std::size_t{shifts}];
  };

  static constexpr bool within(Index position, Index size) {
    return position >= 0 && position < size;
  }

  [[nodiscard]] POOLPROOF_DEVICE int rounds() const {
    return to_int(problem.group_inputs) / run_length;
  }

  [[nodiscard]] POOLPROOF_DEVICE int channels(const State& state) const {
    return least(tile_channels, to_int(problem.group_outputs) - state.first_channel);
  }

  /// Neighbouring threads take what lies side by side in memory: quads, or channels.
  [[nodiscard]] POOLPROOF_DEVICE Slot slot_of(const Thread& thread, int i) const {
    const int number = thread.index + i * max_threads;
    if (problem.interleaved()) return {number / run_length, number % run_length};
    return {number % tile_quads, number / tile_quads};
  }

  [[nodiscard]] POOLPROOF_DEVICE Quad quad_of(int number) const {
    const int column = first_quad[1] + quads[1].take_digit(number);
    const int row = first_quad[0] + quads[0].take_digit(number);
    return {number, row, column};
  }

  /// Loads the operands of the input channels from `first` on, with zeros for what does not exist.
  [[nodiscard]] POOLPROOF_DEVICE Fetched fetch(const Thread& thread, const State& state,
                                               int first) const {
    Fetched fetched;
    const int row =
        state.group * to_int(problem.group_inputs) + first + thread.index / row_fetchers;
    const int along = thread.index % row_fetchers;
    const int weights = (row * to_int(problem.group_outputs) + state.first_channel) * taps;
    const T* const weight = kept(problem.weight + weights);
    const int left = channels(state) * taps - along;
    POOLPROOF_UNROLL
    for (int i = 0; i < weights_each; ++i) {
      fetched.weight[i] =
          i * row_fetchers < left ? weight[Index{along} + Index{i} * row_fetchers] : T{};
    }
    POOLPROOF_UNROLL
    for (int i = 0; i < slots; ++i) {
      POOLPROOF_UNROLL
      for (int shift = 0; shift < shifts; ++shift) {
        const bool real = (state.real & 1U << (i * shifts + shift)) != 0;
        const int source = input_steps.at(first, -(shift / 2), -(shift % 2), state.source[i]);
        fetched.input[i][shift] = real ? problem.input[source] : T{};
      }
    }
    return fetched;
  }

  POOLPROOF_DEVICE void put(const Thread& thread, const Fetched& fetched, Operands& to) const {
    W* const weight = &to.weight[thread.index / row_fetchers][thread.index % row_fetchers];
    POOLPROOF_UNROLL
    for (int i = 0; i < weights_each; ++i) {
      // Where patches are padded, each holds a whole number of these steps.
      const int step = i * row_fetchers;
      weight[step + step / (patch * taps) * (patch_pitch - patch * taps)] =
          widen(fetched.weight[i]);
    }
    POOLPROOF_UNROLL
    for (int i = 0; i < slots; ++i) {
      const Slot slot = slot_of(thread, i);
      POOLPROOF_UNROLL
      for (int shift = 0; shift < shifts; ++shift) {
        to.input[slot.channel][shift * tile_quads + slot.quad] = widen(fetched.input[i][shift]);
      }
    }
  }

  POOLPROOF_DEVICE static void multiply(const Thread& thread, const Operands& from, State& state) {
    const int first_weight = thread.index % patches_across * patch_pitch;
    const int first_input = thread.index / patches_across * patch;
    POOLPROOF_UNROLL
    for (int k = 0; k < run_length; ++k) {
      Pack<W, patch> input[std::size_t{shifts}];
      POOLPROOF_UNROLL
      for (int shift = 0; shift < shifts; ++shift) {
        input[shift] = load<patch>(&from.input[k][shift * tile_quads + first_input]);
      }
      POOLPROOF_UNROLL
      for (int first = 0; first < patch * taps; first += patch) {
        const Pack<W, patch> weight = load<patch>(&from.weight[k][first_weight + first]);
        POOLPROOF_UNROLL
        for (int i = 0; i < patch; ++i) {
          const int h = (first + i) % taps / Side;
          const int w = (first + i) % Side;
          POOLPROOF_UNROLL
          for (int quad = 0; quad < patch; ++quad) {
            W& sum = state.sum[(first + i) / taps][h % 2][2 * quad + w % 2];
            sum = multiply_add(weight.item[i], input[h / 2 * 2 + w / 2].item[quad], sum);
          }
        }
      }
    }
  }

  /// Lays out each channel's sums as two rows of outputs.
  POOLPROOF_DEVICE static void share_sums(const Thread& thread, const State& state) {
    const int first = thread.index % patches_across * patch * sum_pitch +
                      thread.index / patches_across * 2 * patch;
    POOLPROOF_UNROLL
    for (int i = 0; i < patch; ++i) {
      POOLPROOF_UNROLL
      for (int j = 0; j < 4 * patch; j += patch) {
        const int row = j / (2 * patch);
        const W* const sum = &state.sum[i][row][j % (2 * patch)];
        const int place = first + i * sum_pitch + row * 2 * tile_quads + j % (2 * patch);
        store(thread.shared_as<W>() + place, Pack<W, patch>{{sum[0], sum[1], sum[2], sum[3]}});
      }
    }
  }

  POOLPROOF_DEVICE void write(const Thread& thread, const State& state) const {
    const ConvPlan& plan = problem.plan;
    const int sharing = problem.interleaved() ? 3 : 0;  // 2^sharing threads write one cell.
    const Index first_channel = state.group * problem.group_outputs + state.first_channel;
    const int step = problem.interleaved() ? 1 : to_int(plan.output_plane());
    POOLPROOF_NO_UNROLL
    for (int place = thread.index >> sharing; place < 4 * tile_quads;
         place += max_threads >> sharing) {
      const Quad quad = quad_of(state.first_quad + place / 2 % tile_quads);
      const int row = 2 * quad.row + place / (2 * tile_quads);
      const int column = 2 * quad.column + place % 2;
      const Index at[3] = {0, row - plan.axis[1].begin, column - plan.axis[2].begin};
      if (quad.image >= plan.batch || !within(at[1], plan.axis[1].output) ||
          !within(at[2], plan.axis[2].output)) {
        continue;
      }
      const int target =
          to_int(problem.offset(quad.image, first_channel, at[1] * plan.axis[2].output + at[2],
                                plan.output_channels, plan.output_plane()));
      POOLPROOF_NO_UNROLL
      for (int i = thread.index & ((1 << sharing) - 1); i < channels(state); i += 1 << sharing) {
        W sum = thread.shared_as<W>()[i * sum_pitch + place];
        // A weight that is not finite makes NaN of the zeros that stand for missing input.
        if (is_nan(sum)) sum = problem.gather(quad.image, first_channel + i, at);
        problem.output[target + i * step] = problem.with_bias(sum, first_channel + i);
      }
    }
  }
};

}  // namespace poolproof::detail::cuda_kernels
