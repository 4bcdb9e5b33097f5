// What the benchmark checks, and what it charges to whom. No test here depends on a real clock.
#include <cmath>
#include <stdexcept>

#include <poolproof/bench.hpp>

#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::bench;
using conformance::Outcome;

namespace {

/// Memory of its own, and a clock that only `spend` moves. Copying and allocating spend a lot.
class FakeDevice final : public Device {
 public:
  void spend(double time) { now_ += time; }

  [[nodiscard]] bool owns(ConstView view) const {
    return std::count(memory_.begin(), memory_.end(), view.data()) > 0;
  }

  [[nodiscard]] std::string name() const override { return "<fake>"; }
  Result<std::shared_ptr<void>> allocate(std::size_t bytes) override {
    spend(1000);
    Result<std::shared_ptr<void>> made = host_->allocate(bytes);
    memory_.push_back(made->get());
    return made;
  }
  Status copy(const void* from, void* to, std::size_t bytes) override {
    spend(1000);
    return host_->copy(from, to, bytes);
  }
  Result<double> seconds(const Call& call) override {
    const double start = now_;
    call();
    return now_ - start;
  }
  Status run(const Plan& plan, const Buffers& buffers) override {
    spend(2);
    if (plan.operation() == Operation::lp_pool) return Error::unsupported({"layer"}, " is Lp");
    return host_->run(plan, buffers);
  }
  Result<std::vector<Call>> floors(const Buffers& /*buffers*/) override {
    return std::vector<Call>{[this] { spend(3); }, [this] { spend(1); }};
  }
  std::optional<double> peak(const Plan& /*plan*/) override { return 1000; }

 private:
  std::shared_ptr<Device> host_ = cpu_device();
  std::vector<const void*> memory_;
  double now_ = 0;
};

std::vector<Case> layers(std::string_view text) { return conformance::parse_layers(text).value(); }

const std::vector<Case>& one_pool() {
  static const auto all = layers(R"j({"layer": "avg_pool2d(2)", "input": [2, 3, 8, 8]})j");
  return all;
}

/// poolproof's kernel, and then `after(buffers, the number of the call)`.
template <class After>
Kernel followed_by(After after) {
  return [=](const Case& c, const Buffers& buffers) -> Call {
    return [=, call = own_kernel()(c, buffers), calls = std::make_shared<int>(0)] {
      call();
      after(buffers, ++*calls);
    };
  };
}

}  // namespace

TEST_CASE("a kernel is charged for its calls alone, on the device's own buffers") {
  const auto device = std::make_shared<FakeDevice>();
  const Kernel kernel = [&](const Case& c, const Buffers& buffers) {
    CHECK(device->owns(buffers.input));
    CHECK(device->owns(buffers.output));
    device->spend(1000);
    return followed_by([&](const Buffers&, int) { device->spend(8); })(c, buffers);
  };
  const auto cases = layers(R"j(
    {"layer": "max_pool2d(2, return_indices=True)", "input": [1, 3, 8, 8]}
    {"layer": "ConvTranspose2d(4, 6, 3, 2, groups=2)", "input": [2, 4, 5, 5], "bias": true}
    {"layer": "avg_pool2d(9, 1, 4)", "input": [1, 1, 10, 10]}
    {"layer": "max_unpool1d(2)", "input": [1, 3, 8], "layout": "channels_last"}
    {"layer": "lp_pool1d(2, 2)", "input": [1, 3, 8]})j");
  const Report report =
      run(kernel, cases, {.seconds = 0, .device = device, .label = "a<b"}).value();
  INFO(report.text());
  REQUIRE(report.ok());
  for (const Timing& t : report.timings()) {
    CHECK(t.seconds == 8);
    CHECK(t.floor_seconds == 1);
    CHECK(t.poolproof_seconds ==
          (&t == &report.timings().back() ? std::nullopt : std::optional(2.0)));
  }
  CHECK(std::fabs(*report.speedup() - 0.25) < 1e-12);
  CHECK_FALSE(report.timings()[0].operations);
  CHECK(report.timings()[1].operations == 2 * (2 * 4 * 5 * 5) * (3 * 3 * 3));
  CHECK(report.timings()[2].operations == 100 * 81);
  CHECK_THAT(report.json(),
             contains(R"("operations_per_second":1350.0,"peak_operations_per_second":1000.0)"));
  CHECK_THAT(report.text(), contains("% of peak"));
  CHECK_THAT(report.svg(), contains("a&lt;b"));
  CHECK_THAT(report.svg(), contains("&lt;fake&gt;"));
}

