#include <set>

#include <poolproof/description.hpp>
#include <poolproof/description_file.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/text.hpp>

#include "support/files.hpp"
#include "support/json.hpp"
#include "support/shipped.hpp"

namespace poolproof {
namespace {

using support::Json;

constexpr int format_version = 1;
constexpr std::size_t largest_file = std::size_t{1} << 16U;
constexpr int deepest = 4;

/// Calls `visit` with each key and its member.
template <class AnyDescription, class Visit>
void for_each_key(AnyDescription& d, const Visit& visit) {
  visit("name", d.name);
  visit("operators", d.operators);
  visit("ranks", d.ranks);
  visit("rounding", d.rounding);
  visit("last_window", d.last_window);
  visit("pads", d.pads);
  visit("divisors", d.divisors);
  visit("dilations", d.dilations);
  visit("groups", d.groups);
  visit("output_padding", d.output_padding);
  visit("min_window", d.min_window);
  visit("pad_any_value", d.pad_any_value);
  visit("short_outputs", d.short_outputs);
}

std::vector<Rounding> values_of(Rounding /*kind*/) { return {Rounding::floor, Rounding::ceil}; }
std::vector<Counted> values_of(Counted /*kind*/) {
  return {Counted::input, Counted::padded, Counted::kernel};
}
std::vector<LastWindow> values_of(LastWindow /*kind*/) {
  return {LastWindow::dropped, LastWindow::kept, LastWindow::dropped_if_padded};
}
std::vector<Pads> values_of(Pads /*kind*/) {
  return {Pads::explicit_pads, Pads::even, Pads::same_valid};
}

template <class T>
Status read(std::string_view key, const Json& json, T& value) {
  const auto wrong = [&](const std::string& wanted) {
    return Error::invalid({key}, " has ", support::json_text(json).substr(0, 60), ", but needs ",
                          wanted);
  };
  if constexpr (std::is_enum_v<T>) {
    std::string names;
    for (const T each : values_of(value)) {
      names.append(names.empty() ? "one of " : ", ").append(name(each));
      if (!json.is_string() || detail::lower(json.get<std::string>()) != name(each)) continue;
      value = each;
      return {};
    }
    return wrong(names);
  } else {
    if constexpr (std::is_same_v<T, bool>) {
      if (!json.is_boolean()) return wrong("true or false");
    } else if constexpr (std::is_integral_v<T>) {
      if (!json.is_number_unsigned() || json > 1'000'000) return wrong("a small whole number");
    } else if (!json.is_string()) {
      return wrong("text");
    }
    value = json.get<T>();
    return {};
  }
}

/// One value stands for a list of it.
template <class T>
Status read(std::string_view key, const Json& json, std::vector<T>& values) {
  values.clear();
  for (const Json& entry : json.is_array() ? json : Json::array({json}))
    POOLPROOF_TRY(read(key, entry, values.emplace_back()));
  return {};
}

template <class T>
Json written(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return name(value);
  } else {
    return value;
  }
}

template <class T>
Json written(const std::vector<T>& values) {
  Json list = Json::array();
  for (const T& value : values) list.push_back(written(value));
  return list;
}

Result<Json> parse_object(std::string_view text) {
  std::set<std::string> keys;
  std::string repeated;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (event == Json::parse_event_t::key && depth == 1 && !keys.insert(parsed).second)
      repeated = parsed;
    return depth <= deepest;
  };
  try {
    Json json = Json::parse(text, watch, true, true);
    if (!repeated.empty()) return Error::invalid({repeated}, " is given twice");
    if (json.is_object()) return json;
    return Error::invalid({"description"}, " must be a JSON object");
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    return Error::invalid({"description"}, " is not JSON:", reason.substr(reason.find(']') + 1));
  }
}

Result<Target> read_description_file(const std::filesystem::path& path) {
  const Result<std::string> text = support::read_file(path, largest_file);
  POOLPROOF_TRY(text);
  const Result<Target> target = parse_description(*text);
  if (target) return target;
  const Error& error = target.error();
  const Error placed = support::file_error(error.kind(), path, "is wrong: ");
  return Error(error.kind(), Cause::none, error.attribute(), placed.message(), error.message());
}

}  // namespace

Result<Target> parse_description(std::string_view json) {
  const Result<Json> object = parse_object(json);
  POOLPROOF_TRY(object);
  for (const char* key : {"format_version", "name", "operators"}) {
    if (!object->contains(key)) return Error::invalid({key}, " is missing");
  }
  int version = 0;
  POOLPROOF_TRY(read("format_version", object->at("format_version"), version));
  if (version != format_version) {
    return Error::unsupported({"format_version"}, " is ", version, ", but this release reads ",
                              format_version);
  }
  Description description;
  std::vector<std::string> keys = {"format_version", "comment"};
  Status status;
  for_each_key(description, [&](const char* key, auto& member) {
    keys.emplace_back(key);
    if (status && object->contains(key)) status = read(key, object->at(key), member);
  });
  for (const auto& [key, value] : object->items()) {
    if (std::ranges::count(keys, key) == 0) {
      return Error(ErrorKind::invalid, Cause::none, key, detail::in_quotes(key),
                   " is not a key of a description", detail::suggestion(key, keys));
    }
  }
  POOLPROOF_TRY(status);
  return described_target(description);
}

std::string to_json(const Description& description) {
  std::string text = "{\n  \"format_version\": " + std::to_string(format_version);
  for_each_key(description, [&](const char* key, const auto& member) {
    text.append(",\n  \"").append(key).append("\": ").append(support::json_text(written(member)));
  });
  return text + "\n}\n";
}

std::vector<std::string> shipped_descriptions() {
  std::vector<std::string> names;
  for (const auto& [name, text] : support::shipped) names.emplace_back(name);
  return names;
}

Result<Target> read_target(std::string_view text) {
  const std::string word = detail::lower(detail::trim(text));
  if (word.starts_with('{')) return parse_description(text);
  if (word.ends_with(".json")) return read_description_file(std::string(detail::trim(text)));
  for (const auto& [name, description] : support::shipped) {
    if (name == word) return parse_description(description);
  }
  return parse_target(text);
}

Result<std::vector<Target>> read_targets(std::string_view text) {
  Result<std::vector<Target>> own = parse_targets(text);
  if (own) return own;
  const Result<Target> target = read_target(text);
  POOLPROOF_TRY(target);
  return std::vector{*target};
}

std::string target_source(const Target& target) {
  const Description* description = description_of(target);
  return description != nullptr ? to_json(*description) : to_string(target);
}

}  // namespace poolproof
