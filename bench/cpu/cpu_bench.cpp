// Times each workload as NAME/tuned, NAME/channels_last and NAME/reference, and as NAME/floor/N for
// each way of moving its bytes and doing nothing else. The floor is the best of those.
#include <functional>
#include <string>

#include <benchmark/benchmark.h>

#include <poolproof/cpu.hpp>

#include "bench/floor.hpp"
#include "bench/workloads.hpp"
#include "bench/workspace.hpp"

namespace poolproof::bench {
namespace {

void add(const Workload& workload, const std::string& suffix, Layout layout,
         const std::function<Status(const Plan&, const Buffers&)>& run) {
  const auto measure = [=](benchmark::State& state) {
    const Plan plan = plan_of(workload, layout).value();
    const Workspace space = Workspace::of(plan).value();
    for ([[maybe_unused]] const auto iteration : state) run(plan, space.buffers()).value();
    const Index elements = space.buffers().input.size() + space.buffers().output.size();
    state.SetBytesProcessed(state.iterations() * elements * Index{sizeof(float)});
  };
  const std::string name = workload.name + ("/" + suffix);
  benchmark::RegisterBenchmark(name.c_str(), measure)->Unit(benchmark::kMillisecond);
}

void add(const Workload& workload) {
  const auto tuned = std::bind_front(&Device::run, cpu_device());
  add(workload, "tuned", Layout::contiguous, tuned);
  add(workload, "channels_last", Layout::channels_last, tuned);
  add(workload, "reference", Layout::contiguous, run_reference);
  for (int variant = 0; variant < floor_variants; ++variant) {
    add(workload, "floor/" + std::to_string(variant), Layout::contiguous,
        [=](const Plan&, const Buffers& buffers) {
          run_floor(variant, buffers.input, buffers.output);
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
  for (const auto& workload : poolproof::bench::all_workloads()) poolproof::bench::add(workload);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
