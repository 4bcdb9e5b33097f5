// `poolproof conform`: the conformance suite, on our own back ends or through a folder.
#include <charconv>
#include <iostream>
#include <memory>

#include <poolproof/conformance.hpp>
#include <poolproof/core/checks.hpp>

#include "cli/command.hpp"
#include "cli/cuda_backend.hpp"
#include "cli/layer_options.hpp"
#include "cli/terminal.hpp"
#include "conformance/json.hpp"
#include "support/escape.hpp"
#include "support/files.hpp"

namespace poolproof::cli {
namespace {

struct Options {
  std::optional<std::string> backend;
  std::optional<std::string> write;
  std::optional<std::string> grade;
  bool list = false;
  std::optional<std::string> as;
  TargetOptions targets;
  std::string promise = "bits";
  std::string shard = "1/1";
  std::optional<std::string> junit;
  int threads = 1;
  bool json = false;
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
  return detail::check_range({"threads"}, o.threads, 1);
}

Status read_shard(const std::string& text, conformance::Options& suite) {
  const auto read = [](std::string_view part, int& value) {
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), value);
    return error == std::errc() && end == part.data() + part.size();
  };
  const std::string_view whole = text;
  const std::size_t slash = whole.find('/');
  if (slash != std::string_view::npos && read(whole.substr(0, slash), suite.shard) &&
      read(whole.substr(slash + 1), suite.shards)) {
    return {};
  }
  return Error::invalid({"--shard"}, " is '", whole, "', but must look like 2/4");
}

Result<conformance::Report> run_backend(const Options& o, const Target& claim,
                                        conformance::Options suite) {
  suite.label = o.backend.value_or("cpu");
  if (suite.label == "reference") return run(conformance::reference_kernel(), claim, suite);
  if (suite.label == "cpu") return run(conformance::cpu_kernel(o.threads), claim, suite);
  POOLPROOF_TRY(cuda_backend::available());
  return run(conformance::plan_kernel(cuda_backend::pool, cuda_backend::conv_transpose), claim,
             suite);
}

/// The report's text, with the word that starts each finding in colour.
void print_text(const conformance::Report& report) {
  const std::string text = report.text();
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n') + 1);
    const std::string_view word = line.substr(0, line.find_first_of(" :"));
    if (rest.size() == text.size()) {
      std::cout << styled(report.ok() ? Style::good : Style::bold, line);
    } else if (word == "FAILED" || word == "OPEN") {
      std::cout << styled(word == "OPEN" ? Style::warning : Style::bad, word)
                << line.substr(word.size());
    } else {
      std::cout << line;
    }
    rest.remove_prefix(line.size());
  }
}

Result<Exit> list_cases(const Options& o, const Target& claim, const conformance::Options& suite) {
  const Result<std::vector<conformance::Case>> all = cases(claim, suite);
  POOLPROOF_TRY(all);
  if (o.json) {
    std::cout << conformance::internal::suite_json(claim, suite.suite_version, *all);
  } else {
    for (const conformance::Case& test_case : *all) std::cout << test_case.name() << '\n';
  }
  return Exit::ok;
}

Result<Exit> run(const Options& o) {
  POOLPROOF_TRY(check_mode(o));
  conformance::Options suite = o.suite;
  POOLPROOF_TRY(read_shard(o.shard, suite));
  suite.promise = o.promise == "bits"       ? Promise::bits
                  : o.promise == "rounding" ? Promise::rounding
                                            : Promise::shape;
  const Result<Target> claim = o.targets.target(o.as.value_or("torch"));
  POOLPROOF_TRY(claim);
  if (o.list) return list_cases(o, *claim, suite);

  std::optional<Progress> progress(std::in_place, "conform");
  suite.progress = [&](Index done, Index total) { progress->update(done, total); };
  if (o.write) {
    const Result<Index> count = write_folder(*o.write, *claim, suite);
    progress.reset();
    POOLPROOF_TRY(count);
    if (o.json) {
      std::cout << "{\"written\":" << std::to_string(*count) << "}\n";
    } else {
      std::cout << "Cases written to " << support::printable(*o.write) << ": "
                << std::to_string(*count) << '\n';
    }
    return Exit::ok;
  }

  if (o.grade) suite.label = *o.grade;
  const Result<conformance::Report> report =
      o.grade ? grade_folder(*o.grade, suite) : run_backend(o, *claim, suite);
  progress.reset();
  POOLPROOF_TRY(report);
  if (o.junit) POOLPROOF_TRY(support::write_file(*o.junit, report->junit()));
  if (o.json) {
    std::cout << report->json();
  } else {
    print_text(*report);
  }
  return report->ok() ? Exit::ok : Exit::findings;
}

}  // namespace

Command conform_command() {
  const auto o = std::make_shared<Options>();
  Command command{
      .name = "conform",
      .summary = "Run the conformance suite on a back end, or on any kernel through a folder",
      .examples = "poolproof conform --backend cpu --as " + example_target() +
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
                    {"--list", "", "Print the names of the cases", &o->list},
                    {"--as", "TARGET", "The convention that is claimed (default torch)", &o->as}},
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
       {"--suite-version", "N", "Which set of cases (default 1)", &o->suite.suite_version},
       {"--threads", "N", "Threads for the cpu back end (default 1)", &o->threads},
       {"--junit", "FILE", "Also write the report as JUnit XML", &o->junit},
       json_flag(o->json)});
  return command;
}

}  // namespace poolproof::cli
