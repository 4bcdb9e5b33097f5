// The conformance suite. poolproof/conformance.py is its public face.

#include <cstring>
#include <exception>
#include <vector>

#include <nanobind/stl/vector.h>

#include <poolproof/conformance.hpp>

#include "array.hpp"
#include "common.hpp"
#include "conformance/internal.hpp"

namespace poolproof::python {
namespace {

using conformance::Answer;
using conformance::Case;
using conformance::Finding;
using conformance::Grade;
using conformance::Options;
using conformance::Outcome;
using conformance::Report;
using Any = nb::typed<nb::object, nb::any>;

/// Carries KeyboardInterrupt and its like past the suite, which would catch a `std::exception`.
struct Interruption {
  std::exception_ptr cause;
};

Any array_of(const Tensor& tensor) {
  if (tensor.view().absent()) return nb::none();
  return nb::borrow<Any>(Array::copy_of(tensor, tensor.shape(), tensor.format().layout).object());
}

Tensor tensor_of(nb::handle object, std::string_view role) {
  if (object.is_none()) return {};
  const Array array = Array::read(object, role);
  Tensor tensor = Tensor::zeros(array.shape(), array.format()).value();
  if (tensor.size() > 0) {
    std::memcpy(tensor.view().data(), array.view().data(), tensor.size_in_bytes());
  }
  return tensor;
}

Promise promise_named(std::string_view text) {
  for (const Promise promise : {Promise::bits, Promise::rounding, Promise::shape}) {
    if (name(promise) == text) return promise;
  }
  raise(Error::invalid({"promise"}, " is '", text, "', but must be bits, rounding or shape"));
}

Report run(nb::handle kernel, const Target& claim, Options options, nb::handle progress) {
  if (!progress.is_none()) options.progress = [&](Index done, Index all) { progress(done, all); };
  const auto call = [&](const Case& test_case) {
    try {
      const nb::object answer = kernel(Case(test_case));
      return std::move(nb::cast<Answer&>(answer));
    } catch (const nb::python_error&) {
      throw Interruption{std::current_exception()};  // NOLINT(bugprone-std-exception-baseclass)
    }
  };
  try {
    return conformance::run(call, claim, options).value();
  } catch (const Interruption& interruption) {
    std::rethrow_exception(interruption.cause);
  }
}

void bind_inputs(nb::module_& module) {
  nb::class_<Case>(module, "ConformanceCase", "One layer and its operands.")
      .def("__repr__", [](const Case& c) { return "<Case " + c.name() + ">"; })
      .def_prop_ro("name", &Case::name, "Such as `avg_pool2d.sweep.float32.17`.")
      .def_prop_ro(
          "layer", [](const Case& c) { return c.layer(); },
          "In the claimed framework's words: see its `name`, `attributes` and `has_indices`.")
      .def_prop_ro(
          "layout", [](const Case& c) { return c.format().layout; },
          "`contiguous` or `channels_last`.")
      .def_prop_ro(
          "input", [](const Case& c) { return array_of(c.input()); },
          "A new NumPy array, indexed N, C, spatial, with the strides of the case's layout.")
      .def_prop_ro(
          "weight", [](const Case& c) { return array_of(c.weight()); }, "An array, or None.")
      .def_prop_ro(
          "bias", [](const Case& c) { return array_of(c.bias()); }, "An array, or None.")
      .def_prop_ro(
          "doubt", [](const Case& c) { return c.plan().doubt(); },
          "Why the claim leaves part of the answer open, or `none`.")
      .def_prop_ro("needs_values", &Case::needs_values, "False where only the shape is graded.");

  nb::class_<Answer>(module, "ConformanceAnswer")
      .def_static(
          "of_arrays",
          [](nb::handle values, nb::handle indices) {
            return Answer(tensor_of(values, "values"), tensor_of(indices, "indices"));
          },
          "values"_a, "indices"_a = nb::none())
      .def_static("of_shape", [](const Shape& shape) { return Answer(shape); })
      .def_static("unsupported", &Answer::unsupported)
      .def_static("error", &Answer::error);

  nb::class_<Options>(module, "ConformanceOptions")
      .def("__init__", [](Options* self, std::string_view promise, std::vector<std::string> filter,
                          std::vector<std::string> exclude, int shard, int shards,
                          int suite_version, std::string label) {
        new (self)
            Options{promise_named(promise), std::move(filter), std::move(exclude), shard, shards,
                    suite_version,          std::move(label)};
      });
}

void bind_results(nb::module_& module) {
  nb::class_<Grade>(module, "ConformanceGrade", "The grade of one case.")
      .def_prop_ro("case", &Grade::test_case)
      .def_prop_ro("outcome", &Grade::outcome, "`passed`, `failed`, `unsupported` or `open`.")
      .def_prop_ro(
          "message", [](const Grade& grade) { return text_of(grade.message()); },
          "What differs, or the kernel's own reason.")
      .def_prop_ro("diagnosis", &Grade::diagnosis, "For `failed` and `open`, the cause's name.");

  nb::class_<Finding>(module, "ConformanceFinding", "Cases that went wrong in the same way.")
      .def_prop_ro("smallest", &Finding::smallest, "The grade of the smallest of them.")
      .def_prop_ro("count", &Finding::count)
      .def_prop_ro("summary", &Finding::summary, "What the kernel does, and who else does.");

  nb::class_<Report> report(module, "ConformanceReport", "The result of a run.");
  report.def("__str__", &Report::text)
      .def("__bool__", &Report::ok)
      .def_prop_ro("ok", &Report::ok, "Whether no case failed, and at least one passed.")
      .def_prop_ro(
          "grades", [](const Report& r) { return r.grades(); }, "One for each case.")
      .def_prop_ro(
          "findings", [](const Report& r) { return r.findings(); },
          "Failures before open answers, and the most frequent first.")
      .def("json", &Report::json, "The report as JSON.")
      .def("junit", &Report::junit, "The report as JUnit XML.");
  for (const Outcome outcome :
       {Outcome::passed, Outcome::failed, Outcome::unsupported, Outcome::open}) {
    report.def_prop_ro(
        std::string(name(outcome)).c_str(), [outcome](const Report& r) { return r.count(outcome); },
        "The number of cases that ended so.");
  }
}

}  // namespace

void bind_conformance(nb::module_& module) {
  bind_inputs(module);
  bind_results(module);
  module.def("conformance_cases", [](const Target& claim, const Options& options) {
    return conformance::cases(claim, options).value();
  });
  module.def("conformance_run", run, "kernel"_a, "claim"_a, "options"_a, "progress"_a.none());
  module.def("conformance_shape", [](const Case& c) { return c.plan().output_shape(); });
  module.def("conformance_expected", [](const Case& c) {
    const Answer answer = conformance::reference_kernel()(c);
    using conformance::internal::Access;
    return std::vector<Any>{array_of(Access::values(answer)), array_of(Access::indices(answer))};
  });
}

}  // namespace poolproof::python
