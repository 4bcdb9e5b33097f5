// How fast comparisons are decided, on one core.
#include <cstdint>
#include <vector>

#include <benchmark/benchmark.h>

#include <poolproof/every_size.hpp>
#include <poolproof/targets.hpp>

#include "atlas/atlas.hpp"
#include "atlas/subjects.hpp"

namespace {

using namespace poolproof;

/// The whole sweep as `poolproof atlas` runs it. An item is one target's plan and its comparison.
void atlas_sweep(benchmark::State& state) {
  std::int64_t comparisons = 0;
  while (state.KeepRunning()) comparisons += atlas::sweep().comparisons;
  state.SetItemsProcessed(comparisons);
}
BENCHMARK(atlas_sweep)->Unit(benchmark::kMillisecond);

/// The public `compare`, which plans both sides, on the same cases and targets at one opset.
void compare_layers(benchmark::State& state) {
  const std::vector<atlas::Subject> subjects = atlas::subjects();
  const std::vector<Target> targets = known_targets();
  std::int64_t comparisons = 0;
  while (state.KeepRunning()) {
    for (const atlas::Subject& subject : subjects) {
      for (const Shape& input : subject.inputs) {
        for (const Target& target : targets) {
          auto found = compare(subject.layer, input, target, subject.format);
          benchmark::DoNotOptimize(found);
          if (!found) break;
          ++comparisons;
        }
      }
    }
  }
  state.SetItemsProcessed(comparisons);
}
BENCHMARK(compare_layers)->Unit(benchmark::kMillisecond);

/// One layer with every axis unknown, batch and channels too.
void every_size(benchmark::State& state, const Layer& layer) {
  const int rank = layer.spatial_rank() + 2;
  const ShapeRange range{Shape::repeat(rank, 1), Shape::repeat(rank, max_dynamic_extent)};
  while (state.KeepRunning()) {
    auto answer = compare_every_size(layer, range, Target::onnxruntime({1, 26}));
    if (!answer) state.SkipWithError("no answer");
    benchmark::DoNotOptimize(answer);
  }
}

#define EVERY_SIZE(name, ...) \
  BENCHMARK_CAPTURE(every_size, name, __VA_ARGS__)->Unit(benchmark::kMillisecond)

EVERY_SIZE(avg_2d_k3_s2_p1, torch::avg_pool2d({3, 2, 1, true}));
EVERY_SIZE(avg_3d_k3_s2_p1, torch::avg_pool3d({3, 2, 1, true}));
EVERY_SIZE(avg_2d_k56, torch::avg_pool2d({.kernel_size = 56, .ceil_mode = true}));
EVERY_SIZE(max_2d_k13_s1_p6, torch::max_pool2d({13, 1, 6}));
EVERY_SIZE(adaptive_2d_to_7, torch::adaptive_avg_pool2d({7}));
EVERY_SIZE(adaptive_3d_to_4, torch::adaptive_avg_pool3d({4}));
EVERY_SIZE(conv_2d_k7_s2_p3, torch::conv2d({{64, 3, 7, 7}, 2, 3}));
EVERY_SIZE(conv_transpose_2d_k3_s2, torch::conv_transpose2d({{256, 256, 3, 3}, 2, 1, 1}));

}  // namespace

BENCHMARK_MAIN();
