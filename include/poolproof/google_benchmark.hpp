// Registers a kernel with Google Benchmark. Link `poolproof::bench` and `benchmark::benchmark`.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>

#include <poolproof/bench.hpp>

namespace poolproof::bench {

/// Registers NAME/LABEL, NAME/poolproof and NAME/floor for each case. A case is set up and checked
/// when the first of them runs. If the kernel is wrong or declines, they end with that as an error.
inline void register_benchmarks(const Kernel& kernel, const std::vector<Case>& cases,
                                const Options& options = {}) {
  // One case's buffers at a time.
  const auto latest = std::make_shared<std::pair<std::size_t, std::optional<Result<Trial>>>>();
  const std::pair<std::string, Call Trial::*> contenders[] = {
      {options.label, &Trial::theirs}, {"poolproof", &Trial::ours}, {"floor", &Trial::floor}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    for (const auto& contender : contenders) {
      const auto measure = [=, test_case = cases[i],
                            member = contender.second](benchmark::State& state) {
        const auto fail = [&](std::string_view why) {
          state.SkipWithError(std::string(why).c_str());
        };
        std::optional<Result<Trial>>& trial = latest->second;
        if (std::exchange(latest->first, i) != i) trial.reset();
        if (!trial) trial = prepare(kernel, test_case, options);
        if (!*trial) return fail(trial->error().message());
        const Trial& ready = **trial;
        if (!ready.theirs)
          return fail(std::string(name(ready.grade.outcome())) + " " + ready.grade.message());
        if (!(ready.*member)) return fail("poolproof has no such kernel on this device");
        for ([[maybe_unused]] const auto iteration : state) {
          const Result<double> seconds = options.device->seconds(ready.*member);
          if (!seconds) {
            fail(seconds.error().message());
            break;
          }
          state.SetIterationTime(*seconds);
        }
        if (member != &Trial::theirs) return;
        const conformance::Grade again = ready.recheck();
        if (again.outcome() == conformance::Outcome::failed) fail(again.message());
      };
      const std::string title = cases[i].name() + "/" + contender.first;
      benchmark::RegisterBenchmark(title.c_str(), measure)
          ->UseManualTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
}

}  // namespace poolproof::bench

#endif
