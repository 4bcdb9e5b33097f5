// Runs a kernel over the cases, and makes the report.
#include <algorithm>
#include <cmath>

#include <fnmatch.h>

#include <poolproof/conformance.hpp>

#include "conformance/caller.hpp"
#include "conformance/findings.hpp"
#include "support/values.hpp"

namespace poolproof::conformance {
namespace internal {
namespace {

Status check(const Kernel& kernel, const Options& options) {
  constexpr double longest_timeout = 86400;
  if (!kernel) return Error::invalid({"kernel"}, " is an empty function");
  if (std::isnan(options.timeout) || options.timeout <= 0 || options.timeout > longest_timeout) {
    return Error::invalid({"timeout"}, " is ", support::number_text(options.timeout),
                          ", but must be above 0 and at most 86400");
  }
  if (options.min_run >= 0 && options.min_run <= 1) return {};
  return Error::invalid({"min_run"}, " is ", support::number_text(options.min_run),
                        ", but must be a share from 0 to 1");
}

/// Marks the grades that are known to fail, and returns the entries that no longer apply.
std::vector<std::string> mark_known(const Options& options, std::vector<Grade>& grades) {
  std::vector<std::string> now_passing;
  for (const std::string& entry : options.known_failures) {
    bool fails = false;
    bool passes = false;
    for (Grade& grade : grades) {
      const std::string& name = grade.test_case().name();
      const bool is_named = entry.find('*') == std::string::npos
                                ? entry == name
                                : fnmatch(entry.c_str(), name.c_str(), 0) == 0;
      passes = passes || (is_named && grade.outcome() == Outcome::passed);
      if (grade.diagnosis().empty() || !(is_named || entry == grade.diagnosis())) continue;
      Access::set_known(grade);
      fails = true;
    }
    const bool is_diagnosis = entry.find_first_of(".*") == std::string::npos;
    if (!fails && (passes || is_diagnosis)) now_passing.push_back(entry);
  }
  return now_passing;
}

}  // namespace

Result<Report> run_selection(const Kernel& kernel, const std::vector<Case>& selection,
                             const Target& claim, const Options& options) {
  POOLPROOF_TRY(check(kernel, options));
  std::vector<Assessment> assessments;
  std::vector<Grade> grades;
  {
    Caller caller(kernel, selection, options);
    for (const Case& listed : selection) {
      const Case test_case = Access::transient(listed);
      const Result<Answer> answer = caller.next(test_case);
      POOLPROOF_TRY(answer);
      grades.push_back(
          assessments.emplace_back(assess(Access::data(test_case), *answer)).grade(listed));
      if (options.progress) options.progress(std::ssize(grades), std::ssize(selection));
    }
  }
  // Each smaller case that hangs takes the whole timeout.
  int hangs_left = 3;
  const Retrial retrial = [&](const Case& test_case) -> std::optional<Assessment> {
    if (hangs_left == 0) return {};
    Caller caller(kernel, {&test_case, 1}, options);
    const Result<Answer> answer = caller.next(test_case);
    if (caller.timed_out()) --hangs_left;
    return answer ? std::optional(assess(Access::data(test_case), *answer)) : std::nullopt;
  };
  const bool shrinks = options.shrink.value_or(options.suite_version != 1);
  std::vector<Finding> findings = find(assessments, grades, shrinks ? retrial : Retrial());
  std::vector<std::string> now_passing = mark_known(options, grades);
  return Access::make_report(claim, options, std::move(grades), std::move(findings),
                             std::move(now_passing));
}

}  // namespace internal

Result<Report> run(const Kernel& kernel, const Target& claim, const Options& options) {
  const Result<std::vector<Case>> selection = cases(claim, options);
  POOLPROOF_TRY(selection);
  return internal::run_selection(kernel, *selection, claim, options);
}

Result<Report> run_cases(const Kernel& kernel, const std::vector<Case>& all,
                         const Options& options) {
  const Result<Target> claim = internal::common_claim(all);
  POOLPROOF_TRY(claim);
  const Result<std::vector<Case>> selection = select(all, options);
  POOLPROOF_TRY(selection);
  Options effective = options;
  effective.suite_version = internal::common_version(all);
  return internal::run_selection(kernel, *selection, *claim, effective);
}

}  // namespace poolproof::conformance
