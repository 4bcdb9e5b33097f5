#include "support/interruption.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace poolproof::support {
namespace {

std::atomic<int> unfinished_outputs = 0;
std::atomic<int> waiting_signal = 0;

void end_if_nothing_is_unfinished() {
  const int number = waiting_signal;
  if (number == 0 || unfinished_outputs > 0) return;
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void on_interruption(int number) {
  waiting_signal = number;
  end_if_nothing_is_unfinished();
}

}  // namespace

void defer_interruptions() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    // Without SA_RESTART, so that a write that waits for a pipe gives up.
    action = {};
    action.sa_handler = on_interruption;
    sigaction(number, &action, nullptr);
  }
}

bool is_interrupted() { return waiting_signal != 0; }

UnfinishedOutput::UnfinishedOutput() noexcept { ++unfinished_outputs; }

UnfinishedOutput::~UnfinishedOutput() {
  --unfinished_outputs;
  end_if_nothing_is_unfinished();
}

}  // namespace poolproof::support
