#include <algorithm>
#include <sstream>
#include <string_view>

#include <poolproof/text.hpp>
#include <poolproof/version.hpp>

#include "atlas/page_assets.hpp"
#include "atlas/picture.hpp"
#include "atlas/wording.hpp"
#include "support/escape.hpp"

namespace poolproof::atlas {
namespace {

using support::markup_escaped;

/// Escaped, with backticks turned into code elements.
std::string prose(std::string_view text) {
  std::string html;
  bool in_code = false;
  for (const char c : markup_escaped(text)) {
    if (c != '`') {
      html += c;
      continue;
    }
    html += in_code ? "</code>" : "<code>";
    in_code = !in_code;
  }
  return html;
}

/// A column's heading under that of its framework.
std::string release_label(const Target& target) {
  if (runtime_info(target).kind == RuntimeKind::specification) return "text";
  if (runtime_info(target).kind == RuntimeKind::shape_inference) return "infer";
  return to_string(target.version());
}

std::string_view family(const Target& target) {
  const RuntimeInfo& info = runtime_info(target);
  return info.kind == RuntimeKind::implementation ? info.title : "ONNX";
}

class Page {
 public:
  explicit Page(const Atlas& atlas) : atlas_(atlas) { out_.imbue(std::locale::classic()); }

  std::string html() && {
    out_ << "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>"
         << "<meta name='viewport' content='width=device-width, initial-scale=1'>"
         << "<meta name='generator' content='poolproof " << library_version << "'>"
         << "<title>poolproof atlas</title>\n<style>\n"
         << page_css << "</style></head><body>\n";
    header();
    filter();
    out_ << "<main>";
    matrix();
    out_ << "<p class='key'>" << notation << " In the pictures, <i class='dot read'></i> is read, "
         << "<i class='dot counted'></i> only counts toward the divisor, and "
         << "<i class='dot skipped'></i> is left out.</p>\n";
    for (const Divergence& divergence : atlas_.divergences) card(divergence);
    out_ << "</main>\n<script>\n" << page_js << "</script></body></html>\n";
    return out_.str();
  }

 private:
  void header() {
    out_ << "<header><h1><span>poolproof</span> atlas</h1><p>Where one pooling or convolution node "
         << "changes its answer, and why. <b>" << atlas_.divergences.size()
         << " causes</b>, found in " << count_text(atlas_.comparisons) << " comparisons of "
         << count_text(atlas_.cases) << " cases on " << atlas_.targets.size()
         << " targets.</p></header>\n";
  }

  void filter() {
    out_ << "<form id='filter'><input name='words' type='search' aria-label='Words to look for' "
         << "placeholder='Filter: ceil_mode, SAME, divisor…'>"
         << "<select name='target' aria-label='Target'><option value=''>Every target</option>";
    for (const Target& target : atlas_.targets) {
      out_ << "<option value='" << to_string(target) << "'>" << display_name(target) << "</option>";
    }
    out_ << "</select><select name='opset' aria-label='Opset'>"
         << "<option value=''>Every opset</option>";
    for (int opset = newest_opset; opset >= 1; --opset) {
      out_ << "<option value='" << opset << "'>Opset " << opset << "</option>";
    }
    out_ << "</select>";
    for (const Verdict verdict : {Verdict::shape, Verdict::windows, Verdict::divisor,
                                  Verdict::unknown, Verdict::refused, Verdict::rounding}) {
      out_ << "<label class='chip " << name(verdict) << "' title='" << heading(verdict)
           << "'><input type='checkbox' name='" << name(verdict) << "' checked>" << name(verdict)
           << "</label>";
    }
    out_ << "<output name='count' aria-live='polite'></output></form>\n";
  }

  /// The class of a column that is the first of its framework.
  [[nodiscard]] std::string_view edge(std::size_t t) const {
    return t == 0 || family(atlas_.targets[t]) != family(atlas_.targets[t - 1]) ? "edge" : "";
  }

  /// The targets from `first` up to, but not including, `last`.
  struct Columns {
    std::size_t first;
    std::size_t last;
  };

  void matrix_head(Columns columns) {
    const std::vector<Target>& targets = atlas_.targets;
    out_ << "<thead><tr><th rowspan='2' class='cause'>Cause</th>";
    for (std::size_t t = columns.first; t < columns.last; ++t) {
      if (edge(t).empty()) continue;
      const auto alike = [&](const Target& other) { return family(other) == family(targets[t]); };
      out_ << "<th class='edge' colspan='" << std::count_if(targets.begin(), targets.end(), alike)
           << "'>" << family(targets[t]) << "</th>";
    }
    out_ << "</tr><tr class='releases'>";
    for (std::size_t t = columns.first; t < columns.last; ++t) {
      out_ << "<th class='" << edge(t) << "'>" << release_label(targets[t]) << "</th>";
    }
    out_ << "</tr></thead>\n";
  }

