// A report as a table and as JSON.
#include <algorithm>
#include <cmath>

#include <poolproof/bench.hpp>
#include <poolproof/version.hpp>

#include "bench/figures.hpp"
#include "conformance/internal.hpp"
#include "support/escape.hpp"
#include "support/json.hpp"

namespace poolproof::bench {
namespace {

using conformance::Outcome;
using support::Json;
using Row = std::vector<std::string>;

std::optional<double> ratio(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::optional(*a / *b) : std::nullopt;
}

std::string cell(std::optional<double> value, double scale = 1) {
  return value ? figure(*value * scale) : "";
}

/// The first column is aligned on the left. Columns without values are left out.
std::string table(const std::vector<Row>& rows) {
  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column < rows[0].size(); ++column) {
    std::size_t width = 0;
    for (const Row& row : rows) width = std::max(width, row[column].size());
    if (std::all_of(rows.begin() + 1, rows.end(),
                    [&](const Row& row) { return row[column].empty(); }))
      continue;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::string& text = rows[i][column];
      const std::string gap(width - text.size(), ' ');
      lines[i].append(column == 0 ? text : "  ").append(gap).append(column == 0 ? "" : text);
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  return text;
}

Json json_of(const Timing& t) {
  const auto number = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  const Case& c = t.grade.test_case();
  return {{"name", c.name()},
          {"layer", conformance::internal::layer_text(c.layer())},
          {"target", conformance::internal::target_text(c.claim())},
          {"input", support::json_of(c.plan().input_shape())},
          {"dtype", name(c.format().dtype)},
          {"layout", name(c.format().layout)},
          {"outcome", name(t.grade.outcome())},
          {"diagnosis", t.grade.diagnosis()},
          {"message", t.grade.message()},
          {"seconds", number(t.seconds)},
          {"poolproof_seconds", number(t.poolproof_seconds)},
          {"floor_seconds", number(t.floor_seconds)},
          {"operations_per_second", number(ratio(t.operations, t.seconds))},
          {"peak_operations_per_second", number(t.peak)}};
}

}  // namespace

Report::Report(std::string label, std::string device, std::vector<Timing> timings)
    : label_(std::move(label)), device_(std::move(device)), timings_(std::move(timings)) {}

bool Report::ok() const {
  const auto is_wrong = [](const Timing& t) { return t.grade.outcome() == Outcome::failed; };
  const auto is_timed = [](const Timing& t) { return t.seconds.has_value(); };
  return std::none_of(timings_.begin(), timings_.end(), is_wrong) &&
         std::any_of(timings_.begin(), timings_.end(), is_timed);
}

std::optional<double> Report::speedup() const {
  double logs = 0;
  int count = 0;
  for (const Timing& t : timings_) {
    if (const std::optional<double> lead = ratio(t.poolproof_seconds, t.seconds)) {
      logs += std::log(*lead);
      ++count;
    }
  }
  return count > 0 ? std::optional(std::exp(logs / count)) : std::nullopt;
}

std::string Report::text() const {
  const std::string label = support::printable(label_);
  std::vector<Row> rows = {{"case", label + " ms", "poolproof ms", "floor ms", "speedup",
                            "over floor", "Gop/s", "% of peak"}};
  std::string notes;
  Index declined = 0;
  for (const Timing& t : timings_) {
    const conformance::Grade& grade = t.grade;
    const std::string& title = grade.test_case().name();
    declined += grade.outcome() == Outcome::unsupported ? 1 : 0;
    if (grade.outcome() == Outcome::failed || grade.outcome() == Outcome::open) {
      notes.append(t.seconds ? "OPEN " : "FAILED ")
          .append(title)
          .append(" (")
          .append(grade.diagnosis())
          .append("): ")
          .append(support::printable(grade.message()))
          .append("\n");
    }
    const std::optional<double> rate = ratio(t.operations, t.seconds);
    if (t.seconds) {
      rows.push_back({title, cell(t.seconds, 1e3), cell(t.poolproof_seconds, 1e3),
                      cell(t.floor_seconds, 1e3), cell(ratio(t.poolproof_seconds, t.seconds)),
                      cell(ratio(t.seconds, t.floor_seconds)), cell(rate, 1e-9),
                      cell(ratio(rate, t.peak), 100)});
    }
  }
  std::string text = label + " on " + support::printable(device_) + ": " +
                     std::to_string(rows.size() - 1) + " of " + std::to_string(timings_.size()) +
                     " cases timed, " + std::to_string(declined) + " unsupported\n";
  if (rows.size() > 1) text += "\n" + table(rows);
  if (const std::optional<double> mean = speedup()) {
    text += "\nAs a geometric mean, " + label + " is " + figure(*mean) +
            " times as fast as poolproof.\n";
  }
  if (rows.size() == 1 && notes.empty()) notes = "FAILED: no case was timed\n";
  return notes.empty() ? text : text + "\n" + notes;
}

std::string Report::json() const {
  const std::optional<double> mean = speedup();
  Json json = {{"format_version", 1},
               {"poolproof", library_version},
               {"label", label_},
               {"device", device_},
               {"ok", ok()},
               {"speedup", mean ? Json(*mean) : Json()},
               {"cases", Json::array()}};
  for (const Timing& timing : timings_) json["cases"].push_back(json_of(timing));
  return support::json_text(json) + "\n";
}

}  // namespace poolproof::bench
