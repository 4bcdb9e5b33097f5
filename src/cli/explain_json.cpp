// An explanation for programs: one entry per target.
#include <iostream>

#include <poolproof/text.hpp>

#include "cli/explanation.hpp"
#include "support/json.hpp"

namespace poolproof::cli {
namespace {

using support::Json;
using support::json_of;

/// A size that varies is null.
Json sizes_of(const ShapeRange& range) {
  Json sizes = Json::array();
  for (int i = 0; i < range.min.size(); ++i) {
    sizes.push_back(range.min[i] == range.max[i] ? Json(range.min[i]) : Json());
  }
  return sizes;
}

Json json_of(const Parameters& p) {
  return {{"kernel", json_of(p.kernel)},
          {"strides", json_of(p.strides)},
          {"dilations", json_of(p.dilations)},
          {"padding", name(p.padding)},
          {"pads_begin", json_of(p.pads_begin)},
          {"pads_end", json_of(p.pads_end)},
          {"rounding", name(p.rounding)},
          {"divisor", name(p.divisor)},
          {"groups", p.groups},
          {"output_padding", json_of(p.output_padding)}};
}

/// One entry for each pool or convolution that the back end is to run.
Json parameters_of(const Answer& answer) {
  Json all = Json::array();
  if (answer.parameters) all.push_back(json_of(*answer.parameters));
  if (!answer.fix || !*answer.fix) return all;
  for (const RewriteNode& node : answer.fix->value().nodes()) {
    if (node.parameters) all.push_back(json_of(*node.parameters));
  }
  return all;
}

Json rewrite_of(const Answer& answer) {
  if (!answer.fix || !*answer.fix) return {};
  const Rewrite& fix = answer.fix->value();
  Json operators = Json::array();
  for (const RewriteNode& node : fix.nodes()) operators.push_back(node.op_type);
  return {{"name", fix.name()},
          {"exactness", name(fix.exactness())},
          {"description", fix.description()},
          {"operators", operators}};
}

Json entry_for(const Question& question, const Answer& answer) {
  const Comparison& comparison = answer.comparison;
  const std::string target = to_string(answer.target);
  Json entry = {{"target", target},
                {"verdict", name(comparison.verdict())},
                {"shape", answer.output ? sizes_of(*answer.output) : Json()},
                {"cause", explain(comparison, in_own_framework(question), "on " + target)},
                {"cause_id", name(comparison.cause())},
                {"evidence", name(answer.evidence)},
                {"compared", name(comparison.compared())},
                {"witness", comparison.witness().empty() ? Json() : json_of(comparison.witness())}};
  if (const std::string_view scope = runtime_info(answer.target).scope; !scope.empty())
    entry["scope"] = scope;
  entry["rewrite"] = rewrite_of(answer);
  if (answer.target.is_described()) {
    entry["described"] = true;
    entry["parameters"] = parameters_of(answer);
  }
  if (answer.fix && !*answer.fix) entry["no_rewrite"] = answer.fix->error().message();
  if (answer.range) {
    const std::optional<Shape> smallest = answer.range->smallest_counterexample();
    entry["condition"] = answer.range->condition();
    entry["smallest_counterexample"] = smallest ? json_of(*smallest) : Json();
  }
  return entry;
}

}  // namespace

void print_json(const Explanation& explanation) {
  const Question& question = explanation.question;
  Json targets = Json::array();
  for (const Answer& answer : explanation.answers) targets.push_back(entry_for(question, answer));
  std::cout << support::json_text(
                   {{"layer", to_string(question.layer)},
                    {"adaptive_node", explanation.adaptive_node
                                          ? Json(to_string(*explanation.adaptive_node))
                                          : Json()},
                    {"input", sizes_of(question.input)},
                    {"dtype", name(question.format.dtype)},
                    {"layout", name(question.format.layout)},
                    {"opset", question.own.opset()},
                    {"optimize", question.own.optimize()},
                    {"shape", sizes_of(explanation.output)},
                    {"targets", targets}})
            << '\n';
}

}  // namespace poolproof::cli
