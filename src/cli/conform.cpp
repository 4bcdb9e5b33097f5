// `poolproof conform`: the conformance suite, on our own back ends or through a folder.
#include <charconv>
#include <iostream>
#include <memory>

#include <poolproof/conformance.hpp>
#include <poolproof/core/checks.hpp>
#include <poolproof/description_file.hpp>

#include "cli/command.hpp"
#include "cli/cuda_backend.hpp"
#include "cli/layer_options.hpp"
#include "cli/terminal.hpp"
#include "conformance/internal.hpp"
#include "conformance/json.hpp"
#include "support/escape.hpp"
#include "support/files.hpp"

namespace poolproof::cli {
namespace {

struct Options {
  std::optional<std::string> backend;
  std::optional<std::string> write;
  std::optional<std::string> grade;
  std::optional<std::string> describe;
  bool list = false;
  std::optional<std::string> as;
  TargetOptions targets;
  std::string promise = "bits";
  std::string shard = "1/1";
  std::optional<std::string> junit;
  int threads = 1;
  bool json = false;
  std::optional<std::string> layers;
  std::optional<std::int64_t> random;
  std::optional<std::int64_t> seed;
  std::optional<int> suite_version;
  std::optional<std::string> shrink;
  std::optional<std::string> known_failures;
  conformance::Options suite;
};

Status check_mode(const Options& o) {
  if (int{o.backend.has_value()} + int{o.write.has_value()} + int{o.grade.has_value()} +
          int{o.list} >
      1) {
    return Error::invalid({"--backend"}, ", --write, --grade and --list exclude each other");
  }
  if (o.junit && (o.write || o.list)) {
    return Error::invalid({"--junit"}, " is given, but --write and --list grade nothing");
  }
  if (o.grade && (o.as || o.targets.opset != default_opset || o.targets.optimize != "on")) {
    return Error::invalid({"--grade"},
                          " takes the target from the folder; --as, --opset and --optimize "
                          "belong to --write");
  }
  if (int{o.layers.has_value()} + int{o.random.has_value()} + int{o.suite_version.has_value()} >
      1) {
    return Error::invalid({"--layers"}, ", --random and --suite-version exclude each other");
  }
  if (o.grade && (o.layers || o.random)) {
    return Error::invalid(
        {"--grade"}, " takes the cases from the folder; --layers and --random belong to --write");
  }
  if (o.describe && (!o.grade || o.junit))
    return Error::invalid({"--describe"}, " needs --grade, and writes no --junit");
  if (o.seed && !o.random) return Error::invalid({"--seed"}, " is given without --random");
  return detail::check_range({"threads"}, o.threads, 1);
}

bool read_whole(std::string_view text, int& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

Result<conformance::Options> suite_options(const Options& o) {
  conformance::Options suite = o.suite;
  const std::string_view shard = o.shard;
  const std::size_t slash = shard.find('/');
  if (slash == std::string_view::npos || !read_whole(shard.substr(0, slash), suite.shard) ||
      !read_whole(shard.substr(slash + 1), suite.shards)) {
    return Error::invalid({"--shard"}, " is '", shard, "', but must look like 2/4");
  }
  suite.suite_version = o.suite_version.value_or(1);
  suite.promise = o.promise == "bits"       ? Promise::bits
                  : o.promise == "rounding" ? Promise::rounding
                                            : Promise::shape;
  if (o.shrink) suite.shrink = o.shrink == "on";
  if (o.known_failures) {
    const Result<std::vector<std::string>> entries =
        conformance::read_known_failures(*o.known_failures);
    POOLPROOF_TRY(entries);
    suite.known_failures = *entries;
  }
  suite.label = o.grade.value_or(o.backend.value_or("cpu"));
  return suite;
}

/// All the cases, before they are filtered.
Result<std::vector<conformance::Case>> all_cases(const Options& o, int suite_version) {
  if (o.layers) return o.targets.read_layers(*o.layers, o.as);
  const Result<Target> claim = o.targets.target(o.as.value_or("torch"));
  POOLPROOF_TRY(claim);
  if (!o.random) return conformance::cases(*claim, {.suite_version = suite_version});
  if (o.seed && *o.seed < 0)
    return Error::invalid({"seed"}, " is ", *o.seed, ", but must be at least 0");
  return conformance::random_cases(*claim, *o.random,
                                   static_cast<std::uint64_t>(o.seed.value_or(0)));
}

Result<conformance::Kernel> backend(const Options& o) {
  if (o.backend == "reference") return conformance::reference_kernel();
  if (o.backend != "cuda") return conformance::cpu_kernel(o.threads);
  // A forked process cannot use a GPU that its parent has opened.
  if (!o.suite.isolate) POOLPROOF_TRY(cuda_backend::available());
  return conformance::plan_kernel(cuda_backend::pool, cuda_backend::conv_transpose);
}

/// The report's text, with the word that starts each finding in colour.
void print_text(const conformance::Report& report) {
  const std::string text = report.text();
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n') + 1);
    const std::string_view word = line.substr(0, line.find_first_of(" :"));
    if (rest.size() == text.size()) {
      std::cout << styled(report.ok() ? Style::good : Style::bold, line);
    } else if (word == "FAILED" || word == "OPEN" || word == "KNOWN") {
      std::cout << styled(word == "FAILED" ? Style::bad : Style::warning, word)
                << line.substr(word.size());
    } else {
      std::cout << line;
    }
    rest.remove_prefix(line.size());
  }
}

Result<Exit> list_cases(const Options& o, const std::vector<conformance::Case>& all,
                        const conformance::Options& suite) {
  const Result<std::vector<conformance::Case>> selection = select(all, suite);
  POOLPROOF_TRY(selection);
  if (o.json) {
    std::cout << conformance::internal::suite_json(
        all.front().claim(), conformance::internal::common_version(all), *selection);
  } else {
    for (const conformance::Case& test_case : *selection) std::cout << test_case.name() << '\n';
  }
  return Exit::ok;
}

Result<Exit> print_count(const Options& o, const std::string& folder, const Result<Index>& count) {
  POOLPROOF_TRY(count);
  if (o.json) {
    std::cout << "{\"written\":" << std::to_string(*count) << "}\n";
  } else {
    std::cout << "Cases written to " << support::printable(folder) << ": " << std::to_string(*count)
              << '\n';
  }
  return Exit::ok;
}

Result<Exit> print_report(const Options& o, const Result<conformance::Report>& report) {
  POOLPROOF_TRY(report);
  if (o.junit) POOLPROOF_TRY(support::write_file(*o.junit, report->junit()));
  if (o.json) {
    std::cout << report->json();
  } else {
    print_text(*report);
  }
  return report->ok() ? Exit::ok : Exit::findings;
}

/// Standard output is the description file.
Result<Exit> print_proposal(const Result<conformance::Proposal>& proposal) {
  POOLPROOF_TRY(proposal);
  const std::vector<conformance::Case>& missed = proposal->unexplained;
  std::cout << to_json(proposal->description);
  std::cerr << "It predicts " << proposal->asked - std::ssize(missed) << " of " << proposal->asked
            << " answers" << (missed.empty() ? "" : ", but not that to " + missed.front().name())
            << ". Add the other operators that the converter has, such as Pad and Slice.\n";
  if (proposal->declined > 0)
    std::cerr << "It also allows " << proposal->declined << " cases that the kernel declined.\n";
  return missed.empty() ? Exit::ok : Exit::findings;
}

Result<Exit> run(const Options& o) {
  POOLPROOF_TRY(check_mode(o));
  if (o.grade && o.describe)
    return print_proposal(conformance::describe_folder(*o.grade, *o.describe));
  Result<conformance::Options> suite = suite_options(o);
  POOLPROOF_TRY(suite);
  // The bar is gone before the result is printed.
  const auto with_progress = [&](const auto& work) {
    Progress progress("conform");
    suite->progress = [&](Index done, Index total) { progress.update(done, total); };
    return work();
  };
  if (o.grade)
    return print_report(o, with_progress([&] { return grade_folder(*o.grade, *suite); }));
  const Result<std::vector<conformance::Case>> all = all_cases(o, suite->suite_version);
  POOLPROOF_TRY(all);
  if (o.list) return list_cases(o, *all, *suite);
  if (o.write)
    return print_count(o, *o.write,
                       with_progress([&] { return write_cases(*o.write, *all, *suite); }));
  const Result<conformance::Kernel> kernel = backend(o);
  POOLPROOF_TRY(kernel);
  return print_report(o, with_progress([&] { return run_cases(*kernel, *all, *suite); }));
}

}  // namespace

Command conform_command() {
  const auto o = std::make_shared<Options>();
  Command command{
      .name = "conform",
      .summary = "Run the conformance suite on a back end, or on any kernel through a folder",
      .examples = "poolproof conform --suite-version 2 --as " + example_target() +
                  " --junit report.xml\n"
                  "poolproof conform --write cases --as onnx --opset 22 --filter AveragePool2d\n"
                  "poolproof conform --grade cases --promise rounding",
      .arguments = {{"--backend",
                     "NAME",
                     "Test reference, cpu (default) or cuda",
                     &o->backend,
                     false,
                     {"reference", "cpu", "cuda"}},
                    {"--write", "FOLDER", "Write the cases as JSON and .npy files", &o->write},
                    {"--grade", "FOLDER", "Grade the answers in such a folder", &o->grade},
                    {"--describe", "NAME",
                     "With --grade, print a description that fits the answers", &o->describe},
                    {"--list", "", "Print the names of the cases", &o->list},
                    {"--as", "TARGET", "The baseline (default torch)", &o->as}},
      .run = [o] { return run(*o); }};
  o->targets.add_to(command);
  command.arguments.insert(
      command.arguments.end(),
      {{"--promise",
        "LEVEL",
        "Hold the kernel to bits (default), rounding or shape",
        &o->promise,
        false,
        {"bits", "rounding", "shape"}},
       {"--filter", "TEXT", "Only cases whose name contains this; may be repeated",
        &o->suite.filter},
       {"--exclude", "TEXT", "No cases whose name contains this; may be repeated",
        &o->suite.exclude},
       {"--shard", "I/N", "Only part I of N, counted from 1", &o->shard},
       {"--suite-version", "N", "1 (default) has small cases; 2 adds real sizes",
        &o->suite_version},
       {"--layers", "FILE", "Your own cases instead, one JSON line each", &o->layers},
       {"--random", "N", "So many random cases instead", &o->random},
       {"--seed", "S", "For --random (default 0)", &o->seed},
       {"--shrink",
        "on|off",
        "Look for smaller failing cases (default on, but for suite 1)",
        &o->shrink,
        false,
        {"on", "off"}},
       {"--isolate", "", "Go on past crashes and hangs", &o->suite.isolate},
       {"--timeout", "SECONDS", "For one case, with --isolate (default 30)", &o->suite.timeout},
       {"--known-failures", "FILE", "Cases and diagnoses that may fail, one a line",
        &o->known_failures},
       {"--fail-open", "", "Fail on answers that the baseline leaves open", &o->suite.fail_open},
       {"--min-run", "SHARE", "Fail unless this share of cases runs, from 0 to 1",
        &o->suite.min_run},
       {"--threads", "N", "Threads for the cpu back end (default 1)", &o->threads},
       {"--junit", "FILE", "Also write the report as JUnit XML", &o->junit},
       json_flag(o->json)});
  return command;
}

}  // namespace poolproof::cli
