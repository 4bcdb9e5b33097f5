#include "conformance/json.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <poolproof/attributes.hpp>
#include <poolproof/description_file.hpp>
#include <poolproof/version.hpp>

#include "conformance/internal.hpp"
#include "support/escape.hpp"
#include "support/files.hpp"
#include "support/json.hpp"
#include "support/values.hpp"

namespace poolproof::conformance {
namespace internal {
namespace {

using support::Json;
using support::json_of;

constexpr int format_version = 1;

/// Format version 1 also has a node's `group` where it is the default.
Json attributes_json(const Case& c) {
  Json json = Json::object();
  for (const auto& [key, value] : attributes_of(c.layer())) {
    const auto as_json = []<class T>(const T& held) {
      if constexpr (std::same_as<T, Dims>) {
        return json_of(held);
      } else {
        if constexpr (std::same_as<T, double>) {
          // JSON has no infinity.
          if (std::isinf(held)) return Json(support::number_text(held));
        }
        return Json(held);
      }
    };
    json[key] = std::visit(as_json, value.variant());
  }
  if (c.layer().dialect() == Dialect::onnx && is_convolution(c.layer().operation()))
    json["group"] = c.plan().groups();
  return json;
}

Json describe(const Case& c) {
  const Recipe& r = Access::data(c).recipe;
  Json json;
  json["name"] = r.name;
  json["op"] = function_name(r);
  json["attributes"] = attributes_json(c);
  json["dtype"] = name(r.format.dtype);
  json["layout"] = name(r.format.layout);
  json["input_shape"] = json_of(r.input);
  json["weight_shape"] = r.is_conv() ? json_of(weight_shape(r)) : Json();
  json["has_bias"] = r.bias;
  json["has_indices"] = r.indices;
  json["needs_values"] = c.needs_values();
  if (Access::data(c).suite_version == own_cases && !c.line().empty()) json["line"] = c.line();
  return json;
}

Json header(const Target& claim, int suite_version) {
  Json json;
  json["format_version"] = format_version;
  json["suite_version"] = suite_version == own_cases ? Json() : Json(suite_version);
  json["poolproof"] = library_version;
  json["target"] = target_text(claim);
  if (claim.is_described()) json["description"] = Json::parse(target_source(claim));
  json["opset"] = claim.opset();
  json["optimize"] = claim.optimize();
  return json;
}

/// Deeper nesting than any of these files has is dropped unread, so that it cannot fill the stack.
Result<Json> parse_object(std::string_view text, const std::filesystem::path& path) {
  const auto shallow = [](int depth, Json::parse_event_t, const Json&) { return depth < 16; };
  Json json = Json::parse(text.data(), text.data() + text.size(), shallow, false);
  if (json.is_object()) return json;
  return support::file_error(ErrorKind::invalid, path, "is not a JSON object, or is cut short");
}

/// The member `key`, or null.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

bool is_positive_int(const Json& json) {
  return json.is_number_unsigned() && json.get<std::uint64_t>() - 1 < INT32_MAX;
}

/// Whether two values are equal, whatever the order of their keys.
bool says_the_same(const Json& ours, const Json& theirs) {
  if (!ours.is_object() || !theirs.is_object()) return ours == theirs;
  bool same = ours.size() == theirs.size();
  for (auto it = ours.begin(); it != ours.end(); ++it) {
    same = same && says_the_same(*it, member(theirs, it.key().c_str()));
  }
  return same;
}

/// The key of `entry` that does not describe the case, or null.
const char* false_key(const Json& entry, const Case& test_case) {
  const Json ours = describe(test_case);
  for (const char* key : {"op", "attributes", "dtype", "layout", "input_shape", "weight_shape"}) {
    if (!says_the_same(member(ours, key), member(entry, key))) return key;
  }
  return nullptr;
}

Result<Manifest> parse_header(const Json& json, const std::filesystem::path& path) {
  const auto bad = [&](const std::string& problem) {
    return support::file_error(ErrorKind::invalid, path, problem);
  };
  const bool is_own = json.contains("suite_version") && member(json, "suite_version").is_null();
  for (const char* key : {"format_version", is_own ? "opset" : "suite_version", "opset"}) {
    if (!is_positive_int(member(json, key))) {
      return bad(std::string("needs a positive whole number for \"") + key + '"');
    }
    if (const int version = member(json, "format_version").get<int>(); version > format_version) {
      return bad("has format version " + std::to_string(version) +
                 ", but this release reads only " + std::to_string(format_version));
    }
  }
  const Json& name = member(json, "target");
  const Json& optimize = member(json, "optimize");
  if (!name.is_string()) return bad("needs a string for \"target\"");
  if (!optimize.is_boolean()) return bad("needs true or false for \"optimize\"");
  const Result<Target> target =
      json.contains("description")
          ? parse_description(support::json_text(member(json, "description")))
          : target_named(name.get_ref<const std::string&>());
  if (!target) return bad("is wrong: " + std::string(target.error().message()));
  return Manifest{
      target->with_opset(member(json, "opset").get<int>()).with_optimize(optimize.get<bool>()),
      is_own ? own_cases : member(json, "suite_version").get<int>(),
      {}};
}

/// The cases that the entries' own lines stand for.
Result<std::vector<Case>> listed_cases(const Json& listed, const Target& claim) {
  std::vector<Case> all;
  for (const Json& entry : listed) {
    const Json& text = member(entry, "line");
    Result<Json> line = parse_object(text.is_string() ? text.get<std::string>() : "", {});
    if (!line) return Error::invalid({"line"}, " of a case is missing, or is not a JSON object");
    (*line)["name"] = member(entry, "name");
    Result<Case> made = read_case(support::json_text(*line), all.size() + 1, claim);
    POOLPROOF_TRY(made);
    all.push_back(*std::move(made));
  }
  return all;
}

}  // namespace

std::string case_json(const Case& test_case) { return support::json_text(describe(test_case)); }

std::string suite_json(const Target& claim, int suite_version, const std::vector<Case>& selection) {
  // One case a line.
  Json json = header(claim, suite_version);
  json["count"] = selection.size();
  std::string text = support::json_text(json);
  text.pop_back();
  text += ",\"cases\":[";
  for (const Case& c : selection)
    text.append(&c == selection.data() ? "\n" : ",\n") += case_json(c);
  return text + "\n]}\n";
}

Result<Manifest> parse_suite(std::string_view text, const std::filesystem::path& path) {
  const auto bad = [&](const std::string& problem) {
    return support::file_error(ErrorKind::invalid, path, problem);
  };
  const Result<Json> json = parse_object(text, path);
  POOLPROOF_TRY(json);
  Result<Manifest> manifest = parse_header(*json, path);
  POOLPROOF_TRY(manifest);
  const Json& listed = member(*json, "cases");
  if (!listed.is_array()) return bad("needs a list for \"cases\"");
  if (member(*json, "count") != listed.size()) {
    return bad("lists " + std::to_string(listed.size()) + " cases, which is not its \"count\"");
  }

  const Result<std::vector<Case>> all =
      manifest->suite_version == own_cases
          ? listed_cases(listed, manifest->claim)
          : cases(manifest->claim, {.suite_version = manifest->suite_version});
  if (!all) return bad("cannot be graded: " + std::string(all.error().message()));
  std::map<std::string_view, const Case*> unseen;
  for (const Case& c : *all) unseen[c.name()] = &c;
  for (const Json& entry : listed) {
    const Json& name = member(entry, "name");
    if (!name.is_string()) return bad("has a case without a \"name\"");
    const auto found = unseen.find(name.get_ref<const std::string&>());
    const std::string shown = support::printable(name.get_ref<const std::string&>().substr(0, 60));
    if (found == unseen.end())
      return bad("lists '" + shown + "' twice, or the suite has no such case");
    if (const char* key = false_key(entry, *found->second)) {
      return bad("was altered: \"" + std::string(key) + "\" of " + shown + " is not the suite's");
    }
    manifest->cases.push_back(*found->second);
    unseen.erase(found);
  }
  return manifest;
}

Result<Answer> parse_answer(std::string_view text, const std::filesystem::path& path) {
  const Result<Json> json = parse_object(text, path);
  POOLPROOF_TRY(json);
  if (const Json& reason = member(*json, "unsupported"); reason.is_string()) {
    return Answer::unsupported(reason.get<std::string>());
  }
  if (const Json& reason = member(*json, "error"); reason.is_string()) {
    return Answer::error(reason.get<std::string>());
  }
  const Json& sizes = member(*json, "shape");
  if (!sizes.is_array() || !std::all_of(sizes.begin(), sizes.end(), [](const Json& size) {
        return size.is_number_integer();
      })) {
    return support::file_error(
        ErrorKind::invalid, path,
        R"(needs a string for "unsupported" or "error", or a list of sizes for "shape")");
  }
  Shape shape;
  for (const Json& size : sizes) shape.push_back(size.get<Index>());
  return Answer(shape);
}

}  // namespace internal

std::string Report::json() const {
  using support::Json;
  Json json = internal::header(claim_, options_.suite_version);
  json["promise"] = name(options_.promise);
  json["label"] = options_.label;
  json["ok"] = ok();
  for (const Outcome outcome :
       {Outcome::passed, Outcome::failed, Outcome::unsupported, Outcome::open}) {
    json[std::string(name(outcome))] = count(outcome);
  }
  json["known"] =
      std::count_if(grades_.begin(), grades_.end(), [](const Grade& g) { return g.is_known(); });
  json["now_passing"] = now_passing_;
  json["shortfalls"] = internal::shortfalls(*this, options_);
  json["not_tested"] = Json::array();
  for (const internal::Gap& gap : internal::gaps(*this, claim_, options_.suite_version)) {
    json["not_tested"].push_back(
        {{"count", gap.count}, {"example", gap.example}, {"reason", gap.reason.message()}});
  }
  json["findings"] = Json::array();
  for (const Finding& finding : findings_) {
    const Grade& grade = finding.smallest();
    Json entry;
    entry["outcome"] = name(grade.outcome());
    entry["diagnosis"] = grade.diagnosis();
    entry["summary"] = finding.summary();
    entry["count"] = finding.count();
    entry["message"] = grade.message();
    entry["layer"] = internal::layer_text(grade.test_case().layer());
    entry["smallest"] = internal::describe(grade.test_case());
    entry["where"] = finding.where();
    entry["shrunk"] = internal::describe(finding.shrunk().test_case());
    entry["shrunk"]["message"] = finding.shrunk().message();
    entry["reproduce"] = finding.shrunk().test_case().line();
    json["findings"].push_back(std::move(entry));
  }
  json["cases"] = Json::array();
  for (const Grade& grade : grades_) {
    Json entry;
    entry["name"] = grade.test_case().name();
    entry["outcome"] = name(grade.outcome());
    if (!grade.diagnosis().empty()) entry["diagnosis"] = grade.diagnosis();
    if (!grade.message().empty()) entry["message"] = grade.message();
    if (grade.is_known()) entry["known"] = true;
    json["cases"].push_back(std::move(entry));
  }
  return support::json_text(json) + "\n";
}

}  // namespace poolproof::conformance
