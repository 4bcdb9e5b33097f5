// Why an answer is wrong: the conventions and the known faults that would give it.
#pragma once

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

inline constexpr Suspect undiagnosed{"undiagnosed", "gives an answer that nothing known explains"};

/// A well-formed answer that differs from the expected one.
class Mistake {
 public:
  /// The arguments must outlive this object. `checker` is null unless the shape is right.
  Mistake(const CaseData& test_case, const Output& output, const OutputChecker* checker)
      : test_case_(test_case), output_(output), checker_(checker) {}

  [[nodiscard]] const CaseData& test_case() const { return test_case_; }
  [[nodiscard]] const Output& output() const { return output_; }
  [[nodiscard]] const OutputChecker* checker() const { return checker_; }

  /// Whether `plan` gives this answer. Windows without input may hold anything.
  [[nodiscard]] bool follows(const Plan& plan, Strictness strictness = Strictness::rounding) const;
  [[nodiscard]] bool follows(const Plan& plan, const Operands& operands,
                             Strictness strictness) const;

 private:
  const CaseData& test_case_;
  const Output& output_;
  const OutputChecker* checker_;
};

/// Every explanation that fits, the more exact ones first.
[[nodiscard]] std::vector<Suspect> suspects_of(const Mistake& mistake);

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

/// Another convention that gives the same wrong answer.
struct MatchingTarget {
  Target target;
  Suspect suspect;
};

[[nodiscard]] std::vector<MatchingTarget> matching_targets(const Mistake& mistake);

/// ", as RUNTIME up to 1.26 does at opset 18", or nothing if `suspect` matches no target.
[[nodiscard]] std::string attribution(const Mistake& mistake, const Suspect& suspect);

}  // namespace poolproof::conformance::internal