  void matrix_cell(const Reach& reach) {
    const Comparison& comparison = reach.example.comparison;
    const bool optimiser = reach.unoptimized_opsets != reach.opsets;
    std::string opsets = opsets_text(reach.opsets, reach.loaded);
    std::string tip = display_name(reach.example.actual) + ": ";
    tip.append(name(comparison.verdict())).append(" (").append(name(comparison.evidence()));
    tip.append("), ").append(count_text(reach.cases)).append(" cases\n");
    tip.append(to_string(reach.example.layer)).append(" on ").append(input_text(reach.example));
    std::erase(opsets, ' ');
    out_ << "<a class='hit " << name(comparison.verdict()) << "' href='#"
         << name(comparison.cause()) << "' data-verdict='" << name(comparison.verdict())
         << "' data-target='" << to_string(reach.example.actual) << "' data-opsets='"
         << reach.opsets.to_ullong() << "' title='" << markup_escaped(tip) << "'>" << opsets
         << (optimiser ? "*" : "") << "</a>";
  }

  void matrix_row(const Divergence& d, Framework baseline, Columns columns) {
    const auto first = std::find_if(d.reaches.begin(), d.reaches.end(), [&](const Reach& reach) {
      return reach.baseline == baseline && reach.target >= columns.first &&
             reach.target < columns.last;
    });
    if (first == d.reaches.end()) return;
    out_ << "<tr data-cause='" << name(d.cause) << "'><th class='cause' scope='row'><a href='#"
         << name(d.cause) << "'>" << markup_escaped(note(d.cause).title) << "</a></th>";
    auto reach = first;
    for (std::size_t t = columns.first; t < columns.last; ++t) {
      out_ << "<td class='" << edge(t) << "'>";
      if (reach != d.reaches.end() && reach->baseline == baseline && reach->target == t) {
        matrix_cell(*reach++);
      }
      out_ << "</td>";
    }
    out_ << "</tr>\n";
  }

  void matrix_table(Columns columns) {
    out_ << "<div class='scroll'><table class='matrix'>";
    matrix_head(columns);
    for (const Framework baseline : baselines) {
      out_ << "<tbody><tr class='baseline'><th colspan='" << columns.last - columns.first + 1
           << "'>" << baseline_text(baseline) << "</th></tr>\n";
      for (const Divergence& divergence : atlas_.divergences)
        matrix_row(divergence, baseline, columns);
      out_ << "</tbody>";
    }
    out_ << "</table></div>";
  }

  /// One table would be too wide, so the runtimes that are not listed by default have their own.
  void matrix() {
    out_ << "<p class='key'>A cell names the opsets affected; * means that some need the graph "
         << "optimiser.";
    for (const Target& runtime : known_runtimes()) {
      if (!runtime_info(runtime).caveat.empty()) out_ << ' ' << runtime_info(runtime).caveat;
    }
    const auto usual = static_cast<std::size_t>(std::ranges::count_if(
        atlas_.targets, [](const Target& target) { return runtime_info(target).by_default; }));
    out_ << "</p><div id='matrix'>";
    matrix_table({0, usual});
    matrix_table({usual, atlas_.targets.size()});
    out_ << "</div><p id='nothing' hidden>No cause matches the filter.</p>\n";
  }

  void example(const Divergence& d) {
    const Example& e = d.example;
    out_ << "<div class='example'><h3>Smallest example</h3><p><code>"
         << markup_escaped(to_string(e.layer)) << "</code><br>on " << input_text(e) << ", opset "
         << e.actual.opset() << "</p><div class='scroll'>" << picture(e) << "</div><p>"
         << markup_escaped(outcome_text(e));
    if (!d.example_condition.empty()) out_ << " This layer " << d.example_condition << ".";
    out_ << "</p>";
    if (const std::string command = command_text(e); !command.empty()) {
      out_ << "<pre>" << markup_escaped(command) << "</pre>";
    }
    out_ << "</div>";
  }

  void card(const Divergence& d) {
    const Note known = note(d.cause);
    out_ << "<article id='" << name(d.cause) << "' class='" << name(kind(d.cause)) << "'><div><h2>"
         << markup_escaped(known.title) << "</h2><p class='meta'><span class='chip "
         << name(kind(d.cause)) << "'>" << name(kind(d.cause)) << "</span> <code>" << name(d.cause)
         << "</code> " << count_text(d.cases) << " swept cases</p><p>"
         << markup_escaped(describe(d.cause)) << "</p><h3>When</h3><p>" << prose(known.condition)
         << "</p><h3>Remedy</h3><p>" << prose(known.remedy)
         << "</p><div class='scroll'><table><tr><th>Against</th><th>Target</th><th>Opsets</th>"
         << "<th>Verdict</th><th>Evidence</th></tr>";
    for (const Affected& row : affected(atlas_, d)) {
      out_ << "<tr><td>" << display_name(row.baseline) << "</td><td>" << row.targets << "</td><td>"
           << row.opsets << "</td><td>" << name(row.verdict) << "</td><td>" << name(row.evidence)
           << "</td></tr>";
    }
    out_ << "</table></div></div>";
    example(d);
    out_ << "</article>\n";
  }

  const Atlas& atlas_;
  std::ostringstream out_;
};

}  // namespace

std::string to_html(const Atlas& atlas) { return Page(atlas).html(); }

}  // namespace poolproof::atlas
