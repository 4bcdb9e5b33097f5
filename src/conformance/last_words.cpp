#include "conformance/last_words.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include <unistd.h>

namespace poolproof::conformance::internal {
namespace {

constexpr std::array signals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGINT, SIGTERM};
constexpr std::size_t most_runs = 64;
constexpr std::size_t stack_size = std::size_t{1} << 17U;

/// What the handler reads. The mutex guards all but `texts`.
struct Shared {
  std::mutex mutex;
  int holders = 0;
  std::array<bool, most_runs> taken{};
  std::array<std::atomic<const char*>, most_runs + 1> texts{};  ///< The last is never read.
  std::array<struct sigaction, signals.size()> previous{};
};

constinit Shared shared;

void speak() {
  for (std::size_t i = 0; i < most_runs; ++i) {
    const char* text = shared.texts[i].exchange(nullptr);
    if (text != nullptr && write(STDERR_FILENO, text, std::strlen(text)) < 0) return;
  }
}

void on_signal(int number, siginfo_t* info, void* context) {
  speak();
  for (std::size_t i = 0; i < signals.size(); ++i) {
    if (signals[i] != number) continue;
    const struct sigaction& earlier = shared.previous[i];
    if (earlier.sa_handler == SIG_DFL) {
      sigaction(number, &earlier, nullptr);
      std::raise(number);
    } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
      earlier.sa_sigaction(number, info, context);
    } else {
      earlier.sa_handler(number);
    }
  }
}

void install() {
  [[maybe_unused]] static const int registered = std::atexit(speak);
  for (std::size_t i = 0; i < signals.size(); ++i) {
    sigaction(signals[i], nullptr, &shared.previous[i]);
    if (shared.previous[i].sa_handler == SIG_IGN) continue;
    struct sigaction ours{};
    ours.sa_sigaction = on_signal;
    ours.sa_flags = SA_SIGINFO | SA_ONSTACK | (shared.previous[i].sa_flags & SA_RESTART);
    sigaction(signals[i], &ours, nullptr);
  }
}

/// A handler that the kernel has set meanwhile stays.
void uninstall() {
  for (std::size_t i = 0; i < signals.size(); ++i) {
    struct sigaction now{};
    sigaction(signals[i], nullptr, &now);
    if (now.sa_sigaction == on_signal) sigaction(signals[i], &shared.previous[i], nullptr);
  }
}

}  // namespace

LastWords::LastWords(const char* advice) : advice_(advice) {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack_.resize(stack_size);
    stack.ss_sp = stack_.data();
    stack.ss_size = stack_.size();
    stack.ss_flags = 0;
    sigaltstack(&stack, nullptr);
  }
  const std::scoped_lock lock(shared.mutex);
  while (slot_ < most_runs && std::exchange(shared.taken[slot_], true)) ++slot_;
  if (shared.holders++ == 0) install();
}

LastWords::~LastWords() {
  leaving();
  stack_t stack{};
  if (!stack_.empty() && sigaltstack(nullptr, &stack) == 0 && stack.ss_sp == stack_.data()) {
    stack.ss_flags = SS_DISABLE;
    sigaltstack(&stack, nullptr);
  }
  const std::scoped_lock lock(shared.mutex);
  if (slot_ < most_runs) shared.taken[slot_] = false;
  if (--shared.holders == 0) uninstall();
}

void LastWords::entering(const Case& test_case) {
  leaving();
  text_ = "\npoolproof: the kernel was stopped in case " + test_case.name() + "\n  " +
          test_case.line() + "\n" + advice_;
  shared.texts[slot_] = text_.c_str();
}

void LastWords::leaving() const { shared.texts[slot_] = nullptr; }

}  // namespace poolproof::conformance::internal
