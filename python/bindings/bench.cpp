// The benchmark. poolproof/bench.py is its public face.

#include <stdexcept>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "bench/measure.hpp"
#include "suite.hpp"

namespace poolproof::python {
namespace {

/// A case that Python gives attributes of its own, so that reading them costs a kernel nothing.
struct ReadyCase : conformance::Case {
  explicit ReadyCase(const conformance::Case& other) : conformance::Case(other) {}
};

/// An `Exception` fails the case. KeyboardInterrupt and its like end the run.
void timed_call(nb::handle call) {
  try {
    call();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) && !error.matches(PyExc_SystemExit)) throw;
    throw std::runtime_error(nb::repr(error.value()).c_str());
  }
}

/// `enter` takes a case, and gives a function that makes one call and one that also gives its
/// answer.
bench::Report run_bench(nb::handle enter, const std::vector<conformance::Case>& cases,
                        std::string_view promise, double seconds, int threads,
                        const std::string& label, nb::handle progress) {
  const auto contender = [&](const conformance::Case& c, const bench::Workspace&) {
    const nb::object pair = carrying_errors([&] { return enter(conformance::Case(c)); });
    return bench::Contender{
        [call = nb::object(pair[0])] { carrying_errors([&] { timed_call(call); }); },
        [answer = nb::object(pair[1])]() -> Result<conformance::Answer> {
          return carrying_errors([&] {
            const nb::object made = answer();
            return std::move(nb::cast<conformance::Answer&>(made));
          });
        }};
  };
  detail::check_range({"threads"}, threads, 1).value();
  const bench::Options options{.promise = promise_named(promise),
                               .seconds = seconds,
                               .device = bench::cpu_device(threads),
                               .label = label,
                               .progress = progress_of(progress)};
  return raising_errors([&] { return bench::run_contender(contender, cases, options); });
}

}  // namespace

void bind_bench(nb::module_& module) {
  using bench::Timing;
  nb::class_<ReadyCase, conformance::Case>(module, "ReadyCase")
      .def(nb::init<const conformance::Case&>());
  nb::class_<Timing>(module, "BenchTiming",
                     "One case. Each time is that of the shortest call, or None.")
      .def_ro("grade", &Timing::grade)
      .def_ro("seconds", &Timing::seconds)
      .def_ro("poolproof_seconds", &Timing::poolproof_seconds)
      .def_ro("floor_seconds", &Timing::floor_seconds)
      .def_ro("operations", &Timing::operations, "Only for ConvTranspose and wide windows.")
      .def_ro("peak", &Timing::peak, "The most such operations a second.");
  nb::class_<bench::Report>(module, "BenchReport", "The result of a benchmark.")
      .def("__str__", &bench::Report::text)
      .def("__bool__", &bench::Report::ok)
      .def_prop_ro("ok", &bench::Report::ok,
                   "Whether no answer was wrong, and some case was timed.")
      .def_prop_ro(
          "timings", [](const bench::Report& r) { return r.timings(); }, "One for each case.")
      .def_prop_ro("speedup", &bench::Report::speedup, "Over poolproof, as a geometric mean.")
      .def("json", &bench::Report::json, "The report as JSON.")
      .def("svg", &bench::Report::svg, "The report as a bar chart.");
  module.def("bench_run", run_bench, "enter"_a, "cases"_a, "promise"_a, "seconds"_a, "threads"_a,
             "label"_a, "progress"_a.none());
  module.def("bench_workloads", [](const Target& claim, DType dtype, bool channels_last) {
    return bench::workloads(claim,
                            {dtype, channels_last ? Layout::channels_last : Layout::contiguous})
        .value();
  });
}

}  // namespace poolproof::python
