// Calls a kernel on a list of cases, in this process or in a forked one.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <sys/types.h>

#include <poolproof/conformance.hpp>

#include "conformance/last_words.hpp"

namespace poolproof::conformance::internal {

class Caller {
 public:
  /// The arguments must outlive this object.
  Caller(const Kernel& kernel, std::span<const Case> cases, const Options& options);
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() { stop(); }

  /// The answer to the next of the cases, of which `current` is a copy. It fails only if no process
  /// can be started.
  [[nodiscard]] Result<Answer> next(const Case& current);

  /// Whether the last answer did not come in time.
  [[nodiscard]] bool timed_out() const { return timed_out_; }

 private:
  Status start(std::size_t first, std::size_t end);
  [[nodiscard]] std::optional<Answer> receive();

  /// Ends the process, and says how it ended.
  std::string stop();

  const Kernel& kernel_;
  std::span<const Case> cases_;
  const Options& options_;
  std::optional<LastWords> last_words_;
  std::size_t position_ = 0;
  std::size_t first_ = 0;  ///< The case that the process started with.
  pid_t process_ = -1;
  int pipe_ = -1;
  bool timed_out_ = false;
};

}  // namespace poolproof::conformance::internal
