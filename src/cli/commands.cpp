#include "cli/commands.hpp"

namespace poolproof::cli {

// Each is defined in the file of its name.
Command explain_command();
Command run_command();

std::vector<Command> all_commands() {
  return {
      explain_command(),
      run_command(),
  };
}

}  // namespace poolproof::cli
