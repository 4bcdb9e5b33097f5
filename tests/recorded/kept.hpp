// The recordings in data/, for the tests.
#pragma once

#include <cstddef>
#include <map>
#include <stdexcept>
#include <string>

#include "grade.hpp"

namespace poolproof::recorded {

/// Reads each suite once.
inline const Suite& suite(const std::string& name) {
  static std::map<std::string, Suite> suites;
  if (!suites.contains(name)) {
    suites[name] = read_suite(POOLPROOF_SOURCE_DIR "/tests/recorded/data/" + name);
  }
  return suites[name];
}

inline const Recording& recording_of(const Suite& suite, std::string_view name) {
  for (const Recording& recording : suite.recordings) {
    if (recording.name == name) return recording;
  }
  throw std::out_of_range(std::string(name) + " is not recorded");
}

/// The answer to `suite.cases[index]`, which the recording must cover.
inline const std::string& answer_to(const Suite& suite, const Recording& recording,
                                    std::size_t index) {
  std::size_t earlier = 0;
  for (std::size_t i = 0; i < index; ++i) earlier += recording.covers(suite.cases[i]) ? 1U : 0U;
  return recording.answers.at(earlier);
}

/// A screenful of mismatches, or "none".
inline std::string first_mismatches(const Grade& grade) {
  std::string text;
  for (const std::string& mismatch : grade.mismatches) {
    if (text.size() < 2000) text += mismatch + "\n";
  }
  return text.empty() ? "none" : text;
}

}  // namespace poolproof::recorded
