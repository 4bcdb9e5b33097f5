// ConvTranspose for groups of many channels, with no workspace.
//
// Outputs whose positions are equal modulo the stride use the same taps, so each such class is a
// matrix product with no zeros in it. A block takes a tile of output channels and cells of one
// class. Each round multiplies one tap's weights by the inputs for a run of input channels, from
// shared memory, while it fetches the next round's.
#pragma once

#include "arithmetic.hpp"
#include "conv_direct.hpp"
#include "device.hpp"
#include "geometry.hpp"

namespace poolproof::detail::cuda_kernels {

template <class T>
struct ConvTiled {
  using W = Wide<T>;
  static constexpr int max_threads = 256;
  static constexpr int registers = sizeof(W) == 8 ? 255 : 128;
  static constexpr int tile_channels = 32;
  static constexpr int tile_cells = 64;
  static constexpr int run_length = sizeof(W) == 8 ? 16 : 32;  ///< Input channels in a round.
  static constexpr int side = 4;  ///< A thread keeps side x side sums, over half of each run.
  static constexpr int cell_pitch = tile_cells + 8;  ///< Keeps stores in different banks.

  /// One round's operands. Shared memory holds two.
  struct Operands {
    alignas(sizeof(W) * side) W weight[run_length][tile_channels];
    alignas(sizeof(W) * side) W input[run_length][cell_pitch];
  };

  /// The sums over each half of the runs. They take the operands' place at the end.
  struct Halves {
    alignas(sizeof(W) * side) W sum[2][tile_channels][cell_pitch];
  };

  static constexpr int shared_bytes = to_int(most(2 * sizeof(Operands), sizeof(Halves)));

  ConvProblem<T> problem;
  FastDivisor cell_tiles;
  FastDivisor channel_tiles;
  FastDivisor groups;
  FastDivisor classes[3];
  FastDivisor class_size[3];  ///< The outputs in the largest class.

  struct State {
    AlignedTaps<int> taps[3];  ///< For this thread's cell.
    int at[3];                 ///< Its place in the output.
    int image;                 ///< Negative if it is past the output's edge.
    int group;
    int first_channel;  ///< The tile's, within its group.
    int rounds;
    int next_tap[3];
    int next_run;
    W sum[side][side];
  };

  [[nodiscard]] POOLPROOF_DEVICE State start(const Thread& thread) const {
    const ConvPlan& plan = problem.plan;
    State state = {};
    int rest = thread.block;
    int cell = cell_tiles.take_digit(rest) * tile_cells + cell_of(thread);
    state.first_channel = channel_tiles.take_digit(rest) * tile_channels;
    state.group = groups.take_digit(rest);
    state.rounds = (to_int(problem.group_inputs) + run_length - 1) / run_length;
    bool inside = true;
    POOLPROOF_UNROLL
    for (int a = 2; a >= 0; --a) {
      const int residue = classes[a].take_digit(rest);
      const int along = class_size[a].take_digit(cell);
      state.at[a] = residue + along * to_int(plan.axis[a].stride);
      state.taps[a] = problem.aligned_taps(a, residue);
      state.taps[a].source += along;
      state.rounds *= state.taps[a].count;
      inside = inside && state.at[a] < plan.axis[a].output;
    }
    state.image = inside && cell < plan.batch ? cell : -1;
    return state;
  }

  [[nodiscard]] POOLPROOF_DEVICE int phases(const State& state) const { return state.rounds + 3; }

  POOLPROOF_DEVICE void run(int phase, const Thread& thread, State& state) const {
    if (phase <= state.rounds) {
      auto* const operands = thread.shared_as<Operands>();
      Fetched fetched = {};
      if (phase < state.rounds) fetched = fetch(thread, state);
      if (phase > 0) multiply(thread, operands[(phase - 1) % 2], state);
      if (phase < state.rounds) put(thread, fetched, operands[phase % 2]);
    } else if (phase == state.rounds + 1) {
      share_sums(thread, state);
    } else {
      write(thread, state);
      state = {};  // The compiler cannot tell that this phase is the last, and would keep it all.
    }
  }

 private:
  /// The threads that fetch and write the same cell, each for every `sharers`-th channel.
  static constexpr int sharers = max_threads / tile_cells;
  static constexpr int weight_rows = max_threads / tile_channels;

  struct Fetched {
    T weight[run_length / weight_rows];
    T input[run_length / sharers];
  };

  // Neighbouring threads take what lies side by side in memory: cells, or channels.
  [[nodiscard]] POOLPROOF_DEVICE int cell_of(const Thread& thread) const {
    return problem.interleaved() ? thread.index / sharers : thread.index % tile_cells;
  }
  [[nodiscard]] POOLPROOF_DEVICE int channel_of(const Thread& thread) const {
    return problem.interleaved() ? thread.index % sharers : thread.index / tile_cells;
  }

