// Times the CUDA kernels beside cuDNN and beside a device-to-device copy of as many bytes.
//
// A benchmark is named WORKLOAD/xSCALE/TYPE/LAYOUT. Its time is poolproof's, and its counters hold
// the others' times and the ratios to them, in which more than 1 means that poolproof is faster.
#include <algorithm>
#include <cmath>
#include <exception>
#include <functional>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <poolproof/cuda.hpp>

#include "bench/workloads.hpp"
#include "cudnn.hpp"
#include "operands.hpp"
#include "timer.hpp"

namespace poolproof::bench {
namespace {

constexpr int rounds = 9;

bool failed = false;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Whether two results differ by no more than 16-bit rounding, so that one layer gave both.
bool agree(const std::vector<double>& ours, const std::vector<double>& theirs) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    error += (ours[i] - theirs[i]) * (ours[i] - theirs[i]);
    size += ours[i] * ours[i];
  }
  return std::sqrt(error / size) < 0.01;
}

void measure(benchmark::State& state, const Plan& plan, cudaStream_t stream) {
  const Operands operands(plan);
  const Replay ours(stream, operands.sets(), [&](Index set) {
    const View x = operands.input(set);
    const View y = operands.output(set);
    (plan.operation() == Operation::conv_transpose
         ? cuda::conv_transpose(plan, x, operands.weight(), {}, y, {stream})
         : cuda::pool(plan, x, y, {}, {stream}))
        .value();
  });
  const std::vector<double> expected = operands.sample();
  std::function<void(Index)> call;
  try {
    call = cudnn_call(plan, operands, stream);
    if (call) call(0);
  } catch (const std::runtime_error& refusal) {
    state.SetLabel(refusal.what());
    call = nullptr;
  }
  std::optional<Replay> cudnn;
  if (call) {
    cudnn.emplace(stream, operands.sets(), call);
    if (!agree(expected, operands.sample())) state.SetLabel("cuDNN's result differs");
  }
  const Replay copy(stream, operands.sets(), [&](Index set) { operands.queue_copy(set, stream); });

  std::vector<double> our_times;
  std::vector<double> cudnn_times;
  std::vector<double> copy_times;
  for (int round = 0; round < rounds; ++round) {
    our_times.push_back(ours.seconds());
    if (cudnn) cudnn_times.push_back(cudnn->seconds());
    copy_times.push_back(copy.seconds());
  }
  const double time = median(our_times);
  while (state.KeepRunning()) state.SetIterationTime(time);
  state.counters["GB/s"] = static_cast<double>(operands.bytes()) / time * 1e-9;
  state.counters["copy_us"] = median(copy_times) * 1e6;
  state.counters["vs_copy"] = median(copy_times) / time;
  if (!cudnn) return;
  state.counters["cudnn_us"] = median(cudnn_times) * 1e6;
  state.counters["vs_cudnn"] = median(cudnn_times) / time;
}

void add(const Workload& workload, Index scale, Format format, cudaStream_t stream) {
  const Result<Plan> plan = plan_of(workload, format.layout, scale, format.dtype);
  // PyTorch has no 16-bit avg_pool3d on the CPU, so there is no plan for one.
  if (!plan && plan.error().kind() == ErrorKind::refused) return;
  const std::string title = std::string(workload.name) + "/x" + std::to_string(scale) + "/" +
                            std::string(name(format.dtype)) + "/" +
                            std::string(name(format.layout));
  const auto run = [=](benchmark::State& state) {
    try {
      measure(state, *plan, stream);
    } catch (const std::exception& error) {
      failed = true;
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(title.c_str(), run)
      ->UseManualTime()
      ->Iterations(1)
      ->Unit(benchmark::kMicrosecond);
}

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  if (const Status usable = cuda::available(); !usable) {
    std::cout << "SKIPPED: " << usable.error().message() << '\n';
    return 77;
  }
  cudaDeviceProp device = {};
  require(cudaGetDeviceProperties(&device, 0));
  benchmark::AddCustomContext("gpu", device.name);
  benchmark::AddCustomContext("cudnn", cudnn_version());
  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream));
  for (const Index scale : {1, 16}) {
    for (const DType dtype : {DType::float32, DType::float16}) {
      for (const Workload& workload : all_workloads()) {
        add(workload, scale, {dtype, Layout::contiguous}, stream);
        add(workload, scale, {dtype, Layout::channels_last}, stream);
      }
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  return failed ? 1 : 0;
}

}  // namespace
}  // namespace poolproof::bench

int main(int argc, char** argv) { return poolproof::bench::run(argc, argv); }
