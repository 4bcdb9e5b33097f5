#include "atlas/wording.hpp"

#include <cstddef>

#include <poolproof/text.hpp>

namespace poolproof::atlas {
namespace {

std::string side_text(const Target& target) {
  return (target.framework() == Framework::onnx ? "in the " : "in ") + display_name(target);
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

Verdict kind(Cause cause) { return detail::causes[static_cast<int>(cause)].verdict; }

std::string_view heading(Verdict verdict) {
  constexpr const char* headings[] = {"The same bits",    "Other rounding", "Another divisor",
                                      "Other windows",    "Another shape",  "Refused",
                                      "No certain answer"};
  return headings[static_cast<int>(verdict)];
}

std::string_view display_name(Framework framework) {
  constexpr const char* names[] = {"PyTorch", "ONNX text", "ONNX shape inference", "ONNX Runtime",
                                   "TensorRT"};
  return names[static_cast<int>(framework)];
}

std::string display_name(const Target& target) {
  std::string text(display_name(target.framework()));
  if (target.version() != Version{}) text.append(" ").append(to_string(target.version()));
  return text;
}

std::string_view baseline_text(Framework baseline) {
  if (baseline == Framework::torch) return "PyTorch layers as one ONNX node, against PyTorch";
  if (baseline == Framework::onnx) return "ONNX nodes, against the text of their opset";
  return "Nodes that the text forbids, against the newest ONNX Runtime that runs them";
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
  std::string first_name;
  for (const Reach& reach : divergence.reaches) {
    const Target& target = atlas.targets[reach.target];
    const Comparison& comparison = reach.example.comparison;
    const Affected row{reach.baseline, display_name(target), qualified_opsets_text(reach),
                       comparison.verdict(), comparison.evidence()};
    const bool continues = previous != nullptr && previous->target + 1 == reach.target &&
                           previous->example.actual.framework() == target.framework() &&
                           rows.back().baseline == row.baseline &&
                           rows.back().opsets == row.opsets && rows.back().verdict == row.verdict &&
                           rows.back().evidence == row.evidence;
    if (continues) {
      rows.back().targets = first_name + " to " + to_string(target.version());
    } else {
      first_name = row.targets;
      rows.push_back(row);
    }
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
