#include "atlas/wording.hpp"

#include <algorithm>
#include <cstddef>

#include <poolproof/text.hpp>

namespace poolproof::atlas {
namespace {

std::string side_text(const Target& target) {
  return (runtime_info(target).kind == RuntimeKind::specification ? "in the " : "in ") +
         display_name(target);
}

/// The opsets, and what the optimiser has to do with them.
std::string qualified_opsets_text(const Reach& reach) {
  std::string text = opsets_text(reach.opsets, reach.loaded);
  if (reach.unoptimized_opsets.none()) return text + " (only with the optimiser on)";
  if (reach.unoptimized_opsets == reach.opsets) return text;
  return text + " (" + opsets_text(reach.unoptimized_opsets, reach.loaded) +
         " with the optimiser off)";
}

}  // namespace

Verdict kind(Cause cause) { return cause_info(cause).verdict; }

Note note(Cause cause) {
  const CauseInfo& info = cause_info(cause);
  Note known{info.title.empty() ? info.name : info.title, std::string(info.condition), info.remedy};
  std::string remarks;
  for (const Target& runtime : known_runtimes()) {
    for (const CauseRemark& remark : runtime_info(runtime).remarks) {
      if (remark.cause == cause) remarks += remark.text;
    }
  }
  const std::size_t place = std::min(known.condition.find("{}"), known.condition.size());
  known.condition.replace(place, 2, remarks);
  return known;
}

std::string_view heading(Verdict verdict) {
  switch (verdict) {
    case Verdict::identical:
      return "The same bits";
    case Verdict::rounding:
      return "Other rounding";
    case Verdict::divisor:
      return "Another divisor";
    case Verdict::windows:
      return "Other windows";
    case Verdict::shape:
      return "Another shape";
    case Verdict::refused:
      return "Refused";
    case Verdict::unknown:
      return "No certain answer";
  }
  return {};
}

std::string_view display_name(Framework framework) { return runtime_info(Target(framework)).title; }

std::string display_name(const Target& target) { return to_string({target}, ListStyle::titles); }

std::string baseline_text(Framework baseline) {
  const RuntimeInfo& info = runtime_info(Target(baseline));
  if (info.dialect == Dialect::torch) return "PyTorch layers as one ONNX node, against PyTorch";
  if (info.kind == RuntimeKind::specification) return "ONNX nodes, against the text of their opset";
  return std::string("Nodes that the text forbids, against the newest ")
      .append(info.title)
      .append(" that runs them");
}

std::string count_text(Index count) {
  std::string text = std::to_string(count);
  for (std::size_t at = text.size(); at > 3;) text.insert(at -= 3, 1, ',');
  return text;
}

std::string opsets_text(Opsets opsets, Opsets loaded) {
  std::string text;
  for (std::size_t first = 0; first < opsets.size(); ++first) {
    if (!opsets[first]) continue;
    std::size_t last = first;
    while (last + 1 < opsets.size() && opsets[last + 1]) ++last;
    const bool from_oldest = (loaded << (loaded.size() - first)).none();
    const bool to_newest = (loaded >> (last + 1)).none();
    if (from_oldest && to_newest) return "all";
    if (!text.empty()) text += ", ";
    if (to_newest) {
      text.append("≥ ").append(std::to_string(first));
    } else if (from_oldest) {
      text.append("≤ ").append(std::to_string(last));
    } else {
      text += std::to_string(first);
      if (last > first) text.append("–").append(std::to_string(last));
    }
    first = last;
  }
  return text;
}

std::vector<Affected> affected(const Atlas& atlas, const Divergence& divergence) {
  std::vector<Affected> rows;
  const Reach* previous = nullptr;
  std::vector<Target> run;
  for (const Reach& reach : divergence.reaches) {
    const Target& target = atlas.targets[reach.target];
    const Comparison& comparison = reach.example.comparison;
    const Affected row{reach.baseline,
                       {},
                       qualified_opsets_text(reach),
                       comparison.verdict(),
                       comparison.evidence()};
    const bool continues = previous != nullptr && previous->target + 1 == reach.target &&
                           previous->example.actual.framework() == target.framework() &&
                           rows.back().baseline == row.baseline &&
                           rows.back().opsets == row.opsets && rows.back().verdict == row.verdict &&
                           rows.back().evidence == row.evidence;
    if (!continues) {
      run.clear();
      rows.push_back(row);
    }
    run.push_back(target);
    rows.back().targets = to_string(run, ListStyle::titles);
    previous = &reach;
  }
  return rows;
}

std::string input_text(const Example& example) {
  const Plan& plan = example.comparison.expected();
  std::string text = to_string(plan.input_shape());
  if (plan.format().dtype != DType::float32) text.append(" ").append(name(plan.format().dtype));
  return text;
}

std::string outcome_text(const Example& example) {
  const Comparison& comparison = example.comparison;
  if (!comparison.actual()) return std::string("It is refused: ").append(explain(comparison));
  // The cause's own sentence stands beside this one, so only the numbers are wanted.
  const std::string numbers =
      detail::difference_text(comparison, side_text(example.expected), side_text(example.actual));
  return numbers.empty() ? numbers : numbers + ".";
}

std::string command_text(const Example& example) {
  if (example.expected.framework() != example.layer.framework()) return {};
  const Plan& plan = example.comparison.expected();
  std::string text = "poolproof explain \"" + to_string(example.layer) + "\" \\\n  --input " +
                     to_string(plan.input_shape()) + " --on " + to_string(example.actual) +
                     " --opset " + std::to_string(example.actual.opset());
  if (plan.format().dtype != DType::float32) {
    text.append(" --dtype ").append(name(plan.format().dtype));
  }
  return text;
}

}  // namespace poolproof::atlas
