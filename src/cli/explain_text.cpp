// An explanation for people: findings first, and targets with the same answer together.
#include <algorithm>
#include <iostream>
#include <sstream>

#include <poolproof/targets.hpp>
#include <poolproof/text.hpp>

#include "cli/explain_cells.hpp"
#include "cli/explain_sizes.hpp"
#include "cli/explain_versions.hpp"
#include "cli/explanation.hpp"
#include "cli/terminal.hpp"

namespace poolproof::cli {
namespace {

/// Targets about which there is the same to say.
struct Group {
  std::string reasons;
  std::string fix;
  std::vector<const Answer*> answers;

  [[nodiscard]] const Comparison& comparison() const { return answers[0]->comparison; }
};

std::string evidence_text(const Answer& answer) {
  switch (answer.evidence) {
    case Evidence::measured:
      return "measured";
    case Evidence::documented:
      return runtime_info(answer.target).kind == RuntimeKind::specification ? "documented"
                                                                            : "documented, not run";
    case Evidence::reported:
      return answer.target.is_described() ? "as described by the user"
                                          : "reported by users, not run";
    case Evidence::assumed:
      break;
  }
  return answer.comparison.cause() == Cause::no_rule
             ? "not measured"
             : "assumed from a neighbouring version, not run";
}

std::string capitalised(std::string text) {
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z') text[0] = static_cast<char>(text[0] - 32);
  return text;
}

/// An output range, in which a size that depends on the input is a question mark.
std::string output_text(const ShapeRange& range) {
  std::string text;
  for (int i = 0; i < range.min.size(); ++i) {
    if (i > 0) text += 'x';
    text += range.min[i] == range.max[i] ? std::to_string(range.min[i]) : "?";
  }
  return text;
}

std::string reasons_for(const Question& question, const Answer& answer) {
  const Comparison& comparison = answer.comparison;
  const bool finding = is_finding(comparison.verdict());
  const std::string here = in_own_framework(question);
  std::string text;
  if (answer.range) {
    const std::string smallest = to_string(comparison.expected().input_shape());
    text += wrapped(capitalised(answer.range->condition()) +
                        (finding ? ". The smallest counterexample is " + smallest + "." : "."),
                    2);
  }
  text += wrapped(explain(comparison, here, "there"), 2);
  if (!finding) return text;
  if (comparison.actual())
    text += size_formula(question.layer, *comparison.actual(), answer.target);
  for (std::size_t i = 1; answer.range && i < answer.range->findings().size(); ++i) {
    const Comparison& other = answer.range->findings()[i];
    text += wrapped("Also " + std::string(name(other.verdict())) + ", first at " +
                        to_string(other.expected().input_shape()) + ". " +
                        explain(other, here, "there"),
                    2);
  }
  return text;
}

std::string fix_for(const Answer& answer) {
  if (answer.parameters) {
    const Operation operation = answer.comparison.expected().operation();
    const char* op_type = operation == Operation::average_pool ? "AveragePool"
                          : is_pooling(operation)              ? "MaxPool"
                                                               : "Conv";
    return wrapped("Lower it with " + to_string(*answer.parameters, op_type) + ".", 2);
  }
  if (!answer.fix) return {};
  if (!*answer.fix)
    return wrapped(capitalised(std::string(answer.fix->error().message())) + ".", 2);
  std::istringstream listing(to_string(answer.fix->value()));
  std::string line;
  std::getline(listing, line);
  std::string text = wrapped("Fix with " + line, 2);
  while (std::getline(listing, line)) text += "  " + line + "\n";
  return text;
}

std::vector<Group> grouped(const Explanation& explanation) {
  const Question& question = explanation.question;
  std::vector<Group> groups;
  for (const Answer& answer : explanation.answers) {
    const bool says_nothing = answer.target == question.own && explanation.answers.size() > 1 &&
                              question.layer.dialect() == Dialect::torch;
    if (says_nothing) continue;
    const std::string reasons = reasons_for(question, answer);
    const std::string fix = fix_for(answer);
    const auto alike = std::ranges::find_if(groups, [&](const Group& group) {
      return group.reasons == reasons && group.fix == fix &&
             group.comparison().verdict() == answer.comparison.verdict();
    });
    (alike == groups.end() ? groups.emplace_back(Group{reasons, fix, {}}) : *alike)
        .answers.push_back(&answer);
  }
  // Wrong answers come before refusals and open questions, and agreement comes last.
  std::ranges::stable_sort(groups, {}, [](const Group& group) {
    const Verdict verdict = group.comparison().verdict();
    if (is_wrong_answer(verdict)) return 0;
    return verdict == Verdict::refused ? 1 : verdict == Verdict::unknown ? 2 : 3;
  });
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    const std::optional<Result<Rewrite>>& fix = group->answers[0]->fix;
    const auto repeats = [&](const Group& earlier) { return earlier.fix == group->fix; };
    if (fix && *fix && std::any_of(group + 1, groups.rend(), repeats)) {
      group->fix = wrapped("Fix with " + fix->value().name() + ", as above.", 2);
    }
  }
  return groups;
}

void print_heading(const Explanation& explanation) {
  const Question& question = explanation.question;
  std::string setting = to_string(question.input) + " -> " + output_text(explanation.output) + " " +
                        in_own_framework(question) + ", " +
                        std::string(name(question.format.dtype));
  if (question.format.layout == Layout::channels_last) setting += ", channels last";
  setting += ". ONNX targets: opset " + std::to_string(question.own.opset()) + ", optimiser " +
             (question.own.optimize() ? "on." : "off.");
  std::cout << styled(Style::bold, to_string(question.layer)) << '\n' << wrapped(setting);
  if (explanation.adaptive_node)
    std::cout << "  As one node: " << to_string(*explanation.adaptive_node) << '\n';
  if (!question.input.is_static()) return;
  const Plan& own = explanation.answers[0].comparison.expected();
  std::cout << size_formula(question.layer, own, question.own)
            << expressible_sizes(question.layer, own);
}

/// The group's targets, each run of them followed by its evidence.
std::string members_text(const Group& group) {
  std::string text;
  std::vector<Target> run;
  for (std::size_t i = 0; i < group.answers.size(); ++i) {
    const std::string evidence = evidence_text(*group.answers[i]);
    run.push_back(group.answers[i]->target);
    if (i + 1 < group.answers.size() && evidence_text(*group.answers[i + 1]) == evidence) continue;
    text += (text.empty() ? "" : "; ") + names_of(run) + " (" + evidence + ")";
    run.clear();
  }
  return text;
}

void print_group(const Question& question, const Group& group) {
  const Verdict verdict = group.comparison().verdict();
  const std::string title = wrapped(std::string(name(verdict)) + " on " + members_text(group));
  std::cout << '\n'
            << styled(verdict) << title.substr(name(verdict).size()) << group.reasons
            << differing_cells(group.comparison(), to_string(question.own),
                               to_string(group.answers[0]->target))
            << group.fix;
}

/// Says how far a clean verdict reaches.
void print_scopes(const Explanation& explanation) {
  std::string text;
  for (const Target& runtime : known_runtimes()) {
    const RuntimeInfo& info = runtime_info(runtime);
    const auto is_clean = [&](const Answer& answer) {
      return answer.target.framework() == runtime.framework() &&
             !is_finding(answer.comparison.verdict());
    };
    if (info.scope.empty() || std::ranges::none_of(explanation.answers, is_clean)) continue;
    text += wrapped(
        std::string("For ").append(info.title).append(", this is about ").append(info.scope) + ".");
  }
  if (!text.empty()) std::cout << '\n' << text;
}

}  // namespace

void print_text(const Explanation& explanation) {
  const Question& question = explanation.question;
  print_heading(explanation);
  const std::vector<Group> groups = grouped(explanation);
  for (const Group& group : groups) print_group(question, group);
  if (std::ranges::any_of(explanation.answers,
                          [](const Answer& a) { return a.comparison.indices_renumbered(); })) {
    std::cout << '\n'
              << wrapped(
                     "Note: PyTorch numbers indices within each plane, and ONNX over the whole "
                     "tensor. Exporters convert between the two.");
  }
  print_scopes(explanation);
  if (!groups.empty() && is_finding(groups[0].comparison().verdict())) {
    const Shape input = groups[0].comparison().expected().input_shape();
    std::cout << "\nEvery opset and version, on " << to_string(input) << ":\n"
              << verdict_table(explanation, input);
  }
  if (explanation.others.empty()) return;
  std::cout << '\n'
            << wrapped("It also differs on " + names_of(explanation.others) + ": see --on all.");
}

}  // namespace poolproof::cli
