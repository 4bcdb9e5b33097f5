// The compiled kernels in other people's programs: their flags, their threads and their mistakes.
#include <thread>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#include <poolproof/cpu.hpp>

#include "cases.hpp"
#include "checks.hpp"
#include "fast_math.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::testing;

namespace {

/// A call that is large enough to be shared among threads, and its right answer.
struct Job {
  explicit Job(Values values, Format format = {})
      : plan(named_case("avg_pool2d(3, 2, 1)", {4, 32, 80, 81}, format).plan),
        input(element_count(plan.input_shape()), format.dtype),
        expected(element_count(plan.output_shape()), format.dtype) {
    Random random(7);
    fill(input.view(), values, random);
    reference_pool(plan, input.view(), expected.view());
  }

  [[nodiscard]] std::string mismatch(int threads) const {
    const Guarded actual(expected.view().size(), plan.format().dtype);
    cpu::pool(plan, input.view(), actual.view(), {}, {threads}).value();
    return difference(expected.view(), actual.view());
  }

  Plan plan;
  Guarded input;
  Guarded expected;
};

}  // namespace

TEST_CASE("a caller's -ffast-math and floating-point state change no bit", "[threads]") {
  const DType dtype = GENERATE(DType::float32, DType::bfloat16);
  const Values values = GENERATE(Values::tiny, Values::some_special);
  const Job job(values, {dtype});
  const Guarded actual(job.expected.view().size(), dtype);
  // No other test asks for this many threads, so the workers start under the caller's state.
  for (const int threads : {1, 9, 9}) {
    actual.spoil();
    CHECK(pool_with_fast_math(job.plan, job.input.view(), actual.view(), threads));
    CHECK(difference(job.expected.view(), actual.view()) == nothing);
  }
}

TEST_CASE("many threads may call at once", "[threads]") {
  const Job job(Values::ordinary,
                {DType::float32, GENERATE(Layout::contiguous, Layout::channels_last)});
  std::vector<std::string> reports(6);
  std::vector<std::thread> callers;
  callers.reserve(reports.size());
  for (std::string& report : reports) {
    callers.emplace_back([&job, &report] {
      for (int threads = 1; threads <= 6; ++threads) report += job.mismatch(threads);
    });
  }
  for (std::thread& caller : callers) caller.join();
  for (const std::string& report : reports) CHECK(report == nothing);
}

TEST_CASE("the child of a fork can use threads", "[fork]") {
  const Job job(Values::ordinary);
  REQUIRE(job.mismatch(3) == nothing);
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    alarm(60);
    _exit(job.mismatch(2).empty() && job.mismatch(5).empty() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("bad calls are refused before anything is written") {
  const Plan pooling = named_case("avg_pool1d(2)", {1, 1, 4}).plan;
  const Plan conv = named_case("ConvTranspose1d(1, 1, 1)", {1, 1, 2}).plan;
  std::vector<float> input{1, 2, 3, 4};
  std::vector<float> output{9, 9};
  const ConstView pair(input.data(), 2);
  const ConstView one(input.data(), 1);
  const auto message = [](const Status& status) {
    return status ? std::string() : std::string(status.error().message());
  };
  CHECK_THAT(message(cpu::pool(pooling, input, output, {}, {0})), contains("threads is 0"));
  CHECK_THAT(message(cpu::pool(pooling, pair, output)), contains("input has 2 elements"));
  CHECK_THAT(message(cpu::pool(pooling, input, {input.data() + 2, 2})), contains("overlaps"));
  CHECK_THAT(message(cpu::pool(conv, pair, output)), contains("not one for pooling"));
  CHECK_THAT(message(cpu::conv_transpose(conv, pair, one, {}, output, {-1})),
             contains("threads is -1"));
  CHECK_THAT(message(cpu::conv_transpose(conv, pair, pair, {}, output)), contains("weight has 2"));
  CHECK(output == std::vector<float>{9, 9});
}
