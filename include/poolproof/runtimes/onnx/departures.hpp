// The descriptor of a runtime that was measured on float32 nodes which the text accepts, and whose
// values are known up to rounding. On any other node it has no rule.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include <poolproof/runtimes/descriptor.hpp>
#include <poolproof/runtimes/onnx/reading.hpp>

namespace poolproof::detail::onnx_rules {

/// The opsets that the recordings cover.
inline constexpr int oldest_measured_opset = 7;
inline constexpr int newest_measured_opset = 24;

/// What was run on no such runtime. Rewrites use these for other types than float32.
inline constexpr std::string_view untried_features[] = {
    "Cast of bfloat16",         "ConvInteger",        "DequantizeLinear",
    "Pad of integers",          "QLinearAveragePool", "QLinearConv",
    "QLinearGlobalAveragePool", "QuantizeLinear",     "Cast to float64"};

/// An entry of `rewrites::features` that a runtime lacks or gets wrong, before a release if given.
struct Lacking {
  std::string_view feature;
  Version before{};
};

struct Departures {
  using Rule = Result<Plan> (*)(Reading&);

  Framework framework = must_be_given<Framework>();
  std::string_view title = must_be_given<std::string_view>();
  std::span<const std::string_view> aliases{};
  std::span<const Version> recorded = must_be_given<std::span<const Version>>();
  /// What was measured, for `RuntimeInfo::scope`.
  std::string_view scope = must_be_given<std::string_view>();
  std::string_view version_prefix{};

  Rule pool = must_be_given<Rule>();
  Rule conv = must_be_given<Rule>();
  Rule conv_transpose = must_be_given<Rule>();
  Rule unpool = must_be_given<Rule>();
  decltype(Runtime::size_dependence) size_dependence = must_be_given<decltype(size_dependence)>();
  std::span<const Lacking> lacks = must_be_given<std::span<const Lacking>>();
  bool reads_producer = false;
  decltype(Runtime::fusion_fault) fusion_fault = nullptr;
};

constexpr Evidence evidence_of(const Departures& rules, const Target& target) {
  if (target.opset() < oldest_measured_opset || target.opset() > newest_measured_opset)
    return Evidence::assumed;
  return measured_if_among(rules.recorded, target.version());
}

constexpr bool has_feature(const Departures& rules, std::string_view feature, Version version) {
  for (const Lacking& lacking : rules.lacks) {
    if (lacking.feature == feature)
      return lacking.before != Version{} && at_least(version, lacking.before);
  }
  return std::ranges::find(untried_features, feature) == std::end(untried_features);
}

/// Stands in for the text's plan where the text has none.
constexpr Result<Plan> placeholder(const Node& node) {
  const Provenance known(Evidence::assumed, Promise::shape);
  if (node.is_pool()) return PlanAccess::make(node.pool_plan(), known);
  if (node.operation == Operation::max_unpool) {
    const Result<UnpoolPlan> p = unpool_plan(node);
    POOLPROOF_TRY(p);
    return PlanAccess::make(*p, known);
  }
  return PlanAccess::make(node.conv_plan(), known);
}

constexpr Result<Plan> plan_with(const Departures& rules, const Node& node, const Target& target,
                                 Evidence evidence) {
  const Result<Plan> text = plan(node, target);
  if (!text) {
    if (text.error().kind() != ErrorKind::refused) return text;
    const Result<Plan> any = placeholder(node);
    return any ? without_rule(*any) : any;
  }
  const Shape output = text->output_shape();
  if (node.format.dtype != DType::float32 || std::ranges::count(node.input, 0) > 0 ||
      std::ranges::count(output, 0) > 0)
    return without_rule(*text);
  if (target.dynamic_channels() && is_convolution(node.operation)) return without_rule(*text);
  Reading reading(node, target, rules.title, *text, evidence);
  switch (node.operation) {
    case Operation::average_pool:
    case Operation::max_pool:
    case Operation::lp_pool:
      return rules.pool(reading);
    case Operation::conv:
      return rules.conv(reading);
    case Operation::conv_transpose:
      return rules.conv_transpose(reading);
    case Operation::max_unpool:
      return rules.unpool(reading);
  }
  return unknown_operation(node);
}

template <const Departures& Rules>
struct Departing {
  static constexpr Evidence evidence(const Target& target) { return evidence_of(Rules, target); }
  static constexpr Result<Plan> plan(const Node& node, const Target& target) {
    return plan_with(Rules, node, target, evidence(target));
  }
  static constexpr bool has(std::string_view feature, const Target& target) {
    return has_feature(Rules, feature, target.version());
  }

  static constexpr Runtime descriptor = {
      .info = {.name = name(Rules.framework),
               .aliases = Rules.aliases,
               .title = Rules.title,
               .dialect = Dialect::onnx,
               .kind = RuntimeKind::implementation,
               .releases = Rules.recorded,
               .lists_releases = true,
               .by_default = false,
               .portable = false,
               .has_optimizer = false,
               .infers_shapes = false,
               .scope = Rules.scope,
               .float32_only = true,
               .version_prefix = Rules.version_prefix},
      .evidence = evidence,
      .plan = plan_node<plan>,
      .size_dependence = Rules.size_dependence,
      .has_feature = has,
      .adds_in_order = false,
      .fuse_pad = nullptr,
      .quantized = std::nullopt,
      .newest_ir_version = nullptr,
      .reads_producer = Rules.reads_producer,
      .fusion_fault = Rules.fusion_fault,
  };
};

// Rules that several runtimes share.

constexpr Result<Plan> as_written(Reading& reading) { return reading.as_written(); }
constexpr Result<Plan> lacks_operator(Reading& reading) { return reading.lacks_operator(); }

}  // namespace poolproof::detail::onnx_rules
