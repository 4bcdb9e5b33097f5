// What the suite's own files share, and the way into its public classes.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <poolproof/conformance.hpp>
#include <poolproof/runtime.hpp>

#include "conformance/catalogue.hpp"
#include "conformance/operands.hpp"

namespace poolproof::conformance::internal {

struct CaseData {
  Recipe recipe;
  Layer layer;
  Target claim;
  Plan plan;
  Promise promise;  ///< The weaker of the plan's and the kernel's.
  Operands operands;
  Tensor input;
  Tensor weight;
  Tensor bias;
};

struct Access {
  using Kind = Answer::Kind;

  static const CaseData& data(const Case& test_case) { return *test_case.data_; }
  static Case make_case(CaseData data) {
    Case test_case;
    test_case.data_ = std::make_shared<const CaseData>(std::move(data));
    return test_case;
  }

  static Kind kind(const Answer& answer) { return answer.kind_; }
  static const Shape& shape(const Answer& answer) { return answer.shape_; }
  static const Tensor& values(const Answer& answer) { return answer.values_; }
  static const Tensor& indices(const Answer& answer) { return answer.indices_; }
  static const std::string& reason(const Answer& answer) { return answer.reason_; }

  static Grade make_grade(const Case& test_case, Outcome outcome, std::string message) {
    Grade grade(test_case);
    grade.outcome_ = outcome;
    grade.message_ = std::move(message);
    return grade;
  }
  static void set_diagnosis(Grade& grade, std::string_view name) { grade.diagnosis_ = name; }

  static Finding make_finding(const Grade& smallest, Index count, std::string summary) {
    Finding finding(smallest);
    finding.count_ = count;
    finding.summary_ = std::move(summary);
    return finding;
  }

  static Report make_report(const Target& claim, const Options& options, std::vector<Grade> grades,
                            std::vector<Finding> findings) {
    Report report;
    report.claim_ = claim;
    report.options_ = options;
    report.options_.progress = nullptr;
    report.grades_ = std::move(grades);
    report.findings_ = std::move(findings);
    return report;
  }
};

/// Applies the filters and the shard of `options`. It fails if the filters leave nothing.
[[nodiscard]] Result<std::vector<Case>> select(const std::vector<Case>& all,
                                               const Options& options);

/// Runs and grades exactly these cases.
[[nodiscard]] Report run_cases(const Kernel& kernel, const std::vector<Case>& selection,
                               const Target& claim, const Options& options);

// The rules are slow to compile, so only cases.cpp includes them, and offers these.

/// What `target` computes for a recipe, with its elements taken as `dtype`.
[[nodiscard]] Result<Plan> plan_of(const Recipe& recipe, const Target& target, DType dtype);

/// The verdict and the cause of `compare`, or `refused` if the plans cannot be compared.
[[nodiscard]] std::pair<Verdict, Cause> difference(const Plan& expected, const Plan& actual);

/// Whether the rules of a target's runtime come from recordings.
[[nodiscard]] bool was_run(const Target& target);

[[nodiscard]] std::string layer_text(const Layer& layer);
[[nodiscard]] std::string shape_text(const Shape& shape);
[[nodiscard]] std::string target_text(const Target& target);
[[nodiscard]] std::string releases_text(const std::vector<Target>& releases);
[[nodiscard]] const RuntimeInfo& info_of(const Target& target);
[[nodiscard]] Result<Target> target_named(std::string_view text);
[[nodiscard]] std::vector<Target> all_targets(int opset, bool optimize);

}  // namespace poolproof::conformance::internal
