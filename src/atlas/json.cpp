#include "support/json.hpp"

#include <poolproof/text.hpp>

#include "atlas/wording.hpp"

namespace poolproof::atlas {
namespace {

using support::Json;
using support::json_of;

constexpr int format_version = 1;

Json json_of(Opsets opsets) {
  Json array = Json::array();
  for (std::size_t opset = 0; opset < opsets.size(); ++opset) {
    if (opsets[opset]) array.push_back(opset);
  }
  return array;
}

Json json_of(const Example& example) {
  const Comparison& comparison = example.comparison;
  const Plan& expected = comparison.expected();
  Json json;
  json["layer"] = to_string(example.layer);
  json["input"] = json_of(expected.input_shape());
  json["dtype"] = name(expected.format().dtype);
  json["opset"] = example.actual.opset();
  json["baseline"] = to_string(example.expected);
  json["baseline_shape"] = json_of(expected.output_shape());
  json["target"] = to_string(example.actual);
  const bool has_shape = comparison.actual() && comparison.cause() != Cause::no_rule;
  json["shape"] = has_shape ? json_of(comparison.actual()->output_shape()) : Json();
  json["verdict"] = name(comparison.verdict());
  json["evidence"] = name(comparison.evidence());
  return json;
}

Json json_of(const Reach& reach) {
  Json json;
  json["baseline"] = name(reach.baseline);
  json["target"] = to_string(reach.example.actual);
  json["cases"] = reach.cases;
  json["opsets"] = json_of(reach.opsets);
  json["unoptimized_opsets"] = json_of(reach.unoptimized_opsets);
  json["example"] = json_of(reach.example);
  return json;
}

Json json_of(const Divergence& divergence) {
  const Note known = note(divergence.cause);
  Json json;
  json["cause_id"] = name(divergence.cause);
  json["cause"] = describe(divergence.cause);
  json["title"] = known.title;
  json["kind"] = name(kind(divergence.cause));
  json["condition"] = known.condition;
  json["remedy"] = known.remedy;
  json["cases"] = divergence.cases;
  json["example"] = json_of(divergence.example);
  json["example_condition"] =
      divergence.example_condition.empty() ? Json() : Json(divergence.example_condition);
  json["affected"] = Json::array();
  for (const Reach& reach : divergence.reaches) json["affected"].push_back(json_of(reach));
  return json;
}

}  // namespace

std::string to_json(const Atlas& atlas) {
  Json json;
  json["format_version"] = format_version;
  json["cases"] = atlas.cases;
  json["comparisons"] = atlas.comparisons;
  for (const Target& target : atlas.targets) json["targets"].push_back(to_string(target));
  for (const Divergence& d : atlas.divergences) json["causes"].push_back(json_of(d));
  return support::json_text(json) + "\n";
}

}  // namespace poolproof::atlas
