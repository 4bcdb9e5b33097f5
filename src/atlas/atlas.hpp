// The atlas: every way in which the conventions diverge, found by a sweep and grouped by cause.
#pragma once

#include <bitset>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <poolproof/compare.hpp>

namespace poolproof::atlas {

/// Bit i stands for opset i.
using Opsets = std::bitset<newest_opset + 1>;

/// What a case is held against, in the order of the reports. A PyTorch layer has PyTorch, and an
/// ONNX node the specification. A node that the specification forbids has the newest release
/// of the default runtime that runs it.
inline constexpr Framework baselines[] = {defining_target(Dialect::torch).framework(),
                                          defining_target(Dialect::onnx).framework(),
                                          default_runtime().framework()};

/// A comparison, with the question that led to it.
struct Example {
  Layer layer;
  Target expected;
  Target actual;
  Comparison comparison;
};

/// How one cause shows on one target against one baseline.
struct Reach {
  Framework baseline{};
  std::size_t target = 0;  ///< An index into `Atlas::targets`.
  Index cases = 0;
  Opsets loaded;  ///< Those that both the target and the baseline load.
  Opsets opsets;
  Opsets unoptimized_opsets;  ///< Those that remain with the graph optimiser off.
  Example example;            ///< The smallest.
};

struct Divergence {
  Cause cause = Cause::none;
  Index cases = 0;  ///< The swept cases that it hits on some target and opset.
  /// The smallest: against PyTorch, and on a measured target, wherever the cause shows so.
  Example example;
  std::string example_condition;  ///< The sizes at which the example's layer has a finding.
  std::vector<Reach> reaches;     ///< By baseline, then by target.
};

struct Atlas {
  std::vector<Target> targets;
  Index cases = 0;  ///< A case is a layer with an input shape.
  Index comparisons = 0;
  std::vector<Divergence> divergences;  ///< Silent differences first, then refusals and rounding.

  /// Null if the sweep did not meet the cause.
  [[nodiscard]] const Divergence* find(Cause cause) const {
    for (const Divergence& divergence : divergences) {
      if (divergence.cause == cause) return &divergence;
    }
    return nullptr;
  }
};

/// The opsets at which the rules change, and the last that the default runtime loads.
[[nodiscard]] std::vector<int> telling_opsets();

struct SweepOptions {
  /// Every case is compared at these; the other opsets are then tried on the examples found.
  std::vector<int> opsets = telling_opsets();
  std::function<void(Index done, Index total)> progress{};  ///< Called after each layer.
};

/// Compares every swept case on every known target.
[[nodiscard]] Atlas sweep(const SweepOptions& options = {});

/// One self-contained page.
[[nodiscard]] std::string to_html(const Atlas& atlas);

/// The text of docs/divergences.md.
[[nodiscard]] std::string to_markdown(const Atlas& atlas);

[[nodiscard]] std::string to_json(const Atlas& atlas);

}  // namespace poolproof::atlas
