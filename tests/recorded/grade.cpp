#include "grade.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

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

/// Whether two results of an Lp pool are equal up to rounding. Signed powers can cancel, so it is
/// the sums of powers that must be close, and one that is nearly 0 may have a root that is NaN.
bool same_norm(double a, double b, double scale, const Plan& plan) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return true;
  const double p = *plan.norm();
  if (std::isinf(p)) return false;
  const auto sum = [&](double root) { return std::isnan(root) ? 0 : std::pow(root / scale, p); };
  const double epsilon = std::ldexp(1.0, -static_cast<int>(mantissa_bits(plan.format().dtype)));
  return std::abs(sum(a) - sum(b)) <= (2 * std::abs(p) + 4) * epsilon;
}

/// The recorded values are evenly spaced over the output, from its last element backwards.
bool within_norm_bound(const Plan& plan, const Inputs& inputs, const Tensor& y,
                       const std::vector<std::string>& words) {
  const std::vector<double> values = to_doubles(y);
  const std::vector<double> scales = norms_of_magnitudes(plan, inputs);
  const std::size_t samples = words.size() - 1;
  for (std::size_t i = 0; i < samples; ++i) {
    const std::size_t at = values.size() - 1 - i * values.size() / samples;
    double theirs = std::strtod(words[i + 1].c_str(), nullptr);
    if (plan.format().dtype != DType::float64) theirs = static_cast<float>(theirs);
    if (!same_norm(theirs, values[at], scales[at], plan)) return false;
  }
  return true;
}

bool has_stray_index(const Inputs& inputs, const Plan& plan) {
  const std::vector<double> indices = to_doubles(inputs.indices);
  return std::any_of(indices.begin(), indices.end(), [&](double index) {
    return index >= static_cast<double>(plan.index_limit());
  });
}

/// The plan's geometry, without its warnings.
Plan trusted(Plan plan) {
  detail::PlanAccess::provenance(plan) = detail::Provenance(plan.evidence(), Promise::rounding);
  return plan;
}

class Grader {
 public:
  Grader(const Target& target, const std::vector<Backend>& backends, Grade& grade)
      : tells_crashes_(runtime_info(target).float32_only), backends_(backends), grade_(grade) {}

  /// Counts the case and returns nothing, or returns how the library differs.
  std::string check(const Case& c, const Result<Plan>& plan, const std::string& answer) {
    const bool failed = answer == "refused" || answer == "crashed";
    if (!plan) {
      if (!failed || plan.error().kind() == ErrorKind::unsupported) {
        return std::string(plan.error().message());
      }
      const bool crashes = plan.error().cause() == Cause::crash;
      const bool either = plan.error().cause() == Cause::refusal_or_crash;
      if (tells_crashes_ && !either && crashes != (answer == "crashed")) {
        return std::string(plan.error().message());
      }
      return count(grade_.refusals);
    }
    if (plan->doubt() == Cause::no_rule) return count(grade_.unknown);
    if (plan->doubt() != Cause::none && failed) return count(grade_.erratic);
    if (plan->operation() == Operation::max_unpool && plan->has_values()) {
      const Inputs inputs = make_inputs(c, *plan);
      if (has_stray_index(inputs, *plan) && (failed || plan->index_limit() > 0))
        return failed ? check_fails(*plan, inputs) : "an index is out of range";
    }
    const std::vector<std::string> words = split_words(answer);
    std::string shape = shape_text(plan->output_shape());
    if (words.at(0) != shape) return shape;
    if (plan->doubt() == Cause::garbage) return check_garbage(c, *plan, words);
    if (detail::PlanAccess::provenance(*plan).stray != Cause::none)
      return check_stray(c, *plan, words);
    const bool sizes_only =
        plan->promise() == Promise::shape || (words.size() == 1 && !has_values(plan->promise()));
    if (sizes_only) return count(grade_.shapes);
    return check_values(c, *plan, words);
  }

 private:
  static std::string count(std::size_t& tally) {
    ++tally;
    return {};
  }

  /// A warning of garbage on values that are right shows that the rule is not known.
  std::string check_garbage(const Case& c, const Plan& plan,
                            const std::vector<std::string>& words) {
    return count(tells_crashes_ && is_right(c, plan, words) ? grade_.unknown : grade_.erratic);
  }

