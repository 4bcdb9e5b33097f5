// Lets a command remove its unfinished output before a signal ends it.
#pragma once

namespace poolproof::support {

/// From now on SIGINT, SIGTERM and SIGHUP wait for every `UnfinishedOutput`, and then end the
/// process as they would have. It is for `main`: a library leaves signals to its caller.
void defer_interruptions();

/// Whether such a signal is waiting. A writer then fails, and so cleans up.
[[nodiscard]] bool is_interrupted();

/// Lives as long as something on disk would have to be removed after a failure.
class UnfinishedOutput {
 public:
  UnfinishedOutput() noexcept;
  UnfinishedOutput(const UnfinishedOutput&) = delete;
  UnfinishedOutput& operator=(const UnfinishedOutput&) = delete;
  ~UnfinishedOutput();
};

}  // namespace poolproof::support
