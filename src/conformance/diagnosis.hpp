// Why an answer is wrong: the conventions and the known faults that would give it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/internal.hpp"
#include "conformance/output_checker.hpp"

namespace poolproof::conformance::internal {

/// One explanation. Its texts are literals.
struct Suspect {
  std::string_view name;
  std::string_view description;  ///< Completes "the kernel ...".
  bool vague = false;            ///< It fits whenever a more exact one does.

  friend bool operator==(const Suspect&, const Suspect&) = default;
};

inline constexpr Suspect did_not_run{"error", "fails to give an answer"};
inline constexpr Suspect undiagnosed{"undiagnosed", "gives an answer that nothing known explains"};

/// A well-formed answer that differs from the expected one.
class Mistake {
 public:
  /// The arguments must outlive this object. `checker` is null unless the shape is right.
  Mistake(const CaseData& test_case, const Output& output, const OutputChecker* checker,
          std::size_t wrong_cell = 0)
      : test_case_(test_case), output_(output), checker_(checker), wrong_cell_(wrong_cell) {}

  [[nodiscard]] const CaseData& test_case() const { return test_case_; }
  [[nodiscard]] const Output& output() const { return output_; }
  [[nodiscard]] const OutputChecker* checker() const { return checker_; }

  /// Whether `plan` gives this answer. Windows without input may hold anything.
  [[nodiscard]] bool follows(const Plan& plan, Strictness strictness = Strictness::rounding) const;
  [[nodiscard]] bool follows(const Plan& plan, const Operands& operands,
                             Strictness strictness) const;

 private:
  /// The same for the values of one plane, which refutes most plans at little cost.
  [[nodiscard]] bool follows_in_wrong_plane(const Plan& plan, const Operands& operands) const;

  const CaseData& test_case_;
  const Output& output_;
  const OutputChecker* checker_;
  std::size_t wrong_cell_;
};

/// Another convention that gives the same wrong answer.
struct MatchingTarget {
  Target target;
  Suspect suspect;
};

/// Every explanation that fits, the more exact ones first, and the conventions behind them.
struct Suspects {
  std::vector<Suspect> fitting{};
  std::vector<MatchingTarget> targets{};

  [[nodiscard]] bool include(const Suspect& suspect) const {
    return std::find(fitting.begin(), fitting.end(), suspect) != fitting.end();
  }
};

[[nodiscard]] Suspects suspects_of(const Mistake& mistake);

/// The faults that fit an answer which is wrong by more than rounding.
[[nodiscard]] std::vector<Suspect> coarse_faults(const Mistake& mistake);

/// The misread attributes that would give the answer.
[[nodiscard]] std::vector<Suspect> attribute_faults_of(const Mistake& mistake);

/// Whether `suspect` is a misread attribute that would have failed this case.
[[nodiscard]] bool speaks_against(const CaseData& passed, const Suspect& suspect);

/// The faults that fit an answer which is wrong only in windows without input. Never empty.
[[nodiscard]] std::vector<Suspect> filler_faults(const Mistake& mistake);

/// The faults that fit an answer which is right up to rounding. Never empty.
[[nodiscard]] std::vector<Suspect> fine_faults(const Mistake& mistake);

/// What a kernel does that shows `cause`, or that lacks a quirk which the claim has.
[[nodiscard]] Suspect suspect_for(Cause cause, bool shows = true);

/// An element type that every convention takes for the layer.
[[nodiscard]] DType common_dtype(const Recipe& recipe);

/// ", as RUNTIME up to 1.26 does at opset 18", or nothing if `suspect` matches no target.
[[nodiscard]] std::string attribution(const Suspects& suspects, const Suspect& suspect);

}  // namespace poolproof::conformance::internal
