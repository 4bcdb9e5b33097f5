// `poolproof explain`: compares a layer in its own framework with each target.
#include <algorithm>
#include <memory>

#include <poolproof/attributes.hpp>
#include <poolproof/description_file.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text.hpp>

#include "cli/command.hpp"
#include "cli/explanation.hpp"
#include "cli/layer_options.hpp"
#include "cli/terminal.hpp"

namespace poolproof::cli {
namespace {

struct Options {
  LayerOptions layer;
  TargetOptions targets;
  std::vector<std::string> on;
  bool strict = false;
  bool exact = false;
  bool json = false;
};

/// A node copied from a viewer does not show its weight, and no verdict depends on the channels.
Layer with_assumed_weight(const Layer& layer, const ShapeRange& input) {
  if (layer.dialect() != Dialect::onnx || !is_convolution(layer.operation()) ||
      !weight_shape(layer).empty())
    return layer;
  Dims kernel;
  Index group = 1;
  for (const auto& [key, value] : attributes_of(layer)) {
    if (key == "kernel_shape") kernel = *value.get_if<Dims>();
    if (key == "group") group = *value.get_if<Index>();
  }
  const bool has_channels = input.min.size() > 1 && input.min[1] == input.max[1];
  if (kernel.empty() || !has_channels || group < 1 || input.min[1] < group) return layer;
  Shape weight = {input.min[1], input.min[1] / group};
  for (const Index size : kernel) weight.push_back(size);
  warn("without --weight, the output is taken to have as many channels as the input");
  return with_attributes(layer, {{"weight", weight}}).value();
}

Result<Question> read_question(const Options& o) {
  const Result<Layer> layer = o.layer.read_layer();
  POOLPROOF_TRY(layer);
  const Result<ShapeRange> input = parse_shape_range(o.layer.input);
  if (!input) return Error::invalid({"input"}, ": ", input.error().message());
  const Result<Format> format = o.layer.read_format(default_dtype(*layer));
  POOLPROOF_TRY(format);
  const Result<Target> own = o.targets.applied_to(own_target(*layer));
  POOLPROOF_TRY(own);
  return Question{with_assumed_weight(*layer, *input), *input, *format,
                  target_for_text(*own, o.layer.layer), o.exact};
}

/// The same runtimes in the model that the options describe.
std::vector<Target> in_model(std::vector<Target> targets, const Target& own) {
  for (Target& target : targets) target = own.with_runtime(target);
  return targets;
}

Result<std::vector<Target>> asked_targets(const Options& o, const Target& own) {
  std::vector<Target> targets = o.on.empty() ? known_targets() : std::vector<Target>{};
  for (const std::string& text : o.on) {
    const Result<std::vector<Target>> named = read_targets(text);
    POOLPROOF_TRY(named);
    targets.insert(targets.end(), named->begin(), named->end());
  }
  return in_model(targets, own);
}

/// Whether the user asked for this target by its name.
bool is_named(const Target& target, const Options& o) {
  return std::ranges::any_of(o.on, [&](const std::string& text) {
    const Result<Target> named = read_target(text);
    return named && named->framework() == target.framework();
  });
}

Result<ShapeRange> output_on(const Question& q, const Target& target) {
  if (!q.input.is_static()) return output_range(q.layer, q.input, target, q.format);
  const Result<Plan> planned = plan(q.layer, q.input.min, target, q.format);
  POOLPROOF_TRY(planned);
  if (planned->doubt() == Cause::no_rule) POOLPROOF_TRY(planned->check_has_shape());
  return ShapeRange{planned->output_shape(), planned->output_shape()};
}

Result<Answer> compare_with(const Question& q, const Target& target) {
  if (q.input.is_static()) {
    const Result<Comparison> found = compare(q.layer, q.input.min, q.own, target, q.format);
    POOLPROOF_TRY(found);
    return Answer{target, *found, found->evidence()};
  }
  const Result<RangeComparison> found =
      compare_every_size(q.layer, q.input, q.own, target, q.format);
  POOLPROOF_TRY(found);
  return Answer{target, found->representative(), found->evidence(), {}, *found};
}

Result<Answer> answer_for(const Question& q, const Target& target) {
  Result<Answer> answer = compare_with(q, target);
  if (!answer) return answer;
  if (const Result<ShapeRange> output = output_on(q, target)) answer->output = *output;
  const bool may_need_fixing = q.exact || is_finding(answer->comparison.verdict()) ||
                               (answer->range && answer->range->node_varies());
  if (may_need_fixing && runtime_info(target).dialect == Dialect::onnx) {
    answer->fix = rewrite(q.layer, q.input, target,
                          {.exact = q.exact, .dtype = q.format.dtype, .bias = target.bias()});
    if (*answer->fix && !answer->fix->value().needed()) answer->fix.reset();
  }
  if (target.is_described() && !answer->fix && !is_finding(answer->comparison.verdict())) {
    if (const Result<Parameters> own = parameters_for(q.layer, q.input, target))
      answer->parameters = *own;
  }
  return answer;
}

/// The targets that are not listed by default, and that give a finding.
std::vector<Target> others_that_differ(const Question& q) {
  std::vector<Target> others = in_model(every_target(), q.own);
  std::erase_if(others, [&](const Target& target) {
    if (runtime_info(target).by_default) return true;
    const Result<Answer> answer = compare_with(q, target);
    return !answer || !is_finding(answer->comparison.verdict()) ||
           answer->comparison.cause() == Cause::no_rule;
  });
  return others;
}

/// A node's kernel and stride fix the size that it serves, so one for both ends of a range is
/// global or does not pool along that axis.
std::optional<Layer> adaptive_node(const Question& q) {
  if (!q.layer.is_adaptive()) return {};
  const Result<Layer> least = to_onnx(q.layer, q.input.min);
  if (!least) return {};
  Shape largest = q.input.min;
  for (int i = largest.size() - q.layer.spatial_rank(); i < largest.size(); ++i) {
    largest[i] = q.input.max[i];
    const Result<Layer> other = to_onnx(q.layer, largest);
    if (!other || *other != *least) return {};
    largest[i] = q.input.min[i];
  }
  return *least;
}

Result<Exit> run(const Options& o) {
  const Result<Question> question = read_question(o);
  POOLPROOF_TRY(question);
  const Result<std::vector<Target>> targets = asked_targets(o, question->own);
  POOLPROOF_TRY(targets);
  const Result<ShapeRange> output = output_on(*question, question->own);
  POOLPROOF_TRY(output);

  Explanation explanation{*question, *output, adaptive_node(*question)};
  for (const Target& target : *targets) {
    const Result<Answer> answer = answer_for(*question, target);
    if (answer) {
      explanation.answers.push_back(*answer);
    } else if (!is_named(target, o) && target.framework() != question->own.framework()) {
      warn(to_string(target) + " is left out: " + std::string(answer.error().message()));
    } else {
      return answer.error();
    }
  }
  if (o.json) {
    print_json(explanation);
  } else {
    if (o.on.empty()) explanation.others = others_that_differ(*question);
    print_text(explanation);
  }
  const bool found = std::ranges::any_of(
      explanation.answers, [](const Answer& a) { return is_finding(a.comparison.verdict()); });
  return o.strict && found ? Exit::findings : Exit::ok;
}

}  // namespace

Command explain_command() {
  const auto o = std::make_shared<Options>();
  Command command{
      .name = "explain",
      .summary = "Show where a layer's answer changes between frameworks, why, and what fixes it",
      .examples =
          "poolproof explain 'avg_pool2d(3, 2, 1, ceil_mode=True)' --input 1x1x4x4\n"
          "poolproof explain 'nn.AdaptiveAvgPool2d(6)' --input '1x2048x?x?' --on " +
          example_target(),
      .arguments = {},
      .run = [o] { return run(*o); }};
  o->layer.add_to(command);
  command.arguments.push_back(
      {"--on", "TARGET",
       target_names() + ", each with or without @VERSION; a description, as FILE.json or " +
           shipped_names() + "; or all (default: the first five)",
       &o->on});
  o->targets.add_to(command);
  o->targets.add_producer_to(command);
  command.arguments.insert(command.arguments.end(),
                           {{"--exact", "", "Ask for rewrites that give equal bits", &o->exact},
                            {"--strict", "", "Exit with 1 if there is a finding", &o->strict},
                            json_flag(o->json)});
  return command;
}

}  // namespace poolproof::cli