  /// Loads the next round's operands, with zeros for what does not exist.
  POOLPROOF_DEVICE Fetched fetch(const Thread& thread, State& state) const {
    const ConvPlan& plan = problem.plan;
    const int inputs = to_int(problem.group_inputs);
    const int outputs = to_int(problem.group_outputs);
    const int first_input = state.group * inputs + state.next_run;
    const int run = inputs - state.next_run;
    int cell = 0;
    int tap = 0;
    bool real = state.image >= 0;
    POOLPROOF_UNROLL
    for (int a = 0; a < 3; ++a) {
      const int t = state.next_tap[a];
      const int source = state.taps[a].source - t * to_int(problem.steps[a].source);
      real = real && source >= 0 && source < to_int(plan.axis[a].input);
      cell = real ? cell * to_int(plan.axis[a].input) + source : 0;
      tap =
          tap * to_int(plan.axis[a].kernel) + state.taps[a].tap + t * to_int(problem.steps[a].tap);
    }
    advance(state);

    Fetched fetched;
    const int kernel_plane = to_int(plan.kernel_plane());
    const int channel = state.first_channel + thread.index % tile_channels;
    const int first_weight = (first_input * outputs + channel) * kernel_plane + tap;
    POOLPROOF_UNROLL
    for (int i = 0; i < run_length / weight_rows; ++i) {
      const int k = thread.index / tile_channels + i * weight_rows;
      fetched.weight[i] = channel < outputs && k < run
                              ? problem.weight[first_weight + k * outputs * kernel_plane]
                              : T{};
    }
    const int first = to_int(
        problem.offset(state.image, first_input, cell, plan.input_channels, plan.input_plane()));
    const int step = problem.interleaved() ? 1 : to_int(plan.input_plane());
    POOLPROOF_UNROLL
    for (int i = 0; i < run_length / sharers; ++i) {
      const int k = channel_of(thread) + i * sharers;
      fetched.input[i] = real && k < run ? problem.input[first + k * step] : T{};
    }
    return fetched;
  }

  /// Taps change fastest, because neighbouring taps share cache lines of both operands.
  POOLPROOF_DEVICE static void advance(State& state) {
    POOLPROOF_UNROLL
    for (int a = 2; a >= 0; --a) {
      if (++state.next_tap[a] < state.taps[a].count) return;
      state.next_tap[a] = 0;
    }
    state.next_run += run_length;
  }

  POOLPROOF_DEVICE void put(const Thread& thread, const Fetched& fetched, Operands& to) const {
    POOLPROOF_UNROLL
    for (int i = 0; i < run_length / weight_rows; ++i) {
      to.weight[thread.index / tile_channels + i * weight_rows][thread.index % tile_channels] =
          widen(fetched.weight[i]);
    }
    POOLPROOF_UNROLL
    for (int i = 0; i < run_length / sharers; ++i) {
      to.input[channel_of(thread) + i * sharers][cell_of(thread)] = widen(fetched.input[i]);
    }
  }

  /// The sums that a thread keeps.
  struct Patch {
    int half;
    int channel;
    int cell;
  };

  POOLPROOF_DEVICE static Patch patch_of(const Thread& thread) {
    constexpr int across = tile_channels / side;
    constexpr int per_half = max_threads / 2;
    return {thread.index / per_half, thread.index % across * side,
            thread.index % per_half / across * side};
  }

  POOLPROOF_DEVICE static void multiply(const Thread& thread, const Operands& from, State& state) {
    const Patch patch = patch_of(thread);
    POOLPROOF_UNROLL
    for (int step = 0; step < run_length / 2; ++step) {
      const int k = patch.half * (run_length / 2) + step;
      const Pack<W, side> weight = load<side>(&from.weight[k][patch.channel]);
      const Pack<W, side> input = load<side>(&from.input[k][patch.cell]);
      POOLPROOF_UNROLL
      for (int i = 0; i < side; ++i) {
        POOLPROOF_UNROLL
        for (int j = 0; j < side; ++j) {
          state.sum[i][j] = multiply_add(weight.item[i], input.item[j], state.sum[i][j]);
        }
      }
    }
  }

  POOLPROOF_DEVICE static void share_sums(const Thread& thread, const State& state) {
    const Patch patch = patch_of(thread);
    POOLPROOF_UNROLL
    for (int i = 0; i < side; ++i) {
      POOLPROOF_UNROLL
      for (int j = 0; j < side; ++j) {
        thread.shared_as<Halves>()->sum[patch.half][patch.channel + i][patch.cell + j] =
            state.sum[i][j];
      }
    }
  }

  POOLPROOF_DEVICE void write(const Thread& thread, const State& state) const {
    if (state.image < 0) return;
    const ConvPlan& plan = problem.plan;
    const Halves& halves = *thread.shared_as<Halves>();
    const Index at[3] = {state.at[0], state.at[1], state.at[2]};
    const Index cell = (at[0] * plan.axis[1].output + at[1]) * plan.axis[2].output + at[2];
    const int channels = least(tile_channels, to_int(problem.group_outputs) - state.first_channel);
    POOLPROOF_NO_UNROLL
    for (int i = channel_of(thread); i < channels; i += sharers) {
      const Index channel = state.group * problem.group_outputs + state.first_channel + i;
      W sum = halves.sum[0][i][cell_of(thread)] + halves.sum[1][i][cell_of(thread)];
      // A weight that is not finite makes NaN of the zeros that stand for missing input.
      if (is_nan(sum)) sum = problem.gather(state.image, channel, at);
      problem.output[problem.offset(state.image, channel, cell, plan.output_channels,
                                    plan.output_plane())] = problem.with_bias(sum, channel);
    }
  }
};

}  // namespace poolproof::detail::cuda_kernels
