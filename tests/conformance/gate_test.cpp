// What makes a run fail in CI, and kernels that crash or hang.
#include <csignal>
#include <cstdlib>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <poolproof/conformance.hpp>

#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::conformance;

namespace {

std::vector<Case> four_cases() {
  std::vector<Case> all;
  for (const char* name : {"pool.a", "pool.b", "pool.c", "other.d"}) {
    const Layer layer = torch::max_pool1d({.kernel_size = 2, .return_indices = true});
    all.push_back(make_case(layer, {1, 2 + std::ssize(all), 6}, {.name = name}).value());
  }
  return all;
}

/// Right, but for what `mischief` does where there are three channels.
Kernel with_mischief(const std::function<Answer()>& mischief) {
  return
      [=](const Case& c) { return c.plan().output_channels() == 3 ? mischief() : cpu_kernel()(c); };
}

Report gated(const Kernel& kernel, const Options& options) {
  Report report = run_cases(kernel, four_cases(), options).value();
  CHECK((report.junit().find("<failure") == std::string::npos) == report.ok());
  CHECK((report.junit().find("failures=\"0\"") != std::string::npos) == report.ok());
  return report;
}

const std::pair<const char*, Answer (*)()> endings[] = {
    {"killed by signal 11",
     [] {
       std::raise(SIGSEGV);
       return Answer::unsupported();
     }},
    {"killed by signal 6", []() -> Answer { std::abort(); }},
    {"exited with status 0", []() -> Answer { std::exit(0); }}};

}  // namespace

TEST_CASE("known failures do not fail a run, and those that pass are reported") {
  const Kernel kernel = with_mischief([] { return Answer::error("no"); });
  CHECK_FALSE(gated(kernel, {}).ok());
  CHECK_FALSE(gated(kernel, {.known_failures = {"pool", "pool.c", "other.*"}}).ok());
  for (const char* entry : {"pool.b", "pool.*", "error"}) {
    const Report report =
        gated(kernel, {.known_failures = {entry, "pool.c", "nan_dropped", "elsewhere.e"}});
    CHECK(report.ok());
    CHECK(report.grades()[1].is_known());
    CHECK(report.now_passing() == std::vector<std::string>{"pool.c", "nan_dropped"});
    CHECK_THAT(report.text(), contains("KNOWN error, 1 case"));
    CHECK_THAT(report.text(), contains("NOW PASSES pool.c"));
  }
}

TEST_CASE("a least share of cases must run") {
  const Kernel kernel = with_mischief([] { return Answer::unsupported(); });
  CHECK(gated(kernel, {.min_run = 0.75}).ok());
  CHECK_THAT(gated(kernel, {.min_run = 0.8}).text(), contains("FAILED: 3 of 4 cases ran"));
  CHECK_FALSE(gated([](const Case&) { return Answer::unsupported(); }, {}).ok());
  CHECK_FALSE(run_cases(kernel, four_cases(), {.min_run = 80}).ok());
}

TEST_CASE("open answers can be made to fail") {
  // It divides by the whole kernel, which the specification's text leaves open.
  const Kernel kernel = [](const Case& c) {
    const auto old = parse_layers(c.line(), Target::onnxruntime({1, 23, 2}));
    if (!old || old->front().plan().output_shape() != c.plan().output_shape())
      return Answer::unsupported();
    return cpu_kernel()(old->front());
  };
  Options options{.filter = {"AveragePool2d.sweep"}};
  const Report lenient = run(kernel, Target::onnx(), options).value();
  REQUIRE(lenient.count(Outcome::open) > 0);
  CHECK(lenient.ok());
  options.fail_open = true;
  const Report strict = run(kernel, Target::onnx(), options).value();
  CHECK_FALSE(strict.ok());
  CHECK_THAT(strict.junit(), contains("<failure type=\"whole_kernel_divisor\""));
}

TEST_CASE("an isolated run goes on past a crash, and shrinks it") {
  for (const auto& [message, ending] : endings) {
    const Report report = gated(with_mischief(ending), {.isolate = true});
    CHECK(report.count(Outcome::passed) == 3);
    CHECK_THAT(report.grades()[1].message(), contains(message));
    CHECK(report.findings()[0].shrunk().test_case().input().shape() == Shape{1, 3, 1});
  }
}

TEST_CASE("an isolated run goes on past a hang") {
  const Kernel kernel = with_mischief([] {
    pause();
    return Answer::unsupported();
  });
  const Report report = gated(kernel, {.shrink = false, .isolate = true, .timeout = 1});
  CHECK(report.grades()[1].message() == "no answer in 1 s");
  CHECK(report.count(Outcome::passed) == 3);
}

TEST_CASE("a crash that needs an earlier case still fails") {
  int calls = 0;
  const Kernel kernel = [&](const Case& c) {
    if (++calls == 3) std::abort();
    return cpu_kernel()(c);
  };
  CHECK_THAT(gated(kernel, {.isolate = true}).grades()[2].message(),
             contains("not on this case alone"));
}

TEST_CASE("a kernel that ends the process has its case named") {
  for (const auto& [message, ending] : endings) {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      const rlimit no_core{};
      setrlimit(RLIMIT_CORE, &no_core);
      for (const int number : {SIGSEGV, SIGABRT}) std::signal(number, SIG_DFL);
      dup2(ends[1], STDERR_FILENO);
      _exit(run_cases(with_mischief(ending), four_cases()).ok() ? 3 : 4);
    }
    close(ends[1]);
    int status = 0;
    waitpid(child, &status, 0);
    char text[1000] = {};
    CHECK(read(ends[0], text, sizeof text - 1) > 0);
    close(ends[0]);
    CHECK_THAT(text, contains("stopped in case pool.b"));
    CHECK_THAT(text, contains("\"input\":[1,3,6]"));
    CHECK((WIFSIGNALED(status) || WEXITSTATUS(status) == 0));
  }
}

TEST_CASE("a run leaves the signal handlers as they were") {
  struct sigaction before{};
  struct sigaction after{};
  sigaction(SIGSEGV, nullptr, &before);
  CHECK(gated(cpu_kernel(), {}).ok());
  sigaction(SIGSEGV, nullptr, &after);
  CHECK(before.sa_handler == after.sa_handler);
}
