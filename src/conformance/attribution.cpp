// Puts into words which conventions give a wrong answer too.
#include <algorithm>

#include "conformance/diagnosis.hpp"

namespace poolproof::conformance::internal {
namespace {

std::string release_text(const Target& target) {
  const Version version = target.version();
  std::string text = std::to_string(version.major);
  if (version.minor != Version::any) text.append(".").append(std::to_string(version.minor));
  return text;
}

/// " up to 1.26", " 1.21 to 1.24 and 1.30", or nothing if every known release is among `alike`.
std::string releases_text(Framework framework, const std::vector<Target>& alike) {
  std::vector<Target> known = all_targets(alike.front().opset(), alike.front().optimize());
  std::erase_if(known, [&](const Target& target) { return target.framework() != framework; });
  const auto is_alike = [&](const Target& target) {
    return std::find(alike.begin(), alike.end(), target) != alike.end();
  };
  std::string text;
  auto first = std::find_if(known.begin(), known.end(), is_alike);
  while (first != known.end()) {
    const auto end = std::find_if_not(first, known.end(), is_alike);
    if (first == known.begin() && end == known.end()) return {};
    const std::string from = release_text(*first);
    const std::string to = release_text(*(end - 1));
    text += text.empty() ? " " : " and ";
    if (end == known.end()) {
      text.append("from ").append(from);
    } else if (from == to) {
      text += from;
    } else {
      text.append(first == known.begin() ? "up" : from).append(" to ").append(to);
    }
    first = std::find_if(end, known.end(), is_alike);
  }
  return text;
}

}  // namespace

std::string attribution(const Mistake& mistake, const Suspect& suspect) {
  std::vector<Target> alike;
  for (const Lookalike& lookalike : lookalikes(mistake)) {
    // Those at the claim's own opset come first, and one opset is enough.
    if (!alike.empty() && lookalike.target.opset() != alike.front().opset()) break;
    if (lookalike.suspect == suspect) alike.push_back(lookalike.target);
  }
  if (alike.empty()) return {};
  const auto has = [&](Framework framework) {
    return std::any_of(alike.begin(), alike.end(),
                       [&](const Target& target) { return target.framework() == framework; });
  };
  const std::string at_opset = " at opset " + std::to_string(alike.front().opset());
  if (has(Framework::torch)) return ", as PyTorch does";
  if (has(Framework::onnxruntime)) {
    return ", as ONNX Runtime" + releases_text(Framework::onnxruntime, alike) + " does" + at_opset;
  }
  if (has(Framework::onnx)) return ", as the ONNX specification does" + at_opset;
  if (has(Framework::onnx_inference)) return ", as ONNX shape inference does" + at_opset;
  return ", as TensorRT" + releases_text(Framework::tensorrt, alike) +
         " does by its documents or users' reports";
}

}  // namespace poolproof::conformance::internal
