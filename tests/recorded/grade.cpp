#include "grade.hpp"

#include <cmath>

#include <poolproof/rules.hpp>

namespace poolproof::recorded {
namespace {

/// The recorded values are evenly spaced over the output.
bool within_bound(const std::vector<double>& values, const std::vector<double>& bounds,
                  const std::vector<std::string>& words) {
  const std::size_t samples = words.size() - 1;
  for (std::size_t i = 0; i < samples; ++i) {
    const std::size_t at = i * values.size() / samples;
    if (!(std::abs(std::stod(words[i + 1]) - values[at]) <= bounds[at])) return false;
  }
  return true;
}

class Grader {
 public:
  Grader(const std::vector<Backend>& backends, Grade& grade) : backends_(backends), grade_(grade) {}

  /// Counts the case and returns nothing, or returns how the library differs.
  std::string check(const Case& c, const Result<Plan>& plan, const std::string& answer) {
    const bool failed = answer == "refused" || answer == "crashed";
    if (!plan) {
      if (!failed || plan.error().kind() == ErrorKind::unsupported) {
        return std::string(plan.error().message());
      }
      return count(grade_.refusals);
    }
    if (plan->doubt() != Cause::none && failed) return count(grade_.erratic);
    const std::vector<std::string> words = split_words(answer);
    std::string shape = shape_text(plan->output_shape());
    if (words.at(0) != shape) return shape;
    if (plan->doubt() == Cause::garbage) return count(grade_.erratic);
    return plan->promise() == Promise::shape ? count(grade_.shapes) : check_values(c, *plan, words);
  }

 private:
  static std::string count(std::size_t& tally) {
    ++tally;
    return {};
  }

  std::string check_values(const Case& c, const Plan& plan, const std::vector<std::string>& words) {
    const bool pools = plan.weight_shape().empty();
    const bool exact_sums = c.palette == "w" || c.palette == "c";
    if (pools && plan.promise() != Promise::bits && !exact_sums) return count(grade_.shapes);
    const Inputs inputs = make_inputs(c, plan);
    const bool bounded = !pools && !exact_sums;
    for (const Backend backend : backends_) {
      const Outputs outputs = evaluate(plan, inputs, backend);
      const std::string where = backend == Backend::cpu ? " on poolproof::cpu" : "";
      if (bounded) {
        if (within_bound(to_doubles(outputs.y), error_bounds(plan, inputs), words)) continue;
        return "values past the error bound" + where;
      }
      if (digest(outputs.y, pools) != words.at(1)) return "other values" + where;
      if (plan.has_indices() && digest(outputs.indices) != words.at(2)) {
        return "other indices" + where;
      }
    }
    return count(bounded ? grade_.bounded : grade_.bits);
  }

  const std::vector<Backend>& backends_;
  Grade& grade_;
};

}  // namespace

Result<Plan> plan_case(const Case& c, const Target& target) {
  return plan(c.layer, c.input, target.with_opset(c.opset).with_optimize(c.optimize), c.format);
}

void grade_case(const Case& c, const Recording& recording, const std::string& answer,
                const std::vector<Backend>& backends, Grade& grade) {
  const std::string ours = Grader(backends, grade).check(c, plan_case(c, recording.target), answer);
  if (ours.empty()) return;
  grade.mismatches.push_back(c.line + "\t" + recording.name + ": " + answer +
                             "\tpoolproof: " + ours);
}

Grade grade(const Suite& suite, const Recording& recording, const std::vector<Backend>& backends) {
  Grade result;
  auto answer = recording.answers.begin();
  for (const Case& c : suite.cases) {
    if (recording.covers(c)) grade_case(c, recording, *answer++, backends, result);
  }
  return result;
}

}  // namespace poolproof::recorded
