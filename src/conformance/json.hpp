// The JSON files of a folder of cases. The JSON library stays behind this header.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/conformance.hpp>

namespace poolproof::conformance::internal {

/// One case's entry in `suite.json`, on one line.
[[nodiscard]] std::string case_json(const Case& test_case);

/// The text of `suite.json`.
[[nodiscard]] std::string suite_json(const Target& claim, int suite_version,
                                     const std::vector<Case>& selection);

/// What `suite.json` says.
struct Manifest {
  Target claim;
  int suite_version = 0;
  std::vector<Case> cases;
};

/// Fails unless every listed case is the suite's case of that name, or that of its line. `path`
/// names it in errors.
[[nodiscard]] Result<Manifest> parse_suite(std::string_view text,
                                           const std::filesystem::path& path);

/// Reads an `answer.json`.
[[nodiscard]] Result<Answer> parse_answer(std::string_view text, const std::filesystem::path& path);

}  // namespace poolproof::conformance::internal
