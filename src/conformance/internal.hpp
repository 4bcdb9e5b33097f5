// What the suite's own files share, and the way into its public classes.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <poolproof/conformance.hpp>
#include <poolproof/runtime.hpp>

#include "conformance/operands.hpp"
#include "conformance/recipe.hpp"

namespace poolproof::conformance::internal {

/// What a kernel is given.
struct Tensors {
  Tensor input;
  Tensor weight;
  Tensor bias;
  Tensor indices;
};

/// A case's data, which is made once, when it is first needed.
struct Store {
  std::once_flag is_filled;
  bool is_given = false;  ///< The operands are the user's, and do not follow from the recipe.
  Operands operands;
  Tensors tensors;
};

/// The suite version of a case that belongs to none.
inline constexpr int own_cases = 0;

struct CaseData {
  Recipe recipe;
  Layer layer;
  Target claim;
  Plan plan;
  Promise promise;  ///< The weaker of the plan's and the kernel's.
  int suite_version = own_cases;
  std::shared_ptr<Store> store = std::make_shared<Store>();

  [[nodiscard]] const Operands& operands() const { return filled().operands; }
  [[nodiscard]] const Store& filled() const;
};

struct Access {
  using Kind = Answer::Kind;

  static const CaseData& data(const Case& test_case) { return *test_case.data_; }
  static Case make_case(CaseData data) {
    Case test_case;
    test_case.data_ = std::make_shared<const CaseData>(std::move(data));
    return test_case;
  }

  /// A copy whose generated data goes when it does, so that a run holds one case's at a time.
  static Case transient(const Case& test_case) {
    CaseData copy = data(test_case);
    if (!copy.store->is_given) copy.store = std::make_shared<Store>();
    return make_case(std::move(copy));
  }

  static Answer make_answer(Kind kind, const Shape& shape, Tensor values, Tensor indices,
                            std::string reason) {
    Answer answer(std::move(reason), kind);
    answer.shape_ = shape;
    answer.values_ = std::move(values);
    answer.indices_ = std::move(indices);
    return answer;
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
  static void set_known(Grade& grade) { grade.known_ = true; }

  static Finding make_finding(const Grade& smallest, Index count, std::string summary,
                              const Grade& shrunk, std::string where) {
    Finding finding(smallest);
    finding.count_ = count;
    finding.summary_ = std::move(summary);
    finding.shrunk_ = shrunk;
    finding.where_ = std::move(where);
    return finding;
  }

  static Report make_report(const Target& claim, const Options& options, std::vector<Grade> grades,
                            std::vector<Finding> findings, std::vector<std::string> now_passing) {
    Report report;
    report.claim_ = claim;
    report.options_ = options;
    report.options_.progress = nullptr;
    report.grades_ = std::move(grades);
    report.findings_ = std::move(findings);
    report.now_passing_ = std::move(now_passing);
    return report;
  }
};

/// The case of a recipe, or why the claim refuses it.
[[nodiscard]] Result<Case> case_of(const Recipe& recipe, const Target& claim,
                                   Promise promise = Promise::bits, int suite_version = own_cases);

/// The recipe of a user's layer, in the claim's dialect, and the claim.
[[nodiscard]] Result<std::pair<Recipe, Target>> own_recipe(const Layer& layer, Shape input,
                                                           const CaseOptions& options);

/// As `case_of`, but it also fails if the name is no good or the case is too large for this
/// machine.
[[nodiscard]] Result<Case> own_case(const Recipe& recipe, const Target& claim);

/// The claim of all the cases. It fails if there are none, or if their targets differ.
[[nodiscard]] Result<Target> common_claim(const std::vector<Case>& all);

/// The suite version that all the cases are of, or `own_cases`. Requires a case.
[[nodiscard]] int common_version(const std::vector<Case>& all);

/// Whether a grade makes its run fail.
[[nodiscard]] bool fails_run(const Grade& grade, const Options& options);

/// Why a run fails apart from its single cases.
[[nodiscard]] std::vector<std::string> shortfalls(const Report& report, const Options& options);

/// Cases of real sizes that the claim refuses, although the kernel has their function and format.
struct Gap {
  Index count = 0;
  std::string example;
  Error reason;
};

/// One for each attribute that is refused. Only suite 2 has any.
[[nodiscard]] std::vector<Gap> gaps(const Report& report, const Target& claim, int suite_version);

/// The case of one line of a layers file. `number` goes into its name, unless it has one.
[[nodiscard]] Result<Case> read_case(std::string_view line, std::size_t number,
                                     const std::optional<Target>& claim);

/// Runs and grades exactly these cases.
[[nodiscard]] Result<Report> run_selection(const Kernel& kernel, const std::vector<Case>& selection,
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
[[nodiscard]] Result<Layer> layer_named(std::string_view text, const Shape& weight);
[[nodiscard]] Result<Shape> shape_named(std::string_view text);
[[nodiscard]] Result<DType> dtype_named(std::string_view text);
[[nodiscard]] Result<Target> target_named(std::string_view text);
[[nodiscard]] std::vector<Target> all_targets(int opset, bool optimize);

}  // namespace poolproof::conformance::internal
