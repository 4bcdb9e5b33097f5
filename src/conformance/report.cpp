// A report as text and as JUnit XML.
#include <algorithm>

#include <poolproof/conformance.hpp>

#include "conformance/internal.hpp"
#include "support/escape.hpp"
#include "support/values.hpp"

namespace poolproof::conformance {
namespace {

/// The input is shown if it is no longer than this.
constexpr Index most_shown_cells = 12;

/// The commonest reasons for declining that are shown.
constexpr std::size_t most_shown_reasons = 5;

std::string claim_text(const Target& claim, Promise promise) {
  std::string text = internal::target_text(claim);
  if (internal::info_of(claim).dialect == Dialect::onnx)
    text += " at opset " + std::to_string(claim.opset());
  if (internal::info_of(claim).has_optimizer && !claim.optimize()) text += ", optimiser off";
  if (promise == Promise::rounding) text += ", up to rounding";
  if (!has_values(promise)) text += ", shapes only";
  return text;
}

std::string input_text(const Case& c) {
  const Shape shape = c.plan().input_shape();
  std::string text = internal::shape_text(shape);
  text.append(" ").append(name(c.format().dtype));
  if (c.format().layout == Layout::channels_last) return text + ", channels last";
  if (element_count(shape) == 0 || element_count(shape) > most_shown_cells) return text;
  for (Index i = 0; i < c.input().size(); ++i) {
    text.append(i == 0 ? " [" : ", ").append(support::element_text(c.input(), i));
  }
  return text + "]";
}

std::string cases_text(Index count) {
  return std::to_string(count) + (count == 1 ? " case" : " cases");
}

std::string finding_text(const Finding& finding, const std::vector<Grade>& grades) {
  const Grade& grade = finding.smallest();
  const Grade& shrunk = finding.shrunk();
  const auto is_new = [&](const Grade& g) {
    return g.outcome() == grade.outcome() && g.diagnosis() == grade.diagnosis() && !g.is_known();
  };
  const auto first_new = std::find_if(grades.begin(), grades.end(), is_new);
  const std::string head =
      grade.diagnosis() + ", " + cases_text(finding.count()) + ": " + finding.summary();
  if (first_new == grades.end()) return "\nKNOWN " + head + "\n";
  std::string text = (grade.outcome() == Outcome::failed ? "\nFAILED " : "\nOPEN ") + head;
  if (const Index count = std::count_if(first_new, grades.end(), is_new); count < finding.count()) {
    text += "\n  new       " + cases_text(count) + ", such as " + first_new->test_case().name();
  }
  if (!finding.where().empty()) text += "\n  where     " + finding.where();
  text += "\n  smallest  " + grade.test_case().name();
  if (shrunk.test_case().name() != grade.test_case().name()) text += ", shrunk to";
  text += "\n  layer     " + internal::layer_text(shrunk.test_case().layer());
  text += "\n  input     " + input_text(shrunk.test_case());
  text += "\n  answer    " + support::printable(shrunk.message()) + "\n";
  const bool has_line = internal::Access::data(shrunk.test_case()).suite_version != 1 &&
                        !shrunk.test_case().line().empty();
  return has_line ? text + "  reproduce " + shrunk.test_case().line() + "\n" : text;
}

std::string unsupported_text(const std::vector<Grade>& grades) {
  std::vector<std::pair<std::string_view, Index>> reasons;
  for (const Grade& grade : grades) {
    if (grade.outcome() != Outcome::unsupported || grade.message().empty()) continue;
    auto entry = std::find_if(reasons.begin(), reasons.end(),
                              [&](const auto& reason) { return reason.first == grade.message(); });
    if (entry == reasons.end()) entry = reasons.insert(entry, {grade.message(), 0});
    ++entry->second;
  }
  std::string text = reasons.empty() ? "" : "\n";
  for (std::size_t shown = 0; shown < most_shown_reasons && !reasons.empty(); ++shown) {
    const auto commonest = std::max_element(reasons.begin(), reasons.end(),
                                            [](auto& a, auto& b) { return a.second < b.second; });
    text += "UNSUPPORTED " + cases_text(commonest->second) + ": ";
    text += support::printable(commonest->first) + "\n";
    reasons.erase(commonest);
  }
  if (!reasons.empty()) text += "and " + std::to_string(reasons.size()) + " more reasons\n";
  return text;
}

std::string attribute(std::string_view key, std::string_view value) {
  return std::string(" ").append(key).append("=\"").append(support::markup_escaped(value)) + '"';
}

std::string test_case_xml(const Grade& grade, const Options& options) {
  const Case& c = grade.test_case();
  std::string xml =
      "    <testcase" + attribute("classname", c.name().substr(0, c.name().find('.')));
  xml += attribute("name", c.name());
  if (grade.outcome() == Outcome::passed) return xml + "/>\n";
  if (internal::fails_run(grade, options)) {
    xml += "><failure" + attribute("type", grade.diagnosis());
    xml += attribute("message", grade.message()) + ">";
    xml += support::markup_escaped(internal::layer_text(c.layer()) + " on " + input_text(c));
    return xml + "</failure></testcase>\n";
  }
  std::string reason(grade.is_known() ? "known" : name(grade.outcome()));
  if (!grade.message().empty()) reason.append(": ").append(grade.message());
  return xml + "><skipped" + attribute("message", reason) + "/></testcase>\n";
}

}  // namespace

bool internal::fails_run(const Grade& grade, const Options& options) {
  const bool is_wrong =
      grade.outcome() == Outcome::failed || (grade.outcome() == Outcome::open && options.fail_open);
  return is_wrong && !grade.is_known();
}

std::vector<std::string> internal::shortfalls(const Report& report, const Options& options) {
  const std::vector<Grade>& grades = report.grades();
  const Index all = std::ssize(grades);
  const Index ran = all - report.count(Outcome::unsupported);
  const bool has_failure = std::any_of(grades.begin(), grades.end(),
                                       [&](const Grade& g) { return fails_run(g, options); });
  std::vector<std::string> found;
  if (all > 0 && report.count(Outcome::passed) == 0 && !has_failure)
    found.emplace_back("no case passed");
  if (all > 0 && static_cast<double>(ran) / static_cast<double>(all) < options.min_run) {
    found.push_back(std::to_string(ran) + " of " + cases_text(all) +
                    " ran, which is below the least share of " +
                    support::number_text(options.min_run));
  }
  return found;
}

Index Report::count(Outcome outcome) const {
  return std::count_if(grades_.begin(), grades_.end(),
                       [&](const Grade& grade) { return grade.outcome() == outcome; });
}

bool Report::ok() const {
  const auto fails = [&](const Grade& grade) { return internal::fails_run(grade, options_); };
  return std::none_of(grades_.begin(), grades_.end(), fails) &&
         internal::shortfalls(*this, options_).empty();
}

std::string Report::text() const {
  std::string text = support::printable(options_.label) + " as ";
  text += claim_text(claim_, options_.promise);
  const int version = options_.suite_version;
  text += version == internal::own_cases ? " (own cases" : " (suite " + std::to_string(version);
  if (options_.shards > 1) {
    text += ", shard " + std::to_string(options_.shard) + "/" + std::to_string(options_.shards);
  }
  text += "): " + cases_text(static_cast<Index>(grades_.size()));
  for (const Outcome outcome :
       {Outcome::passed, Outcome::failed, Outcome::unsupported, Outcome::open}) {
    text.append(", ").append(std::to_string(count(outcome))).append(" ").append(name(outcome));
  }
  text += "\n";
  if (version == 1)
    text +=
        "Suite 1 has small cases only. Suite version 2 reaches real sizes and more operators.\n";
  for (const std::string& shortfall : internal::shortfalls(*this, options_))
    text += "\nFAILED: " + shortfall + "\n";
  const auto is_open_failure = [&](const Grade& g) {
    return g.outcome() == Outcome::open && internal::fails_run(g, options_);
  };
  if (std::any_of(grades_.begin(), grades_.end(), is_open_failure))
    text += "\nFAILED: open answers fail this run\n";
  for (const Finding& finding : findings_) text += finding_text(finding, grades_);
  if (!now_passing_.empty()) text += "\n";
  for (const std::string& entry : now_passing_)
    text += "NOW PASSES " + support::printable(entry) + "\n";
  for (const internal::Gap& gap : internal::gaps(*this, claim_, version)) {
    text +=
        "\nNOT TESTED " + cases_text(gap.count) + " that the claim refuses, such as " + gap.example;
    text.append(": ").append(gap.reason.message()).append("\n");
  }
  return text + unsupported_text(grades_);
}

std::string Report::junit() const {
  const std::vector<std::string> shortfalls = internal::shortfalls(*this, options_);
  const Index failed = std::count_if(grades_.begin(), grades_.end(), [&](const Grade& g) {
    return internal::fails_run(g, options_);
  });
  const Index skipped = std::ssize(grades_) - count(Outcome::passed) - failed;
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite";
  xml += attribute("name", options_.label + " as " + claim_text(claim_, options_.promise));
  xml += attribute("tests", std::to_string(grades_.size() + shortfalls.size()));
  xml += attribute("failures", std::to_string(failed + std::ssize(shortfalls))) +
         attribute("errors", "0");
  xml += attribute("skipped", std::to_string(skipped)) + ">\n";
  for (const Grade& grade : grades_) xml += test_case_xml(grade, options_);
  for (const std::string& shortfall : shortfalls) {
    xml += R"(    <testcase classname="run")" +
           attribute("name", "run." + std::to_string(&shortfall - shortfalls.data() + 1));
    xml += "><failure" + attribute("message", shortfall) + "/></testcase>\n";
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace poolproof::conformance
