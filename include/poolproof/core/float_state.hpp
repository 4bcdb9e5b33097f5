// Exact arithmetic, whatever the calling thread has set.
#pragma once

#include <cfenv>

namespace poolproof::detail {

/// For its lifetime, the thread rounds to nearest, keeps subnormals and does not trap. Linking any
/// part of a program with -ffast-math turns flush-to-zero on for the whole process.
class DefaultFloatState {
 public:
  DefaultFloatState() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatState() { std::fesetenv(&saved_); }

  DefaultFloatState(const DefaultFloatState&) = delete;
  DefaultFloatState(DefaultFloatState&&) = delete;
  DefaultFloatState& operator=(const DefaultFloatState&) = delete;
  DefaultFloatState& operator=(DefaultFloatState&&) = delete;

 private:
  std::fenv_t saved_{};
};

}  // namespace poolproof::detail
