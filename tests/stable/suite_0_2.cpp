// A kernel author's program, written against release 0.2. Never edit it.
#include <poolproof/bench.hpp>
#include <poolproof/conformance.hpp>

#include "support/catch.hpp"

TEST_CASE("0.2: own cases, gates and the benchmark") {
  namespace pp = poolproof;
  namespace suite = pp::conformance;
  const suite::Case made = suite::make_case(pp::torch::max_pool2d({2}), {2, 3, 8, 8},
                                            {.claim = pp::Target::torch(),
                                             .dtype = pp::DType::float32,
                                             .layout = pp::Layout::contiguous,
                                             .bias = false,
                                             .seed = 1,
                                             .name = "mine.1"})
                               .value();
  CHECK(made.claim() == pp::Target::torch());
  CHECK(made.indices().view().absent());
  const suite::Case own = suite::with_operands(made, {.input = made.input()}).value();
  CHECK(suite::grade(own, suite::cpu_kernel()(made), pp::Promise::rounding).outcome() ==
        suite::Outcome::passed);

  std::vector<suite::Case> cases = suite::parse_layers(made.line()).value();
  cases.push_back(suite::random_cases(pp::Target::torch(), 1, 7)->front());
  const suite::Kernel kernel = [&](const suite::Case& c) {
    return c.name() == cases[0].name() ? suite::Answer::error("no") : suite::cpu_kernel()(c);
  };
  const suite::Report report = suite::run_cases(kernel, cases,
                                                {.shrink = false,
                                                 .isolate = true,
                                                 .timeout = 60,
                                                 .known_failures = {"error", "nan_dropped"},
                                                 .fail_open = true,
                                                 .min_run = 1})
                                   .value();
  CHECK(report.ok());
  CHECK(report.grades()[0].is_known());
  CHECK(report.now_passing() == std::vector<std::string>{"nan_dropped"});
  CHECK(report.findings()[0].shrunk().message() == "no");
  CHECK(report.findings()[0].where().empty());
  CHECK(suite::select(*suite::cases({}, {.suite_version = 2}),
                      {.filter = {"max_pool2d.rows.float32.1"}})
            ->size() == 1);

  const pp::bench::Options options{.promise = pp::Promise::bits,
                                   .seconds = 0,
                                   .device = pp::bench::cpu_device(1),
                                   .compare = true,
                                   .label = "mine"};
  const pp::bench::Report timed = pp::bench::run(pp::bench::own_kernel(), {made}, options).value();
  CHECK(timed.ok());
  CHECK(timed.speedup() > 0);
  const pp::bench::Timing& timing = timed.timings()[0];
  CHECK((timing.seconds && timing.poolproof_seconds && timing.floor_seconds && !timing.operations &&
         !timing.peak));
  CHECK_THAT(timed.text() + timed.json() + timed.svg(), contains("mine.1"));
  CHECK(pp::bench::prepare(pp::bench::own_kernel(), made)->recheck().outcome() ==
        suite::Outcome::passed);
  CHECK(suite::run_cases(pp::bench::conformance_kernel(pp::bench::own_kernel()), {made})->ok());
  CHECK(pp::bench::workloads()->front().name() == "resnet-d");
}
