#include "conformance/caller.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <exception>
#include <system_error>

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/prctl.h>
#endif

#include "conformance/internal.hpp"
#include "support/values.hpp"

namespace poolproof::conformance::internal {
namespace {

using Clock = std::chrono::steady_clock;

Answer call(const Kernel& kernel, const Case& test_case) {
#if defined(__cpp_exceptions)
  try {
    return kernel(test_case);
  } catch (const std::exception& exception) {
    return Answer::error(std::string("exception: ").append(exception.what()));
  }
#else
  return kernel(test_case);
#endif
}

/// What goes through the pipe in front of an answer's values, indices and reason.
struct Header {
  struct Part {
    bool is_there = false;
    Shape shape;
    Format format;
  };

  Access::Kind kind = Access::Kind::error;
  Shape shape;
  Part tensors[2];
  std::size_t reason_size = 0;
};

void send_bytes(int pipe, const void* data, std::size_t size) {
  for (const auto* next = static_cast<const char*>(data); size > 0;) {
    const ssize_t sent = write(pipe, next, size);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) _exit(1);
    next += sent;
    size -= static_cast<std::size_t>(sent);
  }
}

void send(int pipe, const Answer& answer) {
  const Tensor& values = Access::values(answer);
  const Tensor& indices = Access::indices(answer);
  const std::string& reason = Access::reason(answer);
  const auto part = [](const Tensor& t) {
    return Header::Part{!t.view().absent(), t.shape(), t.format()};
  };
  const Header header{
      Access::kind(answer), Access::shape(answer), {part(values), part(indices)}, reason.size()};
  send_bytes(pipe, &header, sizeof header);
  send_bytes(pipe, values.view().data(), values.size_in_bytes());
  send_bytes(pipe, indices.view().data(), indices.size_in_bytes());
  send_bytes(pipe, reason.data(), reason.size());
}

/// The child must never return into its copy of the caller, so any other exception ends it too.
[[noreturn]] void serve(const Kernel& kernel, std::span<const Case> cases, int pipe) noexcept {
  // A test framework's handlers would report the crash a second time.
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGINT, SIGTERM})
    std::signal(number, SIG_DFL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
#if defined(__linux__)
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  for (const Case& test_case : cases) {
    const Answer answer = call(kernel, Access::transient(test_case));
    std::fflush(nullptr);
    send(pipe, answer);
  }
  _exit(0);
}

Error system_error(const char* action) {
  return {ErrorKind::system,
          Cause::none,
          "isolate",
          "isolate cannot ",
          action,
          ": ",
          std::generic_category().message(errno)};
}

}  // namespace

Caller::Caller(const Kernel& kernel, std::span<const Case> cases, const Options& options)
    : kernel_(kernel), cases_(cases), options_(options) {
  if (!options.isolate)
    last_words_.emplace("  With the option `isolate`, a run goes on past crashes and hangs.\n");
}

Result<Answer> Caller::next(const Case& current) {
  const std::size_t position = position_++;
  if (last_words_) {
    last_words_->entering(current);
    Answer answer = call(kernel_, current);
    last_words_->leaving();
    return answer;
  }
  if (process_ < 0) POOLPROOF_TRY(start(position, cases_.size()));
  if (std::optional<Answer> answer = receive()) return *std::move(answer);
  std::string reason = stop();
  if (position > first_ && !timed_out_) {
    POOLPROOF_TRY(start(position, position + 1));
    if (receive()) reason += ", but not on this case alone: an earlier one may have damaged memory";
    stop();
  }
  return Answer::error(reason);
}

Status Caller::start(std::size_t first, std::size_t end) {
  int ends[2];
  if (pipe(ends) != 0) return system_error("make a pipe");
  for (const int descriptor : ends) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  std::fflush(nullptr);
  process_ = fork();
  if (process_ == 0) {
    close(ends[0]);
    serve(kernel_, cases_.subspan(first, end - first), ends[1]);
  }
  const Status status = process_ < 0 ? system_error("start a process") : Status();
  close(ends[1]);
  if (!status) close(ends[0]);
  pipe_ = ends[0];
  first_ = first;
  return status;
}

std::optional<Answer> Caller::receive() {
  timed_out_ = false;
  const auto deadline = Clock::now() + std::chrono::duration<double>(options_.timeout);
  const auto fill = [&](void* data, std::size_t size) {
    for (auto* next = static_cast<char*>(data); size > 0;) {
      const std::chrono::duration<double, std::milli> left = deadline - Clock::now();
      pollfd wait{pipe_, POLLIN, 0};
      const int ready = poll(&wait, 1, static_cast<int>(std::max(left.count(), 0.0)));
      timed_out_ = ready == 0;
      const ssize_t got = ready > 0 ? read(pipe_, next, size) : ready;
      if (got < 0 && errno == EINTR) continue;
      if (got <= 0) return false;
      next += got;
      size -= static_cast<std::size_t>(got);
    }
    return true;
  };
  Header header;
  if (!fill(&header, sizeof header)) return {};
  Tensor tensors[2];
  for (int i = 0; i < 2; ++i) {
    if (!header.tensors[i].is_there) continue;
    Result<Tensor> made = Tensor::zeros(header.tensors[i].shape, header.tensors[i].format);
    if (!made || !fill(made->view().data(), made->size_in_bytes())) return {};
    tensors[i] = *std::move(made);
  }
  std::string reason(header.reason_size, ' ');
  if (!fill(reason.data(), reason.size())) return {};
  return Access::make_answer(header.kind, header.shape, std::move(tensors[0]),
                             std::move(tensors[1]), std::move(reason));
}

std::string Caller::stop() {
  if (process_ < 0) return {};
  // A process that is already ending keeps its own status.
  kill(process_, SIGKILL);
  close(pipe_);
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  process_ = -1;
  if (timed_out_) return "no answer in " + support::number_text(options_.timeout) + " s";
  if (WIFEXITED(status))
    return "the process exited with status " + std::to_string(WEXITSTATUS(status));
  return "the process was killed by signal " + std::to_string(WTERMSIG(status)) + " (" +
         strsignal(WTERMSIG(status)) + ")";
}

}  // namespace poolproof::conformance::internal
