// The subcommands of `poolproof`.
#pragma once

#include <vector>

#include "cli/command.hpp"

namespace poolproof::cli {

/// In the order of the help text.
[[nodiscard]] std::vector<Command> all_commands();

}  // namespace poolproof::cli