  /// The first plane must be as predicted. The whole must not be right, unless the bias that is
  /// lost happens to be 0.
  std::string check_stray(const Case& c, const Plan& plan, const std::vector<std::string>& words) {
    const Inputs inputs = make_inputs(c, plan);
    const bool hidden = c.bias && to_doubles(inputs.bias).back() == 0;
    if (!hidden && is_right(c, plan, words)) return "stray values past the first image or group";
    const Tensor y = evaluate(trusted(plan), inputs, backends_.front()).y;
    std::vector<double> first = to_doubles(y);
    first.resize(first.size() / static_cast<std::size_t>(y.shape()[0] * y.shape()[1]));
    const Summary ours = summarise(c, first);
    if (words.back().starts_with('^') &&
        std::abs(std::stod(words.back().substr(1)) - ours.sum) <= ours.tolerance)
      return count(grade_.first_planes);
    return "the sum " + std::to_string(ours.sum) + " in the first plane";
  }

  bool is_right(const Case& c, Plan plan, const std::vector<std::string>& words) {
    if (plan.shows(Cause::bias_misplaced)) {
      detail::ConvPlan everywhere = detail::PlanAccess::conv(plan);
      everywhere.bias_with_last_tap = false;
      plan = detail::PlanAccess::make(everywhere, detail::PlanAccess::provenance(plan));
    }
    Grade trial;
    return Grader(*this, trial).check_summary(c, trusted(plan), words).empty();
  }

  Grader(const Grader& other, Grade& grade)
      : tells_crashes_(other.tells_crashes_), backends_(other.backends_), grade_(grade) {}

  std::string check_fails(const Plan& plan, const Inputs& inputs) {
    for (const Backend backend : backends_) {
      try {
        static_cast<void>(evaluate(plan, inputs, backend));
        return "values, although an index is out of range";
      } catch (const BadResult& error) {
        if (error.error().attribute() != "indices") throw;
      }
    }
    return count(grade_.refusals);
  }

  std::string check_norms(const Case& c, const Plan& plan, const std::vector<std::string>& words) {
    const Inputs inputs = make_inputs(c, plan);
    for (const Backend backend : backends_) {
      if (within_norm_bound(plan, inputs, evaluate(plan, inputs, backend).y, words)) continue;
      return std::string("values past the error bound") +
             (backend == Backend::cpu ? " on poolproof::cpu" : "");
    }
    return count(grade_.bounded);
  }

  std::string check_summary(const Case& c, const Plan& plan,
                            const std::vector<std::string>& words) {
    const Inputs inputs = make_inputs(c, plan);
    for (const Backend backend : backends_) {
      const Outputs outputs = evaluate(plan, inputs, backend);
      const Summary ours = summarise(c, to_doubles(outputs.y));
      const std::string where = backend == Backend::cpu ? " on poolproof::cpu" : "";
      if (ours.specials != words.at(2)) return "other NaNs or infinities" + where;
      if (!(std::abs(std::stod(words[1].substr(1)) - ours.sum) <= ours.tolerance)) {
        return "the sum " + std::to_string(ours.sum) + where;
      }
      if (plan.has_indices() && digest(outputs.indices) != words.at(3)) {
        return "other indices" + where;
      }
    }
    return count(grade_.bounded);
  }

  std::string check_values(const Case& c, const Plan& plan, const std::vector<std::string>& words) {
    if (words.size() > 1 && words[1].starts_with('~')) return check_summary(c, plan, words);
    if (plan.operation() == Operation::lp_pool) return check_norms(c, plan, words);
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

  bool tells_crashes_;  ///< Whether the rules say which failures kill the process.
  const std::vector<Backend>& backends_;
  Grade& grade_;
};

}  // namespace

Result<Plan> plan_case(const Case& c, const Target& target) {
  Target on = target.with_opset(c.opset).with_optimize(c.optimize).with_bias(c.bias);
  if (c.layer.dialect() == Dialect::onnx) {
    on = on.with_producer(c.producer)
             .with_default_omitted(c.line.find("count_include_pad") == std::string::npos);
  }
  for (int axis = 0; c.dynamic && axis < max_spatial_rank; ++axis) on = on.with_dynamic_axis(axis);
  if (c.dynamic_batch) on = on.with_dynamic_batch();
  if (c.dynamic_channels) on = on.with_dynamic_channels();
  return plan(c.layer, c.input, on, c.format);
}

void grade_case(const Case& c, const Recording& recording, const std::string& answer,
                const std::vector<Backend>& backends, Grade& grade) {
  const std::string ours =
      Grader(recording.target, backends, grade).check(c, plan_case(c, recording.target), answer);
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
