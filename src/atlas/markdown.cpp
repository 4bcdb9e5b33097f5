#include <sstream>

#include <poolproof/text.hpp>

#include "atlas/wording.hpp"

namespace poolproof::atlas {
namespace {

void write_introduction(std::ostream& out, const Atlas& atlas) {
  out << "# Divergences\n\n"
      << "<!-- Generated. After a change to the rules: scripts/poolproof atlas --out "
         "docs/divergences.md -->\n\n"
      << "Every way in which one pooling or convolution node changes its answer between "
         "conventions.\n`poolproof atlas` finds them by comparing "
      << count_text(atlas.cases) << " cases, each a layer with an input shape, on "
      << atlas.targets.size()
      << " targets.\n[The atlas](atlas.md) says what is swept, and how to get this list as a page "
         "with pictures.\n\n"
      << notation << "\n\n| Cause | Kind | Cases |\n|---|---|--:|\n";
  for (const Divergence& d : atlas.divergences) {
    out << "| [" << note(d.cause).title << "](#" << name(d.cause) << ") | " << name(kind(d.cause))
        << " | " << count_text(d.cases) << " |\n";
  }
}

void write_divergence(std::ostream& out, const Atlas& atlas, const Divergence& d) {
  const Example& example = d.example;
  out << "\n### " << name(d.cause) << "\n\n"
      << describe(d.cause) << "\n\n"
      << "- **When:** " << note(d.cause).condition << "\n"
      << "- **Smallest example:** `" << to_string(example.layer) << "` on " << input_text(example)
      << ", " << display_name(example.actual) << ", opset " << example.actual.opset() << ".";
  if (const std::string outcome = outcome_text(example); !outcome.empty()) out << " " << outcome;
  if (!d.example_condition.empty()) out << " This layer " << d.example_condition << ".";
  out << "\n- **Remedy:** " << note(d.cause).remedy << "\n\n"
      << "| Against | Target | Opsets | Verdict | Evidence |\n|---|---|---|---|---|\n";
  for (const Affected& row : affected(atlas, d)) {
    out << "| " << display_name(row.baseline) << " | " << row.targets << " | " << row.opsets
        << " | " << name(row.verdict) << " | " << name(row.evidence) << " |\n";
  }
}

void write_unswept_causes(std::ostream& out, const Atlas& atlas) {
  out << "\n## Other causes\n\nThe sweep does not meet these. They arise where two different "
         "layers "
         "are compared.\n\n| Cause | Meaning |\n|---|---|\n";
  for (const Cause cause : all_causes) {
    if (cause != Cause::none && atlas.find(cause) == nullptr)
      out << "| `" << name(cause) << "` | " << describe(cause) << " |\n";
  }
}

}  // namespace

std::string to_markdown(const Atlas& atlas) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  write_introduction(out, atlas);
  Verdict section = Verdict::identical;
  for (const Divergence& d : atlas.divergences) {
    if (kind(d.cause) != section) out << "\n## " << heading(kind(d.cause)) << "\n";
    section = kind(d.cause);
    write_divergence(out, atlas, d);
  }
  write_unswept_causes(out, atlas);
  return out.str();
}

}  // namespace poolproof::atlas
