// The conformance suite. poolproof/conformance.py is its public face.

#include <cstring>
#include <vector>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <poolproof/conformance.hpp>
#include <poolproof/description_file.hpp>

#include "conformance/internal.hpp"
#include "suite.hpp"

namespace poolproof::python {
namespace {

using conformance::Answer;
using conformance::Case;
using conformance::Finding;
using conformance::Grade;
using conformance::Options;
using conformance::Outcome;
using conformance::Report;

conformance::Kernel as_kernel(nb::handle kernel) {
  return [kernel](const Case& test_case) {
    return carrying_errors([&] {
      const nb::object answer = kernel(Case(test_case));
      return std::move(nb::cast<Answer&>(answer));
    });
  };
}

Report run(nb::handle kernel, const std::vector<Case>& cases, Options options,
           nb::handle progress) {
  options.progress = progress_of(progress);
  return raising_errors([&] { return conformance::run_cases(as_kernel(kernel), cases, options); });
}

std::filesystem::path path_of(const nb::bytes& name) {
  return std::string(name.c_str(), name.size());
}

Case with_arrays(const Case& c, nb::handle input, nb::handle weight, nb::handle bias,
                 nb::handle indices) {
  const auto in_layout = [](nb::handle array, std::string_view role, const Shape& shape,
                            Layout layout) {
    const Tensor given = tensor_of(array, role).with_layout(Layout::contiguous).value();
    if (given.view().absent()) return Tensor();
    // An input may lack the batch axis that every case has.
    Shape batched = 1;
    for (const Index size : given.shape()) batched.push_back(size);
    if (given.shape() != shape && batched != shape)
      raise(Error::invalid({role}, " has shape ", given.shape(), ", but must have ", shape));
    Tensor shaped = Tensor::zeros(shape, {given.dtype()}).value();
    std::memcpy(shaped.view().data(), given.view().data(), given.size_in_bytes());
    return shaped.with_layout(layout).value();
  };
  const Plan& plan = c.plan();
  const Layout layout = c.format().layout;
  return conformance::with_operands(
             c, {in_layout(input, "input", plan.input_shape(), layout),
                 in_layout(weight, "weight", plan.weight_shape(), Layout::contiguous),
                 in_layout(bias, "bias", plan.output_channels(), Layout::contiguous),
                 in_layout(indices, "indices", plan.input_shape(), layout)})
      .value();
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
          "indices", [](const Case& c) { return array_of(c.indices()); },
          "The positions that unpooling reads, or None.")
      .def_prop_ro(
          "dtype", [](const Case& c) { return name(c.format().dtype); },
          "The input's element type.")
      .def_prop_ro(
          "claim", [](const Case& c) { return c.claim(); }, "The target that it is graded against.")
      .def_prop_ro("line", &Case::line, "Its line in a layers file. Empty for your own tensors.")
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
      .def("__init__",
           [](Options* self, std::string_view promise, std::vector<std::string> filter,
              std::vector<std::string> exclude, int shard, int shards, int suite_version,
              std::string label) {
             new (self) Options{
                 promise_named(promise), std::move(filter), std::move(exclude), shard, shards,
                 suite_version,          std::move(label)};
           })
      .def_rw("shrink", &Options::shrink, "value"_a.none())
      .def_rw("isolate", &Options::isolate)
      .def_rw("timeout", &Options::timeout)
      .def_rw("known_failures", &Options::known_failures)
      .def_rw("fail_open", &Options::fail_open)
      .def_rw("min_run", &Options::min_run);
}

void bind_results(nb::module_& module) {
  nb::class_<Grade>(module, "ConformanceGrade", "The grade of one case.")
      .def_prop_ro("case", &Grade::test_case)
      .def_prop_ro("outcome", &Grade::outcome, "`passed`, `failed`, `unsupported` or `open`.")
      .def_prop_ro(
          "message", [](const Grade& grade) { return text_of(grade.message()); },
          "What differs, or the kernel's own reason.")
      .def_prop_ro("diagnosis", &Grade::diagnosis, "For `failed` and `open`, the cause's name.")
      .def_prop_ro("known", &Grade::is_known, "Whether `known_failures` has it.");

  nb::class_<Finding>(module, "ConformanceFinding", "Cases that went wrong in the same way.")
      .def_prop_ro("smallest", &Finding::smallest, "The grade of the smallest of them.")
      .def_prop_ro("count", &Finding::count)
      .def_prop_ro("summary", &Finding::summary, "What the kernel does, and who else does.")
      .def_prop_ro("shrunk", &Finding::shrunk, "The grade of the smallest case found to fail so.")
      .def_prop_ro("where", &Finding::where, "What the wrong cells have in common, or ''.");

  nb::class_<Report> report(module, "ConformanceReport", "The result of a run.");
  report.def("__str__", &Report::text)
      .def("__bool__", &Report::ok)
      .def_prop_ro("ok", &Report::ok, "Whether no case failed, but for known ones, and enough ran.")
      .def_prop_ro("now_passing", &Report::now_passing, "The known failures that no longer fail.")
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
  module.def("conformance_select", [](const std::vector<Case>& all, const Options& options) {
    return conformance::select(all, options).value();
  });
  module.def(
      "conformance_case",
      [](const Layer& layer, const Shape& input, const std::optional<Target>& claim,
         std::optional<DType> dtype, bool channels_last, bool bias, std::uint64_t seed,
         const std::string& name) {
        const Layout layout = channels_last ? Layout::channels_last : Layout::contiguous;
        return conformance::make_case(layer, input, {claim, dtype, layout, bias, seed, name})
            .value();
      },
      "layer"_a, "input"_a, "claim"_a.none(), "dtype"_a.none(), "channels_last"_a, "bias"_a,
      "seed"_a, "name"_a);
  module.def("conformance_with_arrays", with_arrays, "case"_a, "input"_a, "weight"_a.none(),
             "bias"_a.none(), "indices"_a.none());
  module.def("conformance_random", [](const Target& claim, Index count, std::uint64_t seed) {
    return conformance::random_cases(claim, count, seed).value();
  });
  module.def(
      "conformance_parse",
      [](std::string_view text, const std::optional<Target>& claim) {
        return conformance::parse_layers(text, claim).value();
      },
      "text"_a, "claim"_a.none());
  module.def(
      "conformance_read",
      [](const nb::bytes& file, const std::optional<Target>& claim) {
        return conformance::read_layers(path_of(file), claim).value();
      },
      "file"_a, "claim"_a.none());
  module.def("conformance_known", [](const nb::bytes& file) {
    return conformance::read_known_failures(path_of(file)).value();
  });
  module.def("conformance_grade",
             [](const Case& c, const Answer& answer, std::string_view promise) {
               return conformance::grade(c, answer, promise_named(promise));
             });
  module.def("conformance_run", run, "kernel"_a, "cases"_a, "options"_a, "progress"_a.none());
  module.def("conformance_describe", [](nb::handle kernel, const std::vector<Case>& cases,
                                        const std::string& name) {
    const conformance::Proposal found = raising_errors(
        [&] { return conformance::propose_description(as_kernel(kernel), cases, name); });
    return std::tuple(to_json(found.description), found.asked, found.unexplained, found.declined);
  });
  module.def("conformance_shape", [](const Case& c) { return c.plan().output_shape(); });
  module.def("conformance_expected", [](const Case& c) {
    const Answer answer = conformance::reference_kernel()(c);
    using conformance::internal::Access;
    return std::vector<Any>{array_of(Access::values(answer)), array_of(Access::indices(answer))};
  });
}

}  // namespace poolproof::python
