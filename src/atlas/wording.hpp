// The words that all forms of the atlas share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "atlas/atlas.hpp"

namespace poolproof::atlas {

/// The letters that the conditions use.
inline constexpr std::string_view notation =
    "Along one axis, n is the input size, k the kernel, K the dilated kernel, s the stride and p "
    "both pads together.";

/// What is known of a cause beyond the sweep. Names of code stand between backticks.
struct Note {
  std::string_view title;
  std::string condition;
  std::string_view remedy;
};

/// A cause without a note has only its name as a title.
[[nodiscard]] Note note(Cause cause);

/// The kind of difference that a cause usually makes.
[[nodiscard]] Verdict kind(Cause cause);

/// What a verdict means for a model, as a heading: "Another shape".
[[nodiscard]] std::string_view heading(Verdict verdict);

/// The runtime's title.
[[nodiscard]] std::string_view display_name(Framework framework);

/// The same with the version.
[[nodiscard]] std::string display_name(const Target& target);

/// What is compared with what: "PyTorch layers, against PyTorch".
[[nodiscard]] std::string baseline_text(Framework baseline);

/// "12,345".
[[nodiscard]] std::string count_text(Index count);

/// "all", "10–18", "≤ 21" or "≥ 19", among the `loaded` opsets.
[[nodiscard]] std::string opsets_text(Opsets opsets, Opsets loaded);

/// Neighbouring releases on which a cause shows alike.
struct Affected {
  Framework baseline{};
  std::string targets;  ///< "TITLE 1.21.1 to 1.24.2".
  std::string opsets;   ///< "≥ 10 (10–18 with the optimiser off)".
  Verdict verdict = Verdict::identical;
  Evidence evidence = Evidence::measured;
};

[[nodiscard]] std::vector<Affected> affected(const Atlas& atlas, const Divergence& divergence);

/// "1x1x4", with the type where it is not float32.
[[nodiscard]] std::string input_text(const Example& example);

/// What the two sides make of the example, in a sentence.
[[nodiscard]] std::string outcome_text(const Example& example);

/// The `poolproof explain` command line that shows the example. Empty where the baseline is not the
/// layer's own framework.
[[nodiscard]] std::string command_text(const Example& example);

}  // namespace poolproof::atlas
