// Reads a runtime's name and version, however they are joined.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/result.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text.hpp>
#include <poolproof/text/scan.hpp>

namespace poolproof::detail {

inline Result<Version> read_version(std::string_view text) {
  const auto malformed = [&] {
    return invalid({"target"}, " has the version ", in_quotes(text),
                   ", but needs numbers such as 1.23.2");
  };
  // What follows the numbers, as in 2.13.0+cpu, 1.24.0.dev1 or 8.6.1.6, changes nothing, unless it
  // may name another back end.
  std::string_view rest = text.substr(0, text.find('+'));
  for (const std::string_view other : {" ", ",", "gpu", "cuda"}) {
    if (rest.find(other) != std::string_view::npos) return malformed();
  }
  Version version;
  for (int* part : {&version.major, &version.minor, &version.patch}) {
    const std::size_t dot = rest.find('.');
    const std::size_t end = part == &version.patch ? rest.find_first_not_of("0123456789") : dot;
    const Index number = to_integer(rest.substr(0, end)).value_or(-1);
    if (number < 0 || number > 99999999) return malformed();
    *part = static_cast<int>(number);
    if (dot == std::string_view::npos) break;
    rest.remove_prefix(dot + 1);
  }
  return version;
}

/// Whether a runtime has, or may soon have, this version. Releases are numbered by count, by year,
/// or by date as YYYYMMDD.
constexpr bool can_exist(Version version, Version newest) {
  constexpr int year_of_onnx = 2017;
  constexpr int years_ahead = 10;
  if (version.minor > 99) return false;
  if (newest.major < year_of_onnx) return version.major <= newest.major + 1;
  const int per_year = newest.major > 9999 ? 10000 : 1;
  const int year = version.major / per_year;
  return year >= year_of_onnx && year <= newest.major / per_year + years_ahead;
}

/// How much of `text` spells `name`, with any spaces, hyphens and underscores; or 0.
constexpr std::size_t spelled_length(std::string_view text, std::string_view name) {
  const auto is_joiner = [](char c) { return c == ' ' || c == '-' || c == '_'; };
  std::size_t length = 0;
  for (const char c : name) {
    if (is_joiner(c)) continue;
    while (length > 0 && length < text.size() && is_joiner(text[length])) ++length;
    if (length == text.size() || text[length] != c) return 0;
    ++length;
  }
  return length;
}

/// The version in what follows a runtime's name. Nothing if that is some other text.
constexpr std::optional<std::string_view> version_in(std::string_view rest) {
  const bool is_marked = trim(rest).starts_with('@') || trim(rest).starts_with('=');
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t-_:@="), rest.size()));
  if (rest.starts_with("version")) rest = trim(rest.substr(7 + (rest.substr(7, 1) == ":" ? 1 : 0)));
  if (rest.starts_with('v')) rest.remove_prefix(1);
  if (is_marked || (!rest.empty() && is_digit(rest[0]))) return rest;
  return {};
}

inline Result<Target> at_version(const Target& runtime, std::string_view number,
                                 std::string_view text) {
  const RuntimeInfo& info = runtime_info(runtime);
  if (info.kind == RuntimeKind::specification) {
    return invalid({"target"}, " is ", in_quotes(text),
                   ", but the specification has opsets and no versions");
  }
  if (number.starts_with(info.version_prefix)) number.remove_prefix(info.version_prefix.size());
  const Result<Version> version = read_version(number);
  POOLPROOF_TRY(version);
  const Version newest = info.releases.back();
  if (can_exist(*version, newest)) return Target(runtime.framework(), *version);
  return invalid({"target"}, " is ", in_quotes(text), ", but ", info.title,
                 " has no such version; the newest that poolproof knows is ", to_string(newest));
}

/// Whether `word` is a runtime's name and more, as in NAME-gpu.
inline bool is_variant_of(std::string_view word, const RuntimeInfo& info) {
  const auto extends = [&](std::string_view known) {
    return word.starts_with(known) && word.find_first_of("-_:/+.[( ", known.size()) == known.size();
  };
  return extends(info.name) || std::any_of(info.aliases.begin(), info.aliases.end(), extends);
}

/// Only a slip of the pen gets a suggestion: another runtime, or another back end of a known one,
/// does not behave as the one whose name is nearest.
inline Error unknown_target(std::string_view text, const std::string& word) {
  std::vector<std::string> names;
  std::string known;
  for (const Target& runtime : known_runtimes()) {
    const RuntimeInfo& info = runtime_info(runtime);
    names.emplace_back(info.name);
    if (is_variant_of(word, info) && !info.scope.empty())
      known = std::string("Those for ").append(info.title).append(" are for ").append(info.scope);
  }
  const bool is_other = !known.empty() || word.ends_with("provider") ||
                        std::ranges::count(unmodelled_runtimes, word) > 0;
  const auto is_near = [&](const std::string& name) {
    return edit_distance(std::string_view(word).substr(0, 64), name) <=
               (name.size() > 4 ? 2U : 1U) ||
           (word.size() >= 3 && name.starts_with(word));
  };
  if (word.empty() || (!is_other && std::any_of(names.begin(), names.end(), is_near)))
    return invalid({"target"}, " ", in_quotes(text), " is not known", suggestion(word, names));
  for (std::size_t i = 0, count = known.empty() ? names.size() : 0; i < count; ++i)
    known.append(i == 0 ? "It has " : ", ").append(names[i]);
  return invalid({"target"}, " ", in_quotes(text), " is not known: poolproof has no rules for it. ",
                 known,
                 ". The conformance suite (poolproof conform) measures any other, and a .json file "
                 "can describe one");
}

inline Result<Target> read_runtime_and_version(std::string_view text) {
  const std::string word = lower(trim(text));
  for (const Target& runtime : known_runtimes()) {
    const RuntimeInfo& info = runtime_info(runtime);
    std::vector<std::string_view> names(info.aliases.begin(), info.aliases.end());
    names.push_back(info.name);
    for (const std::string_view name : names) {
      const std::size_t length = spelled_length(word, name);
      if (length == 0) continue;
      if (length == word.size()) return runtime;
      if (const auto number = version_in(std::string_view(word).substr(length)))
        return at_version(runtime, *number, text);
    }
  }
  // Without the version, so that a slip in the name gets its suggestion.
  std::string_view name = std::string_view(word).substr(0, word.find_first_of("@="));
  if (const std::size_t gap = name.find_last_of(" -"); gap != std::string_view::npos)
    name = name.substr(0, version_in(name.substr(gap)) ? gap : name.size());
  return unknown_target(text, std::string(trim(name)));
}

}  // namespace poolproof::detail
