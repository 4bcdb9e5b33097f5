#include "cli/commands.hpp"

namespace poolproof::cli {

Command explain_command();

std::vector<Command> all_commands() { return {explain_command()}; }

}  // namespace poolproof::cli
