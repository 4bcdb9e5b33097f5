// Names the case on standard error if a kernel ends the process.
#pragma once

#include <cstddef>
#include <string>

#include <poolproof/conformance.hpp>

namespace poolproof::conformance::internal {

/// While one lives, a fatal signal, SIGINT, SIGTERM or a call of `exit` first writes what it was
/// last told, and then takes the course that it would have taken. Any threads may each hold one.
class LastWords {
 public:
  /// `advice` is a literal that ends the message.
  explicit LastWords(const char* advice);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();

  void entering(const Case& test_case);
  void leaving() const;

 private:
  const char* advice_;
  std::size_t slot_ = 0;
  std::string text_;
  std::string stack_;  ///< For the handler, if the thread has none and its own overflows.
};

}  // namespace poolproof::conformance::internal
