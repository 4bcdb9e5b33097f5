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
  std::string text = internal::shape_text(c.input().shape());
  text.append(" ").append(name(c.format().dtype));
  if (c.format().layout == Layout::channels_last) return text + ", channels last";
  if (c.input().size() == 0 || c.input().size() > most_shown_cells) return text;
  for (Index i = 0; i < c.input().size(); ++i) {
    text.append(i == 0 ? " [" : ", ").append(support::element_text(c.input(), i));
  }
  return text + "]";
}

std::string cases_text(Index count) {
  return std::to_string(count) + (count == 1 ? " case" : " cases");
}

std::string finding_text(const Finding& finding) {
  const Grade& grade = finding.smallest();
  std::string text = grade.outcome() == Outcome::failed ? "\nFAILED " : "\nOPEN ";
  text += grade.diagnosis() + ", " + cases_text(finding.count()) + ": " + finding.summary();
  text += "\n  smallest  " + grade.test_case().name();
  text += "\n  layer     " + internal::layer_text(grade.test_case().layer());
  text += "\n  input     " + input_text(grade.test_case());
  return text + "\n  answer    " + support::printable(grade.message()) + "\n";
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

std::string test_case_xml(const Grade& grade) {
  const Case& c = grade.test_case();
  std::string xml =
      "    <testcase" + attribute("classname", c.name().substr(0, c.name().find('.')));
  xml += attribute("name", c.name());
  if (grade.outcome() == Outcome::passed) return xml + "/>\n";
  if (grade.outcome() == Outcome::failed) {
    xml += "><failure" + attribute("type", grade.diagnosis());
    xml += attribute("message", grade.message()) + ">";
    xml += support::markup_escaped(internal::layer_text(c.layer()) + " on " + input_text(c));
    return xml + "</failure></testcase>\n";
  }
  std::string reason(name(grade.outcome()));
  if (!grade.message().empty()) reason.append(": ").append(grade.message());
  return xml + "><skipped" + attribute("message", reason) + "/></testcase>\n";
}

}  // namespace

Index Report::count(Outcome outcome) const {
  return std::count_if(grades_.begin(), grades_.end(),
                       [&](const Grade& grade) { return grade.outcome() == outcome; });
}

bool Report::ok() const {
  return count(Outcome::failed) == 0 && (grades_.empty() || count(Outcome::passed) > 0);
}

std::string Report::text() const {
  std::string text = support::printable(options_.label) + " as ";
  text += claim_text(claim_, options_.promise);
  text += " (suite " + std::to_string(options_.suite_version);
  if (options_.shards > 1) {
    text += ", shard " + std::to_string(options_.shard) + "/" + std::to_string(options_.shards);
  }
  text += "): " + cases_text(static_cast<Index>(grades_.size()));
  for (const Outcome outcome :
       {Outcome::passed, Outcome::failed, Outcome::unsupported, Outcome::open}) {
    text.append(", ").append(std::to_string(count(outcome))).append(" ").append(name(outcome));
  }
  text += "\n";
  if (!ok() && count(Outcome::failed) == 0) text += "\nFAILED: no case passed\n";
  for (const Finding& finding : findings_) text += finding_text(finding);
  return text + unsupported_text(grades_);
}

std::string Report::junit() const {
  const Index skipped = count(Outcome::unsupported) + count(Outcome::open);
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite";
  xml += attribute("name", options_.label + " as " + claim_text(claim_, options_.promise));
  xml += attribute("tests", std::to_string(grades_.size()));
  xml += attribute("failures", std::to_string(count(Outcome::failed))) + attribute("errors", "0");
  xml += attribute("skipped", std::to_string(skipped)) + ">\n";
  for (const Grade& grade : grades_) xml += test_case_xml(grade);
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace poolproof::conformance
