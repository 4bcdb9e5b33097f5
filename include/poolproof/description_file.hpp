// Descriptions of back ends as JSON. Link `poolproof::conformance`.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <string>
#include <string_view>
#include <vector>

#include <poolproof/description_types.hpp>
#include <poolproof/result.hpp>
#include <poolproof/target.hpp>

namespace poolproof {

/// The target that a JSON text describes. An error names the key at fault.
[[nodiscard]] Result<Target> parse_description(std::string_view json);

/// The text of a description file, with every key.
[[nodiscard]] std::string to_json(const Description& description);

/// The names of the descriptions that come with poolproof.
[[nodiscard]] std::vector<std::string> shipped_descriptions();

/// What `parse_target` takes; or one of those names, the path of a `.json` file, or its text.
[[nodiscard]] Result<Target> read_target(std::string_view text);

/// The same, where `all` stands for `every_target()`.
[[nodiscard]] Result<std::vector<Target>> read_targets(std::string_view text);

/// What `read_target` needs to give the same runtime again.
[[nodiscard]] std::string target_source(const Target& target);

}  // namespace poolproof

#endif
