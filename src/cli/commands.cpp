#include "cli/commands.hpp"

namespace poolproof::cli {

// Each is defined in the file of its name.
Command atlas_command();
Command explain_command();
Command run_command();
Command diff_command();
Command conform_command();
Command bench_command();

std::vector<Command> all_commands() {
  return {
      explain_command(), run_command(),   diff_command(),
      conform_command(), atlas_command(), bench_command(),
  };
}

}  // namespace poolproof::cli
