// Puts into words which conventions give a wrong answer too.
#include <algorithm>

#include "conformance/diagnosis.hpp"

namespace poolproof::conformance::internal {
namespace {

/// The runtime that is named is the one whose answer says most, which has the lowest number here.
int standing(const Target& target) {
  switch (info_of(target).kind) {
    case RuntimeKind::specification:
      return 1;
    case RuntimeKind::shape_inference:
      return 2;
    case RuntimeKind::implementation:
      break;
  }
  return was_run(target) ? 0 : 3;
}

}  // namespace

std::string attribution(const Suspects& suspects, const Suspect& suspect) {
  std::vector<Target> alike;
  for (const MatchingTarget& match : suspects.targets) {
    // Those at the claim's own opset come first, and one opset is enough.
    if (!alike.empty() && match.target.opset() != alike.front().opset()) break;
    if (match.suspect == suspect) alike.push_back(match.target);
  }
  if (alike.empty()) return {};
  const Target named =
      *std::min_element(alike.begin(), alike.end(),
                        [](const Target& a, const Target& b) { return standing(a) < standing(b); });
  std::erase_if(alike,
                [&](const Target& target) { return target.framework() != named.framework(); });
  const RuntimeInfo& info = info_of(named);
  const std::string who =
      info.kind == RuntimeKind::specification ? "the ONNX specification" : releases_text(alike);
  if (info.kind == RuntimeKind::implementation && !was_run(named))
    return ", as " + who + " does by its documents or users' reports";
  return ", as " + who + " does" +
         (info.dialect == Dialect::onnx ? " at opset " + std::to_string(named.opset()) : "");
}

}  // namespace poolproof::conformance::internal
