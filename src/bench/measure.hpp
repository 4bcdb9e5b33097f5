// The way in for kernels that do not write to our buffers, as those in Python.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include <poolproof/bench.hpp>

#include "bench/workspace.hpp"

namespace poolproof::bench {

/// A kernel that is set up for one case.
struct Contender {
  Call call{};
  std::function<Result<conformance::Answer>()> answer{};  ///< One more call, and what it gave.
};

using Enter = std::function<Contender(const Case&, const Workspace&)>;

[[nodiscard]] Result<Report> run_contender(const Enter& enter, const std::vector<Case>& cases,
                                           const Options& options);

/// The time of every call, shortest first, for each of `calls`. They take turns for about
/// `seconds`, so that a busy moment hits all. An empty call gets no times.
[[nodiscard]] Result<std::vector<std::vector<double>>> take_turns(Device& device,
                                                                  std::span<const Call> calls,
                                                                  double seconds);

Status check_seconds(double seconds);

}  // namespace poolproof::bench
