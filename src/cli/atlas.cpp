// `poolproof atlas`: sweeps the parameter space and groups the divergences by cause.
#include "atlas/atlas.hpp"

#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <poolproof/text.hpp>

#include "atlas/wording.hpp"
#include "cli/command.hpp"
#include "cli/layer_options.hpp"
#include "cli/terminal.hpp"
#include "support/escape.hpp"
#include "support/files.hpp"

namespace poolproof::cli {
namespace {

struct Options {
  std::optional<std::string> out;
  bool json = false;
};

using Writer = std::string (*)(const atlas::Atlas&);

Result<Writer> writer_for(const std::filesystem::path& path) {
  if (path.extension() == ".html" || path.extension() == ".htm") return &atlas::to_html;
  if (path.extension() == ".json") return &atlas::to_json;
  if (path.extension() == ".md") return &atlas::to_markdown;
  return support::file_error(ErrorKind::invalid, path, "must end in .html, .json or .md");
}

/// One labelled paragraph, with its later lines indented past the label.
void print_field(std::string_view label, std::string text) {
  constexpr std::size_t indent = 11;
  std::erase(text, '`');
  std::cout << "  " << styled(Style::faint, label)
            << wrapped(text, indent).substr(2 + label.size());
}

void print_divergence(const atlas::Atlas& found, const atlas::Divergence& d) {
  const atlas::Note note = atlas::note(d.cause);
  std::cout << styled(Style::bold, name(d.cause)) << ": " << styled(atlas::kind(d.cause)) << ", "
            << atlas::count_text(d.cases) << " cases\n"
            << wrapped(describe(d.cause), 2);
  print_field("when", std::string(note.condition));
  print_field("example", to_string(d.example.layer) + " on " + atlas::input_text(d.example) + ", " +
                             to_string(d.example.actual) + ", opset " +
                             std::to_string(d.example.actual.opset()));
  std::string_view label = "affects";
  for (const atlas::Affected& row : atlas::affected(found, d)) {
    print_field(std::exchange(label, ""), row.targets + " against " +
                                              std::string(atlas::display_name(row.baseline)) +
                                              ", opsets: " + row.opsets);
  }
  print_field("remedy", std::string(note.remedy));
  std::cout << '\n';
}

/// A line per cause, with the cases that it hits.
void print_counts(const atlas::Atlas& found) {
  for (const atlas::Divergence& d : found.divergences) {
    const std::string cases = atlas::count_text(d.cases);
    const Verdict kind = atlas::kind(d.cause);
    std::cout << std::string(9 - cases.size(), ' ') << cases << "  " << styled(kind)
              << std::string(10 - name(kind).size(), ' ') << name(d.cause) << '\n';
  }
}

void print_summary(const atlas::Atlas& found, const Options& o) {
  if (!o.out) {
    std::cout << wrapped(atlas::notation) << '\n';
    for (const atlas::Divergence& d : found.divergences) print_divergence(found, d);
  }
  print_counts(found);
  std::cout << found.divergences.size() << " causes in " << atlas::count_text(found.comparisons)
            << " comparisons of " << atlas::count_text(found.cases) << " cases on "
            << found.targets.size() << " targets.\n";
  if (o.out) std::cout << "Wrote " << support::printable(*o.out) << '\n';
}

atlas::Atlas sweep_with_progress() {
  Progress progress("Sweeping");
  return atlas::sweep({.progress = [&](Index done, Index total) { progress.update(done, total); }});
}

Result<Exit> run(const Options& o) {
  const Result<Writer> writer = o.out ? writer_for(*o.out) : Result<Writer>(nullptr);
  POOLPROOF_TRY(writer);
  const atlas::Atlas found = sweep_with_progress();
  if (o.out) POOLPROOF_TRY(support::write_file(*o.out, (*writer)(found)));
  if (o.json) {
    std::cout << atlas::to_json(found);
  } else {
    print_summary(found, o);
  }
  return Exit::ok;
}

}  // namespace

Command atlas_command() {
  const auto o = std::make_shared<Options>();
  return {.name = "atlas",
          .summary = "Sweep all conventions, and list every divergence by its cause",
          .examples = "poolproof atlas\npoolproof atlas --out atlas.html",
          .arguments = {{"--out", "FILE", "Write the atlas as a .html page, .json or .md", &o->out},
                        json_flag(o->json)},
          .run = [o] { return run(*o); }};
}

}  // namespace poolproof::cli