TEST_CASE("a wrong answer gets no time") {
  const auto spoil = [](const Buffers& buffers) { buffers.output.as<float>()[95] += 1; };
  const std::pair<const char*, Kernel> kernels[] = {
      {"output[1, 2, 3, 3] is", followed_by([=](const Buffers& b, int) { spoil(b); })},
      {"on a later call", followed_by([=](const Buffers& b, int call) {
         if (call > 1) spoil(b);
       })},
      {"exception: late", followed_by([](const Buffers&, int call) {
         if (call > 2) throw std::runtime_error("late");
       })},
      {"exception: early",
       [](const Case&, const Buffers&) -> Call { throw std::runtime_error("early"); }},
      {"96 of 96 cells wrong", [](const Case&, const Buffers&) -> Call { return [] {}; }},
      // It computes at its set-up, or on its first call only.
      {"96 of 96 cells wrong",
       [](const Case& c, const Buffers& b) -> Call {
         own_kernel()(c, b)();
         return [] {};
       }},
      {"on a later call", [](const Case& c, const Buffers& b) -> Call {
         return [call = own_kernel()(c, b), done = std::make_shared<bool>()] {
           if (!std::exchange(*done, true)) call();
         };
       }}};
  for (const auto& [message, kernel] : kernels) {
    const Report report = run(kernel, one_pool(), {.seconds = 0}).value();
    CHECK_FALSE(report.ok());
    CHECK_FALSE(report.timings()[0].seconds);
    CHECK_THAT(report.text(), contains(message));
  }
}

TEST_CASE("a run that times nothing is not ok") {
  const Kernel declines = [](const Case&, const Buffers&) { return Call(); };
  CHECK_FALSE(run(declines, one_pool())->ok());
  const auto forward = layers(R"j({"layer": "Conv2d(3, 4, 3)", "input": [1, 3, 8, 8]})j");
  const Report report = run(own_kernel(), forward).value();
  CHECK(report.timings()[0].grade.outcome() == Outcome::unsupported);
  CHECK_THAT(report.text(), contains("no case was timed"));
}

TEST_CASE("bad options are errors") {
  CHECK_FALSE(run({}, one_pool()).ok());
  CHECK_FALSE(run(own_kernel(), {}).ok());
  CHECK_FALSE(run(own_kernel(), one_pool(), {.promise = Promise::shape}).ok());
  CHECK_FALSE(run(own_kernel(), one_pool(), {.seconds = -1}).ok());
  CHECK_FALSE(run(own_kernel(), one_pool(), {.device = nullptr}).ok());
}

TEST_CASE("the same kernel goes through the conformance suite") {
  const conformance::Options options{.filter = {".tails.float32", "scatter"}, .suite_version = 2};
  const auto report = conformance::run(conformance_kernel(own_kernel()), {}, options).value();
  CHECK(report.count(Outcome::passed) == std::ssize(report.grades()));
}

TEST_CASE("the workloads are in the claim's words") {
  CHECK(workloads()->size() == 21);
  // Two have adaptive windows of several sizes.
  const std::vector<Case> nodes = workloads(Target::onnx(), {DType::float16}).value();
  CHECK(nodes.size() == 19);
  CHECK(nodes[0].name() == "resnet-d");
  CHECK(nodes[0].layer().is<onnx::AveragePool>());
  CHECK(nodes[0].format().dtype == DType::float16);
}
