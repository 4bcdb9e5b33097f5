#include "threads.hpp"

#include <atomic>
#include <cfenv>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <unistd.h>

#include <poolproof/core/float_state.hpp>
#include <poolproof/core/integer.hpp>

// The caller may use another version of Eigen, or other flags, so ours gets symbols of its own.
#define Eigen poolproof_eigen  // NOLINT(readability-identifier-naming)
#define EIGEN_DONT_VECTORIZE
#include <unsupported/Eigen/CXX11/ThreadPool>

namespace poolproof::cpu {
namespace {

/// Eigen's pool hangs if a thread fails to start. Here such a worker is merely absent.
struct Environment : Eigen::StlThreadEnvironment {
  // NOLINTNEXTLINE(readability-identifier-naming): Eigen's name.
  static EnvThread* CreateThread(std::function<void()> body) {
#if defined(__cpp_exceptions)
    try {
      return new EnvThread(std::move(body));
    } catch (const std::exception&) {
      return nullptr;
    }
#else
    return new EnvThread(std::move(body));
#endif
  }
};

using Pool = Eigen::ThreadPoolTempl<Environment>;

/// The workers of one process. It is never destroyed, so that calls stay safe during exit.
struct Workers {
  pid_t process = getpid();
  std::mutex mutex;
  std::shared_ptr<Pool> pool;
  Workers* inherited = nullptr;  ///< Keeps a leak checker quiet after fork().
};

/// The pool that all calls share, grown to at least `size` workers.
std::shared_ptr<Pool> shared_pool(int size) {
  static std::atomic<Workers*> current = nullptr;
  Workers* workers = current.load();
  // The child of a fork() has none of its parent's threads, and starts afresh.
  if (workers == nullptr || workers->process != getpid()) {
    auto fresh = std::make_unique<Workers>();
    fresh->inherited = workers;
    if (current.compare_exchange_strong(workers, fresh.get())) workers = fresh.release();
  }
  const std::scoped_lock lock(workers->mutex);
  if (!workers->pool || workers->pool->NumThreads() < size) {
    workers->pool = std::make_shared<Pool>(size);
  }
  return workers->pool;
}

/// Ranges that threads claim one by one. The caller waits only for ranges that were claimed, so a
/// busy or absent worker delays nobody. One that arrives late finds none, and never touches `work`.
class Job {
 public:
  Job(Index count, Index range, const Work& work) : count_(count), range_(range), work_(work) {}

  void help() {
    const detail::DefaultFloatState state;
    std::feclearexcept(FE_INVALID);
    for (Index first = 0; (first = next_.fetch_add(range_)) < count_;) {
      const Index last = detail::min(first + range_, count_);
      if (!work_(first, last)) failed_ = true;
      if (std::fetestexcept(FE_INVALID) != 0) invalid_ = true;
      if (done_.fetch_add(last - first) + (last - first) == count_) done_.notify_one();
    }
  }

  bool wait() {
    // Waking from sleep can take longer than the last range does.
    constexpr int yields = 256;
    for (int i = 0; i < yields && done_ != count_; ++i) std::this_thread::yield();
    for (Index seen = 0; (seen = done_) != count_;) done_.wait(seen);
    if (invalid_) std::feraiseexcept(FE_INVALID);
    return !failed_;
  }

 private:
  Index count_;
  Index range_;
  const Work& work_;
  std::atomic<Index> next_ = 0;
  std::atomic<Index> done_ = 0;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> invalid_ = false;
};

}  // namespace

int useful_threads(int threads, double bytes) {
  constexpr double bytes_per_thread = 256 * 1024;
  constexpr int most = 256;
  const int wanted = threads < most ? threads : most;
  if (bytes >= wanted * bytes_per_thread) return wanted;
  return bytes < bytes_per_thread ? 1 : static_cast<int>(bytes / bytes_per_thread);
}

bool share_work(Index count, Index grain, int threads, const Work& work) {
  if (threads == 1 || count <= grain) return work(0, count);
  constexpr Index ranges_per_thread = 4;  // Lets the others make up for a thread that starts late.
  const Index range = detail::ceil_div(count, threads * ranges_per_thread * grain) * grain;
  const auto helpers = static_cast<int>(detail::min(threads, detail::ceil_div(count, range)) - 1);
  const auto job = std::make_shared<Job>(count, range, work);
  const std::shared_ptr<Pool> pool = shared_pool(helpers);
  for (int i = 0; i < helpers; ++i) pool->Schedule([job] { job->help(); });
  job->help();
  return job->wait();
}

}  // namespace poolproof::cpu
