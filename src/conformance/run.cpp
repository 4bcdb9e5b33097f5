// Runs a kernel over the cases, and gathers its mistakes into findings.
#include <algorithm>
#include <exception>
#include <tuple>

#include <poolproof/conformance.hpp>
#include <poolproof/core/float_state.hpp>

#include "conformance/grading.hpp"

namespace poolproof::conformance {
namespace internal {
namespace {

Answer call(const Kernel& kernel, const Case& test_case) {
#if defined(__cpp_exceptions)
  try {
    return kernel(test_case);
  } catch (const std::exception& exception) {
    return Answer::error(std::string("exception: ").append(exception.what()));
  }
#else
  return kernel(test_case);
#endif
}

/// An empty tensor makes a poor example, however small it is.
std::tuple<bool, Index, Index> size_of(const Case& c) {
  const Index outputs = element_count(c.plan().output_shape());
  return {c.input().size() == 0, c.input().size(), c.weight().size() + outputs};
}

/// How well one explanation fits a run.
struct Vote {
  Suspect suspect = undiagnosed;
  Index fits = 0;
  bool doubtful = true;  ///< The kernel passes more cases that it would fail than it explains.

  /// A vague explanation counts half.
  [[nodiscard]] std::pair<bool, Index> weight() const {
    return {!doubtful, suspect.vague ? fits : 2 * fits};
  }
};

/// Several explanations often fit one small case by chance, so the run as a whole decides: the one
/// that fits the most cases wins, and the more exact one wins a tie.
Vote most_likely(const std::vector<Assessment>& assessments, const std::vector<Grade>& grades,
                 const std::vector<std::size_t>& unexplained) {
  std::vector<Vote> votes;
  for (const std::size_t i : unexplained) {
    for (const Suspect& suspect : assessments[i].suspects) {
      auto entry = std::find_if(votes.begin(), votes.end(),
                                [&](const Vote& vote) { return vote.suspect == suspect; });
      if (entry == votes.end()) entry = votes.insert(entry, {suspect});
      ++entry->fits;
    }
  }
  if (votes.empty()) return {.doubtful = false};
  Vote best;
  for (Vote& vote : votes) {
    vote.doubtful =
        vote.fits < std::count_if(
                        grades.begin(), grades.end(),
                        [&](const Grade& g) {
                          return g.outcome() == Outcome::passed &&
                                 speaks_against(Access::data(g.test_case()), vote.suspect);
                        });
    if (vote.weight() > best.weight()) best = vote;
  }
  return best;
}

/// Diagnoses the grades that have `outcome`, and appends their findings.
void explain(Outcome outcome, const std::vector<Assessment>& assessments,
             std::vector<Grade>& grades, std::vector<Finding>& findings) {
  std::vector<std::size_t> unexplained;
  for (std::size_t i = 0; i < grades.size(); ++i) {
    if (grades[i].outcome() == outcome) unexplained.push_back(i);
  }
  while (!unexplained.empty()) {
    const Vote vote = most_likely(assessments, grades, unexplained);
    const Suspect& suspect = vote.suspect;
    std::vector<std::size_t> rest;
    std::optional<std::size_t> smallest;
    for (const std::size_t i : unexplained) {
      const std::vector<Suspect>& fitting = assessments[i].suspects;
      if (suspect != undiagnosed && std::count(fitting.begin(), fitting.end(), suspect) == 0) {
        rest.push_back(i);
        continue;
      }
      Access::set_diagnosis(grades[i], suspect.name);
      if (!smallest || size_of(grades[i].test_case()) < size_of(grades[*smallest].test_case())) {
        smallest = i;
      }
    }
    std::string summary(vote.doubtful ? "in a few cases, " : "");
    summary += suspect.description;
    if (const std::optional<Output>& output = assessments[*smallest].output) {
      summary +=
          attribution({Access::data(grades[*smallest].test_case()), *output, nullptr}, suspect);
    }
    const auto count = static_cast<Index>(unexplained.size() - rest.size());
    const auto later = std::find_if(findings.begin(), findings.end(), [&](const Finding& other) {
      return other.smallest().outcome() == outcome && other.count() < count;
    });
    findings.insert(later, Access::make_finding(grades[*smallest], count, summary));
    unexplained = rest;
  }
}

}  // namespace

Report run_cases(const Kernel& kernel, const std::vector<Case>& selection, const Target& claim,
                 const Options& options) {
  std::vector<Assessment> assessments;
  std::vector<Grade> grades;
  for (const Case& test_case : selection) {
    const Answer answer = call(kernel, test_case);
    {
      // The kernel runs under the caller's floating-point state, and the grading does not.
      const detail::DefaultFloatState state;
      assessments.push_back(assess(Access::data(test_case), answer));
    }
    const Assessment& assessment = assessments.back();
    grades.push_back(Access::make_grade(test_case, assessment.outcome, assessment.message));
    if (options.progress) {
      options.progress(static_cast<Index>(grades.size()), static_cast<Index>(selection.size()));
    }
  }
  const detail::DefaultFloatState state;
  std::vector<Finding> findings;
  explain(Outcome::failed, assessments, grades, findings);
  explain(Outcome::open, assessments, grades, findings);
  return Access::make_report(claim, options, std::move(grades), std::move(findings));
}

}  // namespace internal

Result<Report> run(const Kernel& kernel, const Target& claim, const Options& options) {
  if (!kernel) return Error::invalid({"kernel"}, " is an empty function");
  const Result<std::vector<Case>> selection = cases(claim, options);
  POOLPROOF_TRY(selection);
  return internal::run_cases(kernel, *selection, claim, options);
}

}  // namespace poolproof::conformance
