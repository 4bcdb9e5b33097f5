// Times each workload as NAME/tuned, NAME/channels_last and NAME/reference, and as NAME/floor/N for
// each way of moving its bytes and doing nothing else. The floor is the best of those.
#include <functional>
#include <string>

#include <benchmark/benchmark.h>

#include <poolproof/cpu.hpp>

#include "cli/bench_floor.hpp"
#include "cli/bench_tensors.hpp"
#include "workloads.hpp"

namespace poolproof::bench {
namespace {

using cli::BenchTensors;

void add(const Workload& workload, const std::string& suffix, Layout layout,
         const std::function<Status(BenchTensors&)>& run) {
  const auto measure = [=](benchmark::State& state) {
    BenchTensors tensors = BenchTensors::make(plan_of(workload, layout).value()).value();
    for ([[maybe_unused]] const auto iteration : state) run(tensors).value();
    const Index elements = tensors.input().size() + tensors.output().size();
    state.SetBytesProcessed(state.iterations() * elements * Index{sizeof(float)});
  };
  const std::string name = workload.name + ("/" + suffix);
  benchmark::RegisterBenchmark(name.c_str(), measure)->Unit(benchmark::kMillisecond);
}

void add(const Workload& workload) {
  add(workload, "tuned", Layout::contiguous, [](BenchTensors& t) { return t.run(1); });
  add(workload, "channels_last", Layout::channels_last, [](BenchTensors& t) { return t.run(1); });
  add(workload, "reference", Layout::contiguous, [](BenchTensors& t) { return t.run_reference(); });
  for (int variant = 0; variant < cli::floor_variants; ++variant) {
    add(workload, "floor/" + std::to_string(variant), Layout::contiguous, [=](BenchTensors& t) {
      cli::run_floor(variant, t.input(), t.output());
      return Status();
    });
  }
}

}  // namespace
}  // namespace poolproof::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("instruction_set", std::string(poolproof::cpu::instruction_set()));
  for (const auto& workload : poolproof::bench::workloads()) poolproof::bench::add(workload);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
